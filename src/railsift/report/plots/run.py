"""A whole run on one pair of axes: its defects, its signal and the track that it did not assess."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from railsift.core.events import STRETCH_KINDS
from railsift.core.wording import counted, share_as_percent
from railsift.pipeline.outlines import outline_run
from railsift.pipeline.result import Result
from railsift.report.payload import unseen_rails
from railsift.report.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_result(result: Result, *, ax: "Axes | None" = None) -> "Axes":
    """Draw what `Result.plot` describes. With two sides, the right rail is mirrored downwards."""
    ax, summary = style.prepare_axes(ax), result.summary
    rails = sorted({channel["rail"] for channel in summary.channels})
    mirrored = "right" in rails and len(rails) > 1
    signs = {rail: -1 if mirrored and rail == "right" else 1 for rail in rails}

    _draw_signal(ax, result, signs)
    _draw_events(ax, result.events, signs)
    for unseen in unseen_rails(result.not_assessed, result.summary.channels):
        half = (0.5, 1.0) if signs[unseen["rail"]] > 0 else (0.0, 0.5)
        style.hatch_gaps(ax, unseen["spans_m"], heights=half if mirrored else (0.0, 1.0))

    # Equal halves keep the axis in the middle, where the hatching of the two rails meets.
    top = 1.1 * max((abs(y) for y in ax.dataLim.intervaly if np.isfinite(y) and y), default=1)
    ax.set_ylim(-top if mirrored else 0, top)
    ax.set_xlim(*sorted((summary.start_m, summary.end_m)))
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    sides = " or ".join(rail for rail in rails if signs[rail] > 0)
    sides = f"right rail (below), {sides} rail (above)" if mirrored else f"{sides} rail"
    ax.set(xlabel="Position (m)", ylabel=f"Peak ({summary.unit})\n{sides}")
    if mirrored:
        ax.axhline(0, color="black", linewidth=0.6)
        ax.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    title = (
        f"{summary.input.name}: {counted(summary.events, 'defect')}, "
        f"{share_as_percent(summary.share_assessed)} of {summary.km:,.1f} km assessed"
    )
    style.add_title(ax, title, [doubt.text for doubt in summary.doubts])
    style.add_legend(ax)
    return ax


def _draw_signal(ax: "Axes", result: Result, signs: dict[str, int]) -> None:
    """Half of each wheel's peak-to-peak range, which leaves out the static load as `peak` does."""
    summary = result.summary
    behind_m = {channel["name"]: channel["behind_m"] for channel in summary.channels}
    direction = -1 if summary.end_m < summary.start_m else 1
    outlines = outline_run(result.overview, behind_m, direction=direction).channels
    for channel, outline in zip(summary.channels, outlines, strict=True):
        assert outline.high is not None
        amplitude = signs[channel["rail"]] * (outline.high - outline.low) / 2
        edges_m = outline.start_m + outline.step_m * (np.arange(len(amplitude) + 1) - 0.5)
        ax.fill_between(
            np.repeat(edges_m, 2)[1:-1],
            np.repeat(amplitude, 2),
            color=style.LIGHT_BLUE,
            linewidth=0.3,
            label="signal's amplitude",
        )


def _draw_events(ax: "Axes", events: pd.DataFrame, signs: dict[str, int]) -> None:
    """A stem for each event, and a bar along each stretch. The most severe are drawn on top."""
    for severity, marks in style.SEVERITY_STYLES.items():
        chosen = events[events["severity"] == severity]
        if chosen.empty:
            continue
        start_m, height = chosen["position_m"], chosen["peak"] * chosen["rail"].map(signs)
        end_m, is_stretch = start_m + chosen["extent_m"], chosen["kind"].isin(STRETCH_KINDS)
        ax.vlines(start_m, 0, height, color=marks["color"], linewidth=0.7)
        bars = height[is_stretch], start_m[is_stretch], end_m[is_stretch]
        ax.hlines(*bars, color=marks["color"], linewidth=4, zorder=3)
        ax.scatter(start_m, height, s=24, zorder=3, label=severity, **marks)
