"""The figures of sections against the rail that was simulated."""

from pathlib import Path

import numpy as np
import pandas as pd

import railsift
from railsift.diagnosis.shape import WAVEBANDS_M
from railsift.simulation import Scenario, measure_true_roughness, simulate, varied
from railsift.simulation.track.rail import Rail
from railsift.simulation.track.roughness import GRID_M

SEEDS = range(700, 740)
RMS_BANDS_M = {
    "rms_10_30mm_um": (0.01, 0.03),
    "rms_30_100mm_um": (0.03, 0.1),
    "rms_100_300mm_um": (0.1, 0.3),
    "rms_300_1000mm_um": (0.3, 1.0),
    **dict(zip(("level_1_3m_mm", "level_3_25m_mm"), WAVEBANDS_M, strict=True)),
}


def true_rms(scenario: Scenario, sections: pd.DataFrame) -> pd.DataFrame:
    """The steel's rms height in each waveband, filtered over the whole run and then cut up."""
    margin_m = 200
    rail = Rail(scenario, "left", [], as_wheel_meets=False)
    surface = rail.build_surface(-margin_m, 1000 * scenario.km + margin_m)
    line_m = surface.start_m + GRID_M * np.arange(len(surface.height_m))
    fade = np.clip(np.minimum(line_m - line_m[0], line_m[-1] - line_m) / margin_m, 0, 1)
    spectrum = np.fft.rfft(surface.height_m * np.sin(np.pi / 2 * fade) ** 2, 2**19)
    per_m, columns = np.fft.rfftfreq(2**19, GRID_M), {}
    ends = np.searchsorted(line_m, sections[["start_m", "end_m"]])
    for column, (short_m, long_m) in RMS_BANDS_M.items():
        height_m = np.fft.irfft(spectrum * ((per_m >= 1 / long_m) & (per_m < 1 / short_m)))
        scale = 1e6 if column.endswith("um") else 1e3
        columns[column] = [scale * height_m[start:stop].std() for start, stop in ends]
    return pd.DataFrame(columns)


def errors_db(scenario: Scenario, **settings: float) -> tuple[pd.DataFrame, ...]:
    """Of the long and the short third octaves within the sensor's band, and of the wavebands."""
    vehicle = {"unsprung_kg": scenario.vehicle.unsprung_kg}
    result = railsift.detect(simulate(scenario), vehicle=vehicle, **settings)
    sections = result.sections
    levels = measure_true_roughness(scenario).query("wavelength_m <= 1")
    levels = levels.merge(sections[["start_m", "speed_kmh"]])
    levels = levels.merge(result.roughness, "left", ["start_m", "wavelength_m"])
    in_band = levels["speed_kmh"] / 3.6 / levels["wavelength_m"] < scenario.sensor.bandwidth_hz
    sleepers = np.abs(np.log10(levels["wavelength_m"] / scenario.track.sleeper_pitch_m)) < 0.06
    levels = levels[in_band & ~sleepers]
    error_db, is_long = levels["level_db_y"] - levels["level_db_x"], levels["wavelength_m"] >= 0.2
    return (
        error_db[is_long].to_frame("third octaves from 0.2 to 1 m"),
        error_db[~is_long].to_frame("shorter third octaves"),
        20 * np.log10(sections[list(RMS_BANDS_M)] / true_rms(scenario, sections)),
    )


def report(title: str, errors: list[tuple[pd.DataFrame, ...]]) -> None:
    print(f"\n{title}")
    for table in map(pd.concat, zip(*errors, strict=True)):
        for name, error_db in table.items():
            given = error_db.dropna()
            accuracy = f"{(given.abs() <= 3).mean():.0%} within 3 dB, median {given.median():+.1f}"
            count = f"{len(given):,} of {len(error_db):,} given"
            print(f"  {name}: {count}", accuracy if len(given) else "")


def outside(data: Path) -> None:
    truth = pd.read_csv(data / "gauged.roughness.csv").query("wavelength_m >= 0.2")
    for quantity in ("force", "acceleration"):
        run = railsift.read(data / f"gauged_{quantity}.parquet")
        found = railsift.detect(run, vehicle={"unsprung_kg": 780}).roughness
        both = truth.merge(found, "left", ["start_m", "wavelength_m"])
        error_db = pd.DataFrame({"third octaves": both["level_db_y"] - both["level_db_x"]})
        report(f"Independent simulator, {quantity}", [(error_db,)])


def run(data: Path | None) -> None:
    for quantity, seeds in {"force": SEEDS[::2], "acceleration": SEEDS[1::2]}.items():
        scenarios = [varied(seed, km=2, quantity=quantity, furnished=True) for seed in seeds]
        report(f"{len(seeds)} varied lines, {quantity}", [*map(errors_db, scenarios)])
    fast = [varied(seed, km=2, speed={"min_kmh": 200, "max_kmh": 300}) for seed in SEEDS[:10]]
    report("10 varied lines, force at 200 to 300 km/h", [*map(errors_db, fast)])
    sensor = {"quantity": "acceleration", "rate_hz": 10_000, "bandwidth_hz": 4000, "noise_rms": 0.1}
    slow = Scenario(km=1).at_speed(20).changed({"sensor": sensor})
    report("20 km/h, 4 kHz sensor, step_mm=3.125", [errors_db(slow, step_mm=3.125)])
    if data:
        outside(data / "line")
    else:
        print("\nSkipped the independent simulator's roughness: no data folder given.")
