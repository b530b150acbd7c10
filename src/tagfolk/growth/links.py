"""Features from who acted on what and on whom: matrix factors and PageRank."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse

from tagfolk.growth.features import Features
from tagfolk.growth.history import History
from tagfolk.learning.graphs import row_shares, sparse_counts

_ACTS_ON_POSTS = ("browse", "comment", "vote_up", "vote_down", "favorite")
_ACTS_ON_MEMBERS = ("follow", "message")
_FACTORS = 3
_FACTOR_STEPS = 10
_DAMPING = 0.85
_RANK_STEPS = 20


def describe_links(history: History, events: pl.DataFrame, rows: np.ndarray) -> Features:
    """The place of the members at `rows` in the matrices of these events."""
    events = events.select("user", "other", "post", "kind").filter(pl.col("user") >= 0)
    on_posts = events.filter(pl.col("post") >= 0)
    on_members = events.filter(pl.col("other") >= 0, pl.col("other") != pl.col("user"))
    size = len(history.members)
    features = {
        **dict(_factors("post", on_posts, _ACTS_ON_POSTS, size)),
        **dict(_factors("other", on_members, _ACTS_ON_MEMBERS, size)),
        **dict(_standing(on_members, size)),
    }
    return {name: np.log1p(values[rows], dtype=np.float32) for name, values in features.items()}


def factorise(matrix: sparse.csr_array, factors: int, steps: int) -> np.ndarray:
    """Non-negative factors by multiplicative updates: how much of each row lies in each.

    The largest factor comes first, so that a column means much the same at every cut-off.
    """
    transposed = matrix.T
    left = np.random.default_rng(0).random((matrix.shape[0], factors), np.float32) ** 4 + 0.01
    right = transposed @ left
    for _ in range(steps):
        left *= (matrix @ right) / (left @ (right.T @ right) + 1e-9)
        right *= (transposed @ left) / (right @ (left.T @ left) + 1e-9)
    amounts = left * right.sum(axis=0)
    return amounts[:, np.argsort(-amounts.sum(axis=0), kind="stable")]


def page_rank(graph: sparse.csr_array) -> np.ndarray:
    """PageRank, scaled so that the mean member has 1."""
    inflow = row_shares(graph).T
    rank = np.ones(graph.shape[0], np.float32)
    for _ in range(_RANK_STEPS):
        rank = _DAMPING * (inflow @ rank)
        rank += 1 - rank.mean()
    return rank


def _factors(
    target: str, events: pl.DataFrame, kinds: tuple[str, ...], size: int
) -> Iterator[tuple[str, np.ndarray]]:
    family = "post factors" if target == "post" else "member factors"
    by_kind = {kind: events.filter(pl.col("kind") == kind) for kind in kinds}
    for kind, acts in {"all": events, **by_kind}.items():
        if acts.height:
            actors, rows = _renumbered(acts["user"].to_numpy())
            targets, columns = _renumbered(acts[target].to_numpy())
            matrix = sparse_counts(rows, columns, (len(actors), len(targets))).log1p()
            amounts = np.zeros((_FACTORS, size), np.float32)
            amounts[:, actors] = factorise(matrix, _FACTORS, _FACTOR_STEPS).T
            yield from ((f"{family}:{kind} {i}", amount) for i, amount in enumerate(amounts))


def _standing(events: pl.DataFrame, size: int) -> Iterator[tuple[str, np.ndarray]]:
    if events.height:
        linked, ends = _renumbered(np.concatenate([events["user"], events["other"]]))
        graph = sparse_counts(ends[: events.height], ends[events.height :], (len(linked),) * 2)
        standing = np.zeros((3, size), np.float32)
        reached_by = np.bincount(graph.indices, minlength=len(linked))
        standing[:, linked] = page_rank(graph), np.diff(graph.indptr), reached_by
        yield from zip(("rank:PageRank", "rank:reached", "rank:reached by"), standing, strict=True)


def _renumbered(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What `np.unique` gives with `return_inverse`, without sorting."""
    numbers, lowest = numbers - numbers.min(), numbers.min()
    distinct = np.flatnonzero(np.bincount(numbers))
    place = np.empty(distinct[-1] + 1, np.int32)
    place[distinct] = np.arange(len(distinct))
    return distinct + lowest, place[numbers]
