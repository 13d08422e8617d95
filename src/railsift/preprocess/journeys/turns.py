"""The stops at which a train turned back, as the rail's own roughness shows them.

All signals here are over distance, with a cell for each quarter of a metre and NaN for a gap.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Complexes, Floats, Ints, Mask
from railsift.dsp.phase_correlation import equalise_slopes, phase_spectra

STEP_M = 0.25
_FRAME, _FRAMES = 240, 27
"""Frames of 60 m that overlap by half are compared, over the 840 m beside a stop. A poor speed
spoils longer ones."""
_MOST_POWER, _WANDER, _SAME_RAIL = 12.0, 3, 5.6
"""A frame's squared correlation counts up to this many times its mean, and its lag may wander
within this many cells. Two stretches are one rail if the best such path has this mean. Other
simulated rails reached 4.6, and the same rail with a speed a second late mostly over 7."""
_CLEAR_ORDER = 5.0
_RETURN_M = 100.0
SAME_STOP_M, _SAME_SHARE = 30.0, 0.02
"""Two passes stop within this of each other, and measure a length alike to this share."""


def describe_rail(signal: Floats, cell: int, way: int = 1) -> Complexes:
    """The phase spectra, by wheel and frame, of the track from `cell` on, or back from it."""
    cells = cell + way * np.arange(_FRAME * (_FRAMES + 1) // 2)
    values = signal.take(cells, axis=1, mode="clip").astype(float)
    valid = np.isfinite(values) & (cells >= 0) & (cells < signal.shape[1])
    slopes = equalise_slopes(np.nan_to_num(values), valid, STEP_M)
    frames = sliding_window_view(slopes, _FRAME, axis=1)[:, :: _FRAME // 2]
    return phase_spectra(frames, STEP_M).astype(np.complex64)


def is_same_rail(one: Complexes, others: Complexes) -> Mask:
    """For each of `others`, whether any of its wheels rode the rail that one of `one` did."""
    return np.asarray(_measure_likeness(one, others) > _SAME_RAIL)


def _measure_likeness(one: Complexes, others: Complexes) -> Floats:
    from scipy import fft, ndimage

    totals = np.zeros((len(others), len(one), len(one), _FRAME), np.float32)
    for frame in range(_FRAMES):
        power = np.abs(fft.ifft(others[:, :, None, frame] * one[:, frame].conj(), _FRAME)) ** 2
        totals = ndimage.maximum_filter1d(totals, _WANDER, mode="wrap")
        totals += np.minimum(power / (power.mean(axis=-1, keepdims=True) + 1e-20), _MOST_POWER)
    return np.asarray(totals.max(axis=(1, 2, 3)) / _FRAMES)


def find_axle_order(pair: Floats) -> int:
    """1 if the second of two wheels on a rail follows the first, -1 if it leads, or else 0."""
    frames = pair.shape[1] // (2 * _FRAME)
    values = pair[:, : frames * 2 * _FRAME].astype(float)
    if not frames:
        return 0
    slopes = equalise_slopes(np.nan_to_num(values), np.isfinite(values), STEP_M)
    first, second = phase_spectra(slopes.reshape(2, frames, -1), STEP_M)
    correlation = np.fft.irfft((second * first.conj()).sum(axis=0))
    # Wheels also agree at one instant, through their bogie or their wiring.
    behind, ahead = correlation[4:_FRAME].max(), correlation[_FRAME:-3].max()
    is_clear = max(behind, ahead) > max(_CLEAR_ORDER * correlation.std(), 2 * min(behind, ahead))
    return int(np.sign(behind - ahead)) if is_clear else 0


def find_mirrors(signal: Floats, stops: Sequence[int]) -> list[int]:
    """The stops after which the train runs back over the rail that it came by."""
    return [
        stop
        for stop in stops
        if is_same_rail(describe_rail(signal, stop, -1), describe_rail(signal, stop)[None])[0]
    ]


def find_returns(fixes: Floats, stops_m: Sequence[float]) -> Mask:
    """Whether the train left each stop the way it came, by rows of position and coordinates.

    The places 100 m before and after such a stop are close together, as they are in no curve.
    """
    is_return = np.zeros(len(stops_m), bool)
    for index, stop_m in enumerate(stops_m if fixes.shape[1] else ()):
        wanted_m = stop_m + _RETURN_M * np.array([-1, 0, 1])
        nearest = np.abs(fixes[0] - wanted_m[:, None]).argmin(axis=1)
        if (np.abs(fixes[0, nearest] - wanted_m) < _RETURN_M / 4).all():
            before, at, after = fixes[2, nearest] + 1j * fixes[1, nearest]
            is_return[index] = abs(after - before) < 0.6 * min(abs(at - before), abs(at - after))
    return is_return


def find_termini(signal: Floats, starts: Ints, dwells_s: Floats) -> list[int]:
    """Where a train that passes the same rail twice must have turned, in between.

    `starts` are the cells from which it set off, after standing for `dwells_s`. On a line of two
    tracks the termini are half a round trip apart, and the stops lie alike on both sides of them.
    """
    rails = np.array([describe_rail(signal, start) for start in starts])
    repeats = (
        (int(earlier[0]), later)
        for later in range(1, len(starts))
        if len(earlier := np.flatnonzero(is_same_rail(rails[later], rails[:later])))
    )
    first, again = next(repeats, (0, 0))
    if not again:
        return []
    places_m = starts * STEP_M
    half_m = (places_m[again] - places_m[first]) / 2
    slack_m = SAME_STOP_M + _SAME_SHARE * half_m

    def rate(pair: tuple[int, int]) -> tuple[bool, int, float]:
        one_m, other_m = places_m[list(pair)]
        between_m = places_m[pair[0] : pair[1]]
        off_m = np.abs(2 * other_m - between_m[:, None] - places_m).min(axis=1)
        unpaired = int((off_m > SAME_STOP_M + _SAME_SHARE * (other_m - between_m)).sum())
        return abs(other_m - one_m - half_m) < slack_m, -unpaired, dwells_s[list(pair)].sum()

    pairs = list(combinations(range(first, again), 2))
    termini = max(pairs, key=rate) if pairs else (first,)
    is_turn = np.any([is_same_rail(rails[terminus], rails) for terminus in termini], axis=0)
    return [int(start) for start in starts[1:][is_turn[1:]]]


def find_turns(
    signal: Floats, stops: Sequence[int], dwells_s: Sequence[float], known: Sequence[int] = ()
) -> list[int]:
    """The `known` turns, and those of the `stops` at which the rail shows one."""
    turns = sorted({*known, *find_mirrors(signal, stops)})
    dwell_s = dict(zip(stops, dwells_s, strict=True))
    for start, stop in pairwise([0, *turns, signal.shape[1]]):
        if inside := [own for own in stops if start < own < stop]:
            # The file, or a journey that is known, most likely begins at a terminus.
            dwells = np.array([np.inf, *(dwell_s[own] for own in inside)])
            turns += find_termini(signal, np.array([start, *inside]), dwells)
    return sorted(turns)
