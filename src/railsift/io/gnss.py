"""The latitude and longitude that a recording carries beside its signals."""

from itertools import islice
from typing import TYPE_CHECKING, Unpack

import numpy as np

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.recording import COORDINATES, Recording, include_fixes
from railsift.io.channels.choices import ReadingOptions
from railsift.io.channels.head import check_degrees
from railsift.io.reading import Readable, read

if TYPE_CHECKING:
    import pandas as pd

_FIX_SPACING_M = 10.0


@checked
def read_fixes(
    source: "Readable | Recording", **reading: Unpack[ReadingOptions]
) -> "pd.DataFrame | None":
    """Read the satellite positions that a recording carries beside its signals.

    Parameters
    ----------
    source : path, list of paths, DataFrame, dict of arrays or Recording
        The run, as for `read` or from it.
    **reading
        The keywords of `read`, among which are `latitude`, `longitude` and `with_files`.

    Returns
    -------
    DataFrame or None
        `position_m`, `latitude` and `longitude` about every 10 m, for `railsift.line.add_run`.
        None if the run has no coordinates.

    Examples
    --------
    >>> import numpy as np
    >>> from railsift.io import read_fixes
    >>> distance_m = np.arange(0, 29, 0.01)
    >>> arrays = {"Q1L_kN": np.full(2900, 100.0), "distance_m": distance_m}
    >>> arrays |= {"latitude": 45 + distance_m / 111_000, "longitude": np.full(2900, 9.0)}
    >>> read_fixes(arrays).loc[0].to_dict()
    {'position_m': 0.0, 'latitude': 45.0, 'longitude': 9.0}
    """
    import pandas as pd

    from railsift.preprocess.position.odometry import locate
    from railsift.preprocess.steadying.fixes import find_new_fixes

    if isinstance(source, Recording) and reading:
        raise RailsiftError(f"{source.name} has been read already; give the keywords to `read`.")
    recording = include_fixes(source if isinstance(source, Recording) else read(source, **reading))
    if all(packet.coordinates is None for packet in islice(recording.packets(), 1)):
        return None
    parts, previous = [], np.full(2, np.nan)
    for located in locate(recording):
        coordinates = located.packet.coordinates
        assert coordinates is not None
        check_degrees(recording.name, coordinates)
        new = find_new_fixes(coordinates, previous)
        previous = coordinates[:, new[-1]] if len(new) else previous
        rows = np.column_stack([located.position_m[new], *coordinates[:, new]])
        rows = rows[np.isfinite(rows[:, 0])]
        parts.append(rows[np.unique(rows[:, 0] // _FIX_SPACING_M, return_index=True)[1]])
    fixes = pd.DataFrame(np.concatenate(parts), columns=["position_m", *COORDINATES])
    return fixes.assign(position_m=fixes["position_m"] * recording.direction)
