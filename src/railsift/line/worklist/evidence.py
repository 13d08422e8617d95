"""The evidence for and against a defect at each site, updated run by run, oldest first.

It is one array with a row for each site, so that the store can keep it and the next run can go on
from there.
"""

import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Mask
from railsift.core.recording import KMH_PER_MPS
from railsift.line.growth.records import AGREEMENT, BACKGROUND, DEPTH, PROMINENT
from railsift.line.store.strips import CONTRAST, PEAK, RECOGNISED, SPEED
from railsift.line.worklist.answers import ACCEPTED, ANSWERED, OPEN_MINOR
from railsift.line.worklist.readings import CONTRAST_SD, HEALTHY_CONTRAST_LIMIT, STEP_SIGMAS
from railsift.line.worklist.reasons import Reason

Evidence = NDArray[np.void]

SOUND_RUNS = 2
"""One run may be wrong in a way that no check here sees, so proof takes two separate journeys."""
_SLOWEST_SHARE = 0.8
"""A proving run needs this share of the grading run's speed. Timetabled runs differ by as much."""
_MOST_BLINDNESS = 1.7
"""A proving run's shortest visible wavelength may be this many times the grading run's. One
sensor's apparent band varies from run to run by a third octave or two, each a factor of 1.26."""
_MOST_FADING_DB, _FADING_BANDS, _FIRST_SHORT_BAND = 10.0, 3, 2
"""How far a run's short waves may lie under the grading run's, as a mean over neighbouring bands.
In simulation, a change of speed gave up to 9 dB, and a fifth of the bandwidth 14 dB or more."""
_ALIKE_DB = 3.0
"""Runs whose short waves agree this closely in every band have sensors that see alike."""
_SOUND_PEAK_SHARE = 0.4
"""Sound rail peaks under this share of the defect's peak. A gain that is off by half leaves 0.5,
and so cannot pass for a repair."""
_SOUND_PEAK_SHARE_IF_FAINT = 0.25
"""The stricter share for a defect whose contrast was too faint to confirm the change."""
_GROUND_CONTRAST, _GROUND_SHARE, _FASTEST_SHARE = 2.7, 0.7, 1.1
"""Ground rail is within 1.5 dB of its flanks, and 3 dB under what its corrugation was."""
_DEAD_CONTRAST = 0.7
"""Healthy rail gives 2.3 and hardly ever under 1. Less than this is a sensor that dropped out."""

_REASONS = list(Reason)
_FIELDS = np.dtype(
    [
        # A hash of the limits, verdicts and acceptance under which the row was worked out.
        ("rules", "<u8"),
        *((name, "<i4") for name in ("first_run", "last_run", "runs_seen", "key_run")),
        # The event that grades the site. `graded` is its peak, contrast, speed in km/h and the
        # shortest wavelength that its run saw.
        *((name, "<i4") for name in ("graded_run", "rank", "level", "direction")),
        ("graded", "<f8", 4),
        *((name, "?") for name in ("foreign", "faint", "was_urgent")),
        # The latest run that raised the site: by day, by its file's clock, and by order of adding.
        ("latest", "<f8", 3),
        *((name, "<i4") for name in ("sound_runs", "sound_journey", "reason")),
        # The last runs in which its grade rose, and in which its proof was completed.
        *((name, "<i4") for name in ("worse_run", "proved_run")),
        # Since its last event: change detection found it gone; a crew's word outweighed a run.
        *((name, "?") for name in ("gone", "outweighed")),
    ]
)


def start_evidence(count: int) -> Evidence:
    evidence = np.zeros(count, _FIELDS)
    evidence["rank"], evidence["latest"] = -1, -np.inf
    return evidence


def is_current(evidence: Evidence | None) -> bool:
    """Whether an array from the store has the fields that this version keeps."""
    return evidence is not None and evidence.dtype == _FIELDS


def awaits_proof(evidence: Evidence) -> Mask:
    return np.asarray((evidence["rank"] > ANSWERED) & (evidence["sound_runs"] < SOUND_RUNS))


