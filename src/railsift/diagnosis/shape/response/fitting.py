"""Fit the response of sensor, vehicle and track to the recording's own spectrum, block by block.

In decibels the spectrum is the sum of the rail's roughness, the track's gain and the sensor's
gain. Roughness is smooth across wavelengths and near a known curve, a track has a resonance of
known form, and a filter cuts off steeply. The sensor is fitted first, with any track allowed, and
the track then under that sensor. The unknown roughness enters both fits as a correlated error.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints, Mask
from railsift.core.recording import Quantity
from railsift.diagnosis.shape.frames import FRAME_M
from railsift.diagnosis.shape.response.bands import CENTRES_HZ
from railsift.diagnosis.shape.response.healthy_rail import spread_covariance, spread_patterns
from railsift.diagnosis.shape.response.posterior import Errors, posterior_means
from railsift.diagnosis.shape.response.sensor_model import estimate_band_edge_hz, plausible_sensors
from railsift.diagnosis.shape.response.spectra import Spectra, choose_fitted_blocks
from railsift.diagnosis.shape.response.track_model import FITTED, mass_share, plausible_tracks

LEAST_GAIN = 0.5
"""A sensor is blind where it passes less than this, and no more than this is made up for."""

_BANDS = len(CENTRES_HZ)
_PEAK_BANDS, _PEAK_DB = 5, 6.5
"""No track's resonance stands this high over the bands a third of an octave to either side."""
_WORST_MISFIT = 5.0
"""Simulated runs have about 0.5, and a measured one 1 to 3."""
_WEAKEST_DB = -19.0
"""Against the usual rail on a usual track. A very smooth measured rail has -14 dB, and simulated
bogies have -20 to -33."""
_UNMODELLED_DB, _UNMODELLED_FROM_HZ, _UNMODELLED_OCTAVES = 2.0, 35.0, 0.35
"""The size, the start and the width of the model's errors, chosen on varied simulated runs. Below
its resonance a wheel follows the rail, whatever the track."""
_MODES_DB = 4.0
"""The error that the wheelset's modes give a band at 200 Hz."""
_FLEXING_ERROR = 0.15
"""At 200 Hz. It was sized so that the 95% errors hold on varied simulated runs."""
_WIDEST_FORCE_HZ = 350.0
"""A force sensor is not trusted beyond this unless its band is stated, because noise and ringing
can fill in a filter's skirt so well that the spectrum shows no filter at all."""
_AROUND_RESONANCE = (CENTRES_HZ >= 25) & (CENTRES_HZ <= 100)


class Fit(IntEnum):
    """Whether the rail's shape can be recovered in a block, and why not."""

    GOOD = 0
    TOO_LITTLE_TRACK = 1
    NO_SPEED = 2
    LOW_RATE = 3
    POOR = 4
    NOT_ON_THE_WHEEL = 5

    @property
    def reason(self) -> str:
        return _REASONS[self]


_REASONS = {
    Fit.GOOD: "the signal fits a wheel on a track",
    Fit.TOO_LITTLE_TRACK: "there is too little unbroken track to learn the wheel's response from",
    Fit.NO_SPEED: "the recording has neither speed nor time",
    Fit.LOW_RATE: "the samples lie too far apart to show the track's resonance",
    Fit.POOR: "the signal's spectrum fits no wheel on a track",
    Fit.NOT_ON_THE_WHEEL: (
        "the signal is far weaker around the track's resonance than any wheel's, "
        "as on a bogie or a car floor"
    ),
}


@dataclass(frozen=True)
class Response:
    """One wheel's response, with a row for each block and, where it applies, a column a band."""

    fit: Ints
    """`Fit` values. The other fields mean nothing where this is not `GOOD`."""
    inverse: Complexes
    """What turns the signal, as an acceleration, into that of a point that follows the rail."""
    spread: Floats
    """The standard error of `inverse`, as a share of it."""
    error: Floats
    """`spread` with an allowance for the wheelset's own modes, which the model leaves out."""
    filter_hz: Floats
    """The apparent bandwidth of a force sensor's filter; NaN where the spectrum shows none."""
    band_hz: Floats
    """Where the sensor's gain has fallen to `LEAST_GAIN`."""
    noise: Floats
    """The sensor's noise in (m/s2)2/Hz, or a quarter of its upper limit where it is hidden."""
    noise_share: Floats
    """The share of each band's power that is this noise."""
    resonance_hz: Floats
    misfit: Floats
    """Chi-square for each band: about one or less where the model holds."""


