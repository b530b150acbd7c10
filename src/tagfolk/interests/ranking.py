"""Each member's best interests, whichever way they were found."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from tagfolk.learning.graphs import best_of_groups
from tagfolk.learning.lists import as_lists, boundaries

# Members are worked on in blocks, so that no table of all members by all topics is ever dense.
_BLOCK = 4096

Scored = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass
class Ranking:
    """Rows of member, interest and score, by member and best first. `interest` indexes `names`."""

    members: pl.Series
    names: pl.Series
    member: np.ndarray
    interest: np.ndarray
    score: np.ndarray

    def where(self, kept: np.ndarray) -> "Ranking":
        rows = self.member, self.interest, self.score
        return Ranking(self.members, self.names, *(column[kept] for column in rows))

    def head(self, top: int) -> "Ranking":
        return self.where(best_of_groups(self.member, self.score, top))

    def per_member(self, name: str, values: pl.Series | np.ndarray) -> pl.Series:
        """A list column from one value for each row."""
        return as_lists(name, values, boundaries(np.bincount(self.member, None, len(self.members))))

    def to_frame(self) -> pl.DataFrame:
        interests = self.per_member("interests", self.names.gather(self.interest))
        return pl.DataFrame([self.members, interests, self.per_member("scores", self.score)])


def rank(members: pl.Series, names: pl.Series, parts: Iterable[Scored], top: int) -> Ranking:
    """Keep each member's `top` best from parts of (member, interest, score)."""
    kept = [(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))]
    for member, interest, score in parts:
        best = best_of_groups(member, score, top)
        kept.append((member[best], interest[best], score[best]))
    member, interest, score = (np.concatenate(column) for column in zip(*kept, strict=True))
    order = best_of_groups(member, score, top)
    return Ranking(members, names, member[order], interest[order], score[order].astype(np.float32))


def commonest(members: np.ndarray, scores: np.ndarray, top: int) -> Scored:
    """The same best interests for all of these members."""
    best = np.argsort(-scores, kind="stable")[: min(top, np.count_nonzero(scores))]
    interest = np.tile(best, len(members))
    return np.repeat(members, len(best)), interest, scores[interest]


def blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[first : first + _BLOCK] for first in range(0, len(rows), _BLOCK)]
