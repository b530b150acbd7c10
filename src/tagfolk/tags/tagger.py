"""`Tagger`: the tag job as users call it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import polars as pl

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError, UsageError
from tagfolk.learning.estimator import Estimator, check_top
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.splits import latest
from tagfolk.learning.targets import with_targets
from tagfolk.parallel import spread, thread_limit
from tagfolk.progress import track
from tagfolk.sources import as_community
from tagfolk.tags.corpus import read_corpus, tagged_posts
from tagfolk.tags.model import TagModel
from tagfolk.tags.prediction import cross_predict, predict_batch
from tagfolk.tags.recipe import WEIGHTINGS, Recipe
from tagfolk.tags.scoring import score_tags
from tagfolk.tags.telling_words import words_behind
from tagfolk.tags.training import teach, train
from tagfolk.text import analyse

log = logging.getLogger("tagfolk")

_FEWEST_TO_TEST = 10
_LONGEST_NGRAM = 5
# On fewer posts than this, a word seen once is still worth keeping.
_SMALL_SITE = 500


@dataclass(kw_only=True, eq=False)
class Tagger(Estimator[TagModel]):
    """Suggests tags for posts, learned from posts that have them.

    Parameters
    ----------
    encoder : a sentence encoder's Hugging Face name or folder. More accurate, and much slower.
    weighting : "tfidf", "binary" or "count".
    stem, stop_words : whether to stem English words, and to drop each field's stop words.
    min_df : the posts that a feature must occur in. By default 2, or 1 on a small site.
    word_ngrams, code_ngrams : the longest run of words made a feature, in titles and in code.
    max_tags : learn only this many of the commonest tags.

    Examples
    --------
    >>> posts = [{"title": "Steeping green tea", "tags": ["tea"]},
    ...          {"title": "Grinding coffee beans", "tags": ["coffee"]}]
    >>> Tagger().fit(posts).predict(["How hot should tea be?"])["tags"].to_list()
    [['tea']]
    """

    job: ClassVar[str] = "tags"
    model_type: ClassVar[type] = TagModel

    encoder: str | None = None
    weighting: str = "tfidf"
    stem: bool = True
    stop_words: bool = True
    min_df: int | None = None
    word_ngrams: int = 2
    code_ngrams: int = 1
    max_tags: int | None = None

    @property
    def tags_(self) -> list[str]:
        """The tags that the model knows."""
        return self._model.evidence.reader.tags

    def fit(self, data: Any, y: Any = None) -> Self:
        """Learn from the posts that have tags. `y` gives each post's tags instead."""
        community = with_targets(as_community(data), "tags", y)
        with thread_limit(self.n_jobs):
            corpus = read_corpus(community, self._recipe(community), self.max_tags)
            return self._adopt(train(corpus, self._seed), community.excluded)

    def partial_fit(self, data: Any, y: Any = None) -> Self:
        """Add tagged posts, and any tags that are new, without the earlier data."""
        if not self.is_fitted:
            return self.fit(data, y)
        reader = self._model.evidence.reader
        with thread_limit(self.n_jobs):
            given = with_targets(as_community(data), "tags", y)
            excluded = self.card_["data"].get("excluded", ())
            community = given.with_posts(tagged_posts(given)).without_digests(excluded)
            if not community.post_count:
                log.warning("Nothing learned: the posts are by members whom the model leaves out.")
                return self
            recipe = reader.recipe._replace(min_df=self._min_df(community))
            corpus = read_corpus(community, recipe, earlier=reader)
            return self._adopt(teach(self._model, corpus, self._seed), community.excluded)

    def predict(
        self,
        data: Any,
        *,
        top: int | None = None,
        explain: bool = False,
        min_precision: float | None = None,
    ) -> pl.DataFrame:
        """`id`, `tags` and `scores` for each post: its best set of tags, or exactly `top`.

        `min_precision` keeps only the tags that are at least that likely to be right, if any.
        """
        parts = list(
            self.predict_batches(data, top=top, explain=explain, min_precision=min_precision)
        )
        return parts[0] if len(parts) == 1 else pl.concat(parts)

    def predict_batches(
        self,
        data: Any,
        *,
        top: int | None = None,
        explain: bool = False,
        min_precision: float | None = None,
    ) -> Iterator[pl.DataFrame]:
        check_top(top)
        if min_precision is not None and not 0 <= min_precision <= 1:
            raise UsageError(f"min_precision must be from 0 to 1, not {min_precision}")
        community = as_community(data)
        batches = community.post_batches() if community.post_count else [community.posts]
        with thread_limit(self.n_jobs):
            results = spread(predict_batch, batches, self._model, top, explain, min_precision)
        return iter(track(results, "Tagging"))

    def fit_predict(self, data: Any, y: Any = None, *, top: int | None = None) -> pl.DataFrame:
        """`fit`, and tag each post with a model that saw neither its tags nor a copy of it."""
        check_top(top)
        community = with_targets(as_community(data), "tags", y)
        with thread_limit(self.n_jobs):
            corpus = read_corpus(community, self._recipe(community), self.max_tags)
            suggested = cross_predict(community, corpus, top, self._seed)
            self._adopt(train(corpus, self._seed), community.excluded)
        return suggested

    def evaluate(self, data: Any, test: Any = None) -> Evaluation:
        community, tagger = as_community(data), self
        if test is not None:
            tagger, community = self.unfitted().fit(community), as_community(test)
        elif not self.is_fitted:
            tagged = tagged_posts(community)
            if tagged.sum() < _FEWEST_TO_TEST:
                raise NotEnoughDataError(
                    f"only {tagged.sum()} posts have tags; testing needs {_FEWEST_TO_TEST} or more"
                )
            held_out = tagged.copy()
            held_out[tagged] = latest(community.post_columns(["created"])["created"].filter(tagged))
            tagger = self.unfitted().fit(community.with_posts(tagged & ~held_out))
            community = community.with_posts(held_out)
        with thread_limit(self.n_jobs):
            return score_tags(
                tagger._model, community.with_posts(tagged_posts(community, "test on"))
            )

    def evidence(self, post: Any, tags: list[str]) -> dict[str, list[str]]:
        """For each of `tags`, the words of one post that speak for it, strongest first."""
        return words_behind(self._model, analyse(as_community([post]).posts), tags)

    def _recipe(self, community: Community) -> Recipe:
        if self.weighting not in WEIGHTINGS:
            raise UsageError(f"weighting is one of {', '.join(WEIGHTINGS)}, not {self.weighting!r}")
        for name in ("word_ngrams", "code_ngrams"):
            if not 1 <= (value := getattr(self, name)) <= _LONGEST_NGRAM:
                raise UsageError(f"{name} must be from 1 to {_LONGEST_NGRAM}, not {value}")
        for name in ("min_df", "max_tags"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise UsageError(f"{name} must be 1 or more, not {value}")
        return Recipe(
            self.weighting,
            self.stem,
            self.stop_words,
            self._min_df(community),
            self.word_ngrams,
            self.code_ngrams,
            self.encoder and str(self.encoder),
        )

    def _min_df(self, community: Community) -> int:
        return self.min_df or (1 if tagged_posts(community).sum() < _SMALL_SITE else 2)

    def _adopt(self, model: TagModel, excluded: frozenset[str]) -> Self:
        facts = {"posts": model.evidence.counts.posts, "tags": len(model.evidence.reader.tags)}
        return self._keep(model, {**facts, "excluded": sorted(excluded)}, model.held_out)
