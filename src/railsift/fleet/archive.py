"""Run `detect` over many runs, with a folder for each and tables that combine them.

Each run's folder ends with a receipt, which records what its result was made from. A later call
skips a run whose receipt still holds.
"""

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

import railsift
from railsift.core.errors import RailsiftError
from railsift.core.outputs import check_targets, staged
from railsift.core.outputs.kinds import table_kind, text_kind, without_added_columns
from railsift.core.progress import Progress, quietly
from railsift.fleet.workers import map_jobs
from railsift.io import read, write_table
from railsift.io.channels.setup import gather_choices
from railsift.pipeline.configuration import settings_of
from railsift.pipeline.detection import detect
from railsift.pipeline.model import load_model
from railsift.pipeline.provenance import railsift_version, sha256_of
from railsift.pipeline.result import Result
from railsift.report import RESULT_FILES, result_outputs, save
from railsift.report.files import RESULT_KINDS, RESULT_TABLES

_RECEIPT = "receipt.json"
_RECEIPT_KIND = text_kind("a receipt from `detect`", r'\{\s*"order": .*"modified_ns": ')
_RUNS_KIND = table_kind("a table of runs from `detect`", "run,file,status,km_assessed")


@dataclass(frozen=True)
class Order:
    """What `detect_runs` does with each run.

    An order names files and holds none of their contents, so it is cheap to send to a worker.

    Attributes
    ----------
    model : Path, optional
        A model file from `train`. Without one, each run is calibrated on itself.
    changes : mapping
        Changes to the settings, as `detect` takes them in keywords.
    reading : mapping
        Keywords for `read`, such as ``{"setup": "train.toml"}``.
    line : Path, optional
        A line store, in whose km posts each result is also given, as by `line.locate_run`.

    Examples
    --------
    >>> from railsift.fleet.archive import Order
    >>> Order(changes={"false_alarms_per_100km": 1}, reading={"setup": "train.toml"}).files[0].name
    'train.toml'
    """

    model: Path | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)
    line: Path | None = None

    @property
    def files(self) -> list[Path]:
        """The files that every run needs, which no output may replace."""
        named = [Path(path) for path in (self.model, self._setup_file, self.line) if path]
        return [*named, *gather_choices(with_files=self.reading.get("with_files")).with_files]

    @property
    def _setup_file(self) -> Path | None:
        setup = self.reading.get("setup")
        return Path(setup) if setup and not isinstance(setup, Mapping) else None

    def detect(self, paths: Sequence[Path], progress: Progress = quietly) -> Result:
        """Read one run from its files, and find its defects."""
        model = load_model(self.model) if self.model else None
        settings_of(model, self.changes)  # A change called `model` is refused, not passed on.
        find = partial(railsift.line.locate_run, self.line) if self.line else detect
        return find(read(paths, **self.reading), model, progress=progress, **self.changes)

    def absolute(self) -> "Order":
        """Return the same order with absolute paths, for a worker in another folder."""
        files = {"setup": self._setup_file.absolute()} if self._setup_file else {}
        others = [path.absolute() for path in gather_choices(**self.reading).with_files]
        model, line = (path.absolute() if path else None for path in (self.model, self.line))
        reading = {**self.reading, **files, "with_files": others}
        return replace(self, model=model, reading=reading, line=line)

    def fingerprint(self) -> str:
        """Hash everything that decides a result, apart from the run itself.

        This loads the model and checks the settings, so a bad order is refused once, before any
        run.
        """
        model = load_model(self.model) if self.model else None
        settings = settings_of(model, self.changes)
        choices = gather_choices(**self.reading)
        parts = [railsift_version(), settings, choices, self.model and sha256_of(self.model)]
        parts += [sha256_of(path) for path in choices.with_files if path.is_file()]
        if self.line:
            railsift.line.runs(self.line)  # This refuses a file that is no line store.
            parts.append(sha256_of(self.line))
        return hashlib.sha256(to_json(parts)).hexdigest()


class _Row(BaseModel):
    """One row of runs.csv."""

    status: Literal["done", "unchanged", "failed"]
    km: float | None = None
    km_assessed: float | None = None
    events: int | None = None
    doubts: str
    """This has no default, so an older receipt without it is invalid and its run is done again."""
    findings: str = ""
    notes: str = ""
    error: str = ""


