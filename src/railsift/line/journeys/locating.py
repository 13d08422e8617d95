"""Give a run's own result in a line's km posts, without adding the run to the line."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.remedies import command
from railsift.core.settings import Settings
from railsift.line.journeys.adding import align_or_refuse
from railsift.line.journeys.measuring import measure
from railsift.line.location.chainage import Chainage, format_address
from railsift.line.store import File, open_store
from railsift.line.store.strips import load_reference
from railsift.pipeline.configuration import configure
from railsift.pipeline.model import Model
from railsift.pipeline.result import Result

_TABLES_OF_SPANS = ("sections", "roughness", "not_assessed")


@checked
def locate_run(
    store: File,
    recording: Recording,
    model: "Model | None" = None,  # Quoted, since `configure` checks it.
    *,
    settings: Settings | None = None,
    progress: Progress = quietly,
    **changes: Any,
) -> Result:
    """Detect a run's defects, and place them by a line's km posts. The store is only read.

    The run is aligned to the line by the rail itself, so its own start and odometer do not matter.

    Parameters
    ----------
    store : str or path
        The line store. It need not hold this run.
    recording, model, settings, progress, **changes
        As in `detect`.

    Returns
    -------
    Result
        As `detect` gives it, and with more columns. `events` gains `km`, `address`, and
        `line_rail`, the rail as seen facing rising kilometres. `sections`, `roughness` and
        `not_assessed` gain `start_km` and `end_km`. They are empty on track that does not match
        the line.

    Examples
    --------
    >>> import railsift
    >>> from railsift import line
    >>> line.set_place("north.line", start_km=12.5)
    >>> later = railsift.Scenario(km=0.6).changed({"track.seed": 1, "seed": 9, "start_m": 300})
    >>> result = line.locate_run("north.line", railsift.simulate(later))
    >>> result.sections["start_km"].round(2).tolist()[:2]
    [12.8, 12.9]
    """
    with open_store(store) as line:
        reference, chainage = load_reference(line), Chainage.load(line)
    if not reference:
        raise RailsiftError(f"{store} holds no run yet; add one with {command('line add')}.")
    measured = measure(recording, configure(model, settings, changes), progress)
    alignment = align_or_refuse(store, measured, measured.textures, reference)

    def to_line(position_m: "pd.Series[float]") -> Floats:
        travel_m = measured.direction * position_m.to_numpy(float)
        return np.where(alignment.is_unmatched(travel_m), np.nan, alignment.to_line(travel_m))

    def add_ends(table: pd.DataFrame) -> pd.DataFrame:
        ends = {f"{end}_km": chainage.km_at(to_line(table[f"{end}_m"])) for end in ("start", "end")}
        return table.assign(**{name: km.round(4) for name, km in ends.items()})

    result = measured.result
    line_m = to_line(result.events["position_m"])
    km, rails = chainage.km_at(line_m), result.events["rail"].map(alignment.rails)
    oriented = chainage.orient_rails(pd.DataFrame({"position_m": line_m, "rail": rails}))
    events = result.events.assign(
        km=km.round(4),
        address=["" if np.isnan(value) else format_address(value) for value in km.tolist()],
        line_rail=oriented["rail"].where(~np.isnan(km), ""),
    )
    tables: dict[str, Any] = {name: add_ends(getattr(result, name)) for name in _TABLES_OF_SPANS}
    return replace(result, events=events, **tables)
