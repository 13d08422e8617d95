"""The .raw and .dat files of imc STUDIO and FAMOS, through imctermite3, which maps the file."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from railsift.core.arrays import Floats
from railsift.core.extras import require
from railsift.io.formats.series import Series, series_source
from railsift.io.source import BLOCK_ROWS, Source

_EPOCH_S = datetime(1980, 1, 1, tzinfo=UTC).timestamp()
"""imc counts the time of a trigger from this moment, on the logger's own clock."""

_TRIAL = """
import sys, imctermite
file = imctermite.ImcTermite(bytes.fromhex(sys.argv[1]))
for channel in file.get_channels_metadata():
    if channel.kind == "numeric" and channel.sample_count:
        next(file.iter_channel_numpy(channel.uuid, start_index=channel.sample_count - 1))
"""
_TRIAL_S = 300.0


def open_source(path: Path) -> Source:
    require("imc", "imctermite", package="imctermite3", what=f"{path}, an imc file,")
    from imctermite import ImcTermite

    # On Windows the library calls CreateFileA, which takes a path in the system's code page.
    name = str(path).encode("mbcs") if os.name == "nt" else os.fsencode(path)

    _try_in_own_process(name)

    def read(channel: str, part: str) -> Iterator[Floats]:
        # The file is opened for each reading, since Windows locks one that stays mapped.
        chunks = ImcTermite(name).iter_channel_numpy(channel, part == "x", BLOCK_ROWS)
        return (chunk["x"] if part == "x" else chunk["y"] for chunk in chunks)

    channels = ImcTermite(name).get_channels_metadata()
    series = [
        Series(
            channel.name,
            channel.y_unit.strip('"'),  # imc STUDIO writes a unit in quotes.
            channel.sample_count,
            channel.x_unit.strip('"'),
            channel.x_offset,
            channel.x_step_width if channel.dimension == 1 else None,
            partial(read, channel.uuid),
            _EPOCH_S + channel.absolute_trigger_time,
        )
        for channel in channels
        if channel.kind == "numeric"
    ]
    source = series_source(str(path), "imc", series, len(channels) - len(series))
    if len({one.origin_s for one in series}) > 1:  # The library drops the fraction of a second.
        note = f"{path}: its channels were triggered at different times, known to a second only."
        return replace(source, notes=(*source.notes, note))
    return source


def _try_in_own_process(name: bytes) -> None:
    """Open the file and read each channel's last sample, where a failure does no harm.

    A damaged key can crash the library's process. Of a cut file it only prints a warning.
    """
    trial = subprocess.run(
        [sys.executable, "-P", "-c", _TRIAL, name.hex()],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_TRIAL_S,
    )
    if unsupported := re.search(rb"unsupported [ -~]+", trial.stderr):
        raise ValueError(unsupported[0].decode())
    if trial.returncode or trial.stdout:
        raise ValueError("it ends inside a key" if trial.stdout else "its keys are broken")
