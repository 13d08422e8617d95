"""The stated blind limit is true, or there is none for the sensor's band."""

import numpy as np
import pandas as pd
import pytest
from runs import samples_of, simulated, travel_m

import railsift
from railsift.simulation.variety import varied


def blind_finding(result):
    return next(own for own in result.summary.sensor_findings if own.kind == "blind wavelengths")


def at_149_kmh(defects=None, **sensor):
    return simulated(defects, km=1, speed={"min_kmh": 149, "max_kmh": 149}, sensor=sensor)


def test_the_fall_past_the_tracks_resonance_is_not_taken_for_the_sensors_band():
    finding = blind_finding(railsift.detect(at_149_kmh(bandwidth_hz=600)))
    assert finding.figures["wavelength_m"] <= 149 / 3.6 / 600
    assert "The sensor's own band may hide longer ones" in finding.text


def test_an_estimated_band_never_hides_much_more_than_the_true_one():
    ratios = []
    for seed in range(12):
        scenario = varied(seed, km=0.5).at_speed(220)
        finding = blind_finding(railsift.detect(railsift.simulate(scenario)))
        if "apparent band" in finding.text:
            true_m = 220 / 3.6 / scenario.sensor.bandwidth_hz
            ratios.append(finding.figures["wavelength_m"] / true_m)
    assert len(ratios) >= 4
    assert 0.4 < min(ratios) <= max(ratios) < 1.15


def test_an_estimate_that_reported_corrugation_contradicts_is_dropped():
    sensor = {"bandwidth_hz": 160, "order": 6, "noise_rms": 0.05}
    shape = {"kind": "corrugation", "depth_mm": 0.3, "length_m": 100.0, "wavelength_m": 0.16}
    assert blind_finding(railsift.detect(at_149_kmh(**sensor))).figures["wavelength_m"] > 0.17
    result = railsift.detect(at_149_kmh(pd.DataFrame({"position_m": [400.0], **shape}), **sensor))
    assert blind_finding(result).figures["wavelength_m"] < result.events["wavelength_m"].min()


@pytest.mark.parametrize("unit", ["kN", "m/s2"])
def test_the_limit_follows_the_spacing_of_distance_samples(unit):
    run = at_149_kmh(quantity="force" if unit == "kN" else "acceleration")
    distance_m = np.arange(0, 990, 0.25)
    signal = np.interp(distance_m, travel_m(run), samples_of(run).values[0])
    table = pd.DataFrame({"distance_m": distance_m, "wheel": signal})
    finding = blind_finding(railsift.detect(railsift.read(table, signal=f"wheel:{unit}")))
    assert finding.figures["wavelength_m"] == pytest.approx(2.5 * 0.25, rel=0.01)
    assert "the spacing of the samples" in finding.text
