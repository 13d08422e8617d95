"""Recognise grinding that nobody recorded, by the rail's short roughness being new and lower.

Grinding replaces the short waves, so the next run loses its coherence with the earlier ones,
whatever its vehicle. That says where and when, and a fall in level tells it from wear or a noisy
sensor. Where there is no coherence to go by, the level decides alone, and must fall further.

Grinding lowers the short waves and leaves the long ones. A wrong gain scales both, so the fall that
counts is that of the short waves against the long. Two vehicles can disagree by some decibels in
either, so an earlier run of the same vehicle decides wherever there is one.
"""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints, Mask
from railsift.diagnosis.sizes import LEVEL_ROW
from railsift.dsp.missing import mean_of_known, median_of_known
from railsift.dsp.peaks import true_spans
from railsift.line.change.coherences import COHERENCE, RESTARTED, read_coherence
from railsift.line.growth.surveys import (
    GROUND_BANDS,
    SECTION_M,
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
_VEHICLE_DB = 2.0
"""Simulated vehicles differed by about this much in the roughness that they gave."""
_KEPT_COHERENCE = 0.6
"""Rail is unchanged if a run has this share of its neighbours' coherence. In simulation, ground
rail had about 0.3 of it, and another vehicle 0.8 or more."""
_TELLING_COHERENCE = 0.35
"""Where no run was as coherent as this, the rail repeats too little for a loss to tell."""
_SHORTEST_M = 300
"""On simulated rail that was not ground, such falls were up to 200 m long."""
_MARKS = "SELECT run, CAST(1e9 * coherence AS INT) FROM comparisons WHERE coherence > 0"
_ALREADY_FOUND = """
SELECT start_m, end_m FROM recognised_grinding
WHERE rail = ? AND run IN (SELECT value FROM json_each(?))
"""


def recognise_grinding(store: Store, runs: pd.DataFrame) -> None:
    """Bring `recognised_grinding` up to date with the timeline `runs`.

    A run is compared again only if its neighbours in time, or their coherences, have changed.
    """
    update_surveys(store)
    setups = dict(zip(runs["run"].tolist(), runs["setup"].tolist(), strict=True))
    numbers = runs["run"][runs["doubts"] == ""].to_numpy(int)
    coherences = dict(store.execute(_MARKS))
    marks = np.array([coherences.get(number, 0) for number in numbers.tolist()], int)
    windows = np.column_stack(
        [_list_with_neighbours(numbers), _list_with_neighbours(marks).sum(axis=1)]
    )
    done = load_array(store, "compared for grinding")
    known = set() if done is None else set(map(tuple, done.tolist()))
    for window in windows.tolist():
        if tuple(window) not in known:
            _compare_run(store, window[:-1], setups)
    save_array(store, "compared for grinding", windows)


def _list_with_neighbours(numbers: Ints) -> Ints:
    """A row for each run: the numbers of the next run, its own and those before it; 0 for none."""
    padded = np.pad(numbers, (_EARLIER_RUNS, 1))
    return padded.take(np.arange(len(numbers))[:, None] + np.arange(_EARLIER_RUNS + 1, -1, -1))


def _compare_run(store: Store, window: list[int], setups: dict[int, str]) -> None:
    following, run, *earlier = window
    store.execute("DELETE FROM recognised_grinding WHERE run = ?", (run,))
    surveys = {number: load_surveys(store, number) for number in window}
    for rail, survey in surveys[run].items():
        sections = np.arange(survey.sections.first, survey.sections.stop)
        levels = {n: own[rail].sections.at(sections) for n, own in surveys.items() if rail in own}
        before = [(setups[number], levels[number]) for number in earlier if number in levels]
        middles_m = SECTION_M * (sections + 0.5)
        kept, lost = _judge_coherence(store, run, window, rail, middles_m)
        fall_db = np.where(kept, 0, _measure_fall_db(setups[run], levels[run], before, lost))
        if following in levels:  # If the roughness is back in the next run, this one erred.
            lasting_db = _measure_fall_db(setups[following], levels[following], before, lost)
            confirmed = read_coherence(store, following, rail, middles_m)[RESTARTED] > 0.5
            is_back = (lasting_db + _REGROWTH_DB < fall_db) & ~(lost & confirmed)
            fall_db = np.where(is_back, lasting_db, fall_db)
        for start_m, end_m in store.execute(_ALREADY_FOUND, (rail, str(earlier))):
            fall_db[(SECTION_M * sections >= start_m) & (SECTION_M * sections < end_m)] = 0
        for span in _find_ground_spans(fall_db):
            ends_m = (float(SECTION_M * (survey.sections.first + end)) for end in span)
            row = run, rail, *ends_m
            store.execute("INSERT INTO recognised_grinding VALUES (?, ?, ?, ?)", row)


def _judge_coherence(
    store: Store, run: int, window: list[int], rail: str, line_m: Floats
) -> tuple[Mask, Mask]:
    """Where the run kept the coherence of the runs in its window, and where it lost that."""
    coherences = {n: read_coherence(store, n, rail, line_m)[COHERENCE] for n in window}
    best = np.fmax.reduce(list(coherences.values()))
    share = np.where(best > _TELLING_COHERENCE, coherences[run] / best, np.nan)
    return share >= _KEPT_COHERENCE, share < _KEPT_COHERENCE


def _measure_fall_db(
    setup: str, levels: Floats, earlier: list[tuple[str, Floats]], is_new: Mask
) -> Floats:
    """For each section, the least fall from any earlier run, so that one rough run shows none.

    Where the roughness `is_new`, the fall need only be likely, so that from the same vehicle
    will do, and so will the median fall of the short waves.
    """
    own_db, least_db, most_db = np.full((3, levels.shape[1]), np.nan)
    falls_db = [own_db]
    for other_setup, other_levels in earlier:
        bands_db = to_decibels(other_levels / levels)
        short_db = mean_of_known(bands_db[GROUND_BANDS], axis=0)
        falls_db.append(short_db.copy())
        short_db[(~np.isnan(bands_db[GROUND_BANDS])).sum(axis=0) < _FEWEST_BANDS] = np.nan
        against_long_db = short_db - np.nan_to_num(median_of_known(bands_db[LEVEL_ROW], axis=0))
        if other_setup == setup:
            own_db = np.fmin(own_db, against_long_db)
        else:
            least_db = np.fmin(least_db, np.minimum(short_db, against_long_db) - _VEHICLE_DB)
            most_db = np.fmin(most_db, np.maximum(short_db, against_long_db) + _VEHICLE_DB)
    sure_db = np.where(np.isnan(own_db), least_db, np.fmin(own_db, most_db))
    likely_db = np.fmax(own_db, median_of_known(np.array(falls_db), axis=0))
    return np.where(is_new, np.fmax(sure_db, likely_db), sure_db)


def _find_ground_spans(fall_db: Floats) -> list[tuple[int, int]]:
    smoothed = pd.Series(fall_db).rolling(_SMOOTHED_SECTIONS, center=True, min_periods=2).median()
    return [
        (start, stop)
        for start, stop in true_spans(smoothed.to_numpy() > _EDGE_FALL_DB)
        if (stop - start) * SECTION_M >= _SHORTEST_M
        and median_of_known(fall_db[start:stop], axis=0) > _SURE_FALL_DB
    ]
