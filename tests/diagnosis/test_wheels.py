from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from runs import (
    FOUR_WHEELS,
    PLACES_M,
    found_m,
    from_samples,
    joints,
    rows_between,
    samples_of,
    simulated,
    squats,
)

import railsift

STRICT = {"false_alarms_per_100km": 0.5}


def two_rails(**changes):
    return simulated(squats(*PLACES_M, rail=["left", "right"] * 2), **FOUR_WHEELS | changes)


def test_one_event_for_each_place_and_rail_names_who_saw_it_and_who_could_not():
    run = two_rails()
    packet = samples_of(run)
    packet.values[0, rows_between(run, 1850, 1950)] = np.nan
    result = railsift.detect(from_samples(run, packet), **STRICT)
    events = result.events.sort_values("position_m")
    assert list(events["position_m"]) == pytest.approx(PLACES_M, abs=0.5)
    assert list(events["rail"]) == ["left", "right"] * 2
    both = "Q1R_kN, Q2R_kN"
    assert list(events["channels"]) == ["Q1L_kN, Q2L_kN", both, "Q2L_kN", both]
    assert list(events["blind_channels"]) == ["", "", "Q1L_kN", ""]
    assert result.summary.share_assessed > 0.998


def test_offsets_that_are_not_stated_are_measured():
    run = two_rails(**{"vehicle.axles_behind_m": [0, 17.5]})
    channels = tuple(replace(channel, behind_m=None) for channel in run.channels[::-1])
    packet = samples_of(run)
    reversed_run = from_samples(
        run, replace(packet, values=packet.values[::-1].copy()), channels=channels
    )
    result = railsift.detect(reversed_run, **STRICT)
    behind_m = [channel["behind_m"] for channel in result.summary.channels]
    assert behind_m == pytest.approx([17.5, 17.5, 0, 0], abs=0.03)
    assert found_m(result) == pytest.approx(PLACES_M, abs=0.5)


def test_an_offset_that_cannot_be_measured_is_asked_for():
    run = two_rails()
    sides = ["left", "left", "right", "right"]  # Wrong: these pairs ride different rails.
    channels = tuple(
        replace(c, rail=side, behind_m=None) for c, side in zip(run.channels, sides, strict=True)
    )
    with pytest.raises(railsift.RailsiftError, match="behind_m with `setup=`"):
        railsift.detect(replace(run, channels=channels))


def test_a_disturbance_on_all_axles_at_one_instant_is_no_defect():
    run = two_rails(**{"vehicle.axles_behind_m": [0, 17.5]})
    packet = samples_of(run)
    packet.values[:, 150_000:150_004] += 150
    result = railsift.detect(from_samples(run, packet), **STRICT)
    assert found_m(result) == pytest.approx(PLACES_M, abs=0.5)
    assert "simultaneous" in [finding.kind for finding in result.summary.sensor_findings]


def test_a_large_impact_that_one_wheel_alone_felt_is_still_an_event():
    run = simulated(**FOUR_WHEELS)
    packet = samples_of(run)
    packet.values[0] = samples_of(simulated(squats(1000, depth_mm=1.0), **FOUR_WHEELS)).values[0]
    assert found_m(railsift.detect(from_samples(run, packet), **STRICT)) == pytest.approx(
        [1000], abs=1
    )


@pytest.mark.parametrize("wheels", [{}, FOUR_WHEELS])
def test_a_flat_is_told_once_and_defects_beneath_it_are_found(wheels):
    flat = {"wheels.flat_on": "Q1L_kN", "wheels.flat_length_mm": 55}
    result = railsift.detect(simulated(squats(*PLACES_M), **wheels, **flat), **STRICT)
    (finding,) = result.summary.wheel_findings
    assert (finding.kind, finding.channel) == ("wheel flat", "Q1L_kN")
    assert finding.figures["circumference_m"] == pytest.approx(2 * np.pi * 0.46, abs=0.01)
    assert found_m(result) == pytest.approx(PLACES_M, abs=0.5)


