"""Tags' names as feature keys, so that `SQL Server` in a text is a feature named `sql-server`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tagfolk.tags.keys import HEADING, SOURCE, WORDS, key_table, keys_of
from tagfolk.tags.recipe import Recipe
from tagfolk.tags.rows import Rows, ones
from tagfolk.tags.space import FeatureSpace
from tagfolk.text import analyse
from tagfolk.text.vocabulary import Vocabulary

LONGEST_NAME = 4


class Spotter(NamedTuple):
    """From the key of a run of words to the `whole` hash of the name that it spells.

    A run that only opens a longer name has 0 there.
    """

    table: np.ndarray
    whole: np.ndarray


class Names(NamedTuple):
    """`whole[field, tag]` is the key of a tag's name. `parts` has the keys of its words."""

    whole: np.ndarray
    parts: Rows
    spotter: Spotter

    def keys(self) -> np.ndarray:
        return np.concatenate([self.whole.ravel(), self.parts.index, in_title(self.parts.index)])


def in_title(keys: np.ndarray) -> np.ndarray:
    """The keys of the same words where they stand in a title."""
    return keys | keys_of(np.zeros(1, np.uint64), HEADING)


def stems_of(vocabulary: Vocabulary, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    if recipe.stem:
        return vocabulary.stem_hash, vocabulary.stem_shift
    return vocabulary.word_hash, vocabulary.word_shift


def read_names(tags: list[str], recipe: Recipe) -> Names:
    spaced = pl.Series(tags, dtype=pl.String).str.replace_all(r"[-_]", " ")
    names = analyse(pl.DataFrame({"title": spaced, "body": spaced.clear(len(tags))}))
    vocabulary, lengths = names.vocabulary, np.diff(names.starts)
    stem_hash, stem_shift = stems_of(vocabulary, recipe)
    stems, words = np.zeros((2, len(tags)), np.uint64)
    openings = []
    for place in range(min(lengths.max(initial=0), 2 * LONGEST_NAME)):
        going = np.flatnonzero(lengths > place)
        if place >= 2:
            openings.append(stems[going])
        word = names.word[names.starts[going] + place]
        stems[going] = stems[going] * stem_shift[word] + stem_hash[word]
        words[going] = words[going] * vocabulary.word_shift[word] + vocabulary.word_hash[word]

    runs = keys_of(np.concatenate([stems, words, *openings]), WORDS)
    spotter = Spotter(key_table(runs, spare=16), np.pad(np.tile(stems, 2), (0, len(runs))))
    whole = np.stack([keys_of(stems, WORDS), keys_of(stems, HEADING), keys_of(words, SOURCE)])
    parts = ones(names.starts, keys_of(stem_hash[names.word], WORDS))
    return Names(whole, parts.where(~vocabulary.is_stop[names.word]), spotter)


class NameFeatures(NamedTuple):
    """`Names` as feature numbers. A part's value is its share of the name, by rarity."""

    whole: np.ndarray
    parts: Rows
    title_parts: np.ndarray


def name_features(names: Names, space: FeatureSpace) -> NameFeatures:
    parts, tag_of = space.numbers(names.parts.index), names.parts.row_numbers()
    shares = space.idf[parts] / np.bincount(tag_of, space.idf[parts])[tag_of]
    return NameFeatures(
        space.numbers(names.whole).astype(np.uint32),
        Rows(names.parts.starts, parts.astype(np.uint32), shares.astype(np.float32)),
        space.numbers(in_title(names.parts.index)).astype(np.uint32),
    )
