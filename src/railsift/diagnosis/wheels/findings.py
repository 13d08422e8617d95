"""Wheel findings: a flat, polygonal wear or hum that mimics it, each told once for the run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.findings import Finding
from railsift.diagnosis.wheels.periodic_impacts import core_blocks
from railsift.preprocess.periodic.averaging import Turns
from railsift.preprocess.periodic.periods import BLOCK_M, SLEEPER_M
from railsift.preprocess.tiles import Tile

_FEWEST_BLOCKS = 8
"""A finding needs this many blocks of evidence, which is about 200 m."""
_KEPT_BLOCKS = 4000
"""A median is taken over the last 100 km or so, which keeps memory flat."""
_LINE_BINS = 3
"""A spectral line spreads over this many bins to each side, through the window and the odometer."""
_POLYGON_OVER_RAIL = 10.0
"""A polygon's line holds this many times the power of all else in its third of an octave."""
_POLYGON_PER_M = (0.6, 15.0)
MAINS_HZ = (50 / 3, 100 / 3, *range(50, 351, 50), *range(60, 421, 60))
"""The public and the traction supplies, and their lowest harmonics."""
_MAINS_WITHIN = 0.015
"""The error of a worn wheel's odometer, and the drift of the supply."""
_STEADY_SPREAD = 0.03
"""Where the speed varies by a larger share than this, a fixed frequency makes no lasting line."""
_WHOLE_ORDER_WITHIN = 0.1
"""A wave on the wheel fits its circumference a whole number of times, to within this."""
_SAME_WAVE_WITHIN, _CORRUGATED_SHARE = 0.1, 0.25
"""Corrugation on less of the run than this share leaves no line in a mean of logarithms."""


@dataclass(frozen=True)
class WheelEvidence:
    """One wheel over some blocks of track. Evidence adds up."""

    circumferences_m: Floats
    """The latest of those that `turning` blocks showed."""
    turning: int
    flats: Floats
    """For the first and the latest blocks that had a flat: rows of position, peak, and whether
    the impacts may be the rail's."""
    log_power: Floats
    """The sum of `spectra` log spectra, in which only what lasts stands out."""
    spectra: int
    speed_moments: Floats = field(default_factory=lambda: np.zeros(2))
    """The sums of the speed and of its square, over the blocks of those spectra."""

    @property
    def shows_flat(self) -> bool:
        return len(self.flats) >= _FEWEST_BLOCKS

    def without(self, start_m: float, stop_m: float) -> "WheelEvidence":
        """The evidence less the impacts in this span of travel, which were the rail's."""
        places_m = self.flats[:, 0]
        return replace(self, flats=self.flats[(places_m < start_m) | (places_m > stop_m)])

    def __add__(self, other: "WheelEvidence") -> "WheelEvidence":
        flats = np.concatenate([self.flats, other.flats])
        return WheelEvidence(
            np.concatenate([self.circumferences_m, other.circumferences_m])[-_KEPT_BLOCKS:],
            self.turning + other.turning,
            np.concatenate([flats[:1], flats[1:][-_KEPT_BLOCKS:]]),
            self.log_power + other.log_power,
            self.spectra + other.spectra,
            self.speed_moments + other.speed_moments,
        )


def gather_evidence(turns: Turns, may_be_the_rail: Mask, tile: Tile) -> WheelEvidence:
    """From the blocks that start in the tile's core."""
    (blocks, rows), signal = core_blocks(tile), tile.signal
    power = turns.power[rows, : round(2 * BLOCK_M * _POLYGON_PER_M[1] * 1.3)]
    able = ~np.isnan(power[:, 0])
    starts = np.array(blocks, int)[able] * signal.samples(BLOCK_M) - signal.start
    speeds_mps = signal.speed_mps[starts].astype(float)
    flats = np.column_stack([np.array(blocks) * BLOCK_M, turns.flat[rows], may_be_the_rail])
    circumferences_m = turns.circumference_m[rows]
    circumferences_m = circumferences_m[~np.isnan(circumferences_m)]
    return WheelEvidence(
        circumferences_m,
        len(circumferences_m),
        flats[~np.isnan(flats[:, 1])],
        np.log(power[able] + np.float32(1e-30)).sum(axis=0, dtype=float),
        len(starts),
        np.array([speeds_mps.sum(), speeds_mps @ speeds_mps]),
    )


def diagnose_wheel(
    name: str,
    evidence: WheelEvidence,
    unit: str,
    direction: int,
    corrugation: Sequence[tuple[float, float]],
) -> list[Finding]:
    """`corrugation` has the wavelength and the length of each stretch on the wheel's rail."""
    if evidence.shows_flat:
        return [_flat_finding(name, evidence, unit, direction)]
    if evidence.spectra < _FEWEST_BLOCKS:
        return []
    lines = list(_lasting_lines(np.exp(evidence.log_power / evidence.spectra)))
    if _circumference_m(evidence) is None:
        # A line may then be in the rail, where the highest wave matters and not the loudest.
        lines.sort(key=lambda line: -line[1] * line[0] ** 2)
    # Hum may be stronger than the wear, so each kind is told by its own strongest line.
    findings: dict[str, Finding] = {}
    for wavelength_m, amplitude in lines:
        finding = _line_finding(name, evidence, wavelength_m, amplitude, unit)
        if finding.kind == "mains hum" or not _is_corrugation(wavelength_m, evidence, corrugation):
            findings.setdefault(finding.kind, finding)
    return list(findings.values())


