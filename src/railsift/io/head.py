"""A look at the head of a run: its rate, its direction, and whether its units can be right."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.errors import RailsiftError
from railsift.core.recording import KMH_PER_MPS, Packet
from railsift.io.limits import MAX_RATE_HZ, MAX_SPEED_MPS, MIN_RATE_HZ
from railsift.io.picks import Pick, ask
from railsift.io.roles import Plan
from railsift.io.source import Axis, Clock

_FAR_ENOUGH_M = 50.0
_MARKS_PER_PACKET = 32
_DISAGREEMENT = 1.4  # Below the ratio of the two closest units, mph and km/h.
_CRAWL_MPS = MAX_SPEED_MPS / 1000  # No run in km, read as metres, seems faster.
_SPACING_M = (1e-4, 2.0)


@dataclass(frozen=True)
class Head:
    rate_hz: float | None
    direction: int
    """1 if the distance rises and -1 if it falls; 0 if there is none, or it does not move."""
    start_s: float | None
    start_m: float | None
    notes: tuple[str, ...]


def read_head(name: str, plan: Plan, packets: Iterator[Packet]) -> Head:
    """Read until every axis has shown values and the distance has moved, or to the end."""
    picks: dict[Axis, Pick | Clock | None]
    picks = {"time": plan.time, "speed": plan.speed, "distance": plan.distance}
    unseen = {role: pick for role, pick in picks.items() if pick}
    starts: dict[Axis, float] = {}
    rate_hz = 1 / plan.time.period_s if isinstance(plan.time, Clock) else None
    travel = _Travel()
    for packet in packets:
        axes = (packet.time_s, packet.speed_mps, packet.distance_m)
        for role, values in zip(picks, axes, strict=True):
            if role in unseen and values is not None and (known := np.isfinite(values)).any():
                starts[role] = float(values[known.argmax()])
                del unseen[role]
        if packet.time_s is not None and rate_hz is None:
            rate_hz = measured_rate_hz(packet.time_s)
        _check_speed(name, plan.speed, packet.speed_mps)
        travel.add(packet)
        timed = rate_hz is not None or plan.time is None
        if not unseen and timed and (plan.distance is None or travel.is_far(rate_hz)):
            break
    if not travel.samples:
        raise RailsiftError(f"{name} has no samples; check that the export finished.")
    for role, pick in unseen.items():
        if isinstance(pick, Pick):
            raise RailsiftError(
                f"{name}: {pick.name} has no numbers while the signal runs; "
                f"give --{role} another channel, or pass --{role} none to do without."
            )
    _check_rate(name, plan.time, rate_hz)
    notes = _check_distance(name, plan, travel, rate_hz)
    direction = int(np.sign(travel.moved_m()))
    return Head(rate_hz, direction, starts.get("time"), starts.get("distance"), notes)


def measured_rate_hz(time_s: Floats) -> float | None:
    """The rate of time stamps that may be rounded, repeated, missing or broken by jumps."""
    rows = _changes(time_s)
    # The first stamp may have begun before the first row.
    rows = rows[1:] if len(rows) > 2 else rows
    with np.errstate(all="ignore"):
        steps = np.diff(time_s[rows])
        if not len(steps) or not (typical := np.median(steps)) > 0:
            return None
        counts = np.diff(rows)
        even = (steps > 0) & (steps < 2.5 * typical * np.maximum(counts / np.median(counts), 1))
        return float(f"{counts[even].sum() / steps[even].sum():.6g}")


def _changes(values: Floats) -> Ints:
    """The rows at which a new value appears: there, a rounded or held value is exact."""
    rows = np.flatnonzero(np.isfinite(values))
    known = values[rows]
    return np.concatenate([rows[:1], rows[1:][known[1:] != known[:-1]]])


class _Travel:
    """The head of the run, cut into spans between changes of the distance."""

    def __init__(self) -> None:
        self.samples = 0
        self.speed_sum = 0.0
        self._marks = np.empty((4, 0))  # Row, distance, sum of speeds, count of speeds.
        self._speeds = 0

    def add(self, packet: Packet) -> None:
        if packet.distance_m is not None:
            rows = _changes(packet.distance_m)
            # A packet's first value is no change, but a short run has nothing better.
            rows = rows[1:] if len(rows) > 2 else rows
            rows = rows[:: len(rows) // _MARKS_PER_PACKET + 1]
            speed = np.full(len(packet), np.nan) if packet.speed_mps is None else packet.speed_mps
            sums = self.speed_sum + np.nancumsum(np.abs(speed).clip(max=1e6))
            counts = self._speeds + np.cumsum(np.isfinite(speed))
            distance = packet.distance_m[rows].clip(-1e15, 1e15)
            marks = [self.samples + rows, distance, sums[rows], counts[rows]]
            self._marks = np.hstack([self._marks, marks])
            self.speed_sum, self._speeds = float(sums[-1]), int(counts[-1])
        self.samples += len(packet)

    def spans(self) -> tuple[Floats, Floats]:
        """The metres a sample and the mean recorded speed of each span that moves."""
        rows, moves, sums, counts = np.diff(self._marks)
        with np.errstate(invalid="ignore"):
            return (np.abs(moves) / rows)[moves != 0], (sums / counts)[moves != 0]

    def moved_m(self) -> float:
        """The net movement, with jumps cut down to the size of ordinary spans."""
        moves = np.diff(self._marks[1])
        if not moves.any():
            return 0.0
        ordinary = np.percentile(np.abs(moves[moves != 0]), 80, method="lower")
        return float(moves.clip(-ordinary, ordinary).sum())

    def is_far(self, rate_hz: float | None) -> bool:
        by_speed_m = self.speed_sum / rate_hz if rate_hz else 0.0
        moved_m = abs(self.moved_m())
        return moved_m >= _FAR_ENOUGH_M or (moved_m > 0 and by_speed_m >= 10 * _FAR_ENOUGH_M)


def _check_speed(name: str, speed: Pick | None, speed_mps: Floats | None) -> None:
    if speed is None or speed_mps is None or speed.unit_given:
        return
    known = np.abs(speed_mps[np.isfinite(speed_mps)])
    if 2 * np.count_nonzero(known > MAX_SPEED_MPS) > len(known):
        raise RailsiftError(
            f"{name}: {speed.name}, read in {speed.unit_text}, gives "
            f"{float(np.median(known)) * KMH_PER_MPS:.4g} km/h, which no train reaches; "
            f"{ask('speed', speed.column)}."
        )


def _check_rate(name: str, time: Pick | Clock | None, rate_hz: float | None) -> None:
    if isinstance(time, Pick) and rate_hz is None:
        raise RailsiftError(
            f"{name}: {time.name} does not rise from row to row; "
            "put the rows in order of time, or pass --rate HZ to count samples instead."
        )
    if rate_hz is None or MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        return
    cause, remedy = "the file states", "pass --rate HZ if that is wrong"
    if isinstance(time, Pick):
        cause = f"{time.name}, read in {time.unit_text}, gives"
        remedy = f"{ask('time', time.column)}, or --rate HZ"
    raise RailsiftError(
        f"{name}: {cause} a sample rate of {rate_hz:.6g} Hz, outside the limits of "
        f"{MIN_RATE_HZ:g} to {MAX_RATE_HZ:,.0f} Hz; {remedy}."
    )


def _check_distance(
    name: str, plan: Plan, travel: _Travel, rate_hz: float | None
) -> tuple[str, ...]:
    distance = plan.distance
    if distance is None:
        return ()
    spacing_m, speed_mps = travel.spans()
    if not len(spacing_m):
        if rate_hz and travel.speed_sum / rate_hz > _FAR_ENOUGH_M:
            raise RailsiftError(
                f"{name}: {distance.name} stands still while the train moves; "
                "pass --distance none to work from time and speed."
            )
        return ()
    doubt = _doubt(spacing_m, speed_mps, rate_hz)
    if doubt is None:
        return ()
    cause = f"{name}: {distance.name}, read in {distance.unit_text}, {doubt}"
    if distance.unit_given:
        return (f"{cause}; positions follow {distance.name}.",)
    others = ", or mend the unit of --speed" if plan.speed else ""
    raise RailsiftError(f"{cause}; {ask('distance', distance.column)}{others}.")


def _doubt(spacing_m: Floats, speed_mps: Floats, rate_hz: float | None) -> str | None:
    """Why the distance cannot be in the unit that it was read in."""
    moving = speed_mps > 1.0
    if moving.any():
        implied_hz = float(np.median(speed_mps[moving] / spacing_m[moving]))
        if rate_hz is None and not MIN_RATE_HZ / 5 <= implied_hz <= MAX_RATE_HZ:
            return f"advances an impossible {np.median(spacing_m[moving]):.2g} m a sample"
        if rate_hz and not 1 / _DISAGREEMENT < rate_hz / implied_hz < _DISAGREEMENT:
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
