"""Independent random streams, so that changing one setting leaves the other draws alone."""

import zlib

import numpy as np


def make_rng(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """Return the generator for one purpose, and for one block of it, whose index may be negative.

    The purpose's words are part of the seed, so rewording them changes every sample.
    """
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), index % 2**32])
