"""The file formats that can be read, one module each. A file's reader has `open_source(path)`."""

import re
from importlib import import_module
from pathlib import Path

from railsift.core.errors import RailsiftError
from railsift.io.channels.choices import Choices
from railsift.io.formats.frames import open_frames
from railsift.io.formats.unreadable import refuse_if_unreadable
from railsift.io.source import Source, explained

# The module, the format's name, a pattern for how its files begin, and their suffixes.
_FORMATS = (
    ("parquet", "Parquet", rb"PAR1", (".parquet", ".pq")),
    ("mdf", "MDF", rb"MDF     |UnFinMF ", (".mf4", ".mdf")),
    ("tdms", "TDMS", rb"TDSm", (".tdms",)),
    ("hdf5", "HDF5", rb"\x89HDF|MATLAB 7\.3", (".h5", ".hdf5")),
    ("matlab", "MATLAB", rb"MATLAB 5\.0", (".mat",)),
    ("workbook", "an Excel workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0", (".xlsx",)),
    ("uff", "UFF", rb"[\r\n]*    -1 *[\r\n]+ {1,4}\d{2,5}[bB \r\n]", (".uff", ".unv", ".uff58")),
    ("wav", "WAV", rb"(?s)(RIFF|RIFX|RF64)....WAVE|riff\x2e\x91", (".wav",)),
    ("exports.gpx", "GPX", rb"(?s)(\xef\xbb\xbf)?\s*(<\?xml.*)?<gpx", ()),
    # Other programs use imc's suffixes, .raw and .dat, too.
    ("imc", "an imc file", rb"\|CF,|\|imc3,", ()),
)


def format_of(path: Path, *, may_be_frames: bool = False) -> tuple[str, str]:
    """The module and the name of the file's format, told by its first bytes.

    A known format that cannot be read is refused, unless the file `may_be_frames` of raw samples.
    """
    with explained(str(path), "a file"):
        if path.exists() and not path.is_file():
            raise RailsiftError(f"{path} is not a file; give the path of a saved file.")
        with path.open("rb") as file:
            start = file.read(128)
    if not start:
        raise RailsiftError(f"{path} is empty; check that the export finished.")
    found = next(((m, name) for m, name, begins, _ in _FORMATS if re.match(begins, start)), None)
    if not found and path.suffix.lower() == ".gpx":  # A comment may come before its first tag.
        return "exports.gpx", "GPX"
    if (found is None and not may_be_frames) or (found and found[0] == "workbook"):
        refuse_if_unreadable(path, start)
    if found:
        return found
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
    choices = choices or Choices()
    module, name = format_of(path, may_be_frames=bool(choices.frames))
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