def record_events(evidence: Evidence, run: Any, events: NDArray[np.void]) -> None:
    """Grade the sites that the run raised. Each event has the `row` of its site."""
    own = evidence[events["row"]]
    cleared = own["sound_runs"] >= SOUND_RUNS
    own["rank"][cleared], own["latest"][cleared] = -1, -np.inf
    rank, level = events["rank"], events["level"]
    open_level = np.where(own["rank"] >= ACCEPTED, own["level"], 0)
    is_worse = (level > open_level) | ((own["rank"] == ACCEPTED) & (level > 0))
    own["worse_run"][is_worse & (rank > OPEN_MINOR)] = run.run
    grades = (rank > own["rank"]) | ((rank == own["rank"]) & (level >= own["level"]))
    for name in ("rank", "level", "foreign", "faint"):
        own[name][grades] = events[name][grades]
    measured = events["envelope"], events["contrast"], events["speed_kmh"]
    own["graded"][grades] = np.column_stack(np.broadcast_arrays(*measured, run.shortest_m))[grades]
    own["graded_run"][grades], own["direction"][grades] = run.run, run.direction
    # An unknown day or clock is NaN. The maximum keeps it, so no run is later by that measure.
    own["latest"] = np.maximum(own["latest"], [run.day, run.clock_s, run.run])
    own["reason"] = np.where(grades, *map(_REASONS.index, (Reason.DETECTED, Reason.WORSE_BEFORE)))
    own["first_run"][own["first_run"] == 0] = own["last_run"] = run.run
    own["key_run"] = np.maximum(own["key_run"], run.run)
    own["runs_seen"] += 1
    own["was_urgent"] |= level > 0
    own["sound_runs"] = own["sound_journey"] = own["gone"] = own["outweighed"] = 0
    evidence[events["row"]] = own


def record_absence(
    own: Evidence,
    run: Any,
    readings: Floats,
    *,
    gone: Mask,
    unnamed_rail: Mask,
    corrugation: Mask,
    confirmed_later: Mask,
    spectra: dict[int, str | None],
) -> Evidence:
    """Count the run, which raised none of these sites, for each one that it proves sound.

    `gone` is what change detection found, and `spectra` holds each run's by its number.
    """
    graded = own["graded"].T
    recognised = (readings[AGREEMENT] == RECOGNISED) & ~own["foreign"]
    # One wheel on an unnamed rail rides the other rail when the train is turned, and the two
    # rails of a track share much of their long unevenness.
    turned = unnamed_rail & (run.direction != own["direction"])
    # The comparison is negated so that an unknown speed, which is NaN, counts as slower.
    slower = ~(readings[SPEED] * KMH_PER_MPS >= _SLOWEST_SHARE * graded[SPEED])
    # A run that gives the level of corrugation sees its wavelength, however smooth the line is now.
    is_measured = corrugation & ~np.isnan(readings[DEPTH])
    obstacles = {
        Reason.UNRECOGNISED: ~recognised | turned | run.renewed | run.unverified,
        Reason.DOUBTFUL: np.full(len(own), bool(run.doubts)),
        Reason.SLOWER: slower | (_is_duller(own, run, spectra) & ~is_measured),
        Reason.UNORDERED: ~_is_later(own, run),
        Reason.CONFIRMED: confirmed_later,
    }
    # A faint site's contrast is that of healthy rail, so only change detection can tell.
    looks_sound = np.where(own["faint"], gone, _looks_sound(readings, graded))
    looks_sound &= corrugation | ~(readings[DEPTH] > PROMINENT * readings[BACKGROUND])
    looks_sound |= corrugation & _looks_ground(readings, graded)
    proves = looks_sound & ~np.any(list(obstacles.values()), axis=0)
    for reason, applies in reversed(obstacles.items()):
        own["reason"][looks_sound & applies] = _REASONS.index(reason)
    own["outweighed"] |= looks_sound & confirmed_later
    # A defect that still shows, though under the threshold, undoes a first sound run.
    least_contrast = np.fmax(HEALTHY_CONTRAST_LIMIT, graded[CONTRAST] / 2)
    still_showing = recognised & (readings[CONTRAST] >= least_contrast)
    own["sound_runs"][still_showing] = own["sound_journey"][still_showing] = 0
    own["reason"][still_showing] = _REASONS.index(Reason.WORSE_BEFORE)
    counted = proves & (own["sound_journey"] != run.journey)
    own["sound_runs"][counted] += 1
    own["sound_journey"][counted] = run.journey
    own["proved_run"][own["sound_runs"] >= SOUND_RUNS] = run.run
    return own


def _is_duller(own: Evidence, run: Any, spectra: dict[int, str | None]) -> Mask:
    """Whether the run's sensor may have missed what the grading run's saw."""
    graded_runs, graded_run_of_site = np.unique(own["graded_run"], return_inverse=True)
    drops_db = [_measure_drops_db(spectra[number], run.spectrum_db) for number in graded_runs]
    faded = np.array([*map(_has_faded, drops_db)])
    # A run that cannot tell its sensor's band gives the grid's limit, and so seems to see more.
    alike = np.array([bool(db) and all(abs(d) < _ALIKE_DB for d in db) for db in drops_db])
    is_blinder = run.shortest_m > _MOST_BLINDNESS * own["graded"][:, 3]
    return np.asarray(faded[graded_run_of_site] | (is_blinder & ~alike[graded_run_of_site]))


