"""The whole length of the line: its condition run by run, and the track that lacks a recent run."""

import datetime
from itertools import pairwise

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.arrays import Floats, Ints
from railsift.core.errors import RailsiftError
from railsift.diagnosis.sizes import CELL_M, LEVEL_ROW
from railsift.dsp.missing import mean_of_known
from railsift.line.growth.surveys import (
    DEEPEST_ROW,
    GROUND_BANDS,
    SECTION_M,
    load_assessed,
    load_surveys,
    to_decibels,
)
from railsift.line.overview.stretches import STRETCH_COLUMNS, add_kilometres
from railsift.line.store import File, Store, open_store

_LATELY_DAYS = 60
"""Track whose last run is older than this has missed at least one monthly run."""
_LEAST_ASSESSED = 0.8
"""A run has seen a cell if it assessed this share of it."""
_END_MARGIN_M = 30
"""No run assesses quite up to its ends, so this much of each end of the line is left out."""
_SHORTEST_SECTION_M = 100
_CONDITION_COLUMNS = ["assessed", "roughness_db", "level_mm", "depth_mm"]
_UNSEEN_COLUMNS = ["length_m", "last_run", "last_seen", "days_ago"]


@checked
def condition(store: File, *, most_runs: int = 24, most_sections: int = 400) -> pd.DataFrame:
    """Show the rail's condition along the line, run by run.

    Parameters
    ----------
    store : str or path
        The line store.
    most_runs : int
        Of more runs than this, some are chosen evenly, always with the newest.
    most_sections : int
        Sections are 100 m long, or as many times that as keeps them to this number.

    Returns
    -------
    pandas.DataFrame
        A row for each `run`, `rail` and section, the oldest run first. `assessed` is the share of
        the section. `roughness_db` is the mean of the third octaves from 0.03 to 0.5 m that the run
        saw, re 1 um. `level_mm` is the rms offset from a chord of 2 m, and `depth_mm` the deepest
        metre. They are NaN where the run gives no millimetres.

    Examples
    --------
    >>> from railsift import line
    >>> table = line.condition("north.line")
    >>> table.pivot(index="from_km", columns="run", values="roughness_db").columns.tolist()
    [1, 2]
    """
    if min(most_runs, most_sections) < 1:
        raise RailsiftError("The condition needs at least one run and one section.")
    with open_store(store) as line:
        runs, tables = line.read_runs(), []
        first_m, last_m = _find_ends(runs)
        size_m = _SHORTEST_SECTION_M * int(
            (last_m - first_m) / most_sections / _SHORTEST_SECTION_M + 1
        )
        edges_m = np.arange(first_m // size_m * size_m, last_m + size_m, size_m)
        starts_m, ends_m = edges_m[:-1], edges_m[1:]
        sections = (starts_m[:, None] + np.arange(0, size_m, SECTION_M)) // SECTION_M
        cells = (starts_m[:, None] + np.arange(0, size_m, CELL_M)) // CELL_M
        chosen = np.linspace(len(runs) - 1, 0, min(most_runs, len(runs))).round().astype(int)[::-1]
        for run in runs.iloc[chosen].to_dict("records"):
            for rail, survey in load_surveys(line, run["run"]).items():
                levels = survey.sections.at(sections)
                bands_db = to_decibels(mean_of_known(levels[GROUND_BANDS], axis=2))
                figures = (
                    np.nan_to_num(survey.assessed.at(cells)).mean(axis=1).astype(float).round(2),
                    mean_of_known(bands_db, axis=0).round(1),
                    (mean_of_known(levels[LEVEL_ROW], axis=1) / 1000).round(3),
                    (np.fmax.reduce(levels[DEEPEST_ROW], axis=1).astype(float) / 1000).round(3),
                )
                places = {"run": run["run"], "date": _date_of(run), "rail": rail}
                places |= {"start_m": starts_m, "end_m": ends_m}
                tables.append(
                    pd.DataFrame(places | dict(zip(_CONDITION_COLUMNS, figures, strict=True)))
                )
        columns = ["run", "date", *(name for name in STRETCH_COLUMNS if name != "span")]
        if not tables:
            return pd.DataFrame(columns=[*columns, *_CONDITION_COLUMNS])
        table = add_kilometres(line, pd.concat(tables, ignore_index=True))
    return table[[*columns, *_CONDITION_COLUMNS]]


@checked
def unseen(store: File) -> pd.DataFrame:
    """List the track that the newest run did not assess, and any not assessed for 60 days.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        A row for each stretch, the longest unseen first: its `rail`, `span` and `length_m`; the
        `last_run` that assessed it; that run's date or name in `last_seen`, which is `never` if
        there is none; and how many `days_ago` that was.

    Examples
    --------
    >>> from railsift import line
    >>> line.unseen("north.line")["last_seen"].tolist()
    ['2026-04-02']
    """
    with open_store(store) as line:
        runs = line.read_runs()
        first_m, last_m = _find_ends(runs)
        cells = np.arange(
            (first_m + _END_MARGIN_M) // CELL_M + 1, (last_m - _END_MARGIN_M) // CELL_M
        )
        rows = [
            (rail, CELL_M * cells[start], CELL_M * (cells[stop - 1] + 1), places[start])
            for rail, places in _find_last_runs(line, runs, cells).items()
            for start, stop in pairwise(np.flatnonzero(np.diff(places, prepend=-2, append=-2)))
        ]
        table = add_kilometres(line, pd.DataFrame(rows, columns=["rail", "start_m", "end_m", "at"]))
    last = runs.reindex(table["at"]).reset_index(drop=True)
    today = (datetime.date.today() - datetime.date(1970, 1, 1)).days
    table = table.assign(
        length_m=table["end_m"] - table["start_m"],
        last_run=last["run"].astype("Int64"),
        last_seen=last["date"].fillna(last["name"]).astype(object).fillna("never"),
        days_ago=today - last["day"],
    )
    table = table[(table["at"] < len(runs) - 1) | (table["days_ago"] > _LATELY_DAYS)]
    table = table.sort_values(["at", "length_m"], ascending=[True, False], ignore_index=True)
    return table[[*STRETCH_COLUMNS, *_UNSEEN_COLUMNS]]


def _find_last_runs(line: Store, runs: pd.DataFrame, cells: Ints) -> dict[str, Ints]:
    """By rail and cell: the row in `runs` of the last run that assessed it, or -1."""
    rails = line.execute("SELECT rail FROM reference ORDER BY rail").fetchall()
    places = {rail: np.full(len(cells), -1) for (rail,) in rails}
    left = {rail: np.arange(len(cells)) for rail in places}
    for place, run in reversed(list(enumerate(runs["run"]))):
        for rail, assessed in load_assessed(line, run).items():
            seen = assessed.at(cells[left[rail]]) >= _LEAST_ASSESSED
            places[rail][left[rail][seen]], left[rail] = place, left[rail][~seen]
        if not any(map(len, left.values())):
            break
    return places


def _find_ends(runs: pd.DataFrame) -> tuple[int, int]:
    ends_m: Floats = runs[["start_m", "end_m"]].to_numpy(float)
    return (int(ends_m.min()), int(ends_m.max())) if len(runs) else (0, 0)


def _date_of(run: dict[object, object]) -> str:
    return run["date"] if isinstance(run["date"], str) else ""