def fit_response(
    spectra: Spectra, first_block: int, quantity: Quantity, bandwidth_hz: float | None
) -> Response:
    """The posterior mean of the response, and its spread, in each block from `first_block` on."""
    fitted, rows = np.unique(choose_fitted_blocks(spectra, first_block), return_inverse=True)
    response = _fit_spectra(spectra.take(fitted), quantity, bandwidth_hz)
    return Response(*(values[rows] for values in vars(response).values()))


def _fit_spectra(spectra: Spectra, quantity: Quantity, bandwidth_hz: float | None) -> Response:
    share, share_error = mass_share() if quantity == "force" else (np.ones(1), np.zeros(1))
    floor_db, is_noise = _noise_floor(spectra.density_db)
    # The floor may be noise, so a band near it gives little more than an upper limit.
    noise_share = np.minimum(10 ** ((floor_db[:, None] - spectra.density_db) / 10), 1)
    excess_db = spectra.excess_db + 20 * np.log10(np.abs(share))
    excess_db += 10 * np.log10(1 - np.where(is_noise, 0.8, 0.3)[:, None] * noise_share)
    variance = _sampling_variance(spectra) + (8.7 * share_error) ** 2
    variance += (np.where(is_noise, 25, 3)[:, None] * noise_share**2) ** 2
    variance += _narrow_peaks_db(excess_db) ** 2
    patterns = spread_patterns(np.fmax(spectra.speed_mps, 1))

    sensors, tracks = plausible_sensors(quantity, bandwidth_hz), plausible_tracks()
    track_db, track_covariance = _any_track()
    errors = Errors(spread_covariance() + track_covariance, patterns, variance.astype(np.float32))
    # A filter's skirt is followed only so far: leakage and aliases fill it in further down.
    level_db = _mean(excess_db - track_db, _AROUND_RESONANCE)
    skirt = excess_db - track_db < level_db[:, None] - 30
    unexplained_db = np.where(skirt, np.nan, excess_db - track_db).astype(np.float32)
    sensor, _, _ = posterior_means(unexplained_db, errors, sensors.gains, sensors.properties)
    gain = np.maximum(sensor[:, :_BANDS], 1e-3)
    gain_variance = np.maximum(sensor[:, _BANDS : 2 * _BANDS] / gain**2 - 1, 0)

    seen = FITTED & (gain > LEAST_GAIN)
    wheel_db = np.where(seen, excess_db - 20 * np.log10(gain), np.nan).astype(np.float32)
    # The wheelset's own modes lie above about 130 Hz.
    variance += 8.7**2 * gain_variance + (_MODES_DB * np.minimum(CENTRES_HZ / 200, 1.5) ** 2) ** 2
    errors = Errors(
        spread_covariance() + _unmodelled_covariance(), patterns, variance.astype(np.float32)
    )
    track, misfit, pull = posterior_means(wheel_db, errors, tracks.gains, tracks.properties)
    inverse = track[:, :_BANDS] + 1j * track[:, _BANDS : 2 * _BANDS]
    track_variance = np.maximum(track[:, 2 * _BANDS : -1] / np.abs(inverse) ** 2 - 1, 0)

    # What the best tracks leave unexplained is shared between the rail and the real track.
    inverse *= 10 ** (np.einsum("ij,kj->ik", pull, _unmodelled_covariance()) / -20)

    fit = np.select(
        [
            np.isnan(spectra.speed_mps),
            (level_db < _WEAKEST_DB) | (sensor[:, -1] > 0.5),
            np.isnan(spectra.excess_db[:, CENTRES_HZ >= 50]).all(axis=1),
            misfit > _WORST_MISFIT,
        ],
        [Fit.TOO_LITTLE_TRACK, Fit.NOT_ON_THE_WHEEL, Fit.LOW_RATE, Fit.POOR],
        Fit.GOOD,
    )
    # Where the spectrum ends before the filter shows, the band is taken on the low side.
    passed = np.logical_and.accumulate(gain * (1 - np.sqrt(gain_variance) / 2) > LEAST_GAIN, axis=1)
    # Half of a complex error's variance is in its size, and the rest in its phase.
    track_variance *= np.maximum(misfit, 1)[:, None] / 2
    spread = np.sqrt(track_variance + np.minimum(gain_variance, 0.1) + share_error**2)
    if quantity == "force" and bandwidth_hz is None:
        passed &= CENTRES_HZ <= _WIDEST_FORCE_HZ
    return Response(
        fit=fit.astype(np.uint8),
        inverse=(inverse * share / np.maximum(gain, LEAST_GAIN)).astype(np.complex64),
        spread=spread.astype(np.float32),
        error=np.hypot(spread, _FLEXING_ERROR * np.minimum(CENTRES_HZ / 200, 2)).astype(np.float32),
        filter_hz=estimate_band_edge_hz(spectra.density_db),
        band_hz=CENTRES_HZ[np.maximum(passed.sum(axis=1) - 1, 0)].astype(np.float32),
        noise=(np.where(is_noise, 1, 0.25) * 10 ** (floor_db / 10)).astype(np.float32),
        noise_share=np.nan_to_num(noise_share * is_noise[:, None]).astype(np.float32),
        resonance_hz=np.exp(track[:, -1]),
        misfit=misfit,
    )


