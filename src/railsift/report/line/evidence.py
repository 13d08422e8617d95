"""One site's evidence, as the JSON that views/line/site.js draws."""

from typing import Any

import numpy as np
import pandas as pd

from railsift import line
from railsift.line import WorkList
from railsift.line.store import open_store

_OVERLAID_RUNS = 6
_AROUND_M = 25
_HISTORY = [
    *("run", "name", "date", "covered", "seen", "contrast", "envelope", "speed_kmh", "severity"),
    *("depth_mm", "depth_error_mm", "depth_at_least", "work"),
]


def describe_evidence(work: WorkList) -> dict[str, dict[str, Any]]:
    """For each of the sites by name: what each run measured there, and what crews found."""
    store, evidence = work.store, {}
    with open_store(store):
        verdicts, changes = line.verdict_history(store), line.changes(store)
        appeared = changes[changes["outcome"] == "appeared"]
        for site in work.sites.to_dict("records"):
            name, parts = site["site"], [site["site"], *site["parts"].split()]
            cells = line.envelopes(store, name, around_m=_AROUND_M, last_runs=_OVERLAID_RUNS)
            evidence[name] = {
                "history": line.history(store, name)[_HISTORY],
                "verdicts": verdicts[verdicts["site"] == name],
                "envelopes": [
                    {"run": run, "low": own["envelope"].to_numpy(), **_place(work, site, own)}
                    for run, own in cells.groupby("run", sort=False)
                ],
                "change": _describe_change(work, site, appeared[appeared["site"].isin(parts)]),
            }
    return evidence


def _describe_change(
    work: WorkList, site: dict[Any, Any], changes: pd.DataFrame
) -> dict[str, Any] | None:
    """The curves of the newest run that showed a change; of several parts, the plainest's."""
    if changes.empty:
        return None
    newest = changes[changes["run"] == changes["run"].iloc[-1]].sort_values("score").iloc[-1]
    curves = line.change_evidence(work.store, newest["site"], newest["run"])
    return {
        **newest[["run", "date", "earlier_runs", "faint"]].to_dict(),
        **{name: curves[name].to_numpy() for name in ("before", "after", "difference")},
        **_place(work, site, curves),
    }


def _place(work: WorkList, site: dict[Any, Any], samples: pd.DataFrame) -> dict[str, float]:
    """Where even samples lie, in metres from the site's address towards rising kilometres."""
    (direction,) = work.chainage.direction_at(np.array([site["position_m"]]))
    along_m = direction * (samples["position_m"].to_numpy() - site["position_m"])
    return {"start_m": along_m[0], "step_m": (along_m[-1] - along_m[0]) / (len(along_m) - 1)}
