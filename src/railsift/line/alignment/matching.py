"""Align a run to the line's reference, by the rail's roughness, which every run feels alike.

The run is cut into windows. The match of a window x with the reference y at lag k is the squared
normalised cross-correlation

    C(k) = |sum x[n] y[n + k]|^2 / (sum x[n]^2 / 2 * sum |y[n + k]|^2),

where y is the analytic signal, so that C does not depend on the sensor's phase. On unrelated rail,
C is about exponential with mean 1 / N, for N independent values in a window. The largest of K lags
is then about ln(K) / N, so a window "locks" where N C > ln(K) + a margin.

Acquisition seeks one window on the whole line, in both directions. Tracking then seeks each next
window near the place that its neighbour predicts. The locks become the knots of an `Alignment`.
Where they show that the odometer wavers, `bending` refines it.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy import fft

from railsift.core.arrays import Complexes, Floats, Mask
from railsift.diagnosis.traces import TEXTURE_A_METRE
from railsift.line.alignment import Alignment, bending, orient_rail
from railsift.line.store.strips import Strip, split_cells

# Lengths are in cells of texture. Where a value's comment gives no derivation, none is recorded;
# benchmarks/line.py measures the accuracy that they reach together.
_WINDOW = 64 * TEXTURE_A_METRE
_INDEPENDENT_VALUES = 64
"""N above: a window of 64 m holds about this many independent values."""
_LOCK_MARGIN = 5.0
"""The margin above. It lets a window lock by chance with a probability of about exp(-5), 0.7%."""
_CLIP = 3.0
"""Texture is clipped at this many standard deviations. Any two impacts look alike, so a single
large one could otherwise make a match."""
_BAND_PER_M = (0.25, 1.9)
"""Wavelengths of 4 to 0.53 m. The texture's Nyquist limit is 2 cycles a metre."""
_FILTER_REACH = 500 * TEXTURE_A_METRE
"""The overlap of the pieces in which a long texture is filtered, which hides their edges."""
_MOST_DIRECT_LAGS = 1000
"""Beyond this many lags, correlation uses the FFT."""
_PROBES = 40
"""So many windows are sought on the whole line before the run is refused."""
_PROBE_SCALES = (1.0, 0.993, 1.007, 1.0, 0.986, 1.014, 0.978, 1.022)
"""The odometer's error is unknown, so successive probes assume these scales in turn."""
_FINER_SCALES = np.linspace(0.988, 1.012, 13)
"""The factors by which the scale of a successful probe is refined."""
_DRIFT = 0.03
"""The largest odometer error that tracking allows for."""
_SLACK = 2 * TEXTURE_A_METRE
"""A window is sought this near its predicted place. Each miss in a row makes it four times more."""
_WIDEST = 1000 * TEXTURE_A_METRE
"""The widest such search, and so the longest odometer slip that can be followed."""
_SLOPE_GAIN = 0.2
"""The weight of each new lock in the running estimate of the odometer's scale."""
_LEAST_COVER = 0.8
"""The share of a window in which both the run and the reference must have signal."""
_FEWEST_LOCKS = 3
"""One or two locks may be chance, so an alignment needs this many."""
_DOUBTFUL_WINDOWS = 5
"""So many misses in a row make a span unmatched. Fewer are bridged."""
_SLIP, _SLIP_SHARE = 2 * TEXTURE_A_METRE, 0.003
"""The odometer slipped if two locks disagree by this length plus this share of their distance."""
_AROUND_SLIP = 4 * TEXTURE_A_METRE
"""A slip cannot be placed exactly, so this much track on each side counts as unmatched."""
_STEADY_MATCH = 0.95
"""With a sound odometer, at least this share of the windows lock."""
_MOST_GUESSES, _LONGEST_GUESSED = 6, 10_000 * TEXTURE_A_METRE
"""If no probe can be followed, so many are bent. A longer run has steady stretches that lock."""


