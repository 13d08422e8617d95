"""A compact record of every metre of rail, by which runs over one line are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.detectors.matched import whitening
from railsift.diagnosis.stage import AlignedTile, add_averaging_reach
from railsift.dsp import fft
from railsift.preprocess.periodic.dynamic import faded_dynamic

TEXTURE_A_METRE = 4
_BLOCK_M, _MARGIN_M = 44.8, 3.2
_WHITENING_REACH_M = (170.0, 30.0)
REACH_M = add_averaging_reach(_WHITENING_REACH_M)


@dataclass(frozen=True)
class Trace:
    """One rail from the whole metre `first` on, in order of travel. NaN where not assessed."""

    first: int
    envelope: Floats
    """For each metre: the largest dynamic value, the contrast, the speed in m/s, and the mean.

    Contrast is the strongest pulse over the rms of the rail around it. Both reach the sensor
    through the same vehicle at the same speed, so it follows a defect's size more than theirs.
    """
    texture: Floats
    """The whitened signal, `TEXTURE_A_METRE` values a metre: the rail's own unevenness."""


TraceScan = tuple[Trace, ...]
"""For each rail."""


def scan_traces(aligned: AlignedTile) -> TraceScan:
    core = aligned.tile.start, aligned.tile.stop
    return tuple(
        _trace_rail(aligned.track, aligned.assessed, rail, *core) for rail in aligned.rails
    )


def _trace_rail(
    track: DistanceSignal, assessed: Mask, wheels: Sequence[int], start: int, stop: int
) -> Trace:
    """The mean over the wheels of one rail, for the metres that begin in `start:stop`."""
    metre, frame = round(1 / track.step_m), round(whitening.FRAME_M / track.step_m)
    first, last = -(-start // metre), -(-stop // metre)
    behind, ahead = (round(reach / track.step_m) for reach in _WHITENING_REACH_M)
    part = track.between((start - behind) // frame * frame, -(-(stop + ahead) // frame) * frame)
    own = slice(first * metre - part.start, last * metre - part.start)
    firsts = np.arange(0, own.stop - own.start, metre)
    sums = np.zeros((3 + TEXTURE_A_METRE, last - first), np.float32)
    seen = np.zeros(last - first, np.float32)
    spacing_m = np.nan_to_num(part.spacing_m)  # It is the leading axle's, which ends elsewhere.
    for wheel in wheels:
        dynamic, weight, clear = faded_dynamic(part, wheel)
        white = whitening.whiten(dynamic, weight, spacing_m, track.step_m)
        core = (
            clear[own] & assessed[wheel, first * metre - track.start : last * metre - track.start]
        )
        whole = core.reshape(-1, metre).min(axis=1)
        seen += whole
        sums[0] += whole * np.maximum.reduceat(np.abs(dynamic[own]), firsts)
        sums[1] += whole * np.maximum.reduceat(_contrast(white, track.step_m)[own], firsts)
        quarters = white[own].reshape(-1, TEXTURE_A_METRE, metre // TEXTURE_A_METRE)
        means = part.values[wheel, own].reshape(-1, metre).mean(axis=1)
        sums[2] += np.where(whole, means, 0)
        sums[3:] += whole * np.einsum("mqs->qm", quarters) / np.sqrt(quarters.shape[2])
    with np.errstate(invalid="ignore"):
        sums /= seen
    envelope = np.vstack([sums[:2], part.speed_mps[own][::metre], sums[2]])
    return Trace(first, envelope, sums[3:].T.ravel())


def joined(pieces: Sequence[Trace]) -> Trace:
    envelope = np.hstack([piece.envelope for piece in pieces])
    return Trace(pieces[0].first, envelope, np.hstack([piece.texture for piece in pieces]))


def _contrast(white: Floats, step_m: float) -> Floats:
    """The largest envelope in broad bands, with no limit or penalty that would hide growth."""
    block, margin = round(_BLOCK_M / step_m), round(_MARGIN_M / step_m)
    padded = np.pad(white, (0, -len(white) % block))
    length = block + 2 * margin
    spectra = fft.frame_spectra(padded, np.ones(length), block, lead=margin)
    per_m = np.fft.rfftfreq(length, step_m)[:-1]
    output = np.empty((len(spectra), len(per_m)), np.complex64)
    best = np.zeros(output.shape, np.float32)
    for band in 1.2 * 2 ** np.arange(np.log2(0.25 / step_m / 1.2)):
        gain = per_m / band * np.exp(-((per_m / band) ** 2) / 2)
        fft.filtered_ifft(spectra, gain / np.sqrt(2 * np.mean(gain**2)), output)
        np.maximum(best, np.abs(output), out=best)
    return np.repeat(best[:, margin // 2 : -margin // 2], 2)
