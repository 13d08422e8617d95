"""Recognise a file that a line has already, before it is scanned."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from railsift.core.recording import Recording
from railsift.line.store import File, is_started, open_store
from railsift.pipeline.provenance import identify_origin


@dataclass(frozen=True)
class KnownSources:
    """What the runs of a line were read from. It is small enough to send to a worker."""

    runs: dict[str, int] = field(default_factory=dict)
    """By `identify_source`."""
    sizes: frozenset[int] = frozenset()

    @classmethod
    def load(cls, store: File) -> "KnownSources":
        if not is_started(store):
            return cls()
        with open_store(store) as line:
            query = "SELECT source_key, run, source_bytes FROM runs WHERE source_key IS NOT NULL"
            rows = line.execute(query).fetchall()
        return cls({key: run for key, run, _ in rows}, frozenset(size for *_, size in rows))

    def find_run(self, recording: Recording) -> int | None:
        """The run that was read from the same files and wheels, if there is one.

        The scan hashes its input in any case, so only files of a known size are hashed here too.
        """
        if count_bytes(recording) not in self.sizes:
            return None
        return self.runs.get(identify_source(recording, identify_origin(recording).sha256) or "")


def identify_source(recording: Recording, sha256: Sequence[str]) -> str | None:
    """The hashes of the files, and its wheels and journey; None for a run made in memory."""
    wheels = sorted(channel.name for channel in recording.channels)
    wheels += [f"#{recording.journey}"] if recording.journey else []
    return " ".join([*sha256, *wheels]) if sha256 else None


def count_bytes(recording: Recording) -> int:
    return sum(path.stat().st_size for path in recording.paths)
