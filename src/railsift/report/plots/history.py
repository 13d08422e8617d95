"""One site of a line, run by run."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from railsift import line
from railsift.core.arguments import checked
from railsift.core.arrays import Floats
from railsift.line.store import File
from railsift.line.worklist.readings import HEALTHY_CONTRAST_LIMIT
from railsift.report.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 8


@checked
def plot_history(store: File, site: str, *, ax: "Axes | None" = None) -> "Axes":
    """Plot a site's contrast in every run: the one of its two measures that every sensor gives.

    A filled mark is a run that raised an event, by its severity, and a hollow one a run that did
    not. A run that did not cover the site is hatched. Runs are spaced by their dates if all have
    one, and evenly otherwise. It needs the `plots` extra.

    Parameters
    ----------
    store : str or path
        The line store.
    site : str
        The site's name, such as `S0001`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from railsift.report.plots import plot_history
    >>> plot_history("north.line", "S0001").get_xlabel()
    'Run'
    """
    runs = line.history(store, site).merge(line.runs(store)[["run", "doubts"]], on="run")
    listed = line.work_list(store, only=[site]).sites.to_dict("records")
    ax, x = style.prepare_axes(ax), _place_runs(runs)
    contrast = runs["contrast"].where(runs["covered"]).to_numpy(float)
    top = 1.15 * np.nanmax([*contrast, 1.5 * HEALTHY_CONTRAST_LIMIT])
    half_width = np.diff(np.unique(x)).min(initial=x.max(initial=1.0)) / 4

    ax.axhspan(
        0,
        HEALTHY_CONTRAST_LIMIT,
        color=style.LIGHT_BLUE,
        alpha=0.4,
        linewidth=0,
        label="like healthy rail",
    )
    uncovered = x[~runs["covered"]]
    style.hatch_gaps(ax, np.add.outer(uncovered, [-half_width, half_width]), "not covered")
    ax.plot(x, contrast, color=style.GREY, linewidth=1)
    if (quiet := (runs["covered"] & ~runs["seen"]).to_numpy()).any():
        ax.scatter(x[quiet], contrast[quiet], c="white", ec="black", zorder=3, label="no event")
    # An event at the edge of a gap has no contrast. It goes at the top, where it cannot look sound.
    height = np.nan_to_num(contrast, nan=0.95 * top)
    for severity, marks in style.SEVERITY_STYLES.items():
        if (raised := (runs["severity"] == severity).to_numpy()).any():
            ax.scatter(x[raised], height[raised], s=50, zorder=3, label=severity, **marks)
    remarks = {"size unknown": runs["seen"] & np.isnan(contrast), "doubts": runs["doubts"] != ""}
    for (remark, applies), offset in zip(remarks.items(), (-14, 8), strict=True):
        for row in np.flatnonzero(applies & runs["covered"]):
            point = x[row], height[row]
            ax.annotate(remark, point, (0, offset), textcoords="offset points", ha="center", size=8)

    ax.set(xlabel="Run", ylabel="Contrast (pulse over the rail's rms)", ylim=(0, top))
    if len(runs):
        ax.set_xlim(x.min() - 2 * half_width, x.max() + 2 * half_width)
        _label_runs(ax, runs, x)
    title = f"{site}: its runs have been removed"
    if listed:
        title = "{site} at km {address}, {rail} rail: {kind}, {severity}, trend {trend} ({reason})"
        title = title.format_map({str(name): cell for name, cell in listed[0].items()})
    style.add_title(ax, title, [doubts for doubts in runs["doubts"].tail(1) if doubts])
    style.add_legend(ax)
    return ax


def _place_runs(runs: pd.DataFrame) -> Floats:
    """Days since the first run if every run has a date of its own, and else the runs' order."""
    if len(runs) and runs["date"].notna().all() and runs["date"].is_unique:
        days = np.array(runs["date"].tolist(), "datetime64[D]").astype(float)
        return np.asarray(days - days.min())
    return np.arange(len(runs), dtype=float)


def _label_runs(ax: "Axes", runs: pd.DataFrame, x: Floats) -> None:
    """Name the newest run, and each earlier one that leaves room for the labels."""
    rows = [len(runs) - 1]
    for row in reversed(range(len(runs) - 1)):
        if x[rows[-1]] - x[row] >= np.ptp(x) / _MOST_TICKS:
            rows.append(row)
    labels = runs["run"].astype(str) + "\n" + runs["date"].fillna("").astype(str)
    ax.set_xticks(x[rows], labels.iloc[rows].tolist(), fontsize=8)
