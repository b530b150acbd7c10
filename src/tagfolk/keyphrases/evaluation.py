"""Scoring an extractor against known keyphrases, tags or titles, beside TF-IDF."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tagfolk.community import TEXTS, Community
from tagfolk.errors import NotEnoughDataError
from tagfolk.keyphrases.candidates import Candidates, propose
from tagfolk.keyphrases.choice import choose
from tagfolk.keyphrases.extraction import Extraction
from tagfolk.keyphrases.finalists import Finalists
from tagfolk.keyphrases.labels import Labels
from tagfolk.keyphrases.matching import match_forms, stems_of, words_of
from tagfolk.keyphrases.model import KeyphraseModel
from tagfolk.keyphrases.shortlist import cut
from tagfolk.keyphrases.training import sample, text_sizes
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.lists import as_lists
from tagfolk.text import Documents, analyse, stop_words
from tagfolk.text.tokens import INLINE_CODE

Lists = Sequence[Sequence[str]]

MOST_TESTED_BYTES = 8 << 20
_BASELINE = "TF-IDF"
_EVERY_WORD = 1000


@dataclass
class Agreement:
    """Pooled counts of the top `k` phrases of each post against its true ones."""

    k: int
    posts: int
    hits: int
    predicted: int
    true: int

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(self.predicted + self.true, 1)

    @property
    def precision(self) -> float:
        return self.hits / (self.k * self.posts)


def agreement(predicted: Lists, truth: Lists, k: int) -> Agreement:
    pairs = [
        (set(match_forms(guess[:k])), set(match_forms(true)))
        for guess, true in zip(predicted, truth, strict=True)
    ]
    hits, guesses, trues = np.sum([(len(a & b), len(a), len(b)) for a, b in pairs], axis=0).tolist()
    return Agreement(k, len(pairs), hits, guesses, trues)


def testable(community: Community, truth: str) -> np.ndarray:
    """Which posts have a body or title, and something to be compared with."""
    if truth == "title":
        both = pl.all_horizontal(pl.col("title", "body").str.len_bytes() > 0).fill_null(False)
        masks = [batch.select(both).to_series().to_numpy() for batch in community.post_batches()]
        return np.concatenate([np.empty(0, np.bool_), *masks])
    return (community.outline[truth].list.len().to_numpy() > 0) & (text_sizes(community) > 0)


def truth_of(community: Community, fewest: int = 1) -> str:
    """The best column to test against."""
    for column in ("keyphrases", "tags", "title"):
        if testable(community, column).sum() >= fewest:
            return column
    raise NotEnoughDataError(
        f"keyphrases cannot be scored: that takes at least {fewest} posts with keyphrases, "
        "with tags, or with both a title and a body"
    )


def score(extraction: Extraction, community: Community, truth: str, seed: int) -> Evaluation:
    wanted = testable(community, truth)
    posts = sample(community, wanted, text_sizes(community), MOST_TESTED_BYTES, seed).posts
    if truth == "title":
        return _score_on_titles(extraction, posts)
    documents, true = analyse(posts), posts[truth].to_list()
    ours, plain = extraction(documents)["keyphrases"].to_list(), _tf_idf(extraction, documents)
    present = _present(documents, true)
    shown = sum(map(len, present))
    metrics = {
        "in_text": shown / sum(map(len, true)),
        "coverage": _coverage(extraction.model, documents, present),
    }
    if truth == "tags":
        if not shown:
            raise NotEnoughDataError("keyphrases cannot be scored: no tag occurs in its post")
        found, base = (agreement(lists, present, 5) for lists in (ours, plain))
        measure, result, baseline = (
            "recall@5 of tags",
            found.hits / found.true,
            base.hits / base.true,
        )
        summary = (
            f"On {len(true):,} held-out posts, the top five phrases held {result:.0%} of the "
            f"authors' tags that occur in the text; {_BASELINE} found {baseline:.0%}."
        )
    else:
        at = {k: agreement(ours, true, k) for k in (3, 5, 10)}
        metrics |= {"p_at_3": at[3].precision, "f1_at_5": at[5].f1, "f1_at_10": at[10].f1}
        measure, result, baseline = "F1@5", at[5].f1, agreement(plain, true, 5).f1
        summary = (
            f"On {len(true):,} held-out posts, the top five phrases agreed with the known "
            f"keyphrases with an F1 of {result:.2f}; {_BASELINE} scored {baseline:.2f}."
        )
    return Evaluation(
        "keyphrases", measure, result, _BASELINE, baseline, len(true), summary, metrics
    )


def _score_on_titles(extraction: Extraction, posts: pl.DataFrame) -> Evaluation:
    """With no labels, an author's title is the nearest thing to them."""
    bodies = analyse(posts.with_columns(title=pl.lit("")))
    titles = [_words(title) for title in posts["title"]]

    def overlap(lists: Lists) -> float:
        # By word, as whole phrases would favour whichever ranking gives the shortest.
        guessed = [_words(" ".join(phrases[:3])) for phrases in lists]
        return agreement(guessed, titles, _EVERY_WORD).f1

    result = overlap(extraction(bodies)["keyphrases"].to_list())
    baseline = overlap(_tf_idf(extraction, bodies))
    summary = (
        f"There are no keyphrases or tags to test against, so titles stand in. On {posts.height:,} "
        f"posts, three phrases taken from the body alone matched the words of the author's title "
        f"with an F1 of {result:.2f}; {_BASELINE} scored {baseline:.2f}."
    )
    measure = "F1 of title words"
    return Evaluation("keyphrases", measure, result, _BASELINE, baseline, posts.height, summary)


def _words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in stop_words.PROSE]


def _tf_idf(extraction: Extraction, documents: Documents) -> list[list[str]]:
    """The same candidates and corpus, ranked by count times rarity."""

    def best(found: Candidates) -> pl.Series:
        survey = extraction.model.survey(found)
        weight = found.count * survey.rarity[:-1]
        finalists = Finalists(survey, weight[None], *cut(survey, weight, 0))
        allowed = extraction.allowed(finalists)
        chosen, starts = choose(finalists, weight[finalists.rows], allowed, extraction.top)
        return as_lists("", finalists.spellings(chosen), starts)

    return pl.concat([best(found) for found in propose(documents)]).to_list()


def _present(documents: Documents, true: Lists) -> list[list[str]]:
    """The true phrases that occur in each post, outside listings and links."""
    spellings = np.array(documents.vocabulary.spellings, object)
    words = np.where(documents.field <= INLINE_CODE, spellings[documents.word], "")
    texts = stems_of(" ".join(post) for post in np.split(words, documents.starts[1:-1]))
    return [
        [phrase for phrase, stems in zip(phrases, stems_of(phrases), strict=True) if stems in text]
        for phrases, text in zip(true, texts, strict=True)
    ]


def _coverage(model: KeyphraseModel, documents: Documents, present: Lists) -> float:
    """The share of these phrases that are candidates of their post."""
    covered, first = 0, 0
    for found in propose(documents):
        labels = Labels.of(pl.Series(present[first : first + len(found.documents)], dtype=TEXTS))
        covered += int(labels.among(found, model.survey(found).admitted()).sum())
        first += len(found.documents)
    return covered / max(sum(map(len, present)), 1)
