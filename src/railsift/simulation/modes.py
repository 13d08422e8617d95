"""A linear system as a sum of damped modes, seen from the point where wheel and rail touch."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Complexes, Floats


@dataclass(frozen=True)
class Modes:
    """An impulse of 1 N s moves the point by the real part of `sum(residues * exp(poles * t))`.

    Of a conjugate pair of poles only one is held, with twice its residue.
    """

    poles: Complexes
    residues: Complexes

    def receptance(self, frequency_hz: Floats) -> Complexes:
        """Return the displacement for each unit of force, in m/N."""
        s = 2j * np.pi * frequency_hz[:, None]
        terms = self.residues / (s - self.poles) + self.residues.conj() / (s - self.poles.conj())
        return np.asarray(terms.sum(axis=1) / 2)
