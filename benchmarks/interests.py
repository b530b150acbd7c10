"""Interests: accuracy beside the targets and peers, speed against NetMF, experts, and scale.

python benchmarks/interests.py [labels] [history] [small] [speed] [experts] [vectors] [scale]

Without arguments, the first five run. `vectors` installs gensim in an environment of its own.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import (
    DATA,
    THREADS,
    measure_command,
    median_seconds,
    peer_python,
    print_table,
    run_for_json,
)
from interests_experts import expert_rows
from interests_peers import netmf_one_vs_rest, tfidf_one_vs_rest
from synthetic import named, write_community, zipf
from threadpoolctl import threadpool_limits

import tagfolk
from tagfolk.interests import holdout
from tagfolk.interests.acts import acts_of
from tagfolk.interests.description import describe_afresh
from tagfolk.interests.labels import given_in
from tagfolk.interests.views import Ridge, bag
from tagfolk.learning.factors import unit
from tagfolk.learning.graphs import row_shares, rows_of
from tagfolk.learning.splits import folds_of
from tagfolk.text import analyse

LABELLED = {
    "physics_members": ("one-vs-rest on TF-IDF", tfidf_one_vs_rest, {"P@3": 0.545}),
    "blogcatalog": ("one-vs-rest on NetMF", netmf_one_vs_rest, {"P@3": 0.257, "micro-F1": 0.455}),
}
SMALL = (
    "communities/travel_early",
    "dumps/beer.stackexchange.com.7z",
    "dumps/ai.stackexchange.com",
    "dumps/chess.meta.stackexchange.com.7z",
)


def model():
    return tagfolk.InterestModel(n_jobs=THREADS)


def halves(name):
    """The community with the given labels, and with those that are scored."""
    community = tagfolk.read(DATA / "communities" / name)
    is_given = folds_of(community.labels["user"], 2) == 0
    return [community.with_labels(community.labels.filter(half)) for half in (is_given, ~is_given)]


def labels(_):
    for name, (peer_name, peer, targets) in LABELLED.items():
        training, test = halves(name)
        given, held = given_in(training), given_in(test)
        scores = peer(training, given)[rows_of(held.users, training.members)]
        truth = held.truth_over(given.names)
        rows = model().evaluate(training, test).tables["methods"]
        rows.append({"method": peer_name, **holdout.measures(scores, truth, truth.sum(axis=1))})
        show([{"set": name, **row} for row in [*rows, {"method": "target", **targets}]])


def history(_):
    community = tagfolk.read(DATA / "tags" / "physics_titles.parquet")
    result = model().evaluate(community.before("2017-12-01"), community)
    rows = [*result.tables["methods"], {"method": "target", "P@3": 0.235}]
    show([{"set": "physics_titles", "members": result.tested, **row} for row in rows])


def small(_):
    """Small sites test few members at once, so six cut-offs are pooled."""
    rows = []
    for name in SMALL:
        community = tagfolk.read(DATA / name)
        times = community.outline["created"].drop_nulls().sort()
        cut = [community.before(times[len(times) * tenths // 10]) for tenths in range(5, 10)]
        tests = [model().evaluate(part) for part in (*cut, community)]
        tested, ours, own = np.array([(t.tested, t.score, t.baseline) for t in tests]).T
        rows.append(
            {
                "set": Path(name).name,
                "members": int(tested.sum()),
                "own top tags": float(np.average(own, weights=tested)),
                "tagfolk": float(np.average(ours, weights=tested)),
                "cut-offs won": int((ours > own).sum()),
            }
        )
    show(rows)


def speed(options):
    training, _ = halves("blogcatalog")

    def fresh():
        return tagfolk.Community(None, training.events, training.labels)

    def ours():
        community = fresh()
        return model().fit(community).predict(community)

    def peer():
        community = fresh()
        return netmf_one_vs_rest(community, given_in(community))

    mine, theirs = (median_seconds(work, options.repeats)[0] for work in (ours, peer))
    row = {"tagfolk s": mine, "NetMF s": theirs, "times as fast": theirs / mine, "target": 2}
    print_table([{"set": "blogcatalog", **row}])


def experts(_):
    print_table(list(expert_rows()))


def vectors(_):
    """Document vectors under one classifier, by cross-validation among the given members."""
    training, _ = halves("physics_members")
    given = given_in(training)
    start = time.perf_counter()
    ours = describe_afresh(training, given, None, None, 0).text.post_vectors
    found = {"tagfolk's factors": (ours, time.perf_counter() - start), "Doc2Vec": doc2vec(training)}

    written = row_shares(acts_of(training).by_thread())[rows_of(given.users, training.members)]
    truth, rows = given.truth, []
    for name, (posts, seconds) in found.items():
        members = unit(written @ unit(posts - posts.mean(axis=0)))
        tries = (
            bag(Ridge(members.__getitem__, penalty), np.arange(len(truth)), truth)[1]
            for penalty in (1, 3, 10)
        )
        best = max(
            holdout.measures(scores + truth.mean(axis=0), truth, truth.sum(axis=1))["P@3"]
            for scores in tries
        )
        rows.append({"vectors": name, "P@3": best, "seconds": seconds})
    print_table(rows)


def doc2vec(community):
    """gensim's PV-DBOW on the same stems, without stop words."""
    texts = []
    for batch in map(analyse, community.post_batches()):
        stems, is_stop = batch.vocabulary.stem_hash.astype(str), batch.vocabulary.is_stop
        posts = np.split(batch.word, batch.starts[1:-1])
        texts += [stems[words[~is_stop[words]]].tolist() for words in posts]
    with tempfile.TemporaryDirectory() as folder:
        words, found = Path(folder, "words.json"), Path(folder, "vectors.npy")
        words.write_text(json.dumps(texts))
        script = Path(__file__).with_name("interests_doc2vec.py")
        seconds = run_for_json(peer_python("gensim", ["gensim"]), script, words, found)["seconds"]
        return np.load(found), seconds


