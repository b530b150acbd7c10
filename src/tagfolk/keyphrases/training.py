"""Learning from a community: corpus statistics from all its posts, a ranking from labelled ones."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError
from tagfolk.keyphrases.builtin import builtin_model
from tagfolk.keyphrases.candidates import Candidates, propose
from tagfolk.keyphrases.corpus import count_corpus
from tagfolk.keyphrases.finalists import Features
from tagfolk.keyphrases.keys import KeySet
from tagfolk.keyphrases.labels import Labels, remember
from tagfolk.keyphrases.model import KeyphraseModel, shortlist
from tagfolk.keyphrases.ranker import Network, Ranker, as_matrix
from tagfolk.keyphrases.semantic import learn_vectors
from tagfolk.keyphrases.shortlist import FOLDS, Survey, cue_slots, fit_weights
from tagfolk.keyphrases.statistics import MEMORY_PREFIXES
from tagfolk.learning.trees import fit_forest
from tagfolk.parallel import map_parts
from tagfolk.progress import track
from tagfolk.text import analyse

log = logging.getLogger("tagfolk")

# A larger community is sampled down to this much text, so training has a fixed ceiling.
CORPUS_BYTES = 24 << 20
LABELLED_BYTES = 10 << 20

# How many posts must have one of their labels in the text: to teach anything, and to teach alone.
FEWEST_TEACHERS = 10
FEWEST_SOLE_TEACHERS = 60
# Fewer posts than this say less about which words are common than the built-in corpus does.
FEWEST_CORPUS_POSTS = 100

_WRONG_EXAMPLES_A_POST = 300
_ROUNDS = 120
_TREES: dict[str, Any] = {
    "max_depth": 5,
    "subsample": 0.8,
    "colsample_bynode": 0.3,
    "reg_lambda": 10,
}


@dataclass
class Lesson:
    """Labelled posts. `right` is for each candidate; `fold` and `weight` for each post."""

    survey: Survey
    right: np.ndarray
    fold: np.ndarray
    weight: np.ndarray


class Examples(NamedTuple):
    """Finalists of labelled posts."""

    features: Features
    right: np.ndarray
    weight: np.ndarray


def train(
    community: Community,
    families: Sequence[str],
    lexicons: list[KeySet],
    encoder: str | None,
    seed: int,
) -> tuple[KeyphraseModel, dict[str, Any]]:
    """A model, and facts about its data. `labels` among them says what taught the ranking."""
    sizes = text_sizes(community)
    if not sizes.any():
        raise NotEnoughDataError("no post has a title or a body, so there are no phrases to find")
    groups = groups_of(sample(community, sizes > 0, sizes, CORPUS_BYTES, seed))
    corpus, builtin = count_corpus(groups), builtin_model()
    facts = {"posts": community.post_count, "corpus_posts": corpus.posts}
    for column in ("keyphrases", "tags"):
        labelled = community.outline[column].list.len().to_numpy() > 0
        taught = labelled_groups(sample(community, labelled, sizes, LABELLED_BYTES, seed), column)
        teachers = sum(len(np.unique(found.post[known.right(found)])) for found, known in taught)
        if teachers >= FEWEST_TEACHERS:
            break
        if labelled.any():
            log.info(
                "Only %d posts contain one of their %s: too few to learn from.", teachers, column
            )
    else:
        corpus = corpus if corpus.posts >= FEWEST_CORPUS_POSTS else builtin.corpus
        return replace(builtin, corpus=corpus, lexicons=lexicons), facts | {"labels": "built-in"}

    model = KeyphraseModel(corpus, builtin.weights, list(families), [], lexicons=lexicons)
    if "memory" in families:
        model.memory = remember(taught)
    if "semantic" in families:
        model.vectors, model.encoder = learn_vectors(groups, seed), encoder
    lessons = lessons_of(model, taught)
    if column == "keyphrases" and teachers >= FEWEST_SOLE_TEACHERS:
        weights = fit_cues(lessons, seed)
        model.weights = np.ascontiguousarray(weights[:, -1:])
        model.rankers = [fit_blend(examples_of(model, lessons, weights), seed)]
    else:
        # Tags are broad and few, so alone they would teach the extractor to name nothing else.
        for lesson in lessons:
            lesson.fold[:] = 0
        model.rankers = [
            fit_trees(examples_of(model, lessons, builtin.weights), 40, seed),
            *builtin.rankers,
        ]
        model.families = list(dict.fromkeys([*families, *builtin.families]))
    return model, facts | {"labels": column, "labelled_posts": teachers}


def text_sizes(community: Community) -> np.ndarray:
    """The bytes of each post's title and body."""
    size = pl.sum_horizontal(pl.col("title", "body").str.len_bytes())
    sizes = [batch.select(size).to_series().to_numpy() for batch in community.post_batches()]
    return np.concatenate([np.empty(0, np.int64), *sizes])


