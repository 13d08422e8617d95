"""Which input and which railsift a result or a model came from."""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from railsift.core.recording import Recording


@dataclass(frozen=True)
class Origin:
    name: str
    sha256: tuple[str, ...]
    """One for each file of the run; none for a run made in memory."""


def identify_origin(recording: Recording) -> Origin:
    return Origin(recording.name, tuple(map(sha256_of, recording.paths)))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def railsift_version() -> str:
    return version("railsift")
