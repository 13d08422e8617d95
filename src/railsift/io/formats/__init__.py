"""The file formats that can be read, one module each. A file's reader has `open_source(path)`."""

from importlib import import_module
from pathlib import Path

from railsift.core.errors import RailsiftError
from railsift.io.channels.choices import Choices
from railsift.io.formats.frames import open_frames
from railsift.io.source import Source, explained

# The module, the format's name, how its files begin, and their suffixes.
_FORMATS = (
    ("parquet", "Parquet", (b"PAR1",), (".parquet", ".pq")),
    ("mdf", "MDF", (b"MDF     ", b"UnFinMF "), (".mf4", ".mdf")),
    ("tdms", "TDMS", (b"TDSm",), (".tdms",)),
    ("hdf5", "HDF5", (b"\x89HDF", b"MATLAB 7.3"), (".h5", ".hdf5")),
    ("matlab", "MATLAB", (b"MATLAB 5.0",), (".mat",)),
    ("workbook", "an Excel workbook", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), (".xlsx",)),
)


def format_of(path: Path) -> tuple[str, str]:
    """The module and the name of the file's format, told by its first bytes."""
    with explained(str(path), "a file"):
        if path.exists() and not path.is_file():
            raise RailsiftError(f"{path} is not a file; give the path of a saved file.")
        with path.open("rb") as file:
            start = file.read(16)
    if not start:
        raise RailsiftError(f"{path} is empty; check that the export finished.")
    for module, name, beginnings, _ in _FORMATS:
        if start.startswith(beginnings):
            return module, name
    for module, name, _, suffixes in _FORMATS:
        if path.suffix.lower() in suffixes:
            if module in ("hdf5", "matlab"):  # These two may begin with anything.
                return module, name
            raise RailsiftError(
                f"{path} is not {name}, although its name says so; export it again or rename it."
            )
    return "text", "text"


def open_file(path: Path, choices: Choices | None = None) -> Source:
    """Open a file of any format. Given frames, one of no known format is binary and not text."""
    module, name = format_of(path)
    choices = choices or Choices()
    if choices.frames and module == "text":
        return open_frames(path, choices.frames)
    arguments = [choices.encoding] if module == "text" else []
    with explained(str(path), name):
        source: Source = import_module(f"{__name__}.{module}").open_source(path, *arguments)
    if not source.columns:
        remark = f" ({source.notes[0].rstrip('.')})" if source.notes else ""
        raise RailsiftError(
            f"{path} holds no channels of numbers{remark}; check that it is a whole recording."
        )
    return source
