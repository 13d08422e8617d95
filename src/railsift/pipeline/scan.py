"""The pure step: one tile in, all that later steps need to know of it out."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.core.recording import Quantity
from railsift.core.settings import Settings
from railsift.detectors.contract import Detector
from railsift.diagnosis import kinds, traces
from railsift.diagnosis.impacts import candidates
from railsift.diagnosis.impacts import patterns as impacts
from railsift.diagnosis.impacts.candidates import Aligned, Candidates, find_candidates
from railsift.diagnosis.loads import cells as load_cells
from railsift.diagnosis.loads.cells import LoadCells, measure_loads
from railsift.diagnosis.roughness import levels as roughness
from railsift.diagnosis.traces import Trace
from railsift.diagnosis.wheels.blows import may_be_the_rail, rail_blows
from railsift.diagnosis.wheels.findings import WheelEvidence, gather_evidence
from railsift.dsp import peaks
from railsift.preprocess.arrangement import Arrangement
from railsift.preprocess.periodic import separate_periodic
from railsift.preprocess.periodic.averaging import Turns
from railsift.preprocess.tiles import Tile

OVERVIEW_M = 10.0


@dataclass(frozen=True)
class TileScan:
    """What a scan saw in one core. Indices count grid samples along the track."""

    start: int
    stop: int
    ends_segment: bool
    """Whether a halt or the end of the run comes next."""
    candidates: tuple[Candidates, ...]
    """For each rail."""
    wheel_maxima: Floats
    """Rows of index and score for the local maxima of each wheel on its own."""
    samples_by_wheels: Ints
    """The samples of rail that were assessed by none, one, two ... wheels."""
    gaps: list[tuple[int, int, int, Flag]]
    """Channel, start, stop and cause of each stretch not assessed, by the leading axle's index."""
    overview: Floats
    """Rows of bin number, speed, then each channel's lowest and each channel's highest value."""
    first_cell: int
    band_levels_db: Floats | None
    cell_speeds_mps: Floats
    cell_spacings_m: Floats
    """How far apart the recorded samples lay."""
    cell_kurtosis: Floats
    """By channel and cell; empty where there are no band levels."""
    wheels: tuple[WheelEvidence, ...]
    blows: tuple[Floats, ...]
    """For each rail, the `rail_blows` of the blocks that start in the core; empty like `wheels`."""
    loads: tuple[LoadCells, ...]
    """For each rail, if the signal is a force."""
    traces: tuple[Trace, ...]
    """For each rail, if the scanner is `traced`."""

    @property
    def rail_samples(self) -> int:
        """Those that some wheel assessed, summed over the rails."""
        return int(self.samples_by_wheels[1:].sum())


