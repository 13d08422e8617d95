"""The page of a grid search, with the winning model."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from railsift.core.arguments import checked
from railsift.report.study.document import (
    BLUE,
    ORANGE,
    Folder,
    Section,
    interval,
    legend,
    panels,
    publish,
)
from railsift.report.study.folders import MODEL_FILE, TUNING
from railsift.study.tuning import Tuning

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@checked
def save_tuning(result: Tuning, folder: Folder, *, inputs: Iterable[Path] = ()) -> None:
    """Write a tuning's page, with its table, its figure and the winning model.

    Parameters
    ----------
    result : Tuning
        From `railsift.tune`.
    folder : str or path
        Where to write. It is made if it is missing.
    inputs : list of pathlib.Path, optional
        Files that must not be written over, such as the recordings.

    Examples
    --------
    >>> from pathlib import Path
    >>> import railsift
    >>> from railsift.report.study import save_tuning
    >>> runs = [railsift.simulate(km=0.6, seed=seed) for seed in (0, 1)]
    >>> few = railsift.Injection(count=2)
    >>> save_tuning(railsift.tune(*runs, {"ocsvm.gamma": [0.003, 0.01]}, injection=few), "tuning")
    >>> Path("tuning/model.railsift").exists()
    True
    """
    table, free = result.table, result.label_free
    winner = ", ".join(f"{name} = {table[name].iloc[0]}" for name in result.varied)
    columns = {
        "F1, selecting": table["select_f1"],
        "Average precision, selecting": table["select_ap"],
        "Threshold": table["threshold"],
        "Found": table["true_positives"],
        "False": table["false_positives"],
        "Missed": table["false_negatives"],
        "F1, reporting": interval(table, "f1"),
        "Seconds": table["seconds"].round(1),
    }
    sections = [
        Section(
            "The winner",
            f"{winner}. Trained on {result.names[0]}, and saved as {MODEL_FILE} with a threshold "
            f"set without labels. On the reporting stretch it finds {free.true_positives} of "
            f"{len(free.found_by)} injections and raises {free.false_positives} other events: "
            f"F1 {free.f1.value:.2f} (95%: {free.f1.low:.2f} to {free.f1.high:.2f}).",
            figure=("settings", _by_setting(result)),
        ),
        Section(
            "Every candidate",
            f"Each is ranked, and given its best threshold, on the track below "
            f"{result.split_m:,.0f} m. The counts and the reporting F1 are of that threshold on "
            "the track above it, which plays no part in the choice. Intervals are 95%.",
            table[list(result.varied)].astype(str).join(pd.DataFrame(columns)),
        ),
    ]
    files = {"tuning.csv": table}, {MODEL_FILE: result.model.save}
    publish(TUNING, folder, f"Settings tuned on {result.names[1]}", sections, *files, inputs)


def _by_setting(result: Tuning) -> "Figure":
    table = result.table
    figure, (row,) = panels(1, len(result.varied), 3.0, sharey=True)
    for axes, name in zip(row, result.varied, strict=True):
        order = {value: place for place, value in enumerate(result.varied[name])}
        places = table[name].astype(str).map(order)
        axes.plot(places - 0.08, table["select_f1"], "o", color=BLUE, ms=4, label="selecting")
        axes.plot(places + 0.08, table["f1"], "o", color=ORANGE, ms=4, label="reporting")
        axes.set_xticks(range(len(order)), order, rotation=20, ha="right", parse_math=False)
        axes.set(xlabel=name, xlim=(-0.5, len(order) - 0.5))
    row[0].set_ylabel("F1 of each candidate")
    legend(figure, axes)
    return figure
