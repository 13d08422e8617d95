"""Read what change detection found on a line, and the evidence for it."""

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.line.change.spectra import STEP_M
from railsift.line.store import File, format_site_names, open_store

_CHANGES = """
SELECT site, c.run, date, rail, position_m, outcome, round(score, 1) AS score,
    round(threshold, 1) AS threshold, round(c.coherence, 2) AS coherence, earlier_runs,
    EXISTS (SELECT 1 FROM events WHERE site = c.site AND run = c.run AND faint) AS faint
FROM changes c JOIN comparisons USING (step) JOIN runs r ON r.run = c.run ORDER BY step, position_m
"""


@checked
def changes(store: File) -> pd.DataFrame:
    """List the places where a run differed from the rail that earlier runs remember.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        A row for each `site` and `run`, oldest first, with its `date`, `rail` and `position_m`.
        `outcome` is `appeared` while the change shows. It is `gone` if a run that would surely
        have shown it did not, and `missed` if the run proves nothing. `score` is the residual's,
        and `threshold` what a change must score to be raised for the first time. `coherence` is
        the share of the signal that `earlier_runs` predicted there. `faint` means that the run
        raised nothing there by itself.

    Examples
    --------
    >>> from datetime import date
    >>> import pandas as pd
    >>> import railsift
    >>> from railsift import line
    >>> track = railsift.Scenario(km=1).changed({"track.seed": 1})
    >>> dip = pd.DataFrame([{"position_m": 600, "kind": "weld", "depth_mm": 0.06, "length_m": 0.5}])
    >>> for month, defects in {3: None, 4: None, 5: dip}.items():
    ...     run = railsift.simulate(track.changed({"seed": month}), defects)
    ...     added = line.add_run("west.line", run, date=date(2026, month, 2))
    >>> line.changes("west.line")[["site", "run", "outcome", "faint"]].values.tolist()
    [['S0001', 3, 'appeared', True]]
    """
    with open_store(store) as line:
        table = line.query(_CHANGES)
    return table.assign(site=format_site_names(table["site"])).astype({"faint": bool})


@checked
def change_evidence(store: File, site: str | int, run: int | None = None) -> pd.DataFrame:
    """Show the rail at a site as earlier runs predict it, as a run met it, and the difference.

    Parameters
    ----------
    store : str or path
        The line store.
    site : str
        The site's name, such as `S0001`.
    run : int, optional
        By default, the newest run in which the change showed.

    Returns
    -------
    pandas.DataFrame
        `run`, `position_m`, `before`, `after` and `difference`, every 25 mm over 6.4 m. The curves
        are the whitened signal in the band that best shows the change, in standard deviations of
        the difference on unchanged rail. There are no rows if the site never showed a change.

    Examples
    --------
    >>> from railsift import line
    >>> evidence = line.change_evidence("north.line", "S0001")  # The first run had it already.
    >>> evidence.columns.tolist(), len(evidence)
    (['run', 'position_m', 'before', 'after', 'difference'], 0)
    """
    with open_store(store) as line:
        row = line.execute(
            "SELECT run, position_m, evidence FROM changes WHERE site = ? AND outcome = 'appeared' "
            "AND run = coalesce(?, run) ORDER BY step DESC",
            (line.find_site(site), run and int(run)),
        ).fetchone()
    if row is None and run is not None:
        raise RailsiftError(
            f"Run {run} shows no change at {site}; choose one that `changes` lists."
        )
    number, middle_m, packed = row or (0, 0.0, b"")
    before, after = np.frombuffer(packed, "<f2").astype(float).reshape(2, -1)
    position_m = middle_m + (np.arange(len(before)) - len(before) // 2) * STEP_M
    curves = {"before": before, "after": after, "difference": after - before}
    return pd.DataFrame({"run": number, "position_m": position_m, **curves}).round(3)
