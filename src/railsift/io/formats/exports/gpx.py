"""GPX 1.0 and 1.1: the timed points of a receiver's tracks."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, XMLPullParser

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.io.formats.arrays import array_source
from railsift.io.source import Source

_CHUNK_BYTES = 2**16


def open_source(path: Path) -> Source:
    """The points' time and coordinates. A speed is left out: GPX 1.1 defines none."""
    points = np.fromiter(_read_points(path), np.dtype((float, 3)))
    points = points[np.isfinite(points[:, 0])]
    if len(points) < 2:
        raise RailsiftError(
            f"{path} has no track points with times; export the recorded track, not a route."
        )
    names = ("time [s]", "latitude", "longitude")
    arrays = [("", name, values) for name, values in zip(names, points.T, strict=True)]
    return replace(array_source(str(path), "GPX", arrays), has_time_arrays=False)


def _read_points(path: Path) -> Iterator[tuple[float, float, float]]:
    """Unix time, latitude and longitude. A file that is cut short gives the points that it has."""
    parser: XMLPullParser[Element] = XMLPullParser()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            parser.feed(chunk)
            for event in parser.read_events():
                if isinstance(point := event[-1], Element) and point.tag.endswith("trkpt"):
                    yield _parse_point(point)
                    point.clear()


def _parse_point(point: Element) -> tuple[float, float, float]:
    if not (stamp := (point.findtext("{*}time") or "").strip()):
        return math.nan, math.nan, math.nan
    moment = datetime.fromisoformat(stamp)
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if point.findtext("{*}fix") == "none":
        return seconds, math.nan, math.nan
    return seconds, float(point.get("lat", "nan")), float(point.get("lon", "nan"))
