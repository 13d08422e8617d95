"""`info`: what a recording holds, and what would be used for what."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Unpack

import numpy as np

from railsift.core.arguments import checked
from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.recording import Channel, Recording
from railsift.io.channels.choices import Choices, ReadingOptions
from railsift.io.channels.labels import label_of
from railsift.io.channels.laterals import lateral_candidates
from railsift.io.channels.odometers import list_coordinates
from railsift.io.channels.picks import Pick, Role, stated_dimension
from railsift.io.channels.rates import measure_clock
from railsift.io.channels.recognition import axis_candidates, signal_candidates
from railsift.io.channels.roles import Plan, find_own_time
from railsift.io.channels.setup import gather_choices
from railsift.io.channels.starts import with_unix_units
from railsift.io.channels.travel import steps_without_jumps
from railsift.io.companions import attach_companions, open_companions
from railsift.io.packets.conversion import read_rows
from railsift.io.reading import Readable, build_recording, open_sources
from railsift.io.source import AXES, Clock, Column, Source
from railsift.preprocess.journeys import STOPPED_MPS, Journey

Use = Role | Literal["pulses", "latitude", "longitude"]
_COORDINATES: tuple[Use, ...] = ("latitude", "longitude")


@dataclass(frozen=True)
class ChannelInfo:
    """One channel of a file, and what it would be used for."""

    name: str
    unit: str
    """As the file states it or the user gives it; empty if neither does."""
    rate_hz: float | None
    samples: int | None
    role: Use | None
    """What it is used for or, while that is not settled, what it looks like."""
    wheel: Channel | None = None
    """The wheel that a signal or a lateral force belongs to."""
    file: str = ""
    """The other file of the journey that holds it; empty for the run's own."""


@dataclass(frozen=True)
class Info:
    """What `info` found. Figures that the file does not show are None."""

    name: str
    format: str
    channels: tuple[ChannelInfo, ...]
    choices: Choices
    """The options that it was asked with."""
    rate_hz: float | None = None
    duration_s: float | None = None
    length_m: float | None = None
    problem: str | None = None
    """Why `read` would refuse the recording with these options."""
    notes: tuple[str, ...] = ()
    estimated: bool = False
    """Whether the numbers of samples are estimates."""
    journeys: tuple[Journey, ...] = ()
    """The parts between the train's reversals. It is empty if the train never reverses."""


@checked
def info(
    source: Readable,
    **reading: Unpack[ReadingOptions],
) -> Info:
    """Describe a recording's channels, and what `read` would use each for.

    A run that `read` accepts is read to its end, to measure it. For one that it would refuse,
    the channels are still listed, and `problem` says why.

    Parameters
    ----------
    source : path, list of paths, DataFrame or dict of arrays
        The run, as for `read`.
    **reading
        The keywords of `read`.

    Returns
    -------
    Info
        Its `channels`, `rate_hz`, `duration_s`, `length_m`, `journeys`, `notes` and `problem`.

    Examples
    --------
    >>> import railsift
    >>> arrays = {"Q1L_kN": [100.0] * 5001, "speed_kmh": [72.0] * 5001}
    >>> description = railsift.info(arrays, rate_hz=5000)
    >>> [channel.role for channel in description.channels], round(description.length_m)
    (['signal', 'speed'], 20)
    """
    choices = gather_choices(**reading)
    sources, paths = open_sources(source, choices)
    companions = open_companions(choices, paths)
    first = attach_companions(with_unix_units(sources[0]), companions)
    try:
        recording, plan = build_recording(sources, choices, companions)
        journeys: tuple[Journey, ...] = ()
        samples, duration_s, length_m, may_stop = _measure_extent(recording)
        if may_stop and (choices.journey is None or length_m is None):
            journeys = _list_journeys(recording)
        if length_m is None or len(journeys) > 1:
            length_m = sum(journey.length_m for journey in journeys) or None
    except RailsiftError as error:
        channels = describe_channels(first, None, None, None)
        rates = {channel.rate_hz for channel in channels}
        rate = rates.pop() if len(rates) == 1 else None
        longest = max(channel.samples or 0 for channel in channels)
        duration_s = longest / rate if rate and len(sources) == 1 else None
        return Info(
            first.name, first.format, channels, choices, rate, duration_s,
            problem=str(error), notes=first.notes, estimated=first.estimated,
        )  # fmt: skip
    channels = describe_channels(first, plan, recording.rate_hz, samples)
    return Info(
        recording.name, first.format, channels, choices, recording.rate_hz, duration_s, length_m,
        notes=(*recording.doubts, *recording.notes), journeys=journeys * (len(journeys) > 1),
    )  # fmt: skip


