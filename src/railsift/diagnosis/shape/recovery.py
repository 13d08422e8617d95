"""Recover the rail's curvature under one wheel, by dividing its signal by the fitted response.

Curvature is kept rather than height because it has no long waves to drift: two running sums give
the height over any few metres, exactly but for a straight line, which a straightedge ignores.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.core.kernels import kernel
from railsift.core.recording import Quantity
from railsift.diagnosis.shape.frames import (
    BLOCK_M,
    FRAME_M,
    FRAMES_A_BLOCK,
    HOP_M,
    Frames,
    frame_spectra,
    join_frames,
    split_frames,
)
from railsift.diagnosis.shape.response.bands import BANDS_AN_OCTAVE, LOWEST_HZ
from railsift.diagnosis.shape.response.fitting import Fit, Response, fit_response
from railsift.diagnosis.shape.response.spectra import block_spectra
from railsift.diagnosis.shape.response.track_model import DEFAULT_UNSPRUNG_KG
from railsift.dsp.bandpass import high_pass
from railsift.dsp.peaks import true_spans
from railsift.preprocess.periodic import separate_periodic

REACH_M = (640.0, 90.0)
"""How far behind and ahead of a place its depth and its roughness depend on the signal.

The synchronous averages take about 310 m behind and 80 m ahead. The pooled spectra take 220 m more
behind, and a fit may be held for 77 m.
"""

SLOWEST_MPS = 0.25
"""It stands in for a lower speed, or for none, wherever a speed divides."""
_LONGEST_M = 50.0
"""The sensor's offset, or the static load, is removed with the waves longer than this."""
_LOWEST_FORCE_HZ = 5.0
"""About the frequency at which a bogie bounces. A slower force is the suspension's."""
_NEEDED_PER_M = 0.3
"""Shorter waves are kept at any speed, since a dip of 1 m has much of its depth in them."""
_SLEEPER_BINS = round(FRAME_M / 0.42)
"""Only the sleepers' own wavelength is removed. A shorter wave in step with them is corrugation."""
_GUARD_M = 1.5
"""Beside a gap, the missing part of the wheel's response spoils the shape."""
_STATED_MASS_ERROR, _DEFAULT_MASS_ERROR = 0.04, 0.2
"""Standard errors, as shares. The default's covers 570 to 1,260 kg at 95%."""


@dataclass(frozen=True)
class Sensing:
    """What is known of how the signal was measured."""

    quantity: Quantity
    unsprung_kg: float | None = None
    """For one wheel. Only force needs it."""
    bandwidth_hz: float | None = None

    @property
    def to_mps2(self) -> float:
        """The wheel's acceleration for each unit of the signal."""
        return 1000 / (self.unsprung_kg or DEFAULT_UNSPRUNG_KG) if self.quantity == "force" else 1.0

    @property
    def scale_error(self) -> float:
        """The standard error of `to_mps2`, as a share of it."""
        if self.quantity != "force":
            return 0.0
        return _STATED_MASS_ERROR if self.unsprung_kg else _DEFAULT_MASS_ERROR


@dataclass(frozen=True)
class WheelShape:
    """The rail as one wheel found it, on the grid of the leading axle."""

    signal: DistanceSignal
    """The wheel's own channel, from the start of the first block to the end of the last."""
    sensing: Sensing
    curvature: Floats
    """The second derivative of the rail's height, in 1/m; NaN where it is not known."""
    response: Response
    waves: Floats
    """`curvature`, with the sensor's own motion in its place where no response fits."""
    turning: Complexes
    """For each block, the spectrum of what was taken out of `waves` as the wheel's own shape."""
    behind: int = 0
    """How many samples later than the leading axle this wheel meets a place."""

    @property
    def origin(self) -> int:
        """The place on the track's grid of the first sample."""
        return self.signal.start - self.behind

    def between(self, row: Floats, start: int, stop: int) -> Floats:
        """One of the wheel's rows at these places of the track's grid; NaN beyond what is held."""
        first, last = start - self.origin, stop - self.origin
        if first >= 0 and last <= len(row):
            return row[first:last]
        part = np.full(stop - start, np.nan, np.float32)
        held = row[max(first, 0) : max(last, 0)]
        part[max(-first, 0) :][: len(held)] = held
        return part

    def block_at(self, samples: Ints) -> Ints:
        """The row of `response` that holds at each of these samples of `curvature`."""
        block = (samples - self.signal.samples(HOP_M / 2)) // self.signal.samples(BLOCK_M)
        return np.asarray(np.clip(block, 0, len(self.response.fit) - 1))


