"""The simulator beside independent figures, and its speed. Every result here is simulated."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import periodogram, welch

from railsift.core.recording import KMH_PER_MPS
from railsift.simulation import Scenario, inject, list_furniture, simulate
from railsift.simulation.scenario import STIFF_TRACK
from railsift.simulation.track.roughness import GRID_M, Roughness
from railsift.simulation.track.support import compute_track_receptance, fit_track_modes

TRACKS = {"soft": Scenario(), "stiff": Scenario().changed({"track": STIFF_TRACK})}
WIDE_BAND = {"rate_hz": 20_000, "bandwidth_hz": 5000, "causal": False}


class Check(NamedTuple):
    """It holds if the result lies from `low` to `high`, widened by the share `slack`."""

    name: str
    result: float
    low: float
    high: float
    slack: float

    @property
    def holds(self) -> bool:
        return self.low * (1 - self.slack) <= self.result <= self.high * (1 + self.slack)


def simulate_force_kn(scenario: Scenario, defects: pd.DataFrame | None = None) -> np.ndarray:
    return np.concatenate([packet.values[0] for packet in simulate(scenario, defects).packets()])


def simulate_response(
    scenario: Scenario, kmh: float, **defect: object
) -> tuple[np.ndarray, np.ndarray]:
    """Return the time since one defect on perfect track, and the force."""
    scenario = scenario.changed({"km": 0.06}).quiet().at_speed(kmh)
    force = simulate_force_kn(scenario, pd.DataFrame([{"position_m": 10.0, **defect}]))
    return np.arange(len(force)) / scenario.sensor.rate_hz - 10 * KMH_PER_MPS / kmh, force


def check_track() -> list[Check]:
    checks = []
    frequency_hz = np.geomspace(1, 3000, 500)
    for (name, scenario), stiffness, p2_hz in zip(
        TRACKS.items(), (81, 92), (38.5, 43), strict=True
    ):
        modes = fit_track_modes(scenario.track)
        static = 1e-6 / modes.receptance(np.zeros(1))[0].real
        misfit = (
            modes.receptance(frequency_hz) / compute_track_receptance(scenario.track, frequency_hz)
            - 1
        )
        _, force = simulate_response(scenario, 80, kind="squat", depth_mm=0.02, length_m=0.04)
        hertz, power = periodogram(force, scenario.sensor.rate_hz, nfft=2**16)
        ringing_hz = hertz[power[hertz < 60].argmax()]
        checks += [
            Check(f"Static stiffness, {name} track, MN/m", static, stiffness, stiffness, 0.02),
            Check(f"P2 resonance, {name} track, Hz", ringing_hz, p2_hz, p2_hz, 0.05),
            Check(f"Worst receptance error, {name} track, %", 100 * abs(misfit).max(), 0, 3, 0),
        ]
    return checks


def check_bridge() -> list[Check]:
    """Check a bridge's P2 resonance, and the force at its ends, on perfect track.

    P2 is near sqrt(k / m) / (2 pi), and a beam's point stiffness k goes as its support's to the
    power of 3/4. So P2 should rise as the stiffening to the power of 3/8.
    """

    def build_line(**furniture: float) -> tuple[Scenario, float]:
        scenario = (
            Scenario(seed=1).quiet().changed({"furniture": {"bridges_per_km": 2} | furniture})
        )
        return scenario, list_furniture(scenario)["position_m"].iloc[0]

    def measure_p2_hz(scenario: Scenario) -> float:
        dip = {"position_m": 5.0, "kind": "squat", "depth_mm": 0.02, "length_m": 0.04}
        force = simulate_force_kn(scenario.changed({"km": 0.02}).at_speed(80), pd.DataFrame([dip]))
        hertz, power = periodogram(force, scenario.sensor.rate_hz, nfft=2**16)
        return hertz[power[hertz < 80].argmax()]

    checks, plain_hz = [], measure_p2_hz(Scenario().quiet())
    for stiffening in (2, 4):
        scenario, start_m = build_line(bridge_stiffening=stiffening)
        p2_hz = measure_p2_hz(scenario.changed({"start_m": start_m + 5}))
        formula_hz = plain_hz * stiffening ** (3 / 8)
        name = f"P2 on a bridge {stiffening} times as stiff, Hz"
        checks.append(Check(name, p2_hz, formula_hz, formula_hz, 0.05))
    scenario, start_m = build_line()
    onto_bridge = scenario.changed({"start_m": start_m - 20, "km": 0.04}).at_speed(300)
    # The wheel climbs a raised cosine over 6 m, by the deflection that the bridge spares it.
    # The force is that acceleration times the wheel's mass, and up to the bogie's as well.
    climb_m = 76e3 / 80.5e6 * (1 - 4**-0.75)
    low_kn, high_kn = (
        np.array([0.9, 0.9 + 0.875]) * climb_m / 2 * (np.pi * 300 / KMH_PER_MPS / 6) ** 2
    )
    peak_kn = np.abs(simulate_force_kn(onto_bridge) - 76).max()
    return [*checks, Check("Entering a bridge at 300 km/h, kN", peak_kn, low_kn, high_kn, 0)]


def check_rail() -> list[Check]:
    def measure_bands_um(
        track: dict[str, object], bands_m: list[tuple[float, float]]
    ) -> list[float]:
        rail = Roughness(Scenario().track.changed({"wander_db": 0, **track}), 0, "left")
        cycles, density = welch(
            rail.draw_height_m(0, 2**22).astype(float), 1 / GRID_M, nperseg=2**17
        )
        masks = [(cycles >= 1 / long_m) & (cycles < 1 / short_m) for short_m, long_m in bands_m]
        return [1e6 * np.sqrt(density[band].sum() * cycles[1]) for band in masks]

    checks = []
    for name, level, expected in (("low", 4.032e-7, 0.98), ("high", 1.08e-6, 1.61)):
        rms_mm = measure_bands_um({"irregularity_m_rad": level}, [(3, 25)])[0] / 1000
        checks.append(Check(f"Irregularity 3-25 m, {name}, mm", rms_mm, expected, expected, 0.05))
    middles_m = (0.63, 0.25, 0.1)
    for name, levels_db in (("average", (20, 9, 3.5)), ("iso3095", (17.1, 13, 4.9))):
        bands = [(middle_m / 2 ** (1 / 6), middle_m * 2 ** (1 / 6)) for middle_m in middles_m]
        results_um = measure_bands_um({"roughness": name}, bands)
        for middle_m, rms_um, level_db in zip(middles_m, results_um, levels_db, strict=True):
            um = 10 ** (level_db / 20)
            checks.append(Check(f"Roughness at {middle_m} m, {name}, um", rms_um, um, um, 0.05))
    return checks


def check_healthy_force() -> list[Check]:
    checks = []
    for name, scenario in TRACKS.items():
        straight = scenario.changed({"km": 10, "curves.load_transfer": 0})
        fast, slow = (simulate_force_kn(straight.at_speed(kmh)).std() for kmh in (300, 160))
        checks.append(Check(f"Spread at 300 km/h, {name} track, kN", fast, 9, 13, 0))
        checks.append(Check(f"Spread at 160 km/h, {name} track, kN", slow, 5.5, 5.5, 0.1))
    hertz, power = welch(simulate_force_kn(Scenario().at_speed(300)), 5000, nperseg=2**15)
    for name, line_hz in (("Sleeper passing", 139), ("Wheel turn", 28.8)):
        near = np.abs(hertz / line_hz - 1) < 0.1
        peak_hz = hertz[near][power[near].argmax()]
        checks.append(Check(f"{name} at 300 km/h, Hz", peak_hz, line_hz, line_hz, 0.01))
    return checks


def check_dips() -> list[Check]:
    """Compare with a linear model's range over the two tracks. Its sensor's filter is not known.

    At full depth a short dip lifts the wheel off, which a linear model cannot do. So each is
    ridden at a tenth of its depth, and the force is multiplied by ten.
    """
    linear_kn = {
        (40, 0.15): {300: (2.6, 4.6), 160: (4.7, 8.5), 80: (8.5, 16)},
        (200, 0.2): {300: (14, 27), 160: (18, 34), 80: (17, 18)},
        (1000, 0.3): {300: (18, 25), 160: (11, 15), 80: (4, 5)},
    }
    checks = []
    for (length_mm, depth_mm), speeds in linear_kn.items():
        for kmh, (low, high) in speeds.items():
            dip = {"kind": "squat", "depth_mm": depth_mm / 10, "length_m": length_mm / 1000}
            for name, scenario in TRACKS.items():
                peak = 10 * np.abs(simulate_response(scenario, kmh, **dip)[1] - 76).max()
                title = f"Dip {length_mm} x {depth_mm} mm, {kmh} km/h, {name} track, kN"
                checks.append(Check(title, peak, low, high, 0.1))
    return checks


def compute_jenkins_p2_kn(
    scenario: Scenario, kmh: float, angle_rad: float, track_n_per_m: float
) -> float:
    wheel_kg, track_kg, track_ns_per_m = scenario.vehicle.unsprung_kg, 245, 55.4e3
    damped = 1 - np.pi * track_ns_per_m / (4 * np.sqrt(track_n_per_m * (wheel_kg + track_kg)))
    impedance = np.sqrt(wheel_kg / (wheel_kg + track_kg) * track_n_per_m * wheel_kg) * damped
    return scenario.vehicle.static_load_kn + angle_rad * kmh / KMH_PER_MPS * impedance / 1000


def check_joints() -> list[Check]:
    """The formula knows only the angle, so the dip is 4 m long: nearly two straight ramps."""
    heavy = {"vehicle": {"unsprung_kg": 1680, "static_load_kn": 86}, "track.ballast_mn_per_m": 22}
    cases = [("1,680 kg wheel", TRACKS["stiff"].changed(heavy), 20)]
    cases += [(f"{name} track", scenario, 8) for name, scenario in TRACKS.items()]
    checks = []
    for name, scenario, mrad in cases:
        joint = {"kind": "joint", "depth_mm": mrad * 4 / 8, "length_m": 4.0}
        time_s, force = simulate_response(scenario.changed({"sensor": WIDE_BAND}), 160, **joint)
        stiffness = 1 / compute_track_receptance(scenario.track, np.zeros(1))[0].real
        formula = compute_jenkins_p2_kn(scenario, 160, mrad / 1000, stiffness)
        p2 = force[time_s > 0.002].max()  # P1 is over by then.
        checks.append(Check(f"Joint P2, {mrad} mrad, {name}, kN", p2, formula, formula, 0.15))
    return checks


GROUPS = (check_track, check_bridge, check_rail, check_healthy_force, check_dips, check_joints)


def run(data: Path | None) -> None:
    print("| Check | Simulated | Reference | Allowed | Holds |\n|---|---|---|---|---|")
    for check in (check for group in GROUPS for check in group()):
        reference = " to ".join(f"{value:.3g}" for value in sorted({check.low, check.high}))
        verdict = "yes" if check.holds else "NO"
        print(
            f"| {check.name} | {check.result:.3g} | {reference} | {check.slack:.0%} | {verdict} |"
        )
    recording = simulate(Scenario(km=113))
    began = time.perf_counter()
    samples = sum(len(packet) for packet in recording.packets())
    print(f"\n113 km of one wheel, {samples:,} samples: {time.perf_counter() - began:.1f} s")
    began = time.perf_counter()
    sum(len(packet) for packet in inject(recording)[0].packets())
    print(f"The same with 81 injections, simulated twice: {time.perf_counter() - began:.1f} s")
