"""Figures of a comparison's signals."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from railsift.report.study.document import BLUE, GREY, ORANGE, legend, panels, title
from railsift.study.comparison import Comparison
from railsift.study.exhibits import FILTER_HZ

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_KINDS, _MOST_SHIFTS, _MOST_PAIRS = 8, 5, 20


def _first_truth(result: Comparison) -> pd.DataFrame:
    return result.truth.head(len(result.exhibits.defects))


def waveforms(result: Comparison) -> "Figure":
    truth = _first_truth(result).drop_duplicates(["kind", "gain", "shift_octaves"])
    kinds = sorted(set(truth["kind"]))[:_MOST_KINDS]
    shifts = sorted(set(truth["shift_octaves"]))[:_MOST_SHIFTS]
    gains = sorted(set(truth["gain"]), reverse=True)
    figure, table = panels(len(kinds), len(shifts), 1.7, sharex=True, sharey="row")
    for (row, column), axes in np.ndenumerate(table):
        own = truth[(truth["kind"] == kinds[row]) & (truth["shift_octaves"] == shifts[column])]
        for number, gain in enumerate(gains):
            axes.plot([], [], color=f"C{number}", label=f"gain {gain:g}")
            for index in own.index[own["gain"] == gain]:
                defect = result.exhibits.defects[index]
                axes.plot(defect.offset_m, defect.raw, color=f"C{number}", lw=1)
        title(axes, f"{kinds[row]}, {shifts[column]:+g} octave")
        table[row, 0].set_ylabel(result.unit)
        table[-1, column].set_xlabel("Distance from the peak, m")
    legend(figure, axes)
    return figure


def along_the_run(result: Comparison) -> "Figure":
    run, truth = result.exhibits.overview, _first_truth(result)
    figure, ((speed,), (signal,)) = panels(2, 1, 1.8, sharex=True)
    speed.plot(run["position_m"] / 1000, run["speed_kmh"], color=BLUE, lw=1)
    speed.set_ylabel("Speed, km/h")
    signal.fill_between(run["position_m"] / 1000, run["low"], run["high"], color=GREY, lw=0.3)
    marks = truth["position_m"] / 1000, np.ones(len(truth))
    top = signal.get_xaxis_transform()
    signal.plot(*marks, "v", color=ORANGE, ms=3, transform=top, clip_on=False)
    signal.set(xlabel="Position, km", ylabel=f"Signal, {result.unit}")
    return figure


def spectrogram(result: Comparison) -> "Figure":
    figure, table = panels(2, 1, 2.1)
    views = ((result.exhibits.spectrogram, 1000, "km"), (result.exhibits.closeup, 1, "m"))
    for (axes,), (view, metres, unit) in zip(table, views, strict=True):
        top_db = np.nanmax(view.level_db, initial=-60)
        places, levels = view.position_m / metres, view.level_db.T
        mesh = axes.pcolormesh(
            places, view.per_m, levels, cmap="magma", vmin=top_db - 60, vmax=top_db, rasterized=True
        )
        axes.set(xlabel=f"Position, {unit}", ylabel="Cycles/m")
        figure.colorbar(mesh, ax=axes, label=f"dB re 1 {result.unit}", pad=0.01)
    return figure


def false_alarms(result: Comparison) -> "Figure":
    exhibits = result.exhibits
    pairs = exhibits.false_alarms.head(_MOST_PAIRS).to_dict("records")
    figure, table = panels(len(pairs), 4, 1.5)
    for row, pair, alarm in zip(table, pairs, exhibits.alarms, strict=False):
        twin = pair["injection"]
        for specimen, colour, label in (
            (exhibits.injected[twin], GREY, "run with the injection"),
            (exhibits.defects[twin], BLUE, "the injection alone"),
            (alarm, ORANGE, "false alarm"),
        ):
            style = {"color": colour, "lw": 0.9, "label": label}
            row[0].plot(specimen.offset_m, specimen.raw, **style)
            row[1].plot(specimen.offset_m, specimen.filtered, **style)
            row[2].plot(specimen.frequency, specimen.raw_spectrum, **style)
            row[3].plot(specimen.frequency, specimen.filtered_spectrum, **style)
        row[0].set_ylabel(f"{pair['position_m']:,.0f} m\n{result.unit}")
        for axes in row[2:]:
            axes.set_xlim(0, min(3 * FILTER_HZ, alarm.frequency[-1]))
    frequency = "Hz" if exhibits.overview["speed_kmh"].notna().any() else "Cycles/m"
    for column, unit in enumerate(("m", "m", frequency, frequency)):
        title(table[0, column], f"Below {FILTER_HZ:g} Hz" if column % 2 else "Raw")
        table[-1, column].set_xlabel(unit)
    legend(figure, table[0, 0])
    return figure
