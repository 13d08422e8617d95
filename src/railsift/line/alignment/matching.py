"""Lay a run on the line's reference, by the unevenness of the rail that both of them rode.

Windows of the run are correlated with the reference: one against the whole line to find the
place and direction, and then each next one near where its neighbour says it should be.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy import fft

from railsift.core.arrays import Complexes, Floats, Mask
from railsift.diagnosis.traces import TEXTURE_A_METRE
from railsift.line.alignment import Alignment, facing
from railsift.line.store.strips import Strip, pieces

_WINDOW = 64 * TEXTURE_A_METRE
_INDEPENDENT = 64
"""Independent values in a window: by chance, a match squared is exponential with mean 1 / this."""
_SURPRISE = 5.0
_CLIP = 3.0
"""So that one impact, which any other impact resembles, cannot make a match."""
_BAND_PER_M = (0.25, 1.9)
_FILTER_REACH = 500 * TEXTURE_A_METRE
_MOST_DIRECT_LAGS = 1000
_PROBES = 40
_PROBE_SCALES = (1.0, 0.993, 1.007, 1.0, 0.986, 1.014, 0.978, 1.022)
_FINER_SCALES = np.linspace(0.988, 1.012, 13)
_DRIFT = 0.03
_SLACK = 2 * TEXTURE_A_METRE
_WIDEST = 1000 * TEXTURE_A_METRE
_FEWEST_LOCKS = 3
_DOUBTFUL_WINDOWS = 5
_SLIP = 2 * TEXTURE_A_METRE
_SLIP_SHARE = 0.003
_AROUND_SLIP = 4 * TEXTURE_A_METRE


def align(run: Mapping[str, Strip], reference: Mapping[str, Strip]) -> Alignment | None:
    """From textures by rail. None if no part of the run is found on the line."""
    matcher = _Matcher(run, reference)
    for probe, window in enumerate(matcher.probes()):
        scale = _PROBE_SCALES[probe % len(_PROBE_SCALES)]
        rails, slope, place = matcher.search(window, scale)
        if rails and (alignment := matcher.follow(rails, window, place, slope)):
            return alignment
    return None


def _pairings(run: set[str], line: set[str], direction: int) -> Iterator[dict[str, str]]:
    """Each way in which the run's rails could be the line's, the labelled one first."""
    labelled = {rail: facing(rail, direction) for rail in run}
    yield labelled
    if run == {"left", "right"}:  # A vehicle that runs backwards keeps its own left.
        yield {rail: facing(rail, -direction) for rail in run}
    if run == {"unknown"}:
        yield from ({"unknown": rail} for rail in sorted(line - run))
    elif line == {"unknown"}:
        yield from (labelled | {rail: "unknown"} for rail in sorted(run))


class _Matcher:
    """Places are in cells of texture, counted from the start of the run and of the reference."""

    def __init__(self, run: Mapping[str, Strip], reference: Mapping[str, Strip]) -> None:
        self._run_first = next(iter(run.values())).first
        self._run = {
            rail: analytic_texture(strip.values).real.copy() for rail, strip in run.items()
        }
        self._run_seen = {rail: ~np.isnan(strip.values) for rail, strip in run.items()}
        self._length = len(next(iter(self._run.values())))
        self._line_first = min(strip.first for strip in reference.values()) - _WINDOW
        line_stop = max(strip.stop for strip in reference.values()) + _WINDOW
        self._lags = line_stop - self._line_first - _WINDOW + 1
        self._line, self._energy, self._known = {}, {}, {}
        for rail, strip in reference.items():
            margins = strip.first - self._line_first, line_stop - strip.stop
            texture = np.pad(strip.values, margins, constant_values=np.nan)
            self._line[rail] = analytic_texture(texture)
            self._energy[rail] = _sums(np.abs(self._line[rail]) ** 2)
            self._known[rail] = _sums(~np.isnan(texture)) > 0.8 * _WINDOW

    def probes(self) -> list[int]:
        """Windows with signal, in an order that spreads over the run at once."""
        whole = self._length // _WINDOW
        seen = np.any(list(self._run_seen.values()), axis=0)[: whole * _WINDOW]
        usable = np.flatnonzero(seen.reshape(whole, _WINDOW).all(axis=1))
        spread = (0.5 + np.arange(_PROBES) * (np.sqrt(5) - 1) / 2) % 1
        return list(usable[(spread * len(usable)).astype(int)]) if len(usable) else []

    def search(self, window: int, scale: float) -> tuple[dict[str, str], float, int]:
        """The rails, slope and place at which this window fits the whole line best."""
        best: tuple[float, dict[str, str], float, int] = (0.0, {}, scale, 0)
        for direction in (1, -1):
            for rails in _pairings(set(self._run), set(self._line), direction):
                for lags in pieces(0, self._lags):
                    fit, count = self._fit(rails, window, direction * scale, lags)
                    if count and (surprise := fit.max() * count) > best[0]:
                        best = (surprise, rails, direction * scale, lags.start + int(fit.argmax()))
        return best[1:] if best[0] * _INDEPENDENT > np.log(self._lags) else ({}, scale, 0)

    def follow(
        self, rails: dict[str, str], anchor: int, place: int, slope: float
    ) -> Alignment | None:
        near = slice(max(place - _SLACK, 0), min(place + _SLACK + 1, self._lags))
        slope = max(slope * _FINER_SCALES, key=lambda s: self._fit(rails, anchor, s, near)[0].max())
        places = np.full(self._length // _WINDOW, np.nan)
        tested = np.zeros(len(places), bool)
        places[anchor], tested[anchor] = place, True

        def lock(window: int, known: int, slope: float, slack: int) -> bool:
            apart = (window - known) * _WINDOW
            expected = round(places[known] + slope * apart)
            if not any(self._has(rail, expected) for rail in rails.values()):
                return False
            reach = min(slack + round(_DRIFT * abs(apart)), _WIDEST)
            lags = slice(max(expected - reach, 0), min(expected + reach + 1, self._lags))
            fit, count = self._fit(rails, window, slope, lags)
            tested[window] = count > 0
            if locked := bool(fit.max() * _INDEPENDENT > np.log(len(fit)) + _SURPRISE):
                places[window] = lags.start + fit.argmax()
            return locked

        for way, end in ((1, len(places)), (-1, -1)):
            last, misses, own_slope = anchor, 0, slope
            for window in range(anchor + way, end, way):
                if lock(window, last, own_slope, _SLACK * 4**misses):
                    step = (places[window] - places[last]) / (window - last) / _WINDOW
                    if abs(step - own_slope) < _DRIFT:
                        own_slope += 0.2 * (step - own_slope)
                    # After a slip, the windows just missed lie where this one says.
                    for missed in range(window - way, last, -way):
                        if not lock(missed, missed + way, own_slope, _SLACK):
                            break
                    last, misses = window, 0
                else:
                    misses = min(misses + int(tested[window]), 10)
                if misses > _DOUBTFUL_WINDOWS and np.isfinite(places).sum() < _FEWEST_LOCKS:
                    break
        return self._alignment(rails, _consistent(places, np.sign(slope)), tested)

    def _has(self, rail: str, place: int) -> bool:
        return rail in self._known and 0 <= place < self._lags and bool(self._known[rail][place])

    def _fit(
        self, rails: dict[str, str], window: int, slope: float, lags: slice
    ) -> tuple[Floats, int]:
        """The squared coherence at each lag, as a mean over rails, and how many there were."""
        rows = slice(window * _WINDOW, (window + 1) * _WINDOW)
        cells = np.arange(_WINDOW) - (_WINDOW - 1) / 2
        fit, count = np.zeros(lags.stop - lags.start, np.float32), 0
        for own, rail in rails.items():
            if rail not in self._line or self._run_seen[own][rows].mean() < 0.8:
                continue
            ridden = np.interp(cells / slope, cells, self._run[own][rows]).astype(np.float32)
            sums = _correlated(self._line[rail][lags.start : lags.stop + _WINDOW - 1], ridden)
            energies = self._energy[rail][lags] * (ridden @ ridden) / 2 + 1e-9
            fit += self._known[rail][lags] * np.abs(sums) ** 2 / energies
            count += 1
        return fit / max(count, 1), count

    def _alignment(self, rails: dict[str, str], places: Floats, tested: Mask) -> Alignment | None:
        """Knots at the middle of each locked window, and on both sides of each break."""
        locked = np.flatnonzero(np.isfinite(places))
        if len(locked) < _FEWEST_LOCKS:
            return None
        run, line = (locked + 0.5) * _WINDOW, places[locked] + _WINDOW / 2
        slope, knots, spans = Alignment(run, line, rails).scale, [*zip(run, line, strict=True)], []
        for n, (before, after) in enumerate(pairwise([-1, *locked, len(places)])):
            missed = before + 1 + np.flatnonzero(tested[before + 1 : after])
            span = None
            if len(missed) >= _DOUBTFUL_WINDOWS:
                span = (missed[0] * _WINDOW, (missed[-1] + 1) * _WINDOW)
            if 0 < n < len(locked):
                ends = knots[n - 1], knots[n]
                slip = (line[n] - line[n - 1]) / slope - (run[n] - run[n - 1])
                if abs(slip) > _SLIP + _SLIP_SHARE * (run[n] - run[n - 1]):
                    span = span or self._slip_span(rails, ends, slope, max(round(-slip), 0))
                    sides = zip(span, ends, strict=True)
                    knots += [(at, y + slope * (at - x)) for at, (x, y) in sides]
            spans += [span] if span else []
        run, line = np.array(sorted(knots)).T
        onward = _rising(np.sign(slope) * line) & _rising(run)
        travel_m, line_m = (
            (first + cells[onward]) / TEXTURE_A_METRE
            for first, cells in ((self._run_first, run), (self._line_first, line))
        )
        spans_m = (self._run_first + np.array(spans)) / TEXTURE_A_METRE
        match = float(len(locked) / tested.sum())
        return Alignment(travel_m, line_m, rails, match, tuple(map(tuple, spans_m.tolist())))

    def _slip_span(
        self, rails: dict[str, str], ends: Sequence[tuple[float, float]], slope: float, extra: int
    ) -> tuple[int, int]:
        """Where the run leaves one lock and, `extra` cells on, agrees with the next."""
        cells = np.arange(round(ends[0][0]), round(ends[1][0]))
        agreement = np.zeros((2, len(cells)), complex)
        for own, rail in rails.items():
            for side, (x, y) in enumerate(ends) if rail in self._line else ():
                at = np.floor(y + slope * (cells + 0.5 - x)).astype(int)
                agreement[side] += self._run[own][cells] * self._line[rail].take(at, mode="clip")
        until, since = np.abs(np.cumsum(agreement[0])), np.abs(np.cumsum(agreement[1, ::-1]))[::-1]
        extra = min(extra, len(cells) - 1)
        split = int(cells[np.argmax(until[: len(cells) - extra] + since[extra:])])
        return max(split - _AROUND_SLIP, cells[0]), min(split + extra + _AROUND_SLIP, cells[-1])


def _rising(values: Floats) -> Mask:
    return np.asarray(values > np.maximum.accumulate(np.append(-np.inf, values))[:-1])


def _consistent(places: Floats, direction: float) -> Floats:
    """Drop each lock that has no locked neighbour where it should be, or that steps backwards."""
    windows = np.flatnonzero(np.isfinite(places))
    along, apart = direction * places[windows], np.diff(windows) * _WINDOW
    agree = (np.abs(np.diff(along) - apart) < 1.5 * _DRIFT * apart) & (apart <= 3 * _WINDOW)
    kept = np.append(agree, False) | np.append(False, agree)
    windows, along = windows[kept], along[kept]
    windows = windows[_rising(along)]
    return np.where(np.isin(np.arange(len(places)), windows), places, np.nan)


def analytic_texture(texture: Floats, band_per_m: tuple[float, float] = _BAND_PER_M) -> Complexes:
    """Its magnitude ignores the phase, which differs between sensors and between directions."""
    analytic = np.empty(len(texture), np.complex64)
    for piece in pieces(0, len(texture)):
        lead = min(piece.start, _FILTER_REACH)
        part = np.nan_to_num(texture[piece.start - lead : piece.stop + _FILTER_REACH])
        size = fft.next_fast_len(len(part))
        per_m = fft.fftfreq(size, 1 / TEXTURE_A_METRE)
        band = (per_m > band_per_m[0]) & (per_m < band_per_m[1])
        spectrum = fft.fft(np.clip(part, -_CLIP, _CLIP), size)
        analytic[piece] = fft.ifft(spectrum * band)[lead : lead + piece.stop - piece.start]
    return analytic


def _correlated(line: Complexes, window: Floats) -> Complexes:
    """At each lag that keeps the window within the line. scipy.signal is too slow to import."""
    lags = len(line) - len(window) + 1
    if lags <= _MOST_DIRECT_LAGS:
        return np.correlate(line, window)
    size = fft.next_fast_len(len(line))
    return np.asarray(fft.ifft(fft.fft(line, size) * fft.fft(window, size).conj())[:lags])


def _sums(values: Floats | Mask) -> Floats:
    """Over the window that starts at each cell."""
    sums = np.empty(len(values) - _WINDOW + 1, np.float32)
    for piece in pieces(0, len(sums)):
        total = np.append(0, np.cumsum(values[piece.start : piece.stop + _WINDOW - 1], dtype=float))
        sums[piece] = total[_WINDOW:] - total[:-_WINDOW]
    return sums
