"""The ranker: small networks that turn a candidate's signals into the chance that it is right.

On the same signals they score above boosted trees and train ten times as fast.
"""

from typing import NamedTuple

import numpy as np

from tagfolk.kernels import helper, lean_kernel
from tagfolk.learning.trees import sigmoid
from tagfolk.parallel import map_parts
from tagfolk.tags.keys import shuffle
from tagfolk.tags.rows import u64
from tagfolk.tags.signals import Signal

f32 = np.float32

_NETWORKS = 2
_UNITS = 32
_BATCH = 256
_PASSES, _MOST_STEPS = 6, 5_000
_RATE = 0.01
# The penalty on squared weights: a share of the mean loss, and a fixed sum that rules small data.
_DECAY, _PRIOR_DECAY = 1e-4, 5.0

# The networks learn a correction to this rule, which is all that a handful of posts can give.
_RULE = {Signal.SCORE: 3.0, Signal.NAME_PRECISION: 2.0, Signal.VOTE_SHARE: 1.5}
_RULE_BIAS = -2.0


class Ranker(NamedTuple):
    """`hidden` has a row for each signal and a last one for the units' biases."""

    hidden: np.ndarray
    output: np.ndarray
    bias: float

    def margin(self, signals: np.ndarray) -> np.ndarray:
        out = _rule(signals) + f32(self.bias)
        _add_margins(signals, self.hidden, self.output, np.empty(len(self.output), f32), out)
        return out

    def probability(self, signals: np.ndarray) -> np.ndarray:
        return sigmoid(self.margin(signals))


def fit_ranker(signals: np.ndarray, right: np.ndarray, seed: int) -> Ranker:
    if not len(right):
        return Ranker(np.zeros((signals.shape[1] + 1, 1), f32), np.zeros(1, f32), 0.0)
    sample = signals[:: 1 + len(signals) // 10_000 | 1]
    centre, scale = sample.mean(axis=0), 1 / (sample.std(axis=0) + f32(0.05))
    standard = signals - centre
    standard *= scale
    seeds = np.random.SeedSequence(seed).spawn(_NETWORKS)
    fitted = map_parts(_fit_network, seeds, standard, _rule(signals), right)
    hiddens, outputs = zip(*fitted, strict=True)
    # Side by side they are one network, which takes raw signals.
    hidden = np.hstack(hiddens)
    hidden[:-1] *= scale[:, None]
    hidden[-1] -= (centre[:, None] * hidden[:-1]).sum(axis=0)
    output = np.concatenate([weights[:-1] for weights in outputs]) / _NETWORKS
    return Ranker(hidden, output, float(np.mean([weights[-1] for weights in outputs])))


def _rule(signals: np.ndarray) -> np.ndarray:
    return sum(
        (f32(weight) * signals[:, signal] for signal, weight in _RULE.items()), f32(_RULE_BIAS)
    )  # type: ignore[return-value]


def _fit_network(
    seed: np.random.SeedSequence, signals: np.ndarray, rule: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    random, (rows, width) = np.random.default_rng(seed), signals.shape
    # Weights, gradients and Adam's two moments, each with the output layer in its last two rows.
    state = np.zeros((4, width + 3, _UNITS), f32)
    state[0, :width] = random.normal(0, 0.5 / np.sqrt(width), (width, _UNITS))
    state[0, width + 1] = random.normal(0, 0.05, _UNITS)
    steps = min(max(_PASSES * rows // _BATCH, 200), _MOST_STEPS)
    order, buffers = np.arange(rows, dtype=np.uint32), np.empty((2, _UNITS), f32)
    decay, shuffling = f32(_DECAY + _PRIOR_DECAY / rows), u64(random.integers(2**62))
    _train(signals, rule, right, steps, decay, shuffling, order, state, buffers)
    return state[0, : width + 1], state[0, width + 1 :].ravel()[: _UNITS + 1]


@helper
def _forward(row: np.ndarray, hidden: np.ndarray, output: np.ndarray, units: np.ndarray) -> float:
    """The network's margin. Signals come in eights, so that a unit is stored once for eight."""
    for unit in range(len(units)):
        units[unit] = hidden[len(row), unit]
    for at in range(u64(0), u64(len(row)), u64(8)):
        x, w = row[at:], hidden[at:]
        a, b, c, d, e, f, g, h = x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]
        for unit in range(u64(len(units))):
            units[unit] += (a * w[0, unit] + b * w[1, unit] + c * w[2, unit] + d * w[3, unit]) + (
                e * w[4, unit] + f * w[5, unit] + g * w[6, unit] + h * w[7, unit]
            )
    margin = f32(0)
    for unit in range(len(units)):
        margin += max(units[unit], f32(0)) * output[unit]
    return margin


@lean_kernel
def _add_margins(
    signals: np.ndarray, hidden: np.ndarray, output: np.ndarray, units: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(out)):
        out[row] += _forward(signals[row], hidden, output, units)


@lean_kernel
def _train(
    signals: np.ndarray,
    rule: np.ndarray,
    right: np.ndarray,
    steps: int,
    decay: float,
    random: np.uint64,
    order: np.ndarray,
    state: np.ndarray,
    buffers: np.ndarray,
) -> None:
    weights, slope, mean, square = state[0], state[1], state[2], state[3]
    units, back = buffers[0], buffers[1]
    width, place = signals.shape[1], len(order)
    for step in range(1, steps + 1):
        for _ in range(_BATCH):
            if place == len(order):
                random, place = shuffle(order, random), 0
            at = order[place]
            place += 1
            margin = _forward(signals[at], weights, weights[width + 1], units)
            margin += rule[at] + weights[width + 2, 0]
            error = (f32(1) / (f32(1) + np.exp(-margin)) - f32(right[at])) * f32(1 / _BATCH)
            slope[width + 2, 0] += error
            for unit in range(_UNITS):
                back[unit] = error * weights[width + 1, unit] * f32(units[unit] > 0)
                slope[width, unit] += back[unit]
                slope[width + 1, unit] += error * max(units[unit], f32(0))
            for signal in range(width):
                value = signals[at, signal]
                for unit in range(_UNITS):
                    slope[signal, unit] += value * back[unit]
        rate = f32(_RATE * (1 - (step - 1) / steps) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
        for row in range(width + 3):
            for unit in range(_UNITS):
                pull = slope[row, unit] + decay * weights[row, unit]
                mean[row, unit] += f32(0.1) * (pull - mean[row, unit])
                square[row, unit] += f32(0.01) * (pull * pull + f32(1e-14) - square[row, unit])
                weights[row, unit] -= rate * mean[row, unit] / np.sqrt(square[row, unit])
                slope[row, unit] = 0
