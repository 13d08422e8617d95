"""ASAM MDF 2 to 4, through asammdf."""

import gc
import io
import logging
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from asammdf import MDF
from numpy.typing import NDArray

from railsift.core.errors import RailsiftError
from railsift.io.formats.mdf.recovery import PatchedFile, Patches, find_patches, is_unfinalised
from railsift.io.source import BLOCK_ROWS, Axis, Block, Column, Source, make_labels_unique
from railsift.io.text.dates import parse_moment

logging.getLogger("asammdf").setLevel(logging.CRITICAL + 1)  # It prints what it also raises.

_SYNC_TIME, _SYNC_DISTANCE = 1, 3
_MASTERS: dict[int, tuple[Axis, str]] = {
    _SYNC_TIME: ("time", "s"),
    _SYNC_DISTANCE: ("distance", "m"),
}
_NUMBER_TYPES = {True: range(6), False: (0, 1, 2, 3, *range(9, 17))}  # In MDF 4, and before it.
_VIRTUAL_TYPES = (3, 6)
_ALL_INVALID = 0x01
_MAX_BLOCK_BYTES = 2**25
# asammdf evaluates a formula as Python, so only plain arithmetic may reach it.
_ARITHMETIC = re.compile(r"(?!.*\*\s*\*)(?:X1?|\d[eE]|[\d\s.+\-*/()]){1,200}", re.DOTALL)


def open_source(path: Path) -> Source:
    notes = []
    patches = find_patches(path) if is_unfinalised(path) else {}
    if patches:
        notes.append(f"{path} was not finalised by its logger; it is read as far as it goes.")
    columns: list[Column] = []
    with _open_mdf(path, patches) as mdf:
        for number, group in enumerate(mdf.groups):
            stored, declared = _count_records(group), group.channel_group.cycles_nr
            if stored < declared:
                notes.append(
                    f"{path} is cut short: group {number} has {stored:,} of {declared:,} samples."
                )
            columns += _list_columns(mdf, number)
        format = f"MDF {mdf.version}"
        time_zero = _start_time(mdf)
    unique, blocks = make_labels_unique(str(path), columns), partial(_read_blocks, path, patches)
    return Source(str(path), format, unique, blocks, tuple(notes), time_zero=time_zero)


class _SeekLimitedFile(io.BufferedReader):
    """A file that stops asammdf from following a ring of damaged links for ever."""

    seeks_left = 0.0

    def seek(self, offset: int, whence: int = 0, /) -> int:
        self.seeks_left -= 1
        if self.seeks_left < 0:
            raise ValueError("its blocks link to each other in a ring")
        return super().seek(offset, whence)


@contextmanager
def _open_mdf(path: Path, patches: Patches) -> Iterator[Any]:
    """Open the file for asammdf, which given a path would map it and read channels whole."""
    with ExitStack() as stack:
        raw = PatchedFile(path, patches) if patches else io.FileIO(path)
        file = stack.enter_context(_SeekLimitedFile(raw))
        file.seeks_left = 10_000 + min(path.stat().st_size, 2**24)
        mdf = stack.enter_context(_load_quietly(file))
        file.seeks_left = np.inf
        if patches:  # The patches leave the records uncounted.
            for group in mdf.groups:
                group.channel_group.cycles_nr = _count_records(group)
        yield mdf


def _load_quietly(file: Any) -> Any:
    """Open quietly: asammdf prints tracebacks, and a half-made file fails again when collected."""
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    try:
        with redirect_stdout(io.StringIO()):
            try:
                return MDF(file, process_bus_logging=False, use_display_names=False)
            except Exception as error:
                cause = "a part is missing" if "seek" in str(error) else str(error)
            gc.collect()
        raise ValueError(cause)
    finally:
        sys.unraisablehook = hook