def recover_wheel(
    tile: DistanceSignal, channel: int, sensing: Sensing, *, behind: int = 0
) -> WheelShape:
    """The rail's shape under one wheel, less what repeats with the wheel's turn or the sleepers."""
    separation, block = tile.derive(separate_periodic), tile.samples(BLOCK_M)
    whole, parts = separation.signal, separation.wheels[channel]
    held = _held_blocks(whole.valid[channel], block)
    own = whole.between(whole.start + held.start, whole.start + held.stop)
    own = replace(own, values=own.values[channel, None], flags=own.flags[channel, None])
    known = own.valid[0] & ~(own.speed_mps <= 0)
    signal = own.values[0].copy()
    gaps = true_spans(~known)
    for start, stop in gaps:
        signal[start:stop] = np.nan
    signal = high_pass(signal, start=own.start, step_m=own.step_m, low_per_m=1 / _LONGEST_M)
    for start, stop in gaps:
        signal[start:stop] = 0

    turning, sleepers = parts.turning[held].copy(), parts.dynamic[held] - parts.residual[held]
    _turn_into_path(signal, turning, sleepers, own.speed_mps, np.float32(sensing.to_mps2))
    frames = split_frames(signal, known, own)
    frames.spectra[:, :_SLEEPER_BINS] -= frame_spectra(sleepers, tile.step_m)[:, :_SLEEPER_BINS]
    spectra = block_spectra(frames)
    response = fit_response(spectra, own.start // block, sensing.quantity, sensing.bandwidth_hz)
    if np.isnan(own.speed_mps).all():
        response.fit[:] = Fit.NO_SPEED

    is_fitted = response.fit == Fit.GOOD
    inverse = np.where(is_fitted[:, None], response.inverse, np.complex64(1))
    if sensing.quantity == "force":
        _drop_slow_waves(frames)
    turns = frame_spectra(turning, tile.step_m, every=FRAMES_A_BLOCK)
    tables = _bin_tables(turns.shape[1])
    _apply(frames.spectra, frames.speed_mps, inverse, *tables)
    _apply(turns, frames.speed_mps[::FRAMES_A_BLOCK].copy(), inverse, *tables)
    waves, guard = join_frames(frames.spectra), own.samples(_GUARD_M)
    # The rail is as unknown beyond the blocks that are held as it is in a gap.
    for start, stop in [(0, 0), *gaps, (len(own), len(own))]:
        waves[max(start - guard, 0) : stop + guard] = np.nan
    curvature = waves if is_fitted.all() else waves.copy()
    for first, stop in true_spans(~is_fitted):
        curvature[first * block : stop * block + own.samples(HOP_M)] = np.nan
    return WheelShape(own, sensing, curvature, response, waves, turns, behind)


@kernel
def _turn_into_path(
    signal: Floats, turning: Floats, repeats: Floats, speed_mps: Floats, to_mps2: np.float32
) -> None:
    """Take the wheel's own shape out of the other two, and turn all three into curvature.

    An acceleration over the squared speed is the curvature of the wheel's path.
    """
    for i in range(len(signal)):
        speed = speed_mps[i] if speed_mps[i] > SLOWEST_MPS else np.float32(SLOWEST_MPS)
        scale = to_mps2 / (speed * speed)
        signal[i] = (signal[i] - turning[i]) * scale
        repeats[i] = (repeats[i] - turning[i]) * scale
        turning[i] *= scale


def _held_blocks(valid: Mask, block: int) -> slice:
    """The whole blocks from the first valid sample to the last. A short run is mostly padding."""
    used = np.flatnonzero(valid.reshape(-1, block).any(axis=1))
    return slice(int(used[0]) * block, int(used[-1] + 1) * block) if len(used) else slice(0, block)


def _drop_slow_waves(frames: Frames) -> None:
    """Fade out the long waves whose force is the suspension's or a curve's."""
    per_m = np.arange(round(_NEEDED_PER_M * FRAME_M) + 2) / FRAME_M
    speed_mps = np.fmax(frames.speed_mps[:, None], 0.1)
    cutoff_per_m = np.fmin(_LOWEST_FORCE_HZ / speed_mps, _NEEDED_PER_M)
    frames.spectra[:, : len(per_m)] *= np.clip((per_m - cutoff_per_m) * FRAME_M / 2 + 0.5, 0, 1)


@cache
def _bin_tables(bins: int) -> tuple[Floats, Floats]:
    """Each bin's band at 1 m/s, and the gain that makes a second difference of a derivative."""
    order = np.maximum(np.arange(bins), 0.5)
    band = BANDS_AN_OCTAVE * np.log2(order / FRAME_M / LOWEST_HZ)
    return band.astype(np.float32), (np.sinc(order / (2 * bins - 2)) ** 2).astype(np.float32)


@kernel
def _apply(
    spectra: Complexes, speed_mps: Floats, inverse: Complexes, bands: Floats, gains: Floats
) -> None:
    """Multiply each frame by its block's inverse response, read at the frame's own speed."""
    last = np.float32(inverse.shape[1] - 1.001)
    for frame in range(len(spectra)):
        if not speed_mps[frame] > 0:
            continue
        row = inverse[frame * len(inverse) // len(spectra)]
        shift = np.float32(BANDS_AN_OCTAVE * np.log2(speed_mps[frame]))
        for i in range(spectra.shape[1]):
            band = bands[i] + shift
            band = np.float32(0) if band < 0 else last if band > last else band
            low = np.uint32(band)
            upper = (band - np.float32(low)) * gains[i]
            lower, below, above = gains[i] - upper, row[low], row[low + np.uint32(1)]
            spectra[frame, i] *= complex(
                lower * below.real + upper * above.real, lower * below.imag + upper * above.imag
            )
