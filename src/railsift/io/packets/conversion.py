"""From a file's blocks to packets: one time base, railsift's units, NaN for what is missing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats
from railsift.core.recording import Packet
from railsift.io.channels.picks import Pick
from railsift.io.channels.roles import Plan
from railsift.io.packets.alignment import Interpolator, Scatterer
from railsift.io.packets.pulses import PulseCounter
from railsift.io.source import Clock, Source

DAY_S = 86_400.0


def read_packets(source: Source, plan: Plan) -> Iterator[Packet]:
    """Read the planned columns from the start, interpolating those that have another time base."""
    group = plan.base.group
    laterals = [plan.laterals.by_wheel.get(signal.name) for signal in plan.signals]
    interpolators = {
        pick: _make_interpolator(source, plan, pick)
        for pick in (*plan.signals, *laterals, plan.speed, plan.distance)
        if pick and pick.column.group != group
    }
    is_apart = any(pick.column.group != group for pick in plan.coordinates)
    fixes = Scatterer(_read_fixes(source, plan), 2) if is_apart else None
    wanted = (
        *plan.signals,
        *(() if is_apart else plan.coordinates),
        *laterals,
        plan.time,
        plan.speed,
        plan.distance,
        plan.group_axes.get(group),
    )
    for rows in read_rows(source, [part for part in wanted if part and part not in interpolators]):
        if interpolators:
            places = rows.get(plan.group_axes[group])
            rows.converted |= {
                pick: interpolator.at(places) for pick, interpolator in interpolators.items()
            }
        values = np.empty((len(plan.signals), rows.count), np.float32)
        for row, signal in zip(values, plan.signals, strict=True):
            rows.fill(row, signal)
        axes = (plan.time, plan.speed, plan.distance)
        packet = Packet(values, *(rows.get(axis) if axis else None for axis in axes))
        if plan.constant_mps:
            packet = replace(packet, speed_mps=np.full(rows.count, plan.constant_mps))
        if fixes:
            packet = replace(packet, coordinates=fixes.at(rows.get(plan.group_axes[group])))
        elif plan.coordinates:
            packet = replace(packet, coordinates=np.array([rows.get(c) for c in plan.coordinates]))
        yield replace(packet, lateral_kn=_gather(rows, laterals)) if any(laterals) else packet


def _gather(rows: "Converter", picks: Sequence[Pick | None]) -> Floats:
    """A row for each pick, and NaN in place of a pick that is absent."""
    values = np.full((len(picks), rows.count), np.nan, np.float32)
    for row, pick in zip(values, picks, strict=True):
        if pick:
            rows.fill(row, pick)
    return values


class Converter:
    """One block of one group, converted on demand."""

    def __init__(self, start: int, raw: dict[Pick, NDArray[Any]]) -> None:
        self._start = start
        self._raw = raw
        self.count = len(next(iter(raw.values())))
        self.converted: dict[Pick | Clock, Floats] = {}

    def get(self, part: Pick | Clock) -> Floats:
        """The values of `part` as float64."""
        if part not in self.converted:
            if isinstance(part, Clock):
                values = np.arange(self._start, self._start + self.count, dtype=np.float64)
                values *= part.period_s
                values += part.start_s
            elif not _needs_no_conversion(values := self._raw[part], part):
                values = np.empty(self.count)
                self.fill(values, part)
            self.converted[part] = values
        return self.converted[part]

    def fill(self, out: Floats, pick: Pick) -> None:
        """Write the values of `pick` into `out` in railsift's unit, with infinities as NaN."""
        with np.errstate(all="ignore"):
            if pick in self.converted:
                out[:] = self.converted[pick]
            elif pick.unit.factor == 1:
                out[:] = self._raw[pick]
            else:
                np.multiply(self._raw[pick], pick.unit.factor, out=out, dtype=np.float64)
        if (infinite := np.isinf(out)).any():
            out[infinite] = np.nan


def _needs_no_conversion(raw: NDArray[Any], pick: Pick) -> bool:
    """Whether a column can be passed on without a copy. Times of day are changed in place."""
    plain = raw.dtype == np.float64 and raw.flags.c_contiguous and pick.unit.factor == 1
    return bool(plain and not pick.column.time_of_day and not np.isinf(raw).any())


def read_rows(source: Source, parts: Sequence[Pick | Clock]) -> Iterator[Converter]:
    """The blocks of `parts`, which belong to one group and include a pick."""
    picks = list(dict.fromkeys(part for part in parts if isinstance(part, Pick)))
    columns = list(dict.fromkeys(pick.column for pick in picks))
    latest_s = {pick: np.nan for pick in picks if pick.column.time_of_day}
    counters = {p: PulseCounter(p.name, p.levels) for p in picks if p.counts_pulses}
    start = 0
    for block in source.read(columns):
        rows = Converter(start, {pick: block[columns.index(pick.column)] for pick in picks})
        for pick in latest_s:
            latest_s[pick] = _unwrap_midnight(rows.get(pick), latest_s[pick])
        for pick, counter in counters.items():
            pulses = counter.feed(block[columns.index(pick.column)].astype(float))
            rows.converted[pick] = pulses * pick.unit.factor
        start += rows.count
        yield rows


def _unwrap_midnight(time_s: Floats, latest_s: float) -> float:
    """Make times of day run on from `latest_s`, in place, and return the new latest."""
    known = np.isfinite(time_s)
    if not known.any():
        return latest_s
    times = time_s[known]
    steps = np.diff(times, prepend=times[0] if np.isnan(latest_s) else latest_s)
    times -= DAY_S * np.cumsum(np.round(steps / DAY_S))
    time_s[known] = times
    return float(times[-1])


def _make_interpolator(source: Source, plan: Plan, pick: Pick) -> Interpolator:
    ends = "slope" if pick is plan.distance else "level" if pick is plan.speed else None
    return Interpolator(_read_timed(source, plan, pick), ends)


def _read_timed(source: Source, plan: Plan, pick: Pick) -> Iterator[tuple[Floats, Floats]]:
    """The blocks of a column, each with its times on the clock of the signal."""
    axis, shift_s = plan.group_axes[pick.column.group], plan.shifts_s.get(pick.column.group, 0.0)
    return ((rows.get(axis) + shift_s, rows.get(pick)) for rows in read_rows(source, (pick, axis)))


def _read_fixes(source: Source, plan: Plan) -> Iterator[tuple[Floats, Floats]]:
    """Blocks of times, and of the latitude and longitude at those times."""
    latitude, longitude = plan.coordinates
    if (group := latitude.column.group) == longitude.column.group:
        axis, shift_s = plan.group_axes[group], plan.shifts_s.get(group, 0.0)
        for rows in read_rows(source, (latitude, longitude, axis)):
            yield rows.get(axis) + shift_s, np.array([rows.get(latitude), rows.get(longitude)])
        return
    longitudes = _make_interpolator(source, plan, longitude)
    for time_s, degrees in _read_timed(source, plan, latitude):
        yield time_s, np.array([degrees, longitudes.at(time_s)])
