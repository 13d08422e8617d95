"""`write`: a recording to a file that `read` opens with no options."""

from os import PathLike
from pathlib import Path

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.outputs import OutputKind, staged
from railsift.core.recording import Recording
from railsift.io.writing.columns import columns_of
from railsift.io.writing.writers import WRITERS, FileHeader, Maker, Writer


@checked
def write(recording: Recording, path: str | PathLike[str]) -> None:
    """Write a recording to a file that `read` opens with no options, one packet at a time.

    The file appears whole or not at all. It replaces only a recording that railsift wrote, and
    never one that this recording reads.

    Parameters
    ----------
    recording : Recording
        The run to write.
    path : path
        Its ending chooses the format: ``.parquet``, ``.csv`` or ``.mf4``.

    Examples
    --------
    >>> import tempfile
    >>> import railsift
    >>> arrays = {"Q1L_kN": [100.0] * 5001, "speed_kmh": [72.0] * 5001}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     railsift.write(railsift.read(arrays, rate_hz=5000), f"{folder}/run.parquet")
    ...     railsift.read(f"{folder}/run.parquet").samples
    5001
    """
    with staged(recording_kind("write").at(Path(path)), inputs=recording.paths) as (draft,):
        write_draft(recording, draft, "write")


def write_draft(recording: Recording, draft: Path, maker: Maker) -> None:
    """Write to a draft from `staged`, with the mark by which `recording_kind` knows the file."""
    writer_for(draft).write(
        draft, *columns_of(recording, "f4"), FileHeader(maker, recording.started)
    )


def recording_kind(maker: Maker) -> OutputKind:
    """`simulate` and `inject` replace only their own runs, and `write` any of railsift's."""

    def recognises(path: Path) -> bool:
        earlier_maker = writer_for(path).read_maker(path)
        return earlier_maker is not None and maker in (earlier_maker, "write")

    return OutputKind(f"marked as a run from `{maker}`", recognises)


def writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise RailsiftError(f"Cannot write {path.name}; end its name in {', '.join(WRITERS)}.")
    return WRITERS[path.suffix.lower()]
