"""Isolation forest: scikit-learn grows the trees, and a branch-free kernel walks them.

A tree's leaves are numbered from left to right, and a window stands on the leftmost leaf that it
can still reach. Taken in pre-order, each split is then one select: a window on `from_leaf`, with
its feature above the threshold, moves to `to_leaf`, the first leaf of the right branch.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.kernels import cores, kernel
from railsift.core.settings.learners import ForestSettings
from railsift.detectors.learned.stored import Arrays, take

_LANES = 512
_GROUP = 4  # Splits applied in one pass over a block.
_POOL = 128  # Rows handed to scikit-learn for each row that a tree sees.
_SHORTEST_PATH = 1e-3


@dataclass(frozen=True)
class Forest:
    """The splits of all the trees in turn, each tree's filled to whole groups with idle ones."""

    feature: Ints
    threshold: Floats
    from_leaf: Ints
    to_leaf: Ints
    tree_groups: Ints
    """The number of groups of splits in each tree."""
    path_length: Floats
    """Shape (trees, leaves), over the mean path length in a random tree."""

    @classmethod
    def fit(cls, rows: Floats, options: ForestSettings, seed: int = 0) -> "Forest":
        from sklearn.ensemble import IsolationForest

        samples = min(options.samples, len(rows))
        # scikit-learn's cost for each tree grows with all the rows, not with those that it draws.
        size = min(_POOL * samples, len(rows))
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
        usual = _mean_path_length(model.max_samples_)
        starts = (np.cumsum(groups) - groups) * _GROUP
        for tree, start, lengths in zip(trees, starts, path_length, strict=True):
            # A tree is grown depth first, so its nodes are in pre-order.
            is_leaf = tree.children_left < 0
            leftmost = np.cumsum(is_leaf) - is_leaf
            inner = np.flatnonzero(~is_leaf)
            own = slice(start, start + len(inner))
            feature[own], threshold[own] = tree.feature[inner], tree.threshold[inner]
            from_leaf[own], to_leaf[own] = leftmost[inner], leftmost[tree.children_right[inner]]
            depth = tree.compute_node_depths()[is_leaf] - 1  # It counts the root as 1.
            lengths[: len(depth)] = (
                depth + _mean_path_length(tree.n_node_samples[is_leaf])
            ) / usual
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
        """One over the relative path length; scikit-learn's score is `-2 ** (-1 / it)`."""
        ladders, splits = self._ranked
        if rows.shape[1] < len(ladders):
            raise ValueError("the rows have fewer features than the forest")
        columns = np.ascontiguousarray(rows.T, np.float32)
        totals = _path_totals(columns, ladders, splits, self.tree_groups, self.path_length)
        return (len(self.tree_groups) / totals).astype(np.float32)

    @cached_property
    def _ranked(self) -> tuple[Floats, Ints]:
        """Each feature's sorted thresholds, and the splits with ranks in place of thresholds.

        A value's rank decides every split as the value would, and usually fits in 16 bits, which
        puts twice as many windows in a vector.
        """
        counts = np.bincount(self.feature)
        ladders = np.full((len(counts), 1 << int(counts.max()).bit_length()), np.inf, np.float32)
        rank = np.empty_like(self.feature)
        for feature, ladder in enumerate(ladders):
            own = np.flatnonzero(self.feature == feature)
            own = own[np.argsort(self.threshold[own])]
            ladder[: len(own)], rank[own] = self.threshold[own], np.arange(len(own))
        narrow = max(*ladders.shape, self.path_length.shape[1]) <= 2**15
        integer = np.int16 if narrow else np.int32
        marked = self.from_leaf | np.iinfo(integer).min
        return ladders, np.column_stack([self.feature, rank, marked, self.to_leaf]).astype(integer)


def _mean_path_length(samples: Ints) -> Floats:
    """The mean depth of a leaf in a random tree on this many samples."""
    others = np.maximum(samples - 1, 1)
    harmonic = 2 * (np.log(others) + np.euler_gamma - others / samples)
    return np.where(samples > 2, harmonic, samples - 1)


def _round_down(thresholds: Floats) -> Floats:
    """To float32, so that every float32 value stays on the same side."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


@kernel
def _rank(columns: Floats, first: int, ladders: Floats, ranks: Ints) -> None:
    """Count the thresholds below each value of a block, by binary searches run side by side."""
    used = min(_LANES, columns.shape[1] - first)
    for feature in range(len(ladders)):
        for lane in range(_LANES):
            ranks[feature, lane] = 0
        step = ladders.shape[1] // 2
        while step:
            for lane in range(used):
                rung = ladders[feature, np.uint64(ranks[feature, lane] + step - 1)]
                gap = rung - columns[feature, np.uint64(first + lane)]
                # By the sign bit: a comparison compiles to a branch that cannot be predicted.
                ranks[feature, lane] += step & (np.float32(gap).view(np.int32) >> 31)
            step //= 2


@kernel
def _split(splits: Ints, index: int) -> tuple[Any, ...]:
    return np.uint64(splits[index, 0]), splits[index, 1], splits[index, 2], splits[index, 3]


@kernel
def _follow(leaf: Any, ranks: Ints, lane: int, split: tuple[Any, ...]) -> Any:
    """Vector comparisons are the bottleneck, so the split's two tests are folded into one: the
    sign bit says that the value is above the threshold, and `marked` is `from_leaf` with it set."""
    feature, rank, marked, to_leaf = split
    integer = ranks.dtype.type
    above = integer(rank - ranks[feature, lane]) & np.iinfo(ranks.dtype).min
    return to_leaf if integer(above | leaf) == marked else leaf


@kernel
def _path_totals(
    columns: Floats, ladders: Floats, splits: Ints, tree_groups: Ints, path_length: Floats
) -> Floats:
    windows = columns.shape[1]
    totals = np.zeros(windows + _LANES)
    ranks = np.empty((len(ladders), _LANES), splits.dtype)
    leaves = np.empty(_LANES, splits.dtype)
    for first in range(0, windows, _LANES):
        _rank(columns, first, ladders, ranks)
        index = 0
        for tree in range(len(tree_groups)):
            for lane in range(_LANES):
                leaves[lane] = 0
            for _ in range(tree_groups[tree]):
                a, b = _split(splits, index), _split(splits, index + 1)
                c, d = _split(splits, index + 2), _split(splits, index + 3)
                index += _GROUP
                for lane in range(_LANES):
                    leaf = _follow(_follow(leaves[lane], ranks, lane, a), ranks, lane, b)
                    leaves[lane] = _follow(_follow(leaf, ranks, lane, c), ranks, lane, d)
            for lane in range(_LANES):
                totals[np.uint64(first + lane)] += path_length[tree, np.uint64(leaves[lane])]
    return totals[:windows]
