"""The lateral stage: from each wheel's Y/Q to events, and to findings on the lateral channels."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.events import LATERAL_KIND, Event
from railsift.core.findings import Finding
from railsift.core.settings.severity import SEVERITIES
from railsift.diagnosis.lateral import ratio
from railsift.diagnosis.lateral.ratio import CELL_M, WINDOW_M, LateralCells, LateralFault
from railsift.diagnosis.severity import Grade
from railsift.diagnosis.stage import AlignedTile, Criteria
from railsift.dsp.peaks import true_spans

REACH_M = (ratio.REACH_M, ratio.REACH_M)

_BRIDGED_CELLS = 120
"""Places past the limit that are up to 12 m apart are one event, as for unloading."""
_DOUBTED_SHARE, _DOUBTED_M = 0.2, 300.0
"""A wheel that is past the limit on more than this share of a run, and for longer than this, raises
a doubt about its channel. A train that really ran so would not stay on the rails."""
_FAULT_TEXTS = {
    LateralFault.MISSING: "it has no samples there",
    LateralFault.DEAD: "it hardly moves there, so it is dead or in the wrong unit",
    LateralFault.IMPLAUSIBLE_LEVEL: "it reads more than any wheel bears, so check its unit",
    LateralFault.NO_STATIC_LOAD: "its wheel's vertical force lacks the static load",
}

LateralScan = LateralCells | None
"""None for a run without lateral forces."""


def scan_lateral(aligned: AlignedTile) -> LateralScan:
    signal, size = aligned.recorded, aligned.setup.samples(CELL_M)
    if signal.lateral_kn is None:
        return None
    ends = aligned.reported.start, aligned.reported.stop
    first, stop = (-(-(signal.start + end) // size) for end in ends)
    return signal.derive(ratio.measure_y_over_q).between(first, stop)


@dataclass
class _Exceedance:
    """Cells of one rail that are past the limit, and the worst of them so far."""

    first: int
    last: int
    highest: Floats
    """The highest Y/Q of each wheel; NaN for one that had none."""
    worst: float = 0.0
    lateral_kn: float = np.nan
    speed_mps: float = np.nan


class LateralTracker:
    """Follows every rail. Each call gives the events that have ended."""

    def __init__(self, criteria: Criteria) -> None:
        self._criteria, self._limits = criteria, criteria.settings.severity.y_over_q
        wheels = len(criteria.arrangement.channels)
        self._open: dict[int, _Exceedance] = {}
        self._fault_cells = np.zeros((wheels, len(LateralFault)), int)
        self._first_fault_cell: dict[tuple[int, int], int] = {}
        self._known_cells, self._exceeding_cells = np.zeros((2, wheels), int)

    def feed(self, scan: LateralScan, *, ends_segment: bool) -> list[Event]:
        if scan is None:
            return []
        # The table shows two decimals, and what it shows as the limit has reached the limit.
        ratios = scan.y_over_q.astype(float).round(2)
        exceeds = ratios >= self._limits.alert
        self._known_cells += np.isfinite(ratios).sum(axis=1)
        self._exceeding_cells += exceeds.sum(axis=1)
        self._count_faults(scan)
        events = []
        for rail, wheels in enumerate(map(list, self._criteria.arrangement.rails)):
            for start, stop in true_spans(np.asarray(exceeds[wheels].any(axis=0))).tolist():
                events += self._close(rail, scan.first + start)
                self._extend(rail, scan.between(scan.first + start, scan.first + stop))
            events += self._close(rail, np.inf if ends_segment else scan.first + ratios.shape[1])
        return events

    def finish(self) -> list[Event]:
        return [event for rail in list(self._open) for event in self._close(rail, np.inf)]

    def findings(self, least_m: float = 0.0) -> list[Finding]:
        """Where Y/Q was unknown for at least `least_m` so far, and any doubt about its scale."""
        findings, channels = [], self._criteria.arrangement.channels
        for (wheel, fault), first in sorted(self._first_fault_cell.items()):
            name, length_m = channels[wheel].lateral, int(self._fault_cells[wheel, fault]) * CELL_M
            if name and length_m >= least_m:
                first_m = round(self._criteria.direction * first * CELL_M, 1)
                text = (
                    f"{name}: Y/Q not assessed on {np.ceil(length_m):,.0f} m, first at "
                    f"{first_m:z,.0f} m; {_FAULT_TEXTS[LateralFault(fault)]}."
                )
                figures: dict[str, float | None] = {
                    "length_m": round(length_m, 1),
                    "first_m": first_m,
                }
                findings.append(Finding("Y/Q not assessed", text, name, figures))
        shares = self._exceeding_cells / np.maximum(self._known_cells, 1)
        for channel, share, cells in zip(channels, shares, self._exceeding_cells, strict=True):
            if share > _DOUBTED_SHARE and cells * CELL_M > _DOUBTED_M:
                text = (
                    f"{channel.lateral}: Y/Q is past {self._limits.alert:g} on {share:.0%} of the "
                    "track; check that it is the wheel's lateral force, and its unit and its zero."
                )
                figures = {"share": round(float(share), 3)}
                findings.append(Finding("Y/Q scale", text, channel.lateral, figures, doubt=True))
        return findings

    def _count_faults(self, scan: LateralCells) -> None:
        for wheel, faults in enumerate(scan.faults):
            counts = np.bincount(faults, minlength=len(LateralFault))
            self._fault_cells[wheel] += counts
            for fault in _FAULT_TEXTS:
                if counts[fault]:
                    first = scan.first + int((faults == fault).argmax())
                    self._first_fault_cell.setdefault((wheel, fault), first)

    def _extend(self, rail: int, cells: LateralCells) -> None:
        """Add cells that are all past the limit to the rail's open event, or open one."""
        wheels = list(self._criteria.arrangement.rails[rail])
        ratios = cells.y_over_q[wheels]
        highest, last = np.fmax.reduce(ratios, axis=1), cells.first + ratios.shape[1] - 1
        found = self._open.setdefault(rail, _Exceedance(cells.first, last, highest))
        found.last, found.highest = last, np.fmax(found.highest, highest)
        cell, wheel = divmod(int(np.nanargmax(ratios.T)), len(wheels))
        if ratios[wheel, cell] > found.worst:
            found.worst = float(ratios[wheel, cell])
            found.lateral_kn = float(cells.lateral_kn[wheels[wheel], cell])
            found.speed_mps = float(cells.speed_mps[cell])

    def _close(self, rail: int, reached_cell: float) -> list[Event]:
        """The rail's open event, if it ended too long before this cell to go on."""
        if rail not in self._open or reached_cell - self._open[rail].last <= _BRIDGED_CELLS:
            return []
        found = self._open.pop(rail)
        highest = found.highest.astype(float).round(2)
        worst = float(np.nanmax(highest))
        event = self._criteria.make_event(
            rail,
            (found.first * CELL_M - WINDOW_M / 2, found.last * CELL_M + WINDOW_M / 2),
            Grade(SEVERITIES[self._limits.reached(worst)], "y_over_q"),
            speed_mps=found.speed_mps,
            wheels_able=np.isfinite(highest),
            wheels_showing=highest >= self._limits.alert,
            kind=LATERAL_KIND,
            peak=found.lateral_kn,
            score=worst,
            y_over_q=worst,
            raised_by="lateral",
            threshold=self._limits.alert,
        )
        return [event]
