"""Project what a run measured from its own travel onto the line.

Everything here starts from what the store keeps of the run, never from the recording. So after
one run is removed, projecting the others again gives the line as if it had never been added.
"""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.diagnosis.traces import TEXTURE_A_METRE
from railsift.line.alignment import Alignment
from railsift.line.alignment.recognition import classify_agreement
from railsift.line.location.route import FIX_COLUMNS, add_fixes
from railsift.line.maintenance.relaying import Relaid, find_relaid, is_relaid
from railsift.line.store import Store
from railsift.line.store.strips import (
    CONTRAST,
    FOREIGN,
    LOAD_SHIFT,
    PEAK,
    RECOGNISED,
    UNCERTAIN,
    Strip,
    load_envelopes,
    load_reference,
    load_traces,
    save_envelope,
    save_reference,
)
from railsift.line.worklist.linking import link_events
from railsift.line.worklist.readings import read_agreement, read_at_sites

EVENT_COLUMNS = [
    *("run_position_m", "severity", "kind", "kind_confidence", "peak", "peak_at_least"),
    *("force_kn", "speed_kmh", "signature"),
    *("depth_mm", "depth_error_mm", "depth_at_least", "dip_mrad", "wavelength_m", "severity_from"),
]
_SHORTEST_RENEWAL_M = 300.0
"""Alignment reports a mismatch from five windows, or 320 m, up. A shorter span is a slip."""
_EXPLAINED_SHARE = 0.8
_FRESH_SHARE = 0.3
"""The reference is an exponential moving average of the runs, so that it follows a rail that
wears. This is the weight of the newest."""


def project_run(store: Store, run: int, alignment: Alignment, *, renewed: bool) -> None:
    """Blend the run into the reference, and store its envelopes and its events by site."""
    alignment = _accept_work(alignment, find_relaid(store, run))
    agreements = extend_reference(store, run, alignment, renewed=renewed)
    store.execute("UPDATE runs SET alignment = ? WHERE run = ?", (alignment.to_json(), run))
    alignment, assessed_m = _accept_renewal(alignment, renewed=renewed), []
    for run_rail, envelope in load_traces(store, run)[0].items():
        rail, strip = alignment.rails[run_rail], _project_envelope(envelope, alignment)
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

    events, envelopes = project_detections(store, run), load_envelopes(store, run)
    events = events[~events["unmatched"]]
    site_readings = read_at_sites(events, envelopes)
    rows = events[EVENT_COLUMNS].assign(
        site=link_events(store, events),
        run=run,
        contrast=site_readings[CONTRAST],
        envelope=np.where(np.isnan(site_readings[PEAK]), events["peak"], site_readings[PEAK]),
        on_foreign_track=read_agreement(events, envelopes).foreign,
    )
    store.insert("events", rows)


def project_detections(store: Store, run: int) -> pd.DataFrame:
    """The run's defects on the line. One that is `unmatched` may be on another track."""
    query = "SELECT alignment, renewed FROM runs WHERE run = ?"
    alignment_json, renewed = store.execute(query, (run,)).fetchone()
    alignment = _accept_renewal(Alignment.from_json(alignment_json), renewed=renewed)
    events = store.query("SELECT * FROM detections WHERE run = ? ORDER BY rowid", run)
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
    """Add the run's texture and coordinates to the line's. Returns its agreement codes by rail."""
    reference, agreements, relaid = load_reference(store), {}, find_relaid(store, run)
    if not reference:
        store.set_fact("reference_direction", alignment.direction)
    # A run in the other direction sees the rail with another phase. Averaging it in would cancel
    # part of the reference, so it only fills gaps.
    share = _FRESH_SHARE * (alignment.direction == store.get_fact("reference_direction"))
    for run_rail, texture in load_traces(store, run)[1].items():
        rail = alignment.rails[run_rail]
        old = reference.get(rail)
        updated, agreements[rail] = _blend_into_reference(
            old, texture, alignment, share, relaid, rail, renewed=renewed
        )
        save_reference(store, rail, updated)
    (packed,) = store.execute("SELECT fixes FROM run_samples WHERE run = ?", (run,)).fetchone()
    if len(fixes := np.frombuffer(zlib.decompress(packed), "<f8").reshape(-1, 3)):
        on_line = pd.DataFrame(fixes, columns=FIX_COLUMNS)
        on_line = on_line.assign(position_m=alignment.to_line(fixes[:, 0]))
        add_fixes(
            store, on_line[~_accept_renewal(alignment, renewed=renewed).is_unmatched(fixes[:, 0])]
        )
    return agreements


