"""One linear SVM a tag, trained on its own posts and on the posts that shortlist it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tagfolk.kernels import f32, helper, i64, lean_kernel, prefetch, u64
from tagfolk.parallel import spread
from tagfolk.progress import track
from tagfolk.tags.keys import MIXER
from tagfolk.tags.rows import (
    STEP,
    Rows,
    entries_of,
    even_spans,
    no_rows,
    room_for,
    shared_entries,
    stacked,
    trimmed,
)

UNTRAINED_BIAS = -1.0

# The ridge on an example's dual is 1 / 2C. Positives cost more, as there are few of them.
_POSITIVE_RIDGE, _NEGATIVE_RIDGE = f32(1.5), f32(2.0)
_BIAS_SCALE = f32(0.1)
# Smaller weights are dropped. Past this many posts the bar rises, to keep the model in memory.
_SMALLEST_WEIGHT, _MANY_POSTS = 0.05, 100_000
# An example this far outside the margin is not visited again.
_SETTLED = f32(0.15)

_EXAMPLES_PER_PART = 20_000
_MOST_PARTS = 2_000


class Linear(NamedTuple):
    """`weights` has a row for each feature, sorted by tag."""

    weights: Rows
    bias: np.ndarray

    def resized(self, features: int, tags: int) -> "Linear":
        bias = np.pad(self.bias, (0, tags - len(self.bias)), constant_values=UNTRAINED_BIAS)
        return Linear(self.weights.padded(features), bias)


class Problem(NamedTuple):
    """A row of `examples` for each tag: posts, valued 1 or -1, with `duals` beside them."""

    vectors: Rows
    examples: Rows
    duals: np.ndarray


def untrained() -> Linear:
    return Linear(no_rows(), np.zeros(0, np.float32))


def examples_of(candidates: Rows, labels: Rows) -> Rows:
    """For each post, its own tags valued 1 and its other candidates valued -1."""
    wrong = candidates.where(~shared_entries(candidates, labels))
    starts = labels.starts + wrong.starts
    signs = np.full(starts[-1], -1, np.int8)
    signs[np.arange(len(labels.index)) + np.repeat(wrong.starts[:-1], labels.lengths())] = 1
    tags = np.empty(starts[-1], np.uint32)
    tags[signs > 0], tags[signs < 0] = labels.index, wrong.index
    return Rows(starts, tags, signs)


def pose(vectors: Rows, examples: Rows, tag_count: int) -> Problem:
    return Problem(
        vectors, examples.transposed(tag_count), np.zeros(len(examples.index), np.float32)
    )


def solve(problem: Problem, used: np.ndarray, start: Linear, passes: int, seed: int) -> Linear:
    """Minimise the squared hinge loss of the `used` posts plus the squared distance from `start`.

    The problem's duals are updated, so solving again with more posts goes on from here.
    """
    features, starts, bias = start.weights.height, problem.examples.starts, start.bias.copy()
    by_tag = start._replace(weights=start.weights.transposed(len(bias)))
    spans = even_spans(starts, max(_EXAMPLES_PER_PART, len(problem.duals) // _MOST_PARTS))
    solved = spread(_solve_span, spans, problem, used, by_tag, features, passes, seed)

    def weights() -> Iterator[Rows]:
        parts = track(solved, "Training tags", len(spans))
        for (first, last), (rows, biases, duals) in zip(spans, parts, strict=True):
            bias[first:last], problem.duals[starts[first] : starts[last]] = biases, duals
            yield rows

    return Linear(stacked(weights()).transposed(features), bias)


def _solve_span(
    span: tuple[int, int],
    problem: Problem,
    used: np.ndarray,
    by_tag: Linear,
    features: int,
    passes: int,
    seed: int,
) -> tuple[Rows, np.ndarray, np.ndarray]:
    vectors, examples = problem.vectors, problem.examples.span(*span)
    duals = problem.duals[slice(*problem.examples.starts[list(span)])].copy()
    start, bias = by_tag.weights.span(*span), by_tag.bias[slice(*span)].copy()
    touched = (vectors.starts[examples.index + 1] - vectors.starts[examples.index]).sum()
    out = room_for(len(bias), min(touched, features * len(bias)) + len(start.index) + 1)
    order = np.empty(examples.lengths().max(initial=0), np.uint32)
    dense, random = np.zeros(features, np.float32), u64((seed + span[0]) % 2**63)
    smallest = f32(_SMALLEST_WEIGHT * max(1, len(used) / _MANY_POSTS) ** 0.25)
    _solve(
        Problem(vectors, examples, duals),
        used,
        start,
        passes,
        smallest,
        random,
        dense,
        order,
        out,
        bias,
    )
    return trimmed(out), bias, duals


@helper
def _shuffle(order: np.ndarray, random: np.uint64) -> np.uint64:
    """Shuffle in place; return the generator's next state."""
    for place in range(len(order) - 1, 0, -1):
        random = random * MIXER + u64(1)
        other = ((random >> u64(32)) * u64(place + 1)) >> u64(32)
        order[place], order[other] = order[other], order[place]
    return random


