"""The README's figures alone, in a few minutes."""

from pathlib import Path

import detection
import matched
import release


def run(data: Path | None) -> None:
    detection.false_alarms()
    if data is None:
        print("Skipped without --data: the yardstick and the real recording.")
    else:
        detection.yardstick(data / "yardstick")
        detection.real(data / "real")
    matched.run(data)
    release.run(data)