@dataclass(frozen=True)
class Scanner:
    detector: Detector
    settings: Settings
    arrangement: Arrangement
    quantity: Quantity
    traced: bool = False
    """Whether sightings keep what a line needs to compare runs."""

    @property
    def step_m(self) -> float:
        return self.settings.step_m(self.quantity)

    def samples(self, metres: float) -> int:
        return round(metres / self.step_m)

    @property
    def halo(self) -> tuple[int, int]:
        """Samples behind and ahead of a core."""
        reaches = [self.detector.reach_m, kinds.REACH_M, *[traces.REACH_M] * self.traced]
        reaches.append((impacts.REACH_M, max(impacts.REACH_M, load_cells.AHEAD_M)))
        behind_m, ahead_m = map(max, *reaches)
        own_m = candidates.reach_m(self.settings) + 2 * self.step_m
        train = max(self.arrangement.behind)
        return self.samples(behind_m + own_m) + train, self.samples(ahead_m + own_m) + train

    def scan(self, tile: Tile) -> TileScan:
        signal, behind = tile.signal, self.arrangement.behind
        rails = [list(wheels) for wheels in self.arrangement.rails]
        score_by_instant = self.detector.score(signal)
        turns: tuple[Turns, ...] = ()
        values = signal.values
        if self.detector.subtracts_repeats:
            separation = signal.derive(separate_periodic)
            turns = tuple(wheel.turns for wheel in separation.wheels)
            values = separation.subtract_flats()
        values, flags = self._aligned(values, 0), self._aligned(signal.flags, Flag.EDGE)
        track = replace(signal, values=values, flags=flags)
        recorded = replace(track, values=self._aligned(signal.values, 0))
        score = self._aligned(score_by_instant, np.nan)
        aligned = Aligned(track, score, score_by_instant, behind, recorded.values)
        assessed = ~np.isnan(aligned.score)
        reported = slice(tile.core.start - tile.after_halt * max(behind), tile.core.stop)

        cell = self.samples(roughness.CELL_M)
        cells = range(-(-tile.start // cell), -(-tile.stop // cell))
        levels_db, kurtosis = None, np.empty((0, 0), np.float32)
        if turns:
            levels_db = roughness.band_levels_db(recorded, cells.start, cells.stop)
            kurtosis = roughness.slope_kurtosis(recorded, cells.start, cells.stop)
        centres = np.array(cells, int) * cell - signal.start
        evidence, blows = _wheels_and_blows(turns, aligned, rails, tile)

        return TileScan(
            start=tile.start,
            stop=tile.stop,
            ends_segment=bool(signal.flags[0, tile.core.stop] == Flag.EDGE),
            candidates=tuple(
                find_candidates(
                    aligned, wheels, reported, self.detector, self.settings, self.quantity
                )
                for wheels in rails
            ),
            wheel_maxima=self._wheel_maxima(aligned.score, tile),
            samples_by_wheels=_samples_by_wheels(assessed[:, tile.core], rails),
            gaps=_gaps(score_by_instant, tile),
            overview=_overview(signal.between(tile.start, tile.stop)),
            first_cell=cells.start,
            band_levels_db=levels_db,
            cell_speeds_mps=signal.speed_mps[centres],
            cell_spacings_m=signal.spacing_m[centres],
            cell_kurtosis=kurtosis,
            wheels=evidence,
            blows=blows,
            loads=tuple(
                measure_loads(recorded, wheels, reported)
                for wheels in rails
                if self.quantity == "force"
            ),
            traces=tuple(
                traces.trace(track, assessed, wheels, tile.start, tile.stop)
                for wheels in rails
                if self.traced
            ),
        )

    def _aligned(self, rows: NDArray[Any], beyond: float) -> NDArray[Any]:
        """From the leading axle's grid to the track's: a trailing wheel meets each place later."""
        if not any(self.arrangement.behind):
            return rows
        aligned = np.empty_like(rows)
        for row, source, behind in zip(aligned, rows, self.arrangement.behind, strict=True):
            row[: len(row) - behind], row[len(row) - behind :] = source[behind:], beyond
        return aligned

    def _wheel_maxima(self, score: Floats, tile: Tile) -> Floats:
        radius, found = self.samples(self.settings.radius_m), []
        for row in score:
            places = peaks.local_maxima(row, tile.core.start, tile.core.stop, radius)
            found.append(np.column_stack([places + tile.signal.start, row[places]]))
        return np.concatenate(found).astype(np.float32)


def _wheels_and_blows(
    turns: tuple[Turns, ...], aligned: Aligned, rails: list[list[int]], tile: Tile
) -> tuple[tuple[WheelEvidence, ...], tuple[Floats, ...]]:
    """The evidence on each wheel, and the blows on each rail."""
    evidence: dict[int, WheelEvidence] = {}
    blows = []
    for wheels in rails if turns else []:
        own = [turns[wheel] for wheel in wheels]
        subtracted = [aligned.recorded[wheel] - aligned.track.values[wheel] for wheel in wheels]
        blows.append(rail_blows(own, subtracted, tile))
        unsure = may_be_the_rail(own, blows[-1], tile)
        evidence |= {wheel: gather_evidence(turns[wheel], unsure, tile) for wheel in wheels}
    return tuple(evidence[wheel] for wheel in sorted(evidence)), tuple(blows)


def _samples_by_wheels(assessed: Mask, rails: list[list[int]]) -> Ints:
    samples = np.zeros(len(assessed) + 1, int)
    for wheels in rails:
        able = assessed[wheels].sum(axis=0, dtype=np.uint8)
        samples[: len(wheels) + 1] += [np.count_nonzero(able == n) for n in range(len(wheels) + 1)]
    return samples


def _gaps(score: Floats, tile: Tile) -> list[tuple[int, int, int, Flag]]:
    """A gap is wider than its masked samples, so each part takes the cause of the nearest one."""
    gaps, origin = [], tile.signal.start
    for channel, flags in enumerate(tile.signal.flags):
        spans = peaks.true_spans(np.isnan(score[channel, tile.core])) + tile.core.start
        if len(spans) == 0:
            continue
        masked = np.flatnonzero(flags >= Flag.MISSING.value)
        for start, stop in spans:
            after = np.minimum(np.searchsorted(masked, np.arange(start, stop)), len(masked) - 1)
            near = np.stack([masked[np.maximum(after - 1, 0)], masked[after]])
            nearest = np.abs(near - np.arange(start, stop)).argmin(axis=0)
            causes = flags[np.choose(nearest, near)]
            edges = [0, *(np.flatnonzero(np.diff(causes)) + 1), len(causes)]
            gaps += [
                (channel, int(origin + start + a), int(origin + start + b), Flag(causes[a]))
                for a, b in pairwise(edges)
            ]
    return gaps


def _overview(core: DistanceSignal) -> Floats:
    size = round(OVERVIEW_M / core.step_m)
    bins = np.arange(core.start // size, -(-core.stop // size))
    firsts = np.maximum(bins * size - core.start, 0)
    values = np.where(core.valid, core.values, np.float32(np.nan))
    lows, highs = (extreme.reduceat(values, firsts, axis=1) for extreme in (np.fmin, np.fmax))
    return np.column_stack([bins.astype(np.float32), core.speed_mps[firsts], *lows, *highs])
