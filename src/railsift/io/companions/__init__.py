"""Other files of the same journey, whose channels join the run's own on a clock of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from railsift.core.errors import RailsiftError
from railsift.core.remedies import option
from railsift.io.channels.choices import Choices
from railsift.io.channels.labels import fold_text, label_of
from railsift.io.channels.picks import Pick
from railsift.io.channels.recognition import axis_candidates
from railsift.io.companions.clocks import Companion, read_clock
from railsift.io.formats import open_file
from railsift.io.source import Block, Column, Source


def open_companions(choices: Choices, run_paths: Sequence[Path] = ()) -> list[Companion]:
    """Open each file that was given `with` the run, and find its times."""
    resolved = [path.resolve() for path in (*run_paths, *choices.with_files)]
    for path in choices.with_files:
        if resolved.count(path.resolve()) > 1:
            raise RailsiftError(
                f"{path} is given twice; give {option('with_files')} each other file once."
            )
    # The layout of binary frames describes the run's own file.
    own_choices = replace(choices, frames=None)
    return [read_clock(open_file(path, own_choices)) for path in choices.with_files]


def attach_companions(source: Source, companions: Sequence[Companion]) -> Source:
    """One source with the columns of all. A name that is taken already becomes `FILE/NAME`."""
    if not companions:
        return source
    columns, by_name = list(source.columns), {c.source.name: c.source for c in companions}
    for companion in companions:
        other, taken = companion.source, {fold_text(label_of(c).name) for c in columns}
        times = {t.column: t for t in companion.times.values() if isinstance(t, Pick)}
        other_times = set(axis_candidates(other, "time")) - set(times)
        for column in other.columns:
            if column.group not in companion.times or column in other_times:
                continue
            label, time = label_of(column), times.get(column)
            prefix = f"{Path(other.name).name}/" * bool(time or fold_text(label.name) in taken)
            attached = replace(
                column,
                label=prefix + (label.name if time else column.label),
                key=column,
                group=(other.name, column.group),
                file=other.name,
            )
            columns.append(
                replace(attached, axis="time", units=(time.unit_text,)) if time else attached
            )

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        if not wanted[0].file:
            return source.blocks(wanted)
        return by_name[wanted[0].file].read([column.key for column in wanted])

    notes = (*source.notes, *(note for other in by_name.values() for note in other.notes))
    return replace(source, columns=tuple(columns), blocks=blocks, notes=notes)
