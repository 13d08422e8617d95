"""The page of a comparison: the paper's tables and figures, for the runs in hand."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from railsift.core.arguments import checked
from railsift.core.wording import counted
from railsift.report.study import scores, signals
from railsift.report.study.document import Folder, Section, interval, publish
from railsift.report.study.folders import COMPARISON
from railsift.study.comparison import Comparison
from railsift.study.exhibits import FILTER_HZ
from railsift.study.metrics import TOLERANCE_M

_HEADINGS = {
    "space": "Space features (the paper's Table 4)",
    "spectral": "Spectral features (the paper's Table 6)",
    "mixed": "Mixed features (the paper's Table 7)",
    "wavelet": "Wavelet features",
    "emd": "Empirical modes",
    "": "Detectors that need no features",
}


@checked
def save_comparison(
    result: Comparison, folder: Folder, *, inputs: Iterable[Path] = ()
) -> list[Section]:
    """Write a comparison's page, with its tables and figures.

    Parameters
    ----------
    result : Comparison
        From `railsift.compare`.
    folder : str or path
        Where to write. It is made if it is missing.
    inputs : list of pathlib.Path, optional
        Files that must not be written over, such as the recordings.

    Returns
    -------
    list of Section
        The parts of the page, each with its `heading`, `text`, `table` and `figure`.

    Examples
    --------
    >>> from pathlib import Path
    >>> import railsift
    >>> from railsift.report.study import save_comparison
    >>> runs = [railsift.simulate(km=0.6, seed=seed) for seed in (0, 1)]
    >>> compared = railsift.compare(*runs, detector="peak", injection=railsift.Injection(count=4))
    >>> sections = save_comparison(compared, "comparison")
    >>> Path("comparison/comparison.csv").exists()
    True
    """
    seeds, rate = result.truth["seed"].nunique(), result.settings.false_alarms_per_100km
    sections = [
        Section(
            "All combinations",
            f"{result.conclusion} Trained on {result.names[0]}. Scored on {result.rail_km:,.1f} km "
            f"of rail with {len(result.truth) // seeds} injected defects, each found by an event "
            f"within {TOLERANCE_M:g} m. {describe_false_events(result)} The best case "
            "chooses its threshold from the answers, as the paper does. The label-free threshold "
            f"is set on the training run for {rate:g} false alarms per 100 km. Intervals are 95%."
            + f" Figures and intervals are means over {seeds} sets of injections."
            * (seeds > 1),
            figure=("combinations", scores.combinations(result)),
        ),
        *(
            Section(
                _HEADINGS.get(str(features), f"Your own features: {features}"),
                "",
                _table(own, seeds),
            )
            for features, own in result.summary.groupby("features", sort=False)
        ),
        Section(
            "The injected waveforms",
            "As added to the run, on the distance grid. An octave up halves the length.",
            figure=("waveforms", signals.waveforms(result)),
        ),
        Section(
            "Along the run",
            "The speed and the range of the first wheel's signal, with the injections marked.",
            figure=("run", signals.along_the_run(result)),
        ),
        Section(
            "Spectrogram",
            "The whole run, with the loudest frame of each column, and the largest injection.",
            figure=("spectrogram", signals.spectrogram(result)),
        ),
        Section(
            "Threshold sweeps",
            "The defects found, the false alarms and F1 as the threshold moves.",
            figure=("sweeps", scores.sweeps(result)),
        ),
        Section(
            "Scores along the track",
            "Each dot is one of the highest local maxima of the score.",
            figure=("scores", scores.along_the_track(result)),
        ),
        Section(
            "What was missed",
            "The defects missed at the best-case threshold, of those injected.",
            figure=("misses", scores.misses(result)),
        ),
        _false_alarms(result),
    ]
    sweeps = pd.concat({name: own.sweep for name, own in result.scorings.items()}, names=["name"])
    tables = {
        "comparison.csv": result.summary,
        "seeds.csv": result.table,
        "truth.csv": result.truth,
        "misses.csv": result.misses,
        "false_alarms.csv": result.exhibits.false_alarms,
        "sweeps.csv": sweeps[sweeps["false_positives"] <= len(result.truth)].reset_index(level=0),
    }
    publish(
        COMPARISON, folder, f"Detectors compared on {result.names[1]}", sections, tables, {}, inputs
    )
    return sections


def describe_false_events(result: Comparison) -> str:
    if not (own := len(result.own_defects)):
        return "The run has no clear defect of its own, so any other event is false."
    return (
        f"The run has {counted(own, 'clear defect')} of its own, where events count neither way; "
        "any other event is false."
    )


def _false_alarms(result: Comparison) -> Section:
    heading, pairs = f"False alarms of {result.studied}", result.exhibits.false_alarms
    if pairs.empty:
        return Section(heading, "It raised none at its best-case threshold.")
    return Section(
        heading,
        "Those that it raised at its best-case threshold, each beside the injection that it most "
        f"resembles: raw and filtered at {FILTER_HZ:g} Hz, in distance and frequency.",
        pairs.drop(columns="injection").rename(columns=lambda name: name.replace("_", " ")),
        ("false_alarms", signals.false_alarms(result)),
    )


def _table(rows: pd.DataFrame, seeds: int) -> pd.DataFrame:
    columns = {
        "Detector": rows["detector"],
        "Threshold rule": rows["rule"],
        "Threshold": rows["threshold"],
        "Found": rows["true_positives"],
        "False": rows["false_positives"],
        "Missed": rows["false_negatives"],
        "Precision": interval(rows, "precision"),
        "Recall": interval(rows, "recall"),
        "F1": interval(rows, "f1"),
        **({"Lowest F1": rows["f1_min"], "Highest F1": rows["f1_max"]} if seeds > 1 else {}),
        "Train, s": rows["train_s"].round(1),
        "Score, s": rows["score_s"].round(1),
    }
    return pd.DataFrame(columns)