@helper
def _fetch_ahead(problem: Problem, order: np.ndarray, place: int) -> None:
    vectors, posts, last = problem.vectors, problem.examples.index, len(order) - 1
    prefetch(vectors.starts, i64(posts[order[min(place + 8, last)]]), 1)
    post = i64(posts[order[min(place + 3, last)]])
    start = vectors.starts[post]
    lines = min(2 + (vectors.starts[post + 1] - start >> 4), 8)
    prefetch(vectors.index, start, lines)
    prefetch(vectors.value, start, 2)


@helper
def _add(dense: np.ndarray, rows: Rows, row: int, amount: float) -> None:
    for entry in entries_of(rows, row):
        dense[rows.index[entry]] += amount * rows.value[entry]


@helper
def _collect(
    dense: np.ndarray, rows: Rows, row: int, out: Rows, filled: int, smallest: float
) -> int:
    """Move the weights of a row's features from `dense` to `out`, dropping the small ones."""
    for entry in entries_of(rows, row):
        feature = rows.index[entry]
        weight = dense[feature]
        out.index[filled], out.value[filled], dense[feature] = feature, weight, 0
        filled += u64(abs(weight) > smallest)
    return filled


@lean_kernel
def _solve(
    problem: Problem,
    used: np.ndarray,
    start: Rows,
    passes: int,
    smallest: float,
    random: np.uint64,
    dense: np.ndarray,
    order: np.ndarray,
    out: Rows,
    bias: np.ndarray,
) -> None:
    # Dual coordinate descent (Hsieh et al. 2008), a tag at a time over one dense weight buffer.
    vectors, examples, duals = problem
    filled = u64(0)
    for tag in range(len(bias)):
        _add(dense, start, tag, f32(1))
        offset, active = bias[tag], 0
        for example in entries_of(examples, tag):
            post, pull = (
                i64(examples.index[example]),
                duals[example] * f32(examples.value[example]),
            )
            order[active] = example
            active += used[post]
            if pull != 0:
                _add(dense, vectors, post, pull * STEP)
                offset += _BIAS_SCALE * pull
        for done in range(passes):
            random = _shuffle(order[:active], random)
            kept = 0
            for place in range(active):
                _fetch_ahead(problem, order[:active], place)
                example = order[place]
                post, sign = i64(examples.index[example]), f32(examples.value[example])
                product = square = f32(0)
                for entry in entries_of(vectors, post):
                    value = f32(vectors.value[entry])
                    product += dense[vectors.index[entry]] * value
                    square += value * value
                margin, curvature = offset + product * STEP, _BIAS_SCALE + square * STEP * STEP
                ridge = _POSITIVE_RIDGE if sign > 0 else _NEGATIVE_RIDGE
                slope = sign * margin - f32(1) + ridge * duals[example]
                step = max(-duals[example], -slope / (curvature + ridge))
                if step != 0:
                    duals[example] += step
                    _add(dense, vectors, post, step * sign * STEP)
                    offset += _BIAS_SCALE * step * sign
                order[kept] = example
                kept += duals[example] > 0 or slope < _SETTLED or done == 0
            active = kept
        for example in entries_of(examples, tag):
            if duals[example] > 0:
                filled = _collect(
                    dense, vectors, i64(examples.index[example]), out, filled, smallest
                )
        filled = _collect(dense, start, tag, out, filled, smallest)
        out.starts[tag + 1], bias[tag] = filled, offset
