"""Which sites are on the work list, at what severity, and why.

A site keeps the worst severity that it has had until there is proof that the defect is gone: a
verdict that answers every run that raised it, or two runs that each show its rail to be sound.
A lesser event is no proof, since a slower train or a wrong gain gives one too.
"""

import json
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.recording import KMH_PER_MPS
from railsift.core.settings.severity import SEVERITIES
from railsift.line.store import Store
from railsift.line.store.strips import CONTRAST, PEAK, SPEED, load_envelopes
from railsift.line.worklist.readings import read_agreement, read_at_sites
from railsift.line.worklist.trends import CONTRAST_SD, HEALTHY_CONTRAST_LIMIT, STEP_SIGMAS


class Reason(StrEnum):
    """Why a site is on the work list or off it: the texts of the column `reason` in `sites`.

    Attributes
    ----------
    DETECTED, WORSE_BEFORE
        On the list: graded by its last event, or by an earlier and worse one.
    UNANSWERED
        On the list: its closing verdict does not answer every run that raised it.
    ONE_SOUND_RUN
        On the list: one run has shown sound rail, and proof takes two.
    SLOWER, DOUBTFUL, UNRECOGNISED, UNORDERED, CONFIRMED
        On the list: a run found no defect, but for this reason it is no proof.
    MINOR, VERDICT, SOUND
        Off the list: below `alert`, closed by a verdict, or shown sound by two runs.

    Examples
    --------
    >>> from railsift import line
    >>> line.Reason("below alert") is line.Reason.MINOR
    True
    """

    DETECTED = "detected"
    WORSE_BEFORE = "graded by an earlier and worse run"
    UNANSWERED = "raised by a run that its verdict does not answer"
    ONE_SOUND_RUN = "one run shows sound rail; it takes two"
    SLOWER = "looks sound, but the run may have been too slow or its sensor too dull"
    DOUBTFUL = "looks sound, but the run has doubts"
    UNRECOGNISED = "looks sound, but the rail was not recognised"
    UNORDERED = "looks sound, but the run is not surely later"
    CONFIRMED = "looks sound, but a crew has confirmed it since"
    MINOR = "below alert"
    VERDICT = "closed by its verdict"
    SOUND = "two runs show sound rail"


CLOSED = (Reason.VERDICT, Reason.SOUND)
OFF_THE_LIST = (*CLOSED, Reason.MINOR)

_SOUND_RUNS = 2
"""One run may be wrong in a way that no check here sees, so proof takes two separate journeys."""
_SLOWEST_SHARE = 0.8
"""A proving run needs this share of the grading run's speed. Timetabled runs differ by as much."""
_MOST_BLINDNESS = 1.7
"""A proving run's shortest visible wavelength may be this many times the grading run's. One
sensor's apparent band varies from run to run by a third octave or two, each a factor of 1.26."""
_MOST_FADING_DB, _FADING_BANDS, _FIRST_SHORT_BAND = 10.0, 3, 2
"""How far a run's short waves may lie under the grading run's, as a mean over neighbouring bands.
In simulation, a change of speed gave up to 9 dB, and a fifth of the bandwidth 14 dB or more."""
_SOUND_PEAK_SHARE = 0.4
"""Sound rail peaks under this share of the defect's peak. A gain that is off by half leaves 0.5,
and so cannot pass for a repair."""
_SOUND_PEAK_SHARE_IF_FAINT = 0.25
"""The stricter share for a defect whose contrast was too faint to confirm the change."""
_DEAD_CONTRAST = 0.7
"""Healthy rail gives 2.3 and hardly ever under 1. Less than this is a sensor that dropped out."""

# A site is graded by its event of highest rank and, among those, of highest severity. From the
# lowest, the ranks are: answered by a closing verdict; unanswered but minor; answered, but then
# confirmed again; and unanswered from `alert` up.
_ANSWERED, _OPEN_MINOR, _OVERRULED, _OPEN = range(4)
_AMONG = "IN (SELECT value FROM json_each(?))"


