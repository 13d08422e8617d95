"""A line's work list in the formats that offices, maps and drones read."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.outputs import staged
from railsift.core.remedies import command, option
from railsift.line import WorkList
from railsift.report.exports.flights import PLAN_KIND, Flight, build_plans
from railsift.report.exports.maps import GEOJSON_KIND, KML_KIND, write_geojson, write_kml
from railsift.report.exports.tables import export_table
from railsift.report.line.page import PAGE_KIND, write_page
from railsift.report.line.tables import roll_up_sites

__all__ = ["FORMATS", "Flight", "export", "export_notes"]

_DOCUMENTS = {
    ".html": (PAGE_KIND, write_page),
    ".geojson": (GEOJSON_KIND, write_geojson),
    ".kml": (KML_KIND, write_kml),
}
_MAPPED = (".geojson", ".kml", ".plan")
FORMATS = (".csv", ".xlsx", *_DOCUMENTS, ".plan")
"""The endings that `export` can write."""


@checked
def export(
    work: WorkList | Sequence[WorkList], file: str | PathLike[str], flight: Flight | None = None
) -> list[Path]:
    """Write a line's sites as a table, a report, a map or a drone's flight plans.

    It replaces only an earlier export, and never one with verdicts that have not been imported.
    Maps and plans need coordinates.

    Parameters
    ----------
    work : WorkList or sequence of WorkList
        From `railsift.line.work_list`. Several stores, such as both tracks, are rolled up.
    file : str or path
        Its ending chooses the format: `.csv`, `.xlsx`, `.html`, `.geojson`, `.kml` or `.plan`.
    flight : Flight, optional
        How the drone flies. Only a `.plan` needs it.

    Returns
    -------
    list of Path
        The files written. Several flights become `NAME-1.plan`, `NAME-2.plan` and so on.

    Examples
    --------
    >>> from railsift import line
    >>> from railsift.report import exports
    >>> [path.name for path in exports.export(line.work_list("north.line"), "work.xlsx")]
    ['work.xlsx']
    """
    path, works = Path(file), _list_works(work)
    if (ending := path.suffix.lower()) not in FORMATS:
        raise RailsiftError(f"Cannot write {path}: its name must end in {', '.join(FORMATS)}.")
    latitudes = roll_up_sites(works)["latitude"]
    if ending in _MAPPED and len(latitudes) and latitudes.isna().all():
        raise RailsiftError(
            f"A {ending} file needs coordinates, and these sites have none; add a run with GNSS "
            f"channels, or give {option('route')} to {command('line place')}."
        )
    if ending == ".plan":
        return _export_plans(works, path, flight)
    if ending in _DOCUMENTS:
        kind, write = _DOCUMENTS[ending]
        with staged(kind.at(path), inputs=[own.store for own in works]) as (draft,):
            write(works, draft)
    else:
        export_table(works, path)
    return [path]


def _list_works(work: WorkList | Sequence[WorkList]) -> list[WorkList]:
    if not (works := [work] if isinstance(work, WorkList) else list(work)):
        raise RailsiftError("There is no work list to export; give at least one.")
    return works


def _export_plans(works: list[WorkList], path: Path, flight: Flight | None) -> list[Path]:
    work, *others = works
    if others:
        raise RailsiftError("A flight follows one track; export a plan for each line by itself.")
    if flight is None:
        raise RailsiftError(
            f"A flight plan needs {option('height_m')} and {option('offset_m')}; "
            "they have no default."
        )
    documents = build_plans(work, flight)
    numbered = [path.with_stem(f"{path.stem}-{n}") for n in range(1, len(documents) + 2)]
    paths = numbered[:-1] if len(documents) > 1 else [path]
    if stale := [p for p in (path, numbered[0], numbered[-1]) if p not in paths and p.exists()]:
        raise RailsiftError(
            f"{stale[0]} would be left beside these flights and could be flown by mistake; "
            "remove the earlier plans, or choose another name."
        )
    with staged(*map(PLAN_KIND.at, paths), inputs=[work.store]) as drafts:
        for draft, document in zip(drafts, documents, strict=True):
            draft.write_text(document, encoding="utf-8")
    return paths


@checked
def export_notes(
    work: WorkList | Sequence[WorkList], file: str | PathLike[str], flight: Flight | None = None
) -> list[str]:
    """Tell what the user should know about an export, such as sites that its map lacks.

    Parameters
    ----------
    work : WorkList or sequence of WorkList
        From `railsift.line.work_list`. Several stores, such as both tracks, are rolled up.
    file : str or path
        Its ending chooses the format: `.csv`, `.xlsx`, `.html`, `.geojson`, `.kml` or `.plan`.
    flight : Flight, optional
        How the drone flies. Only a `.plan` needs it.

    Returns
    -------
    list of str
        Sentences for the user.

    Examples
    --------
    >>> from railsift import line
    >>> from railsift.report import exports
    >>> exports.export_notes(line.work_list("north.line", only=["S0001"]), "sites.kml")
    ['These sites have no coordinates and are not on the map: S0001.']
    """
    ending, works, notes = Path(file).suffix.lower(), _list_works(work), []
    unmapped = [
        f"{site} of {own.name}" if works[1:] else site
        for own in works
        for site in own.sites["site"][own.sites["latitude"].isna()]
    ]
    if ending in _MAPPED and unmapped:
        fate = "are not visited" if ending == ".plan" else "are not on the map"
        names = ", ".join(unmapped[:5]) + (f" and {len(unmapped) - 5} more" if unmapped[5:] else "")
        notes.append(f"These sites have no coordinates and {fate}: {names}.")
    if ending == ".plan" and flight:
        notes.append(
            f"The plan is for {flight.firmware}; {option('firmware')} takes px4 or ardupilot."
        )
    if ending == ".plan":
        notes.append(
            "Heights are above the take-off point, and the plan knows no terrain, wires or "
            "airspace; check it in QGroundControl before flying."
        )
    return notes
