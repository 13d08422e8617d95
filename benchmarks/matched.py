"""The default detector beside the same method in NumPy and SciPy, stage by stage on one core."""

from dataclasses import replace
from pathlib import Path

import matched_baseline as theirs
import numpy as np
from learners import simulated_force
from timing import best

from railsift.core.distance_signal import DistanceSignal
from railsift.detectors.matched import Matched, bank, size, whitening
from railsift.preprocess.periodic import separate_periodic
from railsift.simulation import Scenario, place_defects

STEP_M = theirs.STEP_M


def run(data: Path | None) -> None:
    scenario = Scenario(km=6, seed=7)
    force = simulated_force(scenario, place_defects(scenario, 9))
    force = force[: theirs.BEHIND + theirs.CORE + theirs.AHEAD]
    ones = np.ones_like(force)
    flags = np.zeros((1, len(force)), np.uint8)
    tile = DistanceSignal(0, STEP_M, force[None], flags, 70 * ones, STEP_M / 2 * ones)
    (wheel,) = separate_periodic(tile).wheels
    rest, clear = wheel.residual, wheel.clear
    white = theirs.whiten(rest)
    stages = {
        "Wheel turns and sleepers": (
            lambda: theirs.subtract_periodic(force),
            lambda: separate_periodic(tile),
        ),
        "Whitening": (
            lambda: theirs.whiten(rest),
            lambda: whitening.whiten(rest, ones, tile.spacing_m, STEP_M),
        ),
        "Template bank": (
            lambda: theirs.score_pulses(white),
            lambda: bank.pulse_score(white, clear, STEP_M),
        ),
        "Size branch": (
            lambda: theirs.score_sizes(rest),
            lambda: size.size_score(rest, clear, STEP_M),
        ),
        # A copy of the tile has none of the results that the stages keep with it.
        "The whole score": (
            lambda: theirs.score_tile(force),
            lambda: Matched().score(replace(tile)),
        ),
    }
    print(f"{'ns a sample, on a simulated tile':<34}{'baseline':>9}{'railsift':>9}{'ratio':>7}")
    for name, works in stages.items():
        (their_score, their_s), (our_score, our_s) = map(best, works)
        their_ns, our_ns = 1e9 * their_s / len(force), 1e9 * our_s / len(force)
        print(f"{name:<34}{their_ns:9.1f}{our_ns:9.1f}{their_s / our_s:6.1f}x", flush=True)
    core = slice(theirs.BEHIND // 2, -theirs.AHEAD // 2)
    difference = np.abs(their_score[core] / our_score[0, ::2][core] - 1)
    print(f"The two scores differ by a median of {np.median(difference):.2%}.")
