"""What a member may contribute: nothing, or one plus a discrete Burr amount.

Three numbers fix it: the log odds of contributing, the log scale of the amount and its log shape.
The Burr law leans left like a Weibull, as busy members tail off more often than they double, and
keeps a heavier tail for the newcomer who stays.
"""

import numpy as np

from tagfolk.learning.trees import sigmoid

_TAIL = 3.0
_SHAPES = (-0.9, 1.5)
_LARGEST_SCALE = 18.0
# Every small amount, then steps of 6%.
_AMOUNTS = np.unique(np.round([*range(16), *(16 * 1.06 ** np.arange(300))]))
_BLOCK_ROWS = 4096


def smp_scores(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The paper's equation 6 for each member: the smaller over the larger, and 1 for two zeros."""
    larger = np.maximum(predicted, truth)
    return np.where(larger > 0, np.minimum(predicted, truth) / np.maximum(larger, 1e-300), 1.0)


def smp_score(predicted: np.ndarray, truth: np.ndarray) -> float:
    return float(smp_scores(predicted, truth).mean())


def likelihood_slope(parameters: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """The slope of each row's negative log likelihood at its three parameters."""
    active = amounts > 0
    scale, shape = _scale_and_shape(parameters)
    edges = np.maximum(amounts - 1, 0)[:, None] + (0.0, 1.0)
    log_z = _log_z(edges, scale, shape)
    z = np.exp(log_z)
    survival = _survival(z)
    density = z * survival / (1 + z / _TAIL)
    weight = active / (survival[:, 0] - survival[:, 1] + 1e-30)
    moved = density * log_z
    slope = np.empty(parameters.shape)
    slope[:, 0] = sigmoid(parameters[:, 0]) - active
    slope[:, 1] = weight * shape[:, 0] * (density[:, 1] - density[:, 0])
    slope[:, 2] = weight * (moved[:, 0] - moved[:, 1])
    return np.clip(slope, -5, 5)


def summarise(parameters: np.ndarray) -> dict[str, np.ndarray]:
    """The chance of any contribution, and the mean, 10th and 90th percentile and best guess."""
    blocks = np.array_split(parameters, max(1, len(parameters) // _BLOCK_ROWS))
    columns = np.hstack([_summarise_block(block) for block in blocks])
    return dict(zip(("p_active", "expected", "low", "high", "forecast"), columns, strict=True))


def _summarise_block(parameters: np.ndarray) -> np.ndarray:
    chance = np.clip(sigmoid(parameters[:, 0].astype(np.float64)), 1e-4, 1 - 1e-4)
    scale, shape = _scale_and_shape(parameters)

    def quantile(level: float) -> np.ndarray:
        beyond = np.minimum((1 - level) / chance, 1)
        z = _TAIL * (beyond ** (-1 / _TAIL) - 1)
        return np.ceil(np.exp(scale[:, 0]) * z ** (1 / shape[:, 0]))

    # The far tail is a guess that the data cannot check, so it may not drive the mean.
    top = np.exp(scale) * (_TAIL * (0.002 ** (-1 / _TAIL) - 1)) ** (1 / shape)
    amounts = _AMOUNTS[: _AMOUNTS.searchsorted(top.max(initial=1)) + 2]
    edges = np.floor((amounts[1:] + amounts[:-1]) / 2)
    at_least = chance[:, None] * _survival(np.exp(_log_z(edges, scale, shape))) * (edges <= top)
    mass = -np.diff(at_least, prepend=1, append=0)
    best = amounts[(mass @ smp_scores(amounts[:, None], amounts)).argmax(axis=1)]
    return np.array([chance, mass @ amounts, quantile(0.1), quantile(0.9), best])


def _scale_and_shape(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    exact = parameters.astype(np.float64)
    return np.minimum(exact[:, 1:2], _LARGEST_SCALE), np.exp(np.clip(exact[:, 2:], *_SHAPES))


def _log_z(amounts: np.ndarray, scale: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return np.minimum(shape * (np.log(np.maximum(amounts, 1e-30)) - scale), 30)


def _survival(z: np.ndarray) -> np.ndarray:
    return (1 + z / _TAIL) ** -_TAIL
