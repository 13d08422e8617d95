"""A fault is repaired or listed. It never makes an event, and never moves or hides one."""

from dataclasses import replace

import numpy as np
import pytest
from runs import (
    PLACES_M,
    found_m,
    four_squats,
    from_samples,
    gaps,
    joints,
    rows_between,
    samples_of,
    simulated,
    squats,
    travel_m,
)

import railsift
from railsift import RailsiftError
from railsift.core.recording import Packet


def detect(packet, **fields):
    return railsift.detect(
        from_samples(four_squats(), packet, **fields), false_alarms_per_100km=0.5
    )


def assert_same_defects(result, atol=0.1):
    assert found_m(result) == pytest.approx(found_m(detect(samples_of(four_squats()))), abs=atol)


def kept(packet, rows):
    return Packet(packet.values[:, rows], packet.time_s[rows], packet.speed_mps[rows])


def test_a_clean_run_gives_its_defects_and_lists_only_its_two_ends():
    result = detect(samples_of(four_squats()))
    assert found_m(result) == pytest.approx(PLACES_M, abs=0.5)
    assert list(result.not_assessed["reason"]) == ["edge", "edge"]
    assert 0.998 < result.summary.share_assessed < 1


def noise(rows, level, size):
    return level + size * np.random.default_rng(0).standard_normal(rows.stop - rows.start)


@pytest.mark.parametrize(
    ("reason", "spoilt"),
    [
        ("missing", lambda values, rows: np.nan),
        ("missing", lambda values, rows: np.inf),
        ("frozen", lambda values, rows: values[rows.start]),
        ("frozen", lambda values, rows: 0.0),
        ("noise only", lambda values, rows: noise(rows, 76, 0.3)),
        ("implausible level", lambda values, rows: noise(rows, 0, 0.3)),
        ("implausible level", lambda values, rows: values[rows] * 10),
        ("implausible level", lambda values, rows: -9999.0),
    ],
)
def test_a_failed_sensor_is_listed_and_raises_no_event(reason, spoilt):
    packet, rows = samples_of(four_squats()), rows_between(four_squats(), 1300, 1500)
    packet.values[0, rows] = spoilt(packet.values[0], rows)
    result = detect(packet)
    assert_same_defects(result)
    listed = gaps(result, reason)
    assert 1285 < listed["start_m"].min() < 1301
    assert 1499 < listed["end_m"].max() < 1515
    assert result.summary.km_assessed == pytest.approx(2.79, abs=0.02)
    assert reason in [finding.kind for finding in result.summary.sensor_findings]


def test_one_missing_sample_is_one_short_gap():
    packet = samples_of(four_squats())
    packet.values[0, rows_between(four_squats(), 1300, 1301).start] = np.nan
    result = detect(packet)
    assert_same_defects(result)
    ((start_m, end_m),) = gaps(result, "missing")[["start_m", "end_m"]].to_numpy()
    assert 1298 < start_m < 1300 < end_m < 1302


def test_a_hundred_gaps_raise_no_event():
    packet = samples_of(four_squats())
    places = np.searchsorted(travel_m(four_squats()), np.arange(13, 2990, 30))
    packet.values[0, places] = np.nan
    assert_same_defects(detect(packet), atol=0.2)


@pytest.mark.parametrize("size_kn", [8, -40, 150, 1e9])
def test_spikes_are_repaired_and_counted(size_kn):
    packet = samples_of(four_squats())
    packet.values[0, 20_000:300_000:25_000] += size_kn
    result = detect(packet)
    assert_same_defects(result)
    (spikes,) = (f for f in result.summary.sensor_findings if f.kind == "spikes")
    assert spikes.figures["count"] == 12


@pytest.mark.parametrize(("quantity", "rate_hz"), [("force", 2000), ("acceleration", 2000)])
def test_a_sharp_impact_is_never_taken_for_a_spike(quantity, rate_hz):
    sensor = {"quantity": quantity, "rate_hz": rate_hz, "bandwidth_hz": 990, "order": 2}
    defects = squats(*np.arange(100, 1400, 50), depth_mm=0.5).assign(length_m=0.04)
    result = railsift.detect(simulated(defects, km=1.5, sensor=sensor))
    assert "spikes" not in [finding.kind for finding in result.summary.sensor_findings]
    assert railsift.evaluate(result.events, defects).false_negatives == 0


