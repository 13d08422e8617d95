"""Rebuild the shipped kind network from simulation: `python -m railsift.pipeline.kind_training`."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints
from railsift.core.outputs import OutputKind, staged
from railsift.core.recording import Quantity
from railsift.core.settings import Settings
from railsift.detectors.matched import Matched
from railsift.diagnosis.kinds import KINDS, SIGNATURE, shapes
from railsift.diagnosis.kinds.network import WEIGHTS_FILE
from railsift.dsp.peaks import local_maxima
from railsift.preprocess.passes import tile_run
from railsift.simulation import Scenario, simulate, varied
from railsift.simulation.track.shapes import SHAPES

TRAINING_SEEDS = range(100_000, 100_800)
_KM = 2.0
_VARIANTS = 4
_TILT_DB, _RIPPLE_DB = 2.0, 2.5
_SHARES = (0.4, 0.3, 0.3)
"""Fewer squats than welds and joints are large enough to be found."""
_APART_M = 24.0
_FOUND_SCORE = 14.0
_MISPLACED_M = 0.4
"""Other detectors place an event less exactly than `matched`."""
_LENGTHS_M = {"squat": (0.03, 0.25), "weld": (0.25, 1.2), "joint": (0.5, 1.8)}
_DEPTHS_MM = {"squat": (0.1, 1.0), "weld": (0.15, 1.2), "joint": (0.25, 2.5)}


def drawn_defects(scenario: Scenario, apart_m: float) -> pd.DataFrame:
    """Every kind in every shape, with sizes spread evenly on a log scale."""
    rng, rows = np.random.default_rng(scenario.seed), []
    for position_m in np.arange(80, 1000 * scenario.km - 40, apart_m):
        kind = str(rng.choice(KINDS, p=_SHARES))
        sizes = (np.exp(rng.uniform(*np.log(s[kind]))) for s in (_DEPTHS_MM, _LENGTHS_M))
        rows.append((position_m + rng.uniform(-3, 3), kind, rng.choice(list(SHAPES[kind])), *sizes))
    return pd.DataFrame(rows, columns=["position_m", "kind", "shape", "depth_mm", "length_m"])


def _with_blemishes(truth: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """No defect is a textbook curve: half of them get a smaller one of their kind on top."""
    extra = truth.sample(frac=0.5, random_state=rng)
    share = rng.uniform(0.4, 1.2, len(extra))
    extra["position_m"] += (
        extra["length_m"] * rng.normal(0, 0.3, len(extra)) * (extra["kind"] != "joint")
    )
    extra["length_m"] *= share
    extra["depth_mm"] *= share**2 * rng.uniform(0.1, 0.5, len(extra))
    return pd.concat([truth, extra])


def _scenario(seed: int, rng: np.random.Generator) -> Scenario:
    quantity: Quantity = "acceleration" if seed % 4 == 0 else "force"
    sensor = {"noise_rms": 10 ** rng.uniform(-2, 0.2), "causal": bool(rng.random() < 0.5)}
    scenario = varied(seed, km=_KM, quantity=quantity).changed({"sensor": sensor})
    if seed % 2 == 0:
        return scenario
    # Fast runs on a narrow band are the hardest case, so they get half of the examples.
    speed = {"max_kmh": (top := rng.uniform(200, 340)), "min_kmh": 0.8 * top}
    return scenario.changed({"speed": speed, "sensor.bandwidth_hz": rng.uniform(150, 400)})


def _recoloured(signal: Floats, step_m: float, rng: np.random.Generator) -> Floats:
    """The background of a rail whose roughness has another spectrum than the simulator's two."""
    octave = np.log2(np.fft.rfftfreq(len(signal), step_m) + 1e-3)
    knots = np.arange(-2, 6)
    level_db = rng.normal(0, _TILT_DB) * (knots - 1) + rng.normal(0, _RIPPLE_DB, len(knots))
    gain = 10 ** (np.interp(octave, knots, level_db) / 20)
    return np.fft.irfft(np.fft.rfft(signal) * gain, len(signal)).astype(np.float32)


