"""What the user decides for a line: work done, accepted states, limits and the horizon."""

import datetime

from fastapi import APIRouter, Response
from pydantic import Field

from railsift import line
from railsift.web.api.exchange import Body, Here, answer

router = APIRouter(prefix="/api/line")


class Work(Body):
    kind: str
    date: datetime.date
    from_km: str | None = None
    to_km: str | None = None
    rail: str = "both"
    note: str = Field("", max_length=2000)


class Assets(Body):
    """Either some sites, or every asset of a type."""

    sites: list[str] = Field(default_factory=list)
    asset_type: str | None = None


class Acceptance(Assets):
    note: str = Field("", max_length=2000)


class TypeLimits(Body):
    asset_type: str
    depth_mm: list[float] | None = None
    force_kn: list[float] | None = None
    acceleration_mps2: list[float] | None = None


class Horizon(Body):
    days: int


@router.post("/work")
def record_work(here: Here, store: str, given: Work) -> Response:
    """Answers with the record's number."""
    return answer(line.record_work(here.folder.path(store), **given.model_dump()))


@router.delete("/work/{work}")
def withdraw_work(here: Here, store: str, work: int) -> None:
    line.withdraw_work(here.folder.path(store), work)


@router.post("/acceptances")
def accept(here: Here, store: str, given: Acceptance) -> Response:
    """Answers with the names of the sites."""
    path = here.folder.path(store)
    return answer(line.accept(path, *given.sites, asset_type=given.asset_type, note=given.note))


@router.post("/acceptances/withdrawals")
def withdraw_acceptance(here: Here, store: str, given: Assets) -> Response:
    """Answers with the names of the sites."""
    path = here.folder.path(store)
    return answer(line.withdraw_acceptance(path, *given.sites, asset_type=given.asset_type))


@router.post("/limits")
def set_limits(here: Here, store: str, given: TypeLimits) -> None:
    line.set_limits(here.folder.path(store), **given.model_dump())


@router.post("/horizon")
def set_horizon(here: Here, store: str, given: Horizon) -> None:
    line.set_horizon(here.folder.path(store), given.days)
