"""Ways to hold data out."""

import zlib
from collections.abc import Iterable

import numpy as np
import polars as pl

HELD_OUT_SHARE = 0.2


def time_order(created: pl.Series) -> np.ndarray:
    """Row numbers from earliest to latest. Undated rows come first; ties keep their order."""
    return np.argsort(created.to_physical().fill_null(-(2**62)).to_numpy(), kind="stable")


def latest(created: pl.Series, share: float = HELD_OUT_SHARE) -> np.ndarray:
    """A mask of the latest rows, or of the last ones where there are no dates."""
    mask = np.zeros(len(created), bool)
    mask[time_order(created)[round(len(created) * (1 - share)) :]] = True
    return mask


def folds_of(ids: Iterable[str], folds: int) -> np.ndarray:
    """A fold for each id that depends on nothing but the id."""
    return np.array([zlib.crc32(item.encode()) % folds for item in ids], np.int64)
