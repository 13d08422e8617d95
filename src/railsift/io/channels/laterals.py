"""Which column holds the lateral force, Y, of each measuring wheel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from railsift.core.errors import RailsiftError
from railsift.core.remedies import in_app, option
from railsift.io.channels.choices import NOT_USED, Wheel
from railsift.io.channels.labels import label_of
from railsift.io.channels.picks import (
    Pick,
    list_names,
    match_columns,
    pick,
    pick_by_name,
    stated_dimension,
)
from railsift.io.source import Column, Source


@dataclass(frozen=True)
class Laterals:
    """The lateral forces that are read, and what to tell of those that are not."""

    by_wheel: Mapping[str, Pick] = field(default_factory=dict)
    """By the name of the wheel's vertical force."""
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


def lateral_candidates(source: Source) -> list[Column]:
    """The columns that are named as a wheel's lateral force, and are not in another's unit.

    Without a unit of force, the name must also give a place: a bare `lat` is a latitude.
    """
    return [
        column
        for column in source.columns
        if (label := label_of(column)).is_lateral
        and not (label.tagged or column.axis or label.is_time)
        and (stated_dimension(column) or ("force" if label.place else None)) == "force"
    ]


def without_stated_laterals(source: Source, wheels: Mapping[str, Wheel]) -> Source:
    """`source` less the columns that the setup file or a tag gives as a wheel's lateral force."""
    tags = (label_of(column).tagged for column in source.columns)
    choices = [wheel.lateral for wheel in (*wheels.values(), *tags) if wheel and wheel.lateral]
    names = [name for choice in choices for name in (choice, choice.rpartition(":")[0])]
    stated = [column for name in names for column in match_columns(source, name)]
    return replace(source, columns=tuple(c for c in source.columns if c not in stated))


def split_off_laterals(
    source: Source, signals: Sequence[Pick], wheels: Mapping[str, Wheel]
) -> tuple[list[Pick], list[Pick]]:
    """The vertical and the lateral ones among the channels that the user named as signals."""

    def is_lateral(signal: Pick) -> bool:
        label = label_of(signal.column)
        is_vouched = label.tagged or wheels.get(signal.column.label, Wheel()).vertical
        # Programmers call any signal `y`.
        is_named = label.is_lateral and label.stem != "y"
        return is_named and signal.unit.dimension == "force" and not is_vouched

    laterals = list(filter(is_lateral, signals))
    if laterals and len(laterals) == len(signals):
        raise RailsiftError(
            f"{source.name}: {laterals[0].name} is named as a lateral force, and defects are found "
            f"in the vertical one; name that with {option('signal')}, or, if it is vertical, "
            f"write vertical = true in its table of the file for {option('setup')}."
        )
    return [signal for signal in signals if signal not in laterals], laterals


def pair_laterals(
    source: Source, signals: Sequence[Pick], named: Sequence[Pick], wheels: Mapping[str, Wheel]
) -> Laterals:
    """Pair as the setup file or the wheel's tag states, and else by name.

    `source` lacks the signals' own columns, and `named` are lateral forces that the user named.
    """
    paired, unpaired = _pair_as_stated(source, signals, wheels)
    if signals[0].unit.dimension != "force":
        return Laterals(notes=_note_left_out(source, [lateral.column for lateral in named]))
    given = {lateral.column: lateral for lateral in named}
    taken = [lateral.column for lateral in paired.values()]
    free = [c for c in dict.fromkeys([*given, *lateral_candidates(source)]) if c not in taken]
    doubts = []
    for column in list(free):
        wheel = _find_wheel(column, free, unpaired, is_only_wheel=len(signals) == 1)
        if wheel is None:
            continue
        taken.append(column)
        try:
            paired[wheel.name] = given.get(column) or pick(source, "lateral", column)
        except RailsiftError as error:
            doubts.append(f"{error} Until then, Y/Q is not assessed at {wheel.name}.")
    # The Y of a wheel that the user left out is left out with it.
    other_wheels = {label.place for c in source.columns if (label := label_of(c)).is_wheel}
    strays = [
        column
        for column in free
        if column not in taken
        and (
            column in given
            or (stated_dimension(column) and label_of(column).place not in other_wheels)
        )
    ]
    if strays and (lacking := [wheel.column for wheel in unpaired if wheel.name not in paired]):
        remedy = in_app(
            'choose its wheel under "Rail" in the channel table',
            otherwise='write lateral = "NAME" or "none" in each wheel\'s table of the file for '
            + option("setup"),
        )
        doubts.append(
            f"{source.name}: names do not tell which wheel has the lateral force "
            f"{list_names(strays)}, so Y/Q is not assessed at {list_names(lacking)}; {remedy}."
        )
        strays = []
    return Laterals(paired, _note_left_out(source, strays), tuple(doubts))


def _pair_as_stated(
    source: Source, signals: Sequence[Pick], wheels: Mapping[str, Wheel]
) -> tuple[dict[str, Pick], list[Pick]]:
    """The stated pairs, and the wheels of which nothing is stated."""
    paired: dict[str, Pick] = {}
    unstated = []
    for signal in signals:
        choice = wheels.get(signal.column.label, Wheel()).lateral
        tagged = label_of(signal.column).tagged
        # A table may have lost the column that its tag names.
        if choice is None and tagged and tagged.lateral and match_columns(source, tagged.lateral):
            choice = tagged.lateral
        if choice is None:
            unstated.append(signal)
        elif choice.lower() != NOT_USED:
            lateral = pick_by_name(source, "lateral", choice)
            if signal.unit.dimension != "force":
                raise RailsiftError(
                    f"{source.name}: Y/Q needs a vertical force, and {signal.name} is an "
                    "acceleration; remove lateral from its table in the setup file."
                )
            if any(lateral.column == other.column for other in paired.values()):
                raise RailsiftError(
                    f"{source.name}: {lateral.name} is the lateral force of two wheels; "
                    "give each wheel its own in the setup file."
                )
            paired[signal.name] = lateral
    return paired, unstated


def _find_wheel(
    column: Column, laterals: Sequence[Column], wheels: Sequence[Pick], *, is_only_wheel: bool
) -> Pick | None:
    """The one wheel whose name gives the same place as that of `column`, as Q1L does for Y1L."""
    place = label_of(column).place
    fitting = [wheel for wheel in wheels if label_of(wheel.column).place == place]
    if not fitting and is_only_wheel and len(laterals) == 1 and stated_dimension(column):
        # A name may leave out what goes without saying, as Y does beside Q1L.
        fitting = [wheel for wheel in wheels if set(place) <= set(label_of(wheel.column).place)]
    is_unique = sum(label_of(other).place == place for other in laterals) == 1
    return fitting[0] if len(fitting) == 1 and is_unique else None


def _note_left_out(source: Source, columns: Sequence[Column]) -> tuple[str, ...]:
    note = f"{source.name}: {list_names(columns)} left out, as the lateral force of no wheel."
    return (note,) if columns else ()
