"""The setup file, and the arguments that override it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from railsift.core.errors import BadValueError, RailsiftError
from railsift.core.recording import MAX_BEHIND_M
from railsift.core.remedies import option
from railsift.core.settings.vehicle import Vehicle
from railsift.io.channels.choices import NOT_USED, Choices, Frames, ReadingOptions, Wheel
from railsift.io.channels.labels import parse_rail
from railsift.io.limits import MAX_HEADER_BYTES, MAX_RATE_HZ, MIN_RATE_HZ
from railsift.io.text.decoding import check_encoding, read_toml

_SETUP_KEYS = (
    "signal",
    "speed",
    "time",
    "distance",
    "rate_hz",
    "pulses",
    "latitude",
    "longitude",
    "with_offset_s",
    "encoding",
    "channels",
    "frames",
    "vehicle",
)
_WHEEL_KEYS = ("rail", "behind_m", "unit", "lateral", "vertical")
_FRAME_KEYS = ("fields", "byte_order", "sync", "header_bytes")
_FIELD_TYPES = (
    *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")),
    "float32",
    "float64",
)


def gather_choices(**reading: Unpack[ReadingOptions]) -> Choices:
    """The setup file's choices, overridden by the arguments that are given."""
    signal, time, rate_hz = reading.get("signal"), reading.get("time"), reading.get("rate_hz")
    setup = reading.get("setup")
    if setup is None or isinstance(setup, Mapping):
        base = _parse_setup("The setup", dict(setup or {}))
    else:
        base = _parse_setup(Path(setup), read_toml(Path(setup), "a setup file"))
    if time is not None or rate_hz is not None:  # Each stands for the other, so replace both.
        base = replace(base, time=time, rate_hz=rate_hz)
    if base.rate_hz is not None and not MIN_RATE_HZ <= base.rate_hz <= MAX_RATE_HZ:
        raise RailsiftError(
            f"A sample rate of {base.rate_hz} Hz is outside the limits; "
            f"choose {MIN_RATE_HZ:g} to {MAX_RATE_HZ:,.0f} for {option('rate_hz')}."
        )
    if encoding := reading.get("encoding") or base.encoding:
        check_encoding(encoding)
    signals = (signal,) if isinstance(signal, str) else tuple(() if signal is None else signal)
    return replace(
        _override_position(base, reading),
        signals=signals or base.signals,
        speed=reading.get("speed") or base.speed,
        encoding=encoding,
        journey=reading.get("journey"),
        latitude=reading.get("latitude") or base.latitude,
        longitude=reading.get("longitude") or base.longitude,
    )


def _override_position(base: Choices, reading: ReadingOptions) -> Choices:
    """Apply the arguments that say which other files and which odometer place the run."""
    distance, pulses = reading.get("distance"), reading.get("pulses")
    if distance or pulses:  # Each stands for the other, so replace both.
        base = replace(base, distance=distance, pulses=pulses)
    if base.pulses == NOT_USED:
        base = replace(base, pulses=None)
    if base.pulses and base.distance not in (None, NOT_USED):
        raise RailsiftError(
            f"A run has one odometer; use only one of {option('pulses')} and {option('distance')}."
        )
    files, offset_s = reading.get("with_files") or (), reading.get("with_offset_s")
    paths = tuple(map(Path, [files] if isinstance(files, str | PathLike) else files))
    if offset_s is not None and not paths:
        raise RailsiftError(
            f"{option('with_offset_s')} shifts the clock of another file; "
            f"give that file with {option('with_files')}."
        )
    offset_s = base.with_offset_s if offset_s is None else offset_s
    if not math.isfinite(offset_s or 0):
        raise RailsiftError(f"Give a number of seconds for {option('with_offset_s')}.")
    return replace(base, with_files=paths, with_offset_s=offset_s)


def _parse_setup(path: Path | str, document: dict[str, Any]) -> Choices:
    keys = _Table(path, "", document, _SETUP_KEYS)
    signals = keys.get("signal", (str, list), '"NAME:UNIT" or a list of those') or []
    signals = [signals] if isinstance(signals, str) else signals
    if not all(isinstance(signal, str) for signal in signals):
        raise keys.wrong("signal", 'a list of "NAME:UNIT"')
    channels = keys.get("channels", (dict,), "tables such as [channels.Q1L]") or {}
    speed, time, distance = (
        keys.get(axis, (str,), '"NAME:UNIT"') for axis in ("speed", "time", "distance")
    )
    rate_hz = keys.get("rate_hz", (int, float), "a number without quotes")
    wheels = {name: _parse_wheel(path, name, table) for name, table in channels.items()}
    table = keys.get("frames", (dict,), "a table, [frames]")
    frames = None if table is None else _parse_frames(path, table)
    encoding = keys.get("encoding", (str,), 'a name such as "gbk"')
    vehicle = _parse_vehicle(path, keys.get("vehicle", (dict,), "a table, [vehicle]") or {})
    return Choices(
        tuple(signals), speed, time, distance, rate_hz, wheels, frames, encoding, vehicle,
        pulses=keys.get("pulses", (str,), '"NAME:LENGTH", such as "tacho:0.05m"'),
        latitude=keys.get("latitude", (str,), "a channel's name in quotes"),
        longitude=keys.get("longitude", (str,), "a channel's name in quotes"),
        with_offset_s=keys.get("with_offset_s", (int, float), "a number without quotes"),
    )  # fmt: skip


