"""Assessed means that a live, rightly scaled sensor rolled there."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from runs import FOUR_WHEELS, from_samples, joints, samples_of, simulated, travel_m
from scipy import signal

import railsift
from railsift import RailsiftError, Settings
from railsift.core.distance_signal import Flag
from railsift.preprocess.position.odometry import locate
from railsift.preprocess.sensors.inspector import Inspector
from railsift.simulation.variety import varied

JOINTS_M = (250.0, 500.0, 750.0)
QUANTITIES = ("force", "acceleration")


@cache
def jointed(quantity="force", kmh=150):
    changes = {"km": 1, "sensor.quantity": quantity, "sensor.rate_hz": 2500}
    speed = {"min_kmh": kmh, "max_kmh": kmh}
    return simulated(joints(*JOINTS_M, depth_mm=2.5), speed=speed, **changes)


@cache
def four_wheels(quantity="force"):
    return simulated(km=1.2, sensor={"quantity": quantity, "rate_hz": 2000}, **FOUR_WHEELS)


def with_values(run, values, size=50_000):
    values = np.atleast_2d(values).astype(np.float32)
    return from_samples(run, replace(samples_of(run), values=values), size)


def inspected(run, **changes):
    """Each sample's flag, and the inspector."""
    inspector = Inspector(run, Settings().changed(changes))
    return np.hstack([samples.flags for samples in inspector.check(locate(run))]), inspector


def is_faulty(flags):
    return (flags >= Flag.MISSING) & (flags <= Flag.IMPLAUSIBLE_LEVEL)


def failed(kind, values, rows, rate_hz, rng):
    """The channel, with a fault of this kind in these rows."""
    time_s, level = np.arange(rows.stop - rows.start) / rate_hz, values.mean()
    noise = rng.standard_normal(len(time_s))

    def hum(hz):
        harmonics = sum(3 / n * np.sin(2 * np.pi * n * hz * time_s + n) for n in (1, 2, 3, 5))
        return level + harmonics + 0.1 * noise

    faults = {
        "white": lambda: level + 0.7 * noise,
        "filtered": lambda: level + signal.lfilter(*signal.butter(4, 0.2), 0.3 * noise),
        "quantised": lambda: np.round(2 * level + 0.4 * noise) / 2,
        "drift": lambda: level + np.cumsum(noise) / np.sqrt(rate_hz),
        "decay": lambda: level * (0.5 + 0.5 * np.exp(-time_s / 0.3)) + 0.02 * noise,
        "16.7 Hz": lambda: hum(16.7),
        "50 Hz": lambda: hum(50.05),
        "60 Hz": lambda: hum(60),
        "tenth": lambda: values[rows] / 10,
        "tenfold": lambda: values[rows] * 10,
        "buffer": lambda: np.resize(values[rows.start - 512 : rows.start], len(time_s)),
    }
    spoilt = values.copy()
    spoilt[rows] = faults[kind]()
    return spoilt


DEAD = ("white", "filtered", "quantised", "drift", "decay", "16.7 Hz", "50 Hz", "60 Hz")
FAULTS = (*DEAD, "tenth", "tenfold", "buffer")


@pytest.mark.parametrize("quantity", QUANTITIES)
@pytest.mark.parametrize("kind", FAULTS)
def test_each_defect_is_an_event_or_lies_in_a_stretch_of_the_faults_length(kind, quantity):
    rng = np.random.default_rng([FAULTS.index(kind), QUANTITIES.index(quantity)])
    run = jointed(quantity, int(rng.choice([70, 150])))
    length_m = 12 * 25 ** rng.random()
    start_m = rng.choice(JOINTS_M[1:]) - length_m * rng.random()
    end_m = min(start_m + length_m, 980)
    rows = slice(*np.searchsorted(travel_m(run), [start_m, end_m]))
    values = failed(kind, samples_of(run).values[0], rows, run.rate_hz, rng)
    result = railsift.detect(with_values(run, values), false_alarms_per_100km=0.5)

    listed = result.not_assessed.query("reason != 'edge'")
    assert listed["start_m"].min() == pytest.approx(start_m - 3, abs=7)
    assert listed["end_m"].max() == pytest.approx(end_m + 3, abs=7)
    for place_m in JOINTS_M:
        is_event = (abs(result.events["position_m"] - place_m) < 3).any()
        assert is_event or ((listed["start_m"] < place_m) & (place_m < listed["end_m"])).any()
    assert all(min(abs(np.array(JOINTS_M) - at)) < 5 for at in result.events["position_m"])


