"""What a campaign injects, and where."""

from typing import Annotated, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from railsift.core.errors import RailsiftError
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.core.settings.options import PublicOptions
from railsift.simulation import Injection, Injector
from railsift.simulation.injection.running import log_running
from railsift.simulation.scenario import LISTED, Bandwidth
from railsift.simulation.streams import make_rng
from railsift.study import runs
from railsift.study.shapes import shape_library

Kind = Literal["squat", "weld", "joint", "step", "spall", "burn"]

MOST_ROUNDS = 250
_LEAST_SPACING_SHARE = 0.3


class Design(PublicOptions):
    """What a campaign injects. A size is the waveform's peak, in kN or m/s2.

    Parameters
    ----------
    count : int
        The number of injections.
    seed : int
        The same seed gives the same injections.
    kinds : list of str
        Any of `squat`, `weld`, `joint`, `step`, `spall` and `burn`. By default, all.
    smallest, largest : float, optional
        The range of sizes. Without them, the sizes span the run's own ordinary peaks widely.
    stretch_octaves : float
        Each waveform is made longer or shorter by up to this much.
    spacing_m : float
        The mean distance between injections. A short run is used for several rounds.
    start_m, end_m : float, optional
        Inject only between these positions.
    bandwidth_hz : float, optional
        The band of the sensor, as in `Injection`.
    false_alarms_per_100km : float
        The rate of events on the untouched run at which every detector's threshold is set.
    events : int, optional
        The events allowed on the untouched run, in place of a rate.

    Examples
    --------
    >>> import railsift
    >>> railsift.Design(count=200, kinds=["joint"], smallest=5, largest=50).kinds
    ('joint',)
    """

    count: int = Field(2000, ge=1, le=100_000)
    seed: int = Field(0, ge=0, lt=2**32)
    kinds: Annotated[tuple[Kind, ...], LISTED] = Field(get_args(Kind), min_length=1)
    smallest: float | None = Field(None, gt=0, le=1e5)
    largest: float | None = Field(None, gt=0, le=1e5)
    stretch_octaves: float = Field(0.5, ge=0, le=3)
    spacing_m: float = Field(50.0, ge=25)
    start_m: float | None = None
    end_m: float | None = None
    bandwidth_hz: Bandwidth | None = None
    false_alarms_per_100km: float = Field(5.0, ge=0, le=10_000)
    events: int | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if (self.smallest is None) != (self.largest is None):
            raise ValueError("give both smallest and largest, or neither")
        if self.smallest and self.largest and self.smallest >= self.largest:
            raise ValueError("smallest must be below largest")
        return self


def planned(
    recording: Recording, design: Design, waveforms: pd.DataFrame | None
) -> tuple[Injection, pd.DataFrame, pd.DataFrame]:
    """How to inject, every injection but for its size, and the waveforms."""
    shared = design.model_dump(include={"start_m", "end_m", "bandwidth_hz"})
    injection, metres = Injection().changed(shared), log_running(recording)
    usable_m = runs.usable_m(recording, metres, injection)
    room = int(usable_m / design.spacing_m)
    if design.count > room * MOST_ROUNDS:
        raise RailsiftError(
            f"The run's {usable_m:,.0f} m of usable track hold {room * MOST_ROUNDS:,} injections, "
            f"{design.spacing_m:g} m apart in {MOST_ROUNDS} rounds, not {design.count:,}; "
            "ask for fewer or use a longer run."
        )
    rounds = -(-design.count // room)
    injection = injection.changed(
        {
            "count": -(-design.count // rounds),
            "spacing_m": _LEAST_SPACING_SHARE * design.spacing_m,
            "shifts_octaves": -design.stretch_octaves,
        }
    )
    speed_kmh = pd.Series(metres.speed_mps * KMH_PER_MPS)
    usual_kmh = float(speed_kmh.median()) if speed_kmh.count() else injection.assumed_speed_kmh
    shapes = pd.DataFrame(columns=["kind", "length_m"])
    if waveforms is None:
        kinds = list(dict.fromkeys(design.kinds))
        waveforms, shapes = shape_library(kinds, recording.quantity, usual_kmh)
    injector = Injector(recording, settings=injection, waveforms=waveforms)
    rng = make_rng(design.seed, "campaign")
    plans = [injector.plan(rng).assign(round=number + 1) for number in range(rounds)]
    plan = pd.concat(plans, ignore_index=True).head(design.count)
    plan["kind"] = rng.permutation(np.resize(list(injector.waveforms), len(plan)))
    plan["shift_octaves"] = design.stretch_octaves * rng.uniform(-1, 1, len(plan))
    travel_m = recording.direction * plan["position_m"]
    plan["speed_kmh"] = speed_kmh.to_numpy()[[metres.find_row(place) for place in travel_m]]
    plan["family"] = plan["kind"].map(shapes["kind"]).fillna(plan["kind"])
    stretch = plan["speed_kmh"].fillna(usual_kmh) / usual_kmh / 2 ** plan["shift_octaves"]
    plan["length_m"] = plan["kind"].map(shapes["length_m"]).astype(float) * stretch
    return injection, plan, waveforms