class _Receipt(BaseModel):
    """What a run's result was made from. It is written last, so an unfinished run has none."""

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
    """Find the defects in every run that is new or has changed.

    A run that fails does not stop the others. Its row says why it failed.

    Parameters
    ----------
    runs : sequence of Path
        The recordings, with one file for each run.
    out : Path
        The folder that gets a folder for each run, runs.csv, and each table of a result combined
        over the runs.
    order : Order
        The model, settings and reading options for every run.
    scheduler : str, optional
        The address of a Dask scheduler. By default there is a local process for each core.
    progress : callable, optional
        Called with a description of the work, and the share of it that is done or None.

    Returns
    -------
    pandas.DataFrame
        The table of runs.csv. Its `status` is "done", "unchanged" or "failed".

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import railsift
    >>> from railsift.fleet.archive import Order, detect_runs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     run, out = Path(folder, "may.parquet"), Path(folder, "results")
    ...     _ = railsift.write(railsift.simulate(railsift.Scenario(km=0.5)), run)
    ...     [detect_runs([run], out, Order())["status"][0] for _ in range(2)]
    ['done', 'unchanged']
    """
    names = folder_names([Path(os.path.normpath(run.absolute())) for run in runs])
    fingerprint = order.fingerprint()
    targets = [
        without_added_columns(_RUNS_KIND, ["run", "file", *_Row.model_fields]).at(out / "runs.csv")
    ]
    targets += [RESULT_KINDS[name].at(out / name) for name in RESULT_TABLES]
    check_targets(targets, [*runs, *order.files])
    folders = [out.absolute() / name for name in names]
    progress("Checking for unchanged runs", None)
    rows = [
        _read_unchanged_row(run, folder, fingerprint)
        for run, folder in zip(runs, folders, strict=True)
    ]
    pending = [index for index, row in enumerate(rows) if row is None]
    outcomes = map_jobs(
        partial(_detect_one, order.absolute(), fingerprint),
        [(runs[index].absolute(), folders[index]) for index in pending],
        scheduler=scheduler,
        lost=lambda job: _make_failed_row(
            f"{job[0]} killed every worker that tried it; check memory."
        ),
    )
    for count, (index, row) in enumerate(zip(pending, outcomes, strict=True), 1):
        # The worker may have seen other files than this process does, or a recording that was still
        # growing.
        if row.status == "done" and not _read_unchanged_row(
            runs[index], folders[index], fingerprint
        ):
            row = _make_failed_row(
                f"The results in {folders[index]} do not match {runs[index]} from here; let the "
                "recording finish, and give every worker the same folders at the same paths."
            )
        rows[index] = row
        progress(f"Detecting on {len(pending):,} runs", count / len(pending))

    table = pd.DataFrame([row.model_dump() for row in rows if row]).astype({"events": "Int64"})
    table.insert(0, "run", names)
    table.insert(1, "file", list(map(str, runs)))
    with staged(*targets, inputs=runs) as (listing, *combined):
        write_table(table, listing)
        # The names are read back, since writing escapes any that a spreadsheet would take for a
        # formula.
        labels = _read_as_text(listing)["run"]
        succeeded = {labels[i]: folders[i] for i in table.index[table["status"] != "failed"]}
        for draft in combined:
            _combine_tables(succeeded, draft)
    return table


def folder_names(paths: Sequence[PurePath]) -> list[str]:
    """Name each run's folder: by its stem or, where stems are equal, by its path.

    The paths are absolute, and a name starts below the folder that holds them all. Runs on two
    drives have no such folder, so their names begin with the drive.
    """
    if repeated := [path for path, count in Counter(paths).items() if count > 1]:
        raise RailsiftError(f"{repeated[0]} is given twice; give each run once.")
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


def _read_unchanged_row(run: Path, folder: Path, fingerprint: str) -> _Row | None:
    """Return the run's row, if its folder holds the whole result of this order on this input."""
    try:
        receipt = _Receipt.model_validate_json((folder / _RECEIPT).read_bytes())
        status = run.stat()
        is_unchanged = (
            (receipt.order, receipt.size) == (fingerprint, status.st_size)
            and (receipt.modified_ns == status.st_mtime_ns or receipt.sha256 == sha256_of(run))
            and all(sha256_of(folder / name) == receipt.files.get(name) for name in RESULT_FILES)
        )
    except (OSError, ValidationError):
        return None
    return receipt.row.model_copy(update={"status": "unchanged"}) if is_unchanged else None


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
    except Exception as error:  # Whatever one file does, the others are still worth having.
        return _make_failed_row(describe_failure(run, error))
    return row


def describe_failure(run: Path, error: Exception) -> str:
    """Say why one run of many failed."""
    if isinstance(error, RailsiftError):
        return str(error)
    if isinstance(error, OSError):
        return f"Cannot read {error.filename or run}: {error.strerror}; check the path."
    return f"{run} failed unexpectedly ({error!r}); run it alone to see where."


def _make_failed_row(error: str) -> _Row:
    return _Row(status="failed", doubts="", error=error)


def _read_as_text(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def _combine_tables(folders: Mapping[str, Path], draft: Path) -> None:
    """Join the folders' tables of the draft's name into the draft, with the run in front."""
    is_ascii = "".join(folders).isascii() and all(
        (folder / draft.name).read_bytes().isascii() for folder in folders.values()
    )
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    with draft.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file:
        for index, (name, folder) in enumerate(folders.items()):
            table = _read_as_text(folder / draft.name)
            table.insert(0, "run", name)
            table.to_csv(file, index=False, header=index == 0, lineterminator="\n")
        if not folders:
            file.write("run\n")
