"""The latitude and longitude that a recording carries beside its signals."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.core.recording import Channel
from railsift.core.remedies import option
from railsift.core.units import Unit
from railsift.io.channels.choices import Choices
from railsift.io.channels.labels import label_of
from railsift.io.channels.picks import Pick, find, listed
from railsift.io.channels.roles import NOT_USED, Plan, rulers_of, settle
from railsift.io.channels.setup import gather
from railsift.io.reading import Readable, assemble, open_sources
from railsift.io.source import Column, Source

if TYPE_CHECKING:
    import pandas as pd

_WORDS = {
    "latitude": {"lat", "latitude", "latitudine", "latitud", "breitengrad"},
    "longitude": {"lon", "lng", "long", "longitude", "longitudine", "longitud", "langengrad"},
}
_BESIDE = {"gps", "gnss", "deg", "degree", "degrees", "wgs", "pos", "position", "n", "e"}
_APART_M = 10.0


def read_fixes(
    source: Readable, *, latitude: str | None = None, longitude: str | None = None, **how: Any
) -> pd.DataFrame | None:
    """`position_m`, `latitude` and `longitude` about every 10 m; None if the run has no GNSS.

    `how` is what `read` was given. Channels need naming only where their names do not tell.
    """
    import pandas as pd

    from railsift.preprocess.position.odometry import locate

    chosen, names = gather(**how), {"latitude": latitude, "longitude": longitude}
    sources = open_sources(source, chosen.frames)[0]
    if NOT_USED in names.values() or not _columns(sources[0], names):
        return None

    def plan_of(source: Source, choices: Choices) -> Plan:
        """The coordinates take the place of the wheels, so they are aligned as signals are."""
        plan = settle(source, choices)
        degrees = [Pick(c, Unit("force", 1.0), "deg", True) for c in _columns(source, names)]
        picks = [*degrees, *(axis for axis in (plan.speed, plan.distance) if axis)]
        rulers = rulers_of(source, plan.base, picks, plan.time, counted=choices.time is None)
        channels = tuple(map(Channel, names))
        return replace(plan, signals=tuple(degrees), channels=channels, rulers=rulers)

    recording = assemble(sources, chosen, plan_of)[0]
    parts, before = [], np.full((2, 1), np.nan, np.float32)
    for located in locate(recording):
        values = located.packet.values
        # A logger repeats each fix until the next, and writes zeros while it has none.
        fresh = (np.diff(values, prepend=before) != 0).any(axis=0) & values.any(axis=0)
        rows = np.column_stack([located.position_m[fresh], *values[:, fresh]])
        rows, before = rows[np.isfinite(rows).all(axis=1)], values[:, -1:]
        parts.append(rows[np.unique(rows[:, 0] // _APART_M, return_index=True)[1]])
    fixes = pd.DataFrame(np.concatenate(parts), columns=["position_m", *names])
    if (fixes["latitude"].abs() > 90).any() or (fixes["longitude"].abs() > 180).any():
        raise RailsiftError(
            f"The coordinates in {recording.name} are not in decimal degrees; convert them, "
            f"or use {option('latitude', 'none')}."
        )
    return fixes.assign(position_m=fixes["position_m"] * recording.direction)


def _columns(source: Source, names: dict[str, str | None]) -> list[Column]:
    columns = []
    for role, name in names.items():
        if name:
            columns.append(find(source, name, role))
            continue
        labels = ((column, label_of(column).words - _BESIDE) for column in source.columns)
        found = [column for column, words in labels if words and words <= _WORDS[role]]
        if len(found) > 1 or (not found and any(names.values())):
            raise RailsiftError(
                f"{source.name} does not say which channel is the {role}; "
                f"for {option(role)}, choose one of {listed(found or source.columns)}."
            )
        columns += found
    return columns if len(columns) == len(names) else []
