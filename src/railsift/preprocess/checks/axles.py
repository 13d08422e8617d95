"""Check the wheels' rails and offsets against the lags at which their signals agree."""

from itertools import combinations

import numpy as np

from railsift.core.arrays import Complexes, Mask
from railsift.core.findings import Finding
from railsift.core.remedies import offset_key, option
from railsift.dsp.phase_correlation import CLEAR_PEAK, correlation_by_lag
from railsift.preprocess.arrangement import Arrangement
from railsift.preprocess.position.motion_log import advise_on_journeys

_NEAR_M = 0.5
"""A wheel that is out by less than this, and 3% of its offset, still gives the same events."""
_SAME_RAIL = 2.0
"""Wheels of one rail agree at least this many times better than those of opposite rails."""
_OVER_ELSEWHERE = 2.0
"""A true offset stands this far above all other lags, whereas regular defects give many peaks."""
_MOST_WHEELS = 16
"""A wheel is compared with at most this many others, so that a long train stays cheap."""


class AxleCheck:
    """Sums the phase correlation of each pair of wheels over frames."""

    def __init__(self, arrangement: Arrangement, grid_m: float, step_m: float) -> None:
        self._channels, self._step_m = arrangement.channels, step_m
        self._behind_m = np.array(arrangement.behind) * grid_m
        wheels = range(len(self._channels))
        self._pairs = [(a, b) for a, b in combinations(wheels, 2) if b - a < _MOST_WHEELS]
        self._sums: dict[tuple[int, int], Complexes] = {}

    def add(self, phases: Complexes, valid: Mask) -> None:
        for first, second in self._pairs:
            if valid[first] and valid[second]:
                cross = phases[second] * phases[first].conj()
                self._sums[first, second] = self._sums.get((first, second), 0) + cross

    def conclude(self, halt_m: float | None) -> Finding | None:
        """Judge the frames so far and forget them. They followed a halt at `halt_m`, if given."""
        lags = {pair: self._measure(pair, cross) for pair, cross in self._sums.items()}
        self._sums = {}
        for pair in sorted(lags, key=lambda pair: -lags[pair][1]):
            lag_m, peak, as_stated = lags[pair]
            one, other = (self._channels[wheel] for wheel in pair)
            stated_m = self._behind_m[pair[1]] - self._behind_m[pair[0]]
            names, figures = f"{one.name} and {other.name}", {"lag_m": round(lag_m, 2)}
            # Wheels also agree at one instant, through their axle or their wiring.
            if peak < CLEAR_PEAK or abs(lag_m) < _NEAR_M:
                continue
            if as_stated < CLEAR_PEAK / 2 and halt_m is not None and abs(lag_m + stated_m) < 1:
                text = (
                    f"After the halt at {halt_m:,.0f} m, {names} meet the track in the other "
                    "order, so the train has reversed. Later positions are wrong, and defects "
                    f"may be doubled or missed; {advise_on_journeys()}."
                )
                return Finding("reversal", text, None, {"first_at_m": halt_m}, doubt=True)
            if as_stated < CLEAR_PEAK / 2 or (stated_m == 0 and as_stated < peak):
                text = (
                    f"The signals show that {other.name} runs {_describe(lag_m)} {one.name}, not "
                    f"{_describe(stated_m)} it. Defects "
                    "may be doubled, misplaced or missed; give each channel's rail and "
                    f"{offset_key()} with {option('setup')}."
                )
                return Finding("wheel offset", text, other.name, {**figures}, doubt=True)
            if self._share_a_rail(pair, lags):
                text = (
                    f"The signals show that {names} ride the same rail, but they are not named "
                    "so. Defects may be doubled or on the wrong rail; give each channel's rail "
                    f"with {option('setup')}."
                )
                return Finding("wheel rail", text, other.name, {**figures}, doubt=True)
        return None

    def _measure(self, pair: tuple[int, int], cross: Complexes) -> tuple[float, float, float]:
        """The best lag, its correlation if no other rivals it, and that near the stated lag."""
        correlation = correlation_by_lag(cross)
        frame_m = len(correlation) * self._step_m
        lags_m = np.fft.fftfreq(len(correlation)) * frame_m
        stated_m = self._behind_m[pair[1]] - self._behind_m[pair[0]]
        off_m = (lags_m - stated_m + frame_m / 2) % frame_m - frame_m / 2
        near = np.abs(off_m) < _NEAR_M + 0.03 * abs(stated_m)
        best = int(correlation.argmax())
        # Sleepers and wheels of one size agree at many lags, and the rail's roughness at only one.
        elsewhere = correlation[
            (np.abs(lags_m - lags_m[best]) > _NEAR_M) & (np.abs(lags_m) > _NEAR_M)
        ]
        is_alone = correlation[best] > _OVER_ELSEWHERE * elsewhere.max(initial=0)
        peak = float(correlation[best] * is_alone)
        return float(lags_m[best]), peak, float(correlation[near].max())

    def _share_a_rail(
        self, pair: tuple[int, int], lags: dict[tuple[int, int], tuple[float, float, float]]
    ) -> bool:
        """Whether wheels that are treated apart agree better than any that are treated together."""
        rails = [channel.rail for channel in self._channels]
        if "unknown" in (rails[pair[0]], rails[pair[1]]):
            return True
        together = [
            as_stated
            for (first, second), (_, _, as_stated) in lags.items()
            if rails[first] == rails[second] and {first, second} & {*pair}
        ]
        return bool(together) and lags[pair][1] > _SAME_RAIL * max(together)


def _describe(lag_m: float) -> str:
    return f"{abs(lag_m):.1f} m {'behind' if lag_m >= 0 else 'ahead of'}"
