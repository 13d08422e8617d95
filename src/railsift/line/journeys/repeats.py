"""Runs of a line that are one journey, recorded or exported twice."""

import numpy as np

from railsift.core.settings.severity import SEVERITIES
from railsift.line.alignment.laying import laid_detections
from railsift.line.journeys.fingerprints import is_same_journey
from railsift.line.store import Store
from railsift.line.store.strips import CONTRAST, load_envelopes
from railsift.line.worklist.readings import agreement_at, readings
from railsift.line.worklist.trends import QUIET

_PLAIN_CONTRAST = 6.0
"""Every wheel shows a defect of this contrast. Weaker ones depend on the choice of wheels."""
_MORE_TRACK_M = 50
"""Less than this is the difference that one axle more makes at the ends of a run and its gaps."""


def assign_journey(store: Store, run: int) -> int:
    """Record the first run that holds this run's journey, which is mostly itself."""
    query = "SELECT journey, fingerprint FROM runs JOIN run_samples USING (run) WHERE run <= ?"
    *earlier, (_, own) = store.execute(f"{query} ORDER BY run", (run,)).fetchall()
    same = (
        journey
        for journey, other in earlier
        if is_same_journey(np.frombuffer(own, "<u8"), np.frombuffer(other, "<u8"))
    )
    journey = int(next(same, run))
    store.execute("UPDATE runs SET journey = ? WHERE run = ?", (journey, run))
    return journey


def shows_more(store: Store, run: int, journey: int) -> bool:
    """Whether the run has track or defects that the journey's earlier runs do not show so."""
    query = "SELECT run FROM runs WHERE journey = ? AND run < ?"
    others = [other for (other,) in store.execute(query, (journey, run))]
    return all(
        _covers_more(store, run, other) or _differs_at_a_defect(store, run, other)
        for other in others
    )


def _covers_more(store: Store, run: int, other: int) -> bool:
    theirs = load_envelopes(store, other)
    for rail, envelope in load_envelopes(store, run).items():
        metres = envelope.first + np.flatnonzero(np.isfinite(envelope.values[CONTRAST]))
        if rail in theirs:
            metres = metres[np.isnan(theirs[rail].at(metres)[CONTRAST])]
        if len(metres) > _MORE_TRACK_M:
            return True
    return False


def _differs_at_a_defect(store: Store, run: int, other: int) -> bool:
    query = "SELECT * FROM events JOIN sites USING (site) WHERE run = ?"
    own, theirs = store.table(query, run), store.table(query, other)
    their_levels = dict(zip(theirs["site"], map(SEVERITIES.index, theirs["severity"]), strict=True))
    for site, severity, contrast in own[["site", "severity", "contrast"]].to_numpy():
        plain = severity != "minor" or contrast >= _PLAIN_CONTRAST
        if plain and SEVERITIES.index(severity) > their_levels.get(site, -1):
            return True
    envelopes = load_envelopes(store, run)
    quiet = readings(theirs, envelopes)[CONTRAST] < QUIET
    gone = quiet & (theirs["contrast"].to_numpy(float) >= _PLAIN_CONTRAST)
    left_out = [laid_detections(store, number)["unmatched"].sum() for number in (run, other)]
    gone &= agreement_at(theirs, envelopes).recognised
    return bool(gone.any() or left_out[0] > left_out[1])
