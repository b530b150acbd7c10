"""The features that a model knows, and posts as weighted vectors over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tagfolk.kernels import f32, i64, lean_kernel, u64
from tagfolk.tags.keys import FIELD_SHIFT, key_table, look_up, positions
from tagfolk.tags.recipe import Recipe
from tagfolk.tags.rows import STEP, Rows, entries_of, room_for, trimmed

# The length of each field's part of a vector, in the order of `keys.WORDS` and its kin.
FIELD_WEIGHTS = np.array([0.9, 0.3, 0.7, 0.6], np.float32)

_COUNTS = np.arange(256, dtype=np.float32)
_COUNT_WEIGHTS = {
    "tfidf": 1 + np.log(np.maximum(_COUNTS, 1)),
    "binary": np.ones_like(_COUNTS),
    "count": _COUNTS,
}


class Vectors(NamedTuple):
    """`known` is the share of a post's words, by weight, that the model has seen."""

    rows: Rows
    known: np.ndarray


@dataclass
class FeatureSpace:
    """A feature's number is its place in `keys`. Common ones come first, to share cache lines."""

    keys: np.ndarray
    idf: np.ndarray
    unseen_idf: float

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def table(self) -> np.ndarray:
        return key_table(self.keys)

    def numbers(self, keys: np.ndarray) -> np.ndarray:
        """Each key's feature, or -1."""
        return positions(self.table, keys.ravel()).reshape(keys.shape)

    def including(self, keys: np.ndarray) -> "FeatureSpace":
        """With these keys too. They weigh what they did while unseen, so no vector changes."""
        new = distinct(keys[self.numbers(keys) < 0].copy())[0]
        idf = np.pad(self.idf, (0, len(new)), constant_values=self.unseen_idf)
        return FeatureSpace(np.concatenate([self.keys, new]), idf, self.unseen_idf)

    def vectorise(self, counts: Rows, recipe: Recipe) -> Vectors:
        out = room_for(counts.height, len(counts.index), np.uint8)
        known = np.zeros(counts.height, np.float32)
        weights = _COUNT_WEIGHTS[recipe.weighting]
        totals = np.zeros(len(FIELD_WEIGHTS), np.float32)
        _vectorise(
            counts,
            self.table,
            self.keys,
            self.idf,
            self.unseen_idf,
            weights,
            FIELD_WEIGHTS,
            totals,
            out,
            known,
        )
        return Vectors(trimmed(out), known)


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys and how often each occurs. Sorts `keys` in place."""
    keys.sort()
    firsts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)])
    return keys[firsts], np.diff(firsts, append=len(keys))


def learn_space(counts: list[Rows], recipe: Recipe) -> FeatureSpace:
    posts = sum(part.height for part in counts)
    keys, frequency = distinct(np.concatenate([part.index for part in counts]))
    kept = np.flatnonzero(frequency >= recipe.min_df)
    kept = kept[np.argsort(~np.minimum(frequency[kept], 0xFFFF).astype(np.uint16), kind="stable")]
    idf = 1 + np.log((1 + posts) / (1 + np.append(frequency[kept], 1)))
    if recipe.weighting != "tfidf":
        idf[:] = 1
    return FeatureSpace(keys[kept], idf[:-1].astype(np.float32), float(idf[-1]))


@lean_kernel
def _vectorise(
    counts: Rows,
    table: np.ndarray,
    keys: np.ndarray,
    idf: np.ndarray,
    unseen_idf: float,
    count_weights: np.ndarray,
    field_weights: np.ndarray,
    squares: np.ndarray,
    out: Rows,
    known: np.ndarray,
) -> None:
    filled = u64(0)
    for post in range(len(known)):
        for field in range(len(squares)):
            squares[field] = 1e-9
        unseen = 0.0
        for entry in entries_of(counts, post):
            key = u64(counts.index[entry])
            feature, field = look_up(table, key), key >> u64(FIELD_SHIFT)
            weight = count_weights[counts.value[entry]]
            if feature >= 0:
                weight *= idf[u64(feature)]
                out.index[filled], out.value[filled] = feature, counts.value[entry]
                filled += u64(1)
            else:
                weight *= f32(unseen_idf)
                unseen += weight * weight * (field == 0)
            squares[field] += weight * weight
        known[post] = 1 - (unseen + 1e-9) / squares[0]
        out.starts[post + 1] = filled
        for field in range(len(squares)):
            squares[field] = field_weights[field] / np.sqrt(squares[field]) / STEP
        for entry in entries_of(out, post):
            feature = out.index[entry]
            weight = count_weights[out.value[entry]] * idf[feature]
            out.value[entry] = max(1, i64(weight * squares[keys[feature] >> FIELD_SHIFT] + 0.5))