def regrade(store: Store, only: Sequence[int] | None = None) -> None:
    """Set `graded_run` and `reason` for these sites, or for all, by replaying the runs in order."""
    if only is None:
        query = "SELECT site FROM events WHERE severity != 'minor' UNION SELECT site FROM verdicts"
        only = [site for (site,) in store.execute(query)]
    numbers = str(sorted(set(only)))
    sites = store.query(
        f"SELECT sites.* FROM sites JOIN states USING (site) WHERE site {_AMONG} ORDER BY site",
        numbers,
    )
    if sites.empty:
        return
    runs = store.read_runs()
    events = store.query(
        "SELECT site, run, severity, envelope, contrast, speed_kmh, on_foreign_track, faint "
        f"FROM events WHERE site {_AMONG}",
        numbers,
    )
    verdicts = store.query(
        f"SELECT * FROM verdicts WHERE NOT withdrawn AND site {_AMONG} "
        "ORDER BY verdict_date, entry",
        numbers,
    )
    events["level"] = pd.Index(SEVERITIES).get_indexer(pd.Index(events["severity"]))
    events["rank"] = _rank_events(events, runs, verdicts)
    latest = verdicts.drop_duplicates("site", keep="last")
    evidence, by_run = (
        _SiteEvidence(sites, _find_confirmations(sites, latest)),
        events.groupby("run").indices,
    )
    event_order = events["run"].map({run: order for order, run in enumerate(runs["run"])})
    last_order = event_order.groupby(events["site"]).max().to_numpy()
    for order, run in enumerate(runs.itertuples()):
        not_raised = evidence.record_events(run, events.iloc[by_run.get(run.run, [])])
        if len(rows := np.flatnonzero(not_raised & evidence.awaiting_proof())):
            evidence.record_absence(store, run, rows, after_last_event=last_order[rows] < order)
    closing = sites["site"].isin(latest["site"][latest["verdict"] != "confirmed"]).to_numpy()
    store.execute_many(
        "UPDATE states SET graded_run = ?, reason = ? WHERE site = ?",
        zip(
            evidence.graded_run.tolist(),
            evidence.reasons(closing),
            sites["site"].tolist(),
            strict=True,
        ),
    )


def _rank_events(events: pd.DataFrame, runs: pd.DataFrame, verdicts: pd.DataFrame) -> Ints:
    """Rank each event by whether a closing verdict answers it, and whether that was overruled.

    A verdict answers the runs that were known to whoever gave it, up to its date. It also answers
    a run that was added later, if that was made before the visit and found the site no worse.
    A later `confirmed` overrules it. A run without a date may have been made as late as the day on
    which it was added, so no verdict from before that day answers it.
    """
    ranks = np.where(events["level"] > 0, _OPEN, _OPEN_MINOR)
    verdicts = verdicts.reset_index(names="order")
    confirmed = verdicts[verdicts["verdict"] == "confirmed"].groupby("site")["order"].max()
    pairs = (
        events.reset_index(names="row")
        .merge(verdicts[verdicts["verdict"] != "confirmed"], on="site", suffixes=("", "_then"))
        .merge(runs[["run", "day", "latest_day"]], on="run")
    )
    if pairs.empty:
        return ranks
    known, stated = pairs["run"] <= pairs["after_run"], pairs["date_stated"] == 1
    visit_day = pairs["verdict_date"].to_numpy("datetime64[D]").astype(float)
    # A visit without a date is only known to follow the runs that sent the crew there.
    last_known_day = pairs["day"].where(known).groupby(pairs["entry"]).transform("max")
    earlier = pairs["day"] < np.where(stated, visit_day, last_known_day)
    no_worse = pairs["level"] <= pd.Index(SEVERITIES).get_indexer(pd.Index(pairs["severity_then"]))
    answers = (known & ~(stated & (pairs["latest_day"] > visit_day))) | (earlier & no_worse)
    overruled = pairs["order"] < pairs["site"].map(confirmed)
    ranks[pairs["row"][answers & overruled]] = _OVERRULED
    ranks[pairs["row"][answers & ~overruled]] = _ANSWERED
    return ranks


def _find_confirmations(sites: pd.DataFrame, latest: pd.DataFrame) -> Floats:
    """When each site was confirmed, if its latest verdict is `confirmed`; NaN otherwise.

    Only a later run can prove such a site sound. Row 0 is the day of the visit, if the crew gave
    one. If not, row 1 is the last run that the line had at the time.
    """
    confirmed = latest[latest["verdict"] == "confirmed"]
    stated = confirmed["date_stated"].to_numpy(bool)
    days = confirmed["verdict_date"].to_numpy("datetime64[D]").astype(float)
    confirmations = np.full((2, len(sites)), np.nan)
    confirmations[:, np.searchsorted(sites["site"], confirmed["site"])] = [
        np.where(stated, days, np.nan),
        np.where(stated, np.nan, confirmed["after_run"].to_numpy(float)),
    ]
    return confirmations


