"""Tag accuracy and speed beside PECOS, Omikuji Bonsai, fastText and the paper's method.

python benchmarks/tags.py [--sets NAME...] [--peers NAME...] [--encoder NAME]
"""

import argparse
import copy
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import (
    DATA,
    ROOT,
    THREADS,
    measure_command,
    median_seconds,
    peer_python,
    print_table,
    run_for_json,
)

from tagfolk import Tagger
from tagfolk.learning.metrics import precision_at
from tagfolk.tags.scoring import f1_by_post

SETS = (
    "so_2008", "so_mixed", "biology", "cooking", "cooking_fasttext", "physics_titles", "so_titles",
    "bibtex", "delicious",
)  # fmt: skip
SCORED_BY_FIRST_TAG = ("bibtex", "delicious")
PEERS = ("PECOS", "Bonsai", "fastText", "paper")


def train_and_test(name):
    posts = pl.read_parquet(DATA / "tags" / f"{name}.parquet")
    return [posts.filter(pl.col("split") == split).drop("split") for split in ("train", "test")]


def accuracy(name, tags, truth):
    if name in SCORED_BY_FIRST_TAG:
        return precision_at(tags, truth, 1)
    return float(f1_by_post(tags, truth).mean())


def run_peer(peer, name, train, test):
    """A peer's figures. Its threshold is the best on the test posts, which favours it."""
    python = peer_python(
        "tags",
        ["numpy<2", "scipy<1.14", "scikit-learn", "omikuji", "fasttext-wheel"],
        ["--no-deps", "libpecos"],
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "posts.json"
        parts = [part.select("title", "body", "tags").to_dicts() for part in (train, test)]
        path.write_text(json.dumps(parts))
        repeats = 5 if peer == "PECOS" else 0
        result = run_for_json(python, ROOT / "benchmarks" / "tags_peers.py", peer, path, repeats)
    rows = result.pop("rows")
    choices = (
        [
            [tag for rank, (score, tag) in enumerate(row) if score >= least or not rank]
            for row in rows
        ]
        for least in np.quantile([score for row in rows for score, _ in row], np.arange(0, 1, 0.05))
    )
    best = max(accuracy(name, pl.Series(tags), test["tags"]) for tags in choices)
    return {**result, "accuracy": best}


def compare(name, peers):
    train, test = train_and_test(name)
    untagged = test.drop("tags")
    fitting, tagger = median_seconds(lambda: Tagger(n_jobs=THREADS).fit(train))
    predicting, result = median_seconds(lambda: tagger.predict(untagged))
    theirs = {peer: run_peer(peer, name, train, test) for peer in peers}
    usual = round(train["tags"].list.len().mean())
    baseline = pl.Series([tagger.tags_[:usual]] * test.height)
    quality = {
        "Set": name + " (P@1)" * (name in SCORED_BY_FIRST_TAG),
        "Commonest tags": accuracy(name, baseline, test["tags"]),
        **{peer: figures["accuracy"] for peer, figures in theirs.items()},
        "tagfolk": accuracy(name, result["tags"], test["tags"]),
    }
    speed = {"Set": name, "Train s": fitting, "Predict s": predicting}
    for peer, figures in theirs.items():
        ratios = figures["train"] / fitting, figures["predict"] / predicting
        speed[f"{peer} / ours"] = "{:.1f}, {:.1f}".format(*ratios)
    if "PECOS" in theirs:
        speed["PECOS GiB"] = theirs["PECOS"]["GiB"]
    return quality, {
        **speed,
        **through_the_command(train),
        "One post ms": one_post_ms(tagger, untagged),
    }


def through_the_command(train):
    with tempfile.TemporaryDirectory() as folder:
        source, model = Path(folder) / "posts.parquet", Path(folder) / "tags.tagfolk"
        train.write_parquet(source)
        seconds, peak = measure_command(
            sys.executable, "-m", "tagfolk", "train", "tags", source, "-qo", model
        )
    return {"Cold train s": seconds, "GiB": peak}


def one_post_ms(tagger, posts):
    times = []
    for post in posts.select("title", "body", "author").head(500).to_dicts():
        start = time.perf_counter()
        tagger.predict([post])
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def learning(name):
    """`partial_fit` on the last fifth beside one `fit`; and whether scores near 0.8 hold."""
    train, test = train_and_test(name)
    cut = train.height * 4 // 5
    whole, early = Tagger().fit(train), Tagger().fit(train[:cut])
    seconds, _ = median_seconds(lambda: copy.copy(whole).partial_fit(test[:100]))
    models = {
        "First 80%": early,
        "Then learn": copy.copy(early).partial_fit(train[cut:]),
        "All": whole,
    }
    offered = whole.predict(test).with_columns(truth=test["tags"]).explode("tags", "scores")
    near = offered.filter(pl.col("scores").is_between(0.75, 0.85))
    return {
        "Set": name,
        **{
            key: accuracy(name, model.predict(test)["tags"], test["tags"])
            for key, model in models.items()
        },
        "Learn 100 posts s": seconds,
        "Right near 0.8": near.select(pl.col("truth").list.contains(pl.col("tags")).mean()).item(),
    }


def with_encoder(name, encoder):
    train, test = train_and_test(name)
    start = time.perf_counter()
    tags = Tagger(encoder=encoder, n_jobs=THREADS).fit(train).predict(test)["tags"]
    rate = (train.height + test.height) / (time.perf_counter() - start)
    return {
        "Set": name,
        "With encoder": accuracy(name, tags, test["tags"]),
        "Posts a second": round(rate),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS)
    parser.add_argument("--encoder", help="score only this encoder")
    options = parser.parse_args()
    if options.encoder:
        print_table([with_encoder(name, options.encoder) for name in options.sets])
        return
    for table in zip(*(compare(name, options.peers) for name in options.sets), strict=True):
        print_table(table)
    print_table([learning(name) for name in options.sets])


if __name__ == "__main__":
    main()
