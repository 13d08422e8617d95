"""Move what a run measured from its own travel onto the line.

Everything here starts from what the store keeps of the run, so that laying it again after
another run's removal gives just what adding it without that run would have given.
"""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.diagnosis.traces import TEXTURE_A_METRE
from railsift.line.alignment import Alignment
from railsift.line.alignment.recognition import agreement
from railsift.line.location.route import FIX_COLUMNS, add_fixes
from railsift.line.store import Store
from railsift.line.store.strips import (
    CONTRAST,
    FOREIGN,
    LOAD_SHIFT,
    PEAK,
    RECOGNISED,
    Strip,
    load_envelopes,
    load_reference,
    load_traces,
    save_envelope,
    save_reference,
)
from railsift.line.worklist.linking import link
from railsift.line.worklist.readings import agreement_at, readings

EVENT_COLUMNS = [
    *("run_position_m", "severity", "kind", "kind_confidence", "peak", "peak_at_least"),
    *("force_kn", "speed_kmh", "signature"),
]
_SHORTEST_RENEWAL_M = 300.0
_FRESH_SHARE = 0.3
"""How much of the reference each run replaces, so that it follows a rail that wears."""


def lay_run(store: Store, run: int, alignment: Alignment, *, renewed: bool) -> None:
    """Take the run into the reference, and write its envelopes and its events by site."""
    agreements = extend_reference(store, run, alignment, renewed=renewed)
    store.execute("UPDATE runs SET alignment = ? WHERE run = ?", (alignment.to_json(), run))
    alignment, assessed_m = _accepted(alignment, renewed=renewed), []
    for own, envelope in load_traces(store, run)[0].items():
        rail, strip = alignment.rails[own], _laid_envelope(envelope, alignment)
        save_envelope(store, run, rail, strip, agreements[rail])
        foreign = agreements[rail].at(np.arange(strip.first, strip.stop)) == FOREIGN
        assessed_m.append((np.isfinite(strip.values[CONTRAST]) & ~foreign).sum())
    figures = {
        "direction": alignment.direction,
        "start_m": strip.first,
        "end_m": strip.stop,
        "km_assessed": float(np.mean(assessed_m)) / 1000,
        "match": round(alignment.match, 3),
        "odometer_error": round(abs(1 / alignment.scale) - 1, 5),
    }
    columns = ", ".join(f"{name} = ?" for name in figures)
    store.execute(f"UPDATE runs SET {columns} WHERE run = ?", (*figures.values(), run))

    events, envelopes = laid_detections(store, run), load_envelopes(store, run)
    events = events[~events["unmatched"]]
    found = readings(events, envelopes)
    rows = events[EVENT_COLUMNS].assign(
        site=link(store, events),
        run=run,
        contrast=found[CONTRAST],
        envelope=np.where(np.isnan(found[PEAK]), events["peak"], found[PEAK]),
        on_foreign_track=agreement_at(events, envelopes).foreign,
    )
    store.insert("events", rows)


def laid_detections(store: Store, run: int) -> pd.DataFrame:
    """The run's defects on the line. One that is `unmatched` may be on another track."""
    query = "SELECT alignment, renewed FROM runs WHERE run = ?"
    text, renewed = store.execute(query, (run,)).fetchone()
    alignment = _accepted(Alignment.from_json(text), renewed=renewed)
    events = store.table("SELECT * FROM detections WHERE run = ? ORDER BY rowid", run)
    travel_m, length_m = (events[name].to_numpy(float) for name in ("travel_m", "length_m"))
    return events.assign(
        position_m=(alignment.to_line(travel_m) - length_m / 2).round(2),
        rail=events["rail"].map(alignment.rails),
        family=events["kind"].where(length_m > 0, "point"),
        unmatched=alignment.is_unmatched(travel_m),
    )


