"""`detect` over many runs: a folder for each, and tables that combine them."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from railsift.core.errors import RailsiftError
from railsift.core.output_kinds import table_kind, text_kind
from railsift.core.outputs import check_targets, staged
from railsift.core.progress import Progress, quietly
from railsift.fleet.workers import map_jobs
from railsift.io import read, write_table
from railsift.io.channels.setup import gather_choices
from railsift.pipeline.detection import detect
from railsift.pipeline.model import load_model, settings_of
from railsift.pipeline.provenance import railsift_version, sha256_of
from railsift.pipeline.result import Result
from railsift.report import RESULT_FILES, result_outputs, save
from railsift.report.files import RESULT_KINDS

_COMBINED = ("events.csv", "not_assessed.csv")
_RECEIPT = "receipt.json"
_RECEIPT_KIND = text_kind("a receipt from `detect`", r'\{\s*"order": .*"modified_ns": ')
_RUNS_KIND = table_kind("a table of runs from `detect`", "run,file,status,km_assessed")


@dataclass(frozen=True)
class Order:
    """What to do with each run. It names files and holds none, so that it travels light."""

    model: Path | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for `read`."""

    @property
    def files(self) -> list[Path]:
        return [Path(path) for path in (self.model, self.reading.get("setup")) if path]

    def detect(self, paths: Sequence[Path], progress: Progress = quietly) -> Result:
        model = load_model(self.model) if self.model else None
        settings_of(model, self.changes)  # A change called `model` is refused, not passed on.
        return detect(read(paths, **self.reading), model, progress=progress, **self.changes)

    def absolute(self) -> "Order":
        """The same order for a worker in another folder."""
        files = {key: Path(path).absolute() for key, path in self.reading.items() if key == "setup"}
        model = self.model.absolute() if self.model else None
        return replace(self, model=model, reading={**self.reading, **files})

    def fingerprint(self) -> str:
        """A hash of all that sets a result but the run. It refuses what every run would."""
        start = load_model(self.model) if self.model else None
        settings = settings_of(start, self.changes)
        choices = gather_choices(**self.reading)
        parts = [railsift_version(), settings, choices, self.model and sha256_of(self.model)]
        return hashlib.sha256(to_json(parts)).hexdigest()


class _Row(BaseModel):
    """One row of runs.csv."""

    status: Literal["done", "unchanged", "failed"]
    km: float | None = None
    km_assessed: float | None = None
    events: int | None = None
    doubts: str
    """It has no default, so a run whose receipt is from before doubts were raised is done again."""
    findings: str = ""
    notes: str = ""
    error: str = ""


class _Receipt(BaseModel):
    """Written last into a run's folder, which without it counts as not done."""

    order: str
    size: int
    modified_ns: int
    sha256: str
    files: dict[str, str]
    row: _Row


def detect_runs(
    runs: Sequence[Path],
    out: Path,
    order: Order,
    *,
    scheduler: str | None = None,
    progress: Progress = quietly,
) -> pd.DataFrame:
    """Detect on every run that is new or changed, and return the table of runs.csv.

    A run that fails has a row that says why.
    """
    names = folder_names([Path(os.path.normpath(run.absolute())) for run in runs])
    fingerprint = order.fingerprint()
    targets = [_RUNS_KIND.at(out / "runs.csv")]
    targets += [RESULT_KINDS[name].at(out / name) for name in _COMBINED]
    check_targets(targets, [*runs, *order.files])
    folders = [out.absolute() / name for name in names]
    progress("Checking for unchanged runs", None)
    rows = [_unchanged(run, folder, fingerprint) for run, folder in zip(runs, folders, strict=True)]
    due = [index for index, row in enumerate(rows) if row is None]
    outcomes = map_jobs(
        partial(_detect_one, order.absolute(), fingerprint),
        [(runs[index].absolute(), folders[index]) for index in due],
        scheduler=scheduler,
        lost=lambda job: _failed(f"{job[0]} killed every worker that tried it; check memory."),
    )
    for count, (index, row) in enumerate(zip(due, outcomes, strict=True), 1):
        if row.status == "done" and not _unchanged(runs[index], folders[index], fingerprint):
            row = _failed(
                f"The results in {folders[index]} do not match {runs[index]} from here; let the "
                "recording finish, and give every worker the same folders at the same paths."
            )
        rows[index] = row
        progress(f"Detecting on {len(due):,} runs", count / len(due))

    table = pd.DataFrame([row.model_dump() for row in rows if row]).astype({"events": "Int64"})
    table.insert(0, "run", names)
    table.insert(1, "file", list(map(str, runs)))
    with staged(*targets, inputs=runs) as (listing, *combined):
        write_table(table, listing)
        labels = _as_written(listing)["run"]  # In the form that a spreadsheet takes for text.
        done = {labels[i]: folders[i] for i in table.index[table["status"] != "failed"]}
        for draft in combined:
            _combine(done, draft)
    return table