def _is_later(own: Evidence, run: Any) -> Mask:
    """Whether the run surely followed every run that raised each site.

    The files' clocks decide where they are known. A typed date may be wrong, so it counts only
    if the order of adding agrees with it.
    """
    day, clock_s, number = own["latest"].T
    by_date = (run.day > day) & (run.run > number) & ~(run.file_day < day)
    by_clock = run.clock_s > clock_s
    return np.asarray(np.where(np.isnan(run.clock_s + clock_s), by_date, by_clock))


def give_reasons(evidence: Evidence, verdicts: "pd.Series[str]", accepted: Mask) -> NDArray[Any]:
    """Each site's `Reason`, given its latest verdict, if any, and whether it was ever accepted."""
    has_verdict = verdicts.notna().to_numpy()
    closing = has_verdict & (verdicts != "confirmed").to_numpy()
    is_sound = evidence["sound_runs"] >= SOUND_RUNS
    conditions = {
        Reason.VERDICT: (evidence["rank"] == ANSWERED) | (closing & (evidence["rank"] < 0)),
        Reason.SOUND: is_sound & (evidence["was_urgent"] | has_verdict),
        Reason.ACCEPTED: (evidence["rank"] == ACCEPTED) | (accepted & (evidence["rank"] < 0)),
        Reason.MINOR: evidence["level"] == 0,
        Reason.ONE_SOUND_RUN: evidence["sound_runs"] > 0,
        Reason.CHANGED: accepted,
        Reason.UNANSWERED: closing,
    }
    reasons: NDArray[Any] = np.array([*map(str, _REASONS)], object)[evidence["reason"]]
    for reason, applies in reversed(conditions.items()):
        reasons[applies] = str(reason)
    return reasons


def _measure_drops_db(*spectra: str | None) -> list[float]:
    """The second spectrum's drop in each short band of the first. Each is JSON, or missing."""
    before, now = (json.loads(text if isinstance(text, str) else "[]") for text in spectra)
    bands = list(zip(before, now, strict=False))[_FIRST_SHORT_BAND:]
    return [old - new for old, new in bands if not np.isnan(old)]


def _has_faded(drops_db: list[float]) -> bool:
    neighbours = (drops_db[n : n + _FADING_BANDS] for n in range(len(drops_db) - _FADING_BANDS + 1))
    return any(sum(bands) > _FADING_BANDS * _MOST_FADING_DB for bands in neighbours)


def _looks_sound(readings: Floats, graded: Floats) -> Mask:
    """Whether each site looks like healthy rail, and clearly unlike its defect.

    Both contrast and peak must fall. A wrong gain lowers only the peak, and noise or rough rail
    that drowns the defect lowers only the contrast. If the fall in contrast is within its noise,
    the peak must fall much further instead.
    """
    healthy = (readings[CONTRAST] > _DEAD_CONTRAST) & (readings[CONTRAST] < HEALTHY_CONTRAST_LIMIT)
    clear_step = graded[CONTRAST] - readings[CONTRAST] > STEP_SIGMAS * CONTRAST_SD * np.sqrt(2)
    share = np.where(clear_step, _SOUND_PEAK_SHARE, _SOUND_PEAK_SHARE_IF_FAINT)
    return np.asarray(healthy & (readings[PEAK] < share * graded[PEAK]))


def _looks_ground(readings: Floats, graded: Floats) -> Mask:
    """Whether each stretch has come down to the level of its flanks.

    A stretch's contrast is far steadier than a point's, so a smaller step is clear. A faster train
    may carry the waves beyond its sensor's band, so it counts only if it gives their level.
    """
    sees_waves = readings[SPEED] * KMH_PER_MPS <= _FASTEST_SHARE * graded[SPEED]
    sees_waves |= ~np.isnan(readings[DEPTH])
    fell = (readings[[PEAK, CONTRAST]] < _GROUND_SHARE * graded[[PEAK, CONTRAST]]).all(axis=0)
    is_level = (readings[CONTRAST] > _DEAD_CONTRAST) & (readings[CONTRAST] < _GROUND_CONTRAST)
    return np.asarray(sees_waves & fell & is_level)