def extend_reference(
    store: Store, run: int, alignment: Alignment, *, renewed: bool
) -> dict[str, Strip]:
    """Take in the run's texture and coordinates. Returns its agreement by the line's rails."""
    reference, agreements = load_reference(store), {}
    if not reference:
        store.set_fact("reference_direction", alignment.direction)
    # The other direction sees the rail with another phase, so it only fills gaps.
    share = _FRESH_SHARE * (alignment.direction == store.fact("reference_direction"))
    for own, texture in load_traces(store, run)[1].items():
        rail = alignment.rails[own]
        old = reference.get(rail)
        updated, agreements[rail] = _updated(old, texture, alignment, share, renewed=renewed)
        save_reference(store, rail, updated)
    (packed,) = store.execute("SELECT fixes FROM run_samples WHERE run = ?", (run,)).fetchone()
    if len(fixes := np.frombuffer(zlib.decompress(packed), "<f8").reshape(-1, 3)):
        laid = pd.DataFrame(fixes, columns=FIX_COLUMNS)
        laid = laid.assign(position_m=alignment.to_line(fixes[:, 0]))
        add_fixes(store, laid[~_accepted(alignment, renewed=renewed).is_unmatched(fixes[:, 0])])
    return agreements


def _accepted(alignment: Alignment, *, renewed: bool) -> Alignment:
    """On relaid track, only the short spans in which the odometer slipped stay unmatched."""
    slips = tuple((a, b) for a, b in alignment.unmatched_m if b - a < _SHORTEST_RENEWAL_M)
    return replace(alignment, unmatched_m=slips) if renewed else alignment


def _metres(first_m: float, stop_m: float, alignment: Alignment) -> tuple[int, int]:
    ends = alignment.to_line(np.array([first_m, stop_m]))
    return round(ends.min()), round(ends.max())


def _updated(
    old: Strip | None, texture: Strip, alignment: Alignment, share: float, *, renewed: bool
) -> tuple[Strip, Strip]:
    """The reference with this texture in it, and how each metre of the texture agreed with it."""
    ends_m = texture.first / TEXTURE_A_METRE, texture.stop / TEXTURE_A_METRE
    first_m, stop_m = _metres(*ends_m, alignment)
    cells = np.arange(first_m * TEXTURE_A_METRE, stop_m * TEXTURE_A_METRE)
    travel_m = alignment.to_travel((cells + 0.5) / TEXTURE_A_METRE)
    new = texture.at(np.floor(travel_m * TEXTURE_A_METRE).astype(int))
    kept = old.at(cells) if old else np.full_like(new, np.nan)
    codes = agreement(new, kept)
    # Another track must not seep into the reference, or a few runs over it would be recognised.
    other = np.repeat(codes == FOREIGN, TEXTURE_A_METRE) | alignment.is_unmatched(travel_m)
    mixed = kept + np.where(other, np.float32(renewed), np.float32(share)) * (new - kept)
    mixed = np.where(np.isnan(mixed), np.fmax(kept, new), mixed)
    if renewed:  # The run now defines that rail.
        codes[other[::TEXTURE_A_METRE]] = RECOGNISED
    first, stop = int(cells[0]), int(cells[-1]) + 1
    if old:
        before, after = old.at(np.arange(old.first, first)), old.at(np.arange(stop, old.stop))
        first, mixed = min(first, old.first), np.concatenate([before, mixed, after])
    return Strip(first, mixed), Strip(first_m, codes.astype(np.float32))


def _laid_envelope(envelope: Strip, alignment: Alignment) -> Strip:
    """Where the line is shorter than the travel, a metre takes the larger of the two it holds."""
    first, stop = _metres(envelope.first, envelope.stop, alignment)
    travel_m = alignment.to_travel(np.arange(first, stop) + 0.5)
    cells = np.floor(travel_m).astype(int)
    values: Floats = envelope.at(cells)
    skips = np.flatnonzero(np.abs(np.diff(cells)) == 2)
    skipped = envelope.at(cells[skips] + alignment.direction)
    values[:, skips] = np.maximum(values[:, skips], skipped)
    unmatched = alignment.is_unmatched(travel_m)
    for row in (PEAK, CONTRAST, LOAD_SHIFT):
        values[row, unmatched] = np.nan
    return Strip(first, values)
