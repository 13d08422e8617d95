"""Check the first samples of a run: its rate, its direction, and whether its units can be right."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.errors import RailsiftError
from railsift.core.recording import KMH_PER_MPS, Packet
from railsift.core.remedies import option
from railsift.io.channels.picks import Pick, unit_remedy
from railsift.io.channels.rates import measure_clock
from railsift.io.channels.roles import Plan, find_own_time
from railsift.io.channels.travel import Travel
from railsift.io.limits import MAX_RATE_HZ, MAX_SPEED_MPS, MIN_RATE_HZ
from railsift.io.packets.conversion import read_rows
from railsift.io.source import Axis, Clock, Source
from railsift.preprocess.steadying.grading import SpeedGrader

# No odometer counts in steps this long, so a distance that stands still for longer has failed.
_STALL_M = 50.0
# A given rate may be out by a quarter of the gap between the closest usual rates, 5,000 and
# 5,120 Hz, so that one is never taken for the other.
_RATE_TOLERANCE = 0.006
# Distance and integrated speed may differ by less than the closest two units do: mph and km/h, 1.6.
_MAX_DISTANCE_RATIO = 1.4
# The fastest train seems to go at this speed if its kilometres are read as metres.
_CRAWL_MPS = MAX_SPEED_MPS / 1000
# The least and greatest sample spacing that is believed of a file with no time.
_SPACING_M = (1e-4, 2.0)
# A poor speed shows itself within this many seconds of travel.
_GRADED_S = 10


@dataclass(frozen=True)
class Head:
    """What the first samples of a file show."""

    rate_hz: float | None
    direction: int
    """1 if the distance rises and -1 if it falls; 0 if there is none, or it does not move."""
    start_s: float | None
    start_m: float | None
    notes: tuple[str, ...]
    needs_fixes: bool = False
    """Whether it has coordinates that may be needed to place it, as its speed may be poor."""


def read_head(name: str, plan: Plan, packets: Iterator[Packet]) -> Head:
    """Read until every axis has shown values and the distance has moved, or to the end."""
    picks: dict[Axis, Pick | Clock | None]
    picks = {"time": plan.time, "speed": plan.speed, "distance": plan.distance}
    awaited = {role: pick for role, pick in picks.items() if pick}
    starts: dict[Axis, float] = {}
    rate_hz = 1 / plan.time.period_s if isinstance(plan.time, Clock) else None
    travel = Travel()
    awaits_fix = bool(plan.coordinates) and not (plan.speed or plan.constant_mps or plan.distance)
    opening: Packet | None = None
    for packet in packets:
        opening = opening or packet
        awaits_fix = awaits_fix and not _has_fix(name, packet)
        axes = (packet.time_s, packet.speed_mps, packet.distance_m)
        for role, values in zip(picks, axes, strict=True):
            if role in awaited and values is not None and (known := np.isfinite(values)).any():
                starts[role] = float(values[known.argmax()])
                del awaited[role]
        if packet.time_s is not None and rate_hz is None:
            clock = measure_clock(packet.time_s, _rows_with_signal(packet.values))
            rate_hz = clock.rate_hz if clock else None
        _check_speed(name, plan.speed, packet.speed_mps)
        travel.add(packet)
        is_rate_settled = rate_hz is not None or plan.time is None
        is_awaiting = awaited or awaits_fix or not is_rate_settled
        if not is_awaiting and (plan.distance is None or travel.is_far(rate_hz)):
            break
    if not travel.samples:
        raise RailsiftError(f"{name} has no samples; check that the export finished.")
    if awaits_fix:
        latitude = plan.coordinates[0].column
        raise RailsiftError(
            f"{latitude.file or name} has no satellite fix while the signal runs; "
            f"place the run with {option('speed')} or {option('pulses')}."
        )
    for role, pick in awaited.items():
        if isinstance(pick, Pick):
            raise RailsiftError(
                f"{name}: {pick.name} has no numbers while the signal runs; "
                f"choose another channel for {option(role)}, "
                f"or use {option(role, 'none')} to do without."
            )
    _check_rate(name, plan.time, rate_hz)
    notes = _check_distance(name, plan, travel, rate_hz)
    needs_fixes = bool(plan.coordinates and not plan.distance) and not _is_good(opening, rate_hz)
    starts_at = starts.get("time"), starts.get("distance")
    return Head(rate_hz, travel.direction(), *starts_at, notes, needs_fixes)


def _is_good(packet: Packet | None, rate_hz: float | None) -> bool:
    """Whether the speed in these samples shows itself to be a good one."""
    if packet is None or packet.speed_mps is None or not rate_hz:
        return False
    speed_mps, grader = packet.speed_mps, SpeedGrader(round(rate_hz))
    has_moved = np.count_nonzero(np.abs(speed_mps) > 1) > _GRADED_S * rate_hz
    return bool(has_moved) and grader.find_poor_row(speed_mps, speed_mps) is None


def _has_fix(name: str, packet: Packet) -> bool:
    if packet.coordinates is None:
        return False
    check_degrees(name, packet.coordinates)
    return bool((np.abs(packet.coordinates).sum(axis=0) > 0).any())


def check_degrees(name: str, coordinates: Floats) -> None:
    """Refuse coordinates of which most are out of range, as degrees and minutes would be."""
    beyond = (np.abs(coordinates) > [[90], [180]]).any(axis=0)
    if 2 * np.count_nonzero(beyond) > np.count_nonzero(np.abs(coordinates).sum(axis=0) > 0):
        raise RailsiftError(
            f"The coordinates of {name} are not in decimal degrees; convert them, "
            f"or use {option('latitude', 'none')}."
        )


def check_given_rate(source: Source, plan: Plan, rate_hz: float) -> None:
    """Refuse a rate that the file's own time contradicts.

    A clock that is coarse or steps back still shows the right rate on average. A clock that shows
    no possible rate is not held against the user, since `rate_hz` exists for such files.
    """
    try:
        time = find_own_time(source, plan.base)
    except RailsiftError:  # Its unit is unknown, or there are several.
        return
    if isinstance(time, Pick):
        signals = [signal for signal in plan.signals if signal.column.group == plan.base.group]
        rows = next(read_rows(source, [time, *signals]), None)
        if rows is None or _lasts_as_counted(rows.get(time), rate_hz):
            return
        sampled = _rows_with_signal(np.array([rows.get(signal) for signal in signals]))
        clock, cause = measure_clock(rows.get(time), sampled), f"{time.name} gives"
    else:
        clock, cause = time, "it states"
    if clock is None or not MIN_RATE_HZ <= clock.rate_hz <= MAX_RATE_HZ:
        return
    if abs(rate_hz * clock.period_s - 1) > _RATE_TOLERANCE + clock.uncertainty:
        raise RailsiftError(
            f"{source.name}: {cause} {clock.rate_hz:g} Hz, not {rate_hz:g} Hz; "
            f"leave out {option('rate_hz')}, "
            f"or use {option('time', 'none')} if you know that the file is wrong."
        )


def _lasts_as_counted(time_s: Floats, rate_hz: float) -> bool:
    """Whether the rows last as long as `rate_hz` says, though they may be stamped in bursts."""
    known = np.flatnonzero(np.isfinite(time_s))
    if len(known) < 2:
        return False
    counted_s = (known[-1] - known[0]) / rate_hz
    return bool(abs((time_s[known[-1]] - time_s[known[0]]) / counted_s - 1) <= _RATE_TOLERANCE)


def _rows_with_signal(values: Floats) -> Ints:
    """The rows in which some signal has a value."""
    return np.flatnonzero(np.isfinite(values).any(axis=0))


def _check_speed(name: str, speed: Pick | None, speed_mps: Floats | None) -> None:
    """Refuse a speed that is mostly impossible, unless the user vouched for its unit."""
    if speed is None or speed_mps is None or speed.unit_given:
        return
    known = np.abs(speed_mps[np.isfinite(speed_mps)])
    if 2 * np.count_nonzero(known > MAX_SPEED_MPS) > len(known):
        raise RailsiftError(
            f"{name}: {speed.name}, read in {speed.unit_text}, gives "
            f"{float(np.median(known)) * KMH_PER_MPS:.4g} km/h, which no train reaches; "
            f"{unit_remedy('speed', speed.column)}."
        )


def _check_rate(name: str, time: Pick | Clock | None, rate_hz: float | None) -> None:
    if isinstance(time, Pick) and rate_hz is None:
        raise RailsiftError(
            f"{name}: {time.name} does not rise from row to row; "
            "put the rows in order of time, "
            f"or use {option('rate_hz', 'HZ')} to count samples instead."
        )
    if rate_hz is None or MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        return
    cause, remedy = "the file states", f"use {option('rate_hz', 'HZ')} if that is wrong"
    if isinstance(time, Pick):
        cause = f"{time.name}, read in {time.unit_text}, gives"
        remedy = f"{unit_remedy('time', time.column)}, or {option('rate_hz', 'HZ')}"
    raise RailsiftError(
        f"{name}: {cause} a sample rate of {rate_hz:.6g} Hz, outside the limits of "
        f"{MIN_RATE_HZ:g} to {MAX_RATE_HZ:,.0f} Hz; {remedy}."
    )


def _check_distance(
    name: str, plan: Plan, travel: Travel, rate_hz: float | None
) -> tuple[str, ...]:
    """Refuse a distance that fails or is in the wrong unit. A unit that was given gets a note."""
    distance = plan.distance
    if distance is None:
        return ()
    spacing_m, speed_mps = travel.spans()
    if not len(spacing_m):
        if rate_hz and travel.speed_sum / rate_hz > _STALL_M:
            raise RailsiftError(
                f"{name}: {distance.name} stands still while the train moves; "
                f"use {option('distance', 'none')} to work from time and speed."
            )
        return ()
    problem = _distance_unit_problem(spacing_m, speed_mps, rate_hz)
    if problem is None:
        return ()
    cause = f"{name}: {distance.name}, read in {distance.unit_text}, {problem}"
    if distance.unit_given:
        return (f"{cause}; positions follow {distance.name}.",)
    speed_remedy = f", or mend the unit of {option('speed')}" if plan.speed else ""
    raise RailsiftError(f"{cause}; {unit_remedy('distance', distance.column)}{speed_remedy}.")


def _distance_unit_problem(
    spacing_m: Floats, speed_mps: Floats, rate_hz: float | None
) -> str | None:
    """Say why the distance cannot be in the unit that it was read in, or None if it can."""
    moving = speed_mps > 1.0
    if moving.any():
        implied_hz = float(np.median(speed_mps[moving] / spacing_m[moving]))
        if rate_hz is None and not MIN_RATE_HZ / 5 <= implied_hz <= MAX_RATE_HZ:
            return f"advances an impossible {np.median(spacing_m[moving]):.2g} m a sample"
        if rate_hz and not 1 / _MAX_DISTANCE_RATIO < rate_hz / implied_hz < _MAX_DISTANCE_RATIO:
            return f"advances {rate_hz / implied_hz:.3g} times as far as speed and time say"
        return None
    if np.isfinite(speed_mps).any() and np.median(spacing_m) < _SPACING_M[0]:
        return None  # Speed and distance agree that the train stands.
    usual_m, widest_m = np.percentile(spacing_m, [50, 90])
    if rate_hz and (widest_m * rate_hz < _CRAWL_MPS or usual_m * rate_hz > MAX_SPEED_MPS):
        return f"gives an impossible speed of {usual_m * rate_hz * KMH_PER_MPS:.3g} km/h"
    if not rate_hz and (widest_m < _SPACING_M[0] or usual_m > _SPACING_M[1]):
        return f"advances an impossible {usual_m:.2g} m a sample"
    return None
