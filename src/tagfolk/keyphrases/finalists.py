"""The shortlisted candidates of a group of posts, on which dear features are computed."""

import html
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tagfolk.keyphrases.candidates import MOST_WORDS, Candidates
from tagfolk.keyphrases.shortlist import Survey
from tagfolk.learning.lists import as_strings, boundaries

Features = dict[str, np.ndarray]


@dataclass
class Finalists:
    """The finalists of post `i` are the candidates `rows[starts[i]:starts[i + 1]]`, best first.

    `cue_scores` has the first ranking's sums for all candidates, a row for each group of cues.
    """

    survey: Survey
    cue_scores: np.ndarray
    rows: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def candidates(self) -> Candidates:
        return self.survey.candidates

    @cached_property
    def post(self) -> np.ndarray:
        return self.candidates.post.take(self.rows)

    @cached_property
    def first(self) -> np.ndarray:
        return self.candidates.first.take(self.rows)

    @cached_property
    def last(self) -> np.ndarray:
        return self.candidates.last.take(self.rows)

    @cached_property
    def length(self) -> np.ndarray:
        return self.last - self.first + 1

    @cached_property
    def key(self) -> np.ndarray:
        return self.candidates.key.take(self.rows)

    @cached_property
    def count(self) -> np.ndarray:
        return self.candidates.count.take(self.rows).astype(np.float32)

    @cached_property
    def tokens(self) -> np.ndarray:
        """A row for each place in a phrase. Short phrases repeat their last token."""
        return np.minimum(self.first + np.arange(MOST_WORDS)[:, None], self.last)

    @cached_property
    def words(self) -> np.ndarray:
        """Like `tokens`, but the one-word candidates. A bridge repeats the last word."""
        words = self.candidates.single.take(self.tokens)
        return np.where(words < 0, words[-1], words)

    def spread(self, name: str, of_word: np.ndarray) -> Features:
        """Sum up a value given for each place in a phrase."""
        total = of_word.sum(axis=0) - of_word[-1] * (MOST_WORDS - self.length)
        return {
            f"{name}_first": of_word[0],
            f"{name}_last": of_word[-1],
            f"{name}_least": of_word.min(axis=0),
            f"{name}_mean": total / self.length,
        }

    def over_best(self, values: np.ndarray) -> np.ndarray:
        """Each positive value as a share of the highest in its post."""
        best = np.maximum.reduceat(np.append(values, 0), self.starts[:-1])
        return values / (best.take(self.post) + 1e-9)

    def spellings(self, chosen: np.ndarray) -> pl.Series:
        """Some finalists as the author first wrote them."""
        begin, end = self.byte_spans(chosen)
        bounds = boundaries(end - begin)
        places = np.repeat(begin - bounds[:-1], end - begin) + np.arange(bounds[-1])
        text = self.candidates.documents.text.take(places)
        spelled = as_strings(text, bounds)
        if len(escaped := np.unique(bounds.searchsorted(np.flatnonzero(text == 38), "right") - 1)):
            spelled.scatter(escaped, [html.unescape(phrase) for phrase in spelled[escaped]])
        return spelled

    def byte_spans(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        documents = self.candidates.documents
        begin, end = documents.begin[self.first[chosen]], documents.end[self.last[chosen]]
        text, whole = documents.text, end
        for possessive in (b"'s", "’s".encode()):
            places = whole[:, None] + np.arange(-len(possessive), 0)
            found = (text.take(places, mode="clip") == list(possessive)).all(axis=1)
            end = end - found * len(possessive)
        return begin, end
