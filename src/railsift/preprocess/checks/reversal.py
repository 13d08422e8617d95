"""Tell whether a train left a halt the way it came, which an unsigned speed does not show."""

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.findings import Finding
from railsift.dsp.phase_correlation import correlation_by_lag, equalise_slopes, phase_spectra
from railsift.preprocess.position.motion_log import advise_on_journeys

_NEAR_M, _ECHO_M = 5.0, 12.0
"""The halt's place is known to the first. Ringing spreads the correlation over the second."""
_CLEAR_ENVELOPE, _OVER_OTHER_LAGS = 6.5, 3.0
"""Jointed track resembles its mirror image too, but at many lags and not at this one alone.
Simulated reversals stand at least 6.9 times above the other lags, and ordinary halts up to 2."""


def check_reversal(values: Floats, valid: Mask, step_m: float, halt_m: float) -> Finding | None:
    """Compare each wheel's signal after the halt, at the centre, with its mirror image before."""
    half = values.shape[1] // 2
    slopes = equalise_slopes(values, valid, step_m)
    before = phase_spectra(slopes[:, :half][:, ::-1], step_m)
    after = phase_spectra(slopes[:, half:], step_m)
    correlation = correlation_by_lag((after * before.conj()).sum(axis=0), any_phase=True)
    lags_m = np.abs(np.fft.fftfreq(half) * half * step_m)
    peak, others = correlation[lags_m < _NEAR_M].max(), correlation[lags_m > _ECHO_M].max()
    if peak < max(_CLEAR_ENVELOPE, _OVER_OTHER_LAGS * others):
        return None
    text = (
        f"After the halt at {halt_m:,.0f} m the rail is the mirror image of that before it, so the "
        "train has reversed. Positions count on as the distance travelled, so a defect that was "
        f"passed twice has two positions; {advise_on_journeys()}."
    )
    return Finding("reversal", text, None, {"first_at_m": halt_m}, doubt=True)
