"""Figures of a comparison's scores."""

from typing import TYPE_CHECKING, Any

import numpy as np

from railsift.report.study.document import BLUE, GREY, ORANGE, legend, panels, title
from railsift.study.comparison import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = 3
_MOST_DOTS = 1500


def combinations(result: Comparison) -> "Figure":
    names = list(result.scorings)
    figure, table = panels(1, 3, 0.8 + 0.27 * len(names), sharey=True)
    for axes, name in zip(table[0], ("F1", "Precision", "Recall"), strict=True):
        for rule, colour, nudge in (("best case", BLUE, -0.16), ("label-free", ORANGE, 0.16)):
            own, column = result.summary[result.summary["rule"] == rule], name.lower()
            places = np.arange(len(own)) + nudge
            axes.hlines(places, own[f"{column}_low"], own[f"{column}_high"], colour, lw=1)
            axes.plot(own[column], places, "o", color=colour, ms=4, label=rule)
        axes.set(xlim=(0, 1.02), xlabel=name, ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), names)
        axes.grid(alpha=0.25)
    legend(figure, axes)
    return figure


def _a_panel_each(result: Comparison, **options: Any) -> "tuple[Figure, dict[str, Any]]":
    count = len(result.scorings)
    figure, table = panels(-(-count // _COLUMNS), min(count, _COLUMNS), 1.6, **options)
    for spare in table.flat[count:]:
        spare.remove()
    by_name = dict(zip(result.scorings, table.flat, strict=False))
    for name, axes in by_name.items():
        title(axes, name)
    return figure, by_name


def sweeps(result: Comparison) -> "Figure":
    figure, by_name = _a_panel_each(result, sharey=True)
    defects = len(result.exhibits.defects)
    for name, axes in by_name.items():
        scoring = result.scorings[name]
        curve = scoring.sweep[scoring.sweep["false_positives"] <= 2 * defects]
        for values, colour, label in (
            (curve["true_positives"] / defects, GREY, "found / injected"),
            (curve["false_positives"] / defects, "#b0379a", "false / injected"),
            (curve["f1"], "black", "F1"),
        ):
            axes.step(curve["threshold"], values, color=colour, lw=1, label=label, where="post")
        axes.axvline(scoring.best_case, color=BLUE, lw=1, label="best case")
        axes.axvline(scoring.label_free, color=ORANGE, lw=1, ls="--", label="label-free")
        # The largest defects score far above all that matters here.
        marks = (scoring.best_case, scoring.label_free, curve["threshold"].min())
        span = max(marks) - min(marks) or 1
        right = min(max(marks) + 2 * span, max(*marks, curve["threshold"].max()) + 0.05 * span)
        axes.set(xlim=(min(marks) - 0.05 * span, right), ylim=(0, 1.05))
    figure.supxlabel("Threshold", fontsize=9)
    legend(figure, axes)
    return figure


def along_the_track(result: Comparison) -> "Figure":
    figure, by_name = _a_panel_each(result)
    for name, axes in by_name.items():
        scoring = result.scorings[name]
        top = scoring.maxima.nlargest(_MOST_DOTS, "score")
        for own, colour, label in (
            (top[top["false"]], GREY, "elsewhere"),
            (top[~top["false"]], "#009e73", "at an injection"),
        ):
            axes.plot(own["position_m"] / 1000, own["score"], ".", color=colour, ms=2, label=label)
        axes.axhline(scoring.best_case, color=BLUE, lw=0.8, label="best case")
        axes.axhline(scoring.label_free, color=ORANGE, lw=0.8, ls="--", label="label-free")
        if top["score"].max() > 10 * abs(scoring.best_case) > 0:
            axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(abs(scoring.best_case))))
            axes.set_ylim(min(top["score"].min(), scoring.label_free), 2 * top["score"].max())
    figure.supxlabel("Position, km", fontsize=9)
    legend(figure, axes)
    return figure


def misses(result: Comparison) -> "Figure":
    names, counts = list(result.scorings), result.misses
    figure, ((axes,),) = panels(1, 1, 0.6 + 0.25 * len(names))
    missed = counts[names].to_numpy().T
    shares = missed / counts["injected"].to_numpy()
    axes.imshow(shares, cmap="Oranges", vmin=0, vmax=1.4, aspect="auto")
    for (row, column), count in np.ndenumerate(missed):
        axes.text(column, row, count, ha="center", va="center", fontsize=8)
    levels = counts[["factor", "level", "injected"]].itertuples(index=False)
    labels = [f"{factor.replace('_', ' ')}\n{level}\nof {count}" for factor, level, count in levels]
    axes.set_xticks(range(len(labels)), labels, parse_math=False)
    axes.set_yticks(range(len(names)), names)
    return figure
