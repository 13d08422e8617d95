"""Random but plausible scenarios, for tuning and measuring across many conditions.

Each range brackets the default's value with what seemed plausible, and comes from no survey. The
order of the draws fixes what a seed gives, so a new draw must come last or have its own stream.
"""

from functools import partial
from typing import Any

import numpy as np

from railsift.core.recording import Quantity
from railsift.simulation.scenario import Mount, Scenario
from railsift.simulation.streams import make_rng

_SLOWEST_KMH, _FASTEST_KMH = 25, 300
_FASTEST_JOINTED_KMH = 160
# The ringing's sizes suit about this top speed, which is the middle of the unfurnished range.
_RINGING_KMH = 200
# Above the suspension the signal is weaker by about these factors, so a finer sensor is fitted.
_NOISE_FACTORS = {"wheelset": 1.0, "bogie": 0.1, "floor": 0.01}


def varied(
    seed: int,
    *,
    km: float,
    quantity: Quantity = "force",
    mount: Mount = "wheelset",
    furnished: bool = False,
    **changes: Any,
) -> Scenario:
    """Draw a scenario: one wheel of a random vehicle, with a random track, sensor and speed range.

    Parameters
    ----------
    seed : int
        Fixes the scenario, and becomes its own seed.
    km : float
        The length of the run.
    quantity : {"force", "acceleration"}, default "force"
        What the sensor measures.
    mount : {"wheelset", "bogie", "floor"}, default "wheelset"
        Where an accelerometer sits. Its noise is drawn to suit.
    furnished : bool, default False
        Whether the line has welds, joints, turnouts, bridges, level crossings and hanging sleepers.
        Speeds then lie within 25 to 300 km/h, and otherwise within 60 to 320. The vehicle, the
        plain track and the sensor are the same either way.
    **changes
        Changes to the scenario that was drawn, such as ``vehicle={"rails": "left,right"}``.

    Returns
    -------
    Scenario
        The settings, to be given to `simulate`.

    Examples
    --------
    >>> from railsift.simulation import varied
    >>> scenario = varied(7, km=5, furnished=True)
    >>> 25 <= scenario.speed.min_kmh < scenario.speed.max_kmh <= 300
    True
    >>> scenario.vehicle == varied(7, km=5).vehicle
    True
    """
    sensor = {"quantity": quantity, "mount": mount}
    scenario = Scenario().changed({"seed": seed, "km": km, "sensor": sensor})
    scenario = scenario.changed(_draw_settings(scenario))
    if furnished:
        scenario = scenario.changed(_draw_furnished_line(scenario))
    return scenario.changed(changes)


