"""Why an event scored as it did: SHAP values for a learner, and bands for `matched`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.display import Card, shown_as_card
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.events import STRETCH_KINDS
from railsift.core.extras import require
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.detectors.learned import Learned, feature_names
from railsift.detectors.learned.windows import Windows
from railsift.detectors.matched.bank import template_shapes
from railsift.detectors.matched.detector import ratios_at
from railsift.pipeline.detection import scan_and_calibrate
from railsift.pipeline.model import Model
from railsift.pipeline.training import healthy_rows
from railsift.study import runs
from railsift.study.metrics import TOLERANCE_M

MOST_EVENTS = 100
_BACKGROUND_ROWS = 50
_PERMUTATIONS = 20
_SHOWN_M = 4.0
_SLACK_M = 0.1


@dataclass(frozen=True)
class Cause:
    """One wheel's score at one place. A learner's is `base` plus the sum of its `shap` column."""

    position_m: float
    rail: str
    channel: str
    score: float
    raised: bool
    """Whether `detect` lists an event here."""
    base: float
    """A learner's mean score on ordinary windows of the run; NaN for `matched`."""
    parts: pd.DataFrame
    """Strongest first. For a learner: `part` (a feature), `value`, `usual` and `shap`. For
    `matched`: `part` (a template), `wavelength_m`, `frequency_hz` and `ratio` to its noise."""
    offset_m: Floats
    signal: Floats


@shown_as_card
@dataclass(frozen=True)
class Explanation:
    name: str
    unit: str
    detector: str
    causes: list[Cause]

    def _card(self) -> Card:
        rows = [
            (c.position_m, c.rail, c.channel, c.score, c.raised, ", ".join(c.parts["part"][:1]))
            for c in self.causes
        ]
        columns = ["position_m", "rail", "channel", "score", "raised", "strongest part"]
        table = pd.DataFrame(rows, columns=columns)
        return Card(f"Explanation of {self.detector} on {self.name}", table=table)


def explain(
    recording: Recording,
    detector: Model | Settings | None = None,
    *,
    at_m: Sequence[float] = (),
    events: int = 5,
    progress: Progress = quietly,
) -> Explanation:
    """Explain the top score near each of `at_m`, or else the run's largest point `events`.

    Settings are trained on the run itself, as in `detect`.
    """
    detector = detector or Settings()
    settings = detector.settings if isinstance(detector, Model) else detector
    if settings.detector == "peak":
        raise RailsiftError(
            "The score of peak is just the signal's size; explain another detector."
        )
    runs.check_study([recording], [detector])
    if not 0 <= events <= MOST_EVENTS or len(at_m) > MOST_EVENTS:
        raise RailsiftError(f"Ask for 0 to {MOST_EVENTS} events to be explained.")
    if runs.feature_set(settings):
        require("study", "shap")
    run_scan, model = scan_and_calibrate(recording, detector, progress)
    listed, maxima = runs.events_of(run_scan, model), runs.maxima(run_scan)
    listed = listed[~listed["kind"].isin(STRETCH_KINDS)].sort_values("peak", ascending=False)
    wanted = [(place, None) for place in at_m] or listed[["position_m", "rail"]].to_numpy()[:events]
    places = [_top_near(maxima, position_m, rail) for position_m, rail in wanted]
    learner = model.detector if isinstance(model.detector, Learned) else None
    if learner and places:
        rows = healthy_rows([recording], settings.changed({"screen": False}), progress)
        background = rows[np.linspace(0, len(rows) - 1, _BACKGROUND_ROWS + 2).astype(int)[1:-1]]

    causes: dict[int, Cause] = {}
    halo = tuple(samples + run_scan.scanner.samples(_SHOWN_M) for samples in run_scan.scanner.halo)
    samples = [place["sample"] for place in places]
    for number, gridded in runs.excerpts(recording, settings, samples, (halo[0], halo[1])):
        progress("Explaining", len(causes) / len(places))
        place, base = places[number], np.nan
        channel, slack = int(place["channel"]), run_scan.scanner.samples(_SLACK_M)
        near = model.detector.score(gridded)[channel, halo[0] - slack : halo[0] + slack + 1]
        centre = halo[0] - slack + int(np.nanargmax(near))
        if learner:
            base, parts = _features(learner, background, gridded, channel, centre)
        else:
            parts = _bands(gridded, channel, centre)
        apart_m = (listed["position_m"] - place["position_m"]).abs()
        causes[number] = Cause(
            round(place["position_m"], 3),
            place["rail"],
            recording.channels[channel].name,
            float(np.nanmax(near)),
            bool(((apart_m <= TOLERANCE_M) & (listed["rail"] == place["rail"])).any()),
            base,
            parts,
            *_signal(gridded, channel, halo[0]),
        )
    ordered = [causes[number] for number in sorted(causes)]
    return Explanation(recording.name, recording.unit, runs.label(settings), ordered)


