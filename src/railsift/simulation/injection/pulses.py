"""Pulses: waveforms made ready for one place, and added to a recording as it is read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import fft

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.recording import Packet, Recording
from railsift.core.remedies import offset_key, option
from railsift.preprocess.position.odometry import locate
from railsift.simulation.scenario import LowPass
from railsift.simulation.vehicle.sensor import compute_filter_response

# A pulse has this many points for each sample, so that linear interpolation is accurate.
_OVERSAMPLING = 8
# In periods of the bandwidth, the filter's tails are kept for the first of these, and the waveform
# is padded by the second so that the FFT does not wrap them round.
_KEPT_PERIODS, _PADDED_PERIODS = 2, 12


@dataclass(frozen=True)
class Pulse:
    """Values along one rail, from `start_m` on in the direction of travel."""

    rail: str
    start_m: float
    step_m: float
    values: Floats

    @property
    def places_m(self) -> Floats:
        return self.start_m + self.step_m * np.arange(len(self.values))


def filter_waveform(
    values: Floats, step_s: float, band: LowPass, *, bandwidth_hz: float, rate_hz: float
) -> tuple[Floats, float]:
    """Pass a waveform through the sensor's band. Return it with its new tails, and its new step."""
    # The filter runs at the waveform's own fine step, so that nothing aliases before it.
    decimation = int(np.clip(np.ceil(1 / (_OVERSAMPLING * rate_hz * step_s)), 1, 64))
    fine_s = 1 / (_OVERSAMPLING * rate_hz * decimation)
    period = 1 / (min(bandwidth_hz, rate_hz / 4) * fine_s)
    pad, dropped = int(_PADDED_PERIODS * period), int((_PADDED_PERIODS - _KEPT_PERIODS) * period)
    count = int(len(values) * step_s / fine_s) + 2 * pad
    length = fft.next_fast_len(count, True)
    fine = np.interp((np.arange(length) - pad) * (fine_s / step_s), np.arange(len(values)), values)
    passed_hz = fft.rfftfreq(length, fine_s)[: int(length * fine_s * rate_hz / 2) + 1]
    response = compute_filter_response(band, passed_hz, bandwidth_hz=bandwidth_hz, rate_hz=rate_hz)
    sensed = fft.irfft(fft.rfft(fine)[: len(response)] * response, length)
    return sensed[dropped : count - dropped : decimation], fine_s * decimation


def make_trapezoid(count: int, taper: float) -> Floats:
    """Make a window that rises over the first `taper` of its length and falls over the last."""
    return np.interp(np.linspace(0, 1, count), [0, taper, 1 - taper, 1], [0, 1, 1, 0])


def list_wheel_offsets_m(recording: Recording) -> list[float]:
    """Return each channel's distance behind the leading axle. A rail's only wheel needs none."""
    rails = [channel.rail for channel in recording.channels]
    for channel in recording.channels:
        if channel.behind_m is None and rails.count(channel.rail) > 1:
            raise RailsiftError(
                f"Cannot tell when {channel.name} meets a defect, as other channels may share its "
                f"rail; give each one's rail and {offset_key()} with {option('setup')}, "
                f"or choose one with {option('signal')}."
            )
    return [channel.behind_m or 0.0 for channel in recording.channels]


def add_pulses(recording: Recording, pulses: Sequence[Pulse]) -> Recording:
    """Return the same rows and axes, with each pulse added to every wheel of its rail."""
    packets = partial(_generate_packets, recording, pulses, list_wheel_offsets_m(recording))
    return replace(recording, packets=packets)


def _generate_packets(
    recording: Recording, pulses: Sequence[Pulse], behind_m: list[float]
) -> Iterator[Packet]:
    extents_m = np.array([pulse.places_m[[0, -1]] for pulse in pulses]).reshape(-1, 2)
    for located in locate(recording):
        values = located.packet.values.copy()
        order = np.argsort(located.position_m, kind="stable")  # A train can roll back.
        sorted_m = located.position_m[order]
        for signal, channel, lag_m in zip(values, recording.channels, behind_m, strict=True):
            bounds = np.searchsorted(sorted_m, extents_m + lag_m)
            for index in np.flatnonzero(bounds[:, 0] < bounds[:, 1]):
                pulse, rows = pulses[int(index)], slice(*bounds[index])
                if pulse.rail == channel.rail:
                    wheel_m = sorted_m[rows] - lag_m
                    signal[order[rows]] += np.interp(wheel_m, pulse.places_m, pulse.values)
        yield replace(located.packet, values=values)
