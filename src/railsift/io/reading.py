"""`read`: from files or arrays to a recording."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.recording import Recording, SpeedSource
from railsift.core.remedies import option
from railsift.io.channels.choices import Choices
from railsift.io.channels.head import check_given_rate, read_head
from railsift.io.channels.rates import measure_clock
from railsift.io.channels.roles import Plan, plan_reading
from railsift.io.channels.setup import gather_choices
from railsift.io.channels.starts import find_start, with_unix_units
from railsift.io.companions import attach_companions, open_companions
from railsift.io.companions.clocks import Companion, synchronise
from railsift.io.formats import open_file
from railsift.io.packets.conversion import read_packets, read_rows
from railsift.io.packets.joining import Part, join_parts, match_signal_order
from railsift.io.source import Clock, Source
from railsift.io.text.dates import is_real_date

if TYPE_CHECKING:
    import pandas as pd

File: TypeAlias = str | PathLike[str]
Readable: TypeAlias = "File | Sequence[File] | pd.DataFrame | Mapping[str, Any]"

_SLOW_SPEED_HZ = 6.0
"""Satellite receivers usually log at 1 to 5 Hz, and tachometers at 10 Hz or more."""


@checked
def read(
    source: Readable,
    *,
    signal: str | Sequence[str] | None = (),
    speed: str | None = None,
    time: str | None = None,
    distance: str | None = None,
    rate_hz: float | None = None,
    pulses: str | None = None,
    latitude: str | None = None,
    longitude: str | None = None,
    with_files: File | Sequence[File] | None = None,
    with_offset_s: float | None = None,
    journey: int | None = None,
    encoding: str | None = None,
    setup: File | Mapping[str, Any] | None = None,
) -> Recording:
    """Open a run: a file, its consecutive files, a DataFrame, or arrays by name.

    Only the first samples are read here, to settle the channels and check their units. The rest
    is read when it is needed, one packet at a time.

    Parameters
    ----------
    source : path, list of paths, DataFrame or dict of arrays
        A list holds the files of one run, in the order in which they were recorded.
    signal : str or list of str, optional
        The vertical force or acceleration of each wheel, as ``"NAME"`` or ``"NAME:UNIT"``. It is
        needed only where names and units do not show which channels these are.
    speed, time, distance : str, optional
        The channel of each, likewise. ``"none"`` leaves that channel out. The speed may also be
        a constant, such as ``"60km/h"``.
    rate_hz : float, optional
        The sample rate. Without `time`, samples are counted instead of their times being read.
    pulses : str, optional
        A toothed wheel's channel and the travel for each pulse, such as ``"tacho:0.05m"``.
    latitude, longitude : str, optional
        The channels of satellite fixes, in decimal degrees, if their names are not recognised.
    with_files : path or list of paths, optional
        Other files of the same journey, such as a receiver's CSV or GPX. They are joined by time
        stamps, or else by times that count from the same zero.
    with_offset_s : float, optional
        Seconds to add to the clock of those files.
    journey : int, optional
        Read only this journey of a file in which the train reverses. `info` lists them, from 1.
    encoding : str, optional
        Of a text file that is not in UTF-8, UTF-16 or Windows-1252, such as ``"gbk"``.
    setup : path or dict, optional
        A TOML file of these choices, and of each wheel's place on the train, or its contents as
        `tomllib` reads them. Keywords override it.

    Returns
    -------
    Recording
        The run in kN or m/s2, metres and seconds. It can be read any number of times.

    Examples
    --------
    >>> import railsift
    >>> arrays = {"Q1L_kN": [100.0] * 5001, "speed_kmh": [72.0] * 5001}
    >>> run = railsift.read(arrays, rate_hz=5000)
    >>> run.quantity, run.samples, run.channels[0].rail
    ('force', 5001, 'left')
    """
    choices = gather_choices(
        signal=signal,
        speed=speed,
        time=time,
        distance=distance,
        rate_hz=rate_hz,
        pulses=pulses,
        latitude=latitude,
        longitude=longitude,
        with_files=with_files,
        with_offset_s=with_offset_s,
        journey=journey,
        encoding=encoding,
        setup=setup,
    )
    sources, paths = open_sources(source, choices)
    recording = build_recording(sources, choices, open_companions(choices, paths))[0]
    paths += choices.with_files
    # A table from `Recording.to_pandas` is no surer than the recording that it came from.
    doubts = getattr(source, "attrs", {}).get("railsift", {}).get("doubts", ())
    return replace(recording, paths=paths, doubts=(*doubts, *recording.doubts))


def open_sources(source: Readable, choices: Choices) -> tuple[list[Source], tuple[Path, ...]]:
    if isinstance(source, str | PathLike):
        source = [source]
    if isinstance(source, Recording):
        raise RailsiftError(f"{source.name} is a recording already; give its path or its arrays.")
    if not isinstance(source, Sequence):
        from railsift.io.formats.memory import open_memory

        return [open_memory(source)], ()
    if not source or not all(isinstance(item, str | PathLike) for item in source):
        raise RailsiftError("A list to read must hold the paths of one run's files, in order.")
    paths = tuple(map(Path, source))
    sources = [open_file(path, choices) for path in paths]
    if len({path.resolve() for path in paths}) < len(paths):
        raise RailsiftError(f"A file of the run {paths[0]} is given twice; give each once.")
    return sources, paths


def build_recording(
    sources: Sequence[Source], choices: Choices, companions: Sequence[Companion]
) -> tuple[Recording, Plan]:
    """The recording of `sources`, and the plan of the first."""
    parts: list[Part] = []
    sources = [attach_companions(with_unix_units(source), companions) for source in sources]
    for source in sources:
        plan = plan_reading(source, choices)
        for companion in companions:
            plan = synchronise(source, plan, companion, choices.with_offset_s)
        if parts:
            plan = match_signal_order(parts[0], source.name, plan)
        if choices.rate_hz and choices.time is None:
            check_given_rate(source, plan, choices.rate_hz)
        stream = partial(read_packets, source, plan)
        head = read_head(source.name, plan, stream())
        if choices.rate_hz and head.rate_hz and abs(head.rate_hz / choices.rate_hz - 1) > 0.05:
            raise RailsiftError(
                f"{source.name}: its times give {head.rate_hz:g} Hz, not {choices.rate_hz:g} Hz; "
                f"use only one of {option('time')} and {option('rate_hz')}."
            )
        started = find_start(source, plan.base, plan.time, head.start_s)
        parts.append(Part(source.name, plan, head, stream, started))
    first = parts[0]
    counted = bool(choices.rate_hz) and isinstance(first.plan.time, Clock)
    joined = join_parts(parts, counted=counted)
    notes = [n for s, p in zip(sources, parts, strict=True) for n in (*s.notes, *p.notes)]
    started = first.started
    recording = Recording(
        name=Path(first.name).name + (f" and {len(parts) - 1} more" if parts[1:] else ""),
        quantity=first.plan.quantity,
        channels=first.plan.channels,
        packets=joined.packets,
        rate_hz=choices.rate_hz or first.head.rate_hz,
        samples=sum(part.plan.base.samples or 0 for part in parts) or None,
        direction=joined.direction,
        notes=tuple(dict.fromkeys([*notes, *joined.notes])),
        doubts=(
            *_rate_doubts(first),
            *first.plan.doubts,
            *first.plan.laterals.doubts,
            *joined.doubts,
        ),
        started=started.replace(tzinfo=None) if started and is_real_date(started) else None,
        vehicle=choices.vehicle,
        speed_source=_classify_speed(sources[0], first.plan),
    )
    if choices.journey is not None:
        # This loads the compiled kernels, which plain reading does without.
        from railsift.preprocess.journeys.cutting import select_journey

        recording = select_journey(recording, choices.journey)
    elif first.plan.coordinates and not (
        first.head.needs_fixes or companions or recording.speed_source != "channel"
    ):
        # Coordinates would slow every scan, so they are read only for those who ask for them.
        lean = [
            replace(part, packets=partial(read_packets, source, replace(part.plan, coordinates=())))
            for source, part in zip(sources, parts, strict=True)
        ]
        packets = join_parts(lean, counted=counted).packets
        recording = replace(recording, packets=packets, with_fixes=joined.packets)
    return recording, first.plan


def _classify_speed(source: Source, plan: Plan) -> SpeedSource:
    """A speed with a time of its own is interpolated, after which nothing shows how slow it was."""
    if plan.constant_mps:
        return "constant"
    if not (plan.speed and plan.time) or plan.speed.column.group == plan.base.group:
        return "channel"
    if plan.speed.column.file and plan.speed.column.file in {
        c.column.file for c in plan.coordinates
    }:
        return "slow channel"  # However fast a receiver is, it is late, and blind in tunnels.
    time = plan.group_axes[plan.speed.column.group]
    clock = (
        time
        if isinstance(time, Clock)
        else measure_clock(next(read_rows(source, [time])).get(time))
    )
    return "slow channel" if not clock or clock.rate_hz < _SLOW_SPEED_HZ else "channel"


def _rate_doubts(part: Part) -> tuple[str, ...]:
    clock = part.plan.time
    if not isinstance(clock, Clock) or not clock.uncertainty or part.plan.distance:
        return ()
    return (
        f"{part.name} gives its sample interval only as {clock.period_s:g} s, so positions may "
        f"drift by {1000 * clock.uncertainty:.2g} m a kilometre; "
        f"give its true rate with {option('rate_hz', 'HZ')}.",
    )
