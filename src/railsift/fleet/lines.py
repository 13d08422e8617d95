"""Add many runs to a line: scanned on all cores or a cluster, and added in order of time."""

import datetime
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from railsift.core.errors import RailsiftError
from railsift.core.kernels import cores
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.remedies import command, option
from railsift.fleet.archive import Order, describe_failure
from railsift.fleet.days import SHORTEST_M, describe_left, describe_short, may_have_turned
from railsift.fleet.workers import map_jobs
from railsift.io import read, read_fixes
from railsift.line.dates import check_date, find_moment
from railsift.line.journeys.adding import Added, OffLineError, add_measured
from railsift.line.journeys.measuring import Measured, measure
from railsift.line.journeys.sources import KnownSources
from railsift.line.store import File, is_started
from railsift.pipeline.configuration import configure
from railsift.pipeline.model import load_model
from railsift.preprocess.journeys.cutting import check_journey, split_journeys
from railsift.preprocess.journeys.finding import find_journeys

_NOT_RECORDINGS = (
    *(".line", ".lock", "-journal", ".model", ".toml", ".tdms_index", ".db", ".ini", ".lnk"),
    *(".html", ".pdf", ".md", ".doc", ".docx", ".png", ".jpg", ".kml", ".geojson", ".plan"),
    ".gpx",
)
"""How the names end of files that often lie beside recordings. A folder's are passed over."""
_JOBS_A_CORE, _JOBS_ON_A_CLUSTER = 8, 128
"""Runs are added one at a time, so scanned ones may have to wait. Only so many are scanned in one
batch, which bounds the memory that they take."""


@dataclass(frozen=True)
class Outcome:
    """What became of one run in `add_runs`.

    Attributes
    ----------
    name : str
        The run's name.
    added : Added or None
        What `railsift.line.add_run` would return. None if the run failed.
    error : str
        Why it failed, and what to do about it.
    is_left : bool
        Whether it is a journey of a day's file that lies on other track, which is no failure.

    Examples
    --------
    >>> from pathlib import Path
    >>> from railsift.fleet.lines import add_runs
    >>> (outcome,) = add_runs("east.line", [Path("missing.mf4")])
    >>> outcome.name, outcome.added, bool(outcome.error)
    ('missing.mf4', None, True)
    """

    name: str
    added: Added | None = None
    error: str = ""
    is_left: bool = False


@dataclass(frozen=True)
class _Task:
    """All that a worker needs besides the run's files."""

    order: Order
    known: KnownSources


def add_runs(
    store: File,
    runs: Sequence[File],
    order: Order | None = None,
    *,
    join: bool = False,
    date: datetime.date | None = None,
    renewed: bool = False,
    start_with: int | None = None,
    scheduler: str | None = None,
    progress: Progress = quietly,
) -> Iterator[Outcome]:
    """Scan many runs at once, and add them to a line in order of time.

    Each run is added as the iterator reaches it, in a transaction of its own. A run that fails
    does not stop the others, and a file that the line has already is not scanned again. A file
    in which the train reverses is split into its journeys, and those on the line are added.

    Parameters
    ----------
    store : str or path
        The line store.
    runs : sequence of str or path
        Recordings, and folders of them. Each is dated by its own clock, or else by its name.
    order : Order, optional
        The model, settings and reading options for every run.
    join : bool
        Read all the files as consecutive parts of one run.
    date : datetime.date, optional
        The day of the run, if there is only one.
    renewed : bool
        As in `railsift.line.add_run`.
    start_with : int, optional
        The journey of a day's file that defines a new line. By default it is the first whole one.
    scheduler : str, optional
        The address of a Dask scheduler. By default there is a local process for each core.
    progress : callable, optional
        Called with a description of the work, and the share of it that is done or None.

    Yields
    ------
    Outcome
        One for each run, the oldest first.

    Examples
    --------
    >>> import railsift
    >>> from railsift.fleet.lines import add_runs
    >>> _ = railsift.write(railsift.simulate(km=0.5), "east/2026-03-02.parquet")
    >>> [outcome.added.run for outcome in add_runs("east.line", ["east"])]
    [1]
    >>> railsift.line.runs("east.line")["date"].tolist()
    ['2026-03-02']
    """
    order = order or Order()
    order.fingerprint()  # A bad order is refused once, and not for each run.
    files = _list_files(runs, besides=[Path(store), *order.files])
    jobs = [files] if join else [[file] for file in _sort_by_time(files, order, progress)]
    if date and len(jobs) > 1:
        raise RailsiftError(
            f"{option('date')} is the date of one run; put each file's date in its name, as in "
            f"north_2026-03-02.mf4, or give them afterwards with {command('line date')}."
        )
    if date:
        check_date(date, "run")
    if start_with is not None and is_started(store):
        raise RailsiftError(
            f"{store} has its line already, so no journey can start it; "
            f"leave out {option('start_with')}."
        )
    task = _Task(order, KnownSources.load(store))
    for scanned in _scan(task, jobs, scheduler, progress):
        for run in scanned if is_started(store) else _put_first(scanned, start_with):
            if isinstance(run, Outcome):
                yield run
                continue
            if len(jobs) == 1:
                progress(f"Aligning {run.name}", None)
            try:
                yield Outcome(run.name, add_measured(store, run, date=date, renewed=renewed))
            except RailsiftError as error:
                is_left = isinstance(error, OffLineError) and len(scanned) > 1
                reason = describe_left(run) if is_left else str(error)
                yield Outcome(run.name, error=reason, is_left=is_left)


