"""Defects of known kind, as railsift recovers them from widely varied simulated runs.

The ranges are wider than those of `simulation.varied`, so that a real train should lie within
them. They are plausible ones, and come from no survey.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import DistanceSignal
from railsift.core.recording import Quantity
from railsift.core.settings import Settings
from railsift.detectors.matched import Matched
from railsift.diagnosis import shape
from railsift.diagnosis.kinds import KINDS
from railsift.diagnosis.kinds.stage import cut_curvatures
from railsift.dsp.peaks import local_maxima
from railsift.preprocess.passes import tile_run
from railsift.simulation import Scenario, simulate, varied
from railsift.simulation.scenario import STIFF_TRACK
from railsift.simulation.track.shapes import SHAPES

TRAINING_SEEDS = range(100_000, 101_200)
_KM, _APART_M = 3.0, 30.0
_SHARES = (0.38, 0.31, 0.31)
"""Fewer squats than welds and joints are large enough to be found."""
_LENGTHS_M = {"squat": (0.03, 0.2), "weld": (0.2, 1.2), "joint": (0.5, 2.0)}
_DEPTHS_MM = {"squat": (0.1, 1.0), "weld": (0.1, 1.0), "joint": (0.15, 3.0)}
_FOUND_SCORE = 14.0
"""About the threshold of `matched` at the default rate of false alarms."""
_MISPLACED_M = 0.3
"""Other detectors place an event less exactly than `matched`."""
_QUIET_M = 10.0


class Examples(NamedTuple):
    """One row for each defect that was found."""

    curvatures: Floats
    backgrounds: Floats
    """The same of sound rail, a little before each defect."""
    speed_mps: Floats
    is_upright: Floats
    kinds: Ints


def draw_log_uniform(rng: np.random.Generator, low: float, high: float, size: Any = None) -> Any:
    return low * (high / low) ** rng.random(size)


def simulate_examples(seed: int) -> Examples:
    """The defects that stand out in one random scenario."""
    rng = np.random.default_rng([seed, 1])
    scenario = _draw_scenario(seed, rng)
    truth = _draw_defects(rng)
    run = simulate(scenario, pd.concat([truth, _draw_blemishes(truth, rng)]))
    settings = Settings(tile_m=2000 * _KM, step_mm=12.5 if seed % 8 == 0 else 25)
    step_m = settings.step_m(run.quantity)
    (tile,) = tile_run(run, settings, (round(600 / step_m), round(150 / step_m)))
    signal = _add_pickup(tile.signal, scenario, rng) if rng.random() < 0.4 else tile.signal

    score = Matched().score(signal)[0]
    places = local_maxima(score, tile.core.start, tile.core.stop, signal.samples(settings.radius_m))
    apart_m = np.abs((places + signal.start)[:, None] * step_m - truth["position_m"].to_numpy())
    found = (apart_m.min(axis=1) < 1.5) & (score[places] > _FOUND_SCORE)
    kinds = truth["kind"].map(KINDS.index).to_numpy()[apart_m.argmin(axis=1)[found]]
    misplaced = rng.normal(0, _MISPLACED_M / step_m, len(kinds)) * (rng.random(len(kinds)) < 0.3)
    places = places[found] + misplaced.astype(int)

    wheel = shape.recover_wheel(signal, 0, shape.Sensing(run.quantity))
    curvatures, backgrounds = (
        cut_curvatures(wheel, places + signal.start - signal.samples(before_m))
        for before_m in (0, _QUIET_M)
    )
    is_upright = np.full(len(kinds), run.quantity == "force", np.float32)
    columns = curvatures, np.nan_to_num(backgrounds), signal.speed_mps[places], is_upright, kinds
    return Examples._make(column[~np.isnan(curvatures[:, 0])] for column in columns)


def _draw_scenario(seed: int, rng: np.random.Generator) -> Scenario:
    quantity: Quantity = "acceleration" if seed % 4 == 0 else "force"
    scenario = varied(seed, km=_KM, quantity=quantity)
    sensor = {"noise_rms": draw_log_uniform(rng, 0.03, 1.3)}
    top_kmh, least_share = draw_log_uniform(rng, 40, 300), rng.uniform(0.6, 0.9)
    if seed % 2:  # A fast run through a narrow band is the hardest case, so it gets half of them.
        top_kmh, sensor["bandwidth_hz"] = rng.uniform(200, 340), rng.uniform(150, 400)
    # The ringing's sizes are given at the top speed, and suit about 200 km/h.
    loudness = min(top_kmh / 200, 1) * draw_log_uniform(rng, 0.7, 3)
    ringing = {
        "steady_kn": scenario.ringing.steady_kn * loudness,
        "burst_kn": scenario.ringing.burst_kn * loudness,
        "coupling": scenario.ringing.coupling * draw_log_uniform(rng, 0.3, 2),
    }
    track = {"roughness_db": rng.uniform(-9, 5)}
    if rng.random() < 0.4:
        for name, value in STIFF_TRACK.items():
            track[name] = value if "subgrade" in name else value * draw_log_uniform(rng, 0.5, 2)
    speed = {"max_kmh": top_kmh, "min_kmh": max(25, top_kmh * least_share)}
    return scenario.changed({"sensor": sensor, "ringing": ringing, "track": track, "speed": speed})


def _draw_defects(rng: np.random.Generator) -> pd.DataFrame:
    """Every kind in every shape, with sizes spread evenly on a log scale."""
    rows = []
    for position_m in np.arange(80, 1000 * _KM - 40, _APART_M):
        kind = str(rng.choice(KINDS, p=_SHARES))
        sizes = (draw_log_uniform(rng, *ranges[kind]) for ranges in (_DEPTHS_MM, _LENGTHS_M))
        rows.append((position_m + rng.uniform(-5, 5), kind, rng.choice(list(SHAPES[kind])), *sizes))
    return pd.DataFrame(rows, columns=["position_m", "kind", "shape", "depth_mm", "length_m"])


def _draw_blemishes(truth: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """No defect is a textbook curve, so some get a smaller one on top.

    That is one of their own kind, a step where two rails meet, or the short hump or dip of a weld.
    """
    alike = truth.sample(frac=0.5, random_state=rng)
    share = rng.uniform(0.4, 1.2, len(alike))
    aside = rng.normal(0, 0.3, len(alike)) * (alike["kind"] != "joint")
    alike["position_m"] += alike["length_m"] * aside
    alike["length_m"] *= share
    alike["depth_mm"] *= share**2 * rng.uniform(0.1, 0.5, len(alike))

    steps = truth[truth["kind"] != "squat"].sample(frac=0.25, random_state=rng)
    steps = steps.assign(kind="step", shape=rng.choice(["up", "down"], len(steps)))
    steps["depth_mm"] *= rng.uniform(0.05, 0.3, len(steps))

    tops = truth[truth["kind"] == "weld"].sample(frac=0.3, random_state=rng)
    tops = tops.assign(shape=rng.choice(["hump", "dip"], len(tops)))
    tops["length_m"] = rng.uniform(0.1, 0.2, len(tops))
    tops["depth_mm"] *= rng.uniform(0.1, 0.5, len(tops))
    return pd.concat([alike, steps, tops])


def _add_pickup(
    signal: DistanceSignal, scenario: Scenario, rng: np.random.Generator
) -> DistanceSignal:
    """Add narrow bands of noise that come in after the sensor's filter, and so can hide it."""
    speed_mps = float(np.nanmedian(signal.speed_mps[signal.valid[0]]))
    hertz = np.fft.rfftfreq(len(signal), signal.step_m) * speed_mps
    pickup = np.zeros(len(signal))
    for _ in range(rng.integers(1, 4)):
        ratio = hertz / (scenario.sensor.bandwidth_hz * draw_log_uniform(rng, 1, 5))
        gain = 1 / (1 - ratio**2 + 2j * draw_log_uniform(rng, 0.01, 0.06) * ratio)
        band = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(signal))) * gain, len(signal))
        pickup += band * draw_log_uniform(rng, 0.05, 1) / band.std()
    return replace(signal, values=(signal.values + pickup).astype(np.float32))
