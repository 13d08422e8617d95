"""Exact nearest neighbours among a fixed set of rows.

The features are strongly correlated, so on their principal axes the first few carry most of every
distance. The rows are grouped into cells on those axes, as in the leaves of a k-d tree, and a query
searches only the cells whose bounding boxes are near.
"""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.detectors.learned.distances import (
    GROUP,
    LANES,
    aligned_zeros,
    nearest_rows,
    padded,
    rotate,
)


def principal_axes(rows: Floats) -> Floats:
    """Return the covariance matrix's eigenvectors as columns, in order of falling variance."""
    _, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows, rowvar=False)))
    return np.ascontiguousarray(axes[:, ::-1], np.float32)


def cell_order(rows: Floats, axes: Floats) -> Ints:
    """Order the rows so that each `LANES` in turn lie close together and form a cell.

    The rows are halved again and again, each time along the axis of greatest variance.
    """
    leading = _project(rows, axes)[:, :GROUP]

    def halve(members: Ints) -> Ints:
        if len(members) <= LANES:
            return members
        points = leading[members]
        cut = -(-len(members) // LANES) // 2 * LANES
        members = members[np.argpartition(points[:, points.var(axis=0).argmax()], cut)]
        return np.concatenate([halve(members[:cut]), halve(members[cut:])])

    return halve(np.arange(len(rows)))


@dataclass(frozen=True)
class Neighbours:
    """A search that is right for rows in any order, and fast for rows in `cell_order`."""

    axes: Floats
    cells: Floats
    low: Floats
    high: Floats

    @classmethod
    def among(cls, rows: Floats, axes: Floats) -> "Neighbours":
        projected = _project(rows, axes)
        starts = np.arange(0, len(rows), LANES)
        low = np.minimum.reduceat(projected[:, :GROUP], starts)
        high = np.maximum.reduceat(projected[:, :GROUP], starts)
        full = np.pad(projected, ((0, -len(rows) % LANES), (0, 0)), constant_values=np.inf)
        cells = aligned_zeros(full.size)
        cells[:] = full.reshape(len(starts), LANES, -1).transpose(0, 2, 1).ravel()
        return cls(axes, cells, low.T.copy(), high.T.copy())

    def nearest(self, rows: Floats, count: int) -> tuple[Floats, Ints]:
        """Return the distances and indices of each row's `count` neighbours, nearest first."""
        queries = _project(rows, self.axes)
        squares, indices = nearest_rows(queries, self.cells, self.low, self.high, count)
        return np.sqrt(squares), indices


def _project(rows: Floats, axes: Floats) -> Floats:
    if rows.shape[1] != len(axes):
        raise ValueError("the rows and the reference set have different features")
    return padded(rotate(np.ascontiguousarray(rows, np.float32), axes))
