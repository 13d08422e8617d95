"""A threshold without labels: a robust fit to the upper tail of the background's local maxima.

The maxima follow a generalised extreme-value (GEV) law, here written about an anchor score:

    P(maximum < s) = exp(-intensity * (1 + shape * (s - anchor) / scale) ** (-1 / shape))

A short run has too few maxima to fit that, so its law fades into one known beforehand.
"""

from dataclasses import dataclass, replace

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.detectors.tail_prior import DefaultLaw, Prior

_TOP_SHARE = 0.06
_TOP_COUNT = 150
"""The fit uses this share of the highest maxima, but at least this many. It is an empirical
balance: fewer would scatter more, and more would reach the bulk, which follows another law."""
_FEWEST_TO_FIT = 20
_USUAL_MAXIMA_PER_100KM = 16_000.0
"""What healthy track gives when a maximum is the highest score within 3 m."""
_REACH = 10.0
"""Scores more than this many scales above the anchor are defects, and take no part in the fit."""
_BINS = np.linspace(0, _REACH, 41)
# The posterior is evaluated on a grid of three axes: multiples of the first guess of the scale, the
# shape in standard deviations of its prior (never exactly zero), and the share of defects.
_SCALES = np.geomspace(0.5, 2.0, 71)[:, None, None, None]
_SHAPES = np.linspace(-3, 3, 13)[:, None, None] + 1e-3
_OUTLIER_SHARES = np.array([1e-4, 0.002, 0.005, 0.01, 0.02, 0.04, 0.07, 0.12, 0.2, 0.3, 0.45, 0.6])


@dataclass(frozen=True)
class Tail:
    """An extreme-value law for how often healthy track scores above a level."""

    anchor: float
    scale: float
    shape: float
    intensity: float
    """Minus the log of the share of background maxima that lie below `anchor`."""
    maxima_per_100km: float
    km: float
    """The length of rail that it was fitted on."""
    default_share: float = 0.0
    """The weight that the `DefaultLaw` has in it, from 0 on a long run to 1 on a very short one."""

    def __post_init__(self) -> None:
        sizes = [self.scale, abs(self.shape), self.intensity, self.maxima_per_100km, self.km]
        is_finite = np.isfinite([self.anchor, *sizes]).all()
        if not (is_finite and min(sizes) > 0 and 0 <= self.default_share <= 1):
            raise ValueError("not a tail")

    def threshold(self, false_alarms_per_100km: float) -> float:
        share = min(false_alarms_per_100km / self.maxima_per_100km, 0.5)
        odds = self.intensity / -np.log1p(-share)
        return float(self.anchor + self.scale * (odds**self.shape - 1) / self.shape)


def estimate_tail(
    maxima: Floats, *, km: float, prior: Prior, default: DefaultLaw, fitted_on: Mask | None = None
) -> Tail:
    """The tail of the local maxima of `km` of rail, however few they are.

    Only the maxima that `fitted_on` marks are fitted. The fewer those are, the more weight the
    `default` law has. The two laws' locations, scales and shapes are averaged with those weights.
    """
    used = maxima if fitted_on is None else maxima[fitted_on]
    fading = np.log([_FEWEST_TO_FIT, default.enough_maxima])
    share = float(np.interp(np.log(max(len(used), 1)), fading, [1, 0]))
    # The lower quartile is still healthy track when defects give half of a short run's maxima.
    unit = max(float(np.quantile(maxima, 0.25, method="lower")), 1e-9) if default.relative else 1.0
    location, scale = default.location * unit, default.scale * unit
    known = Tail(location, scale, default.shape, 1.0, _USUAL_MAXIMA_PER_100KM, km, share)
    if share == 1:
        return known
    fit = fit_tail(used, km=km * len(used) / len(maxima), prior=prior)
    if share == 0:
        return fit
    # Moved to an intensity of one, the fit's anchor is its GEV location, as the default's is.
    stretch = fit.intensity**fit.shape
    location, scale = fit.anchor + fit.scale * (stretch - 1) / fit.shape, fit.scale * stretch
    return replace(
        known,
        anchor=share * known.anchor + (1 - share) * location,
        scale=share * known.scale + (1 - share) * scale,
        shape=share * known.shape + (1 - share) * fit.shape,
        maxima_per_100km=share * known.maxima_per_100km + (1 - share) * fit.maxima_per_100km,
        km=fit.km,
    )


def fit_tail(maxima: Floats, *, km: float, prior: Prior) -> Tail:
    """Fit the local maxima of `km` of rail, of which a good many may be defects.

    The scores just above an anchor are taken as a mixture of background, which falls off about
    exponentially, and of defects, which spread evenly. So defects neither count as background nor
    bend its tail.
    """
    scores = np.sort(maxima.astype(np.float64))
    low, middle = np.quantile(scores, [0.15, 0.5])
    # The gap between those two is the scale of a Gumbel law, near enough.
    scale = prior.scale or max(middle - low, 1e-9 * max(abs(middle), 1.0))
    background = float(np.searchsorted(scores, middle + 6 * scale))
    for _ in range(2):
        top = min(max(_TOP_SHARE * background, _TOP_COUNT), 0.6 * background)
        below = max(int(background - top), 1)
        anchor = scores[below]
        counts = np.histogram((scores[below:] - anchor) / scale, _BINS)[0]
        scale, shape, above = _fit_mixture(counts, below, scale, prior)
        background = below + above
    intensity = -np.log(below / background)
    return Tail(float(anchor), scale, shape, float(intensity), 100 * background / km, km)


def _fit_mixture(
    counts: Ints, below: int, scale: float, prior: Prior
) -> tuple[float, float, float]:
    """The posterior means of the background's scale, its shape, and its count above the anchor."""
    shares, shapes = _OUTLIER_SHARES[:, None], prior.shape + _SHAPES * prior.shape_spread
    intensity = np.log1p(counts.sum() * (1 - shares) / below)
    with np.errstate(divide="ignore", over="ignore"):
        decay = np.maximum(1 + shapes * _BINS / _SCALES, 0) ** (-1 / shapes)
    background = np.diff(np.expm1(-intensity * decay))
    background /= background.sum(axis=-1, keepdims=True)
    log_odds = np.log((1 - shares) * background + shares / len(counts)) @ counts
    log_odds -= 0.5 * _SHAPES[..., 0] ** 2
    if prior.scale:
        log_odds -= 0.5 * (np.log(scale * _SCALES[..., 0] / prior.scale) / prior.scale_spread) ** 2
    weights = np.exp(log_odds - log_odds.max())
    weights /= weights.sum()
    return (
        float(scale * (weights * _SCALES[..., 0]).sum()),
        float((weights * shapes[..., 0]).sum()),
        float(counts.sum() * (1 - (weights * _OUTLIER_SHARES).sum())),
    )
