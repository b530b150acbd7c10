"""Sparse matrices over members: who acted on what or on whom."""

import numpy as np
import polars as pl
from scipy import sparse

from tagfolk.learning.lists import boundaries


def rows_of(ids: pl.Series, known: pl.Series) -> np.ndarray:
    """The first row of each id in `known`, or -1."""
    places = known.alias("id").to_frame().with_row_index("row").unique("id", keep="first")
    found = ids.alias("id").to_frame().join(places, on="id", how="left", maintain_order="left")
    return found["row"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def sparse_counts(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> sparse.csr_array:
    """The number, or total weight, of the pairs in each cell. Pairs with a -1 are skipped."""
    kept = (rows >= 0) & (columns >= 0)
    values = np.ones(kept.sum(), np.float32) if weights is None else weights[kept]
    cells = rows[kept].astype(np.int32), columns[kept].astype(np.int32)
    return sparse.csr_array((values, cells), shape=shape, dtype=np.float32)


def member_graph(events: pl.DataFrame, members: pl.Series) -> sparse.csr_array:
    """How often each member acted on each other member."""
    links = events.select("user", "other").filter(pl.col("user") != pl.col("other"))
    source, target = rows_of(links["user"], members), rows_of(links["other"], members)
    return sparse_counts(source, target, (len(members), len(members)))


def entry_rows(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """The same cells holding other values."""
    stored = values.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy()
    return sparse.csr_array(stored, shape=matrix.shape)


def present(counts: sparse.csr_array) -> sparse.csr_array:
    """A one in each cell that holds anything."""
    return with_values(counts.sorted_indices(), np.ones(counts.nnz))


def values_at(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    # Sorted rows are searched by halving.
    matrix.sort_indices()
    return matrix[rows, columns] if len(rows) else np.zeros(0, matrix.dtype)


def scale_rows(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def row_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Rows that sum to one. Empty rows stay empty."""
    return scale_rows(matrix, 1 / np.maximum(matrix.sum(axis=1), 1e-30))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Rows of length one. Empty rows stay empty."""
    squares = np.bincount(entry_rows(matrix), matrix.data**2, matrix.shape[0])
    return scale_rows(matrix, 1 / np.sqrt(np.maximum(squares, 1e-30)))


def best_of_groups(groups: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Where each group's `count` highest scores are: by group, best first, ties as they came."""
    # Floats of one sign sort as their bits do, so one integer sort replaces two stable ones.
    bits = scores.astype(np.float32).view(np.int32).astype(np.int64)
    descending = np.where(bits < 0, 2**31 + (bits & 0x7FFFFFFF), 0x7FFFFFFF - bits)
    order = np.argsort(groups.astype(np.int64) << 32 | descending, kind="stable")
    first = boundaries(np.bincount(groups))
    return order[np.arange(len(order)) - first[groups[order]] < count]


def strongest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """Only the `count` largest entries of each row."""
    rows = entry_rows(matrix)
    kept = best_of_groups(rows, matrix.data, count)
    return sparse_counts(rows[kept], matrix.indices[kept], matrix.shape, matrix.data[kept])