def _start_time(mdf: Any) -> datetime | None:
    header = mdf.header
    if mdf.version >= "4":
        try:
            moment: datetime = header.start_time
        except ValueError:  # The offset of its time zone is a day or more.
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    # Here asammdf's `start_time` gives the present moment for a header that it cannot read.
    day, time = (text.decode("latin-1").strip("\0") for text in (header.date, header.time))
    written = parse_moment(f"{day.replace(':', '.')} {time}")
    fraction = timedelta(microseconds=getattr(header, "abs_time", 0) % 10**9 // 1000)
    return written + fraction if written else None


def _record_bytes(group: Any) -> int:
    flags = 0 if group.uses_ld else getattr(group.channel_group, "invalidation_bytes_nr", 0)
    return int(group.channel_group.samples_byte_nr + flags)


def _count_records(group: Any) -> int:
    """The records that the file really holds."""
    stored = sum(block.original_size for block in group.data_blocks)
    return int(min(group.channel_group.cycles_nr, stored // max(_record_bytes(group), 1)))


def _list_columns(mdf: Any, number: int) -> Iterator[Column]:
    group, is_v4 = mdf.groups[number], mdf.version >= "4"
    # In column storage, groups share the master of another.
    master_group = mdf.virtual_groups_map.get(number, number)
    folder = getattr(group.channel_group, "acq_name", "") or f"group{number}"
    for index, channel in enumerate(group.channels):
        if channel.data_type not in _NUMBER_TYPES[is_v4] or group.channel_dependencies[index]:
            continue
        stated = (getattr(channel, "unit", ""), getattr(channel.conversion, "unit", ""))
        units = tuple(
            u.decode("latin-1").strip(" \0") if isinstance(u, bytes) else u for u in stated
        )
        axis = None
        if index == mdf.masters_db.get(number):
            axis, standard = _MASTERS.get(channel.sync_type if is_v4 else _SYNC_TIME, (None, ""))
            units = units if any(units) else (standard,)
        key = (number, index)
        yield Column(
            channel.name, key, units, _count_records(group), master_group, folder, axis=axis,
            comment=channel.comment,
        )  # fmt: skip


def _read_blocks(path: Path, patches: Patches, columns: Sequence[Column]) -> Iterator[Block]:
    with _open_mdf(path, patches) as mdf:
        for column in columns:
            _check_channel(path, mdf, *column.key)
        groups = {column.key[0]: mdf.groups[column.key[0]] for column in columns}
        total = min(map(_count_records, groups.values()))
        widest = max(1, *map(_record_bytes, groups.values()))
        step = max(min(BLOCK_ROWS, _MAX_BLOCK_BYTES // widest), 1)
        mdf.configure(read_fragment_size=step * widest)
        for start in range(0, total, step):
            count = min(step, total - start)
            # One read of the records serves every channel; the public calls read them for each.
            records = {
                number: next(mdf._mdf._load_data(group, record_offset=start, record_count=count))
                for number, group in groups.items()
            }
            rows = range(start, start + count)
            block = [_decode_samples(mdf, c.key, records[c.key[0]], rows) for c in columns]
            getattr(mdf._mdf, "_invalidation_cache", {}).clear()
            if any(len(values) != count for values in block):
                raise ValueError(f"samples are missing from {start:,} on")
            yield block


def _decode_samples(mdf: Any, key: tuple[int, int], records: Any, rows: range) -> NDArray[Any]:
    """The physical values of one channel in `records`, with NaN for those marked invalid."""
    number, index = key
    channel, is_v4 = mdf.groups[number].channels[index], mdf.version >= "4"
    if is_v4 and channel.flags & _ALL_INVALID:  # asammdf takes this flag for a bit in each record.
        return np.full(len(rows), np.nan)
    raw, invalid = mdf.get(
        group=number, index=index, data=records, raw=True, samples_only=True,
        ignore_invalidation_bits=True,
    )  # fmt: skip
    if is_v4 and channel.channel_type in _VIRTUAL_TYPES:
        # Its raw value is the record's number, which asammdf miscounts past the first block.
        raw = np.arange(rows.start, rows.stop, dtype=np.float64)
    conversion = channel.conversion
    with np.errstate(all="ignore"):
        values: NDArray[Any] = conversion.convert(raw) if conversion else raw
        if values.dtype.kind not in "fiub":  # Texts such as "not available" stand for no value.
            values = np.array(
                [v if isinstance(v, int | float) else np.nan for v in values.tolist()]
            )
        return values if invalid is None else np.where(invalid, np.nan, values)


def _check_channel(path: Path, mdf: Any, number: int, index: int) -> None:
    """Refuse a channel that lies outside its record, or whose conversion could run code."""
    group = mdf.groups[number]
    channel = group.channels[index]
    if mdf.version < "4":
        start = channel.start_offset + 8 * getattr(channel, "additional_byte_offset", 0)
    else:
        virtual = channel.channel_type in _VIRTUAL_TYPES
        start = 0 if virtual else 8 * channel.byte_offset + channel.bit_offset
    if start + channel.bit_count > 8 * group.channel_group.samples_byte_nr:
        raise ValueError(f"{channel.name} lies outside its record")
    pending = [channel.conversion]
    while pending:
        conversion = pending.pop()
        formula = getattr(conversion, "formula", "")
        formula = formula.decode("latin-1") if isinstance(formula, bytes) else formula
        if formula and not _ARITHMETIC.fullmatch(formula.strip(" \0")):
            raise RailsiftError(
                f"{path}: {channel.name} is converted by a formula that is more than + - * /, "
                "which railsift does not run; export the channel in physical values."
            )
        pending += getattr(conversion, "referenced_blocks", {}).values()
