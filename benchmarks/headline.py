"""The README's figures for single runs, in a few minutes. `change` has those for lines."""

from pathlib import Path

import detection
import release
import shape


def run(data: Path | None) -> None:
    detection.false_alarms()
    shape.depths(shape.SEEDS)
    if data is None:
        print("Skipped without --data: the yardstick.")
    else:
        detection.yardstick(data / "yardstick")
    release.run(data)
