"""Score a tag model on tagged posts."""

from typing import Any

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.lists import as_lists, flatten
from tagfolk.learning.metrics import calibration, hits
from tagfolk.parallel import spread
from tagfolk.progress import track
from tagfolk.tags.choose import choose
from tagfolk.tags.model import TagModel
from tagfolk.text import analyse

_RANKS = (1, 3, 5)
_FREQUENCY_BANDS = ((0, 0), (1, 9), (10, 99), (100, 999), (1000, None))
_CONFUSIONS_SHOWN = 15


def f1_by_post(predicted: pl.Series, truth: pl.Series) -> np.ndarray:
    sizes = (predicted.list.len() + truth.list.len()).to_numpy()
    return 2 * hits(predicted, truth) / np.maximum(sizes, 1)


def ranking_measures(ranked: pl.Series, truth: pl.Series) -> dict[str, float]:
    """Precision, recall and nDCG at each of a few ranks."""
    found = np.stack([hits(ranked.list.head(k), truth) for k in range(max(_RANKS) + 1)], axis=1)
    sizes, discounts = truth.list.len().to_numpy(), 1 / np.log2(np.arange(max(_RANKS)) + 2)
    gains, ideal = np.cumsum(np.diff(found) * discounts, axis=1), np.cumsum(discounts)
    return {
        **{f"P@{k}": float(found[:, k].mean() / k) for k in _RANKS},
        **{f"recall@{k}": float((found[:, k] / sizes).mean()) for k in _RANKS},
        **{
            f"nDCG@{k}": float((gains[:, k - 1] / ideal[np.minimum(sizes, k) - 1]).mean())
            for k in _RANKS[1:]
        },
    }


def score_tags(model: TagModel, community: Community) -> Evaluation:
    """Every post of `community` has tags."""
    results = pl.concat(track(spread(_results, community.post_batches(), model), "Testing tags"))
    chosen, truth, copy = results["chosen"], results["truth"], results["copy"].to_numpy()
    f1, per_tag = f1_by_post(chosen, truth), _per_tag(results, model)
    counts, tags = model.evidence.counts, model.evidence.reader.tag_series
    usual = max(1, round(float(counts.companions.posts.sum()) / counts.posts))
    commonest = pl.Series([tags.gather(model.choice.fillers.index[:usual])])
    baseline = float(f1_by_post(commonest.new_from_index(0, len(truth)), truth).mean())
    totals, occurring = (
        _rates(per_tag.sum()).row(0, named=True),
        per_tag.filter(pl.col("posts") > 0),
    )
    offered = results.select(tag="ranked", score="scores", truth="truth").explode("tag", "score")
    right = offered.select(pl.col("truth").list.contains(pl.col("tag"))).to_series().to_numpy()
    return Evaluation(
        job="tags",
        measure="mean F1",
        score=float(f1.mean()),
        baseline_name="the commonest tags",
        baseline=baseline,
        tested=len(f1),
        summary=(
            f"On {len(f1):,} held-out posts, {totals['precision']:.0%} of the suggested tags were "
            f"right, and they found {totals['recall']:.0%} of the tags that the posts had."
        ),
        metrics={
            "precision": totals["precision"],
            "recall": totals["recall"],
            "micro F1": totals["f1"],
            "macro F1": _rates(occurring)["f1"].mean(),
            **ranking_measures(results["ranked"], truth),
            "copies of training posts": int(copy.sum()),
            "mean F1 without copies": None if copy.all() else float(f1[~copy].mean()),
        },
        tables={
            "by_frequency": _by_frequency(per_tag),
            "calibration": calibration(offered["score"].to_numpy(), right),
            "confused": _confused(results),
            "per_tag": _rates(occurring)
            .select("tag", "posts", "precision", "recall", "f1")
            .to_dicts(),
        },
    )


def _results(batch: pl.DataFrame, model: TagModel) -> pl.DataFrame:
    reader = model.evidence.reader
    posts = reader.posts(analyse(batch), batch["author"])
    chances, copied = model.chances(posts), model.copies.tags_of(posts.fingerprints)
    chosen, ranked = (choose(chances, copied, model.choice, top) for top in (None, max(_RANKS)))
    return pl.DataFrame(
        [
            batch["tags"].list.unique(maintain_order=True).alias("truth"),
            as_lists("chosen", reader.tag_series.gather(chosen.index), chosen.starts),
            as_lists("ranked", reader.tag_series.gather(ranked.index), ranked.starts),
            as_lists("scores", ranked.value, ranked.starts),
            pl.Series("copy", copied.lengths() > 0),
        ]
    )


def _per_tag(results: pl.DataFrame, model: TagModel) -> pl.DataFrame:
    """For each tag: its test posts, suggestions, right suggestions and training posts."""
    right = results["chosen"].list.set_intersection(results["truth"])
    parts = [
        flatten(lists)[0].alias("tag").value_counts(name=name).cast({name: pl.Int64})
        for name, lists in (
            ("posts", results["truth"]),
            ("given", results["chosen"]),
            ("right", right),
        )
    ]
    trained = model.evidence.counts.companions.posts.astype(np.int64)
    parts.append(pl.DataFrame({"tag": model.evidence.reader.tag_series, "trained": trained}))
    totals = pl.concat(parts, how="diagonal").group_by("tag").sum()
    return totals.sort("posts", "tag", descending=[True, False])


def _rates(counts: pl.DataFrame) -> pl.DataFrame:
    right, given, posts = pl.col("right"), pl.col("given"), pl.col("posts")
    return counts.with_columns(
        precision=(right / given).fill_nan(0),
        recall=(right / posts).fill_nan(0),
        f1=(2 * right / (given + posts)).fill_nan(0),
    )


def _by_frequency(per_tag: pl.DataFrame) -> list[dict[str, Any]]:
    rows = []
    for low, high in _FREQUENCY_BANDS:
        band = per_tag.filter(pl.col("trained").is_between(low, 2**62 if high is None else high))
        name = f"{low} or more" if high is None else f"{low} to {high}" if high else "none"
        if band["posts"].sum():
            rates = _rates(band.drop("tag").sum()).select("posts", "precision", "recall", "f1")
            rows.append({"training posts": name, "tags": band.height, **rates.row(0, named=True)})
    return rows


def _confused(results: pl.DataFrame) -> list[dict[str, Any]]:
    """The wrong tags most often given on posts where another was missed."""
    pairs = results.select(
        missed=pl.col("truth").list.set_difference("chosen"),
        given=pl.col("chosen").list.set_difference("truth"),
    )
    counts = (
        pairs.explode("missed")
        .explode("given")
        .drop_nulls()
        .group_by("missed", "given")
        .len("posts")
    )
    order = counts.sort("posts", "missed", "given", descending=[True, False, False])
    return order.head(_CONFUSIONS_SHOWN).to_dicts()