class _SiteEvidence:
    """The evidence for and against a defect at each site, updated run by run, oldest first."""

    def __init__(self, sites: pd.DataFrame, confirmations: Floats) -> None:
        self._sites, self._confirmations, count = sites, confirmations, len(sites)
        self.graded_run = np.zeros(count, int)
        self._rank, self._level = np.full(count, -1), np.zeros(count, int)
        # The grading run's peak, contrast, speed in km/h and shortest visible wavelength, as rows.
        self._graded = np.full((4, count), np.nan)
        self._foreign, self._direction = np.zeros(count, bool), np.zeros(count, int)
        self._faint = np.zeros(count, bool)
        # The latest run that raised the site: by day, by its file's clock, and by order of adding.
        self._latest = np.full((3, count), -np.inf)
        self._spectra: dict[int, str | None] = {}
        self._sound_runs, self._sound_journey = np.zeros(count, int), np.zeros(count, int)
        self._reason = np.full(count, Reason.DETECTED, object)

    def awaiting_proof(self) -> Mask:
        return (self._rank > _ANSWERED) & (self._sound_runs < _SOUND_RUNS)

    def record_events(self, run: Any, events: pd.DataFrame) -> Mask:
        """Grade the sites that the run raised. Returns a mask of all the others."""
        rows = np.searchsorted(self._sites["site"], events["site"])
        cleared = rows[self._sound_runs[rows] >= _SOUND_RUNS]
        self._rank[cleared], self._latest[:, cleared] = -1, -np.inf
        rank, level = events["rank"].to_numpy(), events["level"].to_numpy()
        same_rank = rank == self._rank[rows]
        grades = (rank > self._rank[rows]) | (same_rank & (level >= self._level[rows]))
        graded, chosen = rows[grades], events[grades]
        self.graded_run[graded] = run.run
        self._spectra[run.run] = run.spectrum_db
        self._rank[graded], self._level[graded] = rank[grades], level[grades]
        self._graded[:3, graded] = chosen[["envelope", "contrast", "speed_kmh"]].to_numpy(float).T
        self._graded[3, graded] = run.shortest_m
        self._foreign[graded], self._direction[graded] = chosen["on_foreign_track"], run.direction
        self._faint[graded] = chosen["faint"]
        # An unknown day or clock is NaN. The maximum keeps it, so no run is later by that measure.
        moment = np.array([[run.day], [run.clock_s], [run.run]])
        self._latest[:, rows] = np.maximum(self._latest[:, rows], moment)
        self._sound_runs[rows] = self._sound_journey[rows] = 0
        self._reason[rows], self._reason[graded] = Reason.WORSE_BEFORE, Reason.DETECTED
        return ~np.isin(np.arange(len(self._sites)), rows)

    def record_absence(self, store: Store, run: Any, rows: Ints, after_last_event: Mask) -> None:
        """Count the run, which raised none of these sites, for each one that it proves sound."""
        sites, envelopes = self._sites.iloc[rows], load_envelopes(store, run.run)
        readings, graded = read_at_sites(sites, envelopes), self._graded[:, rows]
        recognised = read_agreement(sites, envelopes).recognised & ~self._foreign[rows]
        # One wheel on an unnamed rail rides the other rail when the train is turned, and the two
        # rails of a track share much of their long unevenness.
        turned = (sites["rail"] == "unknown").to_numpy() & (run.direction != self._direction[rows])
        # The comparison is negated so that an unknown speed, which is NaN, counts as slower.
        slower = ~(readings[SPEED] * KMH_PER_MPS >= _SLOWEST_SHARE * graded[SPEED])
        visit_day, visit_run = self._confirmations[:, rows]
        obstacles = {
            Reason.UNRECOGNISED: ~recognised | turned | run.renewed | run.unverified,
            Reason.DOUBTFUL: np.full(len(rows), bool(run.doubts)),
            Reason.SLOWER: slower | self._is_duller(run, rows),
            Reason.UNORDERED: ~self._is_later(run, rows),
            Reason.CONFIRMED: after_last_event & ((run.day <= visit_day) | (run.run <= visit_run)),
        }
        # One run cannot see a faint defect, so only change detection can say that it is gone.
        gone = store.query("SELECT site FROM changes WHERE run = ? AND outcome = 'gone'", run.run)
        looks_sound = np.where(
            self._faint[rows], sites["site"].isin(gone["site"]), _looks_sound(readings, graded)
        )
        proves = looks_sound & ~np.any(list(obstacles.values()), axis=0)
        for reason, applies in reversed(obstacles.items()):
            self._reason[rows[looks_sound & applies]] = reason
        # A defect that still shows, though under the threshold, undoes a first sound run.
        still_showing = rows[
            recognised
            & (readings[CONTRAST] >= np.fmax(HEALTHY_CONTRAST_LIMIT, graded[CONTRAST] / 2))
        ]
        self._sound_runs[still_showing] = self._sound_journey[still_showing] = 0
        self._reason[still_showing] = Reason.WORSE_BEFORE
        counted = rows[proves & (self._sound_journey[rows] != run.journey)]
        self._sound_runs[counted] += 1
        self._sound_journey[counted] = run.journey

    def _is_duller(self, run: Any, rows: Ints) -> Mask:
        """Whether the run's sensor may have missed what the grading run's saw."""
        graded_runs, graded_run_of_site = np.unique(self.graded_run[rows], return_inverse=True)
        faded = np.array([_has_faded(self._spectra[n], run.spectrum_db) for n in graded_runs])
        return np.asarray(
            faded[graded_run_of_site] | (run.shortest_m > _MOST_BLINDNESS * self._graded[3, rows])
        )

    def _is_later(self, run: Any, rows: Ints) -> Mask:
        """Whether the run surely followed every run that raised each site.

        The files' clocks decide where they are known. A typed date may be wrong, so it counts only
        if the order of adding agrees with it.
        """
        day, clock_s, number = self._latest[:, rows]
        by_date = (run.day > day) & (run.run > number) & ~(run.file_day < day)
        by_clock = run.clock_s > clock_s
        return np.asarray(np.where(np.isnan(run.clock_s + clock_s), by_date, by_clock))

    def reasons(self, closing_verdict: Mask) -> list[str]:
        """Each site's `Reason`. `closing_verdict` marks those whose latest verdict is closing."""
        conditions = {
            Reason.VERDICT: self._rank == _ANSWERED,
            Reason.SOUND: self._sound_runs >= _SOUND_RUNS,
            Reason.MINOR: self._level == 0,
            Reason.ONE_SOUND_RUN: self._sound_runs > 0,
            Reason.UNANSWERED: closing_verdict,
        }
        reasons = self._reason.copy()
        for reason, applies in reversed(conditions.items()):
            reasons[applies] = reason
        return [*map(str, reasons)]


