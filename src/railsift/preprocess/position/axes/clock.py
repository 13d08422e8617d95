"""The time that passes before each sample, from time stamps checked against the sample count."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.kernels import kernel
from railsift.core.remedies import option
from railsift.preprocess.position.axes.bridge import BRIDGED_S, Bridge
from railsift.preprocess.position.axes.strays import StrayFilter

JUMP_PERIODS = 2.5
"""Stamps further apart than this have lost samples between them. Less may be rounding."""

_KNOT_S = 0.05
"""Stamps are redrawn as straight lines of about this length, which removes their rounding."""


class SampleClock:
    """Turns a stream of time stamps into elapsed times, whatever the packet size.

    Where stamps are missing, stray or stalled, time passes by one period a sample. So it does at a
    lasting step back if `may_step_back`; otherwise that step is refused.
    """

    def __init__(self, name: str, rate_hz: float, *, may_step_back: bool) -> None:
        self._name, self._period_s, self._may_step_back = name, 1 / rate_hz, may_step_back
        jump_s, longest = JUMP_PERIODS / rate_hz, round(BRIDGED_S * rate_hz)
        self._strays = StrayFilter(jump=jump_s, window=longest)
        self._bridge = Bridge(spacing=_KNOT_S, jump=jump_s, longest=longest)
        self._stall_state = np.array([np.nan, 0.0, 0.0])
        self._time_s = np.array([np.nan])
        self._row = 0

    def feed(self, stamps_s: Floats, *, last: bool) -> Floats:
        """Take more stamps, and return the elapsed time of the samples that are settled."""
        stamps_s = self._strays.feed(stamps_s, last=last)
        done = _remove_stalls(stamps_s, self._stall_state, self._period_s, self._may_step_back)
        if done < len(stamps_s):
            latest_s, offset_s, _ = self._stall_state
            raise RailsiftError(
                f"Time in {self._name} steps back by {latest_s - offset_s - stamps_s[done]:.6g} s "
                f"at sample {self._row + done + 1:,}; if the samples are in order and only the "
                f"clock is wrong, use {option('rate_hz', 'HZ')}."
            )
        self._row += done
        time_s = self._bridge.feed(stamps_s, last=last)
        _to_elapsed(time_s, self._time_s, self._period_s)
        return time_s


@kernel
def _remove_stalls(stamps_s: Floats, state: Floats, period_s: float, may_step_back: bool) -> int:
    """Shift the stamps after a stall in place; return how many precede a refused step back."""
    latest_s, offset_s, count = state[:3]
    done = len(stamps_s)
    for i in range(len(stamps_s)):
        stamp_s = stamps_s[i] + offset_s
        count += 1
        if np.isnan(stamp_s) or stamp_s == latest_s:
            stamps_s[i] = np.nan
            continue
        passed_s, counted_s = stamp_s - latest_s, count * period_s
        stepped_back = passed_s < -JUMP_PERIODS * period_s
        if stepped_back and not may_step_back:
            done = i
            break
        if stepped_back or passed_s < min(counted_s / 2, counted_s - _KNOT_S):
            # Samples may have been lost while the clock was set back, so leave a short jump there.
            offset_s += counted_s - passed_s + stepped_back * JUMP_PERIODS * period_s
        latest_s = stamps_s[i] = stamps_s[i] + offset_s
        count = 0.0
    state[0], state[1], state[2] = latest_s, offset_s, count
    return done


@kernel
def _to_elapsed(time_s: Floats, state: Floats, period_s: float) -> None:
    """Replace times by their differences in place. The first sample of a run takes one period."""
    before_s = state[0]
    for i in range(len(time_s)):
        now_s = before_s + period_s if np.isnan(time_s[i]) else time_s[i]
        time_s[i] = now_s - before_s if now_s > before_s else period_s
        before_s = now_s
    state[0] = before_s
