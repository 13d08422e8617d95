from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from runs import travel_m

from railsift.core.errors import RailsiftError
from railsift.core.recording import Channel, Packet, Recording
from railsift.simulation import Injection, Injector, inject

RATE_HZ, SPEED_MPS = 2000.0, 50.0
TIME_S = np.arange(160_000) / RATE_HZ
TRAVEL_M = TIME_S * SPEED_MPS
ONE = (Channel("Q", "left"),)
BOGIE = (Channel("1L", "left", 0.0), Channel("1R", "right", 0.0), Channel("2L", "left", 17.5))


def steady(channels=ONE):
    values = np.random.default_rng(0).normal(76, 0.01, (len(channels), len(TIME_S)))
    return Packet(values.astype(np.float32), TIME_S, np.full(len(TIME_S), SPEED_MPS))


def recording_of(packet, channels=ONE, size=50_000, **fields):
    def packets():
        return (packet[row : row + size] for row in range(0, len(packet), size))

    rate_hz = None if packet.time_s is None else RATE_HZ
    return Recording("run", fields.pop("quantity", "force"), channels, packets, rate_hz, **fields)


def tone(hertz, axis="time_s"):
    time_s = np.arange(0, 0.1, 1e-4)
    values = 10 * np.sin(2 * np.pi * hertz * time_s) * np.hanning(len(time_s))
    return pd.DataFrame({axis: time_s * (1 if axis == "time_s" else SPEED_MPS), "tone": values})


def one_at(position_m=500.0, **changes):
    row = {"position_m": position_m, "rail": "left", "kind": "tone", "gain": 1, "shift_octaves": 0}
    return pd.DataFrame([row | changes])


@pytest.mark.parametrize("quantity", ["force", "acceleration"])
def test_the_default_design_adds_81_waveforms_as_the_truth_says(whole, quantity):
    packet = steady()
    recording, truth = inject(recording_of(packet, quantity=quantity))
    assert truth.groupby(["kind", "gain", "shift_octaves"]).size().tolist() == [3] * 27
    assert set(truth.unit) == {recording.unit}
    assert np.diff(truth.position_m).min() >= 19.99
    result = whole(recording)
    np.testing.assert_array_equal(result.time_s, packet.time_s)
    np.testing.assert_array_equal(result.speed_mps, packet.speed_mps)
    np.testing.assert_array_equal(packet.values, steady().values)
    added = (result.values - packet.values)[0]
    peaks = np.interp(truth.position_m, TRAVEL_M, added)
    # Between samples, a peak near the band's edge is seen lower.
    np.testing.assert_allclose(np.abs(peaks), truth.peak, rtol=0.05 if quantity == "force" else 0.5)
    apart_m = np.abs(TRAVEL_M[added != 0, None] - truth.position_m.to_numpy()).min(axis=1)
    assert apart_m.max() < 8


def test_the_seed_alone_decides_the_result(whole):
    (first, truth), (second, same) = (inject(recording_of(steady(), size=n)) for n in (997, 10**6))
    pd.testing.assert_frame_equal(truth, same)
    np.testing.assert_array_equal(whole(first).values, whole(second).values)
    other = inject(recording_of(steady()), settings=Injection(seed=1))[1]
    assert not np.allclose(other.position_m, truth.position_m)


def test_every_wheel_of_the_rail_gets_it_at_its_own_place(whole):
    packet = steady(BOGIE)
    recording, _ = Injector(recording_of(packet, BOGIE), waveforms=tone(100)).inject(one_at())
    lead, other_rail, trail = whole(recording).values - packet.values
    assert np.abs(lead).max() > 9
    np.testing.assert_allclose(trail[700:], lead[:-700], atol=1e-3)
    assert not other_rail.any()


@pytest.mark.parametrize("axis", ["time_s", "distance_m"])
@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_the_shift_comes_before_the_sensors_band(whole, axis, shift):
    packet, hertz = steady(), 200 * 2**shift
    injector = Injector(recording_of(packet), waveforms=tone(200, axis))
    recording, truth = injector.inject(one_at(shift_octaves=shift, gain=0.5))
    spectrum = np.abs(np.fft.rfft((whole(recording).values - packet.values)[0]))
    assert spectrum.argmax() / 80 == pytest.approx(hertz, rel=0.03)
    assert truth.peak[0] == pytest.approx(5 / np.sqrt(1 + (hertz / 225) ** 8), rel=0.03)