@cache
def _unmodelled_covariance() -> Floats:
    """Between bands, in dB2, of the gain that a real track has beyond the nearest modelled one."""
    octaves = np.log2(CENTRES_HZ / _UNMODELLED_FROM_HZ)
    size_db = _UNMODELLED_DB * np.clip(octaves + 0.5, 0, 1)
    likeness = np.exp(-np.abs(octaves[:, None] - octaves) / _UNMODELLED_OCTAVES)
    return np.asarray(np.outer(size_db, size_db) * likeness, np.float32)


@cache
def _any_track() -> tuple[Floats, Floats]:
    """The mean and the covariance of the gain of all plausible tracks, in dB."""
    gains_db = -10 * np.log10(plausible_tracks().properties[:, 2 * _BANDS : -1])
    return gains_db.mean(axis=0), np.cov(gains_db.T).astype(np.float32)


def _sampling_variance(spectra: Spectra) -> Floats:
    """Of a level in dB: 4.34^2 over the number of independent bins, and a floor for fine detail.

    The pooled blocks overlap by half, and so do their frames. Both terms are then doubled, because
    a simulated rail changes from block to block, and the fit was the better for it.
    """
    bins = np.maximum(0.116 * CENTRES_HZ / spectra.speed_mps[:, None] * FRAME_M, 1)
    return np.asarray(4.34**2 / (bins * np.maximum(spectra.frames, 1) / 6) + 0.85**2)


def _noise_floor(density_db: Floats) -> tuple[Floats, Mask]:
    """The lowest level of each spectrum, which its noise cannot exceed, and whether it is noise.

    It is taken for noise where the last octave of the spectrum lies flat on it.
    """
    smooth_db = (density_db[:, :-2] + density_db[:, 1:-1] + density_db[:, 2:]) / 3
    floor_db = np.fmin.reduce(smooth_db, axis=1)
    last = smooth_db.shape[1] - 1 - np.argmax(~np.isnan(smooth_db[:, ::-1]), axis=1)
    top_db = np.take_along_axis(smooth_db, last[:, None] - np.arange(4), axis=1)
    return floor_db, np.asarray(top_db.max(axis=1) < floor_db + 1.5)


def _narrow_peaks_db(levels_db: Floats) -> Floats:
    """The height of the peaks that are too narrow for a track: corrugation, or a ringing axle.

    A morphological opening (a running least, then a running most) cuts them off.
    """
    levels_db = np.asfortranarray(levels_db)
    height_db = np.fmax(levels_db - _running(np.fmax, _running(np.fmin, levels_db)), 0)
    return np.asarray(np.where(_running(np.fmax, height_db) > _PEAK_DB, 2 * height_db, 0))


def _running(extreme: np.ufunc, rows: Floats) -> Floats:
    """The running least or most along each row, passing over NaN."""
    out = rows.copy(order="K")
    for shift in range(1, _PEAK_BANDS // 2 + 1):
        extreme(out[:, shift:], rows[:, :-shift], out=out[:, shift:])
        extreme(out[:, :-shift], rows[:, shift:], out=out[:, :-shift])
    return out


def _mean(rows: Floats, columns: Mask) -> Floats:
    """Of each row over the chosen columns that are not NaN; zero if all are."""
    chosen = rows[:, columns]
    return np.asarray(np.nansum(chosen, axis=1) / np.maximum((~np.isnan(chosen)).sum(axis=1), 1))
