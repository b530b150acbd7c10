"""Which features a tag model makes of a text. The paper's choices are among them."""

from typing import NamedTuple

WEIGHTINGS = ("tfidf", "binary", "count")


class Recipe(NamedTuple):
    weighting: str
    stem: bool
    stop_words: bool
    min_df: int
    word_ngrams: int
    code_ngrams: int
    encoder: str | None
