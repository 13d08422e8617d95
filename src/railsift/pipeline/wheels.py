"""Wheel findings: a flat or polygonal wear, each told once for the whole run."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.findings import Finding
from railsift.detectors.contract import Turns
from railsift.detectors.matched.periods import BLOCK_M, SLEEPER_M
from railsift.pipeline.tiles import Tile

_FEWEST_BLOCKS = 8
_KEPT_BLOCKS = 4000
"""A median is taken over the last 100 km or so, which keeps memory flat."""
_LINE_BINS = 3
_POLYGON_OVER_RAIL = 10.0
"""A polygon's line holds this many times the power of all else in its third of an octave."""
_POLYGON_PER_M = (0.6, 15.0)


@dataclass(frozen=True)
class WheelEvidence:
    """One wheel over some blocks of track. Evidence adds up."""

    circumferences_m: Floats
    """The latest of those that `turning` blocks showed."""
    turning: int
    flats: Floats
    """Rows of position and peak, for the first and the latest blocks that had a flat."""
    log_power: Floats
    """The sum of `spectra` log spectra, in which only what lasts stands out."""
    spectra: int

    @property
    def shows_flat(self) -> bool:
        return len(self.flats) >= _FEWEST_BLOCKS

    def without(self, spans_m: Iterable[tuple[float, float]]) -> "WheelEvidence":
        """Less the blows in these spans of travel, which turned out to be the rail's."""
        flats = self.flats
        for start_m, stop_m in spans_m:
            flats = flats[(flats[:, 0] < start_m) | (flats[:, 0] > stop_m)]
        return replace(self, flats=flats)

    def __add__(self, other: "WheelEvidence") -> "WheelEvidence":
        flats = np.concatenate([self.flats, other.flats])
        return WheelEvidence(
            np.concatenate([self.circumferences_m, other.circumferences_m])[-_KEPT_BLOCKS:],
            self.turning + other.turning,
            np.concatenate([flats[:1], flats[1:][-_KEPT_BLOCKS:]]),
            self.log_power + other.log_power,
            self.spectra + other.spectra,
        )


def added_up(
    earlier: tuple[WheelEvidence, ...], later: tuple[WheelEvidence, ...]
) -> tuple[WheelEvidence, ...]:
    """For each wheel; `earlier` is empty before the first tile."""
    return tuple(a + b for a, b in zip(earlier, later, strict=True)) if earlier else later


def gather_evidence(turns: Turns, tile: Tile) -> WheelEvidence:
    """From the blocks that start in the tile's core."""
    blocks, rows = _blocks_of(tile)
    power = turns.power[rows, : round(2 * BLOCK_M * _POLYGON_PER_M[1] * 1.3)]
    power = power[~np.isnan(power[:, 0])]
    flats = np.column_stack([np.array(blocks) * BLOCK_M, turns.flat[rows]])
    circumferences_m = turns.circumference_m[rows]
    circumferences_m = circumferences_m[~np.isnan(circumferences_m)]
    return WheelEvidence(
        circumferences_m,
        len(circumferences_m),
        flats[~np.isnan(flats[:, 1])],
        np.log(power + np.float32(1e-30)).sum(axis=0, dtype=float),
        len(power),
    )


def blows_of(turns: Turns, tile: Tile) -> Floats:
    """For the same blocks, the peak of a blow that came once a turn, and that turn's length.

    The peak is zero where no blow came, and NaN where the block was masked.
    """
    rows = _blocks_of(tile)[1]
    peak = np.where(np.isnan(turns.power[rows, 0]), np.nan, np.nan_to_num(turns.flat[rows]))
    return np.column_stack([peak, turns.circumference_m[rows]])


def _blocks_of(tile: Tile) -> tuple[range, slice]:
    """Their numbers along the run, and their rows in the tile's `Turns`."""
    block = tile.profile.samples(BLOCK_M)
    first, stop = -(-tile.start // block), -(-tile.stop // block)
    origin = tile.profile.start // block
    return range(first, stop), slice(first - origin, stop - origin)


def wheel_findings(name: str, evidence: WheelEvidence, unit: str, direction: int) -> list[Finding]:
    turn_m = _circumference_m(evidence)
    if evidence.shows_flat:
        start_m, peak = direction * evidence.flats[0, 0], float(np.median(evidence.flats[:, 1]))
        every = f", every {turn_m:.2f} m" if turn_m else ""
        text = (
            f"{name} has a wheel flat: a blow of about {peak:.3g} {unit} once a turn{every}, "
            f"first seen near {start_m:,.0f} m."
        )
        figures = {
            "peak": peak,
            "circumference_m": turn_m,
            "first_seen_m": round(float(start_m), 1),
        }
        return [Finding("wheel flat", text, name, figures)]
    if evidence.spectra < _FEWEST_BLOCKS:
        return []
    line = _polygon(np.exp(evidence.log_power / evidence.spectra))
    if line is None:
        return []
    wavelength_m, amplitude = line
    order = round(turn_m / wavelength_m) if turn_m else None
    text = (
        f"{name} has polygonal wear: a wave of {1000 * wavelength_m:.0f} mm"
        f"{f' (order {order})' if order else ''} and about {amplitude:.3g} {unit} throughout."
    )
    figures = {"peak": amplitude, "wavelength_m": wavelength_m, "order": order}
    return [Finding("polygonal wear", text, name, figures)]


def _circumference_m(evidence: WheelEvidence) -> float | None:
    """The usual period, if most blocks agree on it."""
    if evidence.turning < max(evidence.spectra / 2, 1):
        return None
    usual_m = float(np.median(evidence.circumferences_m))
    return (
        usual_m if np.mean(np.abs(evidence.circumferences_m / usual_m - 1) < 0.02) > 0.7 else None
    )


def _polygon(power: Floats) -> tuple[float, float] | None:
    """The wavelength and amplitude of the largest lasting line that is not the sleepers'."""
    per_m = np.arange(len(power)) / (2 * BLOCK_M)
    tops = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    lines = []
    for top in tops[(per_m[tops] > _POLYGON_PER_M[0]) & (per_m[tops] < _POLYGON_PER_M[1])]:
        own = slice(top - _LINE_BINS, top + _LINE_BINS + 1)
        around = np.median(power[int(top / 1.3) : int(top * 1.3) + 1])
        above = np.maximum(power[own] - around, 0)
        if power[top] > 4 * around:
            # A mean of logs reads noise low by this factor, and a steady line not at all.
            rail = around * np.exp(np.euler_gamma) * top * (2 ** (1 / 6) - 2 ** (-1 / 6))
            lines.append((above.sum(), above @ per_m[own] / above.sum(), above.sum() / rail))
    sleepers = [line for line in lines if SLEEPER_M[0] < 1 / line[1] < SLEEPER_M[1]]
    pitch_per_m = max(sleepers)[1] if sleepers else np.inf
    for line_power, line_per_m, over_rail in sorted(lines, reverse=True):
        of_sleepers = any(abs(line_per_m / (n * pitch_per_m) - 1) < 0.01 for n in (1, 2, 3, 4))
        if over_rail > _POLYGON_OVER_RAIL and not of_sleepers:
            return float(1 / line_per_m), float(np.sqrt(2 * line_power))
    return None
