"""Bytes to text."""

import codecs
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import chardet

from railsift.core.errors import RailsiftError
from railsift.core.remedies import option
from railsift.io.limits import MAX_SETUP_BYTES
from railsift.io.source import explained

# A few names above columns of figures are too little text to tell further code pages apart.
_DETECTED_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def encoding_of(path: Path | str, head: bytes) -> str:
    """Tell UTF-8, UTF-16 and Windows-1252 apart by a file's first bytes."""
    encoding = chardet.detect(head, include_encodings=_DETECTED_ENCODINGS)["encoding"]
    if encoding is None:
        raise RailsiftError(
            f"{path} is neither text nor a format that railsift knows; "
            "export it from the program that wrote it as CSV, MDF, TDMS or MATLAB."
        )
    return encoding


def check_encoding(encoding: str) -> None:
    """Refuse a name that is not one of Python's text encodings."""
    try:
        "0".encode(encoding)
    except (LookupError, ValueError):
        raise RailsiftError(
            f"{encoding!r} is not a text encoding; "
            f"give {option('encoding')} a name such as gbk, shift_jis, cp1250 or cp1251."
        ) from None


def to_utf8(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """The chunks of a text as UTF-8, which Arrow parses. A character may span two chunks."""
    if not codecs.lookup(encoding).name.startswith("utf-8"):
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding, errors="replace"))
    return (chunk.removeprefix(codecs.BOM_UTF8) for chunk in chunks)


def read_text(path: Path, max_bytes: int) -> str:
    """The whole of a small file."""
    with path.open("rb") as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise RailsiftError(
            f"{path} is over the limit of {max_bytes >> 20} MB for such a file; check the path."
        )
    text = content.decode(encoding_of(path, content), errors="replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path, what: str) -> dict[str, Any]:
    """Read a TOML file. `what` names it in a refusal, as in "a setup file"."""
    with explained(str(path), what):
        text = read_text(path, MAX_SETUP_BYTES)
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise RailsiftError(f"{path} is not valid TOML: {error}; mend that line.") from None
