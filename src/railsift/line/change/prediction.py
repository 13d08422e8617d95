"""Predict a run from the reference, whatever its speed, vehicle, sensor and direction.

Rail, wheel and sensor are close to a linear system. So over a short stretch the run's spectrum X is
the reference's, Y, through some filter. The Wiener filter is the one that leaves the least:

    H = <X Y*> / <|Y|^2>,    residual = X - H Y,    coherence g = |<X Y*>|^2 / (<|X|^2> <|Y|^2>).

The means are over nearby frames and bins. The residual has the share 1 - g of the run's power. It
takes no model of the vehicle, so it serves force, acceleration and a sensor on a bogie alike.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from railsift.core.arrays import Complexes, Floats, Mask
from railsift.line.change.registration import Passage, fill_gaps, measure_shifts
from railsift.line.change.spectra import (
    PER_M,
    analyse,
    apply_by_block,
    smooth,
    sum_products,
    synthesise,
)

_BLOCK_REACH, _BIN_REACH = 3, 1
"""The filter is a mean over about 130 m. Longer means follow a bridge or a change of speed too
late, and gave more false alarms on simulated lines."""
_BAND = (PER_M > 0.5) & (PER_M < 14)
_BY_OCTAVE = _BAND / np.maximum(PER_M, 0.5)
"""Weights under which each octave counts alike, over the band in which defects are sought."""
_PHASE_PRIOR = 0.03
"""Where two signals are unrelated their phases are left alone, as if they were this coherent."""


@dataclass(frozen=True)
class Fit:
    """A run laid on a reference. Spectra have a row for each frame, and estimates for a block."""

    run: Floats
    """On the reference's grid; NaN where it was not assessed."""
    reference: Floats
    shifts_m: Floats
    run_spectra: Complexes
    reference_spectra: Complexes
    cross: Complexes
    run_power: Floats
    reference_power: Floats

    @cached_property
    def common(self) -> Mask:
        return ~np.isnan(self.run + self.reference)

    @cached_property
    def transfer(self) -> Complexes:
        return self.cross / self.reference_power

    @cached_property
    def coherence(self) -> Floats:
        return np.asarray(np.abs(self.cross) ** 2 / (self.run_power * self.reference_power))

    @cached_property
    def mean_coherence(self) -> Floats:
        """For each block, over all octaves."""
        return np.asarray(self.coherence @ _BY_OCTAVE / _BY_OCTAVE.sum())

    def blend(self, shares: Floats) -> Floats:
        """The reference with a share of the run in each block, and the run where it had nothing.

        The run is first turned to the reference's phase, or the two would partly cancel.
        """
        turn = self.cross.conj() + _PHASE_PRIOR * np.sqrt(self.run_power * self.reference_power)
        is_within = np.array_equal(self.common, ~np.isnan(self.run))
        spectra = self.run_spectra if is_within else analyse(fill_gaps(self.run))
        turned = synthesise(apply_by_block(turn / np.abs(turn), spectra))
        steps = (turned - self.reference).reshape(len(shares), -1) * shares[:, None]
        blended = np.where(np.isnan(self.reference), turned, self.reference + steps.ravel())
        return np.where(np.isnan(self.run), self.reference, blended)


def fit_run(passage: Passage, reference: Floats) -> Fit:
    """Register a run on the reference, and estimate the filter between them where both exist."""
    reference_spectra = analyse(fill_gaps(reference))
    shifts_m = measure_shifts(passage, reference_spectra)
    run = passage.resample(shifts_m)
    missing = np.isnan(run + reference)
    if not np.array_equal(missing, np.isnan(reference)):
        reference_spectra = analyse(np.where(missing, np.float32(0), reference))
    run_spectra = analyse(np.where(missing, np.float32(0), run))
    cross, run_power, reference_power = (
        smooth(smooth(sums, _BLOCK_REACH), _BIN_REACH, 1)
        for sums in sum_products(run_spectra, reference_spectra)
    )
    # The floor keeps a band or a block without signal from seeming coherent.
    powers = run_power + np.float32(0.02), reference_power + np.float32(0.02)
    return Fit(run, reference, shifts_m, run_spectra, reference_spectra, cross, *powers)
