"""The tables of a run's sections: sections.csv and roughness.csv."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.diagnosis.sections.cells import CellQueue
from railsift.diagnosis.sections.figures import FIGURES, measure_sections
from railsift.diagnosis.shape import CELL_M, WAVELENGTHS_M
from railsift.pipeline.run_scan import RunScan
from railsift.preprocess.arrangement import Arrangement

SECTION_COLUMNS = ("rail", "start_m", "end_m", *FIGURES)
ROUGHNESS_COLUMNS = ("rail", "start_m", "end_m", "wavelength_m", "level_db")

_STRETCH_M = 5000.0
"""This length of rail is measured at once. It bounds memory, and still shows a ringing wheel."""

_Stretch = tuple[dict[str, Floats], Floats]
"""What `measure_sections` returns: the figures by column, and the third-octave levels."""


def name_rails(arrangement: Arrangement) -> list[str]:
    """Each rail's side. Where several are unknown, each of those has its wheel's name instead."""
    sides = [arrangement.side(rail) for rail in range(len(arrangement.rails))]
    return [
        side if sides.count(side) == 1 else arrangement.names(wheels)
        for side, wheels in zip(sides, arrangement.rails, strict=True)
    ]


def tabulate_sections(run_scan: RunScan) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The figures of every section, and its third octaves, by rail and then by rising position."""
    scanner, direction = run_scan.scanner, run_scan.recording.direction
    section_m, sections = scanner.settings.section_m, _choose_sections(run_scan)
    starts_m = np.minimum(*(direction * (np.array(sections) + end) for end in (0, 1))) * section_m
    places = {"start_m": starts_m[::direction], "end_m": starts_m[::direction] + section_m}
    by_rail = zip(*_measure_stretches(run_scan, sections), strict=True)
    tables, spectra = [], []
    for name, stretches in zip(name_rails(scanner.arrangement), by_rail, strict=True):
        figures = pd.concat(pd.DataFrame(own, dtype=float) for own, _ in stretches)[::direction]
        tables.append(figures.assign(rail=name, **places).reindex(columns=SECTION_COLUMNS))
        levels_db = np.concatenate([own for _, own in stretches])[::direction, ::-1]
        rows, bands = np.nonzero(~np.isnan(levels_db))
        spectrum = {
            "rail": name,
            **{end: places_m[rows] for end, places_m in places.items()},
            "wavelength_m": WAVELENGTHS_M[::-1][bands],
            "level_db": levels_db[rows, bands].round(1),
        }
        spectra.append(pd.DataFrame(spectrum))
    decimals = {column: figure.decimals for column, figure in FIGURES.items()}
    table = pd.concat(tables, ignore_index=True).round(decimals)
    return table, pd.concat(spectra, ignore_index=True)


def _choose_sections(run_scan: RunScan) -> range:
    """Section `n` starts at `n * section_m` of travel. A sliver at an end of the run gets none."""
    scanner, span = run_scan.scanner, run_scan.span
    section, sliver = scanner.samples(scanner.settings.section_m), scanner.samples(CELL_M)
    first = (span.start + sliver) // section
    return range(first, max(-(-(span.stop - sliver) // section), first + 1))


def _measure_stretches(run_scan: RunScan, sections: range) -> Iterator[list[_Stretch]]:
    """For each stretch in the order of travel, what `measure_sections` gives for each rail."""
    scanner, tile_scans = run_scan.scanner, iter(run_scan.tile_scans)
    cells, cell = round(scanner.settings.section_m / CELL_M), scanner.samples(CELL_M)
    queues = [[CellQueue[Any]() for _ in range(3)] for _ in scanner.arrangement.rails]
    count = max(round(len(sections) * scanner.settings.section_m / _STRETCH_M), 1)
    reached = -np.inf
    for stretch in np.array_split(sections, count):
        first, stop = int(stretch[0]) * cells, int(stretch[-1] + 1) * cells
        while reached < stop * cell and (scan := next(tile_scans, None)):
            for own, running, shape in zip(queues, scan.sections, scan.shape, strict=True):
                for queue, record in zip(own, (running, shape.roughness, shape.level), strict=True):
                    queue.add(record)
            reached = scan.stop
        taken = ([queue.take(first, stop) for queue in own] for own in queues)
        yield [measure_sections(running, rough, level, cells) for running, rough, level in taken]
