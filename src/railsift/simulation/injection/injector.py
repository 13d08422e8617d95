"""The paper's injection: known waveforms added to any recording, with a table of the truth."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from railsift.core.arrays import Floats, Mask
from railsift.core.errors import RailsiftError
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.dsp.peaks import true_spans
from railsift.simulation.design import factorial, scatter
from railsift.simulation.injection.pulses import (
    Pulse,
    as_sensed,
    list_wheel_offsets_m,
    trapezoid,
    with_pulses,
)
from railsift.simulation.injection.running import log_running
from railsift.simulation.injection.waveforms import built_in_waveforms, checked_waveforms
from railsift.simulation.scenario import LISTED, Bandwidth, LowPass, Sensor, Side
from railsift.simulation.streams import make_rng

_PLAN = ["position_m", "rail", "kind", "gain", "shift_octaves"]
_MOST_GAIN, _MOST_OCTAVES = 100, 3
_CLEARANCE_M = 10.0


class Injection(LowPass):
    seed: int = Field(0, ge=0, lt=2**32)
    count: int = Field(81, ge=1, le=100_000)
    gains: Annotated[tuple[Annotated[float, Field(gt=0, le=_MOST_GAIN)], ...], LISTED] = Field(
        (1.0, 0.7, 0.5), min_length=1, max_length=100
    )
    shifts_octaves: Annotated[
        tuple[Annotated[float, Field(ge=-_MOST_OCTAVES, le=_MOST_OCTAVES)], ...], LISTED
    ] = Field((-1.0, 0.0, 1.0), min_length=1, max_length=100)
    scale: float = Field(1.0, gt=0, le=100)
    peak: float | None = Field(None, gt=0, le=1e5)
    """If set, every waveform has this peak before its gain and the scale, in kN or m/s2."""
    bandwidth_hz: Bandwidth | None = None
    """By default a wheelset's for force, and all that the sample rate allows for acceleration."""
    taper: float = Field(0.1, gt=0, le=0.5)
    rail: Side | None = None
    start_m: float | None = None
    end_m: float | None = None
    spacing_m: float = Field(20.0, ge=1)
    min_speed_kmh: float = Field(30.0, ge=15, le=400)
    assumed_speed_kmh: float = Field(200.0, ge=15, le=400)
    """For a recording that has neither time nor speed."""


