"""Tile scans in order become messages, each as soon as it is certain. Memory stays flat."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic_core import to_json

from railsift.core.distance_signal import Flag
from railsift.core.events import Event
from railsift.core.findings import Finding
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.diagnosis.coverage import Gap, GapTracker
from railsift.diagnosis.roughness.sight import shortest_seen_m
from railsift.diagnosis.sensors import SENSOR_FAULTS, counted_findings, simultaneous_finding
from railsift.pipeline.merge import Merger
from railsift.pipeline.model import Model
from railsift.pipeline.provenance import railsift_version
from railsift.pipeline.result import sort_events, tabulate_events
from railsift.pipeline.scan import Scanner, TileScan
from railsift.preprocess.checks.cross_checks import CrossChecks
from railsift.preprocess.sensors.inspector import Inspector

Message = dict[str, Any]

_LASTING_FAULT_M = 10.0
"""A shorter fault, such as one garbled line, is only listed as not assessed."""
_LASTING_MISFIT_M = 300.0
"""A response may not fit at the very start of a run, for want of track."""
_POLYGON_EVERY_M = 5000.0
"""Over less track, a long corrugation could pass for a wheel's own wear."""


class MessageBuilder:
    def __init__(
        self,
        recording: Recording,
        model: Model,
        scanner: Scanner,
        inspector: Inspector,
        checks: CrossChecks,
    ) -> None:
        self._recording, self._model = recording, model
        self._scanner, self._inspector, self._checks = scanner, inspector, checks
        self._direction = recording.direction
        self._merger = Merger(scanner, model, direction=self._direction)
        self._coverage: GapTracker | None = None
        self._told: set[tuple[str, str | None]] = set()
        self._told_faults: dict[int, int] = {}
        """By channel, where the last fault that was told began."""
        self._reached: int | None = None
        self._run = self._rail_assessed = self._events = 0
        self._told_totals = self._totals()
        """They count a tile once all its messages are out."""

    def start(self, feed: str | None) -> Message:
        recording, model, scanner = self._recording, self._model, self._scanner
        return _message(
            "start",
            input=recording.name,
            feed=feed,
            railsift_version=railsift_version(),
            detector=model.settings.detector,
            false_alarms_per_100km=model.settings.false_alarms_per_100km,
            model_speeds_kmh=model.calibration.speeds_kmh,
            rate_hz=recording.rate_hz,
            channels=scanner.arrangement.described(scanner.step_m),
            notes=[*recording.notes, *filter(None, [model.extrapolation])],
        )

    def feed(self, tile_scan: TileScan) -> Iterator[Message]:
        self._coverage = self._coverage or GapTracker(self._scanner.arrangement, tile_scan.start)
        ended = self._coverage.feed(tile_scan.coverage)
        lap, before = self._scanner.samples(_POLYGON_EVERY_M), self._run
        self._run += tile_scan.stop - tile_scan.start
        self._rail_assessed += tile_scan.coverage.rail_samples
        events = self._merger.feed(tile_scan)
        messages = [
            *self._events_of(events),
            *self._wheels(all_kinds=self._run // lap > before // lap),
            *self._faults([*ended, *self._coverage.open.items()]),
            *self._checked(),
            *self._once("sensor", self._merger.lateral.findings(_LASTING_FAULT_M)),
            *self._once("sensor", [*self._merger.sight.findings(_LASTING_MISFIT_M)]),
            *self._once("sensor", counted_findings(self._inspector, self._recording.channels)),
            *(self._not_assessed(*found) for found in ended),
        ]
        while self._merger.doubts.simultaneous_m:
            place_m = self._merger.doubts.simultaneous_m.pop(0)
            finding = asdict(simultaneous_finding([place_m]))
            messages.append(_message("sensor", **finding, position_m=round(place_m, 3)))
        self._reached = tile_scan.stop
        yield from messages
        self._told_totals = self._totals()

    def finish(self, failure: Exception | None) -> list[Message]:
        ended = self._coverage.finish() if self._coverage else []
        counted = self._checks.findings()
        counted += counted_findings(self._inspector, self._recording.channels)
        counted += [*self._merger.lateral.findings(), *self._merger.sight.findings()]
        events = self._merger.finish()
        return [
            *self._events_of(events),
            *self._wheels(all_kinds=True),
            *self._checked(),
            *(self._not_assessed(*found) for found in ended),
            _message(
                "end", **self._totals(), sensor_findings=counted, error=failure and str(failure)
            ),
        ]

    def heartbeat(self) -> Message:
        """May be called from another thread."""
        latest = self._inspector.latest
        if latest is None:
            return _message("heartbeat")
        flags = zip(self._recording.channels, latest.flags[:, 0], strict=True)
        blind = {channel.name: Flag(flag).reason for channel, flag in flags if flag >= Flag.MISSING}
        some = "partly assessing" if len(blind) < len(latest.flags) else "not assessing"
        speed_mps = float(latest.speed_mps[0])
        shortest_m = shortest_seen_m(self._recording, self._scanner, self._merger.sight, speed_mps)
        return _message(
            "heartbeat",
            status=some if blind else "assessing",
            blind=blind,
            position_m=round(self._direction * float(latest.position_m[0]), 1),
            speed_kmh=round(speed_mps * KMH_PER_MPS, 1),
            outside_model_speeds=self._model.is_far_outside(latest.speed_mps * KMH_PER_MPS)[0],
            shortest_seen_m=round(shortest_m, 3),
            **self._told_totals,
        )

    def _totals(self) -> Message:
        km, rails = self._scanner.step_m / 1000, len(self._scanner.arrangement.rails)
        return {
            "scanned_to_m": None if self._reached is None else self._position_m(self._reached),
            "km": round(self._run * km, 4),
            "km_assessed": round(self._rail_assessed * km / rails, 4),
            "no_corrugation_search_m": round(self._merger.unsearched_m),
            "events": self._events,
        }

    def _position_m(self, index: int) -> float:
        return round(self._direction * index * self._scanner.step_m, 3)

    def _events_of(self, events: list[Event]) -> list[Message]:
        if not events:
            return []
        self._events += len(events)
        rows = tabulate_events(sort_events(events)).to_dict("records")
        rows.sort(key=lambda row: self._direction * row["position_m"])
        return [_message("event", **{str(name): row[name] for name in row}) for row in rows]

    def _wheels(self, *, all_kinds: bool) -> list[Message]:
        """A flat is reported as soon as it shows, and other wheel faults only if `all_kinds`."""
        wheels, findings = self._merger.wheels, []
        for wheel, channel in enumerate(self._recording.channels):
            flat = ("wheel flat", channel.name)
            if not wheels.shows_flat(wheel):
                # Impacts that turned out to be the rail's must not silence a later, real flat.
                self._told.discard(flat)
            if flat not in self._told and (all_kinds or wheels.shows_flat(wheel)):
                findings += wheels.diagnose(wheel)
        return self._once("wheel", findings)

    def _checked(self) -> list[Message]:
        """A finding about position is told when it arises, and again if it becomes a doubt.

        A finding about an event is told each time, with its place.
        """
        findings = self._checks.findings()
        for finding in findings:
            if finding.doubt and (f"doubt: {finding.kind}", None) not in self._told:
                self._told.add((f"doubt: {finding.kind}", None))
                self._told.discard((finding.kind, finding.channel))
        return self._once("sensor", findings) + [
            _message(
                "sensor" if found.doubt else "wheel",
                **asdict(found),
                position_m=found.figures["first_m"],
            )
            for found in self._merger.take_doubts()
        ]

    def _once(self, type: str, findings: list[Finding]) -> list[Message]:
        new = [finding for finding in findings if (finding.kind, finding.channel) not in self._told]
        self._told.update((finding.kind, finding.channel) for finding in new)
        return [_message(type, **asdict(finding)) for finding in new]

    def _faults(self, gaps: list[tuple[int, Gap]]) -> list[Message]:
        """A sensor's fault is told when it begins, as it may never end."""
        messages, lasting = [], self._scanner.samples(_LASTING_FAULT_M)
        for channel, gap in gaps:
            is_fault = gap.cause in SENSOR_FAULTS and gap.stop - gap.start >= lasting
            if is_fault and self._told_faults.get(channel) != gap.start:
                self._told_faults[channel] = gap.start
                name, place_m = self._recording.channels[channel].name, self._position_m(gap.start)
                text = f"{name}: not assessed from {place_m:,.0f} m on ({gap.cause.reason})."
                finding = asdict(Finding(gap.cause.reason, text, name))
                messages.append(_message("sensor", **finding, position_m=place_m))
        return messages

    def _not_assessed(self, channel: int, gap: Gap) -> Message:
        wheel = self._recording.channels[channel]
        start_m, end_m = gap.ends_m(self._scanner.step_m, self._direction)
        return _message(
            "not_assessed",
            channel=wheel.name,
            rail=wheel.rail,
            start_m=start_m,
            end_m=end_m,
            reason=gap.cause.reason,
        )


def _message(type: str, /, **fields: Any) -> Message:
    """Only what JSON can hold: no NaN, and no NumPy."""
    text = to_json({"type": type, **fields}, inf_nan_mode="null", fallback=np.generic.item)
    return dict(json.loads(text))
