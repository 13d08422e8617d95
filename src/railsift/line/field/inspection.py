"""Another inspection system's defect list, and how much of it the line's sites recall."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.dsp.intervals import proportion
from railsift.line.location.chainage import Chainage
from railsift.line.location.place import add_addresses
from railsift.line.store import File, Store, format_site_names, open_store
from railsift.line.store.strips import CONTRAST, load_envelopes
from railsift.line.tables import Table, UserTable
from railsift.line.worklist.linking import find_near_pairs, match_one_to_one
from railsift.line.worklist.readings import read_at_sites


@shown_as_card
@dataclass(frozen=True)
class Recall:
    """The share of another system's defects that have a site on the line.

    Attributes
    ----------
    recall : float
        Found over found and missed. Defects on track that no run assessed count as neither.
    low, high : float
        Wilson's 95% interval.
    defects : pandas.DataFrame
        Each defect, the missed first, with its `outcome` (`missed`, `not covered` or `found`), its
        `site`, and the `contrast` in the newest run that assessed it.

    Examples
    --------
    >>> import pandas as pd
    >>> from railsift import line
    >>> beyond_the_end = pd.DataFrame({"km": [7.5]})
    >>> line.import_inspection("north.line", beyond_the_end).defects["outcome"].tolist()
    ['not covered']
    """

    recall: float
    low: float
    high: float
    defects: pd.DataFrame

    def _card(self) -> Card:
        outcomes = self.defects["outcome"].tolist()
        share = f"{self.recall:.2f} (95% interval {self.low:.2f} to {self.high:.2f})"
        facts: dict[str, object] = {"Recall": "undefined" if np.isnan(self.recall) else share}
        facts |= {
            name.capitalize(): outcomes.count(name) for name in ("missed", "not covered", "found")
        }
        table = self.defects[["outcome", "address", "rail", "kind", "site", "contrast"]]
        return Card("Recall of another system's defects", facts, table)


@checked
def import_inspection(store: File, table: Table, *, tolerance_m: float = 10.0) -> Recall:
    """Store another inspection system's defects in place of any earlier list, and compare.

    Parameters
    ----------
    store : str or path
        The line store.
    table : str, path or pandas.DataFrame
        `km` or `position_m` of each defect; optionally `rail` and `kind`.
    tolerance_m : float
        A defect and a site are matched one to one within this distance, of at most 500 m.

    Returns
    -------
    Recall
        How many of the defects have a site, and which do not.

    Examples
    --------
    >>> from railsift import line
    >>> ultrasonic = line.sites("north.line")[["position_m"]] + 4
    >>> line.import_inspection("north.line", ultrasonic).recall
    1.0
    """
    if not 0 < tolerance_m <= 500:
        raise RailsiftError(
            f"The tolerance must be above 0 and at most 500 m, not {tolerance_m:g}."
        )
    rows = UserTable.read(table, ["position_m", "km", "chainage"])
    with open_store(store, "write") as line:
        defects = {"kind": rows.texts("kind"), "rail": rows.rails(), **rows.places()}
        line.set_fact("inspection", defects)
        line.set_fact("inspection_tolerance_m", tolerance_m)
        return _compute_recall(line)


@checked
def recall(store: File) -> Recall | None:
    """Compare the line's sites, as they stand now, with the list from `import_inspection`.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    Recall or None
        None until a list has been imported.

    Examples
    --------
    >>> from railsift import line
    >>> line.recall("north.line") is None
    True
    """
    with open_store(store) as line:
        return _compute_recall(line) if line.get_fact("inspection") else None


def _compute_recall(line: Store) -> Recall:
    defects = Chainage.load(line).place_table(line.get_fact("inspection"), "the inspection")
    sites = line.query("SELECT sites.* FROM sites JOIN states USING (site) WHERE runs_seen")
    pairs = find_near_pairs(defects, sites, line.get_fact("inspection_tolerance_m"))
    rows = match_one_to_one(pairs, len(defects))
    contrast = np.full(len(defects), np.nan)
    for run in line.read_runs()["run"][::-1]:  # The newest run that assessed a place wins.
        latest = np.full(len(defects), np.nan)
        for rail, envelope in load_envelopes(line, run).items():
            on_this_rail = defects.assign(
                rail=defects["rail"].replace("unknown", rail), length_m=0.0, family="point"
            )
            on_this_rail = on_this_rail.assign(rail=rail) if rail == "unknown" else on_this_rail
            latest = np.fmax(latest, read_at_sites(on_this_rail, {rail: envelope})[CONTRAST])
        contrast = np.where(np.isnan(contrast), latest, contrast)
    outcome = np.select([rows >= 0, np.isnan(contrast)], ["found", "not covered"], "missed")
    site = np.array([*format_site_names(sites["site"]), ""])[rows]
    table = add_addresses(line, defects).assign(
        outcome=outcome, site=site, contrast=contrast.round(1)
    )
    columns = ["outcome", "address", "rail", "kind", "site", "contrast", "asset", "position_m"]
    table = table[columns].take(np.lexsort((outcome != "missed", outcome == "found")))
    found, missed = int((outcome == "found").sum()), int((outcome == "missed").sum())
    return Recall(*proportion(found, found + missed), table.round(2).reset_index(drop=True))
