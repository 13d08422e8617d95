"""What places a run that has no speed or distance channel: pulses, coordinates or one speed."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.remedies import option
from railsift.core.units import Unit, parse_unit
from railsift.io.channels.choices import NOT_USED, Choices
from railsift.io.channels.labels import label_of
from railsift.io.channels.picks import (
    Pick,
    find_column,
    list_names,
    match_columns,
    stated_dimension,
)
from railsift.io.limits import MAX_SPEED_MPS
from railsift.io.packets.pulses import find_rising_edges
from railsift.io.source import Column, Source

_COORDINATE_WORDS = {
    "latitude": {"lat", "latitude", "latitudine", "latitud", "breitengrad"},
    "longitude": {"lon", "lng", "long", "longitude", "longitudine", "longitud", "langengrad"},
}
_FILLER_WORDS = {"gps", "gnss", "deg", "degree", "degrees", "wgs", "pos", "position", "n", "e"}
_NOT_THE_SPEED = {"accuracy", "error", "vertical", "north", "east", "down", "up", "climb"}
_DEGREES = Unit("distance", 1.0)
_PULSE_M = (1e-4, 10.0)
"""From a fine encoder's pulse to more than one turn of the largest wheel."""
_FEWEST_PULSES, _EXAMINED_ROWS = 8, 8192


def parse_constant_speed(source: Source, choice: str | None) -> float | None:
    """The speed in m/s that a text such as `60km/h` states, or None if it names a channel."""
    if not choice or not re.match(r"\s*-?\d", choice) or match_columns(source, choice):
        return None
    unit = parse_unit(choice.replace(",", "."))
    if unit is None and ":" in choice:
        return None
    if unit is None or unit.dimension != "speed" or not 0 < unit.factor <= MAX_SPEED_MPS:
        raise RailsiftError(
            f"{choice!r} is neither a channel of {source.name} nor a train's speed with its unit; "
            f"give one as in {option('speed', '60km/h')}."
        )
    return unit.factor


def pick_coordinates(source: Source, choices: Choices, *, needed: bool) -> tuple[Pick, ...]:
    """The latitude and longitude, or nothing. Several are refused only if they are `needed`."""
    names = {"latitude": choices.latitude, "longitude": choices.longitude}
    if NOT_USED in names.values():
        if set(names.values()) - {NOT_USED, None}:
            raise RailsiftError(
                f"One coordinate is of no use alone; give {option('latitude')} and "
                f"{option('longitude')} a channel each, or name neither channel."
            )
        return ()
    columns = []
    for role, name in names.items():
        matching = [find_column(source, name, role)] if name else list_coordinates(source, role)
        if len(matching) != 1 and (any(names.values()) or (matching and needed)):
            raise RailsiftError(
                f"{source.name} does not say which channel is the {role}; "
                f"for {option(role)}, choose one of {list_names(matching or source.columns)}."
            )
        if len(matching) != 1:
            return ()
        columns += matching
    return tuple(Pick(column, _DEGREES, "deg", True) for column in columns)


def list_coordinates(source: Source, role: str) -> list[Column]:
    """The columns named as this coordinate. A receiver's file comes before the run's own."""
    columns = []
    for column in source.columns:
        words = label_of(replace(column, label=column.label.rpartition("/")[2])).words
        # With a unit such as g, "lat" and "long" mean lateral and longitudinal.
        if set() < words - _FILLER_WORDS <= _COORDINATE_WORDS[role] and not stated_dimension(
            column
        ):
            columns.append(column)
    return [column for column in columns if column.file] or columns


def prefer_own_file(source: Source, columns: list[Column]) -> list[Column]:
    """Of the candidates for an axis, those of the run's own file, or else the usable others.

    A receiver's coordinates make its distance needless, and its speed too if that has no unit.
    """
    if own := [column for column in columns if not column.file]:
        return own
    receivers = {column.file for column in list_coordinates(source, "latitude")}
    return [
        column
        for column in columns
        if not label_of(column).words & _NOT_THE_SPEED
        and (column.file not in receivers or stated_dimension(column) == "speed")
    ]


def pick_pulses(source: Source, choice: str) -> Pick:
    """The distance that `NAME:LENGTH` asks for, where LENGTH is the travel for each pulse."""
    name, _, length = choice.rpartition(":")
    unit = parse_unit(length.replace(",", ".")) if re.match(r"\s*\d", length) else None
    if not (name and unit and unit.dimension == "distance"):
        raise RailsiftError(
            f"{choice!r} does not give a channel and the travel for each pulse; "
            f"write it as in {option('pulses', 'tacho:0.05m')}."
        )
    if not _PULSE_M[0] <= unit.factor <= _PULSE_M[1]:
        raise RailsiftError(
            f"No toothed wheel gives a pulse every {length}; "
            f"for {option('pulses')}, divide the wheel's circumference by its teeth."
        )
    column = find_column(source, name.strip(), "pulses")
    levels = _measure_levels(source, column)
    return Pick(column, unit, length.strip(), True, counts_pulses=True, levels=levels)


def _measure_levels(source: Source, column: Column) -> tuple[float, float] | None:
    """The low and high values of a wave of pulses, or None for a running count.

    The hum of a standing sensor is a wave too, so a file is searched for the largest swing.
    """
    best = (0.0, 0.0)
    for values in _read_pieces(source, column):
        steps = np.diff(values)
        rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        # A slow sawtooth moves one way too, but not in whole numbers.
        is_whole = bool((values == values.round()).all())
        if is_whole and max(rises, falls) > 20 * min(rises, falls) + _FEWEST_PULSES:
            return None
        if len(values) <= _FEWEST_PULSES:
            continue
        ranked = np.sort(values)
        levels = float(ranked[_FEWEST_PULSES // 2]), float(ranked[-_FEWEST_PULSES // 2])
        periods = np.diff(find_rising_edges(values, levels, True)[0])
        if len(periods) < _FEWEST_PULSES or np.ptp(levels) <= np.ptp(best):
            continue
        # Pulses follow each other evenly, to within a sample, whereas noise does not.
        if np.mean(np.abs(np.diff(periods)) <= 1 + 0.2 * periods[1:]) > 0.9:
            best = levels
            if source.grows:
                break
    if not np.ptp(best):
        raise RailsiftError(
            f"{source.name}: {label_of(column).name} shows neither regular pulses nor a running "
            f"count; choose another channel for {option('pulses')}."
        )
    return best


def _read_pieces(source: Source, column: Column) -> Iterator[Floats]:
    """The column's values, in pieces that are long enough to show several pulses."""
    values = np.empty(0)
    for (block,) in source.read([column]):
        values = np.append(values, block[np.isfinite(block)])
        if len(values) >= _EXAMINED_ROWS:
            yield values
            values = values[:0]
    yield values
