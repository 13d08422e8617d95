"""One result on disk.

Its folder holds the files of `detect`, which are all that its page needs. If the app stored it,
there are also its record, its model and its signal. The scan itself is not stored, since its
records change with every release: it is made again from the recording when it is needed.
"""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from railsift.core.errors import RailsiftError
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.core.wording import share_as_percent
from railsift.pipeline.configuration import drop_unread
from railsift.pipeline.model import Model, load_model
from railsift.pipeline.provenance import identify_origin
from railsift.report import RESULT_FILES
from railsift.web.folder import RESULTS_HOME, Folder
from railsift.web.reading.choices import Reading
from railsift.web.results.listing import Figures, read_figures
from railsift.web.results.record import RECORD_FILE, Record
from railsift.web.results.view import read_view
from railsift.web.results.zoom import ENVELOPE_FILE, SAMPLES_FILE, Zoom

MODEL_FILE = "model.railsift"


@dataclass(frozen=True)
class StoredResult:
    folder: Folder
    id: str
    """The path of its own folder within the app's."""

    def file(self, name: str) -> Path:
        return self.folder.path(f"{self.id}/{name}")

    @property
    def is_own(self) -> bool:
        """Whether the app stored it. A folder that `detect` wrote is only ever read."""
        return self.id.rpartition("/")[0] == RESULTS_HOME

    @cached_property
    def record(self) -> Record:
        if not self.is_own:
            raise RailsiftError(
                f"{self.id} was written outside the app, which only reads it; "
                'use the button "Scan again" first.'
            )
        return Record.load(self.file(RECORD_FILE))

    @cached_property
    def figures(self) -> Figures:
        return read_figures(self.file("summary.json"), self.file("events.csv"))

    @property
    def downloads(self) -> list[str]:
        return [name for name in (*RESULT_FILES, MODEL_FILE) if self.file(name).is_file()]

    def describe(self) -> dict[str, Any]:
        """Its row in the list of results."""
        row = vars(self.figures) | {"id": self.id, "is_own": self.is_own}
        row["assessed"] = share_as_percent(self.figures.share_assessed)
        if self.is_own:
            about = self.record.model_dump(include={"name", "scanned", "recorded"})
            about["train"] = self.figures.train or self.record.train
            return row | about | {"paths": self.record.reading.files}
        written = datetime.fromtimestamp(int(self.file("summary.json").stat().st_mtime))
        return row | {"name": self.figures.input, "scanned": written, "recorded": None, "paths": []}

    def view(self) -> bytes:
        return read_view(self.file("report.html"))

    @contextmanager
    def zoom(self) -> Iterator[Zoom]:
        try:
            yield Zoom(self.file(SAMPLES_FILE), self.file(ENVELOPE_FILE))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise RailsiftError(
                f'The signal in {self.id} is missing or damaged; use the button "Scan again".'
            ) from error

    def model(self) -> Model:
        """The model with the result's settings, its present rate among them."""
        return load_model(self.file(MODEL_FILE)).changed(self.changes())

    @cached_property
    def first_reading(self) -> Reading:
        """How the run was read. Of that, `detect` records only the input's name and the rails."""
        if self.is_own:
            return self.record.reading
        wheels = json.loads(self.file("summary.json").read_bytes())["channels"]
        rails = {wheel["name"]: {"rail": wheel["rail"]} for wheel in wheels}
        return Reading(paths=[self.figures.input], setup={"signal": [*rails], "channels": rails})

    def find_reading(self) -> Reading:
        """How to read the run now. A file that has been moved is found by its name."""
        places = {}
        for name in self.first_reading.files:
            if (place := self.folder.find(name)) is None:
                raise RailsiftError(
                    f"{name} is not in the app's folder, and this needs the recording; "
                    "put it there, or upload it."
                )
            places[name] = place
        return self.first_reading.moved(places)

    def recording(self) -> Recording:
        recording = self.find_reading().recording(self.folder)
        if identify_origin(recording).sha256 != self.figures.sha256:
            raise RailsiftError(
                f"{recording.name} has changed since this result was made; "
                'use the button "Scan again".'
            )
        return recording

    def changes(self) -> dict[str, Any]:
        """The settings that the user chose, by their dotted paths, with the present rate."""
        chosen = self.record.changes if self.is_own else self._infer_changes()
        return chosen | {"false_alarms_per_100km": self.figures.rate}

    def _infer_changes(self) -> dict[str, Any]:
        """Where the settings in summary.json are not the defaults, if this railsift takes them."""
        changes = {"detector": self.figures.detector}
        with suppress(RailsiftError):
            written = json.loads(self.file("summary.json").read_bytes())["settings"]
            changes |= drop_unread(Settings().changed(written)).differences(Settings())
        return changes
