"""What every study does with a run: hold it, and read places and events from its scan."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, with_progress
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.core.settings import Settings
from railsift.core.spool import Spool
from railsift.detectors import make_detector
from railsift.diagnosis.impacts.candidates import best_wheel
from railsift.pipeline.merge import merge_events
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import RunScan
from railsift.pipeline.training import Suspects, suspects_m, train_model
from railsift.preprocess.passes import tile_run
from railsift.simulation import Injection, Scenario, simulate
from railsift.simulation.injection.pulses import list_wheel_offsets_m
from railsift.simulation.injection.running import RunningLog

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`: does the work on each job, anywhere, and yields the outcomes in order."""


def simulated_pair(km: float, seed: int = 0) -> tuple[Recording, Recording]:
    """Two healthy runs of the default vehicle over different track."""
    first, second = (Scenario().changed({"km": km, "seed": seed + n}) for n in range(2))
    return simulate(first), simulate(second)


def held(recording: Recording, progress: Progress) -> Recording:
    """The same run, read once into a spool, since a study needs it many times. It pickles."""
    packets = Spool(with_progress(recording, f"Reading {recording.name}", progress).packets())
    return replace(recording, packets=partial(iter, packets))


def check_study(runs: Sequence[Recording], detectors: Iterable[Model | Settings]) -> None:
    """Refuse now what training would refuse later."""
    if len({run.quantity for run in runs}) > 1:
        raise RailsiftError("One run holds force and the other acceleration; give two of a kind.")
    quantity = runs[0].quantity
    for own in detectors:
        if isinstance(own, Model):
            own.check_suits(runs[0])
        else:
            make_detector(own).check_settings(quantity)


def as_models(
    detectors: Iterable[Model | Settings], training: Recording, progress: Progress
) -> Iterator[Model]:
    """Each as a model. The learners share one screening of the run."""
    screenings: dict[float, Suspects] = {}
    for own in detectors:
        if isinstance(own, Settings):
            if is_screened(own) and own.min_speed_kmh not in screenings:
                screenings[own.min_speed_kmh] = suspects_m(training, own, progress)
            suspects = [screenings.get(own.min_speed_kmh, [])]
            own = train_model([training], own, progress, suspects)
        yield own


def is_screened(settings: Settings) -> bool:
    """Whether training first looks for defects that the detector must not learn as healthy."""
    return settings.screen and make_detector(settings).learns


def feature_set(settings: Settings) -> str:
    """The name of the features that the detector sees, or "" if it reads the signal itself."""
    return settings.features if "features" in make_detector(settings).setting_names else ""


def label(settings: Settings) -> str:
    return f"{settings.detector} {feature_set(settings)}".strip()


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
        found = run_scan.candidates(rail)
        best = np.array(wheels)[best_wheel(found)]
        columns = {
            "position_m": run_scan.recording.direction * found["index"] * step_m,
            "rail": arrangement.side(rail),
            "score": found["score"].astype(float),
            "peak": found["peak"],
            "channel": best,
            "sample": found["index"] + np.array(arrangement.behind)[best],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def events_of(run_scan: RunScan, model: Model) -> pd.DataFrame:
    """What `detect` would list, as far as scoring needs it."""
    events = merge_events(run_scan, model, direction=run_scan.recording.direction)[0]
    columns = ["position_m", "rail", "kind", "extent_m", "peak", "score"]
    rows = [[getattr(event, name) for name in columns] for event in events]
    return pd.DataFrame(rows, columns=columns)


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
    """The profile around each of these grid samples, with its number, in the order of the run."""
    wanted = np.fromiter(samples, int)
    for tile in tile_run(recording, settings, (halo[0], halo[1] + 1)):
        for number in np.flatnonzero((wanted >= tile.start) & (wanted < tile.stop)):
            sample = int(wanted[number])
            yield int(number), tile.signal.between(sample - halo[0], sample + halo[1] + 1)
