"""A small neural network in NumPy: one hidden layer with dropout, trained by Adam."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# From a batch's outputs and targets to the slope of each row's loss at its outputs.
Slope = Callable[[np.ndarray, np.ndarray], np.ndarray]

_BATCH = 128


@dataclass
class Network:
    """Rectified hidden units over the inputs, then linear outputs."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def margin(self, features: np.ndarray) -> np.ndarray:
        units = np.maximum(features @ self.hidden + self.hidden_bias, 0)
        return units @ self.output + self.output_bias


def softmax(margins: np.ndarray) -> np.ndarray:
    powers = np.exp(margins - margins.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def softmax_slope(margins: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The slope of `-sum(target * log(softmax(margins)))`. A row may have several labels."""
    return softmax(margins) * target.sum(axis=1, keepdims=True) - target


def fit_network(
    features: np.ndarray,
    target: np.ndarray,
    slope: Slope,
    *,
    seed: int,
    steps: int,
    units: int = 128,
    dropout: float = 0.5,
    rate: float = 0.01,
    decay: float = 1e-3,
    offset: np.ndarray | None = None,
) -> Network:
    """`features` should be of about unit scale, and `target` has a column for each output.

    `offset` holds margins to start from, which the caller adds again when predicting. The rate
    falls to zero over `steps` batches. `decay` is the L2 penalty on the weights.
    """
    random = np.random.default_rng(seed)
    inputs, outputs = features.shape[1], target.shape[1]
    features, target = features.astype(np.float32), target.astype(np.float32)
    weights = [
        random.standard_normal((inputs, units), np.float32) / np.float32(np.sqrt(inputs)),
        np.zeros(units, np.float32),
        np.zeros((units, outputs), np.float32),
        np.zeros(outputs, np.float32),
    ]
    network = Network(*weights)
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    for step in range(1, steps + 1):
        rows = random.integers(len(features), size=_BATCH)
        batch = features[rows]
        raw = batch @ network.hidden + network.hidden_bias
        kept = random.random(raw.shape, np.float32) >= dropout
        gate = (kept & (raw > 0)) / np.float32(1 - dropout)
        active = raw * gate
        margins = active @ network.output + network.output_bias
        at_output = slope(margins if offset is None else margins + offset[rows], target[rows])
        at_output = at_output.astype(np.float32) / _BATCH
        at_hidden = at_output @ network.output.T * gate
        gradients = (
            batch.T @ at_hidden + decay * network.hidden,
            at_hidden.sum(axis=0),
            active.T @ at_output + decay * network.output,
            at_output.sum(axis=0),
        )
        size = rate * (1 - (step - 1) / steps) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for part, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            part -= size * mean / (np.sqrt(square) + 1e-8)
    return network
