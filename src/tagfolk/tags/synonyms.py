"""Tags that may be one and the same."""

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.tags.corpus import read_corpus, tagged_posts
from tagfolk.tags.recipe import Recipe
from tagfolk.tags.rows import STEP

_SYNONYM_POSTS, _SYNONYM_TAGS = 30_000, 5_000
_FEWEST_POSTS = 3
# Tags whose posts read this much alike are listed: a low bar if their names are akin too.
_ALIKE_IF_AKIN, _ALIKE = 0.3, 0.75
_MOST_TOGETHER = 0.25


def likely_synonyms(community: Community) -> pl.DataFrame:
    """Pairs of tags that may be one: `synonym` is the rarer, and `reason` says why."""
    from scipy.sparse import csr_array
    from sklearn.preprocessing import normalize

    tagged = tagged_posts(community)
    sample = community.with_posts(tagged & (np.cumsum(tagged[::-1])[::-1] <= _SYNONYM_POSTS))
    corpus = read_corpus(sample, Recipe("tfidf", True, True, 2, 1, 1, None), _SYNONYM_TAGS)
    tags, names = corpus.reader.tags, corpus.reader.names.whole[0]
    vectors, labels = (
        csr_array((rows.value, rows.index, rows.starts), (rows.height, width))
        for rows, width in (
            (corpus.posts.vectors, len(corpus.reader.space)),
            (corpus.labels, len(tags)),
        )
    )
    together = (labels.T @ labels).toarray()
    posts = together.diagonal()
    sums = (labels.T @ vectors).tocsr() * STEP
    # Words that a tag's posts seldom have are noise, and make the product slow.
    sums.data[sums.data < 0.01 * np.repeat(posts, np.diff(sums.indptr))] = 0
    sums.eliminate_zeros()
    centroids = normalize(sums)
    alike = (centroids @ centroids.T).toarray()

    rows = []
    apart = together <= _MOST_TOGETHER * posts
    possible = (names[:, None] == names) | ((alike >= _ALIKE_IF_AKIN) & apart)
    for first, second in np.argwhere(np.triu(possible, 1)).tolist():
        if names[first] == names[second]:
            reason = "the same name, spelled another way"
        elif _abbreviates(*sorted((tags[first], tags[second]), key=len)):
            reason = "one name abbreviates the other, and their posts read alike"
        elif alike[first, second] >= _ALIKE and posts[second] >= _FEWEST_POSTS:
            reason = "their posts read alike, yet few posts have both"
        else:
            continue
        rows.append(
            (
                tags[first],
                tags[second],
                int(posts[first]),
                int(posts[second]),
                float(alike[first, second]),
                reason,
            )
        )
    schema = {
        "tag": str,
        "synonym": str,
        "posts": int,
        "synonym_posts": int,
        "similarity": float,
        "reason": str,
    }
    return pl.DataFrame(rows, schema, orient="row").sort(
        "similarity", "tag", descending=[True, False]
    )


def _abbreviates(short: str, long: str) -> bool:
    """`js` for `javascript`, `ml` for `machine-learning`; not `sql` for `sql-server`."""
    letters = iter(long)
    within = short[0] == long[0] and all(letter in letters for letter in short)
    return within and 1 < len(short) <= min(5, len(long) / 2) and short not in long.split("-")
