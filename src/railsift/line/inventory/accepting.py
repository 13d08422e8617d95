"""Accept an asset's state, so that only a change puts it on the work list again."""

import datetime

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.arrays import Floats, Ints
from railsift.core.errors import RailsiftError
from railsift.core.remedies import command, option
from railsift.core.settings.severity import SEVERITIES
from railsift.line.growth.history import RECENT_RUNS
from railsift.line.growth.records import AGREEMENT, DEPTH, load_sites, read_record
from railsift.line.inventory.register import check_type
from railsift.line.store import File, Store, format_site_names, open_store
from railsift.line.store.strips import FOREIGN
from railsift.line.worklist.reasons import CLOSED
from railsift.line.worklist.states import update_states

_STATES = """
SELECT site, row_site, states.asset_type, level, reason, label
FROM states LEFT JOIN assets USING (site)
"""


@checked
def accept(store: File, *names: str, asset_type: str | None = None, note: str = "") -> list[str]:
    """Accept assets or sites as they are now, which takes them off the work list until they change.

    A state that is graded `immediate` cannot be accepted.

    Parameters
    ----------
    store : str or path
        The line store.
    *names : str
        The names of assets, as the list of assets gives them, or of sites, such as `S0001`.
    asset_type : str, optional
        Accept every asset of this type instead.
    note : str
        Any remark, such as who decided.

    Returns
    -------
    list of str
        The names of their rows in `sites`.

    Examples
    --------
    >>> from railsift import line
    >>> site = line.sites("north.line").query("severity != 'immediate'")["site"].iloc[0]
    >>> accepted = line.accept("north.line", site)
    >>> line.sites("north.line").set_index("site").loc[site, "reason"]
    'accepted as it is'
    """
    with open_store(store, "write") as line:
        parts = _choose_parts(line, names, asset_type)
        levels = parts["level"].mask(parts["reason"].isin(CLOSED), 0)
        if (is_immediate := levels == len(SEVERITIES) - 1).any():
            raise RailsiftError(
                f"A state that is graded immediate cannot be accepted: "
                f"{', '.join(_name_rows(parts[is_immediate]))}. If the limits do not suit its "
                f"type, set others with {command('line limits')}."
            )
        entry, run = line.execute(
            "SELECT (SELECT coalesce(max(entry), 0) + 1 FROM acceptances), max(run) FROM runs"
        ).fetchone()
        rows = parts[["site"]].assign(level=levels, entry=entry, after_run=run)
        rows["depth_mm"] = _read_depths(line, parts["site"].to_numpy())
        today = datetime.date.today().isoformat()
        line.insert("acceptances", rows.assign(accepted=today, note=note.strip()))
        update_states(line)
        return _name_rows(parts)


@checked
def withdraw_acceptance(store: File, *names: str, asset_type: str | None = None) -> list[str]:
    """Take back the last acceptance of assets or sites, as if it had never been given.

    Parameters
    ----------
    store : str or path
        The line store.
    *names : str
        As in `accept`.
    asset_type : str, optional
        As in `accept`.

    Returns
    -------
    list of str
        The names of their rows in `sites`.

    Examples
    --------
    >>> from railsift import line
    >>> site = line.sites("north.line").query("severity != 'immediate'")["site"].iloc[0]
    >>> line.accept("north.line", site) == line.withdraw_acceptance("north.line", site)
    True
    """
    with open_store(store, "write") as line:
        parts = _choose_parts(line, names, asset_type)
        latest = line.query("SELECT site, max(entry) AS entry FROM acceptances GROUP BY site")
        parts = parts.merge(latest.astype(int))
        if parts.empty:
            raise RailsiftError("That has not been accepted, so there is nothing to withdraw.")
        parts = parts[parts["entry"] == parts.groupby("row_site")["entry"].transform("max")]
        rows = parts[["site", "entry"]].to_numpy().tolist()
        line.execute_many("DELETE FROM acceptances WHERE site = ? AND entry = ?", rows)
        update_states(line)
        return _name_rows(parts)


def _choose_parts(line: Store, names: tuple[str, ...], asset_type: str | None) -> pd.DataFrame:
    """The states of all the parts of the chosen rows."""
    if bool(names) == (asset_type is not None):
        raise RailsiftError(f"Name either assets and sites, or a type with {option('asset_type')}.")
    if any(pd.api.types.is_list_like(name) for name in names):
        raise RailsiftError("Give each name as an argument of its own; for a list, write `*names`.")
    states = line.query(_STATES)
    if asset_type is not None:
        return states[states["asset_type"] == check_type(line, asset_type)]
    labels, rows = states["label"].astype(object).fillna("").str.lower(), []
    for name in names:
        wanted = str(name).strip().lower()
        # The label of an asset with a type is its name, and then the type in brackets.
        found = (labels != "") & ((labels == wanted) | labels.str.startswith(f"{wanted} ("))
        if found.sum() > 1:
            raise RailsiftError(
                f"{found.sum()} assets are called {name}; name one of their sites: "
                f"{', '.join(_name_rows(states[found])[:5])}."
            )
        if not found.any():
            found = states["site"] == line.find_site(name)
        if not found.any():
            raise RailsiftError(f"Site {name} has no run left, so it has no state.")
        rows += states["row_site"][found].tolist()
    return states[states["row_site"].isin(rows)]


def _read_depths(line: Store, numbers: Ints) -> Floats:
    """Each site's depth in the newest run that gives one, as later runs will be read."""
    sites, depth_mm = load_sites(line), np.full(len(numbers), np.nan)
    rows = np.searchsorted(sites["site"], numbers)
    for run in line.read_runs()["run"].tolist()[-RECENT_RUNS:]:
        readings = read_record(line, run, sites, np.arange(len(sites)))[:, rows]
        is_known = ~np.isnan(readings[DEPTH]) & (readings[AGREEMENT] != FOREIGN)
        depth_mm[is_known] = readings[DEPTH, is_known]
    return depth_mm


def _name_rows(parts: pd.DataFrame) -> list[str]:
    return format_site_names(parts["row_site"].drop_duplicates().sort_values())