def folder_names(paths: Sequence[PurePath]) -> list[str]:
    """Each run's stem or, where stems are equal, its path from the folder that holds them all.

    The paths are absolute. No folder holds runs on two drives, so their names begin with the drive.
    """
    if twice := [path for path, count in Counter(paths).items() if count > 1]:
        raise RailsiftError(f"{twice[0]} is given twice; give each run once.")
    levels = zip(*(path.parents[::-1] for path in paths), strict=False)
    shared = sum(len(set(folders)) == 1 for folders in levels)
    stems = Counter(path.stem.casefold() for path in paths)

    def name(path: PurePath) -> str:
        # Windows drops a dot or a space from the end of a folder's name.
        if stems[path.stem.casefold()] == 1 and not path.stem.endswith((".", " ")):
            return path.stem
        drive = re.sub(r"\W+", "_", path.drive).strip("_")
        return "/".join([drive, *path.parts[1:-1], path.name.replace(".", "_")][shared:])

    return [name(path) for path in paths]


def _unchanged(run: Path, folder: Path, fingerprint: str) -> _Row | None:
    """The run's row, if its folder holds the whole result of this order on this input."""
    try:
        receipt = _Receipt.model_validate_json((folder / _RECEIPT).read_bytes())
        now = run.stat()
        same = (
            (receipt.order, receipt.size) == (fingerprint, now.st_size)
            and (receipt.modified_ns == now.st_mtime_ns or receipt.sha256 == sha256_of(run))
            and all(sha256_of(folder / name) == sha for name, sha in receipt.files.items())
        )
    except (OSError, ValidationError):
        return None
    return receipt.row.model_copy(update={"status": "unchanged"}) if same else None


def _detect_one(order: Order, fingerprint: str, job: tuple[Path, Path]) -> _Row:
    run, folder = job
    try:
        before = run.stat()
        receipt_file = _RECEIPT_KIND.at(folder / _RECEIPT)
        check_targets([*result_outputs(folder), receipt_file], [run, *order.files])
        result = order.detect([run])
        save(result, folder, inputs=order.files)
        summary = result.summary
        findings = (*summary.wheel_findings, *summary.sensor_findings)
        row = _Row(
            status="done",
            km=summary.km,
            km_assessed=summary.km_assessed,
            events=summary.events,
            doubts=" ".join(doubt.text for doubt in summary.doubts),
            findings="; ".join(f"{f.channel}: {f.kind}" for f in findings if f.channel),
            notes=" ".join(summary.notes),
        )
        receipt = _Receipt(
            order=fingerprint,
            size=before.st_size,
            modified_ns=before.st_mtime_ns,
            sha256=summary.input.sha256[0],
            files={name: sha256_of(folder / name) for name in RESULT_FILES},
            row=row,
        )
        with staged(receipt_file) as (draft,):
            draft.write_text(receipt.model_dump_json(indent=2), encoding="utf-8")
    except RailsiftError as error:
        return _failed(str(error))
    except OSError as error:
        return _failed(f"Cannot read {error.filename or run}: {error.strerror}; check the path.")
    except Exception as error:  # Whatever one file does, the others are still worth having.
        return _failed(f"{run} failed unexpectedly ({error!r}); run it alone to see where.")
    return row


def _failed(error: str) -> _Row:
    return _Row(status="failed", doubts="", error=error)


def _as_written(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def _combine(folders: Mapping[str, Path], draft: Path) -> None:
    """Each folder's table of the draft's name, one after another, with the run in front."""
    is_ascii = "".join(folders).isascii() and all(
        (folder / draft.name).read_bytes().isascii() for folder in folders.values()
    )
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    with draft.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file:
        for index, (name, folder) in enumerate(folders.items()):
            table = _as_written(folder / draft.name)
            table.insert(0, "run", name)
            table.to_csv(file, index=False, header=index == 0, lineterminator="\n")
        if not folders:
            file.write("run\n")
