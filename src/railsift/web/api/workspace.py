"""The folder's files, uploads, the jobs, and the choices that the forms offer."""

from fastapi import APIRouter, Request, Response

from railsift.core.detector_table import DETECTORS
from railsift.core.settings import FEATURE_SETS, Settings
from railsift.core.units import USUAL_UNITS
from railsift.detectors import make_detector
from railsift.simulation import Injection
from railsift.web.api.exchange import Here, answer
from railsift.web.guard import UPLOADS
from railsift.web.uploads import check_size, receive_upload

router = APIRouter()


@router.get("/api/choices")
def choices(here: Here) -> Response:
    rates = Settings.model_json_schema()["properties"]["false_alarms_per_100km"]
    detectors = {name: make_detector(Settings(detector=name)) for name in DETECTORS}
    return answer(
        {
            "folder": here.folder.root.name,
            "settings": Settings(),
            "injection": Injection(),
            "rates": [rates["minimum"], rates["maximum"]],
            "detectors": list(detectors),
            "descriptions": {name: entry.description for name, entry in DETECTORS.items()},
            "learners": [name for name in detectors if detectors[name].reads("features")],
            "explained": [name for name in detectors if detectors[name].explains],
            "features": FEATURE_SETS,
            "units": USUAL_UNITS,
            "tiles": here.settings.tiles,
        }
    )


@router.get("/api/files")
def files(here: Here) -> Response:
    return answer(here.folder.entries())


@router.delete("/api/files")
def delete(here: Here, name: str) -> None:
    here.folder.delete(name)


@router.put(UPLOADS)
async def upload(here: Here, name: str, request: Request, table: bool = False) -> Response:
    max_bytes = here.settings.max_upload_mb * 2**20
    check_size(name, int(request.headers.get("content-length", 0)), max_bytes)
    return answer(await receive_upload(here.folder, name, request.stream(), max_bytes, table=table))


@router.get("/api/jobs")
def jobs(here: Here) -> Response:
    return answer(here.jobs.statuses())


@router.get("/api/jobs/{job}")
def status(here: Here, job: str) -> Response:
    return answer(here.jobs.status(job))


@router.delete("/api/jobs/{job}")
def forget(here: Here, job: str) -> None:
    here.jobs.forget(job)


@router.post("/api/jobs/{job}/cancel")
def cancel(here: Here, job: str) -> Response:
    return answer(here.jobs.cancel(job))
