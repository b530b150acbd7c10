"""Read a community's tagged posts for training, a batch at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError
from tagfolk.learning.lists import flatten
from tagfolk.learning.splits import time_order
from tagfolk.parallel import map_parts, spread
from tagfolk.progress import track
from tagfolk.tags.names import Names, read_names
from tagfolk.tags.posts import Posts
from tagfolk.tags.reading import Parsed, Reader, parse
from tagfolk.tags.recipe import Recipe
from tagfolk.tags.rows import Rows, ones, stacked
from tagfolk.tags.space import learn_space
from tagfolk.text import analyse

# Features are chosen from at most this many posts, spread evenly over the site.
_POSTS_FOR_FEATURES = 250_000


class Corpus(NamedTuple):
    """`used` marks the community's posts that are here; `order` has those to learn, by time."""

    reader: Reader
    posts: Posts
    labels: Rows
    used: np.ndarray
    order: np.ndarray


def tagged_posts(community: Community, purpose: str = "learn from") -> np.ndarray:
    """A mask of the posts that have tags. There must be some."""
    if not community.post_count:
        raise NotEnoughDataError(f"there are no posts to {purpose}; give posts with tags")
    tagged = (community.post_columns(["tags"])["tags"].list.len() > 0).to_numpy()
    if not tagged.any():
        raise NotEnoughDataError(f"no post has tags to {purpose}; add a `tags` column")
    return tagged


def read_corpus(
    community: Community, recipe: Recipe, max_tags: int | None = None, earlier: Reader | None = None
) -> Corpus:
    """Read the tagged posts. An `earlier` reader keeps its numbers and gains what is new."""
    tagged_posts(community)
    outline = community.post_columns(["tags", "author", "created"])
    tags, labels = _number_tags(outline["tags"], earlier.tags if earlier else [], max_tags)
    used = labels.lengths() > 0
    labels = labels._replace(starts=np.append(labels.starts[:-1][used], labels.starts[-1]))
    outline = outline.drop("tags").filter(used)
    authors = outline["author"].drop_nulls().unique(maintain_order=True).to_list()

    names, stride = read_names(tags, recipe), -(-outline.height // _POSTS_FOR_FEATURES)
    sample = community.with_posts(used & (np.cumsum(used) % stride == 0))
    parsed = list(track(spread(_parse, sample.post_batches(), recipe, names), "Reading text"))
    space = learn_space([part.counts for part in parsed], recipe)
    if earlier:
        space = earlier.space.including(space.keys)
        authors = list(dict.fromkeys(earlier.authors + authors))
    elif not any(part.fingerprints.any() for part in parsed):
        raise NotEnoughDataError("the tagged posts have no text; add a `title` or `body` column")
    reader = Reader(recipe, tags, authors, space.including(names.keys()))
    reader.names = names

    if stride == 1:
        parts = map_parts(reader.vectorised, parsed)
    else:
        parsed.clear()
        parts = spread(_read, community.with_posts(used).post_batches(), reader)
    posts = _joined(track(parts, "Making features"))
    posts = posts._replace(authors=reader.author_numbers(outline["author"]))
    return Corpus(reader, posts, labels, used, time_order(outline["created"]))


def _number_tags(lists: pl.Series, known: list[str], limit: int | None) -> tuple[list[str], Rows]:
    """The known tags, then new ones from the commonest down; and each post's, once each."""
    flat, starts = flatten(lists)
    counts = flat.drop_nulls().alias("tag").value_counts()
    commonest = counts.sort("count", "tag", descending=[True, False])["tag"].to_list()
    tags = list(dict.fromkeys(known + commonest))[:limit]
    numbers = flat.cast(pl.Enum(tags), strict=False).to_physical().cast(pl.Int64)
    # The transpose sheds the tags left out, and puts a post's repeats side by side.
    by_tag = ones(starts, numbers.fill_null(len(tags)).to_numpy()).transposed(len(tags) + 1)
    labels = by_tag.span(0, len(tags)).transposed(len(lists))
    first = np.ones(len(labels.index), bool)
    first[1:] = (np.diff(labels.index) != 0) | (np.diff(labels.row_numbers()) != 0)
    return tags, labels.where(first)


def _parse(batch: pl.DataFrame, recipe: Recipe, names: Names) -> Parsed:
    parsed = parse(analyse(batch), recipe, names)
    return parsed._replace(counts=parsed.counts.compacted())


def _read(batch: pl.DataFrame, reader: Reader) -> Posts:
    return reader.posts(analyse(batch), batch["author"])


def _joined(parts: Iterable[Posts]) -> Posts:
    columns = []

    def vectors() -> Iterator[Rows]:
        for part in parts:
            columns.append(part[1:])
            yield part.vectors

    return Posts(stacked(vectors()), *map(np.concatenate, zip(*columns, strict=True)))
