"""Rebuild the built-in keyphrase extractor from the training splits of the public sets.

    python scripts/build_builtin_keyphrases.py [DATA]

The result holds hashes, counts, weights and trees, and no text. Each set is shown to the ranker
twice: with the statistics of its own corpus, as on a user's site, and with those of the other
sets, as for a lone text.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from tagfolk.community import Community
from tagfolk.keyphrases.builtin import BUILTIN_FILE, write_builtin
from tagfolk.keyphrases.corpus import count_corpus
from tagfolk.keyphrases.keys import KeySet
from tagfolk.keyphrases.model import KeyphraseModel
from tagfolk.keyphrases.training import (
    examples_of,
    fit_cues,
    fit_trees,
    groups_of,
    labelled_groups,
    lessons_of,
)

DATA = Path(__file__).resolve().parent.parent.parent / "shared" / "data"

# How much each post counts. The news set marks some fifty words an article, most of them common.
SETS = {"inspec": 1, "semeval2010": 1, "kdd": 2, "kpcrowd": 0.1, "csl": 1, "zh_techblogs": 1}
# Questions and answers, which show which words are everyday ones.
BACKGROUND = ("cooking", "so_2008", "biology")
BACKGROUND_POSTS = 700
FAMILIES = ["phrase", "document", "textrank", "corpus", "wording"]
MOST_PHRASES = 32_000
ROUNDS = 80
# For posts without Chinese, and with it. Chosen by coordinate search on the training splits.
RULE = {
    "constant": [0, 0],
    "trees": [0.1, 1],
    "two_words": [1.5, -0.5],
    "three_words": [-0.25, 0],
    "opening_and_closing": [0.5, 0],
    "fills": [0.5, -0.5],
    "closes": [0.5, 0],
    "extended": [-0.25, 0.5],
    "log_count": [1, 0],
    "in_title": [1.25, 0.5],
    "position": [-0.5, -0.5],
    "word_rarity": [0.17, 0],
    "name_shape": [0.25, 0.5],
    "capitals": [0.25, 0.5],
    "nouns": [-0.25, 0.5],
}


def training_split(path):
    return pl.read_parquet(path).filter(pl.col("split") == "train", pl.col("body") != "")


@cache
def read_sets(data=DATA):
    """The labelled groups of each set, and the groups of the unlabelled background."""
    posts = {name: training_split(data / "keyphrases" / f"{name}.parquet") for name in SETS}
    background = [training_split(data / "tags" / f"{name}.parquet") for name in BACKGROUND]
    questions = pl.concat(
        table.select("title", "body").head(BACKGROUND_POSTS) for table in background
    )
    sets = {name: labelled_groups(Community(table), "keyphrases") for name, table in posts.items()}
    return sets, groups_of(Community(questions))


def build(sets, background):
    def model_of(names, more=()):
        groups = [found for name in names for found, _ in sets[name]]
        return KeyphraseModel(count_corpus([*groups, *more], MOST_PHRASES), np.empty(0), FAMILIES)

    lessons = []
    for fold, (name, taught) in enumerate(sets.items()):
        others = [other for other in sets if other != name]
        for model in (model_of([name]), model_of(others, background)):
            for lesson in lessons_of(model, taught):
                # A set is a fold, so the trees learn how far cues carry to a new subject.
                lesson.fold[:], lesson.weight[:] = fold, SETS[name] / 2
                lessons.append(lesson)
    model, weights = model_of(sets, background), fit_cues(lessons, seed=0)
    return replace(
        model,
        corpus=replace(model.corpus, counted=KeySet.of(np.empty(0))),
        weights=np.ascontiguousarray(weights[:, -1:]),
        rankers=[with_rule(examples_of(model, lessons, weights))],
    )


def with_rule(examples):
    """Trees and the rule, scaled for each language so that scores are probabilities."""
    ranker = replace(fit_trees(examples, ROUNDS, seed=0), rule=RULE)
    margin, rule = ranker.margin(examples.features), np.array(list(RULE.values()))
    for language in (0, 1):
        rows = examples.features["chinese_post"] == language
        line = LogisticRegression().fit(
            margin[rows, None], examples.right[rows], examples.weight[rows]
        )
        rule[:, language] *= line.coef_.item()
        rule[0, language] = line.intercept_.item()
    return replace(ranker, rule=dict(zip(RULE, rule.tolist(), strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    write_builtin(build(*read_sets(parser.parse_args().data)))
    print(f"{BUILTIN_FILE}: {BUILTIN_FILE.stat().st_size:,} bytes")
