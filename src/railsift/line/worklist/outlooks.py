"""Put a site on the work list before it reaches its next limit.

A forecast moves from run to run, and one noisy run can leave a site with none. That is no proof, so
the soonest forecast so far stands until the growth is ruled out or the site is closed.
"""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.line.store import Store

_EARLIER = """
SELECT site, limit_mm, min(days_left) AS days_left FROM outlooks WHERE run != ?
GROUP BY site, limit_mm
"""


def update_outlooks(
    store: Store, newest_run: int, states: pd.DataFrame, limit_mm: Floats, settled: Mask
) -> pd.DataFrame:
    """Keep what is news in the newest run's forecasts. `settled` sites forget their earlier ones.

    Returns
    -------
    pandas.DataFrame
        For each state: whether it `was_growing` before, and the fewest days that it had left to its
        present limit `before` the newest run and `ever`.
    """
    among = "site IN (SELECT value FROM json_each(?))"
    store.execute(
        f"DELETE FROM outlooks WHERE run = ? AND {among}",
        (newest_run, str(states["site"].tolist())),
    )
    rows = store.query(_EARLIER, newest_run)
    rows = rows.astype({"site": int, "limit_mm": float, "days_left": float})
    present = pd.DataFrame({"site": states["site"], "limit_mm": limit_mm})
    before = present.merge(rows, how="left")["days_left"].mask(settled).to_numpy()
    was_growing = states["site"].isin(rows["site"]).to_numpy()
    days_left = states["days_left"].to_numpy(float)
    is_news = ((states["trend"] == "growing") & ~was_growing) | (
        days_left < np.nan_to_num(before, nan=np.inf)
    )
    store.insert("outlooks", present.assign(run=newest_run, days_left=days_left)[is_news])
    # A site that a verdict closed keeps its rows, since the verdict may be withdrawn.
    stable = states["site"][was_growing & (states["trend"] == "stable")]
    store.execute_many("DELETE FROM outlooks WHERE site = ?", zip(stable.tolist(), strict=True))
    ever = np.fmin(before, days_left)
    return pd.DataFrame({"was_growing": was_growing, "before": before, "ever": ever})
