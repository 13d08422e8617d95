"""Reject the parts of a speed that no train can run: steps, and ramps steeper than any brake.

The same gate checks a speed channel and the speed that a distance counter implies.
"""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.preprocess.position.axes.backlog import Backlog
from railsift.preprocess.position.axes.bridge import BRIDGED_S

STEP_MPS = 3.0
"""The largest sudden change that is believed: one second of emergency braking, logged at 1 Hz."""
MAX_ACCELERATION_MPS2 = 5.0
"""Above what a tram's track brakes reach, which is about 3 to 4 m/s2."""

_BLOCK_S = 0.05
_SECOND = round(1 / _BLOCK_S)  # in blocks
_LAGS = (1, 2, 4, 8, _SECOND)
"""Each block is compared with those this far before it, which finds ramps as well as steps."""
_STEADY = _SECOND // 2
_HORIZON = 30 * _SECOND
"""How long samples are held back, after a step, to see whether the speed returns."""
_LONGEST_HOLD = 90 * _SECOND
"""How long a file's samples are held back while the speed does not change."""
_SLIP_SHARE, _SLIP = 0.35, 10 * _SECOND
"""Slide protection keeps a wheel within about this share of the train's speed, for this long."""
_STANDING_MPS = 1.0
_DRIFT_MPS2 = 2.5
"""The train's true speed may change this fast while its recorded speed is wrong."""
_BRIDGED = round(BRIDGED_S * _SECOND)
_RELEASE_MPS = 1.2
"""A value that was held for seconds and then changes by more than this was stale, not rounded."""


@dataclass(frozen=True)
class SpeedStep:
    """A lasting step, with nothing to tell whether the speed before or after it is right."""

    row: int
    error_m: float
    """The distance by which the two speeds part while the first was held, or in 10 s."""


