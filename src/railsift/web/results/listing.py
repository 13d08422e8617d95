"""What the list of results says of each, read from summary.json and events.csv."""

import csv
import json
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from railsift.core.errors import RailsiftError
from railsift.core.settings.severity import SEVERITIES


@dataclass(frozen=True)
class Figures:
    """Only documented parts of summary.json are read, which every release has written."""

    input: str
    sha256: tuple[str, ...]
    quantity: str
    train: str | None
    detector: str
    rate: float
    start_m: float
    km: float
    share_assessed: float
    doubts: int
    events: int
    severities: dict[str, int] | None = None
    """None if events.csv is gone, or has been saved in another form since."""

    @classmethod
    def of(cls, summary: dict[str, Any], severities: dict[str, int] | None = None) -> Self:
        settings = summary["settings"]
        findings = (*summary["wheel_findings"], *summary["sensor_findings"])
        return cls(
            input=summary["input"]["name"],
            sha256=tuple(summary["input"]["sha256"]),
            quantity=summary["quantity"],
            train=settings.get("vehicle", {}).get("name"),
            detector=settings["detector"],
            rate=settings["false_alarms_per_100km"],
            start_m=summary["start_m"],
            km=summary["km"],
            share_assessed=summary["share_assessed"],
            doubts=sum(finding.get("doubt", False) for finding in findings),
            events=summary["events"],
            severities=severities,
        )


def read_figures(summary_file: Path, events_file: Path) -> Figures:
    try:
        stat = summary_file.stat()
        return _read_figures(summary_file, events_file, (stat.st_mtime_ns, stat.st_ino))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise RailsiftError(f"{summary_file} is damaged; scan the recording again.") from error


@lru_cache(4096)
def _read_figures(summary_file: Path, events_file: Path, _version: tuple[int, int]) -> Figures:
    summary = json.loads(summary_file.read_bytes())
    return Figures.of(summary, _count_severities(events_file, summary["events"]))


def _count_severities(events_file: Path, events: int) -> dict[str, int] | None:
    """The counts are given only if they add up, so that an edited table cannot hide a defect."""
    try:
        with events_file.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            column = next(rows).index("severity")
            counts = Counter(row[column] for row in rows)
    except (OSError, ValueError, IndexError, StopIteration, csv.Error):
        return None
    known: dict[str, int] = {severity: counts[severity] for severity in SEVERITIES}
    return known if sum(known.values()) == events else None
