"""What every study does with a run: hold it, and read places and events from its scan."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, with_progress
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.core.settings import Settings
from railsift.core.spool import Spool
from railsift.detectors import make_detector
from railsift.diagnosis.impacts.candidates import best_wheel
from railsift.diagnosis.impacts.points import ECHO_M
from railsift.pipeline.merge import merge_events
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import RunScan, scan_run
from railsift.pipeline.training import Suspects, build_model, find_suspects, train_model
from railsift.preprocess.passes import tile_run
from railsift.simulation import Injection, Scenario, simulate
from railsift.simulation.injection.pulses import list_wheel_offsets_m
from railsift.simulation.injection.running import RunningLog

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`: does the work on each job, anywhere, and yields the outcomes in order."""

_BEYOND_DOUBT_PER_100KM = 0.05
"""At a hundredth of the default rate, an event is taken for a real defect of the run."""
_FALSE_SHARE = 0.01
"""So is every event of a list in which only this share is expected to be false."""


def simulated_pair(km: float, seed: int = 0) -> tuple[Recording, Recording]:
    """Two healthy runs of the default vehicle over different track."""
    first, second = (Scenario().changed({"km": km, "seed": seed + n}) for n in range(2))
    return simulate(first), simulate(second)


def held(recording: Recording, progress: Progress) -> Recording:
    """The same run, read once into a temporary file, since a study needs it many times.

    It can be pickled, and so sent to a worker.
    """
    packets = Spool(with_progress(recording, f"Reading {recording.name}", progress).packets())
    return replace(recording, packets=partial(iter, packets))


def check_study(runs: Sequence[Recording], methods: Iterable[Model | Settings]) -> None:
    """Refuse now what training would refuse later."""
    if len({run.quantity for run in runs}) > 1:
        raise RailsiftError("One run holds force and the other acceleration; give two of a kind.")
    quantity = runs[0].quantity
    for method in methods:
        if isinstance(method, Model):
            method.check_suits(runs[0])
        else:
            make_detector(method).check_settings(quantity)


def as_models(
    methods: Iterable[Model | Settings], training: Recording, progress: Progress
) -> Iterator[Model]:
    """Each as a model, trained if need be. The learners share one screening of the run."""
    screenings: dict[float, list[Suspects]] = {}
    for method in methods:
        if isinstance(method, Model):
            yield method
            continue
        if is_screened(method) and method.min_speed_kmh not in screenings:
            screenings[method.min_speed_kmh] = [find_suspects(training, method, progress)]
        yield train_model([training], method, progress, screenings.get(method.min_speed_kmh))


def is_screened(settings: Settings) -> bool:
    """Whether training first looks for defects that the detector must not learn as healthy."""
    return settings.screen and make_detector(settings).reads("screen")


def feature_set(settings: Settings) -> str:
    """The name of the features that the detector sees, or "" if it reads the signal itself."""
    return str(settings.features) if make_detector(settings).reads("features") else ""


def label(settings: Settings) -> str:
    return f"{settings.detector} {feature_set(settings)}".strip()


def label_each(chosen: Sequence[Settings]) -> list[str]:
    """Their labels, with a number after any that an earlier one has already."""
    labels: list[str] = []
    for number, name in enumerate(map(label, chosen), 1):
        labels.append(f"{name} ({number})" if name in labels else name)
    return labels


