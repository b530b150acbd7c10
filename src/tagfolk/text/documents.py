"""A batch of posts as tokens: the one form of text that every job reads."""

import html
from dataclasses import dataclass

import numpy as np
import polars as pl

from tagfolk.text.chinese import word_joins
from tagfolk.text.tokens import tokenise
from tagfolk.text.vocabulary import Vocabulary, build_vocabulary


@dataclass
class Documents:
    """The tokens of post `i` are `starts[i]:starts[i + 1]`: its title's, then its body's.

    `text` is the raw UTF-8 of all posts. Post `i` has its title at `bounds[2 * i]` and its body at
    `bounds[2 * i + 1]`. For each token, `begin` and `end` are its place in `text`, `word` is its
    row in `vocabulary`, and `field` and `gap` hold the constants of `tagfolk.text.tokens`.
    Rows of the vocabulary belong to this batch; hashes are the same in every batch.
    """

    text: np.ndarray
    bounds: np.ndarray
    starts: np.ndarray
    begin: np.ndarray
    end: np.ndarray
    word: np.ndarray
    field: np.ndarray
    gap: np.ndarray
    vocabulary: Vocabulary

    def __len__(self) -> int:
        return len(self.starts) - 1

    def span(self, first: int, last: int) -> str:
        """The text from token `first` to token `last`, both included, as a reader sees it."""
        return html.unescape(self.text[self.begin[first] : self.end[last]].tobytes().decode())


def analyse(posts: pl.DataFrame) -> Documents:
    """Tokenise the `title` (plain text) and `body` (HTML, Markdown or plain) of each post."""
    text, bounds = _interleaved_bytes(posts["title"], posts["body"])
    starts, begin, end, field, gap = tokenise(text, bounds, word_joins(text, bounds))
    word, vocabulary = build_vocabulary(text, begin, end, field)
    return Documents(text, bounds, starts, begin, end, word, field, gap, vocabulary)


def _interleaved_bytes(titles: pl.Series, bodies: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    order = np.arange(2 * len(titles), dtype=np.uint32).reshape(2, -1).T.ravel()
    parts = titles.clone().append(bodies).gather(order).to_arrow()
    _, offsets, data = parts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(parts) + 1).copy()
    return np.frombuffer(data or b"", np.uint8, bounds[-1]).copy(), bounds