def _refiltered(signal: Floats, cutoff: float, rng: np.random.Generator) -> Floats:
    """As after a logger's own Butterworth filter, run forwards and backwards."""
    ratio = np.fft.rfftfreq(len(signal)) / (cutoff * rng.uniform(0.9, 2))
    gain = 1 / (1 + ratio ** (2 * rng.integers(2, 7)))
    filtered = np.fft.irfft(np.fft.rfft(signal) * gain, len(signal))
    return (filtered + 10 ** rng.uniform(-2, 0) * rng.standard_normal(len(signal))).astype("f4")


def examples(seed: int) -> tuple[Floats, Ints]:
    """The shapes and kinds of the defects that stand out in one random scenario."""
    rng = np.random.default_rng([seed, 1])
    scenario = _scenario(seed, rng)
    truth, force = drawn_defects(scenario, _APART_M), scenario.sensor.quantity == "force"
    settings = Settings(step_mm=12.5 if not force and seed % 8 else 25)
    step_m = settings.step_m(scenario.sensor.quantity)
    halo = round(200 / step_m)
    healthy, gridded = (
        next(tile_run(simulate(scenario, defects), settings, (halo, halo))).signal
        for defects in (None, _with_blemishes(truth, rng))
    )
    valid, rows, kinds = gridded.valid[0], [], []
    dynamic = np.where(valid, healthy.values[0] - healthy.values[0, valid].mean(), 0)
    for variant in range(_VARIANTS):
        values = (
            gridded.values[0]
            - dynamic
            + (_recoloured(dynamic, step_m, rng) if variant else dynamic)
        )
        if variant >= _VARIANTS // 2:
            cutoff = scenario.sensor.bandwidth_hz * step_m / float(np.nanmedian(gridded.speed_mps))
            values = _refiltered(np.where(valid, values, values[valid].mean()), cutoff, rng)
        values *= 1 if force or variant % 2 else -1  # An accelerometer may point up or down.
        score = Matched().score(replace(gridded, values=values[None]))[0]
        places = local_maxima(score, halo, len(score) - halo, round(settings.radius_m / step_m))
        apart_m = np.abs(
            (places + gridded.start)[:, None] * step_m - truth["position_m"].to_numpy()
        )
        found = (apart_m.min(axis=1) < 1.5) & (score[places] > _FOUND_SCORE)
        kinds.append(truth["kind"].map(KINDS.index).to_numpy()[apart_m.argmin(axis=1)[found]])
        misplaced = rng.normal(0, _MISPLACED_M / step_m, found.sum()) * (variant % 2)
        places = places[found] + misplaced.astype(int)
        speed_mps = gridded.speed_mps[places]
        rows.append(shapes(values, valid, places, speed_mps, start=gridded.start, step_m=step_m))
    return np.concatenate(rows), np.concatenate(kinds)


def fitted_layers(batches: Iterable[tuple[Floats, Ints]]) -> list[Floats]:
    from sklearn.neural_network import MLPClassifier

    rows, kinds = map(np.concatenate, zip(*batches, strict=True))
    network = MLPClassifier((128, 48, SIGNATURE), alpha=0.01, batch_size=256, random_state=0)
    for rate in np.geomspace(4e-3, 1e-4, 30):
        network.partial_fit(rows, kinds, classes=range(len(KINDS)))
        network._optimizer.learning_rate_init = rate  # The network has no public schedule.
    pairs = zip(network.coefs_, network.intercepts_, strict=True)
    return [np.vstack(pair).astype(np.float16) for pair in pairs]


def save(layers: list[Floats]) -> None:
    weights = OutputKind("the network's weights", lambda path: path == WEIGHTS_FILE)
    with staged(weights.at(WEIGHTS_FILE)) as (draft,):
        np.savez(draft, *layers, allow_pickle=False)


if __name__ == "__main__":
    save(fitted_layers(map(examples, TRAINING_SEEDS)))