def shap_values(learner: Learned, background: Floats, row: Floats) -> tuple[float, Floats]:
    """The mean score of the background, and each feature's share of the row's score above it."""
    import shap

    masker = shap.maskers.Independent(background.astype(float), max_samples=len(background))
    explainer = shap.PermutationExplainer(learner.score_rows, masker, seed=learner.settings.seed)
    told = explainer(
        row[None].astype(float), max_evals=_PERMUTATIONS * (2 * len(row) + 1), silent=True
    )
    return float(np.ravel(told.base_values)[0]), told.values[0]


def _top_near(maxima: pd.DataFrame, position_m: float, rail: str | None) -> pd.Series:
    near = maxima[(maxima["position_m"] - position_m).abs() <= 2 * TOLERANCE_M]
    near = near if rail is None else near[near["rail"] == rail]
    if near.empty:
        low_m, high_m = maxima["position_m"].agg(["min", "max"])
        raise RailsiftError(
            f"No score peaks near {position_m:,.1f} m; choose an assessed place from "
            f"{low_m:,.0f} to {high_m:,.0f} m."
        )
    apart_m = (near["position_m"] - position_m).abs()
    close = near[apart_m <= (0 if rail else TOLERANCE_M)]
    return close.iloc[close["score"].argmax()] if len(close) else near.iloc[apart_m.argmin()]


def _features(
    learner: Learned, background: Floats, gridded: DistanceSignal, channel: int, centre: int
) -> tuple[float, pd.DataFrame]:
    windows = Windows.on(gridded, learner.settings)
    window = (centre - windows.centres.start + windows.hop // 2) // windows.hop
    row = windows.describe(channel)[0][window]
    base, shares = shap_values(learner, background, row)
    columns = {"value": row, "usual": np.median(background, axis=0), "shap": shares}
    parts = pd.DataFrame({"part": feature_names(learner.settings), **columns})
    return base, parts.sort_values("shap", ascending=False, ignore_index=True)


def _bands(gridded: DistanceSignal, channel: int, centre: int) -> pd.DataFrame:
    per_m, slopes = template_shapes(gridded.step_m)
    families = np.where(slopes > 1, "dip", "cusp")
    ratios, size = ratios_at(gridded, channel, gridded.start + centre)
    names = [f"{1000 / k:.0f} mm {name}" for k, name in zip(per_m, families, strict=True)]
    per_m = np.append(per_m, np.nan)
    columns = {
        "part": [*names, "size, in any band"],
        "wavelength_m": 1 / per_m,
        "frequency_hz": per_m * gridded.speed_mps[centre],
        "ratio": np.append(ratios, size),
    }
    return pd.DataFrame(columns).sort_values("ratio", ascending=False, ignore_index=True)


def _signal(gridded: DistanceSignal, channel: int, centre: int) -> tuple[Floats, Floats]:
    half = round(_SHOWN_M / gridded.step_m)
    shown = gridded.between(gridded.start + centre - half, gridded.start + centre + half + 1)
    signal = np.where(shown.valid[channel], shown.values[channel], np.nan)
    return np.arange(-half, half + 1) * gridded.step_m, signal
