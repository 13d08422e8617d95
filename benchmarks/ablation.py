"""What each stage of `matched` earns: the share of marginal defects found without it.

Every variant is held to the same two false alarms in each simulated run.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import railsift
from railsift.core.recording import Recording
from railsift.detectors.matched import bank, detector, whitening
from railsift.preprocess.periodic import averaging
from railsift.simulation import place_defects, simulate, varied

SEEDS = range(4000, 4024)  # None was used for tuning.
BANK_FAMILIES, OTHER_FAMILIES = ("squat", "weld", "joint"), ("step", "spall", "burn")
FALSE_ALARMS = 2
CONDITIONS = {
    "ordinary": {},
    "loud sleepers": {"track.sleeper_ripple": 0.06},
    "wheel flat": {"wheels": {"flat_on": "Q1L_kN", "flat_length_mm": 60}, "speed.halts_m": [6000]},
    "ringing": {"ringing": {"bursts_per_km": 3, "steady_kn": 3, "wander_db": 4}},
}

_periods_m, _templates = averaging.periods_m, bank._design_templates


def _without_period(which: int) -> AbstractContextManager[object]:
    def periods_m(*arguments: object) -> tuple[np.ndarray, ...]:
        found = _periods_m(*arguments)
        found[which][:] = np.nan
        return found

    return patch.object(averaging, "periods_m", periods_m)


def _no_whitening(signal: np.ndarray, *_: object) -> np.ndarray:
    return signal * np.float32(100)


def _plain_delay(log_gain: np.ndarray) -> np.ndarray:
    """A linear phase, which is the shortest delay that leaves room for a symmetric filter."""
    phase = np.linspace(0, -np.pi * log_gain.shape[1] / 2.5, log_gain.shape[1], dtype=np.float32)
    return np.broadcast_to(phase, log_gain.shape)


def _slow_level(step_m: float) -> tuple[np.ndarray, ...]:
    *others, quick_cells = _templates(step_m)
    return *others, np.full_like(quick_cells, bank.CELLS_AHEAD)


VARIANTS = {
    "every stage": nullcontext,
    "no wheel-turn subtraction": lambda: _without_period(0),
    "no sleeper subtraction": lambda: _without_period(1),
    "no whitening": lambda: patch.object(detector, "whiten", _no_whitening),
    "whitening without phase": lambda: patch.object(whitening, "minimum_phase", _plain_delay),
    "no quick noise level": lambda: patch.object(bank, "_design_templates", _slow_level),
    "no ringing penalty": lambda: patch.object(bank, "MAX_PENALTY", 1.0),
    "no size branch": lambda: patch.object(detector, "size_score", lambda *_: np.float32(0)),
    "no flat discount": lambda: patch.object(detector, "discount_flat", lambda score, *_: score),
}


def run(data: Path | None) -> None:
    runs = [_marginal_run(seed) for seed in SEEDS]
    rows = {}
    for name, variant in VARIANTS.items():
        with variant():
            table = pd.concat(_found(recording, truth) for recording, truth in runs)
        other = table["kind"].isin(OTHER_FAMILIES)
        rows[name] = {
            "all": table["found"].mean(),
            "other shapes": table["found"][other].mean(),
            **table.groupby("condition", sort=False)["found"].mean(),
        }
    print(f"Percent found of {len(table):,} simulated defects")
    print((100 * pd.DataFrame(rows).T).round(1).to_string())


def _marginal_run(seed: int) -> tuple[Recording, pd.DataFrame]:
    condition = list(CONDITIONS)[seed % len(CONDITIONS)]
    scenario = varied(seed, km=12).changed(CONDITIONS[condition])
    truth = place_defects(scenario, 120, kinds=BANK_FAMILIES + OTHER_FAMILIES, scale=0.25)
    recording = simulate(scenario, truth)
    packets = list(recording.packets())
    return replace(recording, packets=lambda: iter(packets)), truth.assign(condition=condition)


def _found(recording: Recording, truth: pd.DataFrame) -> pd.DataFrame:
    events = railsift.detect(recording, false_alarms_per_100km=1000).events
    events = events[events["kind"] != "corrugation"]
    false_scores = events["score"][railsift.evaluate(events, truth).is_false_alarm]
    kept = events[events["score"] > false_scores.nlargest(FALSE_ALARMS + 1).min()]
    return truth.assign(found=railsift.evaluate(kept, truth).found_by >= 0)
