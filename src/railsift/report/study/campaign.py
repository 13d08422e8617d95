"""The page of a campaign: the chance of detection against size."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from railsift.core.arguments import checked
from railsift.core.wording import counted
from railsift.report.study.document import Folder, Section, interval, legend, panels, publish, title
from railsift.report.study.folders import CAMPAIGN
from railsift.study.sensitivity import Campaign

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = 3


@checked
def save_campaign(result: Campaign, folder: Folder, *, inputs: Iterable[Path] = ()) -> None:
    """Write a campaign's page, with its tables and its curves of the chance of detection.

    Parameters
    ----------
    result : Campaign
        From `railsift.campaign`.
    folder : str or path
        Where to write. It is made if it is missing.
    inputs : list of pathlib.Path, optional
        Files that must not be written over, such as the recordings.

    Examples
    --------
    >>> from pathlib import Path
    >>> import railsift
    >>> from railsift.report.study import save_campaign
    >>> design = railsift.Design(count=12, kinds=["joint"])
    >>> save_campaign(railsift.campaign(railsift.simulate(km=1), design=design), "campaign")
    >>> Path("campaign/sizes.csv").exists()
    True
    """
    texts = {
        "all": f"{result.design.count:,} injections into {result.rail_km:,.2f} km of rail, in "
        f"{counted(result.rounds, 'round')}. A size is the waveform's peak. Each "
        f"detector's threshold gives {result.events} events on the untouched run, and an "
        "injection at one of those counts neither way. Sizes come from a logistic fit, and are "
        "n/a outside the sizes tried. Bands and intervals are 95%, for this run's background.",
        "kind": "Steps, spalls and burns are outside the template bank of matched.",
        "speed": "The injections in three ranges of speed.",
        "length": "The injections in thirds, by the length of the defect on the rail.",
    }
    sections = [
        Section(
            "Chance of detection" if by == "all" else f"By {by}",
            texts[str(by)],
            _table(sizes, result.unit),
            (f"by_{by}", chance_curves(result.curves[result.curves["by"] == by], result.unit)),
        )
        for by, sizes in result.sizes[result.sizes["injections"] > 0].groupby("by", sort=False)
    ]
    tables = {"sizes.csv": result.sizes, "curves.csv": result.curves, "trials.csv": result.trials}
    publish(CAMPAIGN, folder, f"Sensitivity on {result.name}", sections, tables, {}, inputs)


def chance_curves(curves: pd.DataFrame, unit: str) -> "Figure":
    """A panel for each `group`, with a curve for each detector."""
    groups = curves.groupby("group", sort=False)
    shape = -(-len(groups) // _COLUMNS), min(len(groups), _COLUMNS)
    figure, table = panels(*shape, 2.8, sharey=True)
    colours = {name: f"C{number}" for number, name in enumerate(curves["name"].unique())}
    for axes, (group, curves_of) in zip(table.flat, groups, strict=False):
        for name, own in curves_of.groupby("name", sort=False):
            axes.plot(own["size"], own["chance"], "o-", color=colours[name], ms=3, label=name)
            axes.fill_between(
                own["size"], own["low"], own["high"], color=colours[name], alpha=0.12, lw=0
            )
        axes.axhline(0.9, color="black", lw=0.6, ls=":")
        axes.set(xscale="log", xlabel=f"Peak, {unit}", ylim=(-0.02, 1.02))
        axes.xaxis.set_major_formatter("{x:g}")
        title(axes, str(group))
    for axes in table[:, 0]:
        axes.set_ylabel("Share found")
    for spare in table.flat[len(groups) :]:
        spare.remove()
    legend(figure, table[0, 0])
    return figure


def _table(sizes: pd.DataFrame, unit: str) -> pd.DataFrame:
    columns = {
        "Injections": sizes["group"],
        "Detector": sizes["name"],
        "Counted": sizes["injections"],
        "Found": sizes["found"],
        f"Size found 50% of the time, {unit}": sizes["size_50"],
        f"Size found 90% of the time, {unit}": interval(sizes, "size_90", ".3g"),
    }
    return pd.DataFrame(columns).sort_values("Injections", kind="stable")
