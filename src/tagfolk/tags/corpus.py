"""Read a community's tagged posts for training, a batch at a time."""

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
from tagfolk.tags.rows import Rows, ones, room_for, trimmed
from tagfolk.tags.space import learn_space
from tagfolk.text import analyse


class Corpus(NamedTuple):
    """`used` marks the community's posts that are here; `order` lists them from the earliest."""

    reader: Reader
    posts: Posts
    labels: Rows
    used: np.ndarray
    order: np.ndarray

    def only(self, numbers: np.ndarray) -> "Corpus":
        """Just these posts, given from earliest to latest."""
        posts, labels = self.posts.take(numbers), self.labels.take(numbers)
        return self._replace(posts=posts, labels=labels, order=np.arange(len(numbers)))


def tagged_posts(community: Community) -> np.ndarray:
    """A mask of the posts that have tags. There must be some."""
    if not community.post_count:
        raise NotEnoughDataError("there are no posts; tags are learned from tagged posts")
    tagged = (community.post_columns(["tags"])["tags"].list.len() > 0).to_numpy()
    if not tagged.any():
        raise NotEnoughDataError("no post has tags to learn from; add a `tags` column")
    return tagged


def read_corpus(
    community: Community, recipe: Recipe, max_tags: int | None = None, earlier: Reader | None = None
) -> Corpus:
    """Read the tagged posts. An `earlier` reader keeps its numbers and gains what is new."""
    outline = community.post_columns(["tags", "author", "created"])
    tagged_posts(community)
    tags, labels = _number_tags(outline["tags"], earlier.tags if earlier else [], max_tags)
    used = labels.lengths() > 0
    labels = labels._replace(starts=np.append(labels.starts[:-1][used], labels.starts[-1]))
    outline = outline.drop("tags").filter(used)

    names = read_names(tags, recipe)
    batches = spread(_parse_batch, community.with_posts(used).post_batches(), recipe, names)
    parsed = list(track(batches, "Reading text"))
    if earlier:
        space = earlier.space.including(np.concatenate([part.counts.index for part in parsed]))
    elif not any(len(part.counts.index) for part in parsed):
        raise NotEnoughDataError("the tagged posts have no text; add a `title` or `body` column")
    else:
        space = learn_space([part.counts for part in parsed], recipe)
    authors = list(earlier.authors if earlier else [])
    authors = list(
        dict.fromkeys(
            authors + outline["author"].drop_nulls().unique(maintain_order=True).to_list()
        )
    )
    reader = Reader(recipe, tags, authors, space.including(names.keys()))
    reader.names = names
    return Corpus(
        reader,
        _vectorised(parsed, reader, outline["author"]),
        labels,
        used,
        time_order(outline["created"]),
    )


def _number_tags(lists: pl.Series, known: list[str], limit: int | None) -> tuple[list[str], Rows]:
    """The known tags, then new ones from the commonest down; and each post's, once each."""
    flat, starts = flatten(lists)
    counts = (
        flat.drop_nulls().alias("tag").value_counts().sort("count", "tag", descending=[True, False])
    )
    tags = list(dict.fromkeys(known + counts["tag"].to_list()))[:limit]
    numbers = (
        flat.cast(pl.Enum(tags), strict=False).to_physical().cast(pl.Int64).fill_null(len(tags))
    )
    # Through the transpose, a post's repeats come to lie side by side.
    labels = (
        ones(starts, numbers.to_numpy())
        .transposed(len(tags) + 1)
        .span(0, len(tags))
        .transposed(len(lists))
    )
    first = np.ones(len(labels.index), bool)
    first[1:] = (np.diff(labels.index) != 0) | (np.diff(labels.row_numbers()) != 0)
    return tags, labels.where(first)


def _parse_batch(batch: pl.DataFrame, recipe: Recipe, names: Names) -> Parsed:
    parsed = parse(analyse(batch), recipe, names)
    return parsed._replace(counts=parsed.counts.compacted())


def _vectorised(parsed: list[Parsed], reader: Reader, authors: pl.Series) -> Posts:
    """All batches as one. `parsed` is emptied on the way, so both forms never fill memory."""
    fingerprints = np.concatenate([part.fingerprints for part in parsed])
    embeddings = np.concatenate([part.embeddings for part in parsed])
    vectors = room_for(len(authors), sum(len(part.counts.index) for part in parsed))
    known, row = np.empty(len(authors), np.float32), 0
    counts = (parsed.pop(0).counts for _ in range(len(parsed)))
    for part, part_known in map_parts(reader.space.vectorise, counts, reader.recipe):
        start, stop = vectors.starts[row], vectors.starts[row] + len(part.index)
        vectors.index[start:stop], vectors.value[start:stop] = part.index, part.value
        vectors.starts[row : row + part.height + 1] = start + part.starts
        known[row : row + part.height] = part_known
        row += part.height
    return Posts(trimmed(vectors), known, reader.author_numbers(authors), fingerprints, embeddings)
