"""What each part of the tag engine earns, on the last fifth of each training set.

python benchmarks/tags_ablation.py
"""

from contextlib import nullcontext
from unittest.mock import patch

from common import print_table
from tags import accuracy, train_and_test

from tagfolk import Tagger
from tagfolk.learning.trees import fit_forest
from tagfolk.tags import copies, evidence, ranker, training
from tagfolk.tags.rows import no_rows
from tagfolk.tags.signals import Signal

SETS = ("so_2008", "so_mixed", "biology", "physics_titles")
PAPER = {"weighting": "binary", "min_df": 50, "word_ngrams": 1, "code_ngrams": 4, "max_tags": 350}


def without_signals(first, stop):
    describe = evidence.describe

    def blinded(*arguments):
        signals = describe(*arguments)
        signals[:, first:stop] = 0
        return signals

    return patch.object(evidence, "describe", blinded)


def with_trees(signals, right, seed):
    return fit_forest(signals, right, rounds=150, seed=seed, max_depth=5, eta=0.08, reg_lambda=10)


def with_fixed_rule(signals, right, seed):
    return ranker.fit_ranker(signals[:0], right[:0], seed)


VARIANTS = {
    "Defaults": {},
    "No stemming": {"stem": False},
    "No stop words": {"stop_words": False},
    "Binary weights": {"weighting": "binary"},
    "Count weights": {"weighting": "count"},
    "Minimum document frequency 1": {"min_df": 1},
    "Minimum document frequency 50": {"min_df": 50},
    "No word pairs in titles": {"word_ngrams": 1},
    "Code 4-grams": {"code_ngrams": 4},
    "The 350 commonest tags": {"max_tags": 350},
    "The paper's configuration": PAPER,
    "Always 3 tags": {"top": 3},
    "No look-up of copies": {
        "change": patch.object(copies.Copies, "tags_of", lambda _, posts: no_rows(len(posts)))
    },
    "No name signals": {"change": without_signals(Signal.NAME, Signal.COMPANIONS)},
    "No companion signals": {"change": without_signals(Signal.COMPANIONS, Signal.AUTHOR_SHARE)},
    "No author signals": {"change": without_signals(Signal.AUTHOR_SHARE, Signal.FREQUENCY)},
    "Boosted trees as the ranker": {"change": patch.object(training, "fit_ranker", with_trees)},
    "A fixed rule as the ranker": {"change": patch.object(training, "fit_ranker", with_fixed_rule)},
}


def score(name, top=None, change=None, **settings):
    posts, _ = train_and_test(name)
    train, validation = posts[: posts.height * 4 // 5], posts[posts.height * 4 // 5 :]
    with change or nullcontext():
        tags = Tagger(**settings).fit(train).predict(validation, top=top)["tags"]
    return accuracy(name, tags, validation["tags"])


if __name__ == "__main__":
    print_table(
        [
            {"Variant": variant, **{name: score(name, **settings) for name in SETS}}
            for variant, settings in VARIANTS.items()
        ]
    )
