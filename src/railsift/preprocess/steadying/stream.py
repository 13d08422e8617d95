"""Pass a good speed or distance on as it is, and send any other run through the steadier."""

from collections.abc import Iterator

from railsift.core.recording import Packet, Recording
from railsift.preprocess.position.axes import AxisChecker, check_axes
from railsift.preprocess.position.motion_log import MotionLog
from railsift.preprocess.position.movement import AxisReadings, LogEntry
from railsift.preprocess.steadying.grading import SpeedGrader


def steady_axes(
    recording: Recording, log: MotionLog, *, live: bool
) -> Iterator[tuple[Packet, AxisReadings, AxisChecker, bool, list[LogEntry]]]:
    """What `check_axes` gives, with a better speed where it needs one, and entries for the log."""
    checked = check_axes(recording, live=live)
    grader = steadier = None
    for packet, readings, checker, last in checked:
        if readings.counter or not checker.timed:
            yield packet, readings, checker, last, []
            continue
        rows_a_second = max(round(checker.rate_hz), 1)
        if steadier is None:
            row: int | None = 0
            if packet.speed_mps is not None and recording.speed_source == "channel":
                grader = grader or SpeedGrader(rows_a_second)
                row = grader.find_poor_row(packet.speed_mps, readings.speed_mps)
            if row is None or (last and row == len(packet)):
                yield packet, readings, checker, last, []
                continue
            # Importing this takes time, which a run with a good speed is spared.
            from railsift.preprocess.steadying.steadier import Steadier

            if row:
                yield packet[:row], _cut(readings, slice(row)), checker, False, []
            steadier = Steadier(recording, packet, rows_a_second)
            packet, readings = packet[row:], _cut(readings, slice(row, None))
        if settled := steadier.feed(packet, readings, last=last):
            packet, readings, entries = settled
            log.estimate = steadier.accuracy.describe()
            yield packet, readings, checker, last, entries


def _cut(readings: AxisReadings, rows: slice) -> AxisReadings:
    return AxisReadings(readings.elapsed_s[rows], readings.speed_mps[rows], None)
