"""What all plots share: their axes, their marks for severity and gaps, their title and legend."""

from collections.abc import Iterable, Sequence
from textwrap import fill, shorten
from typing import TYPE_CHECKING, Any

from railsift.core.errors import RailsiftError
from railsift.core.extras import require
from railsift.core.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SEVERITY_STYLES: dict[str, dict[str, Any]] = {
    "minor": {"color": "#66727f", "marker": "o"},
    "alert": {"color": "#e6a100", "marker": "s"},
    "intervention": {"color": "#d5500a", "marker": "D"},
    "immediate": {"color": "#7a0c3d", "marker": "^"},
}
"""Each has a shape as well as a colour, so that a print in grey still tells them apart."""
BLUE, GREY, LIGHT_BLUE = "#0b63a8", "#8a96a6", "#b9d3e8"

_GAP_STYLE: dict[str, Any] = {
    "facecolor": "#f1e9f7",
    "edgecolor": "#8b62b0",
    "hatch": "////",
    "linewidth": 0.8,
}
"""The outline keeps a gap visible even where it is narrower than a pixel."""
_DOUBT_COLOUR = "#a3123a"
_FIGURE_INCHES = (10, 4)
_CHARS_AN_INCH = 13
"""How much 9-point text fits along the axes."""


def prepare_axes(ax: "Axes | None") -> "Axes":
    """The caller's axes, or those of a new pyplot figure, which a notebook shows by itself."""
    if ax is None:
        require("plots", "matplotlib")
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=_FIGURE_INCHES, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    elif not hasattr(ax, "plot"):
        raise RailsiftError(
            f"`ax` cannot be this {type(ax).__name__}; give one matplotlib Axes, or leave it out."
        )
    return ax


def hatch_gaps(
    ax: "Axes",
    spans: Iterable[Sequence[float]],
    label: str = "not assessed",
    heights: tuple[float, float] = (0.0, 1.0),
) -> None:
    """Hatch these spans of x, between two heights that are given as shares of the axes'."""
    if bars := [(min(span), max(span) - min(span)) for span in spans]:
        band = (heights[0], heights[1] - heights[0])
        ax.broken_barh(bars, band, transform=ax.get_xaxis_transform(), label=label, **_GAP_STYLE)


def add_title(ax: "Axes", title: str, doubts: Sequence[str] = ()) -> None:
    """Put the title over the axes, and under it in red the first doubt, if there is any."""
    width = max(round(ax.bbox.width / ax.figure.dpi * _CHARS_AN_INCH), 30)
    warning = ""
    if doubts:
        text = f"The result may be wrong ({counted(len(doubts), 'doubt')}): {doubts[0]}"
        warning = fill(shorten(text, 2 * width, placeholder="..."), width)
        # Without `parse_math=False`, a name with dollar signs would be read as a formula.
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        ax.annotate(
            warning, (0, 1), (0, 4), **place, va="bottom", color=_DOUBT_COLOUR, size=9,
            parse_math=False,
        )  # fmt: skip
    title = fill(title, width, max_lines=3, placeholder="...")
    pad_points = 6 + 12 * len(warning.splitlines())
    ax.set_title(title, loc="left", fontsize=10, pad=pad_points, parse_math=False)


def add_legend(ax: "Axes") -> None:
    """One entry for each label, beside the axes so that it hides no defect."""
    handles, labels = ax.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        legend = ax.legend(
            entries.values(), entries, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8
        )
        legend.set_frame_on(False)
        for text in legend.get_texts():
            text.set_parse_math(False)
