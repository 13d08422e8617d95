"""The paper's injection: known waveforms added to any recording, with a table of the truth."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from railsift.core.arrays import Floats, Mask
from railsift.core.errors import RailsiftError
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.core.settings.options import PublicOptions
from railsift.dsp.peaks import true_spans
from railsift.simulation.arguments import require_columns, resolve_settings
from railsift.simulation.design import draw_factorial, scatter_places
from railsift.simulation.injection.pulses import (
    Pulse,
    add_pulses,
    filter_waveform,
    list_wheel_offsets_m,
    make_trapezoid,
)
from railsift.simulation.injection.running import log_running
from railsift.simulation.injection.waveforms import parse_waveforms, simulate_waveforms
from railsift.simulation.scenario import LISTED, Bandwidth, LowPass, Sensor, Side
from railsift.simulation.streams import make_rng

_PLAN_COLUMNS = ["position_m", "rail", "kind", "gain", "shift_octaves"]
_MOST_GAIN, _MOST_OCTAVES = 100, 3
# A waveform keeps this far from a halt, slow running, a gap or frozen samples.
_CLEARANCE_M = 10.0


class Injection(LowPass, PublicOptions):
    """The settings of `inject`. They are frozen, and `changed` gives an altered copy.

    Attributes
    ----------
    seed : int, default 0
        Fixes the places and the order of the design.
    count : int, default 81
        How many to add. The design of waveforms, gains and shifts is repeated to this count.
    gains : tuple of float, default (1, 0.7, 0.5)
        The factors on a waveform's size.
    shifts_octaves : tuple of float, default (-1, 0, 1)
        The shifts in frequency. A shift of 1 halves the duration.
    scale : float, default 1
        A factor on every size.
    peak : float, optional
        If set, every waveform has this peak before its gain and the scale, in kN or m/s2.
    bandwidth_hz : float, optional
        The sensor's band. By default 225 for force, and all that the rate allows for acceleration.
    order : int, default 4
        The order of the sensor's Butterworth filter.
    causal : bool, default True
        Whether that filter has its own phase, or none.
    taper : float, default 0.1
        The share of the trapezoid window in each ramp.
    rail : {"left", "right"}, optional
        Use this rail only.
    start_m, end_m : float, optional
        The lowest and the highest position to use.
    spacing_m : float, default 20
        The least distance between two waveforms.
    min_speed_kmh : float, default 30
        Nothing is added where the train is slower.
    assumed_speed_kmh : float, default 200
        The speed of a recording that has neither time nor speed.

    Examples
    --------
    >>> from railsift import Injection
    >>> Injection(count=9).changed({"gains": "1,0.5"}).gains
    (1.0, 0.5)
    """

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
    bandwidth_hz: Bandwidth | None = None
    taper: float = Field(0.1, gt=0, le=0.5)
    rail: Side | None = None
    start_m: float | None = None
    end_m: float | None = None
    spacing_m: float = Field(20.0, ge=1)
    min_speed_kmh: float = Field(30.0, ge=15, le=400)
    assumed_speed_kmh: float = Field(200.0, ge=15, le=400)


class Injector:
    """A recording, read once, into which any number of plans can be injected.

    Parameters
    ----------
    recording : Recording
        The run to add waveforms to.
    settings : Injection, optional
        How many waveforms a plan holds, how large, and where.
    waveforms : pandas.DataFrame, optional
        Replaces the built-in squat, weld and joint, as in `inject`.
    **changes
        Changes to the settings.

    Attributes
    ----------
    waveforms : dict of str to Waveform
        The waveforms by kind, before any shift or filter.

    Examples
    --------
    >>> import numpy as np
    >>> import railsift
    >>> from railsift.simulation import Injector
    >>> injector = Injector(railsift.simulate(km=0.3), count=3)
    >>> plan = injector.plan(np.random.default_rng(0))
    >>> run, truth = injector.inject(plan.assign(gain=0.25))
    >>> truth["gain"].tolist()
    [0.25, 0.25, 0.25]
    """

    def __init__(
        self,
        recording: Recording,
        *,
        settings: Injection | None = None,
        waveforms: pd.DataFrame | None = None,
        **changes: Any,
    ) -> None:
        if not isinstance(recording, Recording):
            raise RailsiftError(
                f"Cannot inject into a {type(recording).__name__}; "
                "give a recording from railsift.read or railsift.simulate."
            )
        settings = resolve_settings(Injection, settings, changes)
        self._recording, self._settings = recording, settings
        self._direction = recording.direction
        self._behind_m = list_wheel_offsets_m(recording)
        if settings.rail not in (None, *(channel.rail for channel in recording.channels)):
            raise RailsiftError(f"{recording.name} has no wheel on the {settings.rail} rail.")
        given = None if waveforms is None else parse_waveforms(waveforms)
        self._running = log_running(recording)
        known_kmh = self._running.speed_mps[np.isfinite(self._running.speed_mps)] * KMH_PER_MPS
        usual_kmh = float(np.median(known_kmh) if len(known_kmh) else settings.assumed_speed_kmh)
        self._speed_mps = np.nan_to_num(self._running.speed_mps, nan=usual_kmh / KMH_PER_MPS)
        self.waveforms = given or parse_waveforms(simulate_waveforms(recording.quantity, usual_kmh))

    def plan(
        self, rng: np.random.Generator, *, avoid_m: Iterable[Floats] = (), at_most: bool = False
    ) -> pd.DataFrame:
        """Draw a table of waveforms, gains and shifts, scattered over the usable track.

        None lies between a pair of positions in `avoid_m`. With `at_most`, a run that is too short
        for the count gets as many as it holds.
        """
        settings, channels = self._settings, self._recording.channels
        # A channel that never works must not bar the whole run.
        wheels = [
            index
            for index, channel in enumerate(channels)
            if settings.rail in (None, channel.rail) and self._running.sound[index].any()
        ]
        spans_m, count = self._find_usable_spans_m(wheels, avoid_m), settings.count
        if at_most:
            count = int(np.clip(np.diff(spans_m).clip(0).sum() // settings.spacing_m, 1, count))
        travel_m = scatter_places(spans_m, count, settings.spacing_m, rng)
        rails = sorted({channels[index].rail for index in wheels})
        factors = (list(self.waveforms), settings.gains, settings.shifts_octaves)
        design = draw_factorial(tuple(map(len, factors)), count, rng)
        columns = (
            (self._direction * travel_m).round(3),
            rng.permutation(np.resize(rails, count)),
            *(np.array(factor)[levels] for factor, levels in zip(factors, design.T, strict=True)),
        )
        return pd.DataFrame(dict(zip(_PLAN_COLUMNS, columns, strict=True)))

    def inject(self, plan: pd.DataFrame) -> tuple[Recording, pd.DataFrame]:
        """Add exactly the rows of a plan, and return the recording and the truth as `inject` does.

        A plan has the columns `position_m`, `rail`, `kind`, `gain` and `shift_octaves`.
        """
        self._check_plan(plan)
        pulses = [self._build_pulse(*row) for row in plan[_PLAN_COLUMNS].itertuples(index=False)]
        peaks = [float(np.abs(pulse.values).max()) for pulse in pulses]
        truth = plan.assign(peak=peaks, unit=self._recording.unit)
        return add_pulses(self._recording, pulses), truth

    def _find_usable_spans_m(self, wheels: list[int], avoid_m: Iterable[Floats]) -> Floats:
        """Return the (start, end) rows within which a waveform may peak, in rising travel."""
        settings = self._settings
        fast = self._speed_mps * KMH_PER_MPS >= settings.min_speed_kmh
        usable = np.full(len(fast), bool(wheels))
        for index in wheels:
            usable &= _shift_to_wheel(
                fast & self._running.sound[index], round(self._behind_m[index])
            )
        for ends_m in avoid_m:
            first, last = np.sort(self._direction * ends_m - self._running.start_m).clip(0)
            usable[int(first) : int(np.ceil(last))] = False
        top_mps = self._speed_mps[usable].max(initial=1.0)
        longest_s = max(
            len(form.values) * form.compute_step_s(top_mps) for form in self.waveforms.values()
        )
        margin_m = _CLEARANCE_M + longest_s * top_mps / 2 ** min(settings.shifts_octaves)
        low_m = -np.inf if settings.start_m is None else settings.start_m
        high_m = np.inf if settings.end_m is None else settings.end_m
        spans_m = self._running.start_m + true_spans(usable) + np.array([margin_m, -margin_m])
        low_m, high_m = sorted([self._direction * low_m, self._direction * high_m])
        return np.asarray(np.clip(spans_m, low_m, high_m))

    def _build_pulse(
        self, position_m: float, rail: str, kind: str, gain: float, shift: float
    ) -> Pulse:
        settings, waveform = self._settings, self.waveforms[kind]
        travel_m = self._direction * position_m
        metre = self._running.find_row(travel_m)
        speed_mps = float(self._speed_mps[metre])
        rate_hz = self._recording.rate_hz or self._running.samples[metre] * speed_mps
        usual_hz = Sensor().bandwidth_hz if self._recording.quantity == "force" else rate_hz
        # The shift comes first, or the defect would hold what the sensor cannot pass.
        values, step_s = filter_waveform(
            waveform.values,
            waveform.compute_step_s(speed_mps) / 2**shift,
            settings,
            bandwidth_hz=settings.bandwidth_hz or usual_hz,
            rate_hz=rate_hz,
        )
        values = (values - values.mean()) * make_trapezoid(len(values), settings.taper)
        highest = int(np.abs(values).argmax())
        size = 1.0 if settings.peak is None else settings.peak / abs(values[highest])
        step_m = step_s * speed_mps
        values = (values * (size * gain * settings.scale)).astype(np.float32)
        return Pulse(rail, travel_m - highest * step_m, step_m, values)

    def _check_plan(self, plan: pd.DataFrame) -> None:
        require_columns(plan, _PLAN_COLUMNS, "The plan of injections")
        position_m, gain, shift = (
            pd.to_numeric(plan[name], errors="coerce")
            for name in ("position_m", *_PLAN_COLUMNS[-2:])
        )
        rails = sorted({channel.rail for channel in self._recording.channels})
        moving = np.flatnonzero(self._running.sound.any(axis=0)) + self._running.start_m
        needs = {
            "a position_m where the train runs": np.floor(self._direction * position_m).isin(
                moving
            ),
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
    **changes: Any,
) -> tuple[Recording, pd.DataFrame]:
    """Add known defect waveforms to a recording, real or simulated, and list them.

    Each waveform is shifted by octaves, passed through the sensor's band, freed of its mean,
    windowed by a trapezoid and scaled by its gain, in that order.

    Parameters
    ----------
    recording : Recording
        It is read once now, to find usable track, and is not altered.
    settings : Injection, optional
        How many waveforms to add, how large, and where.
    waveforms : pandas.DataFrame, optional
        Replaces the built-in squat, weld and joint. It has a column `time_s` or `distance_m`, and
        one for each waveform, in the recording's unit.
    **changes
        Changes to the settings, such as ``count=9``.

    Returns
    -------
    recording : Recording
        The same rows and axes. The waveforms are added as it is read.
    truth : pandas.DataFrame
        `position_m` (where each waveform peaks), `rail`, `kind`, `gain`, `shift_octaves`, `peak`
        and `unit`.

    Examples
    --------
    >>> import railsift
    >>> run, truth = railsift.inject(railsift.simulate(km=0.3), count=3)
    >>> sorted(truth["kind"])
    ['joint', 'squat', 'weld']
    """
    settings = resolve_settings(Injection, settings, changes)
    injector = Injector(recording, settings=settings, waveforms=waveforms)
    return injector.inject(injector.plan(make_rng(settings.seed, "injection")))


def _shift_to_wheel(mask: Mask, metres: int) -> Mask:
    """Re-index a mask from the leading axle's place to that of a wheel `metres` behind it."""
    source = np.arange(len(mask)) + metres
    return np.asarray(mask.take(source, mode="clip") & (source >= 0) & (source < len(mask)))