class Injector:
    """Reads a recording once; then any number of plans can be drawn and injected."""

    def __init__(
        self,
        recording: Recording,
        *,
        settings: Injection | None = None,
        waveforms: pd.DataFrame | None = None,
    ) -> None:
        settings = settings or Injection()
        self._recording, self._settings = recording, settings
        self._sign = recording.direction
        self._behind_m = list_wheel_offsets_m(recording)
        if settings.rail not in (None, *(channel.rail for channel in recording.channels)):
            raise RailsiftError(f"{recording.name} has no wheel on the {settings.rail} rail.")
        own = None if waveforms is None else checked_waveforms(waveforms)
        self._metres = log_running(recording)
        known_kmh = self._metres.speed_mps[np.isfinite(self._metres.speed_mps)] * KMH_PER_MPS
        usual_kmh = float(np.median(known_kmh) if len(known_kmh) else settings.assumed_speed_kmh)
        self._speed_mps = np.nan_to_num(self._metres.speed_mps, nan=usual_kmh / KMH_PER_MPS)
        self.waveforms = own or checked_waveforms(built_in_waveforms(recording.quantity, usual_kmh))

    def plan(self, rng: np.random.Generator) -> pd.DataFrame:
        """Waveforms x gains x shifts, scattered over the usable track."""
        settings, channels = self._settings, self._recording.channels
        # A channel that never works must not bar the whole run.
        wheels = [
            index
            for index, channel in enumerate(channels)
            if settings.rail in (None, channel.rail) and self._metres.sound[index].any()
        ]
        travel_m = scatter(self._spans_m(wheels), settings.count, settings.spacing_m, rng)
        rails = sorted({channels[index].rail for index in wheels})
        factors = (list(self.waveforms), settings.gains, settings.shifts_octaves)
        design = factorial(tuple(map(len, factors)), settings.count, rng)
        columns = (
            (self._sign * travel_m).round(3),
            rng.permutation(np.resize(rails, settings.count)),
            *(np.array(factor)[levels] for factor, levels in zip(factors, design.T, strict=True)),
        )
        return pd.DataFrame(dict(zip(_PLAN, columns, strict=True)))

    def inject(self, plan: pd.DataFrame) -> tuple[Recording, pd.DataFrame]:
        """Add exactly these: rows of `position_m`, `rail`, `kind`, `gain` and `shift_octaves`."""
        self._check(plan)
        pulses = [self._pulse(*row) for row in plan[_PLAN].itertuples(index=False)]
        peaks = [float(np.abs(pulse.values).max()) for pulse in pulses]
        truth = plan.assign(peak=peaks, unit=self._recording.unit)
        return with_pulses(self._recording, pulses), truth

    def _spans_m(self, wheels: list[int]) -> Floats:
        """Where a waveform may peak, in rising travel."""
        settings = self._settings
        fast = self._speed_mps * KMH_PER_MPS >= settings.min_speed_kmh
        usable = np.full(len(fast), bool(wheels))
        for index in wheels:
            usable &= _moved_back(fast & self._metres.sound[index], round(self._behind_m[index]))
        top_mps = self._speed_mps[usable].max(initial=1.0)
        longest_s = max(len(form.values) * form.step_s(top_mps) for form in self.waveforms.values())
        margin_m = _CLEARANCE_M + longest_s * top_mps / 2 ** min(settings.shifts_octaves)
        low_m = -np.inf if settings.start_m is None else settings.start_m
        high_m = np.inf if settings.end_m is None else settings.end_m
        spans_m = self._metres.start_m + true_spans(usable) + np.array([margin_m, -margin_m])
        low_m, high_m = sorted([self._sign * low_m, self._sign * high_m])
        return np.asarray(np.clip(spans_m, low_m, high_m))

    def _pulse(self, position_m: float, rail: str, kind: str, gain: float, shift: float) -> Pulse:
        settings, waveform = self._settings, self.waveforms[kind]
        travel_m = self._sign * position_m
        metre = self._metres.find_row(travel_m)
        speed_mps = float(self._speed_mps[metre])
        rate_hz = self._recording.rate_hz or self._metres.samples[metre] * speed_mps
        usual_hz = Sensor().bandwidth_hz if self._recording.quantity == "force" else rate_hz
        # The shift comes first, or the defect would hold what the sensor cannot pass.
        values, step_s = as_sensed(
            waveform.values,
            waveform.step_s(speed_mps) / 2**shift,
            settings,
            bandwidth_hz=settings.bandwidth_hz or usual_hz,
            rate_hz=rate_hz,
        )
        values = (values - values.mean()) * trapezoid(len(values), settings.taper)
        highest = int(np.abs(values).argmax())
        size = 1.0 if settings.peak is None else settings.peak / abs(values[highest])
        step_m = step_s * speed_mps
        values = (values * (size * gain * settings.scale)).astype(np.float32)
        return Pulse(rail, travel_m - highest * step_m, step_m, values)

    def _check(self, plan: pd.DataFrame) -> None:
        if missing := [name for name in _PLAN if name not in plan]:
            raise RailsiftError(f"The plan of injections needs a column {missing[0]}.")
        position_m, gain, shift = (
            pd.to_numeric(plan[name], errors="coerce") for name in ("position_m", *_PLAN[-2:])
        )
        rails = sorted({channel.rail for channel in self._recording.channels})
        moving = np.flatnonzero(self._metres.sound.any(axis=0)) + self._metres.start_m
        needs = {
            "a position_m where the train runs": np.floor(self._sign * position_m).isin(moving),
            f"{' or '.join(rails)} as its rail": plan["rail"].isin(rails),
            f"{' or '.join(self.waveforms)} as its kind": plan["kind"].isin(self.waveforms),
            f"a gain from 0 to {_MOST_GAIN}": gain.between(0, _MOST_GAIN),
            f"a shift of at most {_MOST_OCTAVES} octaves": shift.abs() <= _MOST_OCTAVES,
        }
        for need, met in needs.items():
            if not met.all():
                raise RailsiftError(f"Injection {np.argmin(met) + 1} needs {need}.")


def inject(
    recording: Recording,
    *,
    settings: Injection | None = None,
    waveforms: pd.DataFrame | None = None,
) -> tuple[Recording, pd.DataFrame]:
    """The recording with defects added as it is read, and the table of what was added.

    `waveforms` replaces the built-in squat, weld and joint. It has a column `time_s` or
    `distance_m`, and one for each waveform, in the recording's unit.
    """
    settings = settings or Injection()
    injector = Injector(recording, settings=settings, waveforms=waveforms)
    return injector.inject(injector.plan(make_rng(settings.seed, "injection")))


def _moved_back(mask: Mask, metres: int) -> Mask:
    """From where the leading axle is, to where a wheel so far behind it is."""
    source = np.arange(len(mask)) + metres
    return np.asarray(mask.take(source, mode="clip") & (source >= 0) & (source < len(mask)))
