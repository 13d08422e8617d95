"""Sample rates: measured from time stamps, or worked out from a rounded interval in a header."""

import math
from decimal import Decimal, InvalidOperation

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.io.source import Clock

# Loggers run at a number of two figures (4,800 Hz), at a power of two times a power of ten
# (1,024 Hz, 5,120 Hz), or at 50 kHz or 51.2 kHz divided by a whole number (1,666.7 Hz).
_USUAL_RATES_HZ = frozenset(
    {float(figures * 10**power) for figures in range(10, 100) for power in range(5)}
    | {float(2**doublings * 10**power) for doublings in range(18) for power in range(3)}
    | {base / divisor for base in (50_000, 51_200) for divisor in range(1, 32)}
)
# An interval that is exactly a usual one is taken as written to the microsecond.
_HALF_MICROSECOND_S = 0.5e-6
# A rate that is out by less than this moves a position by under 0.1 m a kilometre.
_NEGLIGIBLE_RATE_ERROR = 1e-4


def change_rows(values: Floats) -> Ints:
    """The rows at which a new value appears: there, a rounded or held value is exact."""
    rows = np.flatnonzero(np.isfinite(values))
    known = values[rows]
    return np.concatenate([rows[:1], rows[1:][known[1:] != known[:-1]]])


def measure_clock(time_s: Floats, sampled: Ints | None = None) -> Clock | None:
    """The even sampling behind time stamps that may be rounded, repeated, missing or broken.

    `sampled` lists the rows that hold a signal. The others, such as the rows of a GPS receiver
    that are logged in between, do not count.
    """
    if sampled is None or len(sampled) < 2:
        sampled = np.arange(len(time_s))
    time_s = time_s[sampled]
    rows = change_rows(time_s)
    # A coarse clock may have shown its first value before the file began, so that step is dropped.
    rows = rows[1:] if len(rows) > 2 else rows
    with np.errstate(all="ignore"):
        steps, counts = np.diff(time_s[rows]), np.diff(rows)
        # A row without a signal may also be a lost sample, so steps across one are not trusted.
        unbroken = np.diff(sampled[rows]) == counts
        if 2 * np.count_nonzero(unbroken) > len(steps):
            steps, counts = steps[unbroken], counts[unbroken]
        if not len(steps) or not (typical := np.median(steps)) > 0:
            return None
        # Steps back, and steps of over 2.5 times the typical one, are breaks and not sampling.
        even = (steps > 0) & (steps < 2.5 * typical * np.maximum(counts / np.median(counts), 1))
        steps, counts = steps[even], counts[even]
        if not 0 < (span_s := float(steps.sum())) < np.inf:
            return None
        period_s = span_s / int(counts.sum())
        # Each end of the span may be out by as much as the least regular step.
        error_s = 2 * float(np.abs(steps - counts * period_s).max())
    return Clock(period_s, uncertainty=error_s / span_s)


def rounded_clock(interval: str, unit_s: float = 1.0) -> Clock | None:
    """The sampling that a header states as a rounded interval.

    It is the one usual rate that rounds to `interval`. If there is none or there are several, the
    interval is taken as written, with the uncertainty of its last digit.

    >>> rounded_clock("0.000195").rate_hz
    5120.0
    """
    try:
        written = Decimal(interval.replace(",", "."))
    except InvalidOperation:
        return None
    if not written.is_finite() or not 0 < (period_s := float(written) * unit_s) < math.inf:
        return None
    rounding_s = 0.5 * 10.0 ** int(written.as_tuple().exponent) * unit_s
    if any(math.isclose(rate_hz * period_s, 1) for rate_hz in _USUAL_RATES_HZ):
        rounding_s = min(rounding_s, _HALF_MICROSECOND_S)  # 0.4 ms is short for 0.400 ms.
    fitting = [rate_hz for rate_hz in _USUAL_RATES_HZ if abs(1 / rate_hz - period_s) <= rounding_s]
    if len(fitting) == 1:
        return Clock(1 / fitting[0])
    uncertainty = rounding_s / period_s
    return Clock(period_s, uncertainty=uncertainty if uncertainty > _NEGLIGIBLE_RATE_ERROR else 0.0)
