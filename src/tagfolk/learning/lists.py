"""Between Polars list columns and flat arrays with row boundaries, which kernels use."""

import numpy as np
import polars as pl
import pyarrow as pa


def boundaries(lengths: np.ndarray) -> np.ndarray:
    """Where each row starts in a flat array, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def as_lists(name: str, values: pl.Series | np.ndarray, starts: np.ndarray) -> pl.Series:
    """A list column whose row i is `values[starts[i]:starts[i + 1]]`."""
    flat = values.to_arrow() if isinstance(values, pl.Series) else values
    return _copied(pa.LargeListArray.from_arrays(starts, flat)).alias(name)


def as_strings(text: np.ndarray, starts: np.ndarray) -> pl.Series:
    """A column whose row i is the UTF-8 bytes `text[starts[i]:starts[i + 1]]`."""
    buffers = map(pa.py_buffer, (starts, text))
    return _copied(pa.LargeStringArray.from_buffers(len(starts) - 1, *buffers))


def _copied(array: pa.Array) -> pl.Series:
    # Arrow takes the GIL to free NumPy's memory. On one of Polars' threads, that can deadlock.
    return pl.Series(pa.concat_arrays([array]))


def flatten(lists: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The items of a list column, and its row boundaries."""
    lengths = lists.list.len().fill_null(0)
    return lists.filter(lengths > 0).explode().head(int(lengths.sum())), boundaries(
        lengths.to_numpy()
    )
