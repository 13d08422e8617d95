"""A log of a recording by the metre: where a defect can be added, and how fast the train is."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import Flag
from railsift.core.errors import RailsiftError
from railsift.core.recording import Recording
from railsift.preprocess.position.odometry import locate


@dataclass(frozen=True)
class RunningLog:
    """One value for each metre that the leading axle travels from `start_m` on."""

    start_m: int
    speed_mps: Floats
    """NaN where the recording does not tell."""
    samples: Floats
    """How many samples were taken in the metre."""
    sound: Mask
    """Shape (channels, metres): the train runs, and the channel is neither missing nor frozen."""

    def find_row(self, travel_m: float) -> int:
        """Return the row of the metre that holds a place, or else of the nearest one."""
        return int(np.clip(travel_m - self.start_m, 0, len(self.samples) - 1))


def log_running(recording: Recording) -> RunningLog:
    """Read a recording once, and keep a few numbers for each metre of it."""
    parts, furthest_m = [], -np.inf
    for located in locate(recording):
        # A sample with no position, or behind the furthest one, spoils the metre last reached.
        reached_m = np.fmax.accumulate(np.fmax(located.position_m, furthest_m))
        furthest_m = reached_m[-1]
        if np.isinf(furthest_m):
            continue
        placed = slice(np.searchsorted(reached_m, -np.inf, side="right"), None)
        metres, located = np.floor(reached_m[placed]), located[placed]
        firsts = np.flatnonzero(np.diff(metres, prepend=-np.inf))
        values = np.where(located.flags == Flag.SOUND, located.packet.values, np.nan)
        parts.append(
            (
                metres[firsts].astype(int),
                np.diff(firsts, append=len(metres)),
                np.add.reduceat(located.speed_mps, firsts),
                np.maximum.reduceat(values, firsts, axis=1).T,
                np.minimum.reduceat(values, firsts, axis=1).T,
            )
        )
    if not parts:
        raise RailsiftError(f"{recording.name} has no sample with a position to inject at.")
    metres, counts, speed_sums, highs, lows = map(np.concatenate, zip(*parts, strict=True))

    # Two packets can share a metre, so their parts are reduced once more.
    firsts = np.flatnonzero(np.diff(metres, prepend=metres[0] - 1))
    rows = metres[firsts] - metres[0]
    samples, speed_mps = np.zeros(rows[-1] + 1), np.full(rows[-1] + 1, np.nan)
    samples[rows] = np.add.reduceat(counts, firsts)
    speed_mps[rows] = np.add.reduceat(speed_sums, firsts) / samples[rows]
    sound = np.zeros((len(recording.channels), len(samples)), bool)
    # The comparison is false both for a frozen channel and for a NaN, which marks a bad sample.
    sound[:, rows] = (np.maximum.reduceat(highs, firsts) > np.minimum.reduceat(lows, firsts)).T
    return RunningLog(int(metres[0]), speed_mps, samples, sound)