def _accept_renewal(alignment: Alignment, *, renewed: bool) -> Alignment:
    """For a renewed run, accept long unmatched spans as relaid. Slips stay unmatched."""
    slips = tuple((a, b) for a, b in alignment.unmatched_m if b - a < _SHORTEST_RENEWAL_M)
    return replace(alignment, unmatched_m=slips) if renewed else alignment


def _accept_work(alignment: Alignment, relaid: list[Relaid]) -> Alignment:
    """Accept each unmatched span that recorded work explains."""

    def is_explained(span: tuple[float, float]) -> bool:
        share = is_relaid(relaid, alignment.to_line(np.linspace(*span))).mean()
        return bool(span[1] - span[0] >= _SHORTEST_RENEWAL_M and share >= _EXPLAINED_SHARE)

    unexplained = tuple(span for span in alignment.unmatched_m if not is_explained(span))
    return replace(alignment, unmatched_m=unexplained)


def _span_on_line(first_m: float, stop_m: float, alignment: Alignment) -> tuple[int, int]:
    ends = alignment.to_line(np.array([first_m, stop_m]))
    return round(ends.min()), round(ends.max())


def _blend_into_reference(
    old: Strip | None,
    texture: Strip,
    alignment: Alignment,
    share: float,
    relaid: list[Relaid],
    rail: str,
    *,
    renewed: bool,
) -> tuple[Strip, Strip]:
    """The reference with `share` of this texture blended in, and each metre's agreement code."""
    ends_m = texture.first / TEXTURE_A_METRE, texture.stop / TEXTURE_A_METRE
    first_m, stop_m = _span_on_line(*ends_m, alignment)
    cells = np.arange(first_m * TEXTURE_A_METRE, stop_m * TEXTURE_A_METRE)
    travel_m = alignment.to_travel((cells + 0.5) / TEXTURE_A_METRE)
    new = texture.at(np.floor(travel_m * TEXTURE_A_METRE).astype(int))
    stored = old.at(cells) if old else np.full_like(new, np.nan)
    codes = classify_agreement(new, stored)
    # Another track must not seep into the reference, or a few runs over it would be recognised.
    is_other_track = np.repeat(codes == FOREIGN, TEXTURE_A_METRE) | alignment.is_unmatched(travel_m)
    blended = stored + np.where(is_other_track, np.float32(renewed), np.float32(share)) * (
        new - stored
    )
    metres = np.arange(first_m, stop_m) + 0.5
    was_worked = is_relaid(relaid, metres, rail) & (codes != RECOGNISED)
    blended = np.where(np.repeat(was_worked, TEXTURE_A_METRE), new, blended)
    # A defect cannot outlast its rail. It can outlast tamping, so that run proves nothing there.
    is_new_rail = is_relaid([span for span in relaid if span.kind == "renewal"], metres, rail)
    codes[was_worked] = np.where(is_new_rail, RECOGNISED, UNCERTAIN)[was_worked]
    blended = np.where(np.isnan(blended), np.fmax(stored, new), blended)
    if renewed:  # The run now defines that rail.
        codes[is_other_track[::TEXTURE_A_METRE]] = RECOGNISED
    first, stop = int(cells[0]), int(cells[-1]) + 1
    if old:
        before, after = old.at(np.arange(old.first, first)), old.at(np.arange(stop, old.stop))
        first, blended = min(first, old.first), np.concatenate([before, blended, after])
    return Strip(first, blended), Strip(first_m, codes.astype(np.float32))


def _project_envelope(envelope: Strip, alignment: Alignment) -> Strip:
    """Resample an envelope from travel to line.

    Where two metres of travel fall into one of line, it takes the larger, so that no peak is lost.
    """
    first, stop = _span_on_line(envelope.first, envelope.stop, alignment)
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
