"""What each run saw at one site."""

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.recording import KMH_PER_MPS
from railsift.core.settings.severity import SEVERITIES
from railsift.line.growth.records import AGREEMENT, ASSET_FAMILY, DEPTH, load_sites, look_up_sites
from railsift.line.growth.timeline import read_timeline
from railsift.line.growth.trends import estimate_error_mm
from railsift.line.maintenance.log import covers, read_work
from railsift.line.store import File, Store, open_store
from railsift.line.store.strips import (
    CONTRAST,
    FOREIGN,
    PEAK,
    RECOGNISED,
    SPEED,
    read_envelope_cells,
)

_MOST_CELLS = 5_000_000
"""The most rows that `envelopes` returns, which bounds its memory."""
_EVENTS = """
SELECT run, severity, kind, peak, run_position_m, depth_mm, depth_error_mm, depth_at_least
FROM events WHERE site IN (SELECT value FROM json_each(?))
"""
_EVENT_TYPES = {"run": int, "depth_mm": float, "depth_error_mm": float}


@checked
def history(store: File, site: str | int) -> pd.DataFrame:
    """Show one site in every run, whether or not the run raised an event there.

    Parameters
    ----------
    store : str or path
        The line store.
    site : str
        The site's name, such as `S0001`.

    Returns
    -------
    pandas.DataFrame
        A row for each run, oldest first. `covered` says whether the run assessed the site, and
        `seen` whether it raised an event. `contrast`, `envelope` (the peak) and `speed_kmh` are
        known even without an event. `severity`, `kind`, `peak` and `run_position_m` are the
        event's. `depth_mm` and `depth_error_mm` are known wherever the run gives millimetres, and
        `work` names what was done since the run before. An asset shows the worst of its parts.

    Examples
    --------
    >>> from railsift import line
    >>> line.history("north.line", "S0001")["seen"].tolist()
    [True, True]
    """
    with open_store(store) as line:
        number, runs = line.find_site(site), read_timeline(line)
        numbers, place = _list_parts(line, number), _find_place(line, number)
        query = "SELECT count(*) FROM sites WHERE site < ?"
        (row,) = line.execute(query, place["site"].tolist()).fetchone()
        values = [look_up_sites(line, run, place, np.array([row])) for run in runs["run"]]
        events, work = line.query(_EVENTS, str(numbers)), read_work(line, runs)
    readings = np.reshape(values, (-1, AGREEMENT + 1)).T.astype(float)
    level = events["severity"].map(SEVERITIES.index)
    events = events.assign(level=level).sort_values(["level", "peak"]).drop(columns="level")
    events = events.astype(_EVENT_TYPES).drop_duplicates("run", keep="last")
    seen, is_asset = runs["run"].isin(events["run"]), place["family"].item() == ASSET_FAMILY
    on_rail = readings[AGREEMENT] != FOREIGN if is_asset else readings[AGREEMENT] == RECOGNISED
    done = work[np.array([covers(own, place)[0] for own in work.itertuples()], bool)]
    kinds = done.groupby("first_place")["kind"].agg(lambda own: ", ".join(dict.fromkeys(own)))
    table = runs[["run", "name", "date"]].assign(
        covered=seen | (~np.isnan(readings[CONTRAST]) & on_rail),
        seen=seen,
        contrast=readings[CONTRAST].round(1),
        envelope=readings[PEAK].round(1),
        speed_kmh=(readings[SPEED] * KMH_PER_MPS).round(),
    )
    table = table.merge(events, how="left", on="run")
    by_event = table["depth_mm"].notna() & ~(is_asset & (readings[DEPTH] > table["depth_mm"]))
    error_mm = estimate_error_mm(readings[DEPTH], runs["scale_error"].to_numpy())
    return table.assign(
        depth_mm=table["depth_mm"].where(by_event, readings[DEPTH]).round(3),
        depth_error_mm=table["depth_error_mm"].where(by_event, error_mm).round(3),
        depth_at_least=table["depth_at_least"] == 1,
        work=kinds.reindex(table.index, fill_value="").astype(str),
    )


@checked
def envelopes(
    store: File, site: str | int, *, around_m: float = 50.0, last_runs: int | None = None
) -> pd.DataFrame:
    """Show the track around one site in every run, metre by metre.

    Parameters
    ----------
    store : str or path
        The line store.
    site : str
        The site's name, such as `S0001`.
    around_m : float
        How much track to show on each side.
    last_runs : int, optional
        Show only this many of the newest runs.

    Returns
    -------
    pandas.DataFrame
        `run`, `position_m`, `envelope` (the metre's peak), `contrast` and `speed_kmh`. NaN is track
        that was not assessed.

    Examples
    --------
    >>> from railsift import line
    >>> metres = line.envelopes("north.line", "S0001", around_m=10)
    >>> metres.pivot(index="position_m", columns="run", values="contrast").columns.tolist()
    [1, 2]
    """
    with open_store(store) as line:
        rail, start_m, length_m = _find_place(line, line.find_site(site))[
            ["rail", "position_m", "length_m"]
        ].iloc[0]
        numbers = line.read_runs()["run"].iloc[-last_runs if last_runs else 0 :].tolist()
        if not 0 <= 2 * around_m * len(numbers) <= _MOST_CELLS:
            raise RailsiftError(
                f"Cannot show {around_m:g} m around a site; give a shorter length, of 0 m or more."
            )
        cells = np.arange(np.floor(start_m - around_m), start_m + length_m + around_m).astype(int)
        values = np.full((3, len(numbers), len(cells)), np.nan)
        for row, run in enumerate(numbers):
            for name, own in read_envelope_cells(line, run, cells).items():
                if rail in (name, "unknown"):
                    values[:, row] = np.fmax(values[:, row], own)
    return pd.DataFrame(
        {
            "run": np.repeat(numbers, len(cells)),
            "position_m": np.tile(cells + 0.5, len(numbers)),
            "envelope": values[PEAK].ravel(),
            "contrast": values[CONTRAST].ravel(),
            "speed_kmh": values[SPEED].ravel() * KMH_PER_MPS,
        }
    )


def _list_parts(line: Store, site: int) -> list[int]:
    query = "SELECT site FROM states WHERE row_site = :site UNION SELECT :site"
    return [part for (part,) in line.execute(query, {"site": site})]


def _find_place(line: Store, site: int) -> pd.DataFrame:
    """The site as a table of one row, or the asset whose row it names."""
    parts = load_sites(line, _list_parts(line, site))
    return parts.sort_values("family", key=lambda family: family != ASSET_FAMILY)[:1]
