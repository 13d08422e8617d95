"""Formats that users have and railsift cannot read, each with the way to get one that it can."""

import zipfile
from pathlib import Path

from railsift.core.errors import RailsiftError
from railsift.io.source import explained

_UNPACK = "unpack it and give the recording inside"
_FROM_DEWESOFT = "open it in DewesoftX and export it as UFF, MATLAB or text"

# What it is, the remedy, how its files begin, and the suffixes that only it uses.
_FORMATS: tuple[tuple[str, str, tuple[bytes, ...], tuple[str, ...]], ...] = (
    (
        "catman's binary format",
        "open it in catman and export it as ASCII, MATLAB, UFF58 or MDF",
        tuple(version.to_bytes(2, "little") for version in range(5009, 5014)),
        (),
    ),
    (
        "Dewesoft's own format",
        _FROM_DEWESOFT,
        (b"MULTI_STREAM_FILE",),
        (".dxd", ".dxz", ".d7d", ".d7z"),
    ),
    (
        "Simcenter Testlab's own format",
        "export it from Testlab as UFF or WAV",
        (),
        (".ldsf", ".xdf"),
    ),
    ("DIAdem's TDM format", "save it from DIAdem as TDMS", (), (".tdm", ".tdx")),
    ("a Vector log of a bus", "export its decoded signals as MDF", (b"LOGG",), (".blf",)),
    ("a NumPy file", "load it in Python and pass the arrays by name", (b"\x93NUMPY",), (".npz",)),
    ("an Arrow or Feather file", "save it as Parquet", (b"ARROW1",), ()),
    ("an SQLite database", "export the table of samples as CSV", (b"SQLite format 3",), ()),
    ("a PDF document", "give the recording that it was made from", (b"%PDF-",), ()),
    (
        "compressed audio",
        "export the recording as WAV",
        (b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04"),
        (".mp3", ".m4a"),
    ),
    ("a zip archive", _UNPACK, (), (".zip",)),
    ("a 7-Zip archive", _UNPACK, (b"7z\xbc\xaf",), ()),
    ("a RAR archive", _UNPACK, (b"Rar!\x1a",), ()),
    ("a tar archive", _UNPACK, (), (".tar",)),
    ("compressed with gzip", _UNPACK, (b"\x1f\x8b\x08",), ()),
    (
        "compressed with bzip2, xz or Zstandard",
        _UNPACK,
        (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"),
        (),
    ),
)


def refuse_if_unreadable(path: Path, start: bytes) -> None:
    """Name the format of a file that would otherwise be taken for text or for a workbook."""
    suffix = path.suffix.lower()
    is_archive = start.startswith(b"PK\x03\x04") and _is_plain_zip(path)
    for name, remedy, beginnings, suffixes in _FORMATS:
        if (
            start.startswith(beginnings)
            or suffix in suffixes
            or (is_archive and ".zip" in suffixes)
        ):
            raise RailsiftError(f"{path} is {name}, which railsift cannot read; {remedy}.")


def _is_plain_zip(path: Path) -> bool:
    """The workbooks of Excel and LibreOffice are zip archives too."""
    with explained(str(path), "a zip archive or a workbook"), zipfile.ZipFile(path) as archive:
        return not any(name.startswith(("xl/", "content.xml")) for name in archive.namelist())
