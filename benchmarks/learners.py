"""The features and the three learners, beside the baseline. Every recording here is simulated."""

import math
from functools import partial
from pathlib import Path

import baseline
import numpy as np
import pandas as pd
from commands import PLAIN_FOREST
from timing import best

from railsift.core.distance_signal import DistanceSignal
from railsift.core.kernels import cores, map_on_cores
from railsift.core.recording import KMH_PER_MPS
from railsift.core.settings import Settings
from railsift.detectors import make_detector
from railsift.detectors.learned import Learned, feature_names, reach_m
from railsift.detectors.learned.batches import map_batches
from railsift.detectors.learned.windows import Windows
from railsift.simulation import Scenario, place_defects, simulate
from railsift.study.metrics import sweep

AS_BASELINE = Settings().changed(PLAIN_FOREST)


def simulated_force(scenario: Scenario, defects: pd.DataFrame | None = None) -> np.ndarray:
    """One wheel on the baseline's grid, so that both sides start from the same samples."""
    packets = list(simulate(scenario, defects).packets())
    return baseline.resample(
        np.concatenate([packet.time_s for packet in packets]),
        np.concatenate([packet.speed_mps for packet in packets]) * KMH_PER_MPS,
        np.concatenate([packet.values[0] for packet in packets]),
    )


def our_features(force: np.ndarray) -> np.ndarray:
    """The mixed rows, from tiles with halos as in the pipeline, gathered into one array."""
    settings, flags = Settings(), np.zeros((1, len(force)), np.uint8)
    speed = np.broadcast_to(np.float32(np.nan), force.shape)
    whole = DistanceSignal(0, baseline.STEP_M, force[None], flags, speed, speed / 5000)
    grid = Windows.on(whole, settings)
    core, halo = (
        math.ceil(m / whole.step_m / grid.hop) for m in (settings.tile_m, reach_m(settings))
    )
    rows = np.empty((len(grid), len(feature_names(settings))), np.float32, order="F")

    def describe(first: int) -> np.ndarray:
        tile = whole.between((first - halo) * grid.hop, (first + core + halo) * grid.hop)
        described, usable = Windows.on(tile, settings).describe(0)
        own = slice(halo, halo + min(core, len(rows) - first))
        rows[first : first + core] = described[own]
        return usable[own]

    # On a run without gaps, only a few windows at either end are not usable.
    usable = np.concatenate(list(map_on_cores(describe, range(0, len(rows), core))))
    return rows[usable.argmax() :][: np.count_nonzero(usable)]


def fit_learner(rows: np.ndarray, settings: Settings) -> Learned:
    return make_detector(settings).fit_rows(rows)


def our_scores(model: Learned, rows: np.ndarray) -> np.ndarray:
    return np.concatenate(list(map_batches(model.score_rows, rows)))


def warm_up() -> None:
    """Keep compilation and imports out of the times."""
    rows = our_features(simulated_force(Scenario(km=0.2)))
    for detector in ("ocsvm", "iforest", "lof"):
        fit_learner(rows, Settings(detector=detector)).score_rows(rows)


def compare_speed(km: float) -> None:
    force = simulated_force(Scenario(km=km))
    theirs, their_s = best(partial(baseline.mixed_features, force))
    ours, our_s = best(partial(our_features, force))
    print(f"\n{km:g} km, simulated: {len(ours):,} windows, 22 features, {cores()} cores")
    print(f"{'Step':<16}{'baseline, s':>13}{'railsift, s':>13}{'ratio':>9}")

    def show(step: str, their_s: float, our_s: float) -> None:
        print(f"{step:<16}{their_s:>13.3f}{our_s:>13.3f}{their_s / our_s:>8.1f}x", flush=True)

    show("Features", their_s, our_s)
    for name, detector, fit in (
        ("Forest", "iforest", baseline.fit_forest),
        ("SVM", "ocsvm", baseline.fit_svm),
    ):
        their_model, their_s = best(partial(fit, theirs))
        settings = AS_BASELINE.changed({"detector": detector})
        our_model, our_s = best(partial(fit_learner, ours, settings))
        show(f"{name}, fit", their_s, our_s)
        _, their_s = best(partial(baseline.score, their_model, theirs))
        _, our_s = best(partial(our_scores, our_model, ours))
        show(f"{name}, score", their_s, our_s)
    lof, fit_s = best(partial(fit_learner, ours, Settings(detector="lof")))
    other_run = our_features(simulated_force(Scenario(km=km, seed=1)))
    _, score_s = best(partial(our_scores, lof, other_run))
    print(f"{'LOF, fit':<16}{'see below':>13}{fit_s:>13.3f}")
    print(f"{'LOF, score':<16}{'see below':>13}{score_s:>13.3f}")


def compare_lof(km: float) -> None:
    """Train on a healthy run and score another with defects. All sides get the same rows."""
    scenario = Scenario(km=km, seed=1)
    defects = place_defects(scenario)
    healthy = baseline.mixed_features(simulated_force(Scenario(km=km)))
    damaged = baseline.mixed_features(simulated_force(scenario, defects))
    thinned = Settings(detector="lof")
    exact, thinning = thinned.changed({"lof.thinning": 1}), thinned.lof.thinning
    print(f"\nLOF on {km:g} km, simulated, {len(defects)} defects; F1 at the best threshold")
    print(f"{'':<24}{'fit, s':>9}{'score, s':>10}{'F1':>7}")
    for name, fit, score in (
        ("scikit-learn, exact", baseline.fit_lof, baseline.score),
        (
            f"scikit-learn, 1 in {thinning}",
            partial(baseline.fit_lof, thinning=thinning),
            baseline.score,
        ),
        ("railsift, exact", partial(fit_learner, settings=exact), our_scores),
        (f"railsift, 1 in {thinning}", partial(fit_learner, settings=thinned), our_scores),
    ):
        model, fit_s = best(partial(fit, healthy))
        scores, score_s = best(partial(score, model, damaged))
        f1 = sweep(baseline.peaks(scores), defects)["f1"].max()
        print(f"{name:<24}{fit_s:>9.2f}{score_s:>10.2f}{f1:>7.3f}", flush=True)


def run(data: Path | None) -> None:
    warm_up()
    compare_speed(113)
    compare_lof(10)  # Exact LOF grows as the square of the length.