def scale(options):
    """A generated community, for time and memory only: train and predict in a fresh process."""
    work = (
        "import sys, tagfolk; community = tagfolk.read(sys.argv[1]);"
        f"tagfolk.InterestModel(n_jobs={THREADS}).fit(community).predict(community)"
    )
    rows = []
    for has_labels in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            write_community(Path(folder), scale=options.scale, text=False, labels=has_labels)
            write_tagged_posts(Path(folder))
            seconds, memory = measure_command(sys.executable, "-c", work, folder)
        rows.append(
            {"scale": options.scale, "labels": has_labels, "seconds": seconds, "GiB": memory}
        )
    print_table([*rows, {"scale": 1.0, "labels": "target", "seconds": 180, "GiB": 4}])


def write_tagged_posts(folder):
    """Posts without text for a generated log, each with up to three of 5,000 tags."""
    events = pl.read_parquet(folder / "events.parquet").filter(kind="post")
    rng = np.random.default_rng(0)
    tags = pl.concat_list(named("t", zipf(rng, events.height, 5000, 2)) for _ in range(3))
    posts = events.select(id="post", author="user", created="time", tags=tags)
    posts.write_parquet(folder / "posts.parquet")


def show(rows):
    """Four places, since the targets are that close."""
    print_table(
        [
            {key: f"{cell:.4f}" if isinstance(cell, float) else cell for key, cell in row.items()}
            for row in rows
        ]
    )


PARTS = {part.__name__: part for part in (labels, history, small, speed, experts, vectors, scale)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS), type=PARTS.__getitem__)
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of `speed`")
    parser.add_argument("--scale", type=float, default=1.0, help="1 is 160,000 members")
    options = parser.parse_args()
    with threadpool_limits(THREADS):
        for part in options.parts or (labels, history, small, speed, experts):
            part(options)
