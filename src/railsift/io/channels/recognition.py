"""Which columns may hold a signal, the time, the speed or the distance, by names and units."""

from typing import Any

from railsift.io.channels.labels import label_of
from railsift.io.channels.picks import stated_dimension
from railsift.io.source import Axis, Column, Source


def axis_candidates(source: Source, role: Axis) -> list[Column]:
    """The columns that may hold `role`, from the best rank of evidence that any of them has.

    Rank 0 is the format's own word, or a name and a unit that agree. Rank 1 is a unit of speed
    alone, and rank 2 is a name alone.
    """
    ranked: dict[tuple[Any, int], list[Column]] = {}
    for column in source.columns:
        label, dimension = label_of(column), stated_dimension(column)
        named = label.axis == role or (not label.stem and dimension == role)
        if column.axis == role or (named and dimension == role and not label.words & {"wind"}):
            rank = 0
        elif column.axis or (label.is_other and len(label.stem) > 1):
            continue
        elif role == "speed" and dimension == role and label.axis is None and not label.is_wheel:
            rank = 1
        elif named and len(label.words) == 1 and label.stem.lower() not in ("x", "s"):
            rank = 2
        else:
            continue
        # Each group has its own time, but a run has one speed and one distance.
        ranked.setdefault((column.group if role == "time" else 0, rank), []).append(column)
    return [
        column
        for (group, rank), columns in ranked.items()
        if not any((group, better) in ranked for better in range(rank))
        for column in columns
    ]


def signal_candidates(source: Source) -> tuple[list[Column], list[Column]]:
    """The columns named as wheels, and the others that have a unit of force or acceleration."""
    named, unnamed = [], []
    for column in source.columns:
        label = label_of(column)
        measured = stated_dimension(column) in ("force", "acceleration")
        # Q is the railway's symbol for vertical wheel force, whatever unit it has.
        symbol = label.words & {"q", "ql", "qr"} and len(label.stem) <= 6 and not label.is_time
        if label.tagged or (label.is_wheel and (measured or symbol)):
            named.append(column)
        elif measured and not label.is_other and label.axis is None:
            unnamed.append(column)
    return named, unnamed
