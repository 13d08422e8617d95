"""Move what a run measured from its own travel onto the line."""

from dataclasses import replace

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.line.alignment import Alignment, facing
from railsift.line.matching import align
from railsift.line.measuring import Measured
from railsift.line.store import Store
from railsift.line.strips import SPEED, Strip, load_reference, pieces, save_reference
from railsift.pipeline.traces import TEXTURE_A_METRE

_LEAST_MATCH = 0.5
_SHORTEST_RENEWAL_M = 300.0
_FRESH_SHARE = 0.3
"""How much of the reference each run replaces, so that it follows a rail that wears."""


def place_run(store: Store, measured: Measured, *, direction: int, renewed: bool) -> Alignment:
    """Where the run lies. The first one defines the line; a later one updates its reference."""
    reference, summary = load_reference(store), measured.result.summary
    if reference:
        found = align(measured.textures, reference)
        if found is None or (found.match < _LEAST_MATCH and not renewed):
            share = f"only {found.match:.0%} of their common track agrees" if found else ""
            raise RailsiftError(
                f"{summary.input.name} does not match the line in {store.path}"
                f"{f' ({share})' if share else ''}; check that it is the same track, and that "
                "its rails are named as seen in the direction of travel."
            )
    else:
        ends = np.array([0.0, 1.0])
        rails = {rail: facing(rail, direction) for rail in measured.textures}
        found = Alignment(ends, direction * ends, rails)
        store.set_fact("first_run", {"start_m": summary.start_m, "direction": direction})
        store.set_fact("unit", summary.unit)
    forward = found.direction == store.fact("first_run")["direction"]
    for own, rail in found.rails.items():
        texture = measured.textures[own]
        save_reference(store, rail, _updated(reference.get(rail), texture, found, forward, renewed))
    slips = tuple((a, b) for a, b in found.unmatched_m if b - a < _SHORTEST_RENEWAL_M)
    return replace(found, unmatched_m=slips) if renewed else found


def _cells(strip: Strip, alignment: Alignment, per_m: int) -> tuple[int, int]:
    ends = alignment.to_line(np.array([strip.first, strip.stop]) / per_m) * per_m
    return round(ends.min()), round(ends.max())


def _updated(
    old: Strip | None, texture: Strip, alignment: Alignment, forward: bool, renewed: bool
) -> Strip:
    def updated(piece: slice) -> Floats:
        cells = np.arange(piece.start, piece.stop)
        travel_m = alignment.to_travel((cells + 0.5) / TEXTURE_A_METRE)
        new = texture.at(np.floor(travel_m * TEXTURE_A_METRE).astype(int))
        if old is None:
            return new
        kept, unmatched = old.at(cells), alignment.is_unmatched(travel_m)
        # The other direction sees the rail with another phase, so it only fills gaps.
        share = np.where(unmatched, float(renewed), _FRESH_SHARE * forward)
        mixed = kept + share * (new - kept)
        return np.where(np.isnan(mixed), np.fmax(kept, new), mixed).astype(np.float32)

    first, stop = _cells(texture, alignment, TEXTURE_A_METRE)
    if old:
        first, stop = min(first, old.first), max(stop, old.stop)
    return Strip(first, np.concatenate([*map(updated, pieces(first, stop))]))


def laid_envelope(envelope: Strip, alignment: Alignment) -> Strip:
    """Where the line is shorter than the travel, a metre takes the larger of the two it holds."""
    first, stop = _cells(envelope, alignment, 1)
    travel_m = alignment.to_travel(np.arange(first, stop) + 0.5)
    cells = np.floor(travel_m).astype(int)
    values = envelope.at(cells)
    skips = np.flatnonzero(np.abs(np.diff(cells)) == 2)
    skipped = envelope.at(cells[skips] + alignment.direction)
    values[:, skips] = np.maximum(values[:, skips], skipped)
    values[:SPEED, alignment.is_unmatched(travel_m)] = np.nan
    return Strip(first, values)


def laid_events(events: pd.DataFrame, alignment: Alignment) -> pd.DataFrame:
    """Without those on track that did not match, which may be another track."""
    events = events[~alignment.is_unmatched(events["travel_m"].to_numpy())]
    middle_m = alignment.to_line(events["travel_m"].to_numpy())
    return events.assign(
        run_position_m=events["position_m"],
        position_m=(middle_m - events["length_m"] / 2).round(2),
        rail=events["rail"].map(alignment.rails),
    )
