"""Cut-down copies of posts, so that the ranker's scores also hold for short and vague texts."""

import numpy as np

from tagfolk.tags.extract import TITLE_COUNT
from tagfolk.tags.keys import FIELD_SHIFT, HEADING, PAIRS, WORDS
from tagfolk.tags.names import in_title
from tagfolk.tags.posts import Posts
from tagfolk.tags.reading import Reader
from tagfolk.tags.rows import grouped

_STRAY_WORDS = 1.5


def fragments_of(posts: Posts, reader: Reader, seed: int) -> Posts:
    """Every other post as its title alone, and the rest as stray words. None has an author."""
    keys, post = reader.space.keys[posts.vectors.index], posts.vectors.row_numbers()
    field, as_title = keys >> FIELD_SHIFT, post % 2 == 0
    chances = np.random.default_rng(seed).random(len(keys))
    stray = (field == WORDS) & (chances * np.bincount(post, field == WORDS)[post] < _STRAY_WORDS)
    kept, paired = np.where(as_title, field == HEADING, stray), as_title & (field == PAIRS)
    words = keys[kept] & np.uint32(2**FIELD_SHIFT - 1)
    counts = grouped(
        np.concatenate([post[kept], post[kept], post[paired]]),
        np.concatenate([words, in_title(words), keys[paired]]),
        np.repeat([TITLE_COUNT, 1], [len(words), len(words) + paired.sum()]),
        posts.height,
    )
    counts = counts._replace(value=counts.value.astype(np.uint8))
    vectors, known = reader.space.vectorise(counts, reader.recipe)
    return posts._replace(vectors=vectors, known=known, authors=np.full(posts.height, -1))
