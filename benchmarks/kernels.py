"""Each hot kernel on one core, beside what that core can do; and the features beside TSFEL.

Operations are counted from the formula, a multiply-add as two, and bytes as one read of the
input and one write of the output. The limit is whichever of the two would take longer.
"""

import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import baseline
import numba
import numpy as np
from learners import AS_BASELINE, our_features, simulated_force
from timing import best, once

from railsift.detectors import make_detector
from railsift.detectors.matched import bank, repeats, whitening
from railsift.dsp import features, resample
from railsift.preprocess.sensors import faults
from railsift.simulation import Scenario

STEP_M, LENGTH, HOP = baseline.STEP_M, baseline.LENGTH, baseline.HOP
TILE = 200 * 1024
"""Samples in about 5 km, which is what a kernel is given at once."""
SAMPLES_A_STEP = 1.8
TERMS = tuple(map(tuple, np.linspace(0.1, 0.9, 24, dtype=np.float32).reshape(6, 4)))
TSFEL_FEATURES = {
    "statistical": ["Mean", "Max", "Root mean square", "Skewness", "Kurtosis", "Absolute energy"],
    "spectral": ["Spectral centroid", "Spectral spread", "Spectral skewness", "Spectral kurtosis"],
}


class Kernel(NamedTuple):
    name: str
    work: Callable[[], object]
    operations: float
    bytes: float


@numba.njit(fastmath={"contract"})  # No reordering, which would fold the chains into one.
def _multiply_add(values: np.ndarray, repeats: int) -> None:
    """Four independent chains, which never leave the registers."""
    for _ in range(repeats):
        for i in range(len(values)):
            x = a = b = c = d = values[i]
            for term in TERMS:
                a, b = a * x + term[0], b * x + term[1]
                c, d = c * x + term[2], d * x + term[3]
            values[i] = (a + b + c + d) * np.float32(0.1)


def core_limits() -> tuple[float, float]:
    """Operations a second in float32 multiply-adds, and bytes a second in a large copy."""
    values, (source, target) = np.full(4096, 0.1, np.float32), np.ones((2, 2**26), np.float32)
    adding_s = best(lambda: _multiply_add(values, 10_000))[1]
    copying_s = best(lambda: np.copyto(target, source))[1]
    return 10_000 * len(values) * 8 * len(TERMS) / adding_s, 2 * source.nbytes / copying_s


def fft_operations(length: int) -> float:
    """For each value of a real transform; a complex one takes twice as many."""
    return 2.5 * np.log2(length)


def front_kernels(force: np.ndarray) -> list[Kernel]:
    count = int(SAMPLES_A_STEP * TILE)
    positions = np.arange(count) / SAMPLES_A_STEP
    values = np.interp(positions, np.arange(TILE), force).astype(np.float32)[None]
    flags = np.zeros((1, count), np.uint8)
    grid = (
        np.empty((1, TILE), np.float32),
        np.empty((1, TILE), np.uint8),
        *np.empty((2, TILE), "f4"),
    )
    samples, taps = (positions, values, flags, np.ones(count)), 2 * resample.HALF_WIDTH * count

    def mark() -> None:
        state = faults.fresh_sample_state()
        faults.mark_samples(values[0], flags[0], (0, count), state, (3000.0, 1250, True))

    def to_grid() -> None:
        resample.resample(samples, grid, 0, 20.0, resample.RESPONSE)

    return [
        Kernel("Sensor faults", mark, 20 * count, 5 * count),
        Kernel("Resampling", to_grid, 7 * taps, 21 * count + 13 * TILE),
    ]


def matched_kernels(force: np.ndarray) -> list[Kernel]:
    signal, weight = force - force.mean(), np.ones(TILE, np.float32)
    white = whitening.whiten(signal, weight, weight * STEP_M, STEP_M)
    templates = len(bank.template_shapes(STEP_M)[0])
    # One transform of each sample twice over, the mean of ten spectra, and two folds of three
    # blocks through eight taps; the search for the periods is not counted.
    subtracting = 2 * fft_operations(2048) + 20 + 2 * (4 * 16 + 3 * 12)
    # Transforms of five frames of 256 and three of 512 for each 256 samples, and a mean of 52.
    flattening = 5 * fft_operations(256) + 6 * fft_operations(512) + 52
    # With margins, one real transform and a complex one of half the length for each template.
    banking = 1.25 * (1 + templates) * fft_operations(1280) + 8 * templates
    works = {
        "Wheel turns and sleepers": lambda: repeats.subtract_periodic(signal, weight, STEP_M),
        "Whitening": lambda: whitening.whiten(signal, weight, weight * STEP_M, STEP_M),
        "Template bank": lambda: bank.pulse_score(white, weight > 0, STEP_M),
    }
    counts = (subtracting, flattening, banking)
    return [
        Kernel(name, work, each * TILE, 12 * TILE)
        for (name, work), each in zip(works.items(), counts, strict=True)
    ]


