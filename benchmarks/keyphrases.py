"""Keyphrases on the public sets: python benchmarks/keyphrases.py [--parts ...] [--sets ...]

trained: the default extractor. builtin: the built-in recipe without the set that it is scored on.
peers: accuracy and speed beside YAKE or jieba. families: the paper's Table 2, and lexicons.
keybert: the first 150 posts beside KeyBERT, which installs PyTorch.
"""

import argparse
import sys
import tempfile
from functools import cache
from pathlib import Path

import polars as pl
from common import DATA, ROOT, THREADS, median_seconds, peer_python, print_table, run_for_json

from tagfolk.keyphrases import KeyphraseExtractor
from tagfolk.keyphrases.evaluation import agreement
from tagfolk.keyphrases.extraction import Extraction
from tagfolk.text import analyse

# K, the trained and built-in targets, and the fast peer. At K = 3 the measure is precision.
SETS = {
    "inspec": (10, 46, 33, "yake"),
    "semeval2010": (10, 28.5, 22, "yake"),
    "kdd": (5, 30.5, 22, "yake"),
    "kpcrowd": (10, 23, 11, "yake"),
    "csl": (5, 33, 20, "jieba"),
    "zh_techblogs": (3, 40, 27, "jieba"),
}
LEXICONS = {"yake": ["foldoc_headwords.txt"], "jieba": ["THUOCL_IT.txt", "zhwiki_titles.parquet"]}
KEYBERT_POSTS = 150


def split(name, part):
    posts = pl.read_parquet(DATA / "keyphrases" / f"{name}.parquet").filter(split=part)
    return posts.filter(pl.col("body") != "") if part == "test" else posts


def score(name, phrases):
    k, truth = SETS[name][0], split(name, "test")["keyphrases"].to_list()
    found = agreement(phrases, truth[: len(phrases)], k)
    return f"{100 * (found.precision if k == 3 else found.f1):.1f}"


@cache
def fitted(name, features=None, lexicon=()):
    extractor = KeyphraseExtractor(features=features, lexicon=lexicon, n_jobs=THREADS)
    return extractor.fit(split(name, "train"))


def predicted(name, extractor):
    posts = split(name, "test").select("title", "body")
    return extractor.predict(posts, top=SETS[name][0])["keyphrases"].to_list()


def run_peer(python, peer, name, posts):
    with tempfile.TemporaryDirectory() as folder:
        posts.write_parquet(path := Path(folder) / "posts.parquet")
        script = ROOT / "benchmarks" / "keyphrases_peers.py"
        return run_for_json(python, script, peer, path, SETS[name][0])


def trained(name):
    metrics = fitted(name).evaluate(split(name, "test")).metrics
    ours = score(name, predicted(name, fitted(name)))
    return {"trained": ours, "target": SETS[name][1], "coverage": metrics["coverage"]}


def builtin(name):
    sys.path.insert(0, str(ROOT / "scripts"))
    from build_builtin_keyphrases import build, read_sets

    sets, background = read_sets()
    model = build({other: sets[other] for other in sets if other != name}, background)
    rows = Extraction(model, SETS[name][0])(analyse(split(name, "test")))
    return {"built-in": score(name, rows["keyphrases"].to_list()), "target": SETS[name][2]}


def peers(name):
    k, _, _, peer = SETS[name]
    posts = split(name, "test").select("title", "body")
    theirs = run_peer(peer_python("keyphrases", ["yake", "jieba", "pyarrow"]), peer, name, posts)
    seconds, _ = median_seconds(lambda: fitted(name).predict(posts, top=k))
    return {
        "peer": peer,
        "peer's score": score(name, theirs["phrases"]),
        "peer's posts/s": round(posts.height / theirs["seconds"]),
        "our posts/s": round(posts.height / seconds),
        "ratio": theirs["seconds"] / seconds,
        "target": 10 if peer == "yake" else 2,
    }


def families(name):
    lexicon = tuple(DATA / "lexicons" / file for file in LEXICONS[SETS[name][3]])
    settings = {
        "semantic": ("semantic",),
        "statistical": ("statistical",),
        "both": ("all",),
        "statistical, lexicons": ("statistical", lexicon),
    }
    return {key: score(name, predicted(name, fitted(name, *how))) for key, how in settings.items()}


def keybert(name):
    python = peer_python("keybert", ["torch==2.13.0"], ["keybert", "jieba", "pyarrow"])
    theirs = run_peer(python, "keybert", name, split(name, "test").head(KEYBERT_POSTS))
    ours = predicted(name, fitted(name))[:KEYBERT_POSTS]
    return {"KeyBERT": score(name, theirs["phrases"]), "trained": score(name, ours)}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (trained, builtin, peers, families, keybert)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts)[:3])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments = parser.parse_args()
    for part in arguments.parts:
        rows = []
        for name in arguments.sets:
            rows.append({"set": name, **parts[part](name)})
            print(rows[-1], file=sys.stderr)
        print_table(rows)
