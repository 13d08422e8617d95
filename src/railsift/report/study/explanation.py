"""The page that explains events and ranks features, with the reduced set as a settings file."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.remedies import command, option
from railsift.report.study.document import BLUE, GREY, ORANGE, Folder, Section, panels, publish
from railsift.report.study.folders import EXPLANATION, REDUCED_FILE
from railsift.study.explanation import Cause, Explanation
from railsift.study.ranking import ALIKE, Ranking

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 12


@checked
def save_explanation(
    result: Explanation, ranking: Ranking, folder: Folder, *, inputs: Iterable[Path] = ()
) -> None:
    """Write the page that explains events and ranks features, with the reduced settings.

    Parameters
    ----------
    result : Explanation
        From `railsift.explain`.
    ranking : Ranking
        From `railsift.study.ranking.rank_features`.
    folder : str or path
        Where to write. It is made if it is missing.
    inputs : list of pathlib.Path, optional
        Files that must not be written over, such as the recordings.

    Examples
    --------
    >>> from pathlib import Path
    >>> import railsift
    >>> from railsift.report.study import save_explanation
    >>> from railsift.study.ranking import rank_features
    >>> run = railsift.simulate(km=1)
    >>> ranking = rank_features(run, features="space")
    >>> save_explanation(railsift.explain(run, at_m=[250]), ranking, "explanation")
    >>> Path("explanation/causes.csv").exists()
    True
    """
    sections = [
        Section(
            f"{cause.position_m:,.1f} m, {cause.channel}",
            cause_text(cause),
            figure=(f"event_{number}", _cause(cause, result.unit)),
        )
        for number, cause in enumerate(result.causes, 1)
    ] or [Section("Events", "No event was explained; name a place to see its score.")]
    kept = ranking.settings.windows.keep
    sections.append(
        Section(
            f"The {ranking.settings.features} features, ranked",
            f"ANOVA's F between windows on {ranking.injections} injected defects and windows of "
            f"the run itself. Features whose ranks correlate by {ALIKE} or more form a group, and "
            f"the best of each is kept: {len(kept)} of {len(ranking.table)}. To train on those, "
            f"give the settings in {REDUCED_FILE} to {command('train')} with "
            f"{option('settings')}.",
            ranking.table.rename(columns={"anova_f": "F"}),
            ("features", _ranking(ranking)),
        )
    )
    about = ("position_m", "rail", "channel", "score", "base")
    parts = [
        pd.DataFrame({name: getattr(cause, name) for name in about}, cause.parts.index).join(
            cause.parts
        )
        for cause in result.causes
    ]
    tables = {
        "causes.csv": pd.concat(parts) if parts else pd.DataFrame(columns=list(about)),
        "features.csv": ranking.table,
        "correlation.csv": ranking.correlation.reset_index(names="feature"),
    }
    others = {REDUCED_FILE: lambda path: path.write_text(_toml(ranking), encoding="utf-8")}
    heading = f"Why {result.detector} scored {result.name} as it did"
    publish(EXPLANATION, folder, heading, sections, tables, others, inputs)


def cause_text(cause: Cause) -> str:
    top = cause.parts.iloc[0]
    verdict = f"{'An event' if cause.raised else 'No event'}, with a score of {cause.score:.3g}."
    if "shap" in top:
        return (
            f"{verdict} Of its rise over the usual {cause.base:.3g}, {top['part']} gives the most, "
            f"{top['shap']:.3g}: it is {top['value']:.3g}, and usually {top['usual']:.3g}."
        )
    if not top["wavelength_m"] > 0:
        return f"{verdict} Its size stands out more than any one band does."
    hertz = f" ({top['frequency_hz']:.0f} Hz)" if top["frequency_hz"] > 0 else ""
    return (
        f"{verdict} The strongest band is around a wavelength of {1000 * top['wavelength_m']:.0f} "
        f"mm{hertz}, at {top['ratio']:,.0f} times its local noise power."
    )


def _toml(ranking: Ranking) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    settings = ranking.settings
    changed = settings.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    flat = pd.json_normalize({"features": settings.features} | changed).to_dict("records")[0]
    return "".join(f"{name} = {json.dumps(value)}\n" for name, value in flat.items())


def _cause(cause: Cause, unit: str) -> "Figure":
    figure, ((signal, bars),) = panels(1, 2, 2.4)
    signal.plot(cause.offset_m, cause.signal, color=GREY, lw=0.9)
    signal.set(xlabel="Distance from the place, m", ylabel=unit)
    column = "shap" if "shap" in cause.parts else "ratio"
    shown = cause.parts.loc[cause.parts[column].abs().nlargest(_MOST_BARS).index[::-1]]
    bars.barh(shown["part"], shown[column], color=np.where(shown[column] > 0, ORANGE, BLUE))
    bars.set_xlabel("SHAP value" if column == "shap" else "Power over the local noise")
    return figure


def _ranking(ranking: Ranking) -> "Figure":
    table = ranking.table.set_index("feature").loc[ranking.correlation.index]
    figure, ((bars, grid),) = panels(1, 2, 1.6 + 0.16 * len(table), sharey=True)
    bars.barh(table.index, table["anova_f"], color=np.where(table["kept"], ORANGE, GREY))
    bars.set(xscale="log", xlabel="ANOVA F; kept features in orange")
    image = grid.imshow(ranking.correlation.abs(), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    grid.set_xticks(range(len(table)), table.index, rotation=90)
    figure.colorbar(image, ax=grid, label="Rank correlation, unsigned")
    return figure