@pytest.mark.parametrize("quantity", QUANTITIES)
@pytest.mark.parametrize("kind", DEAD)
def test_a_channel_that_is_dead_throughout_is_masked_and_its_neighbours_are_not(kind, quantity):
    run = four_wheels(quantity)
    values = samples_of(run).values
    rows = slice(0, values.shape[1])
    values[2] = failed(kind, values[2], rows, run.rate_hz, np.random.default_rng(0))
    flags, _ = inspected(with_values(run, values))
    assert list(is_faulty(flags).mean(axis=1)) == [0, 0, pytest.approx(1, abs=0.005), 0]


def test_verdicts_are_the_same_for_any_packet_size():
    run, rng = jointed(), np.random.default_rng(0)
    at_m, values = travel_m(run), samples_of(run).values[0]
    values *= 1 - np.clip(2 - abs(at_m - 50) / 5, 0, 1)
    for index, kind in enumerate(FAULTS):
        rows = slice(*np.searchsorted(at_m, np.array([100, 130]) + 80 * index))
        values = failed(kind, values, rows, run.rate_hz, rng)
    whole, _ = inspected(with_values(run, values, size=len(values)))
    assert is_faulty(whole).mean() == pytest.approx(0.39, abs=0.04)
    for size in (53, 1000, 7919):
        np.testing.assert_array_equal(inspected(with_values(run, values, size))[0], whole)