def _parse_vehicle(path: Path | str, table: dict[str, Any]) -> dict[str, Any]:
    keys = _Table(path, "vehicle.", table, ("name", "unsprung_kg"))
    name = keys.get("name", (str,), "a name in quotes")
    unsprung_kg = keys.get("unsprung_kg", (int, float), "a number without quotes")
    try:
        return Vehicle().changed({"name": name, "unsprung_kg": unsprung_kg}).given
    except BadValueError as error:
        sentence = f"{path}, under [vehicle]: {error}"
        raise BadValueError(sentence, f"vehicle.{error.field}", error.reason) from None


def _parse_frames(path: Path | str, table: dict[str, Any]) -> Frames:
    keys = _Table(path, "frames.", {"fields": {}} | table, _FRAME_KEYS)
    types = f"a table [frames.fields] of NAME = TYPE, with types from {', '.join(_FIELD_TYPES)}"
    fields = keys.get("fields", (dict,), types)
    if not fields or any(kind not in _FIELD_TYPES for kind in fields.values()):
        raise keys.wrong("fields", types)
    orders, hexadecimal = '"little" or "big"', 'hexadecimal bytes such as "A55A"'
    order = keys.get("byte_order", (str,), orders)
    if order not in (None, "little", "big"):
        raise keys.wrong("byte_order", orders)
    try:
        sync = bytes.fromhex(keys.get("sync", (str,), hexadecimal) or "").hex()
    except ValueError:
        raise keys.wrong("sync", hexadecimal) from None
    counts = f"a whole number from 0 to {MAX_HEADER_BYTES}"
    header_bytes = keys.get("header_bytes", (int,), counts) or 0
    if not 0 <= header_bytes <= MAX_HEADER_BYTES:
        raise keys.wrong("header_bytes", counts)
    return Frames(fields, order == "big", sync, header_bytes)


def _parse_wheel(path: Path | str, name: str, table: object) -> Wheel:
    if not isinstance(table, dict):
        raise RailsiftError(f"{path}: channels.{name} must be a table; write [channels.{name}].")
    keys = _Table(path, f"channels.{name}.", table, _WHEEL_KEYS)
    rails, lengths = '"left", "right" or "unknown"', f"a number from 0 to {MAX_BEHIND_M:g}"
    text = keys.get("rail", (str,), rails)
    rail = None if text is None else parse_rail(text)
    if text is not None and not (rail and text.strip()):
        raise keys.wrong("rail", rails)
    behind_m = keys.get("behind_m", (int, float), lengths)
    if behind_m is not None and not 0 <= behind_m <= MAX_BEHIND_M:
        raise keys.wrong("behind_m", lengths)
    unit = keys.get("unit", (str,), 'a unit such as "kN"')
    lateral = keys.get("lateral", (str,), '"NAME:UNIT" or "none"')
    vertical = bool(keys.get("vertical", (bool,), "true or false"))
    return Wheel(rail, None if behind_m is None else float(behind_m), unit, lateral, vertical)


class _Table:
    """A TOML table whose keys are checked, so that a mistyped one is never ignored."""

    def __init__(self, path: Path | str, prefix: str, table: dict[str, Any], known: Sequence[str]):
        self._where, self._prefix = f"{path}: {prefix}", prefix
        spellings = {"rate": "rate_hz", "signals": "signal"}  # Users often write these two.
        self._table = {spellings.get(k.lower(), k.lower()): value for k, value in table.items()}
        for key in self._table:
            if key not in known:
                raise RailsiftError(f"{self._where}{key} is not a key; use {', '.join(known)}.")

    def get(self, key: str, types: tuple[type, ...], expected: str) -> Any:
        value = self._table.get(key)
        if value is not None and type(value) not in types:
            raise self.wrong(key, expected)
        return value

    def wrong(self, key: str, expected: str) -> RailsiftError:
        sentence = f"{self._where}{key} cannot be {self._table[key]!r}; give {expected}."
        return BadValueError(sentence, self._prefix + key, f"give {expected}")
