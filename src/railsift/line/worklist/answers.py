"""Which events a user has answered, by a crew's verdict or by accepting a site's state."""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.settings.severity import SEVERITIES
from railsift.line.store import Store

# A site is graded by its event of highest rank and, among those, of highest severity. From the
# lowest, the ranks are: answered by a closing verdict; accepted; unanswered but minor; answered,
# but then confirmed again; and unanswered from `alert` up.
ANSWERED, ACCEPTED, OPEN_MINOR, OVERRULED, OPEN = range(5)

_CHANGED_RATIO, _CHANGED_MM = 1.35, 0.05
"""An accepted site has changed if one run finds it deeper by this ratio and this much more. That is
about three standard deviations of the difference between two runs of one vehicle."""

# A verdict on an asset's row holds for each site that was part of the row at the time.
_VERDICTS = """
SELECT coalesce(p.site, v.site) AS site, entry, verdict, verdict_date, severity, after_run,
    date_stated
FROM verdicts v LEFT JOIN verdict_parts p USING (entry) WHERE NOT withdrawn
ORDER BY verdict_date, entry
"""
_ACCEPTANCES = """
SELECT site, max(entry) AS entry, accepted, after_run, level, depth_mm
FROM acceptances GROUP BY site
"""


def load_verdicts(store: Store) -> pd.DataFrame:
    """The verdicts in force, for each site that they hold for, so that the latest comes last."""
    return store.query(_VERDICTS).astype({"site": int, "entry": int, "after_run": int})


def load_acceptances(store: Store, numbers: Ints) -> pd.DataFrame:
    """The latest acceptance of each of these sites, under its number; NaN if it has none."""
    types = {"site": int} | dict.fromkeys(["entry", "after_run", "level", "depth_mm"], float)
    return store.query(_ACCEPTANCES).astype(types).set_index("site").reindex(numbers)


def rank_events(
    events: pd.DataFrame, runs: pd.DataFrame, verdicts: pd.DataFrame, acceptances: pd.DataFrame
) -> Ints:
    ranks = _rank_by_verdicts(events, runs, verdicts)
    accepted = _is_as_accepted(events, acceptances.reindex(events["site"]))
    return np.where(accepted & (ranks != ANSWERED), ACCEPTED, ranks)


def _is_as_accepted(events: pd.DataFrame, acceptance: pd.DataFrame) -> Mask:
    """Whether each event was known when its site was accepted, or shows no change since.

    The depth decides where both have one, since a faster train raises the severity by load. It is
    the run's reading, because an event's own depth is a lower bound in one run and not in the next.
    """
    after_run, level_then, depth_then = acceptance[["after_run", "level", "depth_mm"]].to_numpy().T
    run, level, depth = events[["run", "level", "reading_mm"]].to_numpy(float).T
    is_measured = ~np.isnan(depth + depth_then)
    no_worse = np.where(is_measured, level < len(SEVERITIES) - 1, level <= level_then)
    deeper = depth > _CHANGED_RATIO * depth_then + _CHANGED_MM
    return np.asarray((run <= after_run) | (no_worse & ~deeper))


def _rank_by_verdicts(events: pd.DataFrame, runs: pd.DataFrame, verdicts: pd.DataFrame) -> Ints:
    """Rank each event by whether a closing verdict answers it, and whether that was overruled.

    A verdict answers the runs that were known to whoever gave it, up to its date. It also answers
    a run that was added later, if that was made before the visit and found the site no worse.
    A later `confirmed` overrules it. A run without a date may have been made as late as the day on
    which it was added, so no verdict from before that day answers it.
    """
    ranks = np.where(events["level"] > 0, OPEN, OPEN_MINOR)
    verdicts = verdicts.reset_index(names="order")
    confirmed = verdicts[verdicts["verdict"] == "confirmed"].groupby("site")["order"].max()
    pairs = (
        events[["site", "run", "level"]]
        .reset_index(names="row")
        .merge(verdicts[verdicts["verdict"] != "confirmed"], on="site")
        .merge(runs[["run", "day", "latest_day"]], on="run")
    )
    if pairs.empty:
        return ranks
    known, stated = pairs["run"] <= pairs["after_run"], pairs["date_stated"] == 1
    visit_day = pairs["verdict_date"].to_numpy("datetime64[D]").astype(float)
    # A visit without a date is only known to follow the runs that sent the crew there.
    last_known_day = pairs["day"].where(known).groupby(pairs["entry"]).transform("max")
    earlier = pairs["day"] < np.where(stated, visit_day, last_known_day)
    no_worse = pairs["level"] <= pd.Index(SEVERITIES).get_indexer(pd.Index(pairs["severity"]))
    answers = (known & ~(stated & (pairs["latest_day"] > visit_day))) | (earlier & no_worse)
    overruled = pairs["order"] < pairs["site"].map(confirmed)
    ranks[pairs["row"][answers & overruled]] = OVERRULED
    ranks[pairs["row"][answers & ~overruled]] = ANSWERED
    return ranks


def find_confirmations(numbers: Ints, verdicts: pd.DataFrame) -> Floats:
    """When each site was confirmed, if its latest verdict is `confirmed`; NaN otherwise.

    Only a later run can prove such a site sound. Row 0 is the day of the visit, if the crew gave
    one. If not, row 1 is the last run that the line had at the time.
    """
    latest = verdicts[verdicts["site"].isin(numbers)].drop_duplicates("site", keep="last")
    confirmed = latest[latest["verdict"] == "confirmed"]
    stated = confirmed["date_stated"].to_numpy(bool)
    days = confirmed["verdict_date"].to_numpy("datetime64[D]").astype(float)
    confirmations = np.full((2, len(numbers)), np.nan)
    confirmations[:, np.searchsorted(numbers, confirmed["site"])] = [
        np.where(stated, days, np.nan),
        np.where(stated, np.nan, confirmed["after_run"].to_numpy(float)),
    ]
    return confirmations
