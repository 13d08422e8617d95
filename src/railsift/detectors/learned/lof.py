"""Local outlier factor, against a thinned set of the training rows."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.settings.learners import LofSettings
from railsift.detectors.learned.batches import map_batches
from railsift.detectors.learned.neighbours import Neighbours, cell_order, principal_axes
from railsift.detectors.learned.stored import LARGEST, Arrays, take

_LEAST_REACH = 1e-10


@dataclass(frozen=True)
class Lof:
    reference: Floats
    axes: Floats
    neighbours: Ints
    radius: Floats
    """Each reference row's distance to the last of its neighbours."""
    density: Floats
    """Each reference row's local reachability density."""

    @classmethod
    def fit(cls, rows: Floats, options: LofSettings) -> "Lof":
        thinning = min(options.thinning, len(rows) - 1)
        thinned = np.asarray(rows[::thinning], np.float32)
        # Copies of one row have no distance between them, and so an endless density.
        distinct = np.unique(thinned, axis=0)
        reference = distinct if len(distinct) > 1 else thinned[:2]
        count = int(np.clip(round(options.neighbours / thinning), 1, len(reference) - 1))
        axes = principal_axes(reference)
        reference = reference[cell_order(reference, axes)]
        search = partial(Neighbours.among(reference, axes).nearest, count=count + 1)
        batches = list(map_batches(search, reference))
        # Each row's nearest is itself.
        distances = np.vstack([distances[:, 1:] for distances, _ in batches])
        found = np.vstack([found[:, 1:] for _, found in batches])
        radius = distances[:, -1].copy()
        density = 1 / _mean_reach(distances, radius[found])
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
        """The logarithm of the factor: about 0 where a row is as crowded as its neighbours."""
        distances, found = self._search.nearest(rows, int(self.neighbours))
        reach = _mean_reach(distances, self.radius[found])
        scores: Floats = np.log(reach * self.density[found].mean(axis=1))
        return scores

    @cached_property
    def _search(self) -> Neighbours:
        return Neighbours.among(self.reference, self.axes)


def _mean_reach(distances: Floats, radii: Floats) -> Floats:
    reach: Floats = np.maximum(distances, radii).mean(axis=1) + _LEAST_REACH
    return reach
