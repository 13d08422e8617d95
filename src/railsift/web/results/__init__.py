"""The results in the app's folder: those that it stored, and those that `detect` wrote."""

import re
import secrets
import shutil
import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from threading import Lock, RLock
from typing import Any

from railsift.core.errors import RailsiftError
from railsift.core.outputs import DRAFT_PREFIX, draft_folder
from railsift.core.progress import Progress
from railsift.line.dates import find_moment
from railsift.pipeline.model import Model
from railsift.report import save
from railsift.web.folder import RESULTS_HOME, Folder
from railsift.web.results.listing import Figures
from railsift.web.results.record import RECORD_FILE, Order, Record
from railsift.web.results.review import Review
from railsift.web.results.stored import MODEL_FILE, StoredResult
from railsift.web.results.zoom import save_signal

_MOST_REVIEWS = 4
"""The scans that stay in memory. Any other is made again when its rate is moved."""
_ABANDONED_S = 24 * 3600
"""A draft this old was left by a server that was killed, and not by one that is still writing."""


class Results:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, Lock()
        self._reviews: OrderedDict[str, Review] = OrderedDict()
        self._changing: defaultdict[str, RLock] = defaultdict(RLock)
        self._wanted_rates: dict[str, float] = {}

    def get(self, id: str) -> StoredResult:
        summary_file = self._folder.path(f"{id}/summary.json")
        if not summary_file.is_file():
            raise RailsiftError(f"There is no result {id}; it may have been deleted.")
        return StoredResult(self._folder, self._folder.name_of(summary_file.parent))

    def stored_with(self, marker: str) -> list[str]:
        """The ids of the app's own folders that hold a file of this name."""
        markers = self._folder.path(RESULTS_HOME).glob(f"[!.]*/{marker}")
        return [self._folder.name_of(path.parent) for path in markers]

    def rows(self) -> list[dict[str, Any]]:
        """The list of results, newest first. One of the app's that is damaged says so."""
        rows = []
        for id in self.stored_with(RECORD_FILE):
            try:
                rows.append(StoredResult(self._folder, id).describe())
            except RailsiftError as error:
                problem = self._folder.sentence(error)
                rows.append({"id": id, "name": id, "is_own": True, "problem": problem})
        for home, names in self._folder.walk():
            if {"summary.json", "report.html"} <= set(names):
                with suppress(RailsiftError):  # Other programs write files of these names too.
                    rows.append(StoredResult(self._folder, self._folder.name_of(home)).describe())
        return sorted(rows, key=lambda row: row.get("scanned", datetime.max), reverse=True)

    def find(self, summaries: Iterable[dict[str, Any] | None]) -> list[str | None]:
        """For each summary, the id of a result of the same files and the same track, if any.

        Of several, one by the same detector comes first, then one of the app's, then the newest.
        """
        by_run = defaultdict(list)
        for row in self.rows():
            if row.get("sha256"):
                by_run[row["sha256"]].append(row)

        def best(run: Figures) -> str | None:
            # The journeys of a day's file share its hash, and a copy of a file has another name.
            rows = [
                row
                for row in by_run[run.sha256]
                if row["input"] == run.input or (row["start_m"], row["km"]) == (run.start_m, run.km)
            ]
            rows.sort(key=lambda row: (row["detector"] != run.detector, not row["is_own"]))
            return rows[0]["id"] if rows else None

        return [best(Figures.of(summary)) if summary else None for summary in summaries]

    @contextmanager
    def new_folder(self, name: str) -> Iterator[tuple[Path, str]]:
        """Yield a draft folder and its id. It appears, whole, only if the block succeeds."""
        home = self._folder.path(RESULTS_HOME)
        stem = re.sub(r"\W+", "-", name)[:40].strip("-")
        target = home / f"{stem}-{secrets.token_hex(4)}".lstrip("-")
        try:
            home.mkdir(exist_ok=True)
            for old in home.glob(f"{DRAFT_PREFIX}*"):
                with suppress(FileNotFoundError):  # Another job has just finished with it.
                    if time.time() - old.stat().st_mtime > _ABANDONED_S:
                        shutil.rmtree(old, ignore_errors=True)
            with draft_folder(home) as draft:
                yield draft, self._folder.name_of(target)
                draft.rename(target)
        except OSError as error:
            raise RailsiftError(
                f"Cannot store the result in {home}: {error.strerror or error}; free some space, "
                "or start the app in a folder that you may write in."
            ) from error

    def add(self, order: Order, model: Model | None, progress: Progress) -> str:
        """Scan a run, store its result, and return the result's id."""
        recording = order.reading.recording(self._folder)
        review = Review.scan(recording, model, order.changes, progress)
        record = Record(
            name=recording.name,
            scanned=datetime.now(),
            recorded=find_moment(recording.started, recording.name),
            rate=review.model.settings.false_alarms_per_100km,
            **dict(order),
        )
        with self.new_folder(Path(order.reading.paths[0]).stem) as (draft, id):
            save_signal(review.run_scan, draft, progress)
            review.model.save(draft / MODEL_FILE)
            save(review.result(record.rate), draft)
            record.save(draft / RECORD_FILE)
        self._keep(id, review)
        return id

    def review(self, id: str, progress: Progress) -> Review:
        """The result's scan: from memory, or else made again with its stored model."""
        with self._change(id) as stored:
            review = self._reviews.get(stored.id) or Review.scan(
                stored.recording(), stored.model(), {}, progress
            )
            self._keep(stored.id, review)
            return review

    def want_rate(self, id: str, rate: float) -> None:
        """Note the rate for `apply_rate`. The last one wanted wins, whichever job runs last."""
        self._wanted_rates[self.get(id).id] = rate

    def apply_rate(self, id: str, progress: Progress) -> None:
        """Write the result's files again, as `detect` would at the rate that is wanted."""
        with self._change(id) as stored:
            if (rate := self._wanted_rates.pop(stored.id, None)) is None:
                return
            result = self.review(id, progress).result(rate)
            progress("Storing the result", None)
            save(result, stored.file(RECORD_FILE).parent)
            stored.record.model_copy(update={"rate": rate}).save(stored.file(RECORD_FILE))

    def rename(self, id: str, name: str) -> None:
        with self._change(id) as stored:
            stored.record.model_copy(update={"name": name}).save(stored.file(RECORD_FILE))

    def delete(self, id: str) -> None:
        """Delete one of the app's own folders, even a damaged one. It goes whole or not at all."""
        path, home = self._folder.path(id), self._folder.path(RESULTS_HOME)
        if path.parent != home or not path.is_dir():
            raise RailsiftError(f"The app did not store {id}, so it does not delete it.")
        try:
            with self._changing[id], draft_folder(home) as bin_folder:
                path.rename(bin_folder / "deleted")
        except OSError as error:
            raise RailsiftError(
                f"Cannot delete {id}: {error.strerror}; close any program that has its files open."
            ) from error
        self._reviews.pop(id, None)

    @contextmanager
    def _change(self, id: str) -> Iterator[StoredResult]:
        """One change to a result at a time, each of which sees the one before."""
        with self._changing[self.get(id).id]:
            yield self.get(id)

    def _keep(self, id: str, review: Review) -> None:
        with self._lock:
            self._reviews[id] = review
            self._reviews.move_to_end(id)
            if len(self._reviews) > _MOST_REVIEWS:
                self._reviews.popitem(last=False)