def test_a_clipped_impact_stays_an_event_with_its_peak_marked():
    run = simulated(joints(1000, depth_mm=2.0))
    packet = samples_of(run)
    ceiling = np.delete(packet.values[0], rows_between(run, 995, 1010)).max() + 1
    np.minimum(packet.values, ceiling, out=packet.values)
    events = detect(packet).events
    assert list(events["position_m"]) == pytest.approx([1000], abs=1)
    assert events["peak_at_least"].all()
    assert not detect(samples_of(run)).events["peak_at_least"].any()


def test_a_coarse_converter_is_neither_frozen_nor_clipped():
    packet = samples_of(four_squats())
    packet.values[:] = packet.values.round()
    result = detect(packet)
    assert_same_defects(result)
    assert [finding.kind for finding in result.summary.sensor_findings] == ["blind wavelengths"]


@pytest.mark.parametrize("end_m", [1300.1, 1400])
def test_dropped_rows_are_a_gap_and_later_defects_stay_in_place(end_m):
    packet = samples_of(four_squats())
    rows = np.delete(np.arange(len(packet)), rows_between(four_squats(), 1300, end_m))
    result = detect(kept(packet, rows))
    assert_same_defects(result, atol=0.2)
    assert gaps(result, "time jump")[["start_m", "end_m"]].to_numpy() == pytest.approx(
        np.array([[1300, end_m]]), abs=2
    )


def test_track_run_without_a_speed_is_not_assessed():
    packet = samples_of(four_squats())
    packet.speed_mps[rows_between(four_squats(), 1300, 1500)] = np.nan
    result = detect(packet)
    assert_same_defects(result, atol=0.5)
    assert len(gaps(result, "no position")) == 1


def test_a_halt_is_one_row_and_no_event():
    changes = {"speed.halts_m": [1500], "speed.acceleration_mps2": 1.2}
    result = railsift.detect(simulated(squats(*PLACES_M), **changes), false_alarms_per_100km=0.5)
    assert found_m(result) == pytest.approx(PLACES_M, abs=0.5)
    assert list(result.not_assessed["reason"]) == ["edge", "halt", "edge"]


def test_track_rolled_back_over_is_not_counted_twice():
    run = simulated(squats(*PLACES_M), **{"speed.halts_m": [1500], "speed.halt_s": 20})
    packet = samples_of(run)
    still = np.flatnonzero(packet.speed_mps == 0)
    packet.speed_mps[still] = -np.sin(np.linspace(0, 2 * np.pi, len(still)))
    result = railsift.detect(from_samples(run, packet), false_alarms_per_100km=0.5)
    assert found_m(result) == pytest.approx(PLACES_M, abs=0.5)
    assert len(gaps(result, "roll back")) == 1


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("held", [1, 500])
def test_distance_alone_gives_the_same_defects(sign, held):
    metres = np.repeat(travel_m(four_squats())[::held], held)[: four_squats().samples].round(2)
    packet = Packet(samples_of(four_squats()).values, distance_m=50_000 + sign * metres)
    result = detect(packet, rate_hz=None, direction=sign)
    assert sorted(sign * (result.events["position_m"] - 50_000)) == pytest.approx(PLACES_M, abs=0.5)
    assert result.events["speed_kmh"].isna().all()
    assert (result.not_assessed["start_m"] < result.not_assessed["end_m"]).all()


@pytest.mark.parametrize(("seconds", "cause"), [(1e9, "jump in time"), (-5, "steps back")])
def test_a_wild_clock_is_refused_with_its_cause(seconds, cause):
    packet = samples_of(four_squats())
    packet.time_s[100_000:] += seconds
    with pytest.raises(RailsiftError, match=f"{cause}.*sample 100,001"):
        detect(packet)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda packet: packet[:300], "too short"),
        (lambda packet: replace(packet, values=packet.values * np.nan), "missing"),
        (lambda packet: replace(packet, values=packet.values * 0), "frozen"),
        (lambda packet: replace(packet, values=packet.values * 1000), "static load of"),
        (lambda packet: replace(packet, speed_mps=packet.speed_mps / 100), "under 15 km/h"),
        (lambda packet: replace(packet, speed_mps=packet.speed_mps * 0), "never moves"),
    ],
)
def test_a_run_that_cannot_be_used_is_refused_with_its_cause(spoil, cause):
    with pytest.raises(RailsiftError, match=cause):
        detect(spoil(samples_of(four_squats())))
