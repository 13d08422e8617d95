"""GeoJSON (RFC 7946) and KML 2.2. A site with no coordinates stays in, with no geometry."""

import html
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
import pandas as pd

from railsift.core.outputs.kinds import text_kind
from railsift.line import WorkList
from railsift.line.worklist.reasons import CLOSED
from railsift.report.line.tables import label_stores

COLOURS = {"minor": "DDDDDD", "alert": "F0E442", "intervention": "E69F00", "immediate": "D55E00"}
"""Red, green and blue for each severity."""
_CLOSED_COLOUR = "6C7888"
_VERTEX_M = 20.0
"""The spacing of the points with which a stretch follows a curve."""
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

GEOJSON_KIND = text_kind(
    "an exported map of sites",
    r'\{"type": "FeatureCollection", "features": \[(\]\}$|\{"type": "Feature", "id": "S\d{4,}[" ])',
)
# Google Earth and GIS programs write another declaration, so a map saved by them does not match.
KML_KIND = text_kind(
    "an exported map of sites",
    r"""<\?xml version='1.0' encoding='utf-8'\?>\n<kml .*<Style id="intervention">""",
)


def list_records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Each row as a dictionary of plain values, with None for a missing one."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _locate_sites(works: Sequence[WorkList]) -> Iterator[tuple[dict[str, Any], list[list[float]]]]:
    """Each site with its longitudes and latitudes: one pair, a line for a stretch, or none."""
    for work, label in zip(works, label_stores(works), strict=True):
        # The row's key serves imports, and a map is never imported.
        sites = work.sites.drop(columns="row_key", errors="ignore")
        for site in list_records(sites.assign(store=label) if works[1:] else sites):
            points = [[site["longitude"], site["latitude"]]] if site["latitude"] is not None else []
            if points and (length_m := site["length_m"]):
                along_m = np.linspace(0, length_m, 2 + int(length_m / _VERTEX_M))
                line = np.column_stack(work.route.at(site["position_m"] + along_m)[::-1]).round(7)
                points = line[~np.isnan(line[:, 0])].tolist()
            yield site, points


def write_geojson(works: Sequence[WorkList], path: Path) -> None:
    features = []
    for site, points in _locate_sites(works):
        shape = ("Point", points[0]) if len(points) == 1 else ("LineString", points)
        geometry = {"type": shape[0], "coordinates": shape[1]} if points else None
        name = f"{site['site']} of {site['store']}" if works[1:] else site["site"]
        features.append({"type": "Feature", "id": name, "geometry": geometry, "properties": site})
    document = {"type": "FeatureCollection", "features": features}
    path.write_text(json.dumps(document, ensure_ascii=False, allow_nan=False), encoding="utf-8")


def write_kml(works: Sequence[WorkList], path: Path) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    _add_text(document, "name", ", ".join(work.name for work in works))
    for severity, rgb in (COLOURS | {"closed": _CLOSED_COLOUR}).items():
        style = SubElement(document, "Style", id=severity)
        for part in ("IconStyle", "LineStyle"):
            _add_text(SubElement(style, part), "color", f"ff{rgb[4:]}{rgb[2:4]}{rgb[:2]}".lower())
        _add_text(style[-1], "width", 4)
        # By default a viewer pastes the raw data values into its balloon, as HTML.
        _add_text(SubElement(style, "BalloonStyle"), "text", "$[description]")
    for site, points in _locate_sites(works):
        mark = SubElement(document, "Placemark")
        _add_text(mark, "name", f"{site['site']} at {site['address']}")
        filled = {name: value for name, value in site.items() if value not in (None, "")}
        _add_text(mark, "description", _build_balloon(filled))
        _add_text(
            mark, "styleUrl", "#closed" if site["reason"] in CLOSED else f"#{site['severity']}"
        )
        data = SubElement(mark, "ExtendedData")
        for name, value in filled.items():
            _add_text(SubElement(data, "Data", name=name), "value", value)
        if points:
            shape = SubElement(mark, "Point" if len(points) == 1 else "LineString")
            _add_text(shape, "coordinates", " ".join(f"{x:.7f},{y:.7f}" for x, y in points))
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _build_balloon(site: dict[str, Any]) -> str:
    """A description is the one place where KML holds HTML, so only here is text escaped for it."""
    rows = (f"<b>{name}</b>: {_as_html(str(value))}" for name, value in site.items())
    return "<br/>".join(rows)


def _as_html(text: str) -> str:
    """Escape text for HTML only if it needs it, so that S&C stays legible in plain viewers."""
    is_plain = "<" not in text and html.unescape(text) == text
    return text if is_plain else html.escape(text, quote=False)


def _add_text(parent: Element, tag: str, value: object) -> None:
    SubElement(parent, tag).text = _NOT_XML.sub("", str(value))
