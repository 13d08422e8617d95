"""The injection comparison, and the explanation of one score."""

import shutil
import tempfile
from pathlib import Path
from threading import Lock

from fastapi import APIRouter, Response

from railsift.core.errors import RailsiftError
from railsift.core.extras import require
from railsift.core.progress import Progress
from railsift.core.settings import Settings
from railsift.pipeline.configuration import has_effect
from railsift.report.study import save_comparison
from railsift.simulation import Injection
from railsift.study.comparison import Comparison, compare, list_combinations
from railsift.study.explanation import Explanation, explain
from railsift.web.api.exchange import Body, Here, answer, download
from railsift.web.review import Review

router = APIRouter(prefix="/api")

_ARCHIVE = "comparison"
_DRAWING = Lock()
"""Matplotlib is not safe under two threads."""


class ComparisonRequest(Body):
    training: str
    validation: str
    detectors: list[str]
    features: list[str]
    injection: dict[str, float]


class ComparisonFiles:
    """A comparison's files, in a temporary folder that goes when this does."""

    def __init__(self, comparison: Comparison) -> None:
        self._temporary = tempfile.TemporaryDirectory()
        home = Path(self._temporary.name)
        with _DRAWING:
            save_comparison(comparison, home / _ARCHIVE)
        archive = Path(shutil.make_archive(str(home / _ARCHIVE), "zip", home / _ARCHIVE))
        paths = sorted((home / _ARCHIVE).rglob("*.*"), key=lambda path: path.stat().st_mtime_ns)
        self.files = {path.name: path for path in (archive, *paths)}
        self.description = {
            "names": comparison.names,
            "rail_km": comparison.rail_km,
            "injected": len(comparison.truth),
            "rate": comparison.settings.false_alarms_per_100km,
            "rows": comparison.summary,
            "files": list(self.files),
        }


def _settings_for(request: ComparisonRequest, settings: Settings) -> Settings:
    """The run's settings, less those of its detector that the compared ones would refuse."""
    compared = list_combinations(settings, request.detectors, request.features).values()
    changes = settings.differences(Settings())
    read = [path for path in changes if any(has_effect(each, path) for each in compared)]
    return Settings(**{path: changes[path] for path in read})


@router.post("/comparisons")
def start_comparison(here: Here, request: ComparisonRequest) -> Response:
    require("study", "matplotlib")
    training, validation = (
        here.jobs.outcome(job, Review) for job in (request.training, request.validation)
    )
    injection = Injection().changed(request.injection)

    def work(progress: Progress) -> ComparisonFiles:
        comparison = compare(
            training.recording,
            validation.recording,
            settings=_settings_for(request, validation.model.settings),
            injection=injection,
            detectors=request.detectors,
            features=request.features,
            progress=progress,
        )
        progress("Drawing the figures", None)
        return ComparisonFiles(comparison)

    return answer(
        here.jobs.start("comparison", f"Detectors compared on {validation.recording.name}", work)
    )


@router.get("/comparisons/{job}")
def comparison(here: Here, job: str) -> Response:
    return answer(here.jobs.outcome(job, ComparisonFiles).description)


@router.get("/comparisons/{job}/files/{name}")
def comparison_file(here: Here, job: str, name: str) -> Response:
    if (path := here.jobs.outcome(job, ComparisonFiles).files.get(name)) is None:
        raise RailsiftError(f"The comparison has no {name}; download {_ARCHIVE}.zip for all.")
    return download(path)


@router.post("/runs/{job}/explanations")
def start_explanation(here: Here, job: str, position_m: float) -> Response:
    review = here.jobs.outcome(job, Review)

    def work(progress: Progress) -> Explanation:
        return explain(review.recording, review.model, at_m=[position_m], progress=progress)

    return answer(here.jobs.start("explanation", f"The score at {position_m:,.1f} m", work))


@router.get("/explanations/{job}")
def explanation(here: Here, job: str) -> Response:
    return answer(here.jobs.outcome(job, Explanation).causes[0])