def describe_channels(
    source: Source, plan: Plan | None, rate_hz: float | None, samples: int | None
) -> tuple[ChannelInfo, ...]:
    """List every column with its role in `plan` or, with no plan, its likely role."""
    uses: dict[Column, tuple[Use, str | None, Channel | None]] = {}
    if plan:
        for signal, wheel in zip(plan.signals, plan.channels, strict=True):
            uses[signal.column] = ("signal", signal.unit_text, wheel)
            if lateral := plan.laterals.by_wheel.get(signal.name):
                uses[lateral.column] = ("lateral", lateral.unit_text, wheel)
        for axis, pick in zip(AXES, (plan.time, plan.speed, plan.distance), strict=True):
            if isinstance(pick, Pick):
                uses[pick.column] = ("pulses" if pick.counts_pulses else axis, pick.unit_text, None)
        for coordinate, degrees in zip(_COORDINATES, plan.coordinates, strict=False):
            uses[degrees.column] = (coordinate, degrees.unit_text, None)
    else:
        for axis in AXES:
            uses |= dict.fromkeys(axis_candidates(source, axis), (axis, None, None))
        for coordinate in _COORDINATES:
            uses |= dict.fromkeys(list_coordinates(source, coordinate), (coordinate, None, None))
        forces = filter(stated_dimension, lateral_candidates(source))
        uses |= dict.fromkeys(forces, ("lateral", None, None))
        for column in signal_candidates(source)[0]:
            label = label_of(column)
            uses[column] = ("signal", None, label.tagged or Channel(label.name, label.rail))
    rates = {plan.base.group: rate_hz} if plan else {}
    channels = []
    for column in source.columns:
        if column.group not in rates:
            rates[column.group] = _measure_rate_hz(source, column, plan)
        label = label_of(column)
        role, unit, used_wheel = uses.get(column, (None, None, None))
        count = samples if plan and column.group == plan.base.group else column.samples
        unit = unit or " or ".join(label.units)
        rate, file = rates[column.group], Path(column.file).name
        channels.append(ChannelInfo(label.name, unit, rate, count, role, used_wheel, file))
    return tuple(channels)


def _measure_rate_hz(source: Source, column: Column, plan: Plan | None) -> float | None:
    with suppress(RailsiftError):  # The column is listed all the same.
        time = plan.group_axes.get(column.group) if plan and plan.time else None
        time = time or find_own_time(source, column)
        if isinstance(time, Clock):
            return time.rate_hz
        if time and (rows := next(read_rows(source, [time]), None)):
            clock = measure_clock(rows.get(time))
            return clock.rate_hz if clock else None
    return None


def _list_journeys(recording: Recording) -> tuple[Journey, ...]:
    from railsift.preprocess.journeys.finding import find_journeys

    try:
        return find_journeys(recording)
    except RailsiftError:  # It can be read, and `detect` will say why it cannot be placed.
        return ()


def _measure_extent(recording: Recording) -> tuple[int, float | None, float | None, bool]:
    """Read the whole run, and return its samples, duration in seconds and length in metres, and
    whether the train may stop. One that never does cannot reverse.

    The length is the sum of the distance's steps, or else the mean speed times the duration.
    """
    samples, speeds, speed_sum = 0, 0, 0.0
    ends_s: list[float] = []
    length_m, may_stop = None, False
    latest_m: Floats = np.empty(0)
    for packet in recording.packets():
        samples += len(packet)
        may_stop |= packet.speed_mps is None or bool((packet.speed_mps < STOPPED_MPS).any())
        if packet.time_s is not None and len(known := packet.time_s[np.isfinite(packet.time_s)]):
            ends_s += [float(known[0]), float(known[-1])]
        if packet.distance_m is not None:
            known = np.concatenate([latest_m, packet.distance_m[np.isfinite(packet.distance_m)]])
            length_m = (length_m or 0.0) + abs(float(steps_without_jumps(known).sum()))
            latest_m = known[-1:]
        if packet.speed_mps is not None:
            speeds += int(np.isfinite(packet.speed_mps).sum())
            speed_sum += float(np.nansum(packet.speed_mps.clip(-1e6, 1e6)))
    duration_s = abs(ends_s[-1] - ends_s[0]) if ends_s else None
    if length_m is None and duration_s is not None and speeds:
        length_m = abs(speed_sum) / speeds * duration_s
    return samples, duration_s, length_m, may_stop
