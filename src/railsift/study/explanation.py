"""Why an event scored as it did: SHAP values for a learner, and bands for `matched`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.arrays import Floats
from railsift.core.display import Card, shown_as_card
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.events import STRETCH_KINDS
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.detectors import make_detector
from railsift.pipeline.configuration import configure
from railsift.pipeline.detection import scan_and_calibrate
from railsift.pipeline.merge import merge_events
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import RunScan
from railsift.pipeline.training import HealthyTrack
from railsift.study import runs
from railsift.study.metrics import TOLERANCE_M

MOST_EVENTS = 100
_SHOWN_M = 4.0
"""The signal kept on either side of a place, for drawing."""
_SLACK_M = 0.1
"""One wheel's score may peak this far from where the score of its rail does."""

Place = tuple[float, str | None]
"""A position, with the name of a wheel on the rail that is meant, or None for any rail."""


@dataclass(frozen=True)
class Cause:
    """One wheel's score at one place. A learner's is `base` plus the sum of its `shap` column."""

    position_m: float
    rail: str
    channel: str
    score: float
    rail_score: float
    """What the list of events shows. It combines the scores of all the wheels on the rail."""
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
    """Why some places scored as they did. `explain` makes one.

    Attributes
    ----------
    name, unit : str
        The name of the run, and the unit of its signal.
    detector : str
        The detector's name, with its features if it has any.
    causes : list of Cause
        One for each place: its `position_m`, `rail`, `score`, and the `parts` of that score.
    """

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


@checked
def explain(
    recording: Recording,
    detector: Any = None,
    *,
    settings: Settings | None = None,
    at_m: Sequence[float] = (),
    events: int = 5,
    progress: Progress = quietly,
    **changes: Any,
) -> Explanation:
    """Tell which features, or which templates, gave a place its score.

    Parameters
    ----------
    recording : Recording
        The run.
    detector : Model, Settings, str or estimator, optional
        By default it is `matched`. All but a model are trained on the run itself, as in `detect`.
    settings : Settings, optional
        As for `detect`.
    at_m : sequence of float, optional
        Positions, near each of which the top score is explained.
    events : int, default 5
        Without `at_m`, how many of the largest point events to explain.
    progress : callable, optional
        Called with the name of a step and the share done, or None. It may raise to cancel.
    **changes
        Changes to the settings, such as `features="space"`.

    Returns
    -------
    Explanation
        Its `causes` hold the parts of the score at each place, strongest first.

    Examples
    --------
    >>> import railsift
    >>> run = railsift.simulate(railsift.Scenario(km=0.5))
    >>> list(railsift.explain(run, at_m=[250]).causes[0].parts)
    ['part', 'wavelength_m', 'frequency_hz', 'ratio']
    """
    if not isinstance(detector, Model | Settings | None):
        detector, changes = None, {"detector": detector} | changes
    method = configure(detector, settings, changes)
    settings = method.settings if isinstance(method, Model) else method
    if not make_detector(settings).explains:
        raise RailsiftError(
            f"The score of {settings.detector} has no parts to show; explain another detector."
        )
    runs.check_study([recording], [method])
    if not 0 <= events <= MOST_EVENTS or len(at_m) > MOST_EVENTS:
        raise RailsiftError(f"Ask for 0 to {MOST_EVENTS} events to be explained.")
    run_scan, model = scan_and_calibrate(recording, method, progress)
    wanted: list[Place] = [(place, None) for place in at_m]
    if not wanted:
        merged = merge_events(run_scan, model, direction=recording.direction)[0]
        points = sorted((e for e in merged if e.kind not in STRETCH_KINDS), key=lambda e: -e.peak)
        wanted = [(event.position_m, event.channels[0]) for event in points[:events]]
    return explain_places(run_scan, model, wanted, progress)


def explain_places(
    run_scan: RunScan, model: Model, wanted: Sequence[Place], progress: Progress
) -> Explanation:
    recording, settings = run_scan.recording, model.settings
    listed, maxima = runs.events_of(run_scan, model), runs.maxima(run_scan)
    listed = listed[~listed["kind"].isin(STRETCH_KINDS)]
    places = [_top_near(maxima, at_m, _wheels_beside(run_scan, name)) for at_m, name in wanted]
    unscreened = settings.changed({"screen": False})
    track = HealthyTrack([recording], unscreened, model.detector.reach_m, progress)
    split_score = model.detector.make_explainer(track)

    causes: dict[int, Cause] = {}
    halo = tuple(samples + run_scan.scanner.samples(_SHOWN_M) for samples in run_scan.scanner.halo)
    samples = [place["sample"] for place in places]
    for number, excerpt in runs.excerpts(recording, settings, samples, (halo[0], halo[1])):
        progress("Explaining", len(causes) / len(places))
        place = places[number]
        channel, slack = int(place["channel"]), run_scan.scanner.samples(_SLACK_M)
        near = model.detector.score(excerpt)[channel, halo[0] - slack : halo[0] + slack + 1]
        centre = halo[0] - slack + int(np.nanargmax(near))
        base, parts = split_score(excerpt, channel, centre)
        apart_m = (listed["position_m"] - place["position_m"]).abs()
        causes[number] = Cause(
            round(place["position_m"], 3),
            place["rail"],
            recording.channels[channel].name,
            float(np.nanmax(near)),
            float(place["score"]),
            bool(((apart_m <= TOLERANCE_M) & (listed["rail"] == place["rail"])).any()),
            base,
            parts,
            *_signal(excerpt, channel, halo[0]),
        )
    ordered = [causes[number] for number in sorted(causes)]
    return Explanation(recording.name, recording.unit, runs.label(settings), ordered)


def _wheels_beside(run_scan: RunScan, name: str | None) -> Sequence[int]:
    """The wheels that share a rail with the one of this name; none if no wheel is named."""
    names = [channel.name for channel in run_scan.recording.channels]
    if name is None:
        return ()
    if name not in names:
        raise RailsiftError(f"The run has no wheel {name}; choose from {', '.join(names)}.")
    return next(rail for rail in run_scan.scanner.arrangement.rails if names.index(name) in rail)


def _top_near(maxima: pd.DataFrame, position_m: float, wheels: Sequence[int]) -> pd.Series:
    near = maxima[(maxima["position_m"] - position_m).abs() <= 2 * TOLERANCE_M]
    near = near[near["channel"].isin(wheels)] if wheels else near
    if near.empty:
        low_m, high_m = maxima["position_m"].agg(["min", "max"])
        raise RailsiftError(
            f"No score peaks near {position_m:,.1f} m; choose an assessed place from "
            f"{low_m:,.0f} to {high_m:,.0f} m."
        )
    apart_m = (near["position_m"] - position_m).abs()
    close = near[apart_m <= (0 if wheels else TOLERANCE_M)]
    return close.iloc[close["score"].argmax()] if len(close) else near.iloc[apart_m.argmin()]


def _signal(excerpt: DistanceSignal, channel: int, centre: int) -> tuple[Floats, Floats]:
    half = round(_SHOWN_M / excerpt.step_m)
    shown = excerpt.between(excerpt.start + centre - half, excerpt.start + centre + half + 1)
    signal = np.where(shown.valid[channel], shown.values[channel], np.nan)
    return np.arange(-half, half + 1) * excerpt.step_m, signal