def align(run: Mapping[str, Strip], reference: Mapping[str, Strip]) -> Alignment | None:
    """Align a run's textures to the reference's, by rail. None if no part of it is on the line."""
    matcher = _Matcher(run, reference)
    guesses: list[Alignment] = []
    for probe, window in enumerate(matcher.choose_probes()):
        scale = _PROBE_SCALES[probe % len(_PROBE_SCALES)]
        rails, slope, place = matcher.search(window, scale)
        if rails and (alignment := matcher.follow(rails, window, place, slope)):
            is_wavering = _is_wavering(alignment)
            return (is_wavering and _bend(run, reference, alignment)) or alignment
        if rails and len(guesses) < _MOST_GUESSES:
            guesses.append(matcher.extend(rails, window, place, np.sign(slope)))
    # An odometer may waver so much that no three windows lock.
    is_short = matcher.length <= _LONGEST_GUESSED
    return next(filter(None, (_bend(run, reference, own) for own in guesses if is_short)), None)


def _is_wavering(alignment: Alignment) -> bool:
    """Whether windows failed, or locked at scales that differ by more than their rounding."""
    slopes = np.diff(alignment.line_m) / np.diff(alignment.travel_m)
    strays = np.abs(slopes - alignment.scale) > 1.5 / _WINDOW
    return bool(alignment.match < _STEADY_MATCH or strays.sum() > 1 + len(slopes) // 50)


def _bend(
    run: Mapping[str, Strip], line: Mapping[str, Strip], guess: Alignment
) -> Alignment | None:
    """Refine an alignment by `bending`, which works in cells and in the line's direction."""
    way, strip = guess.direction, next(iter(run.values()))
    zero = strip.first if way > 0 else strip.stop
    first, stop = min(own.first for own in line.values()), max(own.stop for own in line.values())

    def analyse(texture: Floats) -> Complexes:
        return analytic_texture(texture, bending.BAND_PER_M) * ~np.isnan(texture)

    pairs = [
        (analyse(run[run_rail].values[::way]), analyse(line[rail].at(np.arange(first, stop))))
        for run_rail, rail in guess.rails.items()
        if rail in line
    ]
    run_cells = way * (guess.travel_m * TEXTURE_A_METRE - zero)
    line_cells = guess.line_m * TEXTURE_A_METRE - first
    in_cells = Alignment(run_cells[::way], line_cells[::way], guess.rails, guess.match)
    if (bent := bending.bend(pairs, in_cells)) is None or bent is in_cells:
        return bent and guess
    travel_m, spans_m = (
        (zero + way * np.array(cells)) / TEXTURE_A_METRE
        for cells in (bent.travel_m, bent.unmatched_m)
    )
    spans = tuple(sorted((min(span), max(span)) for span in spans_m.tolist()))
    line_m = (first + bent.line_m) / TEXTURE_A_METRE
    return Alignment(travel_m[::way], line_m[::way], guess.rails, bent.match, spans)


def _list_rail_pairings(run: set[str], line: set[str], direction: int) -> Iterator[dict[str, str]]:
    """Each way in which the run's rails could be the line's, the labelled one first."""
    labelled = {rail: orient_rail(rail, direction) for rail in run}
    yield labelled
    if run == {"left", "right"}:  # A vehicle that runs backwards has its rails swapped.
        yield {rail: orient_rail(rail, -direction) for rail in run}
    if run == {"unknown"}:
        yield from ({"unknown": rail} for rail in sorted(line - run))
    elif line == {"unknown"}:
        yield from (labelled | {rail: "unknown"} for rail in sorted(run))


class _Matcher:
    """Correlates one run with one reference.

    A place is the cell of the reference at which a window starts. A slope is the number of cells of
    line for each cell of the run, which is negative for a run in the other direction.
    """

    def __init__(self, run: Mapping[str, Strip], reference: Mapping[str, Strip]) -> None:
        self._run_first = next(iter(run.values())).first
        self._run = {
            rail: analytic_texture(strip.values).real.copy() for rail, strip in run.items()
        }
        self._run_assessed = {rail: ~np.isnan(strip.values) for rail, strip in run.items()}
        self.length = len(next(iter(self._run.values())))
        self._line_first = min(strip.first for strip in reference.values()) - _WINDOW
        line_stop = max(strip.stop for strip in reference.values()) + _WINDOW
        self._lags = line_stop - self._line_first - _WINDOW + 1
        self._line, self._energy, self._known = {}, {}, {}
        for rail, strip in reference.items():
            margins = strip.first - self._line_first, line_stop - strip.stop
            texture = np.pad(strip.values, margins, constant_values=np.nan)
            self._line[rail] = analytic_texture(texture)
            self._energy[rail] = _sum_windows(np.abs(self._line[rail]) ** 2)
            self._known[rail] = _sum_windows(~np.isnan(texture)) > _LEAST_COVER * _WINDOW

    def choose_probes(self) -> list[int]:
        """Windows that have signal, in a golden-ratio order, which spreads them evenly."""
        whole = self.length // _WINDOW
        assessed = np.any(list(self._run_assessed.values()), axis=0)[: whole * _WINDOW]
        usable = np.flatnonzero(assessed.reshape(whole, _WINDOW).all(axis=1))
        spread = (0.5 + np.arange(_PROBES) * (np.sqrt(5) - 1) / 2) % 1
        return list(usable[(spread * len(usable)).astype(int)]) if len(usable) else []

    def search(self, window: int, scale: float) -> tuple[dict[str, str], float, int]:
        """Acquisition: the rails, slope and place of the best match; no rails if there is none."""
        best: tuple[float, dict[str, str], float, int] = (0.0, {}, scale, 0)
        for direction in (1, -1):
            for rails in _list_rail_pairings(set(self._run), set(self._line), direction):
                for lags in split_cells(0, self._lags):
                    coherence, count = self._correlate_window(
                        rails, window, direction * scale, lags
                    )
                    if count and (significance := coherence.max() * count) > best[0]:
                        best = (
                            significance,
                            rails,
                            direction * scale,
                            lags.start + int(coherence.argmax()),
                        )
        return best[1:] if best[0] * _INDEPENDENT_VALUES > np.log(self._lags) else ({}, scale, 0)

    def follow(
        self, rails: dict[str, str], anchor: int, place: int, slope: float
    ) -> Alignment | None:
        """Tracking: from the window `anchor`, found at `place`, lock the others both ways."""
        near = slice(max(place - _SLACK, 0), min(place + _SLACK + 1, self._lags))
        slope = max(
            slope * _FINER_SCALES,
            key=lambda s: self._correlate_window(rails, anchor, s, near)[0].max(),
        )
        places = np.full(self.length // _WINDOW, np.nan)
        tested = np.zeros(len(places), bool)
        places[anchor], tested[anchor] = place, True

        def lock(window: int, known: int, slope: float, slack: int) -> bool:
            """Seek a window where the locked window `known` predicts it, and record its place."""
            apart = (window - known) * _WINDOW
            expected = round(places[known] + slope * apart)
            if not any(self._has_reference(rail, expected) for rail in rails.values()):
                return False
            reach = min(slack + round(_DRIFT * abs(apart)), _WIDEST)
            lags = slice(max(expected - reach, 0), min(expected + reach + 1, self._lags))
            coherence, count = self._correlate_window(rails, window, slope, lags)
            tested[window] = count > 0
            if locked := bool(
                coherence.max() * _INDEPENDENT_VALUES > np.log(len(coherence)) + _LOCK_MARGIN
            ):
                places[window] = lags.start + coherence.argmax()
            return locked

        for onward_step, end in ((1, len(places)), (-1, -1)):
            last, misses, local_slope = anchor, 0, slope
            for window in range(anchor + onward_step, end, onward_step):
                if lock(window, last, local_slope, _SLACK * 4**misses):
                    step = (places[window] - places[last]) / (window - last) / _WINDOW
                    if abs(step - local_slope) < _DRIFT:
                        local_slope += _SLOPE_GAIN * (step - local_slope)
                    # After a slip, the windows just missed are sought again from this side.
                    for missed in range(window - onward_step, last, -onward_step):
                        if not lock(missed, missed + onward_step, local_slope, _SLACK):
                            break
                    last, misses = window, 0
                else:
                    misses = min(misses + int(tested[window]), 10)
                if misses > _DOUBTFUL_WINDOWS and np.isfinite(places).sum() < _FEWEST_LOCKS:
                    break
        return self._build_alignment(rails, _drop_stray_locks(places, np.sign(slope)), tested)

    def extend(self, rails: dict[str, str], window: int, place: int, slope: float) -> Alignment:
        """The straight line through one window's place."""
        apart_m = np.array([0.0, 1.0])
        travel_m = (self._run_first + (window + 0.5) * _WINDOW) / TEXTURE_A_METRE
        line_m = (self._line_first + place + _WINDOW / 2) / TEXTURE_A_METRE
        return Alignment(travel_m + apart_m, line_m + slope * apart_m, rails)

    def _has_reference(self, rail: str, place: int) -> bool:
        return rail in self._known and 0 <= place < self._lags and bool(self._known[rail][place])

    def _correlate_window(
        self, rails: dict[str, str], window: int, slope: float, lags: slice
    ) -> tuple[Floats, int]:
        """C at each lag, as a mean over the rails that have signal; and how many those are."""
        rows = slice(window * _WINDOW, (window + 1) * _WINDOW)
        cells = np.arange(_WINDOW) - (_WINDOW - 1) / 2
        coherence, count = np.zeros(lags.stop - lags.start, np.float32), 0
        for run_rail, rail in rails.items():
            if rail not in self._line or self._run_assessed[run_rail][rows].mean() < _LEAST_COVER:
                continue
            template = np.interp(cells / slope, cells, self._run[run_rail][rows]).astype(np.float32)
            sums = _cross_correlate(
                self._line[rail][lags.start : lags.stop + _WINDOW - 1], template
            )
            energies = self._energy[rail][lags] * (template @ template) / 2 + 1e-9
            coherence += self._known[rail][lags] * np.abs(sums) ** 2 / energies
            count += 1
        return coherence / max(count, 1), count

    def _build_alignment(
        self, rails: dict[str, str], places: Floats, tested: Mask
    ) -> Alignment | None:
        """Put a knot at the middle of each locked window, and on both sides of each slip."""
        locked = np.flatnonzero(np.isfinite(places))
        if len(locked) < _FEWEST_LOCKS:
            return None
        run_cells, line_cells = (locked + 0.5) * _WINDOW, places[locked] + _WINDOW / 2
        slope, knots, spans = (
            Alignment(run_cells, line_cells, rails).scale,
            [*zip(run_cells, line_cells, strict=True)],
            [],
        )
        for n, (before, after) in enumerate(pairwise([-1, *locked, len(places)])):
            missed = before + 1 + np.flatnonzero(tested[before + 1 : after])
            span = None
            if len(missed) >= _DOUBTFUL_WINDOWS:
                span = (missed[0] * _WINDOW, (missed[-1] + 1) * _WINDOW)
            if 0 < n < len(locked):
                ends = knots[n - 1], knots[n]
                slip = (line_cells[n] - line_cells[n - 1]) / slope - (
                    run_cells[n] - run_cells[n - 1]
                )
                if abs(slip) > _SLIP + _SLIP_SHARE * (run_cells[n] - run_cells[n - 1]):
                    span = span or self._locate_slip(rails, ends, slope, max(round(-slip), 0))
                    sides = zip(span, ends, strict=True)
                    knots += [(at, y + slope * (at - x)) for at, (x, y) in sides]
            spans += [span] if span else []
        run_cells, line_cells = np.array(sorted(knots)).T
        onward = _is_new_maximum(np.sign(slope) * line_cells) & _is_new_maximum(run_cells)
        travel_m, line_m = (
            (first + cells[onward]) / TEXTURE_A_METRE
            for first, cells in ((self._run_first, run_cells), (self._line_first, line_cells))
        )
        spans_m = (self._run_first + np.array(spans)) / TEXTURE_A_METRE
        match = float(len(locked) / tested.sum())
        return Alignment(travel_m, line_m, rails, match, tuple(map(tuple, spans_m.tolist())))

    def _locate_slip(
        self, rails: dict[str, str], ends: Sequence[tuple[float, float]], slope: float, extra: int
    ) -> tuple[int, int]:
        """The span of the run, between two locks, in which its odometer slipped.

        The run agrees with the first lock up to some cell, and with the second from `extra` cells
        later. That change point is where the sum of the two correlations is largest.
        """
        cells = np.arange(round(ends[0][0]), round(ends[1][0]))
        agreement = np.zeros((2, len(cells)), complex)
        for run_rail, rail in rails.items():
            for side, (x, y) in enumerate(ends) if rail in self._line else ():
                at = np.floor(y + slope * (cells + 0.5 - x)).astype(int)
                agreement[side] += self._run[run_rail][cells] * self._line[rail].take(
                    at, mode="clip"
                )
        until, since = np.abs(np.cumsum(agreement[0])), np.abs(np.cumsum(agreement[1, ::-1]))[::-1]
        extra = min(extra, len(cells) - 1)
        split = int(cells[np.argmax(until[: len(cells) - extra] + since[extra:])])
        return max(split - _AROUND_SLIP, cells[0]), min(split + extra + _AROUND_SLIP, cells[-1])


def _is_new_maximum(values: Floats) -> Mask:
    """Which values exceed all those before them."""
    return np.asarray(values > np.maximum.accumulate(np.append(-np.inf, values))[:-1])


def _drop_stray_locks(places: Floats, direction: float) -> Floats:
    """Drop each lock that has no locked neighbour where it should be, or that steps backwards."""
    windows = np.flatnonzero(np.isfinite(places))
    along, apart = direction * places[windows], np.diff(windows) * _WINDOW
    agree = (np.abs(np.diff(along) - apart) < 1.5 * _DRIFT * apart) & (apart <= 3 * _WINDOW)
    kept = np.append(agree, False) | np.append(False, agree)
    windows, along = windows[kept], along[kept]
    windows = windows[_is_new_maximum(along)]
    return np.where(np.isin(np.arange(len(places)), windows), places, np.nan)


def analytic_texture(texture: Floats, band_per_m: tuple[float, float] = _BAND_PER_M) -> Complexes:
    """The analytic signal of a texture, band-passed.

    A correlation with it has a magnitude that ignores phase, which differs between sensors and
    between directions of travel.
    """
    analytic = np.empty(len(texture), np.complex64)
    for piece in split_cells(0, len(texture)):
        lead = min(piece.start, _FILTER_REACH)
        part = np.nan_to_num(texture[piece.start - lead : piece.stop + _FILTER_REACH])
        size = fft.next_fast_len(len(part))
        per_m = fft.fftfreq(size, 1 / TEXTURE_A_METRE)
        band = (per_m > band_per_m[0]) & (per_m < band_per_m[1])
        spectrum = fft.fft(np.clip(part, -_CLIP, _CLIP), size)
        analytic[piece] = fft.ifft(spectrum * band)[lead : lead + piece.stop - piece.start]
    return analytic


def _cross_correlate(line: Complexes, window: Floats) -> Complexes:
    """Correlate at each lag that keeps the window on the line. scipy.signal is slow to import."""
    lags = len(line) - len(window) + 1
    if lags <= _MOST_DIRECT_LAGS:
        return np.correlate(line, window)
    size = fft.next_fast_len(len(line))
    return np.asarray(fft.ifft(fft.fft(line, size) * fft.fft(window, size).conj())[:lags])


def _sum_windows(values: Floats | Mask) -> Floats:
    """The sum over the window that starts at each cell."""
    sums = np.empty(len(values) - _WINDOW + 1, np.float32)
    for piece in split_cells(0, len(sums)):
        total = np.append(0, np.cumsum(values[piece.start : piece.stop + _WINDOW - 1], dtype=float))
        sums[piece] = total[_WINDOW:] - total[:-_WINDOW]
    return sums