class SpeedGate:
    """Checks a stream of speeds in blocks of 0.05 s, whatever the packet size.

    | After an impossible change, the speed | Result |
    |---|---|
    | returns within 2.5 s, or within 10 s of wheel slip | Interpolated |
    | returns later | NaN until then |
    | carries on with the other sign | Negated from there on |
    | stays near its old value, or rises from a standstill | Believed, and noted in `steps` |
    | stays anywhere else | NaN until it steps again, or starts from a standstill |

    Changes may be larger by `jitter`, a share of the speed. Without `timed`, `rate_hz` is only
    nominal, so only sudden changes by a large share count. With `holds_back`, a value that stops
    changing waits too, and is redrawn if it proves stale.
    """

    def __init__(
        self, rate_hz: float, *, timed: bool, holds_back: bool = False, jitter: float = 0.0
    ) -> None:
        self._size = max(round(_BLOCK_S * rate_hz), 1)
        self._lags = list(_LAGS if timed else _LAGS[:2])
        self._share = jitter if timed else _SLIP_SHARE
        self._holds_back, self._finds_stale = holds_back, timed and not jitter
        self._elapsed_s = Backlog()
        self._speeds = Backlog()  # The trusted speed, and the sign given to it.
        # Blocks: the last second of those that are settled, and then those that are waiting.
        self._means: Floats = np.full(_SECOND, np.nan)
        self._lasts_s: Floats = np.zeros(_SECOND)
        self._judged = _SECOND
        self._since = -_SLIP
        """The first block after the last fault. No earlier one is compared with."""
        self._row, self._sign = 0, 1.0
        self._held = 0
        """How many blocks before the first one in `_means` had its value."""
        self._lost: bool | None = None
        """None while the speed is trusted; otherwise whether it has since stepped or stood."""
        self.steps: list[SpeedStep] = []
        self.turns: list[int] = []
        """The rows from which the sign was changed."""

    def feed(self, elapsed_s: Floats, speed_mps: Floats, *, last: bool) -> Floats:
        """Take more samples. Return the settled ones as two rows: the speed, and its sign."""
        self._append(elapsed_s, speed_mps, last)
        while self._judged < len(self._means):
            if not (self._follow(last) if self._lost is None else self._seek_return(last)):
                break
        settled, holds = self._judged, self._holds()
        if self._holds_back and not last and holds[settled - 1] <= _LONGEST_HOLD:
            settled = max(settled - 1 - holds[settled - 1], _SECOND)
        count = min((settled - _SECOND) * self._size, len(self._elapsed_s))
        self._elapsed_s.take(count)
        self._row += count
        dropped = settled - _SECOND
        self._held, self._judged = holds[dropped], self._judged - dropped
        self._since -= dropped
        self._means, self._lasts_s = self._means[dropped:], self._lasts_s[dropped:]
        return self._speeds.take(count)

    def _append(self, elapsed_s: Floats, speed_mps: Floats, last: bool) -> None:
        """Add the samples, and the means of the blocks that they complete."""
        signed = np.empty((2, len(speed_mps)))
        np.multiply(speed_mps, self._sign, out=signed[0])
        signed[1] = self._sign
        self._speeds.put(signed)
        self._elapsed_s.put(elapsed_s)
        speeds, first = self._speeds.held, (len(self._means) - _SECOND) * self._size
        stop = speeds.shape[1] if last else speeds.shape[1] // self._size * self._size
        if stop <= first:
            return
        new, starts = speeds[0, first:stop], np.arange(0, stop - first, self._size)
        counts = np.diff(starts, append=len(new))
        lows, highs = np.fmin.reduceat(new, starts), np.fmax.reduceat(new, starts)
        sums = np.add.reduceat(new, starts)
        means = np.where(lows == highs, lows, sums / counts)
        lasts_s = np.add.reduceat(self._elapsed_s.held[first:stop], starts)
        # A few wild or missing samples in a block are replaced by its median.
        for block in np.flatnonzero((highs - lows > STEP_MPS) | (np.isnan(sums) & (lows <= highs))):
            own = new[starts[block] : starts[block] + self._size]
            median = np.nanmedian(own)
            allowed = STEP_MPS + 0.1 * abs(median) + MAX_ACCELERATION_MPS2 * lasts_s[block]
            own[~(np.abs(own - median) <= allowed)] = median
            means[block] = median
        self._means = np.concatenate([self._means, means])
        self._lasts_s = np.concatenate([self._lasts_s, lasts_s])

    def _holds(self) -> Ints:
        """For each block, how many blocks directly before it had the same value."""
        places = np.arange(len(self._means))
        changed = np.append(False, self._means[1:] != self._means[:-1])
        return np.asarray(places - np.maximum.accumulate(np.where(changed, places, -self._held)))

    def _impossible(self, first: int, stop: int, since: int, step_mps: float) -> Floats:
        """For these blocks, +1 or -1 where the speed rose or fell too fast since block `since`."""
        origin = max(first - _SECOND, since)
        means, lasts_s = self._means[origin:stop], self._lasts_s[origin:stop]
        ends_s, found = np.cumsum(lasts_s), np.zeros(len(means))
        for lag in self._lags:
            change = means[lag:] - means[:-lag]
            within_s = ends_s[lag:] - ends_s[:-lag] + lasts_s[:-lag] - 2 * _BLOCK_S
            allowed = step_mps + self._share * np.abs(means[:-lag])
            allowed += MAX_ACCELERATION_MPS2 * np.maximum(within_s, 0)
            found[lag:] = np.where(np.abs(change) > allowed, np.sign(change), found[lag:])
        return found[first - origin :]

    def _steady(self, first: int, stop: int) -> Mask:
        """For these blocks, whether the speed changes no further in the half second from each."""
        means = self._means[first : stop + _STEADY]
        padded = np.pad(means, (0, stop + _STEADY - first - len(means)), mode="edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, _STEADY + 1)
        return np.asarray(np.ptp(windows, axis=1) <= STEP_MPS + self._share * np.abs(windows[:, 0]))

    def _follow(self, last: bool) -> bool:
        """Accept blocks up to the next fault and mend that; False if more samples are needed."""
        means, first = self._means, self._judged
        faults = self._impossible(first, len(means), self._since, STEP_MPS)
        if self._finds_stale:
            changes = np.diff(means[first - 1 :])
            stale = (self._holds()[first - 1 : -1] > _BRIDGED) & (np.abs(changes) > _RELEASE_MPS)
            stale &= np.abs(means[first - 1 : -1]) > STEP_MPS
            faults = np.where(stale, np.sign(changes), faults)
        if not faults.any():
            self._judged = len(means)
            return True
        self._judged = start = first + int(np.flatnonzero(faults)[0])
        before = float(np.nanmedian(means[max(start - _SECOND, self._since) : start]))
        stop = min(start + _HORIZON, len(means) - (0 if last else _STEADY))
        if stop <= start:
            return False
        later, steady = means[start:stop], self._steady(start, stop)
        allowed = STEP_MPS + self._share * abs(before)
        mirrored = np.abs(later[:_SECOND] + before) < allowed
        if abs(before) > STEP_MPS and (flips := np.flatnonzero(mirrored & steady[:_SECOND])).size:
            return self._negate(start, start + int(flips[0]), before)
        drift = _DRIFT_MPS2 * (0.5 + np.cumsum(self._lasts_s[start:stop]))
        off, half_step = np.abs(later - before), min(allowed, abs(means[start] - before)) / 2
        back = self._impossible(start, stop, start, half_step) == -faults[start - first]
        returned = (off < half_step) | (np.logical_or.accumulate(back) & (off < allowed + drift))
        # A long hold that gives way to a moving, changing speed was itself the fault.
        held_s = _BLOCK_S * self._holds()[start - 1] * (abs(before) > STEP_MPS)
        released = held_s > 2 * BRIDGED_S and (np.abs(later[:_SLIP]) > STEP_MPS).all()
        released &= off[0] < _DRIFT_MPS2 * held_s / 2 and len({*later[:_SLIP]}) > 3
        returned[_SLIP:] &= not released
        slip = _SLIP_SHARE * np.maximum(abs(before), np.abs(later)) + drift
        stands = np.minimum(abs(before), np.abs(later)) < _STANDING_MPS
        slipping = ~(off > np.maximum(slip, np.where(stands, STEP_MPS, 2 * STEP_MPS)))
        if (ends := np.flatnonzero(steady & returned)).size:
            end = int(ends[0])
            if end > _SLIP and slipping[:end].all():  # Too long for slip, too mild for a fault.
                self._resume(start)
                return True
            trusted = end <= _BRIDGED or bool(slipping[:end].all())
            return self._redraw(start, start + end, before, trusted=trusted)
        if stop < start + _HORIZON and not last:
            return False
        end = int(steady.argmax())
        return self._settle_step(start, start + end, before, mild=bool(slipping[end] or released))

    def _settle_step(self, start: int, end: int, before: float, *, mild: bool) -> bool:
        """Judge a step that the speed did not come back from."""
        after = float(self._means[end])
        held = int(self._holds()[start - 1]) if abs(before) > STEP_MPS else 0
        if abs(after - before) <= STEP_MPS and len({*self._means[start + 1 :][:4]}) == 1:
            held = 0  # The channel is updated only now and then, so this was an ordinary update.
        if abs(before) < STEP_MPS and not mild:
            # The standstill was false. A lost block lets dead reckoning make up its distance.
            self._redraw(start, max(end, start + 1), np.nan, trusted=False)
        elif not mild:
            own = self._speeds.held[0, self._rows(start, start + 1)]
            own[:1], own[1:] = before, np.nan
            self._lost, self._judged = False, start + 1
        elif self._holds_back and _BRIDGED < held <= min(
            _LONGEST_HOLD, start - max(self._since, 0) - 1
        ):
            self._redraw(start - held, end, before, trusted=held <= _SLIP)
        else:
            sharp = end <= start + 1 and abs(after - before) > 3 * STEP_MPS
            ends_slip = start - self._since < _SLIP
            if (held > _BRIDGED or sharp) and not ends_slip:
                error_m = abs(after - before) * _BLOCK_S * (held / 2 if held > _BRIDGED else _SLIP)
                self.steps.append(SpeedStep(self._row + self._rows(start, end).start, error_m))
            self._resume(end)
        return True

    def _seek_return(self, last: bool) -> bool:
        """Blank blocks until the speed can be trusted again; False if more samples are needed."""
        first, stop = self._judged, len(self._means) - (0 if last else _STEADY)
        if stop <= first:
            return False
        means = self._means[first:stop]
        standing = ~(np.abs(means) > STEP_MPS)
        stepped = np.abs(np.diff(self._means[first - 1 : stop])) > STEP_MPS
        renewed = np.logical_or.accumulate(standing | stepped) | bool(self._lost)
        ends = np.flatnonzero(renewed & ~standing & self._steady(first, stop))
        self._judged = first + int(ends[0]) if ends.size else stop
        self._speeds.held[0, self._rows(first, self._judged)] = np.nan
        self._lost = None if ends.size else bool(renewed[-1])
        if ends.size:
            self._resume(self._judged)
        return True

    def _negate(self, start: int, end: int, before: float) -> bool:
        self._sign = -self._sign
        self.turns.append(self._row + self._rows(start, end).start)
        self._speeds.held[:, self._rows(start, end).start :] *= -1
        self._means[start:] *= -1
        return self._redraw(start, end, before, trusted=True)

    def _redraw(self, start: int, end: int, before: float, *, trusted: bool) -> bool:
        """Replace these blocks by a line from `before` to the speed after them, or by NaN."""
        own = self._speeds.held[0, self._rows(start, end)]
        after = np.median(self._means[end : end + _STEADY + 1])
        own[:] = np.linspace(before, after, len(own)) if trusted else np.nan
        if not trusted:  # Dead reckoning runs between these values, not the fault's own edges.
            own[-1:], own[:1] = after, before
        self._resume(end)
        return True

    def _resume(self, block: int) -> None:
        self._since, self._judged = block, min(block + 1, len(self._means))

    def _rows(self, start: int, end: int) -> slice:
        return slice((start - _SECOND) * self._size, (end - _SECOND) * self._size)
