"""Bytes to text."""

import tomllib
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from railsift.core.errors import RailsiftError
from railsift.io.limits import MAX_SETUP_BYTES
from railsift.io.source import explained


def encoding_of(path: Path | str, head: bytes) -> str:
    """Tell UTF-8, UTF-16 and Windows-1252 apart by a file's first bytes."""
    # Columns of figures look like noise to the library, so no amount of noise rules a text out.
    matches = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    # Bytes are hardly ever valid UTF-8 by chance, yet the library may like them better as cp1252.
    match = next(
        (candidate for candidate in matches if candidate.encoding == "utf_8"), matches.best()
    )
    if match is None or "\0" in str(match)[:256]:
        raise RailsiftError(
            f"{path} is neither text nor a format that railsift knows; save it as UTF-8 text."
        )
    return match.encoding


def read_text(path: Path, max_bytes: int) -> str:
    """The whole of a small file."""
    with path.open("rb") as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise RailsiftError(
            f"{path} is over the limit of {max_bytes >> 20} MB for such a file; check the path."
        )
    text = content.decode(encoding_of(path, content))
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path, what: str) -> dict[str, Any]:
    """Read a TOML file. `what` names it in a refusal, as in "a setup file"."""
    with explained(str(path), what):
        text = read_text(path, MAX_SETUP_BYTES)
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise RailsiftError(f"{path} is not valid TOML: {error}; mend that line.") from None
