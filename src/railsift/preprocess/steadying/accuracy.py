"""Say what a run's estimated positions rest on, and how good they are."""

import math

from railsift.core.findings import Finding
from railsift.preprocess.position.motion_log import SURE_M
from railsift.preprocess.steadying.estimator import CONSTANT_ERROR, Estimate
from railsift.preprocess.steadying.frames import SLOWEST_MPS

_GAP_S = 5
"""So many seconds with neither a fix nor a speed are a gap, such as a tunnel."""
_COMPARED_M, _APART_SHARE = 300.0, 0.15
"""Fixes and speed are compared over this travel. A delay of a second parts them by under 10%."""


class Accuracy:
    """Takes the estimate of each second in turn."""

    def __init__(self, *, is_constant: bool) -> None:
        self._is_constant, self.pattern = is_constant, ""
        self._travel_m = self._steadied_m = self._gaps_m = 0.0
        self._has_fixes = self._has_channel = self._was_lost = self._is_shifted = False
        self._error_m = self._latest_error_m = 0.0
        self._gap: list[Estimate] = []
        self._by_fixes_m = self._by_channel_m = 0.0
        self._before: Estimate | None = None

    def add(self, estimate: Estimate) -> list[tuple[str, float, float]]:
        """Entries for the motion log: the kind, its metres, and how far back it began."""
        second, speed_mps = estimate.second, estimate.speed_mps
        entries = self._compare_sources(estimate)
        if math.isnan(speed_mps):  # Dead reckoning tells of such a stretch.
            self._gap, self._was_lost = [], self._travel_m > 0
            return entries
        self._is_shifted |= self._was_lost
        self._travel_m += speed_mps
        self._steadied_m += speed_mps * bool(second.pattern)
        self._has_fixes |= bool(second.fix)
        self._has_channel |= bool(second.channel)
        if not (second.fix or second.channel):
            self._gap.append(estimate)
            return entries
        entries += self.close_gap()
        self._latest_error_m = estimate.error_m
        self._error_m = max(self._error_m, estimate.error_m * (not self._is_shifted))
        return entries

    def close_gap(self) -> list[tuple[str, float, float]]:
        """End the gap that the run is in, if any, and give its entry."""
        gap, self._gap = self._gap, []
        length_m, error_m = sum(e.speed_mps for e in gap), max([0, *(e.error_m for e in gap)])
        if len(gap) < _GAP_S or length_m < _GAP_S * SLOWEST_MPS:
            return []
        self._gaps_m += length_m
        added_m = math.sqrt(max(error_m**2 - self._latest_error_m**2, 0))
        if added_m <= SURE_M:
            self._error_m = max(self._error_m, error_m)
        return [("gap crossed", added_m, length_m)] if added_m > SURE_M else []

    def _compare_sources(self, estimate: Estimate) -> list[tuple[str, float, float]]:
        second, before = estimate.second, self._before and self._before.second
        self._before = estimate
        if self._is_constant:
            stated_mps = second.channel.value if second.channel else math.inf
            strays = abs(estimate.speed_mps / stated_mps - 1) > 4 * CONSTANT_ERROR
            return [("speed not constant", math.inf, 0.0)] if strays else []
        if before and before.fix and second.fix and second.channel and second.fix.slack_m < 1:
            self._by_fixes_m += second.fix.along_m - before.fix.along_m
            self._by_channel_m += second.channel.value * (second.fix.time_s - before.fix.time_s)
        apart_m = abs(self._by_fixes_m - self._by_channel_m)
        if (longer_m := max(self._by_fixes_m, self._by_channel_m)) < _COMPARED_M:
            return []
        self._by_fixes_m = self._by_channel_m = 0.0
        is_apart = apart_m > _APART_SHARE * longer_m
        return [("fixes and speed differ", apart_m, _COMPARED_M)] if is_apart else []

    def describe(self) -> Finding:
        share = float(self._steadied_m / max(self._travel_m, 1))
        sources = ["satellite fixes"] * self._has_fixes + [
            "a slow or noisy speed"
        ] * self._has_channel
        text = "Positions come from "
        text += "the one speed that was given" if self._is_constant else " and ".join(sources)
        if share >= 0.01:
            text += f", steadied by {self.pattern} on {share:.0%} of the track"
        figures: dict[str, float | None] = {"steadied_share": round(share, 2), "error_m": None}
        if self._is_constant:
            text += ". Each 1% by which that speed is wrong moves them by 10 m in a kilometre."
        else:
            figures["error_m"] = error_m = math.ceil(self._error_m)
            text += f". They are good to about {error_m:,} m (95%)"
            text += " up to the first track without a position" * self._is_shifted
            text += ", if the speed has the right scale" * (not self._has_fixes)
            text += (
                f"; {self._gaps_m:,.0f} m were crossed without a signal." if self._gaps_m else "."
            )
        return Finding("position estimate", text, None, figures)
