import numpy as np
import pytest
from runs import from_samples, travel_m

from railsift.core.recording import Channel, Packet, Recording
from railsift.preprocess.position.odometry import locate
from railsift.preprocess.resampler import to_grid
from railsift.preprocess.sensors.inspector import Samples
from railsift.preprocess.tiles import tiles

RATE_HZ = 5000.0


def recording(signal_of, *, speed_mps=40.0, gain_mps2=0.0, seconds=4.0):
    time_s = np.arange(0, seconds, 1 / RATE_HZ)
    metres = speed_mps * time_s + gain_mps2 * time_s**2 / 2
    packet = Packet(signal_of(metres)[None].astype("f4"), time_s, speed_mps + gain_mps2 * time_s)
    return from_samples(Recording("run", "force", (Channel("Q"),), list, RATE_HZ), packet)


def on_grid(run):
    """Without the sensor checks, which would take a pure wave for hum."""
    samples = (
        Samples(
            part.position_m,
            part.packet.values,
            part.flags[None],
            part.speed_mps,
            part.packet.values[:0],
        )
        for part in locate(run)
    )
    signal = next(tiles(to_grid(samples, 0.025), core=10**7, behind=0, ahead=0)).signal
    valid = signal.valid[0]
    assert valid.mean() > 0.99
    return (signal.start + np.flatnonzero(valid)) * signal.step_m, signal.values[0, valid]


def wave(per_m, size=10.0):
    return lambda metres: 80 + size * np.sin(2 * np.pi * per_m * metres)


@pytest.mark.parametrize("speed_mps", [10, 40, 150])
def test_a_wave_keeps_its_level_size_and_place_under_acceleration(speed_mps):
    metres, values = on_grid(recording(wave(3.0), speed_mps=speed_mps, gain_mps2=2))
    np.testing.assert_allclose(values, wave(3.0)(metres), atol=0.1)


def test_what_the_grid_cannot_hold_is_not_aliased():
    _, values = on_grid(recording(wave(33.0)))
    assert np.abs(values - 80).max() < 0.05


def test_the_level_is_kept_to_the_very_ends():
    _, values = on_grid(recording(wave(1.0, size=0.01)))
    assert np.abs(values - 80).max() < 0.011


def test_distance_is_the_integral_of_speed():
    run = recording(wave(1.0), gain_mps2=1.5, seconds=20)
    time_s = np.arange(0, 20, 1 / RATE_HZ)
    np.testing.assert_allclose(travel_m(run), 40 * time_s + 0.75 * time_s**2, atol=1e-6)
