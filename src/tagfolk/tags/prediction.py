"""Suggested tags as rows of results."""

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError
from tagfolk.learning.lists import as_lists
from tagfolk.parallel import map_parts, spread
from tagfolk.progress import track
from tagfolk.tags.corpus import Corpus
from tagfolk.tags.explain import reasons_for
from tagfolk.tags.model import TagModel
from tagfolk.tags.posts import pieces
from tagfolk.tags.rows import Rows
from tagfolk.tags.training import train
from tagfolk.text import analyse

# Half of a large site teaches nearly as well as four fifths, in a quarter of the time.
_FOLDS, _LARGE_SITE_FOLDS, _LARGE_SITE = 5, 2, 200_000
_POSTS_PER_PART = 1_024


def predict_batch(
    batch: pl.DataFrame,
    model: TagModel,
    top: int | None,
    explain: bool,
    min_precision: float | None,
) -> pl.DataFrame:
    documents = analyse(batch)
    posts = model.evidence.reader.posts(documents, batch["author"])
    chosen = model.suggest(posts, top)
    if min_precision:
        chosen = chosen.where(chosen.value >= min_precision)
    columns = [batch["id"], *_columns(chosen, model)]
    if explain:
        reasons = pl.Series(reasons_for(model, documents, posts, chosen), dtype=pl.String)
        columns.append(as_lists("reasons", reasons, chosen.starts))
    return pl.DataFrame(columns)


def cross_predict(community: Community, corpus: Corpus, top: int | None, seed: int) -> pl.DataFrame:
    """Each fold's posts from a model of the other folds. Copies fall in the same fold."""
    count = _LARGE_SITE_FOLDS if corpus.posts.height > _LARGE_SITE else _FOLDS
    distinct, copy_of = np.unique(corpus.posts.fingerprints, return_inverse=True)
    if len(distinct) < 2:
        raise NotEnoughDataError("too few different posts have tags to tag each from the others")
    folds, places = copy_of % count, np.flatnonzero(corpus.used)
    parts: list[pl.DataFrame] = []
    rows = []
    for fold in track(np.unique(folds), "Tagging each post from the others"):
        model = train(corpus._replace(order=corpus.order[folds[corpus.order] != fold]), seed)
        held_out = np.flatnonzero(folds == fold)
        parts += map_parts(_suggest, pieces(held_out, _POSTS_PER_PART), corpus, model, top)
        rows.append(places[held_out])
    # Posts without tags are in no model, so the last serves them.
    untagged = community.with_posts(~corpus.used).post_batches()
    parts += (part.drop("id") for part in spread(predict_batch, untagged, model, top, False, None))
    order = np.argsort(np.concatenate([*rows, np.flatnonzero(~corpus.used)]))
    return community.post_columns(["id"]).hstack(pl.concat(parts)[order])


def _suggest(numbers: np.ndarray, corpus: Corpus, model: TagModel, top: int | None) -> pl.DataFrame:
    return pl.DataFrame(_columns(model.suggest(corpus.posts.take(numbers), top), model))


def _columns(chosen: Rows, model: TagModel) -> list[pl.Series]:
    return [
        as_lists("tags", model.evidence.reader.tag_series.gather(chosen.index), chosen.starts),
        as_lists("scores", chosen.value, chosen.starts),
    ]