def test_polygonal_wear_is_told_once_and_is_not_corrugation():
    polygon = {"wheels.polygon_um": 60, "wheels.polygon_order": 13}
    result = railsift.detect(simulated(squats(*PLACES_M), **polygon), **STRICT)
    (finding,) = result.summary.wheel_findings
    assert finding.kind == "polygonal wear"
    assert finding.figures["wavelength_m"] == pytest.approx(2 * np.pi * 0.46 / 13, rel=0.01)
    assert found_m(result) == pytest.approx(PLACES_M, abs=0.5)


def test_sleepers_are_no_wheel_finding():
    result = railsift.detect(simulated(**{"track.sleeper_ripple": 0.08}))
    assert result.summary.wheel_findings == []


@pytest.mark.parametrize("wheels", [{}, {"vehicle.axles_behind_m": [0, 2.5]}], ids=["one", "two"])
def test_defects_spaced_like_wheel_turns_are_one_stretch_and_no_flat(wheels):
    run = simulated(squats(*np.arange(1200, 1700, 3.3), depth_mm=0.2), **wheels)
    result = railsift.detect(run, **STRICT)
    (series,) = result.events.query("kind == 'repeating'").itertuples()
    assert series.position_m == pytest.approx(1200, abs=3)
    assert series.position_m + series.extent_m == pytest.approx(1700, abs=30)
    assert series.wavelength_m == pytest.approx(3.3, abs=0.05)
    assert result.summary.wheel_findings == []
    live = [m for m in railsift.watch(run, result.model) if m.get("kind") == "repeating"]
    assert [(m["position_m"], m["extent_m"]) for m in live] == [
        (series.position_m, series.extent_m)
    ]


def test_a_flat_that_starts_on_the_way_stays_a_flat():
    sound, flat = simulated(), simulated(**{"wheels.flat_on": "Q1L_kN"})
    packet, later = samples_of(sound), rows_between(sound, 1200, 4000)
    packet.values[:, later] = samples_of(flat).values[:, later]
    result = railsift.detect(from_samples(sound, packet), **STRICT)
    assert [finding.kind for finding in result.summary.wheel_findings] == ["wheel flat"]
    assert "repeating" not in set(result.events["kind"])


def test_a_flat_that_fades_in_and_out_is_no_series():
    flat = {"km": 4, "seed": 1, "wheels.flat_on": "Q1L_kN", "wheels.flat_length_mm": 45}
    run = simulated(squats(*np.arange(100, 3900, 45)), railsift.Scenario(), **flat)
    assert "repeating" not in set(railsift.detect(run).events["kind"])


def test_watch_tells_a_real_flat_that_follows_a_series():
    series = squats(*np.arange(600, 1000, 3.3), depth_mm=0.2)
    run, flat = simulated(series), simulated(**{"wheels.flat_on": "Q1L_kN"})
    packet, later = samples_of(run), rows_between(run, 2000, 4000)
    packet.values[:, later] = samples_of(flat).values[:, later]
    run = from_samples(run, packet, 5000)
    flats = [m for m in railsift.watch(run, railsift.train(run)) if m["type"] == "wheel"]
    assert flats[-1]["figures"]["first_seen_m"] == pytest.approx(2050, abs=60)


def test_a_second_series_is_one_too_and_a_large_defect_inside_stays_an_event():
    places_m = [*np.arange(500, 900, 3.3), *np.arange(1500, 2000, 3.3)]
    defects = pd.concat([squats(*places_m, depth_mm=0.2), joints(1750.5, depth_mm=3)])
    events = railsift.detect(simulated(defects), **STRICT).events
    starts_m = sorted(events.query("kind == 'repeating'")["position_m"])
    assert starts_m == pytest.approx([500, 1500], abs=5)
    assert events["position_m"][0] == pytest.approx(1750.5, abs=1)
