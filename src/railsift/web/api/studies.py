"""The injection comparison, and the explanation of one score."""

from contextlib import suppress

from fastapi import APIRouter, Response
from pydantic import Field

from railsift.core.errors import BadValueError, RailsiftError
from railsift.core.extras import require
from railsift.core.progress import Progress
from railsift.core.settings import Settings
from railsift.pipeline.configuration import has_effect
from railsift.simulation import Injection
from railsift.study.comparison import compare, list_combinations
from railsift.study.explanation import Cause, explain_places
from railsift.web.api.exchange import Body, Here, answer, download
from railsift.web.results.comparisons import (
    PAGE_FILE,
    comparison_file,
    load_comparison,
    store_comparison,
)

router = APIRouter(prefix="/api")


class ComparisonRequest(Body):
    training: str
    validation: str
    detectors: list[str]
    features: list[str]
    injection: dict[str, float] = Field(default_factory=dict)


class Place(Body):
    position_m: float
    channel: str
    """A wheel that saw the event, which tells its rail even where that has no name."""


def _settings_for(request: ComparisonRequest, settings: Settings) -> Settings:
    """The run's settings, less those of its detector that the compared ones would refuse."""
    compared = list_combinations(settings, request.detectors, request.features).values()
    changes = settings.differences(Settings())
    read = [path for path in changes if any(has_effect(each, path) for each in compared)]
    return Settings(**{path: changes[path] for path in read})


@router.post("/comparisons")
def start_comparison(here: Here, request: ComparisonRequest) -> Response:
    require("study", "matplotlib")
    training, validation = map(here.results.get, (request.training, request.validation))
    if training.figures.quantity != validation.figures.quantity:
        reason = f"choose a run of {validation.figures.quantity}, as the other is"
        raise BadValueError(f"The runs are not of one kind; {reason}.", "training", reason)
    title = f"Comparing detectors on {validation.record.name}"
    injection = Injection().changed(request.injection)
    settings = _settings_for(request, validation.model().settings)

    def work(progress: Progress) -> str:
        comparison = compare(
            training.recording(),
            validation.recording(),
            settings=settings,
            injection=injection,
            detectors=request.detectors,
            features=request.features,
            progress=progress,
        )
        progress("Drawing the figures", None)
        return store_comparison(here.results, comparison)

    return answer(here.jobs.start("comparison", title, work))


@router.get("/comparisons")
def comparisons(here: Here) -> Response:
    rows = []
    for id in here.results.stored_with(PAGE_FILE):
        with suppress(RailsiftError):
            page = load_comparison(here.folder, id)
            rows.append({key: page[key] for key in ("id", "made", "names", "conclusion")})
    return answer(sorted(rows, key=lambda row: row["made"], reverse=True))


@router.get("/comparison")
def comparison(here: Here, id: str) -> Response:
    return answer(load_comparison(here.folder, id))


@router.get("/comparison/file")
def export(here: Here, id: str, name: str) -> Response:
    return download(comparison_file(here.folder, id, name))


@router.post("/result/explanations")
def start_explanation(here: Here, id: str, place: Place) -> Response:
    here.results.get(id)

    def work(progress: Progress) -> Cause:
        review, wanted = here.results.review(id, progress), [(place.position_m, place.channel)]
        return explain_places(review.run_scan, review.model, wanted, progress).causes[0]

    title = f"Explaining the score at {place.position_m:,.1f} m"
    return answer(here.jobs.start("explanation", title, work))


@router.get("/explanations/{job}")
def explanation(here: Here, job: str) -> Response:
    return answer(here.jobs.outcome(job, Cause))
