"""Runs of a line that are one journey, recorded or exported twice."""

import numpy as np

from railsift.core.settings.severity import SEVERITIES
from railsift.line.alignment.projection import project_detections
from railsift.line.journeys.excerpts import is_copy, unpack_excerpts
from railsift.line.journeys.fingerprints import find_same_journeys
from railsift.line.store import Store
from railsift.line.store.strips import CONTRAST, load_envelopes
from railsift.line.worklist.readings import HEALTHY_CONTRAST_LIMIT, read_agreement, read_at_sites

_CLEAR_CONTRAST = 6.0
"""Every wheel shows a defect of this contrast. Weaker ones depend on the choice of wheels."""
_MORE_TRACK_M = 50
"""One more axle covers a little more track at the ends of a run and of its gaps, but less than
this."""
_RECENT_RUNS = 30
"""Excerpts are slow to compare, so only those of the last runs and of the same date are."""
_SAMPLES = """
SELECT journey, fingerprint, CASE
    WHEN run >= :run - :recent OR date = (SELECT date FROM runs WHERE run = :run) THEN excerpts END
FROM runs JOIN run_samples USING (run) WHERE run <= :run ORDER BY run
"""


def assign_journey(store: Store, run: int) -> int:
    """Record and return the run's journey: the first run that has the same sensor noise."""
    *earlier, (_, words, samples) = store.execute(_SAMPLES, {"run": run, "recent": _RECENT_RUNS})
    fingerprint, excerpts = np.frombuffer(words, "<u8"), unpack_excerpts(samples)
    matches = find_same_journeys(fingerprint, [other_words for _, other_words, _ in earlier])
    same_journeys = (
        journey
        for row, (journey, _, other_samples) in enumerate(earlier)
        if row in matches or (other_samples and is_copy(excerpts, unpack_excerpts(other_samples)))
    )
    journey = int(next(same_journeys, run))
    store.execute("UPDATE runs SET journey = ? WHERE run = ?", (journey, run))
    return journey


def shows_more(store: Store, run: int, journey: int) -> bool:
    """Whether a duplicate is worth keeping: it adds track or defects to each earlier copy."""
    query = "SELECT run FROM runs WHERE journey = ? AND run < ?"
    others = [other for (other,) in store.execute(query, (journey, run))]
    return all(
        _covers_more(store, run, other) or _differs_at_a_defect(store, run, other)
        for other in others
    )


def _covers_more(store: Store, run: int, other: int) -> bool:
    other_envelopes = load_envelopes(store, other)
    for rail, envelope in load_envelopes(store, run).items():
        metres = envelope.first + np.flatnonzero(np.isfinite(envelope.values[CONTRAST]))
        if rail in other_envelopes:
            metres = metres[np.isnan(other_envelopes[rail].at(metres)[CONTRAST])]
        if len(metres) > _MORE_TRACK_M:
            return True
    return False


def _differs_at_a_defect(store: Store, run: int, other: int) -> bool:
    """Whether the run finds a defect worse, finds one gone, or has more on unmatched track."""
    query = "SELECT * FROM events JOIN sites USING (site) WHERE run = ? AND NOT faint"
    events, other_events = store.query(query, run), store.query(query, other)
    other_levels = dict(
        zip(other_events["site"], map(SEVERITIES.index, other_events["severity"]), strict=True)
    )
    for site, severity, contrast in events[["site", "severity", "contrast"]].to_numpy():
        is_clear = severity != "minor" or contrast >= _CLEAR_CONTRAST
        if is_clear and SEVERITIES.index(severity) > other_levels.get(site, -1):
            return True
    envelopes = load_envelopes(store, run)
    quiet = read_at_sites(other_events, envelopes)[CONTRAST] < HEALTHY_CONTRAST_LIMIT
    gone = quiet & (other_events["contrast"].to_numpy(float) >= _CLEAR_CONTRAST)
    left_out = [project_detections(store, number)["unmatched"].sum() for number in (run, other)]
    gone &= read_agreement(other_events, envelopes).recognised
    return bool(gone.any() or left_out[0] > left_out[1])
