"""NI TDMS, through npTDMS."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from nptdms.scaling import get_scaling
from numpy.typing import NDArray

from railsift.core.errors import RailsiftError
from railsift.io.source import (
    BLOCK_ROWS,
    Block,
    Clock,
    Column,
    Source,
    make_labels_unique,
    to_seconds,
)
from railsift.io.text.dates import from_unix_time

log_manager.set_level(logging.CRITICAL + 1)  # What it warns of becomes a note.

_NO_DATE = np.datetime64("1904-01-02")  # LabVIEW's epoch stands for "no start time".
_SCALE_TYPE = re.compile(r"NI_Scale\[\d+\]_Scale_Type")


def open_source(path: Path) -> Source:
    with _open_tdms(path) as file:
        status = file.file_status
        last_chunks = status.channel_statuses or {}
        columns = []
        for channel in (channel for group in file.groups() for channel in group.channels()):
            if not len(channel) or channel.dtype.kind not in "fiuM":
                continue
            last = last_chunks.get(channel.path)
            # Channels that a cut left unequal still share their rows.
            intended_samples = len(channel) + (
                last.expected_length - last.read_length if last else 0
            )
            columns.append(_describe_channel(channel, intended_samples))
        started = _start_time(file)
    notes: tuple[str, ...] = ()
    if status.incomplete_final_segment or last_chunks:
        notes = (f"{path} is cut short; it is read as far as all its channels go.",)
    unique = make_labels_unique(str(path), columns)
    return Source(str(path), "TDMS", unique, partial(_read_blocks, path), notes, started=started)


def _start_time(file: Any) -> datetime | None:
    """The earliest `wf_start_time`. It dates a file whose signal has no waveform timing."""
    channels = (channel for group in file.groups() for channel in group.channels())
    starts = (np.asarray(channel.properties.get("wf_start_time")) for channel in channels)
    moments = (
        from_unix_time(float(to_seconds(start))) for start in starts if start.dtype.kind == "M"
    )
    return min(filter(None, moments), default=None)


@contextmanager
def _open_tdms(path: Path) -> Iterator[Any]:
    # Given a path, npTDMS trusts the index file beside it, which may be stale.
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        yield file


def _describe_channel(channel: Any, intended_samples: int) -> Column:
    properties = channel.properties
    clock = None
    # An increment of 1 is what LabVIEW writes for data that have no timing.
    if 0 < (period_s := float(properties.get("wf_increment", 1))) != 1 or (
        period_s == 1 and properties.get("wf_start_time", _NO_DATE) > _NO_DATE
    ):
        start = np.asarray(properties.get("wf_start_time", _NO_DATE))
        start_s = float(to_seconds(start)) if start.dtype.kind == "M" and start > _NO_DATE else 0.0
        clock = Clock(period_s, start_s + float(properties.get("wf_start_offset", 0)))
    if properties.get("wf_xunit_string", "s") not in ("s", ""):
        clock = None
    is_time = channel.dtype.kind == "M"
    stated = (properties.get(key) for key in ("unit_string", "NI_UnitDescription", "unit", "Unit"))
    unit = "s" if is_time else next((str(unit) for unit in stated if unit), "")
    return Column(
        channel.name, (channel.group_name, channel.name), (unit,), len(channel),
        (intended_samples, clock), channel.group_name, clock, "time" if is_time else None,
    )  # fmt: skip


def _read_blocks(path: Path, columns: Sequence[Column]) -> Iterator[Block]:
    with _open_tdms(path) as file:
        for group, name in (column.key for column in columns):
            _check_scale(path, file[group][name], file[group], file)
        streams = [
            _join_small_chunks(file[group][name]) for group, name in (c.key for c in columns)
        ]
        heads = [np.empty(0)] * len(streams)
        while True:
            pairs = zip(heads, streams, strict=True)
            heads = [head if len(head) else next(stream, head) for head, stream in pairs]
            if not (count := min(*map(len, heads), 2 * BLOCK_ROWS)):
                return
            yield [to_seconds(head[:count]) for head in heads]
            heads = [head[count:] for head in heads]


def _check_scale(path: Path, channel: Any, *owners: Any) -> None:
    """Refuse a scale that npTDMS does not know, for which it would give the raw values."""
    for properties in (item.properties for item in (channel, *owners)):
        if get_scaling(properties, {}, {}):
            return
        types = [str(value) for key, value in properties.items() if _SCALE_TYPE.match(key)]
        is_applied = properties.get("NI_Scaling_Status") == "scaled"
        if types and not is_applied and properties.get("NI_Number_Of_Scales") != 0:
            raise RailsiftError(
                f"{path}: {channel.name} holds raw values with a scale that railsift cannot apply "
                f"({', '.join(types)!r}); export the channel in scaled values."
            )


def _join_small_chunks(channel: Any) -> Iterator[NDArray[Any]]:
    """The file's own chunks, joined only where they are too small to be worth a packet each."""
    pending: list[NDArray[Any]] = []
    count = 0
    for chunk in channel.data_chunks():
        pending.append(chunk[:])
        count += len(pending[-1])
        if count >= BLOCK_ROWS or len(pending[-1]) >= BLOCK_ROWS // 4:
            yield np.concatenate(pending) if len(pending) > 1 else pending[0]
            pending, count = [], 0
    if count:
        yield np.concatenate(pending)