@pytest.mark.parametrize("seed", range(10))
def test_a_healthy_sensor_has_no_fault_and_raises_no_doubt(seed):
    corrugation = {"kind": "corrugation", "position_m": 100, "length_m": 200, "depth_mm": 0.15}
    changes, defects = [
        ({"speed": {"min_kmh": 20, "max_kmh": 60, "halts_m": [200]}, "km": 0.4}, None),
        ({"track": {"roughness_db": -15, "irregularity_m_rad": 1e-7}}, None),
        ({"wheels.polygon_um": 150}, None),
        ({"sensor": {"rate_hz": 200, "bandwidth_hz": 70}}, None),
        ({}, pd.DataFrame([corrugation | {"wavelength_m": 0.3}])),
    ][seed // 2]
    run = simulated(defects, varied(seed, km=0.6, quantity=QUANTITIES[seed % 2]), **changes)
    flags, inspector = inspected(run)
    assert not is_faulty(flags).any()
    assert inspector.doubts() == []


@pytest.mark.parametrize("change", [np.negative, lambda values: values - values.mean()])
def test_a_negative_or_a_removed_static_load_is_assessed(change):
    flags, inspector = inspected(with_values(jointed(), change(samples_of(jointed()).values)))
    assert not is_faulty(flags).any()
    assert inspector.doubts() == []


@pytest.mark.parametrize("kmh", [70, 150])
@pytest.mark.parametrize("length_m", [3, 12, 20, 50])
def test_a_wheel_that_unloads_smoothly_is_no_sensor_fault(length_m, kmh):
    run = jointed("force", kmh)
    apart = abs(travel_m(run) - 620) / length_m
    nearly = 1 - 0.95 * np.where(apart < 0.5, np.cos(np.pi * apart) ** 2, 0)
    wholly = np.clip(3 * apart - 0.5, 0, 1)
    overloaded = 1 + 3 * (1 - nearly)
    for share in (nearly, wholly, overloaded):
        flags, _ = inspected(with_values(run, samples_of(run).values * share))
        assert not flags.any()


@pytest.mark.parametrize("factor", [1 / 9.81, -1 / 9.81, 16 / 76, 1e-3, 10, 1000])
def test_one_wheel_at_a_load_that_no_wheel_has_is_refused(factor):
    values = samples_of(four_wheels()).values
    values[2] *= factor
    with pytest.raises(RailsiftError, match=r"Q2L_kN .* static load .*nominal_load_kn"):
        inspected(with_values(four_wheels(), values))


def test_a_wrong_load_is_refused_long_before_the_end_is_read():
    run = simulated(km=5, **{"sensor.rate_hz": 1000})
    packets = with_values(run, samples_of(run).values / 9.81, size=1000).packets()
    with pytest.raises(RailsiftError, match="static load"):
        inspected(replace(run, packets=lambda: packets))
    assert sum(len(unread) for unread in packets) > 0.6 * run.samples


def test_a_stated_load_is_accepted_and_another_is_not():
    run = with_values(jointed(), samples_of(jointed()).values / 9.81)
    result = railsift.detect(run, severity={"nominal_load_kn": 8})
    assert result.summary.share_assessed > 0.99
    assert set(result.events["severity"].head(3)) <= {"alert", "intervention", "immediate"}
    with pytest.raises(RailsiftError, match="static load"):
        inspected(run, severity={"nominal_load_kn": 80})


@pytest.mark.parametrize(
    ("quantity", "wheels", "factor", "offset", "words"),
    [
        ("force", [1], 2, 0, "on the other wheels"),
        ("force", [1], 0.4, 0, "on the other wheels"),
        ("acceleration", [1], 4, 0, "than the other wheels"),
        ("acceleration", [0, 1, 2, 3], 1 / 9.81, 0, "in g and read as m/s2"),
        ("acceleration", [0, 1, 2, 3], 9.81, 0, "in m/s2 and read as g"),
        ("acceleration", [0, 1, 2, 3], 9.81, 9.81**2, "gravity"),
    ],
)
def test_an_unlikely_scale_is_a_doubt(quantity, wheels, factor, offset, words):
    values = samples_of(four_wheels(quantity)).values
    values[wheels] = factor * values[wheels] + offset
    _, inspector = inspected(with_values(four_wheels(quantity), values))
    doubts = inspector.doubts()
    names = [channel.name for channel in four_wheels(quantity).channels]
    assert [doubt.channel for doubt in doubts] == [names[wheel] for wheel in wheels]
    assert all(doubt.doubt and words in doubt.text for doubt in doubts)


@pytest.mark.parametrize("rate_hz", [500, 1000, 2000])
def test_corrugation_that_lifts_the_wheel_is_not_taken_for_a_gain(rate_hz):
    waves = {"kind": "corrugation", "length_m": 100, "depth_mm": 0.4, "wavelength_m": 0.4}
    sensor = {"quantity": "acceleration", "rate_hz": rate_hz, "bandwidth_hz": 0.4 * rate_hz}
    speed = {"min_kmh": 100, "max_kmh": 200, "change_every_m": 500}
    defects = pd.DataFrame([waves | {"position_m": at_m} for at_m in (300, 650, 1000)])
    flags, _ = inspected(simulated(defects, km=1.2, sensor=sensor, speed=speed))
    assert not is_faulty(flags).any()


def accelerometer(seed, kmh, rate_hz, defects=None, km=0.4):
    scenario = varied(seed, km=km, quantity="acceleration").at_speed(kmh)
    return simulated(defects, scenario, sensor={"rate_hz": rate_hz, "bandwidth_hz": 0.4 * rate_hz})


@pytest.mark.parametrize(("seed", "rate_hz", "depth_mm"), [(1, 1000, 0.8), (4, 2500, 0.4)])
def test_the_onset_of_short_deep_corrugation_is_not_taken_for_a_gain(seed, rate_hz, depth_mm):
    waves = {"kind": "corrugation", "position_m": 150, "length_m": 80, "wavelength_m": 0.08}
    run = accelerometer(seed, 50, rate_hz, pd.DataFrame([waves | {"depth_mm": depth_mm}]))
    assert not is_faulty(inspected(run)[0]).any()


@pytest.mark.parametrize(("seed", "kmh", "rate_hz"), [(3, 160, 500), (13, 50, 1000)])
def test_a_slow_logger_tells_a_live_wheel_from_white_noise(seed, kmh, rate_hz):
    run = accelerometer(seed, kmh, rate_hz)
    assert not is_faulty(inspected(run)[0]).any()
    values, rows = samples_of(run).values[0], slice(*np.searchsorted(travel_m(run), [200, 260]))
    values[rows] = np.random.default_rng(0).normal(0, 3, rows.stop - rows.start)
    flags = inspected(with_values(run, values))[0]
    assert is_faulty(flags[0, rows]).mean() > 0.8
    np.testing.assert_array_equal(inspected(with_values(run, values, size=37))[0], flags)


@pytest.mark.parametrize(("kmh", "has_time"), [(45, True), (180, False), (270, False)])
def test_samples_250_mm_apart_raise_a_doubt_only_in_the_wrong_unit(kmh, has_time):
    fine = accelerometer(0, kmh, rate_hz=kmh / 3.6 / 0.025)
    samples = replace(samples_of(fine), distance_m=travel_m(fine))
    coarse = samples[np.arange(0, len(samples), 10)]
    if not has_time:
        coarse = replace(coarse, time_s=None, speed_mps=None)
    run = from_samples(fine, coarse, rate_hz=fine.rate_hz / 10 if has_time else None)
    assert inspected(run)[1].doubts() == []
    (doubt,) = inspected(with_values(run, 9.81 * coarse.values))[1].doubts()
    assert "read as g" in doubt.text


@pytest.mark.parametrize("hum_hz", [16.7, 50.1, 59.9])
def test_faint_hum_in_loud_white_noise_is_not_taken_for_a_wheels_resonance(hum_hz):
    run = jointed("acceleration", 70)
    hum = 0.8 * np.sin(2 * np.pi * hum_hz * np.arange(run.samples) / run.rate_hz)
    noise = np.random.default_rng(0).normal(0, 2, run.samples)
    assert is_faulty(inspected(with_values(run, noise + hum))[0]).mean() > 0.99


def test_a_wheel_flat_is_not_taken_for_a_wrong_scale():
    changes = {"wheels": {"flat_on": ["A1L"], "flat_length_mm": 60}} | FOUR_WHEELS
    run = simulated(None, varied(6, km=0.2, quantity="acceleration").at_speed(50), **changes)
    assert inspected(run)[1].doubts() == []


@pytest.mark.parametrize("factor", [0.1, 10])
def test_a_gain_that_was_wrong_from_the_first_sample_is_a_doubt(factor):
    run = jointed("acceleration", 70)
    values = samples_of(run).values * np.where(travel_m(run) < 400, factor, 1)
    (doubt,) = inspected(with_values(run, values))[1].doubts()
    assert re.search(r"over its first (39|40)\d m", doubt.text)


def test_filtered_noise_that_is_too_loud_to_mask_is_a_doubt():
    run = jointed("force", 70)
    noise = np.random.default_rng(0).standard_normal(run.samples)
    values = 80 + signal.lfilter(*signal.butter(4, 0.2), 2 * noise)
    (doubt,) = inspected(with_values(run, values))[1].doubts()
    assert "check that the sensor works" in doubt.text


def test_watch_lists_what_detect_lists_and_refuses_what_it_refuses():
    run, model = jointed(), railsift.train(jointed())
    rows = slice(*np.searchsorted(travel_m(run), [400, 600]))
    values = failed("50 Hz", samples_of(run).values[0], rows, 2500, np.random.default_rng(0))
    humming = with_values(run, values, size=300)
    told = [m for m in railsift.watch(humming, model) if m["type"] == "not_assessed"]
    listed = railsift.detect(humming, model).not_assessed
    assert list(listed["reason"]) == ["edge", "noise only", "edge"]
    pd.testing.assert_frame_equal(pd.DataFrame(told)[list(listed)], listed)
    with pytest.raises(RailsiftError, match="static load"):
        list(railsift.watch(with_values(run, samples_of(run).values / 9.81), model))


@pytest.mark.parametrize("count", [2, 3, 20])
def test_a_loggers_fill_value_is_missing_and_no_defect(count):
    values = samples_of(run := jointed()).values.copy()
    values[0, 20_000 : 20_000 + count] = -999
    result = railsift.detect(with_values(run, values, size=20_010))
    assert sorted(result.events["position_m"]) == pytest.approx(JOINTS_M, abs=1)
    assert "missing" in set(result.not_assessed["reason"])


def test_a_channel_that_repeats_another_assesses_nothing():
    values = samples_of(run := four_wheels()).values.copy()
    values[3] = values[0]
    flags, inspector = inspected(with_values(run, values))
    assert is_faulty(flags).mean(axis=1) == pytest.approx([0, 0, 0, 1], abs=0.02)
    (doubt,) = inspector.doubts()
    assert (doubt.channel, run.channels[0].name in doubt.text) == (run.channels[3].name, True)


@pytest.mark.parametrize(("deviations", "doubted"), [(2.5, True), (8, False)])
def test_a_range_too_narrow_for_a_defect_to_stand_out_is_doubted(deviations, doubted):
    values = samples_of(run := jointed()).values
    mean, reach = np.median(values), deviations * values[0, :10_000].std()
    _, inspector = inspected(with_values(run, values.clip(mean - reach, mean + reach)))
    assert inspector.clipped[0] > 0
    assert ["clips at" in doubt.text for doubt in inspector.doubts()] == [True] * doubted
