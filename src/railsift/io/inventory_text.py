"""What `info` found, as a table to read and as a setup file to edit."""

import json
from collections.abc import Sequence
from datetime import timedelta

from railsift.core.recording import Channel
from railsift.core.remedies import option
from railsift.core.wording import counted
from railsift.io.channels.choices import NOT_USED, Wheel
from railsift.io.channels.picks import Role
from railsift.io.inventory import ChannelInfo, Info
from railsift.io.source import AXES
from railsift.preprocess.journeys import Journey

_JOURNEY_HEADS = ("journey", "starts after", "lasts", "length", "vehicle runs")


def info_text(info: Info) -> str:
    """Lay out what `info` found as a heading, a table of channels and any notes."""
    facts = [info.format, counted(len(info.channels), "channel")]
    facts += [f"{info.rate_hz:g} Hz"] if info.rate_hz else []
    facts += [f"{info.duration_s:,.1f} s"] if info.duration_s is not None else []
    facts += [f"{info.length_m / 1000:,.3f} km"] if info.length_m is not None else []
    rows = [("channel", "unit", "rate", "samples", "looks like" if info.problem else "used as")]
    for channel in info.channels:
        use: str = channel.role or ""
        wheel = channel.wheel
        if wheel and channel.role == "lateral":
            use, wheel = f"lateral force of {wheel.name}", None
        if wheel and wheel.rail != "unknown":
            use += f", {wheel.rail} rail"
        if wheel and wheel.behind_m is not None:
            use += f", {wheel.behind_m:g} m behind"
        if use and channel.file:
            use += f", from {channel.file}"
        rate = f"{channel.rate_hz:g} Hz" if channel.rate_hz else "-"
        count = "-" if channel.samples is None else f"{'~' * info.estimated}{channel.samples:,}"
        rows.append((channel.name, channel.unit or "-", rate, count, use))
    table = _align_columns(rows)
    if info.journeys:
        table += ["", *_align_columns([_JOURNEY_HEADS, *map(_describe_journey, info.journeys)]), ""]
        table += [f"The train reverses; take one journey with {option('journey', 'N')}."]
    remarks = [*info.notes, *([f"Not settled: {info.problem}"] if info.problem else [])]
    lines = [f"{info.name}: {', '.join(facts)}", "", *table, *([""] if remarks else []), *remarks]
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def _align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _describe_journey(journey: Journey) -> tuple[str, ...]:
    times = (
        "-" if seconds is None else str(timedelta(seconds=round(seconds)))
        for seconds in (journey.start_s, journey.duration_s)
    )
    way = "backwards" if journey.backwards else "forwards"
    return str(journey.number), *times, f"{journey.length_m / 1000:,.2f} km", way


def setup_text(info: Info) -> str:
    """A setup file to start from. What is not known is left as a comment to fill in."""
    lines = [f"# Setup for {_quote_toml(info.name)}; pass it with {option('setup')}."]
    if info.problem:
        lines.append(f"# Not settled: {''.join(filter(str.isprintable, info.problem))}")
    signals = [channel for channel in info.channels if channel.role == "signal"]
    lines += ["", _setup_line(info, "signal", signals)]
    for axis in AXES:
        choice, channels = getattr(info.choices, axis), [c for c in info.channels if c.role == axis]
        if choice == NOT_USED or (choice and not channels and not info.problem):  # As in 60km/h.
            lines.append(f"{axis} = {_quote_toml(choice)}")
        else:
            lines.append(_setup_line(info, axis, channels))
    rate_hz = info.choices.rate_hz
    lines.append(f"rate_hz = {rate_hz!r}" if rate_hz else "# rate_hz = 5000")
    for key in ("pulses", "latitude", "longitude", "encoding"):
        if choice := getattr(info.choices, key):
            lines.append(f"{key} = {_quote_toml(choice)}")
    if info.choices.with_offset_s is not None:
        lines.append(f"with_offset_s = {info.choices.with_offset_s!r}")
    for signal in signals:
        wheel = signal.wheel or Channel(signal.name)
        lines += ["", f"[channels.{_quote_toml(signal.name)}]", f'rail = "{wheel.rail}"']
        unknown = "# behind_m = 0.0  # Behind the leading axle; measured if left out."
        lines.append(unknown if wheel.behind_m is None else f"behind_m = {wheel.behind_m!r}")
        stated = info.choices.wheels.get(signal.name, Wheel())
        laterals = [c for c in info.channels if c.role == "lateral" and c.wheel == wheel]
        if laterals or stated.lateral:
            choice = f"{laterals[0].name}:{laterals[0].unit}" if laterals else stated.lateral
            lines.append(f"lateral = {_quote_toml(str(choice))}")
        if stated.vertical:
            lines.append("vertical = true")
    return "\n".join(lines) + "\n"


def _setup_line(info: Info, role: Role, channels: list[ChannelInfo]) -> str:
    """The line for one role. A setup's units are trusted, so an unsettled line is a comment."""
    choices = [_quote_toml(f"{c.name}:{c.unit or 'UNIT'}") for c in channels] or ['"NAME:UNIT"']
    value = f"[{', '.join(choices)}]" if role == "signal" else " or ".join(choices)
    return f"{'' if channels and not info.problem else '# '}{role} = {value}"


def _quote_toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