def _draw_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw evenly on a logarithmic scale, and round to three figures."""
    return float(f"{low * (high / low) ** rng.random():.3g}")


def _draw_settings(scenario: Scenario) -> dict[str, Any]:
    rng = make_rng(scenario.seed, "scenario")
    draw = partial(_draw_log_uniform, rng)
    vehicle = {
        "static_load_kn": draw(55, 110),
        "unsprung_kg": draw(600, 1200),
        "bogie_kg": draw(600, 1400),
        "primary_mn_per_m": draw(0.7, 2),
        "primary_kns_per_m": draw(5, 20),
        "wheel_radius_m": draw(0.38, 0.53),
        "hertz_n_per_m1_5": draw(8e10, 1.1e11),
    }
    wheels = {
        "out_of_round_um": draw(8, 50),
        "polygon_order": int(rng.integers(3, 25)),
        "polygon_um": draw(3, 20) * (rng.random() < 0.25),
    }
    track = {
        "sleeper_pitch_m": float(rng.choice([0.55, 0.6, 0.6, 0.65])),
        "pad_mn_per_m": draw(50, 400),
        "pad_kns_per_m": draw(20, 80),
        "sleeper_kg": draw(110, 170),
        "ballast_mn_per_m": draw(50, 200),
        "ballast_kns_per_m": draw(40, 120),
        "ballast_kg": draw(350, 700),
        "subgrade_mn_per_m": draw(60, 400),
        "subgrade_kns_per_m": draw(30, 150),
        "sleeper_ripple": draw(0.004, 0.025),
        "irregularity_m_rad": draw(2e-7, 1.08e-6),
        "roughness": str(rng.choice(["average", "iso3095"])),
        "roughness_db": round(rng.uniform(-7, 2), 1),
        "wander_db": draw(1, 3.5),
    }
    top_kmh = round(rng.uniform(90, 320))
    speed = {
        "max_kmh": top_kmh,
        "min_kmh": max(60, round(top_kmh * rng.uniform(0.4, 0.85))),
        "change_every_m": draw(1500, 6000),
    }
    rate_hz = float(rng.choice([2000, 2500, 4000, 5000, 8000, 10_000]))
    force = scenario.sensor.quantity == "force"
    band_hz = (150, min(1000, 0.4 * rate_hz)) if force else (0.25 * rate_hz, 0.4 * rate_hz)
    sensor = {
        "rate_hz": rate_hz,
        "bandwidth_hz": draw(*band_hz),
        "order": int(rng.choice([2, 4, 4, 6, 8])),
        "causal": bool(rng.random() < 0.6),
        "noise_rms": draw(0.1, 1) * _NOISE_FACTORS[scenario.sensor.mount],
    }
    ringing = {
        "modes_hz": np.cumprod([draw(140, 320), draw(1.4, 2), draw(1.4, 2)]).round().tolist(),
        "damping": draw(0.015, 0.06),
        "coupling": draw(0.005, 0.06) if force else draw(0.05, 0.4),
        "steady_kn": draw(0.2, 2),
        "bursts_per_km": draw(0.1, 2),
        "burst_kn": draw(2, 12),
        "sharp_share": round(rng.random(), 2),
    }
    curves = {"every_m": draw(1500, 8000), "load_transfer": draw(0.05, 0.25)}
    ringing["wander_db"] = draw(1, 4)
    groups = {"vehicle": vehicle, "wheels": wheels, "track": track, "speed": speed}
    return {**groups, "sensor": sensor, "ringing": ringing, "curves": curves}


def _draw_furnished_line(scenario: Scenario) -> dict[str, Any]:
    rng = make_rng(scenario.seed, "furnished scenario")
    draw = partial(_draw_log_uniform, rng)
    # Drawing beyond the top of the range and clipping puts one line in eleven at the very top.
    top_kmh = min(round(draw(35, 370)), _FASTEST_KMH)
    speed = {
        "max_kmh": top_kmh,
        "min_kmh": max(_SLOWEST_KMH, round(top_kmh * rng.uniform(0.4, 0.85))),
    }
    is_jointed = rng.random() < 0.3 and top_kmh <= _FASTEST_JOINTED_KMH
    furniture = {
        "bridges_per_km": draw(0.2, 1),
        "bridge_length_m": draw(20, 200),
        "bridge_stiffening": draw(2, 6),
        "level_crossings_per_km": draw(0.1, 0.8),
        "level_crossing_stiffening": draw(1.5, 3),
        "turnouts_per_km": draw(0.2, 1),
        "turnout_stiffening": draw(1.2, 2),
        "crossing_nose_mm": draw(0.8, 2.5),
        "transition_m": draw(3, 15),
        "hanging_sleepers_per_km": draw(0.2, 1.5),
        "void_mm": draw(0.5, 2),
        "insulated_joints_per_km": draw(0.3, 1.5),
        "insulated_joint_mm": draw(0.3, 0.8),
        "jointed_share": draw(0.3, 1) * is_jointed,
        "joint_every_m": float(rng.choice([18, 25, 30, 36])),
        "joint_mm": draw(0.5, 1.5),
        "weld_every_m": float(rng.choice([36, 60, 108, 120])),
        "weld_mm": draw(0.08, 0.25),
    }
    # Ringing grows with speed, but its sizes are given at the top speed, which may now be low.
    slowness, ringing = min(top_kmh / _RINGING_KMH, 1), scenario.ringing
    sizes = {"steady_kn": ringing.steady_kn * slowness, "burst_kn": ringing.burst_kn * slowness}
    return {"speed": speed, "furniture": furniture, "ringing": sizes}