def as_list(given: Any) -> list[Any]:
    """One choice or several, as a list. A name and a Pipeline are each one, though iterable."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str | Settings)
    return list(given) if is_several and not hasattr(given, "fit") else [given]


def usable_m(recording: Recording, metres: RunningLog, injection: Injection) -> float:
    """About how much track can take injections."""
    position_m = recording.direction * (metres.start_m + np.arange(len(metres.samples)))
    slow = metres.speed_mps * KMH_PER_MPS < injection.min_speed_kmh
    return float(np.sum(metres.sound.any(axis=0) & ~slow & within(position_m, injection)))


def within(position_m: Any, injection: Injection) -> Any:
    low_m = -np.inf if injection.start_m is None else injection.start_m
    high_m = np.inf if injection.end_m is None else injection.end_m
    return (position_m >= low_m) & (position_m <= high_m)


def maxima(run_scan: RunScan) -> pd.DataFrame:
    """Every local maximum of the score, with the wheel that scored most and where it then was."""
    arrangement, step_m, tables = run_scan.scanner.arrangement, run_scan.scanner.step_m, []
    for rail, wheels in enumerate(arrangement.rails):
        candidates = run_scan.candidates(rail)
        best = np.array(wheels)[best_wheel(candidates)]
        columns = {
            "position_m": run_scan.recording.direction * candidates["index"] * step_m,
            "rail": arrangement.side(rail),
            "score": candidates["score"].astype(float),
            "peak": candidates["peak"],
            "channel": best,
            "sample": candidates["index"] + np.array(arrangement.behind)[best],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def events_of(run_scan: RunScan, model: Model) -> pd.DataFrame:
    """What `detect` would list, as far as scoring needs it."""
    events = merge_events(run_scan, model, direction=run_scan.recording.direction)[0]
    columns = ["position_m", "rail", "kind", "extent_m", "peak", "score"]
    rows = [[getattr(event, name) for name in columns] for event in events]
    return pd.DataFrame(rows, columns=columns)


def find_clear_defects(
    recording: Recording, progress: Progress, run_scan: RunScan | None = None
) -> pd.DataFrame:
    """The run's own defects, which are no false alarms. `run_scan` is by the default settings.

    On damaged track the faint events far outnumber the false alarms that the rate allows, so they
    are real too. The list is therefore cut by its false discovery rate: the rate is lowered until
    the expected false alarms are a small share of the events that remain.
    """
    settings = Settings()
    run_scan = run_scan or scan_run(recording, settings, make_detector(settings), progress)
    model, rate = build_model([run_scan]), settings.false_alarms_per_100km
    while True:
        events = events_of(run_scan, model.changed({"false_alarms_per_100km": rate}))
        allowed = max(100 * _FALSE_SHARE * len(events) / run_scan.rail_km, _BEYOND_DOUBT_PER_100KM)
        if allowed >= rate:
            return events
        rate = allowed


def surroundings_m(defects: pd.DataFrame) -> Floats:
    """For each defect, the ends of the track on which it or its ringing may raise a score."""
    ends_m = [defects["position_m"] - ECHO_M, defects["position_m"] + defects["extent_m"] + ECHO_M]
    return np.array(ends_m, float).T


def away_from(defects: pd.DataFrame, places: pd.DataFrame) -> pd.DataFrame:
    """Those of the places that lie in the surroundings of no defect on their rail."""
    position_m, rail = places["position_m"].to_numpy(), places["rail"].to_numpy()
    near = np.zeros(len(places), bool)
    for side, on_rail in defects.groupby("rail"):
        starts_m, ends_m = np.sort(surroundings_m(on_rail).T)
        inside = np.searchsorted(starts_m, position_m) > np.searchsorted(ends_m, position_m)
        near |= inside & (rail == side)
    return places[~near]


def wheel_places(recording: Recording, truth: pd.DataFrame, step_m: float) -> pd.DataFrame:
    """For each injection, the first `channel` on its rail and the `sample` at which it passes."""
    rails = [channel.rail for channel in recording.channels]
    channels = [rails.index(rail) for rail in truth["rail"]]
    travel_m = recording.direction * truth["position_m"].to_numpy()
    samples = np.round((travel_m + np.array(list_wheel_offsets_m(recording))[channels]) / step_m)
    return pd.DataFrame({"channel": channels, "sample": samples.astype(int)})


def excerpts(
    recording: Recording, settings: Settings, samples: Iterable[int], halo: tuple[int, int]
) -> Iterator[tuple[int, DistanceSignal]]:
    """The signal around each of these grid samples, with its number, in the order of the run."""
    wanted = np.fromiter(samples, int)
    for tile in tile_run(recording, settings, (halo[0], halo[1] + 1)):
        for number in np.flatnonzero((wanted >= tile.start) & (wanted < tile.stop)):
            sample = int(wanted[number])
            yield int(number), tile.signal.between(sample - halo[0], sample + halo[1] + 1)
