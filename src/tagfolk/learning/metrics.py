"""Measures that more than one job reports."""

from typing import Any

import numpy as np
import polars as pl


def hits(predicted: pl.Series, truth: pl.Series) -> np.ndarray:
    """How many items of each predicted list are in the true list beside it."""
    return predicted.list.set_intersection(truth).list.len().to_numpy().astype(np.int64)


def precision_at(predicted: pl.Series, truth: pl.Series, k: int) -> float:
    return float(hits(predicted.list.head(k), truth).mean() / k)


def calibration(scores: np.ndarray, right: np.ndarray, bins: int = 10) -> list[dict[str, Any]]:
    """For each band of scores: its size, its mean score and the share that was right."""
    band = np.minimum((scores * bins).astype(np.int64), bins - 1)
    return [
        {
            "from": index / bins,
            "to": (index + 1) / bins,
            "count": int((band == index).sum()),
            "predicted": float(scores[band == index].mean()),
            "observed": float(right[band == index].mean()),
        }
        for index in np.unique(band).tolist()
    ]
