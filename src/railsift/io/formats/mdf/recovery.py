"""An MDF 4 file that its logger never closed, shown as it would have been once finalised.

asammdf can finalise a copy of such a file, but never returns from a chain of data lists. So the few
numbers that a logger writes last are worked out here, and laid over the file while it is read.
The layout of the blocks is that of `asammdf.blocks.v4_blocks`.
"""

import io
import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Patches = dict[int, bytes]
"""The bytes to read in place of the file's own, by their address."""

_FLAGS_ADDRESS, _HEADER_ADDRESS = 60, 64
_STALE_LENGTH, _STALE_LIST = 0x04, 0x10
_BLOCK_HEADER_BYTES = 24
_BLOCK_START = re.compile(rb"##(?:AT|C[ACGHN]|D[GILTVZ]|EV|FH|HL|LD|MD|R[DIV]|S[DIR]|TX)\0{4}")
# asammdf reads no more records than a group declares, so each declares more than a file can hold.
_ENDLESS_RECORDS = 2**40


def is_unfinalised(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_HEADER_ADDRESS)
    flagged = any(start[_FLAGS_ADDRESS : _FLAGS_ADDRESS + 2])
    return start.startswith(b"UnFinMF") or (start[8:9] == b"4" and flagged)


def find_patches(path: Path) -> Patches:
    """Work out the flags, counts and lengths that the logger would have written on closing."""
    patches = {0: b"MDF     ", _FLAGS_ADDRESS: bytes(4)}
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[8:9] != b"4":
            return patches
        (flags,) = struct.unpack_from("<H", content, _FLAGS_ADDRESS)
        data_groups = list(_walk_chain(content, _read_links(content, _HEADER_ADDRESS)[0]))
        for data_group in data_groups:
            _, first_channel_group, data, *_ = _read_links(content, data_group)
            for channel_group in _walk_chain(content, first_channel_group):
                # The count of records follows the 8 bytes of the record ID.
                count_address = _body_address(content, channel_group) + 8
                patches[count_address] = struct.pack("<Q", _ENDLESS_RECORDS)
            if _block_id(content, data) == b"##HL":
                data = _read_links(content, data)[0]
            if _block_id(content, data) == b"##DL":
                # A block that no list names yet can be given to a group only if there is no other.
                takes_unlisted = bool(flags & _STALE_LIST) and len(data_groups) == 1
                data = _close_lists(content, data, takes_unlisted, patches)
            if _block_id(content, data) == b"##DT":
                (length,) = struct.unpack_from("<Q", content, data + 8)
                if flags & _STALE_LENGTH or data + length > len(content):
                    patches[data + 8] = struct.pack("<Q", _find_next_block(content, data) - data)
    return patches


class PatchedFile(io.RawIOBase):
    """A file that is only read, with `patches` in place of some of its bytes."""

    def __init__(self, path: Path, patches: Patches) -> None:
        self._file = io.FileIO(path)
        self._patches = patches

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0, /) -> int:
        return self._file.seek(offset, whence)

    def close(self) -> None:
        self._file.close()
        super().close()

    def readinto(self, buffer: Any, /) -> int:
        start = self._file.tell()
        count = self._file.readinto(buffer) or 0
        for address, patch in self._patches.items():
            first, last = max(address, start), min(address + len(patch), start + count)
            if first < last:
                buffer[first - start : last - start] = patch[first - address : last - address]
        return count


def _close_lists(
    content: mmap.mmap, first_list: int, takes_unlisted: bool, patches: Patches
) -> int:
    """End the last data list at its last block, and return the group's last block."""
    *earlier, last_list = _walk_chain(content, first_list)
    slots = _read_links(content, last_list)[1:]
    blocks = [address for address in slots if 0 < address <= len(content) - _BLOCK_HEADER_BYTES]
    listed = [
        block for address in earlier[-1:] for block in _read_links(content, address)[1:] if block
    ]
    while takes_unlisted and len(blocks) < len(slots):
        following = _find_next_block(content, max([last_list, *listed, *blocks]))
        if _block_id(content, following) not in (b"##DT", b"##DZ"):
            break
        blocks.append(following)
    patches[last_list + _BLOCK_HEADER_BYTES + 8] = struct.pack(f"<{len(blocks)}Q", *blocks)
    patches[_body_address(content, last_list) + 4] = struct.pack("<I", len(blocks))
    return [0, *listed, *blocks][-1]


def _block_id(content: mmap.mmap, address: int) -> bytes:
    is_whole = 0 < address <= len(content) - _BLOCK_HEADER_BYTES
    return content[address : address + 4] if is_whole else b""


def _read_links(content: mmap.mmap, address: int) -> tuple[int, ...]:
    if not _block_id(content, address).startswith(b"##"):
        raise ValueError("a part is missing")
    (count,) = struct.unpack_from("<Q", content, address + 16)
    return struct.unpack_from(f"<{count}Q", content, address + _BLOCK_HEADER_BYTES)


def _body_address(content: mmap.mmap, address: int) -> int:
    """The address of what follows a block's links."""
    return address + _BLOCK_HEADER_BYTES + 8 * len(_read_links(content, address))


def _walk_chain(content: mmap.mmap, address: int) -> Iterator[int]:
    """The blocks of a list in which each one's first link leads to the next."""
    seen = set()
    while address:
        if address in seen:
            raise ValueError("its blocks link to each other in a ring")
        seen.add(address)
        yield address
        address = _read_links(content, address)[0]


def _find_next_block(content: mmap.mmap, address: int) -> int:
    """Where the next block starts, always at a multiple of eight, or else where the file ends."""
    start = address + _BLOCK_HEADER_BYTES
    while match := _BLOCK_START.search(content, start):
        if match.start() % 8 == 0:
            return match.start()
        start = match.end()
    return len(content)
