"""What every stage is given: an aligned tile to scan, and the criteria to judge its records by."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.core.events import Event
from railsift.core.recording import KMH_PER_MPS, SIGNAL_UNITS, Quantity
from railsift.core.settings import Settings
from railsift.detectors.contract import Detector
from railsift.diagnosis.severity import Grade, Swing, grade
from railsift.preprocess import periodic
from railsift.preprocess.arrangement import Arrangement
from railsift.preprocess.periodic.averaging import Turns
from railsift.preprocess.tiles import Tile

Reach = tuple[float, float]
"""Metres behind a place, and metres ahead of it."""


def add_averaging_reach(reach_m: Reach) -> Reach:
    """The whole reach of a stage that reads `AlignedTile.track`, or the turns, this far off."""
    return reach_m[0] + periodic.REACH_M[0], reach_m[1] + periodic.REACH_M[1]


@dataclass(frozen=True)
class ScanSetup:
    """What stays the same over all the tiles of a run."""

    detector: Detector
    settings: Settings
    arrangement: Arrangement
    quantity: Quantity

    @cached_property
    def step_m(self) -> float:
        return self.settings.step_m(self.quantity)

    def samples(self, metres: float) -> int:
        return round(metres / self.step_m)


@dataclass(frozen=True)
class AlignedTile:
    """A scored tile, with each wheel moved to where it was on the track."""

    setup: ScanSetup
    tile: Tile
    """As it came, on the leading axle's grid."""
    recorded: DistanceSignal
    track: DistanceSignal
    """`recorded` less the impacts of any wheel flat. Defects are measured in this."""
    score: Floats
    """By channel and sample; NaN where the track could not be assessed."""
    score_by_instant: Floats
    """The score before it was moved, so that one column is one moment."""
    turns: tuple[Turns, ...]
    """For each channel, with a row for each block of the tile."""

    @property
    def rails(self) -> list[list[int]]:
        """The channels on each rail, as lists that can index an array."""
        return [list(wheels) for wheels in self.setup.arrangement.rails]

    @property
    def reported(self) -> slice:
        """The core, and after a halt also the track behind it that trailing wheels now meet."""
        core, train = self.tile.core, max(self.setup.arrangement.behind)
        return slice(core.start - self.tile.after_halt * train, core.stop)

    @cached_property
    def assessed(self) -> Mask:
        return ~np.isnan(self.score)


def align_tile(tile: Tile, score: Floats, setup: ScanSetup) -> AlignedTile:
    """Move a tile and its score from the leading axle's grid to the track's."""
    signal, behind = tile.signal, setup.arrangement.behind
    separation = signal.derive(periodic.separate_periodic)
    flags = _shift_rows(signal.flags, behind, Flag.EDGE)
    lateral_kn = None if signal.lateral_kn is None else _shift_rows(signal.lateral_kn, behind, 0)
    recorded, track = (
        replace(signal, values=_shift_rows(values, behind, 0), flags=flags, lateral_kn=lateral_kn)
        for values in (signal.values, separation.subtract_flats())
    )
    turns = tuple(wheel.turns for wheel in separation.wheels)
    return AlignedTile(
        setup, tile, recorded, track, _shift_rows(score, behind, np.nan), score, turns
    )


def _shift_rows(rows: NDArray[Any], behind: tuple[int, ...], fill: float) -> NDArray[Any]:
    """A trailing wheel meets each place later, so its row moves back by its offset."""
    if not any(behind):
        return rows
    shifted = np.empty_like(rows)
    for row, source, offset in zip(shifted, rows, behind, strict=True):
        row[: len(row) - offset], row[len(row) - offset :] = source[offset:], fill
    return shifted


@dataclass(frozen=True)
class Criteria(ScanSetup):
    """What a model expects of healthy track, and how to describe an event on this run."""

    direction: int
    """1 where positions rise as the train advances, and -1 where they fall."""
    threshold_at: Callable[[int, float], float]
    """The score's threshold, for a number of wheels and a number of false alarms per 100 km."""
    huge_peak: float
    """A score can saturate, so an impact above this peak is an event whatever the threshold."""

    def threshold(self, wheels: int) -> float:
        """The score that makes an event where so many wheels assessed the rail."""
        return self.threshold_at(wheels, self.settings.false_alarms_per_100km)

    def name_wheels(self, rail: int, chosen: Iterable[Any]) -> tuple[str, ...]:
        """The names of those wheels of a rail for which `chosen` is true."""
        wheels = zip(self.arrangement.rails[rail], chosen, strict=True)
        return tuple(self.arrangement.channels[wheel].name for wheel, wanted in wheels if wanted)

    def grade_peak(self, peak: float, speed_mps: float) -> Grade:
        """The grade of a swing of this size both ways, about a static load that is not known."""
        swing, speed_kmh = Swing(0, peak, peak), speed_mps * KMH_PER_MPS
        return grade(
            swing, self.quantity, self.settings.severity, speed_kmh=speed_kmh, clipped=False
        )

    def make_event(
        self,
        rail: int,
        travel_m: tuple[float, float],
        graded: Grade,
        *,
        speed_mps: float | Floats,
        wheels_able: Mask,
        wheels_showing: Mask | None = None,
        **fields: Any,
    ) -> Event:
        """An event between two places of travel. Unless told, every able wheel showed it."""
        position_m, end_m = sorted(self.direction * place_m for place_m in travel_m)
        showing = wheels_able if wheels_showing is None else wheels_showing
        return Event(
            position_m=position_m,
            end_m=end_m,
            rail=self.arrangement.side(rail),
            unit=SIGNAL_UNITS[self.quantity],
            speed_kmh=float(speed_mps * KMH_PER_MPS),
            channels=self.name_wheels(rail, showing),
            blind_channels=self.name_wheels(rail, ~wheels_able),
            **graded._asdict(),
            **{"extent_m": travel_m[1] - travel_m[0], **fields},
        )