def test_a_static_load_in_the_waveform_is_removed_and_a_peak_can_be_set(whole):
    packet, loaded = steady(), tone(100).eval("tone = tone + 80")
    injector = Injector(recording_of(packet), settings=Injection(peak=4, scale=2), waveforms=loaded)
    recording, truth = injector.inject(one_at(gain=0.5))
    added = whole(recording).values - packet.values
    assert truth.peak[0] == pytest.approx(4)
    assert (added.min(), added.max()) == pytest.approx((-4, 4), rel=0.03)


def test_waveforms_of_different_lengths_share_a_table():
    table = tone(100).assign(short=lambda t: t.tone.where(t.time_s < 0.05))
    waveforms = Injector(recording_of(steady()), waveforms=table).waveforms
    assert [len(waveform.values) for waveform in waveforms.values()] == [1000, 500]


@pytest.mark.parametrize("falling", [False, True])
def test_a_distance_channel_gives_the_positions_and_the_span(whole, falling):
    distance_m = 9000 - TRAVEL_M if falling else 5000 + TRAVEL_M
    packet = Packet(steady().values, distance_m=distance_m)
    settings = Injection(count=9, start_m=6000, end_m=7000)
    recording, truth = inject(
        recording_of(packet, direction=-1 if falling else 1), settings=settings
    )
    assert truth.position_m.between(6000, 7000).all()
    result = whole(recording)
    assert result.time_s is None
    np.testing.assert_array_equal(result.distance_m, distance_m)
    rows = np.abs(distance_m[:, None] - truth.position_m.to_numpy()).argmin(axis=0)
    np.testing.assert_allclose(np.abs(result.values - packet.values)[0, rows], truth.peak, rtol=0.1)


def test_nothing_is_added_in_gaps_lost_position_or_frozen_samples(whole):
    packet = steady(BOGIE)
    packet.values[2, 20_000:30_000] = np.nan
    packet.values[0, 40_000:50_000] = 76
    packet.speed_mps[70_000:90_000] = 6
    packet.speed_mps[78_000:82_000] = 0
    packet = replace(packet, time_s=TIME_S + 4 * (np.arange(len(TIME_S)) > 120_000))
    recording, truth = inject(recording_of(packet, BOGIE), settings=Injection(count=120))
    result = whole(recording)
    np.testing.assert_array_equal(np.isnan(result.values), np.isnan(packet.values))
    touched = (np.nan_to_num(result.values - packet.values) != 0).any(axis=0)
    assert not touched[np.r_[40_000:50_000, 70_000:90_000, 119_900:120_100]].any()
    assert not truth.position_m.between(500 - 17.5, 750 - 17.5).any()
    assert not truth.position_m.between(*travel_m(recording)[[120_000, 120_001]] - [0, 3]).any()


def test_a_dead_channel_does_not_bar_the_run():
    packet = steady(BOGIE)
    packet.values[1] = np.nan
    assert set(inject(recording_of(packet, BOGIE))[1].rail) == {"left"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": Injection(count=500)}, "not 500"),
        ({"settings": Injection(min_speed_kmh=200)}, "0 m of usable"),
        ({"settings": Injection(rail="right")}, "no wheel on the right"),
        ({"waveforms": tone(100).drop(columns="time_s")}, "time_s or distance_m"),
        ({"waveforms": tone(100)[:0]}, "rows"),
        ({"waveforms": tone(100)[::-1]}, "must rise"),
        ({"waveforms": tone(100).assign(tone=1.0)}, "not all alike"),
        ({"waveforms": tone(100).assign(tone="x")}, "numbers"),
    ],
)
def test_what_cannot_be_injected_is_refused(arguments, message):
    with pytest.raises(RailsiftError, match=message):
        inject(recording_of(steady()), **arguments)


@pytest.mark.parametrize(
    "change",
    [{"position_m": 1e6}, {"rail": "right"}, {"kind": "x"}, {"gain": -1}, {"shift_octaves": 9}],
)
def test_a_bad_plan_is_refused(change):
    with pytest.raises(RailsiftError, match="Injection 1 needs"):
        Injector(recording_of(steady()), waveforms=tone(100)).inject(one_at(**change))


def test_wheels_that_share_a_rail_need_their_offsets():
    channels = (Channel("a", "left", 0.0), Channel("b", "left"))
    with pytest.raises(RailsiftError, match="behind_m"):
        inject(recording_of(steady(channels), channels))


def test_an_empty_recording_is_refused():
    with pytest.raises(RailsiftError, match="no sample"):
        inject(recording_of(steady()[:0]))
