"""A line's work list in the formats that offices, maps and drones read."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from railsift.core.errors import RailsiftError
from railsift.core.output_kinds import read_columns
from railsift.core.outputs import OutputKind, staged
from railsift.core.remedies import command, option
from railsift.io import write_table
from railsift.line import WorkList, holds_new_verdicts
from railsift.report.exports.flights import PLAN_KIND, Flight, build_plans
from railsift.report.exports.maps import GEOJSON_KIND, KML_KIND, write_geojson, write_kml
from railsift.report.exports.workbook import read_headings, write_workbook

__all__ = ["FORMATS", "Flight", "export", "export_notes"]

_WRITERS: dict[str, Callable[[WorkList, Path], None]] = {
    ".csv": lambda work, path: write_table(work.sites, path),
    ".xlsx": write_workbook,
    ".geojson": write_geojson,
    ".kml": write_kml,
}
_MAP_KINDS = {".geojson": GEOJSON_KIND, ".kml": KML_KIND}
_SITE_COLUMNS = {"site", "address", "severity", "trend", "on_work_list", "verdict"}
"""The columns that a list of sites has had in every release."""
_MAPPED = (".geojson", ".kml", ".plan")
FORMATS = (*_WRITERS, ".plan")
"""The endings that `export` can write."""


def export(work: WorkList, file: str | PathLike[str], flight: Flight | None = None) -> list[Path]:
    """Write a line's sites as a table, a map or a drone's flight plans.

    It replaces only an earlier export, and never one with verdicts that have not been imported.
    Maps and plans need coordinates.

    Parameters
    ----------
    work : WorkList
        From `railsift.line.work_list`.
    file : str or path
        Its ending chooses the format: `.csv`, `.xlsx`, `.geojson`, `.kml` or `.plan`.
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
    path = Path(file)
    if (ending := path.suffix.lower()) not in FORMATS:
        raise RailsiftError(f"Cannot write {path}: its name must end in {', '.join(FORMATS)}.")
    if ending in _MAPPED and len(work.sites) and work.sites["latitude"].isna().all():
        raise RailsiftError(
            f"A {ending} file needs coordinates, and these sites have none; add a run with GNSS "
            f"channels, or give {option('route')} to {command('line place')}."
        )
    if ending not in _MAPPED and path.is_file() and holds_new_verdicts(work.store, path):
        raise RailsiftError(
            f"{path} holds verdicts that {work.store} does not have; import them with "
            f"{command('line verdicts')}, or choose another name."
        )
    if ending != ".plan":
        kind = _MAP_KINDS.get(ending) or _site_table_kind(work)
        with staged(kind.at(path), inputs=[work.store]) as (draft,):
            _WRITERS[ending](work, draft)
        return [path]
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


def _site_table_kind(work: WorkList) -> OutputKind:
    """An export may replace an earlier one, unless the user has added a column or a sheet."""
    known = {"", *work.sites.columns}

    def recognises(path: Path) -> bool:
        headings = read_headings(path) if path.suffix.lower() == ".xlsx" else [read_columns(path)]
        is_export = any(heading >= _SITE_COLUMNS for heading in headings)
        return is_export and all({"site", "verdict"} <= heading <= known for heading in headings)

    return OutputKind("an exported list of sites with no column or sheet added", recognises)


def export_notes(
    work: WorkList, file: str | PathLike[str], flight: Flight | None = None
) -> list[str]:
    """Tell what the user should know about an export, such as sites that its map lacks.

    Parameters
    ----------
    work : WorkList
        From `railsift.line.work_list`.
    file : str or path
        Its ending chooses the format: `.csv`, `.xlsx`, `.geojson`, `.kml` or `.plan`.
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
    ending, notes = Path(file).suffix.lower(), []
    unmapped = work.sites["site"][work.sites["latitude"].isna()].tolist()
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
