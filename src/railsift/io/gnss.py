"""The latitude and longitude that a recording carries beside its signals."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import numpy as np

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.recording import Channel
from railsift.core.remedies import option
from railsift.core.units import Unit
from railsift.io.channels.choices import NOT_USED, Choices, ReadingOptions
from railsift.io.channels.labels import label_of
from railsift.io.channels.picks import Pick, find_column, list_names
from railsift.io.channels.roles import Plan, find_group_axes, plan_reading
from railsift.io.channels.setup import gather_choices
from railsift.io.reading import Readable, build_recording, open_sources
from railsift.io.source import Column, Source

if TYPE_CHECKING:
    import pandas as pd

_WORDS = {
    "latitude": {"lat", "latitude", "latitudine", "latitud", "breitengrad"},
    "longitude": {"lon", "lng", "long", "longitude", "longitudine", "longitud", "langengrad"},
}
_FILLER_WORDS = {"gps", "gnss", "deg", "degree", "degrees", "wgs", "pos", "position", "n", "e"}
_FIX_SPACING_M = 10.0


@checked
def read_fixes(
    source: Readable,
    *,
    latitude: str | None = None,
    longitude: str | None = None,
    **reading: Unpack[ReadingOptions],
) -> "pd.DataFrame | None":
    """Read the satellite positions that a recording carries beside its signals.

    Parameters
    ----------
    source : path, list of paths, DataFrame or dict of arrays
        The run, as for `read`.
    latitude, longitude : str, optional
        The channels, in decimal degrees. They are needed only where the names are not
        recognised. ``"none"`` leaves the coordinates out.
    **reading
        The keywords of `read`.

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

    reading_choices, names = (
        gather_choices(**reading),
        {"latitude": latitude, "longitude": longitude},
    )
    if NOT_USED in names.values() and set(names.values()) - {NOT_USED, None}:
        raise RailsiftError(
            f"One coordinate is of no use alone; give {option('latitude')} and "
            f"{option('longitude')} a channel each, or name neither channel."
        )
    sources = open_sources(source, reading_choices)[0]
    if NOT_USED in names.values() or not _find_coordinates(sources[0], names):
        return None

    def plan_of(source: Source, choices: Choices) -> Plan:
        """The coordinates take the place of the wheels, so they are aligned as signals are."""
        plan = plan_reading(source, choices)
        degrees = [
            Pick(c, Unit("force", 1.0), "deg", True) for c in _find_coordinates(source, names)
        ]
        picks = [*degrees, *(axis for axis in (plan.speed, plan.distance) if axis)]
        group_axes = find_group_axes(
            source, plan.base, picks, plan.time, counted=choices.time is None
        )
        channels = tuple(map(Channel, names))
        return replace(plan, signals=tuple(degrees), channels=channels, group_axes=group_axes)

    recording = build_recording(sources, reading_choices, plan_of)[0]
    parts, previous = [], np.full((2, 1), np.nan, np.float32)
    for located in locate(recording):
        values = located.packet.values
        # A logger repeats each fix until the next, and writes zeros while it has none.
        is_new_fix = (np.diff(values, prepend=previous) != 0).any(axis=0) & values.any(axis=0)
        rows = np.column_stack([located.position_m[is_new_fix], *values[:, is_new_fix]])
        rows, previous = rows[np.isfinite(rows).all(axis=1)], values[:, -1:]
        parts.append(rows[np.unique(rows[:, 0] // _FIX_SPACING_M, return_index=True)[1]])
    fixes = pd.DataFrame(np.concatenate(parts), columns=["position_m", *names])
    if (fixes["latitude"].abs() > 90).any() or (fixes["longitude"].abs() > 180).any():
        raise RailsiftError(
            f"The coordinates in {recording.name} are not in decimal degrees; convert them, "
            f"or use {option('latitude', 'none')}."
        )
    return fixes.assign(position_m=fixes["position_m"] * recording.direction)


def _find_coordinates(source: Source, names: dict[str, str | None]) -> list[Column]:
    columns = []
    for role, name in names.items():
        if name:
            columns.append(find_column(source, name, role))
            continue
        labels = ((column, label_of(column).words - _FILLER_WORDS) for column in source.columns)
        matching = [column for column, words in labels if words and words <= _WORDS[role]]
        if len(matching) > 1 or (not matching and any(names.values())):
            raise RailsiftError(
                f"{source.name} does not say which channel is the {role}; "
                f"for {option(role)}, choose one of {list_names(matching or source.columns)}."
            )
        columns += matching
    return columns if len(columns) == len(names) else []
