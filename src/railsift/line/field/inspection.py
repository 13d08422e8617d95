"""Another inspection system's defect list, and how much of it the line's sites recall."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.dsp.intervals import proportion
from railsift.line.location.chainage import Chainage
from railsift.line.location.place import addressed
from railsift.line.store import File, Store, opened, site_names
from railsift.line.store.strips import CONTRAST, load_envelopes
from railsift.line.tables import Rows, Table
from railsift.line.worklist.linking import near_pairs, one_to_one
from railsift.line.worklist.readings import readings


@shown_as_card
@dataclass(frozen=True)
class Recall:
    """Against another system's list, counting only the defects on track that a run assessed."""

    recall: float
    low: float
    high: float
    defects: pd.DataFrame
    """Each with its `outcome` (missed, not covered or found), its `site` and its `contrast`."""

    def _card(self) -> Card:
        outcomes = self.defects["outcome"].tolist()
        share = f"{self.recall:.2f} (95% interval {self.low:.2f} to {self.high:.2f})"
        facts: dict[str, object] = {"Recall": "undefined" if np.isnan(self.recall) else share}
        facts |= {
            name.capitalize(): outcomes.count(name) for name in ("missed", "not covered", "found")
        }
        table = self.defects[["outcome", "address", "rail", "kind", "site", "contrast"]]
        return Card("Recall of another system's defects", facts, table)


def import_inspection(store: File, table: Table, *, tolerance_m: float = 10.0) -> Recall:
    """Keep another inspection system's defect list, in place of any earlier one."""
    if not 0 < tolerance_m <= 500:
        raise RailsiftError(
            f"The tolerance must be above 0 and at most 500 m, not {tolerance_m:g}."
        )
    rows = Rows.of(table, ["position_m", "km", "chainage"])
    with opened(store, "write") as line:
        listed = {"kind": rows.texts("kind"), "rail": rows.rails(), **rows.places()}
        line.set_fact("inspection", listed)
        line.set_fact("inspection_tolerance_m", tolerance_m)
        return _recall(line)


def recall(store: File) -> Recall | None:
    """None until a list has been imported."""
    with opened(store) as line:
        return _recall(line) if line.fact("inspection") else None


def _recall(line: Store) -> Recall:
    defects = Chainage.of(line).placed(line.fact("inspection"), "the inspection")
    sites = line.table("SELECT sites.* FROM sites JOIN states USING (site)")
    pairs = near_pairs(defects, sites, line.fact("inspection_tolerance_m"))
    rows = one_to_one(pairs, len(defects))
    contrast = np.full(len(defects), np.nan)
    for run in line.runs()["run"][::-1]:  # From the newest run that assessed the place.
        latest = np.full(len(defects), np.nan)
        for rail, envelope in load_envelopes(line, run).items():
            either = defects.assign(rail=defects["rail"].replace("unknown", rail), length_m=0.0)
            either = either.assign(rail=rail) if rail == "unknown" else either
            latest = np.fmax(latest, readings(either, {rail: envelope})[CONTRAST])
        contrast = np.where(np.isnan(contrast), latest, contrast)
    outcome = np.select([rows >= 0, np.isnan(contrast)], ["found", "not covered"], "missed")
    site = np.array([*site_names(sites["site"]), ""])[rows]
    table = addressed(line, defects).assign(outcome=outcome, site=site, contrast=contrast.round(1))
    columns = ["outcome", "address", "rail", "kind", "site", "contrast", "asset", "position_m"]
    table = table[columns].take(np.lexsort((outcome != "missed", outcome == "found")))
    found, missed = int((outcome == "found").sum()), int((outcome == "missed").sum())
    return Recall(*proportion(found, found + missed), table.round(2).reset_index(drop=True))
