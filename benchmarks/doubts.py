"""Whether healthy runs are left in peace, and whether a wrong speed unit is noticed."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import railsift
from railsift.core.recording import Packet, Recording, join_packets
from railsift.simulation import simulate, varied

# None of these seeds was used for tuning.
HEALTHY_SEEDS = range(8200, 8250)
UNIT_SEEDS = range(8100, 8130)
RUN_KM = 20
ROUTINE = {"blind wavelengths", "position estimate"}
"""These state what the sensor and the speed allow, and are no doubt."""


def run(data: Path | None) -> None:
    healthy()
    wrong_units()


def with_packet(recording: Recording, packet: Packet) -> Recording:
    size = 100_000
    return replace(
        recording, packets=lambda: (packet[at : at + size] for at in range(0, len(packet), size))
    )


def service_run(seed: int) -> tuple[Recording, float]:
    """A run with halts, hard braking and wheel slip, and its km above the lowest speed."""
    rng = np.random.default_rng(seed)
    scenario = varied(seed, km=RUN_KM, quantity="acceleration" if seed % 3 == 0 else "force")
    halts_m = np.sort(rng.uniform(0, 1000 * RUN_KM, rng.integers(1, 6))).round().tolist()
    speed = {"halts_m": halts_m, "halt_s": rng.uniform(5, 60)}
    speed["acceleration_mps2"] = rng.uniform(0.5, 2.5)
    bogie = {"axles_behind_m": [0, 2.5], "rails": ["left", "right"]} if seed % 7 == 0 else {}
    recording = simulate(scenario.changed({"speed": speed, "vehicle": bogie}))
    packet, rate = join_packets(list(recording.packets())), round(recording.rate_hz)
    true_mps = packet.speed_mps
    running_km = true_mps[true_mps > railsift.Settings().min_speed_kmh / 3.6].sum() / rate / 1000

    shown_mps = true_mps.copy()
    for start in rng.integers(0, len(packet) - 6 * rate, RUN_KM // 2):
        count = int(rng.uniform(0.3, 5) * rate)
        shape = rng.choice([np.ones, np.hanning, lambda n: np.arange(n) % rate / rate])(count)
        shown_mps[start : start + count] *= 1 + rng.choice([-1, 1]) * rng.uniform(0.05, 0.3) * shape
    counter_m = np.cumsum(shown_mps) / rate
    each_second = np.repeat(shown_mps[::rate], rate)[: len(packet)]
    axes = [
        {"speed_mps": shown_mps},
        {"speed_mps": (each_second * 3.6).round() / 3.6},
        {"speed_mps": np.abs(shown_mps + rng.normal(0, 0.3, len(packet)) * (true_mps > 0))},
        {"speed_mps": shown_mps, "distance_m": counter_m.round(2)},
        {"speed_mps": None, "distance_m": np.floor(counter_m)},
    ][seed % 5]
    return with_packet(recording, replace(packet, **axes)), running_km


def healthy(seeds: range = HEALTHY_SEEDS) -> None:
    print(f"{len(seeds) * RUN_KM:,} km of varied healthy simulation, with halts and wheel slip")
    shares, findings = [], Counter()
    for seed in seeds:
        recording, running_km = service_run(seed)
        summary = railsift.detect(recording).summary
        # Slip stretches the recorded distance, so what is not assessed is taken from the truth.
        shares.append((RUN_KM - (summary.km - summary.km_assessed)) / running_km)
        told = [found for found in summary.sensor_findings if found.kind not in ROUTINE]
        findings.update(found.kind for found in told)
        for found in told:
            print(f"  seed {seed}: {found.text}")
    print(
        f"  assessed, of the track above the lowest speed: {np.mean(shares):.2%}; "
        f"worst run {min(shares):.2%}; unit or sensor findings: {dict(findings) or 'none'}"
    )


def wrong_units(seeds: range = UNIT_SEEDS) -> None:
    print(f"A doubt of the speed's unit, on {len(seeds)} varied runs of 3 km")
    factors = {"right": 1, "mph as km/h": 1 / 1.609, "m/s as km/h": 1 / 3.6, "km/h as mph": 1.609}
    doubted = Counter()
    for seed in seeds:
        recording = simulate(varied(seed, km=3, quantity="force" if seed % 2 else "acceleration"))
        packet = join_packets(list(recording.packets()))
        for name, factor in factors.items():
            wrong = with_packet(recording, replace(packet, speed_mps=factor * packet.speed_mps))
            doubts = railsift.detect(wrong).summary.doubts
            doubted[name] += any(doubt.kind == "speed unit" for doubt in doubts)
    print("  " + "; ".join(f"{name}: {doubted[name]}" for name in factors))
