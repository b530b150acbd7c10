"""How a tag model reads posts: its tags, features and authors as numbers."""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
import polars as pl

from tagfolk.tags.extract import extract
from tagfolk.tags.names import NameFeatures, Names, name_features, read_names
from tagfolk.tags.posts import Posts
from tagfolk.tags.recipe import Recipe
from tagfolk.tags.rows import Rows
from tagfolk.tags.space import FeatureSpace
from tagfolk.text import Documents
from tagfolk.text.encoder import load_encoder


class Parsed(NamedTuple):
    """A batch of posts before it meets a feature space."""

    counts: Rows
    fingerprints: np.ndarray
    embeddings: np.ndarray


@dataclass
class Reader:
    """The number of a tag or an author is its place in the list. Lists only ever grow."""

    recipe: Recipe
    tags: list[str]
    authors: list[str]
    space: FeatureSpace

    @cached_property
    def names(self) -> Names:
        return read_names(self.tags, self.recipe)

    @cached_property
    def name_features(self) -> NameFeatures:
        return name_features(self.names, self.space)

    @cached_property
    def tag_series(self) -> pl.Series:
        return pl.Series(self.tags, dtype=pl.String)

    @cached_property
    def _author_numbers(self) -> dict[str, int]:
        return {author: number for number, author in enumerate(self.authors)}

    def author_numbers(self, authors: pl.Series) -> np.ndarray:
        numbers = map(self._author_numbers.get, authors.to_list(), repeat(-1))
        return np.fromiter(numbers, np.int64, len(authors))

    def posts(self, documents: Documents, authors: pl.Series) -> Posts:
        posts = self.vectorised(parse(documents, self.recipe, self.names))
        return posts._replace(authors=self.author_numbers(authors))

    def vectorised(self, parsed: Parsed) -> Posts:
        """The posts, as yet without authors."""
        vectors, known = self.space.vectorise(parsed.counts, self.recipe)
        return Posts(
            vectors, known, np.full(len(known), -1), parsed.fingerprints, parsed.embeddings
        )


def parse(documents: Documents, recipe: Recipe, names: Names) -> Parsed:
    counts, fingerprints, _ = extract(documents, recipe, names.spotter)
    if recipe.encoder is None:
        return Parsed(counts, fingerprints, np.zeros((len(documents), 0), np.float32))
    return Parsed(counts, fingerprints, load_encoder(recipe.encoder).encode(documents))
