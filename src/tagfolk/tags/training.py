"""Train a tag model, or teach one more posts."""

from dataclasses import replace

import numpy as np

from tagfolk.learning.splits import HELD_OUT_SHARE
from tagfolk.parallel import spread
from tagfolk.progress import track
from tagfolk.tags.copies import no_copies
from tagfolk.tags.corpus import Corpus
from tagfolk.tags.counts import counted, no_counts
from tagfolk.tags.evidence import Evidence
from tagfolk.tags.lessons import Lesson, lessons_of, summary_of
from tagfolk.tags.linear import Problem, examples_of, pose, solve, untrained
from tagfolk.tags.meaning import no_meaning
from tagfolk.tags.model import TagModel
from tagfolk.tags.posts import pieces
from tagfolk.tags.ranker import fit_ranker
from tagfolk.tags.rows import Rows, no_rows, stacked
from tagfolk.tags.shortlist import Voters, shortlist
from tagfolk.text.encoder import load_encoder

# The shortlist has this many tags, or this many for each tag of a usual post if that is more.
_SHORTLIST, _SHORTLIST_PER_TAG, _LONGEST_SHORTLIST = 40, 6, 200
# The ranker learns from held-out posts. A small site is split in several ways to find enough.
_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 1_000, 12_000
_PASSES, _FURTHER_PASSES = 4, 2
_POSTS_PER_PART = 2_048


def train(corpus: Corpus, seed: int) -> TagModel:
    """Fit the ranker on the latest posts as the earlier ones see them, then learn them all."""
    order, lengths = corpus.order, corpus.labels.lengths()[corpus.order]
    size = int(min(max(_SHORTLIST, _SHORTLIST_PER_TAG * lengths.mean()), _LONGEST_SHORTLIST))
    blank = _ready_for(corpus, Evidence(corpus.reader, size, no_counts(), untrained(), None))
    held = min(int(len(order) * HELD_OUT_SHARE), _MOST_HELD_OUT)
    folds = min(-(-_ENOUGH_HELD_OUT // max(held, 1)), 5 if held else 1)

    lessons: list[Lesson] = []
    for fold in reversed(range(folds)):
        stop = len(order) - fold * held
        held_out, rest = order[stop - held : stop], np.delete(order, slice(stop - held, stop))
        evidence = _with_counts(blank, corpus, rest)
        problem = _problem(evidence, corpus, rest)
        linear = solve(problem, _mask(corpus, rest), blank.linear, _PASSES, seed)
        lessons += lessons_of(replace(evidence, linear=linear), corpus, held_out, rest, seed)
        del linear
    signals = np.concatenate([lesson.signals for lesson in lessons])
    ranker = fit_ranker(signals, np.concatenate([lesson.right for lesson in lessons]), seed)
    unlisted, scores = summary_of(lessons)

    linear = solve(problem, _mask(corpus, order), blank.linear, _FURTHER_PASSES, seed)
    del problem
    evidence = replace(_with_counts(evidence, corpus, held_out), linear=linear)
    copies = no_copies().including(corpus.posts.fingerprints[order], corpus.labels.take(order))
    fewest, most = int(lengths.min()), int(lengths.max())
    return TagModel(evidence, ranker, copies, fewest, most, unlisted, scores)


def teach(model: TagModel, corpus: Corpus, seed: int) -> TagModel:
    """A new model that also knows these posts. The SVMs move as little as will fit them."""
    order, lengths = corpus.order, corpus.labels.lengths()
    evidence = _with_counts(_ready_for(corpus, model.evidence), corpus, order)
    problem = _problem(evidence, corpus, order)
    linear = solve(problem, _mask(corpus, order), evidence.linear, _PASSES, seed)
    # The earlier posts are gone, so only a larger set of new ones can give a better ranker.
    ranking = train(corpus, seed) if len(order) > model.evidence.counts.posts else model
    return replace(
        ranking,
        evidence=replace(evidence, linear=linear),
        copies=model.copies.including(corpus.posts.fingerprints[order], corpus.labels.take(order)),
        fewest=min(model.fewest, int(lengths.min())),
        most=max(model.most, int(lengths.max())),
    )


def _ready_for(corpus: Corpus, evidence: Evidence) -> Evidence:
    """With room for the corpus's features and tags."""
    reader, meaning = corpus.reader, evidence.meaning
    new_tags = reader.tags[len(meaning.names) if meaning else 0 :]
    if reader.recipe.encoder and new_tags:
        spelled = [tag.replace("-", " ") for tag in new_tags]
        names = load_encoder(reader.recipe.encoder).encode_texts(spelled)
        meaning = (
            replace(meaning, names=np.vstack([meaning.names, names]))
            if meaning
            else no_meaning(names)
        )
    linear = evidence.linear.resized(len(reader.space), len(reader.tags))
    return replace(evidence, reader=reader, linear=linear, meaning=meaning)


def _with_counts(evidence: Evidence, corpus: Corpus, numbers: np.ndarray) -> Evidence:
    reader, meaning = corpus.reader, evidence.meaning
    sizes = len(reader.space), len(reader.authors), evidence.shortlist_size * 3 // 10
    names = reader.name_features.whole
    counts = counted(evidence.counts, corpus.posts, corpus.labels, numbers, names, sizes)
    if meaning:
        meaning = meaning.including(corpus.posts.embeddings[numbers], corpus.labels.take(numbers))
    return replace(evidence, counts=counts, meaning=meaning)


def _problem(evidence: Evidence, corpus: Corpus, tallied: np.ndarray) -> Problem:
    """Shortlist every post, leaving its own tags out of the counts where it is in them."""
    parts = pieces(np.arange(corpus.posts.height), _POSTS_PER_PART)
    shared = corpus, _mask(corpus, tallied), evidence.voters, evidence.shortlist_size
    examples = stacked(track(spread(_examples, parts, *shared), "Shortlisting", len(parts)))
    return pose(corpus.posts.vectors, examples, len(corpus.reader.tags))


def _examples(
    numbers: np.ndarray, corpus: Corpus, tallied: np.ndarray, voters: Voters, size: int
) -> Rows:
    posts, labels = corpus.posts.take(numbers), corpus.labels.take(numbers)
    own, hints = labels.where(tallied[numbers][labels.row_numbers()]), no_rows(posts.height)
    return examples_of(shortlist(posts.vectors, posts.authors, own, hints, voters, size), labels)


def _mask(corpus: Corpus, numbers: np.ndarray) -> np.ndarray:
    mask = np.zeros(corpus.posts.height, np.bool_)
    mask[numbers] = True
    return mask
