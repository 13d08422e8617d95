"""From files to a scan: group them, settle their channels, save that as a setup, and start."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field, StringConstraints

from railsift.core.errors import BadValueError, RailsiftError
from railsift.core.progress import Progress
from railsift.io import write
from railsift.pipeline.configuration import settings_of
from railsift.pipeline.model import load_model
from railsift.simulation import Scenario, inject, simulate
from railsift.web.api.exchange import Body, Here, answer
from railsift.web.folder import Folder
from railsift.web.reading.choices import Reading, Use, group_into_runs
from railsift.web.reading.grouping import guess_uses
from railsift.web.reading.previews import preview_columns
from railsift.web.reading.setups import (
    find_fitting,
    list_setups,
    load_setup,
    save_setup,
    select_opening,
)
from railsift.web.reading.sheet import check_reading, describe_sheet
from railsift.web.reading.table import Table, name_columns, write_setup
from railsift.web.results.record import Order
from railsift.web.uploads import drafting_upload

router = APIRouter(prefix="/api")

_MOST_FILES = 200
_DEMO_KM = 10


class Opening(Body):
    paths: list[str] = Field(min_length=1, max_length=_MOST_FILES)
    uses: list[Use] = Field(default_factory=list)
    """One for each path. Without them, they are guessed."""
    setup: str | None = None
    """A setup file, or empty for none. If this is left out, the one that fits is taken."""
    result: str | None = None
    """A stored result, whose choices are taken unless a setup is named."""
    encoding: str | None = None


class Files(Body):
    files: list[tuple[str, Use]] = Field(min_length=1, max_length=_MOST_FILES)
    opening: dict[str, Any] = Field(default_factory=dict)
    """The keys of a setup that say how the files are opened."""

    def runs(self) -> list[Reading]:
        return [run.with_setup(select_opening(self.opening)) for run in group_into_runs(self.files)]


class Wanted(Files):
    names: list[str] = Field(min_length=1)


class Filled(Files):
    table: Table

    def first_run(self, folder: Folder) -> Reading:
        """The table describes the first run, and the others are read in the same way."""
        run = self.runs()[0]
        return run.with_setup(run.setup | write_setup(run.source(folder), self.table))


class Saving(Filled):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    replace: bool = False


class Scan(Filled):
    journey: Annotated[int, Field(ge=1)] | Literal["each"] | None = None
    train: str | None = None
    model: str | None = None
    changes: dict[str, Any] = Field(default_factory=dict)


@router.post("/sheet")
def open_sheet(here: Here, wanted: Opening) -> Response:
    """The form's first state. Files that cannot be opened give a `problem` in place of a table."""
    folder, setups = here.folder, list_setups(here.folder)
    for path in wanted.paths:
        folder.path(path)
    files = list(zip(wanted.paths, wanted.uses, strict=False))
    files = files if len(files) == len(wanted.paths) else guess_uses(folder, wanted.paths)
    sheet: dict[str, Any] = {"files": files, "setups": list(setups), "fitting": []}
    sheet |= {"setup": wanted.setup, "opening": {}}
    try:
        run = group_into_runs(files)[0]
        sheet["fitting"] = fitting = find_fitting(folder, run, setups)
        stored = here.results.get(wanted.result) if wanted.result else None
        # Two trains may name their channels alike, so of several setups none is guessed.
        if wanted.setup is None and len(fitting) == 1 and not (stored and stored.is_own):
            sheet["setup"] = fitting[0]
        setup = stored.first_reading.setup if stored and wanted.setup is None else {}
        setup = load_setup(folder.path(sheet["setup"])) if sheet["setup"] else setup
        if wanted.encoding is not None:
            setup = {key: value for key, value in setup.items() if key != "encoding"}
            setup |= {"encoding": wanted.encoding} if wanted.encoding else {}
        sheet["opening"] = select_opening(setup)
        sheet |= describe_sheet(folder, run.with_setup(setup))
    except RailsiftError as error:
        sheet["problem"] = folder.sentence(error)
    return answer(sheet)


@router.post("/sheet/previews")
def preview(here: Here, wanted: Wanted) -> Response:
    source, asked = wanted.runs()[0].source(here.folder), set(wanted.names)
    names = {column: name for column, name in name_columns(source).items() if name in asked}
    previews = preview_columns(source, list(names))
    return answer([(name, previews[column]) for column, name in names.items()])


@router.post("/sheet/check")
def check(here: Here, filled: Filled) -> Response:
    """A table that is not finished yet is no mistake, so its problem comes as a plain answer."""
    try:
        return answer(check_reading(here.folder, filled.first_run(here.folder), filled.table))
    except RailsiftError as error:
        about = vars(error) if isinstance(error, BadValueError) else {}
        return answer({"problem": here.folder.sentence(error), "notes": [], **about})


@router.post("/setups")
def save(here: Here, saving: Saving) -> Response:
    run = saving.first_run(here.folder)
    run.recording(here.folder)  # A setup that cannot read its own file is not kept.
    return answer(save_setup(here.folder, saving.name, run.setup, replace=saving.replace))


@router.post("/runs")
def start(here: Here, scan: Scan) -> Response:
    """Start a job for each run. Quick checks come first, so that the form can show a refusal."""
    folder, first = here.folder, scan.first_run(here.folder)
    runs = [run.with_setup(first.setup) for run in scan.runs()]
    channels = set(name_columns(first.source(folder)).values())
    for run in runs:
        # A wheel that only a later file has would be left out in silence.
        if others := sorted(set(name_columns(run.source(folder)).values()) ^ channels):
            raise RailsiftError(
                f"{run.paths[0]} and {first.paths[0]} differ in the channel {others[0]}, so one "
                "table cannot describe both; open them one at a time."
            )
    names = [run.recording(folder).name for run in runs]
    model = load_model(folder.path(scan.model)) if scan.model else None
    settings_of(model, scan.changes)
    readings: list[tuple[str, Reading]] = []
    for name, run in zip(names, runs, strict=True):
        if scan.journey == "each":
            readings += [(name, own) for own in run.split_journeys(folder)]
        else:
            readings.append((name, run.model_copy(update={"journey": scan.journey})))
    choices, jobs = scan.model_dump(include={"train", "model", "changes"}), []
    for name, run in readings:
        title = f"{name}, journey {run.journey}" if run.journey else name
        work = partial(here.results.add, Order(reading=run, **choices), model)
        jobs.append(here.jobs.start("run", title, work))
    return answer(jobs)


@router.post("/demo")
def start_demo(here: Here) -> Response:
    def work(progress: Progress) -> str:
        progress(f"Simulating {_DEMO_KM} km", None)
        with drafting_upload(here.folder, "simulated run.parquet") as (draft, keep):
            write(inject(simulate(Scenario(km=_DEMO_KM)))[0], draft)
            reading = Reading(paths=[keep().path])
        return here.results.add(Order(reading=reading, train="simulated"), None, progress)

    return answer(here.jobs.start("run", "The demo", work))