def sample(
    community: Community, wanted: np.ndarray, sizes: np.ndarray, most_bytes: int, seed: int
) -> Community:
    """The wanted posts, or as many of them, drawn at random, as fit in `most_bytes`."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(wanted))
    keep = np.zeros(len(wanted), np.bool_)
    keep[rows[np.cumsum(sizes[rows]) - sizes[rows] < most_bytes]] = True
    return community if keep.all() else community.with_posts(keep)


def groups_of(community: Community) -> list[Candidates]:
    batches = map_parts(lambda batch: list(propose(analyse(batch))), community.post_batches())
    return [group for batch in track(batches, "Finding phrases") for group in batch]


def labelled_groups(community: Community, column: str) -> list[tuple[Candidates, Labels]]:
    labels, groups = Labels.of(community.outline[column]), groups_of(community)
    return [(found, labels.between(posts[0], posts[-1] + 1)) for found, posts in _numbered(groups)]


def lessons_of(model: KeyphraseModel, taught: list[tuple[Candidates, Labels]]) -> list[Lesson]:
    """Folds are runs of neighbouring posts, which often share an author or a subject."""
    groups = [found for found, _ in taught]
    total = sum(len(found.documents) for found in groups)
    return [
        Lesson(
            model.survey(found),
            known.right(found),
            (posts * FOLDS // total).astype(np.uint8),
            np.ones(len(posts), np.float32),
        )
        for (found, posts), (_, known) in zip(_numbered(groups), taught, strict=True)
    ]


def fit_cues(lessons: list[Lesson], seed: int) -> np.ndarray:
    """The first ranking's weights. Of a long post's rare wrong candidates, a few stand for all."""
    random, examples = np.random.default_rng(seed), []
    for lesson in lessons:
        found = lesson.survey.candidates
        share = np.maximum(_WRONG_EXAMPLES_A_POST / np.diff(found.starts)[found.post], 0.1)
        chance = np.where(lesson.right, 1, np.minimum(share * found.count, 1))
        rows = np.flatnonzero(lesson.survey.admitted() & (random.random(len(found)) < chance))
        slots = cue_slots(lesson.survey.traits().take(rows, axis=1))
        weight = (lesson.weight[found.post[rows]] / chance[rows]).astype(np.float32)
        fold = lesson.fold[found.post[rows]]
        examples.append((np.ascontiguousarray(slots.T), lesson.right[rows], weight, fold))
    slots, right, weight, fold = (np.concatenate(part) for part in zip(*examples, strict=True))
    return fit_weights(slots, right, weight, fold, seed)


def examples_of(model: KeyphraseModel, lessons: list[Lesson], weights: np.ndarray) -> Examples:
    """The finalists of each post, as shortlisted by weights that did not see it."""

    def examples(lesson: Lesson) -> Examples:
        lane = lesson.fold[lesson.survey.candidates.post]
        finalists = shortlist(lesson.survey, weights, lane)
        right, weight = lesson.right[finalists.rows], lesson.weight[finalists.post]
        return Examples(model.describe(finalists), right, weight)

    parts = track(map_parts(examples, lessons), "Describing phrases", len(lessons))
    features, right, weight = zip(*parts, strict=True)
    joined = {name: np.concatenate([part[name] for part in features]) for name in features[0]}
    return Examples(joined, np.concatenate(right), np.concatenate(weight))


def fit_trees(examples: Examples, rounds: int, seed: int) -> Ranker:
    columns = list(examples.features)
    forest = fit_forest(
        as_matrix(examples.features, columns),
        examples.right,
        weight=examples.weight,
        rounds=rounds,
        seed=seed,
        eta=min(10 / rounds, 0.15),
        min_child_weight=3,
        **_TREES,
    )
    return Ranker(forest, columns)


def fit_blend(examples: Examples, seed: int) -> Ranker:
    """Trees and a network, which starts from the first ranking and so needs its features."""
    features = examples.features
    if "cues" not in features:
        return fit_trees(examples, _ROUNDS, seed)
    # One author's keyphrases can mislead about another's, so only the network remembers them.
    fresh = {name: features[name] for name in features if not name.startswith(MEMORY_PREFIXES)}
    trees = fit_trees(examples._replace(features=fresh), _ROUNDS, seed)
    return replace(trees, network=Network.fit(features, examples.right, seed))


def _numbered(groups: list[Candidates]) -> Iterator[tuple[Candidates, np.ndarray]]:
    first = 0
    for found in groups:
        yield found, first + np.arange(len(found.documents))
        first += len(found.documents)
