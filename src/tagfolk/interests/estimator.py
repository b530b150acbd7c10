"""The interest model: from labels where there are some, and from the site's past otherwise."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import polars as pl

from tagfolk.community import TEXTS, Community
from tagfolk.errors import NotEnoughDataError, UsageError
from tagfolk.interests import backtest
from tagfolk.interests.acts import acts_of
from tagfolk.interests.directory import member_topics
from tagfolk.interests.from_history import HistoryModel, default_horizon, fit_history
from tagfolk.interests.history import History, history_of, merge_spellings
from tagfolk.interests.reasons import history_reasons
from tagfolk.interests.taxonomy import Taxonomy, read_taxonomy
from tagfolk.learning.estimator import Estimator, check_top
from tagfolk.learning.evaluation import Evaluation
from tagfolk.parallel import thread_limit
from tagfolk.sources import as_community

log = logging.getLogger("tagfolk")

DEFAULT_TOP = 3


@dataclass
class Interests:
    """What a fit learned. `source` is `labels`, `tags` or `keyphrases`."""

    source: str
    taxonomy: Taxonomy | None
    from_history: HistoryModel | None = None


@dataclass(kw_only=True, eq=False)
class InterestModel(Estimator[Interests]):
    """Gives every member their likeliest interests.

    With `labels` for some members, it learns those labels. Without them, interests are the tags,
    or failing those the keyphrases, that a member will write under within `horizon` days.
    `taxonomy` is a file or mapping of child to parent. `encoder` names a sentence encoder, which
    adds to the description of members where there are labels. `phrases` is a table of `id` and
    `keyphrases` that spares extracting them again.
    """

    job: ClassVar[str] = "interests"
    model_type: ClassVar[type] = Interests

    horizon: int | None = None
    taxonomy: str | Path | Mapping[str, str] | None = None
    encoder: str | None = None

    def fit(self, data: Any, y: Any = None, *, phrases: pl.DataFrame | None = None) -> Self:
        community, taxonomy = as_community(data), self._checked_taxonomy()
        with thread_limit(self.n_jobs):
            source = _topic_source(community)
            history = self._history_to_learn(community, taxonomy, phrases)
            learned = fit_history(history, self._horizon_for(history), self.random_state)
        facts = {"source": source, "members": len(community.members)}
        facts |= {"interests": len(history.names), "horizon": learned.horizon}
        return self._keep(Interests(source, taxonomy, learned), facts, {})

    def predict(
        self,
        data: Any,
        *,
        top: int | None = None,
        explain: bool = False,
        phrases: pl.DataFrame | None = None,
    ) -> pl.DataFrame:
        """`user`, `interests` and `scores` for each member, and `reasons` with `explain`."""
        check_top(top)
        model, community = self._model, as_community(data)
        with thread_limit(self.n_jobs):
            learned = model.from_history
            history = self._history(community, model.source, model.taxonomy, phrases)
            ranking = learned.rank(history, top or DEFAULT_TOP)
            if not explain:
                return ranking.to_frame()
            reasons = history_reasons(
                ranking, *learned.setting(history), learned.horizon, community
            )
        return ranking.to_frame().with_columns(ranking.per_member("reasons", reasons))

    def evaluate(
        self, data: Any, test: Any = None, *, phrases: pl.DataFrame | None = None
    ) -> Evaluation:
        community = as_community(data)
        with thread_limit(self.n_jobs):
            taxonomy = self._checked_taxonomy()
            history = self._history_to_learn(community, taxonomy, phrases)
            return backtest.on_last_horizon(history, self._horizon_for(history), self.random_state)

    def member_topics(self, data: Any, *, phrases: pl.DataFrame | None = None) -> pl.DataFrame:
        """The table that `MemberIndex` reads, for `experts` and `similar_members`."""
        community = as_community(data)
        return member_topics(self._history(community, _topic_source(community), None, phrases))

    def _phrases_of(self, community: Community) -> pl.DataFrame:
        """`id` and `keyphrases` of posts. `tagfolk.InterestModel` extracts them if need be."""
        return community.outline.select("id", "keyphrases")

    def _history(
        self,
        community: Community,
        source: str,
        taxonomy: Taxonomy | None,
        phrases: pl.DataFrame | None,
    ) -> History:
        outline = community.outline
        if source == "tags":
            return history_of(acts_of(community), outline["tags"], taxonomy)
        phrases = self._phrases_of(community) if phrases is None else phrases
        by_id = phrases.select("id", pl.col("keyphrases").cast(TEXTS)).unique("id", keep="first")
        found = outline.select("id").join(by_id, on="id", how="left", maintain_order="left")
        return history_of(acts_of(community), merge_spellings(found["keyphrases"]), taxonomy)

    def _history_to_learn(
        self, community: Community, taxonomy: Taxonomy | None, phrases: pl.DataFrame | None
    ) -> History:
        if not len(community.members):
            raise NotEnoughDataError("no post or event names a member: add the posts' authors")
        history = self._history(community, _topic_source(community), taxonomy, phrases)
        if not len(history.acts):
            raise NotEnoughDataError(
                "no member has labels or has taken part in a post with tags or text: "
                "add a labels table, or posts with their authors"
            )
        return history

    def _horizon_for(self, history: History) -> int:
        if self.horizon is not None:
            return self.horizon
        horizon = default_horizon(history)
        if horizon < 365:
            log.info("The history is short, so interests look %d days ahead.", horizon)
        return horizon

    def _checked_taxonomy(self) -> Taxonomy | None:
        if self.horizon is not None and self.horizon < 1:
            raise UsageError(f"the horizon must be 1 day or more, not {self.horizon}")
        return None if self.taxonomy is None else read_taxonomy(self.taxonomy)


def _topic_source(community: Community) -> str:
    return "tags" if community.outline["tags"].list.len().sum() else "keyphrases"
