"""The rail's shape at one event under a straightedge of 1 m, as an inset beside its signal."""

from typing import TYPE_CHECKING

import numpy as np

from railsift.core.events import Event
from railsift.diagnosis.shape import CHORD_M, SHAPE_M
from railsift.report.plots import style
from railsift.report.reasons import format_depth

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH, _HEIGHT, _BOTTOM = 0.27, 0.25, 0.66
"""As shares of the axes. The signal is kept under `_SIGNAL_SHARE` of their height."""
_SIGNAL_SHARE = 0.58


def add_straightedge(ax: "Axes", event: Event, *, direction: int) -> None:
    """Draw the shape over the track that the wheel met before the event, where it is quietest."""
    _make_room(ax, event.position_m, direction)
    inset = ax.inset_axes((0.06 if direction > 0 else 0.98 - _WIDTH, _BOTTOM, _WIDTH, _HEIGHT))
    offsets_m = np.linspace(-SHAPE_M / 2, SHAPE_M / 2, len(event.shape_mm))
    heights_mm = np.array(event.shape_mm)
    under_chord = heights_mm[np.abs(offsets_m) <= CHORD_M / 2 + 1e-9]
    chord_m = event.shape_middle_m + np.array([-CHORD_M, CHORD_M]) / 2
    inset.fill_between(chord_m, under_chord.min(), under_chord.max(), color="#fff3cf")
    inset.plot(event.shape_middle_m + offsets_m, heights_mm, color=style.BLUE, linewidth=1.2)
    inset.plot(chord_m, [0, 0], color="black", linewidth=2, solid_capstyle="butt")
    inset.set_title(f"Under a 1 m straightedge: {format_depth(event)} mm", fontsize=8, pad=3)
    inset.set_xticks(chord_m, [f"{end_m:,.1f}" for end_m in chord_m])
    inset.tick_params(labelsize=7, length=2, pad=1)
    inset.margins(x=0)


def _make_room(ax: "Axes", position_m: float, direction: int) -> None:
    """Raise the top of the axes until the inset hides none of the signal."""
    bottom, top = ax.get_ylim()
    for line in ax.lines:
        x_m, values = np.asarray(line.get_xdata(), float), np.asarray(line.get_ydata(), float)
        before = values[direction * (x_m - position_m) < -CHORD_M / 2]
        highest = np.fmax.reduce(before, initial=bottom)
        top = max(top, bottom + (highest - bottom) / _SIGNAL_SHARE)
    ax.set_ylim(bottom, top)