def _put_first(runs: list[Measured | Outcome], number: int | None) -> list[Measured | Outcome]:
    """A file's journeys, led by the one that is to define the line. A shunting move must not."""
    if number is None:
        lengths = [run.result.summary.km if isinstance(run, Measured) else 0.0 for run in runs]
        number = next(n for n, km in enumerate(lengths, 1) if km >= max(lengths) / 2)
    elif len(runs) > 1 or isinstance(runs[0], Measured):
        check_journey(runs[0].name.removesuffix(", journey 1"), len(runs), number, "start_with")
        if isinstance(first := runs[number - 1], Outcome):
            raise RailsiftError(f"{first.error} It cannot start the line.")
    return [*runs[number - 1 : number], *runs[: number - 1], *runs[number:]]


def _list_files(runs: Sequence[File], *, besides: list[Path]) -> list[Path]:
    """The files as given, and in place of each folder the recordings that lie directly in it."""
    files, others = [], {path.resolve() for path in besides}
    for run in map(Path, runs):
        if not run.is_dir():
            files.append(run)
            continue
        inside = [
            path
            for path in run.iterdir()
            if path.is_file()
            and path.resolve() not in others
            and not path.name.startswith((".", "~$"))
            and not path.name.lower().endswith(_NOT_RECORDINGS)
        ]
        if not inside:
            raise RailsiftError(f"{run} holds no recordings; name the folders that hold them.")
        files += sorted(inside, key=_pad_numbers)
    return files


def _pad_numbers(path: Path) -> str:
    """A key that sorts run2 before run10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold())


def _sort_by_time(files: list[Path], order: Order, progress: Progress) -> list[Path]:
    """The oldest first. A file without a date keeps its place, as its run does in the store."""
    if len(files) < 2:
        return files
    moments = {}
    for index, file in enumerate(files):
        progress("Reading the dates", index / len(files))
        with suppress(Exception):  # The scan will meet the same fault, and report it.
            if moment := find_moment(read([file], **order.reading).started, file.name):
                moments[index] = moment.replace(tzinfo=None)
    in_order = dict(zip(moments, sorted(moments, key=moments.__getitem__), strict=True))
    return [files[in_order.get(index, index)] for index in range(len(files))]


def _scan(
    task: _Task, jobs: list[list[Path]], scheduler: str | None, progress: Progress
) -> Iterator[list[Measured | Outcome]]:
    """For each job, its journeys: ready to be added, or else the outcome that says why not."""
    if len(jobs) == 1 and not scheduler:
        yield _measure_file(task, jobs[0], progress)
        return
    work = partial(_measure_on_worker, replace(task, order=task.order.absolute()))
    batch = _JOBS_ON_A_CLUSTER if scheduler else _JOBS_A_CORE * cores()
    progress(step := f"Adding {len(jobs):,} runs", 0)
    for first in range(0, len(jobs), batch):
        paths = [[path.absolute() for path in job] for job in jobs[first : first + batch]]
        for done, runs in enumerate(map_jobs(work, paths, scheduler=scheduler, lost=_lose), 1):
            yield runs
            progress(step, (first + done) / len(jobs))


def _measure_file(
    task: _Task, paths: list[Path], progress: Progress = quietly
) -> list[Measured | Outcome]:
    order = task.order
    try:
        recording = read(paths, **order.reading)
        how = configure(load_model(order.model) if order.model else None, None, order.changes)

        def scan(run: Recording) -> Measured | Outcome:
            try:
                if number := task.known.find_run(run):
                    return Outcome(run.name, Added(number))
                return measure(run, how, progress, read_fixes(run))
            except RailsiftError as error:
                return Outcome(run.name, error=str(error))

        whole = scan(recording)
        if recording.journey or (
            whole.added if isinstance(whole, Outcome) else not may_have_turned(whole)
        ):
            return [whole]
        progress(f"Finding the journeys of {recording.name}", None)
        if len(journeys := find_journeys(recording)) < 2:
            return [whole]
        return [
            scan(run)
            if journey.length_m > SHORTEST_M
            else Outcome(run.name, error=describe_short(run.name, journey), is_left=True)
            for journey, run in zip(journeys, split_journeys(recording, journeys), strict=True)
        ]
    except RailsiftError as error:
        return [Outcome(paths[0].name, error=str(error))]


def _measure_on_worker(task: _Task, paths: list[Path]) -> list[Measured | Outcome]:
    try:
        return _measure_file(task, paths)
    except Exception as error:  # Whatever one file does, the others are still worth having.
        return [Outcome(paths[0].name, error=describe_failure(paths[0], error))]


def _lose(paths: list[Path]) -> list[Measured | Outcome]:
    error = f"{paths[0]} killed every worker that tried it; check memory."
    return [Outcome(paths[0].name, error=error)]
