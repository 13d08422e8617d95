"""The local outlier factor (Breunig, Kriegel, Ng and Sander, SIGMOD 2000).

A window is an outlier if it lies in a sparser region of feature space than its k nearest healthy
neighbours do. With o ranging over the neighbours of x,

    reachability(x, o) = max(distance(x, o), distance from o to its own k-th neighbour)
    density(x)         = 1 / mean(reachability(x, o))
    LOF(x)             = mean(density(o)) / density(x)

Successive windows overlap and are nearly alike. So the reference set keeps one training row in
`thinning`, and k is divided by the same factor, which keeps the neighbourhood's size.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.settings.learners import LofSettings
from railsift.detectors.learned.batches import map_batches
from railsift.detectors.learned.neighbours import Neighbours, cell_order, principal_axes
from railsift.detectors.learned.stored import LARGEST, Arrays, take

_MIN_REACHABILITY = 1e-10
"""This is added to keep every density finite, as scikit-learn does."""


@dataclass(frozen=True)
class Lof:
    """The thinned healthy rows, with what scoring needs to know of each."""

    reference: Floats
    axes: Floats
    """The reference rows' principal axes, along which neighbours are searched for."""
    neighbours: Ints
    """The number of neighbours, k."""
    radius: Floats
    """Each reference row's k-distance, which is the distance to its k-th neighbour."""
    density: Floats
    """Each reference row's local reachability density."""

    @classmethod
    def fit(cls, rows: Floats, options: LofSettings) -> "Lof":
        thinning = min(options.thinning, len(rows) - 1)
        thinned = np.asarray(rows[::thinning], np.float32)
        # Duplicate rows are dropped, since their zero distances would give an infinite density.
        distinct = np.unique(thinned, axis=0)
        reference = distinct if len(distinct) > 1 else thinned[:2]
        count = int(np.clip(round(options.neighbours / thinning), 1, len(reference) - 1))
        axes = principal_axes(reference)
        reference = reference[cell_order(reference, axes)]
        search = partial(Neighbours.among(reference, axes).nearest, count=count + 1)
        batches = list(map_batches(search, reference))
        # Each row's nearest neighbour is the row itself, which does not count.
        distances = np.vstack([distances[:, 1:] for distances, _ in batches])
        indices = np.vstack([indices[:, 1:] for _, indices in batches])
        radius = distances[:, -1].copy()
        density = 1 / _average_reachability(distances, radius[indices])
        return cls(reference, axes, np.array(count, np.int32), radius, density)

    @classmethod
    def from_arrays(cls, arrays: Arrays, features: int) -> "Lof":
        reference = take(arrays, "reference", np.float32, (None, features))
        return cls(
            reference,
            take(arrays, "axes", np.float32, (features, features), -1, 1),
            take(arrays, "neighbours", np.int32, (), 1, len(reference)),
            take(arrays, "radius", np.float32, (len(reference),), 0),
            take(arrays, "density", np.float32, (len(reference),), 1 / LARGEST),
        )

    def score(self, rows: Floats) -> Floats:
        """Return log(LOF) for each row, which is about 0 where it is as dense as its neighbours."""
        distances, indices = self._search.nearest(rows, int(self.neighbours))
        reachability = _average_reachability(distances, self.radius[indices])
        scores: Floats = np.log(reachability * self.density[indices].mean(axis=1))
        return scores

    @cached_property
    def _search(self) -> Neighbours:
        return Neighbours.among(self.reference, self.axes)


def _average_reachability(distances: Floats, radii: Floats) -> Floats:
    reachability: Floats = np.maximum(distances, radii).mean(axis=1) + _MIN_REACHABILITY
    return reachability
