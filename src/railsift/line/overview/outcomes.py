"""What each piece of work achieved, by the runs before and after it."""

from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.wording import counted
from railsift.diagnosis.sizes import CELL_M, LEVEL_ROW
from railsift.dsp.missing import mean_of_known, median_of_known
from railsift.line.growth.records import DEPTH, load_sites, look_up_sites
from railsift.line.growth.surveys import GROUND_BANDS, SECTION_M, load_surveys, to_decibels
from railsift.line.maintenance.log import covers, read_work
from railsift.line.overview.stretches import STRETCH_COLUMNS, add_kilometres
from railsift.line.store import File, Store, open_store
from railsift.line.store.strips import CONTRAST
from railsift.line.worklist.readings import HEALTHY_CONTRAST_LIMIT

_RUNS_TRIED = 10
"""Of the runs on each side of the work, the nearest that assessed half of its track is compared."""
_FIGURES = [
    *("run_before", "run_after", "roughness_before_db", "roughness_after_db"),
    *("level_before_mm", "level_after_mm", "sites", "sites_gone"),
    *("depth_before_mm", "depth_after_mm"),
]


@checked
def work(store: File) -> pd.DataFrame:
    """List the work that was recorded or recognised, with what it achieved, the newest first.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        Its number `work`, `kind`, `date`, `rail`, `span` and `note`. Grinding that is not
        `recorded` has no number, and the date of the run that showed it. The runs `run_before` and
        `run_after` give the roughness and level as in `condition`, the `sites` that were raised
        before, how many of those are `sites_gone`, and their median depth. `outcome` sums it up.

    Examples
    --------
    >>> from datetime import date
    >>> from railsift import line
    >>> number = line.record_work("north.line", "tamping", date=date(2026, 5, 1))
    >>> line.work("north.line")["outcome"].tolist()
    ['No run has assessed it since.']
    """
    with open_store(store) as line:
        runs = line.read_runs()
        table = read_work(line, runs)[::-1].reset_index(drop=True)
        sites = load_sites(line) if len(table) else pd.DataFrame()
        rows = [_compare_runs(line, runs["run"].tolist(), sites, own) for own in table.itertuples()]
        figures = pd.DataFrame(rows, columns=_FIGURES, dtype=float)
        table = pd.concat([add_kilometres(line, table), figures], axis=1)
    table["outcome"] = [_describe_outcome(row) for row in figures.to_dict("records")]
    counts = dict.fromkeys(["work", "run_before", "run_after", "sites", "sites_gone"], "Int64")
    columns = ["work", "kind", "date", "recorded", *STRETCH_COLUMNS, "note", *_FIGURES, "outcome"]
    return table.astype(counts)[columns]


def _compare_runs(
    line: Store, runs: list[int], sites: pd.DataFrame, work_row: Any
) -> dict[str, float]:
    """The `_FIGURES` of one row of `read_work`, from the nearest run on each side of it."""
    before, levels_before = _find_nearest(line, runs[: work_row.first_place][::-1], work_row)
    after, levels_after = _find_nearest(line, runs[work_row.first_place :], work_row)
    figures = {"run_before": before or np.nan, "run_after": after or np.nan}
    if not (before and after):
        return figures
    rows, numbers = np.flatnonzero(covers(work_row, sites)), sites["site"].to_numpy()
    rows = rows[_were_raised(line, before, numbers[rows])]
    places = sites.iloc[rows]
    readings = np.array([look_up_sites(line, run, places, rows) for run in (before, after)])
    is_quiet = readings[1, CONTRAST] < HEALTHY_CONTRAST_LIMIT
    figures["sites"] = len(rows)
    figures["sites_gone"] = (is_quiet & ~_were_raised(line, after, numbers[rows])).sum()
    # Only what both runs measured is compared, since their speeds decide which bands they see.
    levels, depths = np.array([levels_before, levels_after]), readings[:, DEPTH].astype(float)
    # Adding zero times the sum carries either run's NaN over to the other.
    levels, depths = (own + 0 * own.sum(axis=0) for own in (levels, depths))
    typical = median_of_known(levels.reshape(2, LEVEL_ROW + 1, -1).astype(float), axis=2)
    pairs = {
        "roughness_{}_db": mean_of_known(to_decibels(typical[:, GROUND_BANDS]), axis=1).round(1),
        "level_{}_mm": (typical[:, LEVEL_ROW] / 1000).round(3),
        "depth_{}_mm": median_of_known(np.hstack([depths, [[np.nan]] * 2]), axis=1).round(3),
    }
    for name, (first, second) in pairs.items():
        figures |= {name.format("before"): first, name.format("after"): second}
    return figures


def _were_raised(line: Store, run: int, sites: Ints) -> Mask:
    query = "SELECT site FROM events WHERE run = ? AND site IN (SELECT value FROM json_each(?))"
    return np.isin(sites, line.execute(query, (run, str(sites.tolist()))).fetchall())


def _find_nearest(line: Store, runs: list[int], work_row: Any) -> tuple[int, Floats]:
    """The first of these runs that assessed the work, or 0; its levels by row, rail and section."""
    rails = [
        rail
        for (rail,) in line.execute("SELECT rail FROM reference ORDER BY rail")
        if work_row.rail in ("both", rail) or rail == "unknown"
    ]
    metres = np.arange(work_row.start_m, work_row.end_m, CELL_M)
    for run in runs[:_RUNS_TRIED]:
        surveys = load_surveys(line, run)
        levels = np.full((LEVEL_ROW + 1, len(rails), len(metres)), np.nan, np.float32)
        shares = [0.0]
        for row, rail in enumerate(rails):
            if survey := surveys.get(rail):
                levels[:, row] = survey.sections.at((metres // SECTION_M).astype(int))[:-1]
                shares.append(
                    np.nan_to_num(survey.assessed.at((metres // CELL_M).astype(int))).mean()
                )
        if max(shares) >= 0.5:
            return run, levels
    return 0, np.empty(0)


def _describe_outcome(row: dict[Any, float]) -> str:
    if np.isnan(row["run_after"]):
        return "No run has assessed it since."
    if np.isnan(row["run_before"]):
        return "No run assessed it before."
    parts = []
    if not np.isnan(change_db := row["roughness_after_db"] - row["roughness_before_db"]):
        parts.append(f"Roughness {'rose' if change_db > 0 else 'fell'} by {abs(change_db):.1f} dB.")
    if not np.isnan(row["level_before_mm"]):
        parts.append(
            "Level went from {level_before_mm:.2f} to {level_after_mm:.2f} mm.".format(**row)
        )
    if row["sites"]:
        parts.append(
            f"Of {counted(int(row['sites']), 'site')}, {row['sites_gone']:,.0f} no longer showed."
        )
    if not np.isnan(row["depth_before_mm"]):
        depths = "{depth_before_mm:.2f} to {depth_after_mm:.2f} mm".format(**row)
        parts.append(f"The median depth went from {depths}.")
    return " ".join(parts) or "There was no site, and the runs give no millimetres."
