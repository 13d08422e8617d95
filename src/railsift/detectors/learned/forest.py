"""The isolation forest (Liu, Ting and Zhou, "Isolation forest", ICDM 2008).

Each tree splits a random sample of n healthy windows at random features and thresholds. An outlier
is isolated after few splits, so its path h(x) from the root is short. The published score is

    s(x) = 2 ^ (-mean(h(x)) / c(n))

where c(n) is the mean path length in a random tree. `Forest.score` gives c(n) / mean(h(x)), which
ranks windows in the same order without crowding the outliers just under 1.

scikit-learn grows the trees, and a branch-free kernel walks them. A tree's leaves are numbered from
left to right, and a window stands on the leftmost leaf that it can still reach. Taken in pre-order,
each split is then one select: a window on `from_leaf`, with its feature above the threshold, moves
to `to_leaf`, the first leaf of the right branch.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.kernels import cores, kernel, subroutine
from railsift.core.settings.learners import ForestSettings
from railsift.detectors.learned.stored import Arrays, take

_LANES = 512
"""A block holds this many windows, one in each SIMD lane."""
_GROUP = 4
"""One pass over a block applies this many splits."""
_POOL_FACTOR = 128
"""scikit-learn is given a random pool of this many rows for each row that one tree draws."""
_SHORTEST_PATH = 1e-3
"""A model file may hold no shorter relative path, so that the score is finite."""


@dataclass(frozen=True)
class Forest:
    """The splits of all the trees in turn. Each tree's are padded to whole groups with splits that
    do nothing."""

    feature: Ints
    threshold: Floats
    from_leaf: Ints
    to_leaf: Ints
    tree_groups: Ints
    """The number of groups of splits in each tree."""
    path_length: Floats
    """h / c(n) for each leaf, shaped (trees, leaves)."""

    @classmethod
    def fit(cls, rows: Floats, options: ForestSettings, seed: int = 0) -> "Forest":
        from sklearn.ensemble import IsolationForest

        samples = min(options.samples, len(rows))
        # scikit-learn's cost for each tree grows with all the rows, not with those that it draws.
        size = min(_POOL_FACTOR * samples, len(rows))
        pool = rows[np.random.default_rng(seed).choice(len(rows), size, replace=False)]
        model = IsolationForest(
            n_estimators=options.trees, max_samples=samples, n_jobs=cores(), random_state=seed
        )
        return cls.from_sklearn(model.fit(pool))

    @classmethod
    def from_sklearn(cls, model: Any) -> "Forest":
        """Convert a fitted `IsolationForest` whose trees see every feature."""
        trees = [estimator.tree_ for estimator in model.estimators_]
        leaves = np.array([tree.n_leaves for tree in trees], np.int32)
        groups = np.maximum(-(-(leaves - 1) // _GROUP), 1)
        feature, from_leaf, to_leaf = np.zeros((3, groups.sum() * _GROUP), np.int32)
        threshold = np.zeros(len(feature))
        path_length = np.ones((len(trees), leaves.max()), np.float32)
        mean_length = _mean_path_length(model.max_samples_)
        starts = (np.cumsum(groups) - groups) * _GROUP
        for tree, start, lengths in zip(trees, starts, path_length, strict=True):
            # A tree is grown depth first, so its nodes are in pre-order.
            is_leaf = tree.children_left < 0
            leftmost = np.cumsum(is_leaf) - is_leaf
            inner = np.flatnonzero(~is_leaf)
            slots = slice(start, start + len(inner))
            feature[slots], threshold[slots] = tree.feature[inner], tree.threshold[inner]
            from_leaf[slots], to_leaf[slots] = leftmost[inner], leftmost[tree.children_right[inner]]
            depth = tree.compute_node_depths()[is_leaf] - 1  # It counts the root as 1.
            # A leaf that still holds m windows counts for c(m) further splits.
            lengths[: len(depth)] = (
                depth + _mean_path_length(tree.n_node_samples[is_leaf])
            ) / mean_length
        return cls(feature, _round_down(threshold), from_leaf, to_leaf, groups, path_length)

    @classmethod
    def from_arrays(cls, arrays: Arrays, features: int) -> "Forest":
        groups = take(arrays, "tree_groups", np.int32, (None,), 1)
        path_length = take(arrays, "path_length", np.float32, (len(groups), None), _SHORTEST_PATH)
        shape, last_leaf = (int(groups.sum(dtype=np.int64)) * _GROUP,), path_length.shape[1] - 1
        return cls(
            take(arrays, "feature", np.int32, shape, 0, features - 1),
            take(arrays, "threshold", np.float32, shape),
            take(arrays, "from_leaf", np.int32, shape, 0, last_leaf),
            take(arrays, "to_leaf", np.int32, shape, 0, last_leaf),
            groups,
            path_length,
        )

    def score(self, rows: Floats) -> Floats:
        """Return c(n) / mean(h(x)) for each row. scikit-learn's `score_samples` is `-2 ** (-1 /
        score)`."""
        sorted_thresholds, splits = self._ranked
        if rows.shape[1] < len(sorted_thresholds):
            raise ValueError("the rows have fewer features than the forest")
        columns = np.ascontiguousarray(rows.T, np.float32)
        totals = _sum_path_lengths(
            columns, sorted_thresholds, splits, self.tree_groups, self.path_length
        )
        return (len(self.tree_groups) / totals).astype(np.float32)

    @cached_property
    def _ranked(self) -> tuple[Floats, Ints]:
        """Each feature's sorted thresholds, and the splits with ranks in place of thresholds.

        A value's rank decides every split as the value would, and usually fits in 16 bits, which
        puts twice as many windows in a vector.
        """
        counts = np.bincount(self.feature)
        sorted_thresholds = np.full(
            (len(counts), 1 << int(counts.max()).bit_length()), np.inf, np.float32
        )
        rank = np.empty_like(self.feature)
        for feature, thresholds in enumerate(sorted_thresholds):
            splits = np.flatnonzero(self.feature == feature)
            splits = splits[np.argsort(self.threshold[splits])]
            thresholds[: len(splits)], rank[splits] = self.threshold[splits], np.arange(len(splits))
        narrow = max(*sorted_thresholds.shape, self.path_length.shape[1]) <= 2**15
        integer = np.int16 if narrow else np.int32
        marked = self.from_leaf | np.iinfo(integer).min
        return sorted_thresholds, np.column_stack(
            [self.feature, rank, marked, self.to_leaf]
        ).astype(integer)


def _mean_path_length(samples: Ints) -> Floats:
    """Return c(n) = 2 H(n - 1) - 2 (n - 1) / n, with the harmonic number H(i) as ln(i) + 0.5772."""
    others = np.maximum(samples - 1, 1)
    harmonic = 2 * (np.log(others) + np.euler_gamma - others / samples)
    return np.where(samples > 2, harmonic, samples - 1)


def _round_down(thresholds: Floats) -> Floats:
    """Round down to float32, so that every float32 value stays on its side of each threshold."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


@subroutine
def _rank_values(columns: Floats, first: int, sorted_thresholds: Floats, ranks: Ints) -> None:
    """Count the thresholds below each value of a block, by binary searches run side by side."""
    used = min(_LANES, columns.shape[1] - first)
    for feature in range(len(sorted_thresholds)):
        for lane in range(_LANES):
            ranks[feature, lane] = 0
        step = sorted_thresholds.shape[1] // 2
        while step:
            for lane in range(used):
                rung = sorted_thresholds[feature, np.uint64(ranks[feature, lane] + step - 1)]
                gap = rung - columns[feature, np.uint64(first + lane)]
                # The sign bit is used because a comparison compiles to an unpredictable branch.
                ranks[feature, lane] += step & (np.float32(gap).view(np.int32) >> 31)
            step //= 2


@subroutine
def _load_split(splits: Ints, index: int) -> tuple[Any, ...]:
    return np.uint64(splits[index, 0]), splits[index, 1], splits[index, 2], splits[index, 3]


@subroutine
def _apply_split(leaf: Any, ranks: Ints, lane: int, split: tuple[Any, ...]) -> Any:
    """Return the leaf that a window stands on after one split.

    Vector comparisons are the bottleneck, so the split's two tests are folded into one. The sign
    bit says that the value is above the threshold, and `marked` is `from_leaf` with that bit set.
    """
    feature, rank, marked, to_leaf = split
    integer = ranks.dtype.type
    above = integer(rank - ranks[feature, lane]) & np.iinfo(ranks.dtype).min
    return to_leaf if integer(above | leaf) == marked else leaf


@kernel
def _sum_path_lengths(
    columns: Floats, sorted_thresholds: Floats, splits: Ints, tree_groups: Ints, path_length: Floats
) -> Floats:
    """Return each window's relative path length, summed over the trees."""
    windows = columns.shape[1]
    totals = np.zeros(windows + _LANES)
    ranks = np.empty((len(sorted_thresholds), _LANES), splits.dtype)
    leaves = np.empty(_LANES, splits.dtype)
    for first in range(0, windows, _LANES):
        _rank_values(columns, first, sorted_thresholds, ranks)
        index = 0
        for tree in range(len(tree_groups)):
            for lane in range(_LANES):
                leaves[lane] = 0
            for _ in range(tree_groups[tree]):
                a, b = _load_split(splits, index), _load_split(splits, index + 1)
                c, d = _load_split(splits, index + 2), _load_split(splits, index + 3)
                index += _GROUP
                for lane in range(_LANES):
                    leaf = _apply_split(_apply_split(leaves[lane], ranks, lane, a), ranks, lane, b)
                    leaves[lane] = _apply_split(_apply_split(leaf, ranks, lane, c), ranks, lane, d)
            for lane in range(_LANES):
                totals[np.uint64(first + lane)] += path_length[tree, np.uint64(leaves[lane])]
    return totals[:windows]
