"""Boosted trees: grown by XGBoost, kept as plain arrays, and read by one kernel.

Reading them ourselves spares a prediction XGBoost's import and its cost per call.
"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from tagfolk.kernels import kernel
from tagfolk.parallel import thread_count

_BLOCK_ROWS = 256
_MISSING = np.float32(-1e30)


@dataclass
class Forest:
    """The nodes of all trees in one sequence; a node's children follow it, side by side.

    A row goes to `left + 1` when its feature is at least `threshold`, so NaN counts as lowest.
    `left` is relative to the tree's start, and -1 at a leaf. `value` is a node's mean margin.
    """

    starts: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    value: np.ndarray
    base: float

    def margin(self, features: np.ndarray) -> np.ndarray:
        """The raw score of each row. A Fortran-ordered float32 matrix is read without a copy."""
        columns = np.ascontiguousarray(features.T, np.float32)
        total = np.full(len(features), self.base, np.float32)
        largest = int(np.diff(self.starts).max(initial=1))
        nodes = np.zeros((largest, _BLOCK_ROWS), np.float32)
        _add_trees(
            columns, self.starts, self.feature, self.threshold, self.left, self.value, nodes, total
        )
        return total

    def probability(self, features: np.ndarray) -> np.ndarray:
        return sigmoid(self.margin(features))

    def contributions(self, features: np.ndarray) -> np.ndarray:
        """How far each feature moved each row's margin along its paths, from the mean margin."""
        features = np.asarray(features, np.float32)
        moved = np.zeros(features.shape, np.float32)
        for first in range(0, len(features), 4096):
            block = features[first : first + 4096]
            row = np.repeat(np.arange(len(block)), len(self.starts) - 1)
            node = start = np.tile(self.starts[:-1], len(block))
            while (inner := self.left[node] >= 0).any():
                row, node, start = row[inner], node[inner], start[inner]
                used = self.feature[node]
                child = start + self.left[node] + (block[row, used] >= self.threshold[node])
                cells = row * block.shape[1] + used
                steps = np.bincount(cells, self.value[child] - self.value[node], block.size)
                moved[first : first + 4096] += steps.reshape(block.shape)
                node = child
        return moved


def fit_forest(
    features: np.ndarray,
    target: np.ndarray,
    *,
    rounds: int,
    seed: int,
    weight: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    **settings: Any,
) -> Forest:
    """Grow trees with XGBoost's `settings`; the default objective is logistic.

    `offset` is a margin to start from, which the caller adds again when predicting.
    """
    import xgboost

    settings = {"objective": "binary:logistic", "max_bin": 64, "seed": seed, **settings}
    settings["nthread"] = thread_count()
    if settings["objective"] == "binary:logistic" and target.min() == target.max():
        # XGBoost would start from the mean outcome, whose odds are infinite.
        settings["base_score"] = 0.5
    # No value is missing to XGBoost, so its trees need no default direction.
    features = np.ascontiguousarray(np.fmax(features, _MISSING), np.float32)
    matrix = xgboost.QuantileDMatrix(
        features,
        target,
        weight=weight,
        base_margin=offset,
        max_bin=settings["max_bin"],
        nthread=settings["nthread"],
    )
    booster = xgboost.train(settings, matrix, rounds)
    dump = json.loads(booster.save_raw("json"))
    forest = _as_forest(dump["learner"]["gradient_booster"]["model"]["trees"])
    if offset is None:
        # The dump's form of the base score varies by version, and its scale by objective.
        whole = booster.inplace_predict(features[:1], predict_type="margin")
        forest.base = (whole - forest.margin(features[:1])).item()
    return forest


def sigmoid(margin: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(margin, -30, 30)))


def _as_forest(trees: list[dict[str, Any]]) -> Forest:
    def joined(key: str, dtype: type) -> np.ndarray:
        return np.array([item for tree in trees for item in tree[key]], dtype)

    sizes = [len(tree["left_children"]) for tree in trees]
    starts = np.cumsum([0, *sizes], dtype=np.int32)
    left, threshold = joined("left_children", np.int32), joined("split_conditions", np.float32)
    cover = joined("sum_hessian", np.float64) + 1e-12
    value = np.where(left < 0, threshold, 0).astype(np.float32)
    inner = np.flatnonzero(left >= 0)
    low = left[inner] + np.repeat(starts[:-1], sizes)[inner]
    share = cover[low] / (cover[low] + cover[low + 1])
    # Each pass settles the means of one more level, from the leaves up.
    while not np.array_equal(
        means := (share * value[low] + (1 - share) * value[low + 1]).astype(np.float32),
        value[inner],
        equal_nan=True,
    ):
        value[inner] = means
    return Forest(starts, joined("split_indices", np.int32), threshold, left, value, 0.0)


@kernel
def _add_trees(
    columns: np.ndarray,
    starts: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    nodes: np.ndarray,
    total: np.ndarray,
) -> None:
    # Every split is applied to a block of rows, from the leaves up. That is more arithmetic than
    # walking each row down, but it has no branches and runs in SIMD lanes.
    for first in range(0, len(total), _BLOCK_ROWS):
        at = np.uint64(first)
        rows = np.uint64(min(_BLOCK_ROWS, len(total) - first))
        for tree in range(len(starts) - 1):
            start = starts[tree]
            if left[start] < 0:
                for row in range(rows):
                    nodes[0, row] = value[start]
            for node in range(starts[tree + 1] - start - 1, -1, -1):
                if left[start + node] < 0:
                    continue
                low, here = np.uint64(left[start + node]), np.uint64(node)
                high = low + np.uint64(1)
                used, limit = np.uint64(feature[start + node]), threshold[start + node]
                child = start + left[start + node]
                low_leaf, high_leaf = left[child] < 0, left[child + 1] < 0
                low_value, high_value = value[child], value[child + 1]
                if low_leaf and high_leaf:
                    for row in range(rows):
                        above = columns[used, at + row] >= limit
                        nodes[here, row] = high_value if above else low_value
                    continue
                if low_leaf or high_leaf:
                    leaf, filler = (low, low_value) if low_leaf else (high, high_value)
                    for row in range(rows):
                        nodes[leaf, row] = filler
                for row in range(rows):
                    if_low, if_high = nodes[low, row], nodes[high, row]
                    nodes[here, row] = if_high if columns[used, at + row] >= limit else if_low
            for row in range(rows):
                total[at + row] += nodes[0, row]
