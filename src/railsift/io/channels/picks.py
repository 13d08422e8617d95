"""A column picked for a role: found by the name that the user gave, and its unit settled."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from railsift.core.errors import RailsiftError
from railsift.core.remedies import command, in_app, option
from railsift.core.units import USUAL_UNITS, Dimension, Unit, parse_unit
from railsift.io.channels.labels import fold_text, label_of
from railsift.io.source import Axis, Column, Source

Role = Literal["signal", "lateral"] | Axis

# Another code page that is read as Windows-1252 gives runs of accented letters and signs.
_GARBLED = re.compile("[\xa1-\xff]{3}|\ufffd")
_FULL_SCALES = {
    "signal": "50g",
    "lateral": "200kN",
    "time": "1000s",
    "speed": "400km/h",
    "distance": "100km",
}


@dataclass(frozen=True)
class Pick:
    """A column with the unit in which it is read."""

    column: Column
    unit: Unit
    unit_text: str
    unit_given: bool
    """Whether the user gave the unit. Such a unit is trusted even where it seems implausible."""
    counts_pulses: bool = False
    """Whether its pulses are counted from the first sample on. `unit` is then one pulse."""
    levels: tuple[float, float] | None = None
    """The low and high values of such pulses; None if the column is their running count."""

    @property
    def name(self) -> str:
        return label_of(self.column).name


def dimensions(role: Role) -> tuple[Dimension, ...]:
    """The physical dimensions that a column in this role may have."""
    if role == "lateral":
        return ("force",)
    return ("force", "acceleration") if role == "signal" else (role,)


def stated_dimension(column: Column) -> Dimension | None:
    units = filter(None, map(parse_unit, label_of(column).units))
    return next((unit.dimension for unit in units), None)


def match_columns(source: Source, name: str) -> list[Column]:
    """The columns that `name` stands for, by the closest spelling that fits any."""
    labels = [label_of(column) for column in source.columns]
    spellings = (
        [column.label for column in source.columns],
        [label.name for label in labels],
        [f"{c.folder}/{label.name}" for c, label in zip(source.columns, labels, strict=True)],
        [label.stem for label in labels],
        [label.name.rpartition("/")[2] for label in labels],
        [label.stem.rpartition("/")[2] for label in labels],
        [column.folder for column in source.columns],
    )
    for form in (str, _letters_and_digits):
        wanted = form(name)
        for texts in spellings:
            columns = [c for c, t in zip(source.columns, texts, strict=True) if form(t) == wanted]
            if columns and wanted:
                return columns
    return []


def find_column(source: Source, name: str, keyword: str) -> Column:
    """The one column called `name`. A refusal tells the user to mend the option `keyword`."""
    columns = match_columns(source, name)
    if len(columns) == 1:
        return columns[0]
    problem = f"{len(columns)} channels called" if columns else "no channel"
    raise RailsiftError(
        f"{source.name} has {problem} {name!r}; "
        f"for {option(keyword)}, choose one of {list_names(columns or source.columns)}."
    )


def pick_by_name(
    source: Source, role: Role, choice: str, units: Mapping[str, str] | None = None
) -> Pick:
    """The pick that `NAME[:UNIT]` asks for, or else with the unit that `units` has for it."""
    name, unit = split_choice(source, choice)
    column = find_column(source, name, "setup" if role == "lateral" else role)
    return pick(source, role, column, unit or (units or {}).get(column.label))


def split_choice(source: Source, choice: str) -> tuple[str, str]:
    """The name and the unit, perhaps empty, of `NAME[:UNIT]`. A name may itself hold a colon."""
    name, colon, unit = choice.rpartition(":")
    if not colon or (not parse_unit(unit) and match_columns(source, choice)):
        name, unit = choice, ""
    return name.strip(), unit.strip()


def pick(source: Source, role: Role, column: Column, given: str | None = None) -> Pick:
    """`column` with the unit that is given, or else the one that the file states."""
    texts = (given,) if given else label_of(column).units
    units = [(text, unit) for text in texts if (unit := parse_unit(text))]
    if column.is_fraction and not (given or "").lstrip("-")[:1].isdigit():
        example = option(role, f"{label_of(column).name}:{_FULL_SCALES[role]}")
        raise RailsiftError(
            f"{source.name} does not state the scale of {label_of(column).name}; give its value at "
            f"full scale as its unit, as in {example}."
        )
    if not texts:
        problem = "has no unit"
    elif not units:
        problem = f"is in {texts[0]!r}, which is not a unit that railsift knows"
    elif len(units) < len(texts) or any(not _is_same_unit(unit, units[0][1]) for _, unit in units):
        problem = f"is said to be both in {' and in '.join(texts)}"
    elif units[0][1].dimension not in dimensions(role):
        problem = f"is in {texts[0]}, which is not a unit of {' or '.join(dimensions(role))}"
    else:
        return Pick(column, units[0][1], units[0][0], bool(given))
    raise RailsiftError(
        f"{source.name}: {label_of(column).name} {problem}; {unit_remedy(role, column)}."
    )


def unit_remedy(role: Role, column: Column) -> str:
    """The remedy for a missing or doubtful unit."""
    usual = ", ".join(unit for dimension in dimensions(role) for unit in USUAL_UNITS[dimension])
    choice = label_of(column).name + ":UNIT"
    if role == "lateral":
        table = f"its wheel's table of the file for {option('setup')}"
        remedy = f'write lateral = "{choice}" with its unit ({usual}) in {table}'
        return in_app(f"use {option(role, choice)} with its unit ({usual})", otherwise=remedy)
    return f"use {option(role, choice)} with its unit ({usual})"


def list_names(columns: Iterable[Column]) -> str:
    """The columns' names for a message, cut short so that it stays readable."""
    names = [label_of(column).name[:60] for column in columns]
    more = f" and {len(names) - 12} more that {command('info')} lists" if len(names) > 12 else ""
    listed = ", ".join(names[:12]) + more
    return listed + (
        f" (if these look garbled, use {option('encoding')})" if _GARBLED.search(listed) else ""
    )


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, fold_text(text)))


def _is_same_unit(one: Unit, other: Unit) -> bool:
    return one.dimension == other.dimension and math.isclose(one.factor, other.factor)