def learner_kernels(force: np.ndarray) -> list[Kernel]:
    training = our_features(simulated_force(Scenario(km=113, seed=1)))
    rows, cut = np.asfortranarray(our_features(force)), {"length": LENGTH, "hop": HOP}
    svm, forest, lof = (
        make_detector(AS_BASELINE.changed({"detector": name})).fit_rows(training)
        for name in ("ocsvm", "iforest", "lof")
    )
    windows, width, bins = *rows.shape, LENGTH // 2 + 1
    space, spectral = 29 * LENGTH + 60, 3 * LENGTH + 2 * bins * bins + 24 * bins
    return [
        Kernel(
            "Space features",
            lambda: features.space_features(force, **cut),
            windows * space,
            windows * 4 * (HOP + 15),
        ),
        Kernel(
            "Spectral features",
            lambda: features.spectral_features(force, step_m=STEP_M, **cut),
            windows * spectral,
            windows * 4 * (HOP + 7),
        ),
        *(
            Kernel(name, lambda own=own: own.score_rows(rows), windows * each, rows.nbytes)
            for name, own, each in (
                ("SVM score", svm, len(svm.learner.vectors) * (3 * width + 22)),
                ("Forest score", forest, 4 * len(forest.learner.feature)),
                ("LOF score, counted as brute force", lof, 3 * lof.learner.reference.size),
            )
        ),
    ]


def beside_tsfel(force: np.ndarray) -> None:
    import tsfel

    known = tsfel.get_features_by_domain()
    chosen = {
        domain: {name: known[domain][name] for name in names}
        for domain, names in TSFEL_FEATURES.items()
    }
    part = force[: round(1000 / STEP_M)]
    cut = {"fs": 1 / STEP_M, "window_size": LENGTH, "overlap": 1 - HOP / LENGTH}
    with warnings.catch_warnings(action="ignore"):
        table, their_s = once(
            lambda: tsfel.time_series_features_extractor(chosen, part, verbose=0, n_jobs=-1, **cut)
        )
    rows, our_s = best(lambda: our_features(force))
    their_us, our_us = 1e6 * their_s / len(table), 1e6 * our_s / len(rows)
    print(
        f"TSFEL, {table.shape[1]} like features of 1 km on every core: {their_us:,.0f} us a window"
    )
    print(f"railsift, all 22 of a tile on one core: {our_us:.3f} us; {their_us / our_us:,.0f}x")


def run(data: Path | None) -> None:
    force = simulated_force(Scenario(km=5.2))[:TILE]
    operations_per_s, bytes_per_s = core_limits()
    print(f"One core: {operations_per_s / 1e9:.0f} Gop/s, {bytes_per_s / 1e9:.0f} GB/s")
    print(f"{'Kernel, on 5 km':<36}{'ms':>8}{'Gop/s':>8}{'GB/s':>7}  share of its limit")
    for own in (*front_kernels(force), *matched_kernels(force), *learner_kernels(force)):
        seconds = best(own.work)[1]
        limits = {
            "arithmetic": own.operations / operations_per_s,
            "memory": own.bytes / bytes_per_s,
        }
        bound = max(limits, key=limits.get)
        print(
            f"{own.name:<36}{1000 * seconds:8.2f}{own.operations / seconds / 1e9:8.1f}"
            f"{own.bytes / seconds / 1e9:7.2f}  {limits[bound] / seconds:.0%} of {bound}",
            flush=True,
        )
    if find_spec("tsfel"):
        beside_tsfel(force)
    else:
        print("Skipped without `uv run --group benchmarks`: the features beside TSFEL.")
