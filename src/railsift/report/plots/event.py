"""The signal of each wheel as it passed one event."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.core.events import STRETCH_KINDS
from railsift.dsp.peaks import true_spans
from railsift.pipeline.result import Result
from railsift.report.plots import style
from railsift.report.plots.straightedge import add_straightedge
from railsift.report.reasons import name_grading

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WHEEL_COLOURS = (style.BLUE, "#009e73", "#56b4e9", "#000000")


def plot_event(result: Result, row: int, *, ax: "Axes | None" = None) -> "Axes":
    """Draw what `Result.plot_event` describes."""
    event, summary = _find_event(result, row), result.summary
    ax, colours = style.prepare_axes(ax), cycle(_WHEEL_COLOURS)
    for wheel, outline in result.excerpts[row].items():
        name, rail = (summary.channels[wheel][key] for key in ("name", "rail"))
        position_m = outline.start_m + outline.step_m * np.arange(len(outline.low))
        label = f"{rail} rail: {name[:30]}"
        if rail != event["rail"]:
            ax.plot(position_m, outline.low, color=style.GREY, linewidth=0.6, label=label)
            continue
        ax.plot(position_m, outline.low, color=next(colours), linewidth=1, zorder=3, label=label)
        gaps = np.reshape(list(true_spans(np.isnan(outline.low))), (-1, 2))
        style.hatch_gaps(ax, outline.start_m + outline.step_m * gaps, "a wheel has no signal")

    start_m, colour = event["position_m"], style.SEVERITY_STYLES[event["severity"]]["color"]
    if event["kind"] in STRETCH_KINDS:
        end_m = start_m + event["extent_m"]
        ax.axvspan(start_m, end_m, color=colour, alpha=0.15, linewidth=0, label="the stretch")
        place = f"from {start_m:,.1f} to {end_m:,.1f} m"
    else:
        ax.axvline(start_m, color=colour, linestyle="--", linewidth=1, label="the event")
        place = f"at {start_m:,.1f} m"
    ax.set_xlim(position_m.min(), position_m.max())
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    ax.set(xlabel="Position (m)", ylabel=f"{summary.quantity.capitalize()} ({summary.unit})")
    kind = "defect" if event["kind"] == "unknown" else event["kind"]
    peak = f"{'at least ' * bool(event['peak_at_least'])}{event['peak']:.3g} {summary.unit}"
    record = result.event_records[row]
    grade = " by ".join(filter(None, [record.severity, name_grading(record)]))
    title = f"Event {row}: {kind} {place}, {event['rail']} rail, {grade}, peak {peak}"
    if record.shape_mm:
        add_straightedge(ax, record, direction=1 if outline.step_m > 0 else -1)
    style.add_title(ax, title, [doubt.text for doubt in summary.doubts])
    style.add_legend(ax)
    return ax


def _find_event(result: Result, row: int) -> dict[Any, Any]:
    if result.events.empty:
        raise RailsiftError("This result has no event to plot; `plot` draws the whole run.")
    if not isinstance(row, int | np.integer) or row not in result.events.index:
        raise RailsiftError(
            f"There is no event {row!r:.40}; give a row number of `events`, "
            f"from 0 to {len(result.events) - 1}."
        )
    if row not in result.excerpts:
        raise RailsiftError(
            f"A result keeps the signal of only its {len(result.excerpts)} worst events, and event "
            f"{row} is not one of them; `Recording.to_pandas` has every sample."
        )
    return result.events.loc[row].to_dict()
