"""A column picked for a role: found by the name that the user gave, and its unit settled."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from railsift.core.errors import RailsiftError
from railsift.core.remedies import command, option
from railsift.core.units import USUAL_UNITS, Dimension, Unit, parse_unit
from railsift.io.channels.labels import folded, label_of
from railsift.io.source import Axis, Column, Source

Role = Literal["signal"] | Axis


@dataclass(frozen=True)
class Pick:
    column: Column
    unit: Unit
    unit_text: str
    unit_given: bool
    """Whether the unit is the user's word rather than the file's."""

    @property
    def name(self) -> str:
        return label_of(self.column).name


def dimensions(role: Role) -> tuple[Dimension, ...]:
    return ("force", "acceleration") if role == "signal" else (role,)


def stated_dimension(column: Column) -> Dimension | None:
    units = filter(None, map(parse_unit, label_of(column).units))
    return next((unit.dimension for unit in units), None)


def matches(source: Source, name: str) -> list[Column]:
    """The columns that `name` stands for, by the closest spelling that fits any."""
    labels = [label_of(column) for column in source.columns]
    spellings = (
        [column.label for column in source.columns],
        [label.name for label in labels],
        [f"{c.folder}/{label.name}" for c, label in zip(source.columns, labels, strict=True)],
        [label.stem for label in labels],
        [label.name.rpartition("/")[2] for label in labels],
        [label.stem.rpartition("/")[2] for label in labels],
    )
    for form in (str, _bare):
        wanted = form(name)
        for texts in spellings:
            found = [c for c, t in zip(source.columns, texts, strict=True) if form(t) == wanted]
            if found and wanted:
                return found
    return []


def find(source: Source, name: str, keyword: str) -> Column:
    found = matches(source, name)
    if len(found) == 1:
        return found[0]
    problem = f"{len(found)} channels called" if found else "no channel"
    raise RailsiftError(
        f"{source.name} has {problem} {name!r}; "
        f"for {option(keyword)}, choose one of {listed(found or source.columns)}."
    )


def pick_named(
    source: Source, role: Role, choice: str, units: Mapping[str, str] | None = None
) -> Pick:
    """The pick that `NAME[:UNIT]` asks for, or else with the unit that `units` has for its label.

    A name may itself hold a colon.
    """
    name, colon, unit = choice.rpartition(":")
    if not colon or (not parse_unit(unit) and matches(source, choice)):
        name, unit = choice, ""
    column = find(source, name.strip(), role)
    return pick(source, role, column, unit.strip() or (units or {}).get(column.label))


def pick(source: Source, role: Role, column: Column, given: str | None = None) -> Pick:
    """`column` with the unit that is given, or else the one that the file states."""
    texts = (given,) if given else label_of(column).units
    units = [(text, unit) for text in texts if (unit := parse_unit(text))]
    if not texts:
        problem = "has no unit"
    elif not units:
        problem = f"is in {texts[0]!r}, which is not a unit that railsift knows"
    elif len(units) < len(texts) or any(not _same(unit, units[0][1]) for _, unit in units):
        problem = f"is said to be both in {' and in '.join(texts)}"
    elif units[0][1].dimension not in dimensions(role):
        problem = f"is in {texts[0]}, which is not a unit of {' or '.join(dimensions(role))}"
    else:
        return Pick(column, units[0][1], units[0][0], bool(given))
    raise RailsiftError(f"{source.name}: {label_of(column).name} {problem}; {ask(role, column)}.")


def ask(role: Role, column: Column) -> str:
    """The remedy for a missing or doubtful unit."""
    usual = ", ".join(unit for dimension in dimensions(role) for unit in USUAL_UNITS[dimension])
    return f"use {option(role, label_of(column).name + ':UNIT')} with its unit ({usual})"


def listed(columns: Iterable[Column]) -> str:
    names = [label_of(column).name[:60] for column in columns]
    more = f" and {len(names) - 12} more that {command('info')} lists" if len(names) > 12 else ""
    return ", ".join(names[:12]) + more


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, folded(text)))


def _same(one: Unit, other: Unit) -> bool:
    return one.dimension == other.dimension and math.isclose(one.factor, other.factor)
