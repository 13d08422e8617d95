"""Recognise grinding that nobody recorded, from the fall in the rail's short roughness.

Grinding lowers the short waves and leaves the long ones. A wrong gain or a wrong mass scales both,
so the fall that counts is that of the short waves against the long.
"""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints
from railsift.diagnosis.sizes import LEVEL_ROW
from railsift.dsp.missing import mean_of_known, median_of_known
from railsift.dsp.peaks import true_spans
from railsift.line.growth.surveys import (
    GROUND_BANDS,
    SECTION_M,
    Survey,
    load_surveys,
    to_decibels,
    update_surveys,
)
from railsift.line.store import Store
from railsift.line.store.cache import load_array, save_array

_EARLIER_RUNS = 3
_FEWEST_BANDS = 2
"""A single band lies at the edge of what the sensor sees, where its level is least sure."""
_SMOOTHED_SECTIONS = 5
_SURE_FALL_DB, _EDGE_FALL_DB = 3.0, 1.5
"""A ground stretch falls by the first in the median, and reaches as far as the second does."""
_REGROWTH_DB = 1.5
"""By the next run, so much of the fall may be lost."""
_SHORTEST_M = 300
"""On simulated rail that was not ground, such falls were up to 200 m long."""


def recognise_grinding(store: Store, runs: pd.DataFrame | None = None) -> None:
    """Bring `recognised_grinding` up to date. Only runs whose neighbours changed are compared."""
    update_surveys(store)
    runs = store.read_runs() if runs is None else runs
    numbers = runs["run"][runs["doubts"] == ""].to_numpy(int)
    windows = _list_with_neighbours(numbers)
    done = load_array(store, "compared for grinding")
    known = set() if done is None else set(map(tuple, done.tolist()))
    for following, run, *earlier in (row for row in windows.tolist() if tuple(row) not in known):
        store.execute("DELETE FROM recognised_grinding WHERE run = ?", (run,))
        before = [load_surveys(store, number) for number in earlier]
        after = load_surveys(store, following)
        for rail, survey in load_surveys(store, run).items():
            sections = np.arange(survey.sections.first, survey.sections.stop)
            of_rail = [own[rail] for own in before if rail in own]
            fall_db = _measure_fall_db(survey, of_rail, sections)
            if rail in after:  # If the roughness is back in the next run, this one measured badly.
                lasting_db = _measure_fall_db(after[rail], of_rail, sections) + _REGROWTH_DB
                fall_db = np.where(lasting_db < fall_db, lasting_db, fall_db)
            for span in _find_ground_spans(fall_db):
                ends_m = (float(SECTION_M * (survey.sections.first + end)) for end in span)
                row = run, rail, *ends_m
                store.execute("INSERT INTO recognised_grinding VALUES (?, ?, ?, ?)", row)
    save_array(store, "compared for grinding", windows)


def _list_with_neighbours(numbers: Ints) -> Ints:
    """A row for each run: the numbers of the next run, its own and those before it; 0 for none."""
    padded = np.pad(numbers, (_EARLIER_RUNS, 1))
    return padded[np.arange(len(numbers))[:, None] + np.arange(_EARLIER_RUNS + 1, -1, -1)]


def _measure_fall_db(survey: Survey, earlier: list[Survey], sections: Ints) -> Floats:
    """For each section, the least fall from any earlier run, so that one rough run shows none."""
    least_db = np.full(len(sections), np.nan)
    for other in earlier:
        fall_db = to_decibels(other.sections.at(sections) / survey.sections.at(sections))
        gain_db = np.nan_to_num(median_of_known(fall_db[LEVEL_ROW], axis=0))
        short_db = mean_of_known(fall_db[GROUND_BANDS], axis=0) - gain_db
        short_db[np.count_nonzero(~np.isnan(fall_db[GROUND_BANDS]), axis=0) < _FEWEST_BANDS] = (
            np.nan
        )
        least_db = np.fmin(least_db, short_db)
    return least_db


def _find_ground_spans(fall_db: Floats) -> list[tuple[int, int]]:
    smoothed = pd.Series(fall_db).rolling(_SMOOTHED_SECTIONS, center=True, min_periods=2).median()
    return [
        (start, stop)
        for start, stop in true_spans(smoothed.to_numpy() > _EDGE_FALL_DB)
        if (stop - start) * SECTION_M >= _SHORTEST_M
        and median_of_known(fall_db[start:stop], axis=0) > _SURE_FALL_DB
    ]
