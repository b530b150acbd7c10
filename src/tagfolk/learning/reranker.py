"""Small networks that correct a rough score of each candidate, from its signals.

Unlike `network`, they run in kernels: a row's result never depends on the rows beside it.
"""

from typing import NamedTuple

import numpy as np

from tagfolk.kernels import f32, helper, lean_kernel, prefetch
from tagfolk.learning.trees import sigmoid
from tagfolk.parallel import map_parts

_NETWORKS = 2
_UNITS = 32
_BATCH = 256
_PASSES, _MOST_STEPS = 8, 5_000
_RATE = 0.01
_PLAINLY_WRONG = 20
# The penalty on squared weights: a share of the mean loss, and a fixed sum that rules small data.
_DECAY, _PRIOR_DECAY = 1e-4, 2.0


class Reranker(NamedTuple):
    """A row for each hidden unit: its weights on the signals, its bias, and its output weight.

    Signals are held within `limits`, about the range seen in training. Beyond it, as for the first
    rare tag of a site that had none, a network's output is arbitrary.
    """

    units: np.ndarray
    bias: float
    limits: np.ndarray

    def margin(self, signals: np.ndarray, rough: np.ndarray) -> np.ndarray:
        out = rough + f32(self.bias)
        _add_margins(signals, self.limits, self.units, _new_batch(self.units), out)
        return out


class _Batch(NamedTuple):
    """A column for each candidate, so that loops run along long rows in SIMD lanes."""

    signals: np.ndarray
    activity: np.ndarray
    margin: np.ndarray


