"""Which features tell defects from healthy track, and which of them say the same thing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.detectors.learned import feature_names, reach_m
from railsift.detectors.learned.windows import Windows
from railsift.pipeline.configuration import change_settings
from railsift.pipeline.training import healthy_rows
from railsift.simulation import Injection, inject
from railsift.simulation.injection.running import log_running
from railsift.study import runs

ALIKE = 0.95
"""Features whose ranks all correlate at least this closely form one group."""
_MOST_ROWS = 20_000
_FEWEST_DEFECTS = 3


@dataclass(frozen=True)
class Ranking:
    settings: Settings
    """As given, with `windows.keep` set to the best feature of each group."""
    injections: int
    table: pd.DataFrame
    """`feature`, its `anova_f`, its `group` and whether it is `kept`; the highest F first."""
    correlation: pd.DataFrame
    """Spearman's, on the untouched run, with each group's features together."""


def settings_for_ranking(settings: Settings) -> Settings:
    """Those of a learner, since a detector that reads no features has none to rank."""
    return settings if runs.feature_set(settings) else settings.changed({"detector": "ocsvm"})


@checked
def rank_features(
    recording: Recording,
    settings: Settings | None = None,
    *,
    injection: Injection | None = None,
    progress: Progress = quietly,
    **changes: Any,
) -> Ranking:
    """Rank features by one-way ANOVA between windows on injected defects and those of the run.

    Parameters
    ----------
    recording : Recording
        A run to inject into.
    settings : Settings, optional
        They choose the features and the windows.
    injection : Injection, optional
        The defects to add. By default they are the paper's 81, or as many as a short run holds.
    progress : callable, optional
        Called with the name of a step and the share done, or None. It may raise to cancel.
    **changes
        Changes to the settings, such as `features="space"`.

    Returns
    -------
    Ranking
        Each feature's F, and settings that keep the best of each group of alike features.

    Examples
    --------
    >>> import railsift
    >>> from railsift.study.ranking import rank_features
    >>> ranking = rank_features(railsift.simulate(railsift.Scenario(km=1)), features="space")
    >>> bool(ranking.table["kept"].iloc[0])
    True
    """
    from sklearn.feature_selection import f_classif

    settings = settings_for_ranking(change_settings(settings, changes))
    runs.check_study([recording], [settings])
    if injection is None:
        injection = Injection()
        room = runs.usable_m(recording, log_running(recording), injection) / injection.spacing_m
        injection = injection.changed({"count": np.clip(int(room / 2), 1, injection.count).item()})
    # A window is one wheel's, so an unknown distance between wheels need not stop the injection.
    wheels = tuple(replace(wheel, behind_m=wheel.behind_m or 0.0) for wheel in recording.channels)
    injected, truth = inject(replace(recording, channels=wheels), settings=injection)
    healthy = healthy_rows([recording], settings, progress)
    healthy = healthy[:: max(len(healthy) // _MOST_ROWS, 1)]

    progress("Ranking features", None)
    step_m = settings.step_m(recording.quantity)
    places, reach = (
        runs.wheel_places(injected, truth, step_m),
        round(reach_m(settings) / step_m) + 1,
    )
    defective = []
    for number, signal in runs.excerpts(injected, settings, places["sample"], (reach, reach)):
        windows = Windows.on(signal, settings)
        rows, usable = windows.describe(places["channel"].iloc[number])
        middle = round((reach - windows.centres.start) / windows.hop)
        defective += list(rows[middle : middle + 1][usable[middle : middle + 1]])
    if min(len(defective), len(healthy)) < _FEWEST_DEFECTS:
        raise RailsiftError(
            f"{recording.name} is too short to rank features on; give a longer run."
        )

    names, both = list(feature_names(settings)), np.vstack([healthy, defective]).astype(float)
    varies, anova_f = np.ptp(both, axis=0) > 0, np.zeros(len(names))
    anova_f[varies] = f_classif(both[:, varies], np.arange(len(both)) >= len(healthy))[0]
    correlation = pd.DataFrame(healthy, columns=names).corr("spearman").fillna(0)
    apart = 1 - correlation.abs().to_numpy()[np.triu_indices(len(names), 1)]
    groups = (
        fcluster(linkage(apart.clip(0), "complete"), 1 - ALIKE, "distance") if len(apart) else 1
    )
    table = pd.DataFrame({"feature": names, "anova_f": anova_f, "group": groups})
    table = table.sort_values("anova_f", ascending=False, ignore_index=True)
    table = table.assign(group=table["group"].factorize()[0] + 1, kept=~table["group"].duplicated())
    order = table.sort_values("group", kind="stable")["feature"].tolist()
    reduced = {"keep": table["feature"][table["kept"]].tolist(), "drop": ()}
    return Ranking(
        settings.changed({"windows": reduced}), len(defective), table, correlation.loc[order, order]
    )
