"""The FFT of many rows, sixteen at a time, with one row in each SIMD lane.

It is the Cooley-Tukey algorithm with decimation in time, in place. The input is stored in
digit-reversed order. Each pass then joins `radix` adjacent transforms of length `span` into one:

    X[j + t span] = sum over r < radix of w^(r (j + t span)) X_r[j],

where w is the root of unity of the joined length.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints
from railsift.core.kernels import folder_kernel, subroutine
from railsift.dsp.fft.lanes import LANES, load, scale_parts, store, swap_parts, transpose

_CACHED_VALUES = 256
"""This many values take 32 kB. A part of that size gets all its passes while it is in the cache."""


class Plan(NamedTuple):
    """The tables for a transform of n complex numbers."""

    roots: Complexes
    """The n powers of its root of unity."""
    places: Ints
    """Where each input number is stored. The extra one of a real signal's spectrum stays last."""
    passes: Ints
    """Each row has a pass's radix and span, and the start and stop of the part that it joins."""
    pairing: Complexes
    """The factors of `_pair_bins`."""


@cache
def make_plan(size: int, sign: int) -> Plan:
    """Plan a forward (`sign` -1) or backward (1) transform, whose size has only factors 2 and 5."""
    places, span = np.zeros(1, np.int64), 1
    passes: list[tuple[int, int, int, int]] = []
    while span < size:
        radix = next((radix for radix in (5, 4, 2) if size // span % radix == 0), None)
        if radix is None:
            raise ValueError(f"{size} has a factor other than 2 and 5")
        places = (places[:, None] + span * np.arange(radix)).ravel()
        if span * radix > _CACHED_VALUES:  # Finish each part before the next one is begun.
            starts = range(0, span * radix, span)
            passes = [(r, s, at + a, at + b) for at in starts for r, s, a, b in passes]
        else:
            passes = [(r, s, 0, span * radix) for r, s, _, _ in passes]
        passes.append((radix, span, 0, span * radix))
        span *= radix
    half_steps = np.exp(sign * 1j * np.pi * np.arange(2 * size) / size)
    pairing = (1 + sign * 1j * half_steps[: size // 2 + 1]) / 2
    roots = half_steps[::2].astype(np.complex64)
    return Plan(roots, np.append(places, size), np.array(passes), pairing.astype(np.complex64))


@folder_kernel
def transform_rows(source: Floats, hop: int, weights: Floats, plan: Plan, out: Floats) -> None:
    """Fill each row of `out` with the transform of a row of `source` times the `weights`.

    Row `i` starts at `source[i * hop]`. Both sides hold real and imaginary parts by turns. A real
    signal of 2 n samples is transformed as n complex ones, and the side that holds its spectrum has
    n + 1 bins.
    """
    size, (rows, width) = len(plan.roots), out.shape
    room = np.empty(2 * LANES * (size + 1) + LANES * (LANES + 1), np.float32)
    aligned = -(np.intp(room.ctypes.data) // 4) % LANES
    block, values, target = room[aligned:], room[aligned + LANES * LANES :], out.reshape(out.size)
    for first in range(0, rows, LANES):
        last = rows - 1 - first
        for start in range(0, len(weights), LANES):
            # A last block that would reach past the row's end overlaps the one before it instead.
            column = min(start, len(weights) - LANES)
            transpose(source, (first * hop + column, hop, last), block, (0, LANES, LANES))
            for i in range(LANES // 2):
                k = np.uint64(column // 2 + i)
                real, imaginary = weights[k + k], weights[k + k + np.uint64(1)]
                store(values, plan.places[k], scale_parts(load(block, i), real, imaginary))
        if len(weights) > 2 * size:
            _pair_bins(values, plan.pairing, plan.places, True)
        for row in range(len(plan.passes)):
            _run_pass(values, plan.roots, plan.passes[row])
        if width > 2 * size:
            store(values, size, load(values, 0))
            _pair_bins(values, plan.pairing, plan.places, False)
        for start in range(0, width, LANES):
            column = min(start, width - LANES)
            into = first * width + column, width, last
            transpose(values, (column * LANES, LANES, LANES), target, into)


@subroutine
def _rotate(value: Any, factor: np.complex64) -> Any:
    """Multiply every lane by one complex number."""
    across = scale_parts(swap_parts(value), -factor.imag, factor.imag)
    return scale_parts(value, factor.real, factor.real) + across


@subroutine
def _pair_bins(values: Floats, pairing: Complexes, places: Ints, is_reordered: bool) -> None:
    """Turn the spectrum Z of a real signal taken as complex into its own spectrum X, or back:

    X[k] = conj(Z[n - k]) + d,  X[n - k] = conj(Z[k] - d),  d = pairing[k] (Z[k] - conj(Z[n - k]))
    """
    for k in range(len(pairing)):
        low, high = k, len(places) - 1 - k
        if is_reordered:
            low, high = places[low], places[high]
        own, mirrored = load(values, low), scale_parts(load(values, high), 1, -1)
        change = _rotate(own - mirrored, pairing[k])
        store(values, high, scale_parts(own - change, 1, -1))
        store(values, low, mirrored + change)


@subroutine
def _run_pass(values: Floats, roots: Complexes, row: Ints) -> None:
    radix, span = row[0], row[1]
    step = len(roots) // (radix * span)
    # These are the root of unity of the radix and its square, which only radix 5 needs.
    one, two = roots[step * span], roots[2 * step * span % len(roots)]
    for start in range(row[2], row[3], radix * span):
        for j in range(span):
            i, power = start + j, np.uint64(j * step)
            a, b = load(values, i), _rotate(load(values, i + span), roots[power])
            if radix == 2:
                store(values, i, a + b)
                store(values, i + span, a - b)
                continue
            c = _rotate(load(values, i + 2 * span), roots[np.uint64(2) * power])
            d = _rotate(load(values, i + 3 * span), roots[np.uint64(3) * power])
            if radix == 4:
                odd = scale_parts(swap_parts(b - d), -one.imag, one.imag)
                store(values, i, (a + c) + (b + d))
                store(values, i + span, (a - c) + odd)
                store(values, i + 2 * span, (a + c) - (b + d))
                store(values, i + 3 * span, (a - c) - odd)
                continue
            e = _rotate(load(values, i + 4 * span), roots[np.uint64(4) * power])
            store(values, i, a + (b + e) + (c + d))
            # Outputs t and 5 - t share their cosine terms, and their sine terms differ in sign.
            for t, outer, inner in ((1, one, two), (2, two, one.conjugate())):
                even = a + scale_parts(b + e, outer.real, outer.real)
                even = even + scale_parts(c + d, inner.real, inner.real)
                odd = scale_parts(swap_parts(b - e), -outer.imag, outer.imag)
                odd = odd + scale_parts(swap_parts(c - d), -inner.imag, inner.imag)
                store(values, i + t * span, even + odd)
                store(values, i + (5 - t) * span, even - odd)
