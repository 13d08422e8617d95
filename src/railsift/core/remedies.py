"""Options and commands as a message names them: in the terms of the interface that is in use.

A message calls `option`, `setting` or `command` where it would otherwise spell out a flag. The
words are chosen as the message is built, so it is a plain string from then on. Nothing is
searched and replaced later, and a file or channel that is named like a flag is left alone.
"""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal, TypeVar

Interface = Literal["python", "command line", "app"]
Outcome = TypeVar("Outcome")

_INTERFACE: ContextVar[Interface] = ContextVar("interface", default="python")

_FLAGS = {
    "asset_type": "--type",
    "rate_hz": "--rate",
    "with_files": "--with",
    "with_offset_s": "--with-offset",
}
"""The flags that are not simply their keyword with hyphens."""
_NUMERIC = ("rate_hz", "pace", "with_offset_s", "journey", "start_with")
_FIELDS = {
    "signal": '"wheel signal" in the channel table',
    "speed": '"speed" in the channel table',
    "time": '"time" in the channel table',
    "distance": '"distance" in the channel table',
    "pulses": '"pulses" in the channel table',
    "latitude": '"latitude" in the channel table',
    "longitude": '"longitude" in the channel table',
    "with_files": 'the button "Open the ticked files"',
    "with_offset_s": 'the field "Add to the other file\'s clock"',
    "journey": 'the field "Journey"',
    "encoding": 'the field "Encoding"',
    "setup": "the channel table",
    "rate_hz": 'the field "Sample rate"',
    "renewed": 'the box "Track that does not match the line was relaid"',
    "start_km": 'the field "The first run began at km"',
    "falling": 'the box "The kilometres fall from there"',
    "posts": "a table of posts",
    "route": 'the field "Route"',
    "from_km": 'the field "From km"',
    "to_km": 'the field "To km"',
    "asset_type": 'the field "Type"',
    "depth_mm": 'the fields "Depth"',
    "force_kn": 'the fields "Force"',
    "acceleration_mps2": 'the fields "Acceleration"',
    "height_m": 'the field "Height above take-off"',
    "offset_m": 'the field "Right of the track"',
    "range_m": 'the field "Longest flight"',
    "firmware": 'the field "Autopilot"',
}
"""The app's controls by keyword. For an option that it lacks, the app names the flag."""
_FUNCTIONS = {
    "line add": "line.add_run",
    "line date": "line.set_date",
    "line limits": "line.set_limits",
    "line place": "line.set_place",
    "line work": "line.record_work",
    "line verdicts": "line.import_verdicts",
    "replay": "live.replay",
}
"""The functions that are not named as their command is."""
_BUTTONS = {
    "info": "the channel table",
    "line add": '"Add the run" on a run\'s page',
    "line date": 'the button "Set date"',
    "line limits": 'the button "Set limits"',
    "line work": 'the button "Record work"',
    "line place": 'the button "Name and place"',
    "line verdicts": 'the button "Import verdicts"',
    "line runs": 'the table "Runs"',
    "line sites": "the table of sites",
}
"""The app's controls by command. For a command that it lacks, the app names the command."""


def option(keyword: str, value: str | None = None) -> str:
    """The option that has this keyword in Python, perhaps with a value.

    The value is text, unless the option takes a number: then it is written as it stands.

    >>> option("rate_hz", "HZ"), option("time", "none")
    ('`rate_hz=HZ`', '`time="none"`')
    >>> with worded_for("command line"):
    ...     option("rate_hz", "HZ"), option("speed", "GPS speed:UNIT")
    ('--rate HZ', "--speed 'GPS speed:UNIT'")
    """
    interface = _INTERFACE.get()
    if interface == "python":
        if value is not None and keyword not in _NUMERIC:
            value = json.dumps(value, ensure_ascii=False)
        return f"`{keyword}={'math.inf' if value == 'inf' else value or ''}`"
    if interface == "app" and keyword == "speed" and value and value[0].isdigit():
        return 'the field "Constant speed"'
    if interface == "app" and value and value.endswith(":UNIT") and value != "NAME:UNIT":
        return f'the field "Unit of {value.removesuffix(":UNIT")}"'
    if interface == "app" and keyword in _FIELDS:
        return f"no {_FIELDS[keyword]}" if value == "none" else _FIELDS[keyword]
    flag = _FLAGS.get(keyword, "--" + keyword.replace("_", "-"))
    return flag if value is None else f"{flag} {shlex.quote(value)}"


def in_app(words: str, *, otherwise: str) -> str:
    """Words for what is a field in the app, and a key of the setup file everywhere else.

    >>> in_app('"Rail"', otherwise="rail")
    'rail'
    """
    return words if _INTERFACE.get() == "app" else otherwise


def offset_key() -> str:
    """What a wheel's distance behind the leading axle is called."""
    return in_app('"Behind the leading axle"', otherwise="behind_m")


def setting(path: str, placeholder: str) -> str:
    """A change to the setting at a dotted path.

    >>> setting("severity.nominal_load_kn", "LOAD")
    '`severity={"nominal_load_kn": LOAD}`'
    """
    interface = _INTERFACE.get()
    if interface == "command line":
        return f"--set {path}={placeholder}"
    if interface == "app":
        return f'{path} = {placeholder} under "Other settings"'
    keyword, *inner_names = path.split(".")
    for name in reversed(inner_names):
        placeholder = f'{{"{name}": {placeholder}}}'
    return f"`{keyword}={placeholder}`"


def command(name: str) -> str:
    """The command that has this name on the command line.

    >>> command("line add")
    '`railsift.line.add_run`'
    """
    interface = _INTERFACE.get()
    if interface == "python":
        return f"`railsift.{_FUNCTIONS.get(name, name.replace(' ', '.'))}`"
    if interface == "app" and name in _BUTTONS:
        return _BUTTONS[name]
    return f"`railsift {name}`"


@contextmanager
def worded_for(interface: Interface) -> Iterator[None]:
    """Word the messages that are built inside this block for `interface`."""
    token = _INTERFACE.set(interface)
    try:
        yield
    finally:
        _INTERFACE.reset(token)


def keep_wording(work: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """Bind `work` to the present interface, which another thread or process would not know."""
    return partial(_call_worded, _INTERFACE.get(), work)


def _call_worded(interface: Interface, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
    with worded_for(interface):
        return work(*arguments)
