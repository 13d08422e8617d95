"""The line's sites, chosen for one question each: what changed, what is due, and what to grind."""

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.settings.severity import SEVERITIES
from railsift.line.growth.trends import TRENDS
from railsift.line.inventory.limits import Limits
from railsift.line.location.chainage import Chainage
from railsift.line.overview.stretches import STRETCH_COLUMNS, add_kilometres
from railsift.line.store import File, open_store
from railsift.line.worklist.listing import COLUMNS, list_rows
from railsift.line.worklist.reasons import CLOSED
from railsift.line.worklist.states import NEWS

_ONE_PASS_M = 200.0
"""Sites this close are ground in one pass, since a grinder needs about this distance to lift its
stones and set them down again."""
_PLAN_COLUMNS = [
    *("length_m", "severity", "depth_mm", "depth_at_least", "wavelength_m"),
    *("trend", "due", "sites"),
]


@checked
def since_last_run(store: File) -> pd.DataFrame:
    """List what the newest run changed.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        `change`, and the columns of `sites`. From the most urgent, a change is `new`, `worse`,
        `changed since accepted`, `now due`, `now growing`, `not covered` (for a site on the work
        list), `looks repaired` or `proved sound`.

    Examples
    --------
    >>> from railsift import line
    >>> "new" in line.since_last_run("north.line")["change"].tolist()
    False
    """
    with open_store(store) as line:
        rows = list_rows(line).rename(columns={"news": "change"})
    rows = rows[rows["change"] != ""]
    order = np.argsort(pd.Index(NEWS).get_indexer(pd.Index(rows["change"])), kind="stable")
    return rows[["change", *COLUMNS]].take(order).reset_index(drop=True)


@checked
def forecast(store: File) -> pd.DataFrame:
    """List the sites that are forecast to reach their next limit, the soonest first.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        The columns of `sites`, with the `days_left` from the newest run to `limit_date`, and
        whether that is `within_horizon`.

    Examples
    --------
    >>> from railsift import line
    >>> len(line.forecast("north.line"))
    0
    """
    with open_store(store) as line:
        rows, horizon_days = list_rows(line), Limits.load(line).horizon_days
    rows = rows[rows["days_left"].notna()].sort_values("days_left", kind="stable")
    rows = rows[[*COLUMNS, "days_left"]].reset_index(drop=True)
    return rows.assign(within_horizon=rows["days_left"] <= horizon_days)


@checked
def assets(store: File) -> pd.DataFrame:
    """List the assets, and the joints of jointed track, by type and with the deepest first.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        The rows of `sites` that have an `asset_type`.

    Examples
    --------
    >>> import pandas as pd
    >>> from railsift import line
    >>> welds = pd.DataFrame({"name": ["W1", "W2"], "type": "weld", "km": [0.06, 0.94]})
    >>> line.set_place("north.line", assets=welds)
    >>> line.assets("north.line")["rank"].tolist()[0]
    1.0
    """
    with open_store(store) as line:
        rows = list_rows(line)[COLUMNS]
    return rows[rows["asset_type"] != ""].sort_values(["asset_type", "rank"], ignore_index=True)


@checked
def grinding_plan(store: File) -> pd.DataFrame:
    """Join the corrugation that needs work, now or by forecast, into stretches to grind.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        A row for each stretch, the most urgent first: its `rail`, `span` and `length_m`; the worst
        `severity`, `depth_mm` and `trend` of its `sites`, with the deepest's `wavelength_m`; and
        when it is `due`, which is `now` or a date.

    Examples
    --------
    >>> from railsift import line
    >>> len(line.grinding_plan("north.line"))
    0
    """
    with open_store(store) as line:
        rows = list_rows(line)
        is_left = ~rows["reason"].isin(CLOSED) & (rows["trend"] != "repaired")
        needs_work = rows["on_work_list"] | (rows["limit_date"] != "")
        rows = rows[(rows["family"] == "corrugation") & is_left & needs_work]
        # The rails go back to the store's names, since `add_kilometres` orients them.
        rows = Chainage.load(line).orient_rails(rows).sort_values(["rail", "position_m"])
        rows["end_m"] = rows["position_m"] + rows["length_m"]
        reached_m = rows.groupby("rail")["end_m"].cummax().groupby(rows["rail"]).shift()
        passes = (~(rows["position_m"] - reached_m <= _ONE_PASS_M)).cumsum()
        stretches = [_describe_pass(own) for _, own in rows.groupby(passes)]
        columns = ["rail", "start_m", "end_m", *_PLAN_COLUMNS]
        plan = add_kilometres(line, pd.DataFrame(stretches, columns=columns))
    level = pd.Index(SEVERITIES).get_indexer(pd.Index(plan["severity"]))
    order = np.lexsort((-plan["depth_mm"].to_numpy(float), plan["due"].replace("now", ""), -level))
    return plan[[*STRETCH_COLUMNS, *_PLAN_COLUMNS]].take(order).reset_index(drop=True)


def _describe_pass(sites: pd.DataFrame) -> dict[str, object]:
    deepest = sites.sort_values("depth_mm", ascending=False).iloc[0]
    dates = sites["limit_date"][sites["limit_date"] != ""]
    is_due = (sites["on_work_list"] & (sites["level"] > 0)).any() or dates.empty
    return {
        "rail": deepest["rail"],
        "start_m": sites["position_m"].min(),
        "end_m": sites["end_m"].max(),
        "length_m": round(sites["end_m"].max() - sites["position_m"].min()),
        "severity": SEVERITIES[sites["level"].max()],
        "depth_mm": deepest["depth_mm"],
        "depth_at_least": sites["depth_at_least"].any(),
        "wavelength_m": deepest["wavelength_m"],
        "trend": min(sites["trend"], key=TRENDS.index),
        "due": "now" if is_due else dates.min(),
        "sites": " ".join(sites["site"]),
    }