def _is_corrugation(
    wavelength_m: float, evidence: WheelEvidence, corrugation: Sequence[tuple[float, float]]
) -> bool:
    """Whether this line, or the wave whose harmonic it is, lay in the rail over much of the run."""
    length_m = 0.0
    for rails_m, extent_m in corrugation:
        order = rails_m / wavelength_m
        length_m += extent_m * (abs(order / max(round(order), 1) - 1) < _SAME_WAVE_WITHIN)
    return length_m > _CORRUGATED_SHARE * evidence.spectra * BLOCK_M


def _flat_finding(name: str, evidence: WheelEvidence, unit: str, direction: int) -> Finding:
    places_m, peaks, may_be_the_rail = evidence.flats.T
    turn_m, peak = _circumference_m(evidence), float(np.median(peaks))
    first_m = round(float(direction * places_m[0]), 1)
    figures = {"peak": peak, "circumference_m": turn_m, "first_seen_m": first_m}
    every = f", every {turn_m:.2f} m" if turn_m else ""
    impacts = f"an impact of about {peak:.3g} {unit} once a turn{every}"
    unsure_m = places_m[may_be_the_rail > 0]
    if len(unsure_m) < _FEWEST_BLOCKS:
        text = f"{name} has a wheel flat: {impacts}, first seen near {first_m:,.0f} m."
        return Finding("wheel flat", text, name, figures)
    ends_m = direction * np.array([unsure_m[0], unsure_m[-1] + BLOCK_M])
    start_m, end_m = sorted((ends_m + 0.0).round(1).tolist())
    text = (
        f"{name} has a wheel flat, or its rail has defects at that spacing from {start_m:,.0f} to "
        f"{end_m:,.0f} m: {impacts}, and no second wheel on the rail shows that they are this "
        "wheel's own. Events there may also be its harder impacts. Inspect the wheel, and if it is "
        "sound, that track."
    )
    figures |= {"start_m": start_m, "end_m": end_m}
    return Finding("wheel flat", text, name, figures, doubt=True)


def _line_finding(
    name: str, evidence: WheelEvidence, wavelength_m: float, amplitude: float, unit: str
) -> Finding:
    """Wear fits the circumference a whole number of times, while hum keeps the mains' frequency."""
    turn_m, mains_hz = _circumference_m(evidence), _mains_hz(evidence, wavelength_m)
    order = round(turn_m / wavelength_m) if turn_m else None
    misfits = bool(turn_m and abs(turn_m / wavelength_m - (order or 0)) > _WHOLE_ORDER_WITHIN)
    size = f"about {amplitude:.3g} {unit} throughout"
    if mains_hz and misfits:
        text = f"{name} picks up mains hum: {mains_hz:.3g} Hz and {size}. Check its earthing."
        return Finding("mains hum", text, name, {"peak": amplitude, "frequency_hz": mains_hz})
    wave = f"a wave of {1000 * wavelength_m:.0f} mm{f' (order {order})' if order else ''}"
    figures = {"peak": amplitude, "wavelength_m": wavelength_m, "order": order}
    no_speed = np.isnan(evidence.speed_moments[0])
    if not mains_hz and turn_m is None:
        text = (
            f"{name} has polygonal wear, or its rail is evenly corrugated: {wave} and {size}. The "
            "wheel's circumference does not show. Inspect the wheel, and if it is round, the rail."
        )
        return Finding("polygonal wear", text, name, figures, doubt=True)
    if not mains_hz and not (no_speed and misfits):
        text = f"{name} has polygonal wear: {wave} and {size}."
        return Finding("polygonal wear", text, name, figures)
    hum = f"mains hum of {mains_hz:.3g} Hz" if mains_hz else "mains hum"
    text = (
        f"{name} has polygonal wear or picks up {hum}: {wave} and {size}. At a steady speed the "
        "two look alike; a run at another speed tells them apart."
    )
    return Finding("polygonal wear", text, name, figures, doubt=True)


def _mains_hz(evidence: WheelEvidence, wavelength_m: float) -> float | None:
    """The frequency of the mains that would draw this wave, if the speed was steady enough."""
    speed_mps, mean_square = evidence.speed_moments / evidence.spectra
    if not mean_square < (1 + _STEADY_SPREAD**2) * speed_mps**2:
        return None
    hertz = speed_mps / wavelength_m
    nearest_hz = min(MAINS_HZ, key=lambda mains_hz: abs(mains_hz / hertz - 1))
    return float(nearest_hz) if abs(nearest_hz / hertz - 1) < _MAINS_WITHIN else None


def _circumference_m(evidence: WheelEvidence) -> float | None:
    """The usual period, if most blocks agree on it."""
    if evidence.turning < max(evidence.spectra / 2, 1):
        return None
    usual_m = float(np.median(evidence.circumferences_m))
    return (
        usual_m if np.mean(np.abs(evidence.circumferences_m / usual_m - 1) < 0.02) > 0.7 else None
    )


def _lasting_lines(power: Floats) -> Iterator[tuple[float, float]]:
    """The wavelength and amplitude of each line that is not the sleepers', the largest first."""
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
            yield float(1 / line_per_m), float(np.sqrt(2 * line_power))