def _has_faded(*spectra: str | None) -> bool:
    """Whether the second spectrum lacks short waves of the first. Each is JSON, or missing."""
    before, now = (json.loads(text if isinstance(text, str) else "[]") for text in spectra)
    drops_db = [old - new for old, new in zip(before, now, strict=False)][_FIRST_SHORT_BAND:]
    means_db = pd.Series(drops_db, dtype=float).rolling(_FADING_BANDS).mean()
    return bool((means_db > _MOST_FADING_DB).any())


def _looks_sound(readings: Floats, graded: Floats) -> Mask:
    """Whether each site looks like healthy rail, and clearly unlike its defect.

    Both contrast and peak must fall. A wrong gain lowers only the peak, and noise or rough rail
    that drowns the defect lowers only the contrast. If the fall in contrast is within its noise,
    the peak must fall much further instead.
    """
    healthy = (readings[CONTRAST] > _DEAD_CONTRAST) & (readings[CONTRAST] < HEALTHY_CONTRAST_LIMIT)
    clear_step = graded[CONTRAST] - readings[CONTRAST] > STEP_SIGMAS * CONTRAST_SD * np.sqrt(2)
    share = np.where(clear_step, _SOUND_PEAK_SHARE, _SOUND_PEAK_SHARE_IF_FAINT)
    return np.asarray(healthy & (readings[PEAK] < share * graded[PEAK]))