def fit_reranker(signals: np.ndarray, rough: np.ndarray, right: np.ndarray, seed: int) -> Reranker:
    """`signals` has a multiple of eight columns, and `rough` is in log-odds. Both are float32."""
    width = signals.shape[1]
    if not len(right):
        return Reranker(np.zeros((0, width + 2), f32), 0.0, np.zeros((2, width), f32))
    sample = signals[:: 1 + len(signals) // 5_000 | 1]
    standard = np.stack([sample.mean(axis=0), 1 / (sample.std(axis=0) + f32(0.05))])
    low, high = sample.min(axis=0), sample.max(axis=0)
    limits = np.stack([low - (high - low) / 4, high + (high - low) / 4])
    seeds = np.random.SeedSequence(seed).spawn(_NETWORKS)
    fitted = list(map_parts(_fit_network, seeds, signals, standard, rough, right))
    # Side by side they are one network, which takes raw signals.
    units = np.vstack([weights[:-1] for weights in fitted])
    units[:, :width] *= standard[1]
    units[:, width] -= (units[:, :width] * standard[0]).sum(axis=1)
    units[:, -1] /= _NETWORKS
    return Reranker(units, float(np.mean([weights[-1, 0] for weights in fitted])), limits)


def _new_batch(units: np.ndarray) -> _Batch:
    # Rows a little longer than a power of two do not compete for the same cache lines.
    signals = np.zeros((units.shape[1] - 2, _BATCH + 16), f32)
    return _Batch(signals, np.zeros((len(units), _BATCH), f32), np.zeros(_BATCH, f32))


def _fit_network(
    seed: np.random.SeedSequence,
    signals: np.ndarray,
    standard: np.ndarray,
    rough: np.ndarray,
    right: np.ndarray,
) -> np.ndarray:
    """The units, then a row that starts with the output's bias."""
    random, (rows, width) = np.random.default_rng(seed), signals.shape
    # Weights, gradients and Adam's two moments.
    state = np.zeros((4, _UNITS + 1, width + 2), f32)
    state[0, :-1, :width] = random.normal(0, 0.5 / np.sqrt(width), (_UNITS, width))
    state[0, :-1, -1] = random.normal(0, 0.05, _UNITS)
    # Most candidates are plainly wrong. A share of those, weighted up, stands for them all.
    weight = np.where(right, 1, 1 / np.clip(_PLAINLY_WRONG * sigmoid(rough), 0.2, 1)).astype(f32)
    kept = np.flatnonzero(random.random(rows, f32) * weight <= 1)
    kept = kept if len(kept) else np.arange(rows)
    steps = min(max(_PASSES * len(kept) // _BATCH, 200), _MOST_STEPS)
    passes = [random.permutation(kept) for _ in range(-(-steps * _BATCH // len(kept)))]
    order = np.concatenate(passes)[: steps * _BATCH].reshape(steps, _BATCH)
    weight *= len(kept) / rows / _BATCH
    decay = f32(_DECAY + _PRIOR_DECAY / rows)
    _train(signals, standard, rough, right, weight, order, decay, state, _new_batch(state[0, :-1]))
    return state[0]


@helper
def _forward(units: np.ndarray, batch: _Batch) -> None:
    """Add the network's margins. Signals come in eights, so a sum is stored once for eight."""
    width = len(batch.signals)
    for unit in range(len(batch.activity)):
        activity, bias, output = batch.activity[unit], units[unit, width], units[unit, width + 1]
        for at in range(_BATCH):
            activity[at] = bias
        for first in range(0, width, 8):
            w, x = units[unit, first:], batch.signals[first:]
            a, b, c, d, e, f, g, h = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
            for at in range(_BATCH):
                activity[at] += (a * x[0, at] + b * x[1, at] + c * x[2, at] + d * x[3, at]) + (
                    e * x[4, at] + f * x[5, at] + g * x[6, at] + h * x[7, at]
                )
        for at in range(_BATCH):
            activity[at] = max(activity[at], f32(0))
            batch.margin[at] += output * activity[at]


@helper
def _backward(units: np.ndarray, batch: _Batch, errors: np.ndarray, slope: np.ndarray) -> None:
    width = len(batch.signals)
    for unit in range(len(batch.activity)):
        back, output = batch.activity[unit], units[unit, width + 1]
        for_bias = for_output = f32(0)
        for at in range(_BATCH):
            for_output += errors[at] * back[at]
            back[at] = errors[at] * output * f32(back[at] > 0)
            for_bias += back[at]
        slope[unit, width], slope[unit, width + 1] = for_bias, for_output
        for first in range(0, width, 4):
            x, into = batch.signals[first:], slope[unit, first:]
            a = b = c = d = f32(0)
            for at in range(_BATCH):
                a, b = a + back[at] * x[0, at], b + back[at] * x[1, at]
                c, d = c + back[at] * x[2, at], d + back[at] * x[3, at]
            into[0], into[1], into[2], into[3] = a, b, c, d


@lean_kernel
def _add_margins(
    signals: np.ndarray, limits: np.ndarray, units: np.ndarray, batch: _Batch, out: np.ndarray
) -> None:
    for first in range(0, len(out), _BATCH):
        rows, margins = signals[first : first + _BATCH], out[first : first + _BATCH]
        for at in range(len(rows)):
            batch.margin[at] = margins[at]
            for signal in range(signals.shape[1]):
                batch.signals[signal, at] = rows[at, signal]
        for signal in range(signals.shape[1]):
            column, low, high = batch.signals[signal], limits[0, signal], limits[1, signal]
            for at in range(_BATCH):
                column[at] = min(max(column[at], low), high)
        _forward(units, batch)
        for at in range(len(rows)):
            margins[at] = batch.margin[at]


@lean_kernel
def _train(
    signals: np.ndarray,
    standard: np.ndarray,
    rough: np.ndarray,
    right: np.ndarray,
    weight: np.ndarray,
    order: np.ndarray,
    decay: float,
    state: np.ndarray,
    batch: _Batch,
) -> None:
    units, slope, mean, square = state[0], state[1], state[2], state[3]
    for step in range(len(order)):
        rows, errors = order[step], batch.margin
        for at in range(_BATCH):
            prefetch(signals[rows[min(at + 8, _BATCH - 1)]], 0, 3)
            batch.margin[at], row = rough[rows[at]] + units[_UNITS, 0], signals[rows[at]]
            for signal in range(len(row)):
                batch.signals[signal, at] = (row[signal] - standard[0, signal]) * standard[
                    1, signal
                ]
        _forward(units, batch)
        slope[_UNITS, 0] = 0
        for at in range(_BATCH):
            chance = f32(1) / (f32(1) + np.exp(-max(batch.margin[at], f32(-20))))
            errors[at] = (chance - f32(right[rows[at]])) * weight[rows[at]]
            slope[_UNITS, 0] += errors[at]
        _backward(units, batch, errors, slope)

        warm_up = np.sqrt(1 - 0.99 ** (step + 1.0)) / (1 - 0.9 ** (step + 1.0))
        rate = f32(_RATE * (1 - step / len(order)) * warm_up)
        for unit in range(len(units)):
            for at in range(units.shape[1]):
                # The small constants keep unused weights from decaying into slow denormal floats.
                pull = slope[unit, at] + decay * units[unit, at] + f32(1e-12)
                mean[unit, at] += f32(0.1) * (pull - mean[unit, at])
                square[unit, at] += f32(0.01) * (pull * pull + f32(1e-14) - square[unit, at])
                units[unit, at] -= rate * mean[unit, at] / np.sqrt(square[unit, at])
