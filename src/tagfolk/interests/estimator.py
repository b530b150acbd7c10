"""The interest model: from labels where there are some, and from the site's past otherwise."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from tagfolk.community import TEXTS, Community
from tagfolk.errors import NotEnoughDataError, UnusedSettingError, UsageError
from tagfolk.interests import backtest, holdout
from tagfolk.interests.acts import Acts, acts_of, opens_thread
from tagfolk.interests.description import Description
from tagfolk.interests.directory import member_topics
from tagfolk.interests.from_history import HistoryModel, fit_history
from tagfolk.interests.from_labels import LabelModel, fit_labels
from tagfolk.interests.history import History, history_of, merge_spellings, topic_uses
from tagfolk.interests.labels import Given, given_in, labels_table
from tagfolk.interests.reasons import history_reasons, label_reasons
from tagfolk.interests.site_wide import without_site_wide
from tagfolk.interests.taxonomy import Taxonomy, read_taxonomy
from tagfolk.learning.estimator import Estimator, check_top
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.horizon import default_horizon
from tagfolk.learning.now import check_now
from tagfolk.parallel import thread_limit
from tagfolk.sources import as_community

DEFAULT_TOP = 3

# A test extracts phrases of its own. On a large site it takes a sample of the members.
_MOST_THREADS_TO_EXTRACT = 50_000


@dataclass
class Interests:
    """What a fit learned, in one of two ways. `source` is `labels`, `tags` or `keyphrases`."""

    source: str
    taxonomy: Taxonomy | None
    from_history: HistoryModel | None = None
    from_labels: LabelModel | None = None


@dataclass(kw_only=True, eq=False)
class InterestModel(Estimator[Interests]):
    """Gives every member their likeliest interests.

    With `labels` for some members, it learns those labels. Without them, interests are the tags,
    or failing those the keyphrases, that a member will write under within `horizon` days.
    `taxonomy` is a file or mapping of child to parent. `encoder` names a sentence encoder, which
    adds to the description of members where there are labels.

    `phrases`, a table of `id` and `keyphrases`, spares extracting them again. `evaluate` takes
    none, since their extractor may have learned from the posts that the test holds back.
    """

    job: ClassVar[str] = "interests"
    model_type: ClassVar[type] = Interests

    horizon: int | None = None
    taxonomy: str | Path | Mapping[str, str] | None = None
    encoder: str | None = None

    def fit(self, data: Any, y: Any = None, *, phrases: pl.DataFrame | None = None) -> Self:
        """`y` replaces the community's labels: a table like them, or a mapping of user to list."""
        community = as_community(data)
        community = community if y is None else community.with_labels(labels_table(y))
        given, taxonomy = given_in(community), self._checked_taxonomy(community)
        self._check_settings(has_labels=given.pairs.height > 0)
        with self._threads():
            if given.pairs.height:
                labelled = self._fit_labels(community, given, taxonomy)[0]
                model = Interests("labels", taxonomy, from_labels=labelled)
                facts = {"interests": len(labelled.given.names), "labelled": len(given.users)}
            else:
                history = self._history_to_learn(community, acts_of(community), taxonomy, phrases)
                horizon = self.horizon or default_horizon(community)
                learned = fit_history(history, horizon, self._seed)
                model = Interests(_topic_source(community), taxonomy, from_history=learned)
                facts = {"interests": len(history.names), "horizon": horizon}
        card = {"source": model.source, "members": len(community.members), **facts}
        return self._keep(model, card, {})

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
        model, community, top = self._model, as_community(data), top or DEFAULT_TOP
        with self._threads():
            if labelled := model.from_labels:
                description = labelled.describe(community)
                ranking = labelled.rank(description, top)
                reasons = label_reasons(ranking, labelled, description) if explain else None
            else:
                learned = cast(HistoryModel, model.from_history)
                acts = acts_of(community)
                history = self._history(community, acts, model.source, model.taxonomy, phrases)
                ranking = learned.rank(history, top)
                reasons = history_reasons(ranking, learned, history, community) if explain else None
        result = ranking.to_frame()
        if reasons is not None:
            result = result.with_columns(ranking.per_member("reasons", reasons))
        return result

    def evaluate(self, data: Any, test: Any = None) -> Evaluation:
        """P@3 on held-back labels, or without labels on what members wrote in the last horizon.

        A fitted model is scored on what it has not learned from. If `data` has nothing of that
        kind, a fresh copy learns from part of `data` instead.
        """
        community = as_community(data)
        later = None if test is None else as_community(test)
        fitted = self.model_ if self.is_fitted and later is None else None
        has_labels = fitted.from_labels if fitted else given_in(community).pairs.height
        if not fitted:
            self._check_settings(has_labels=bool(has_labels))
        taxonomy = fitted.taxonomy if fitted else self._checked_taxonomy(community)
        with self._threads():
            if has_labels:
                return self._evaluate_labels(community, later, fitted, taxonomy)
            acts = acts_of(community)
            if later is None and _topic_source(community) == "keyphrases":
                acts = acts.sample(_MOST_THREADS_TO_EXTRACT, self._seed)
            history = self._history_to_learn(community, acts, taxonomy, None)
            learned = fitted.from_history if fitted else None
            horizon = learned.horizon if learned else self.horizon or default_horizon(community)
            if later is None:
                return backtest.on_last_horizon(history, horizon, self._seed, learned)
            tested = self._history(later, acts_of(later), _topic_source(community), taxonomy, None)
            learned = fit_history(history, horizon, self._seed)
            return backtest.on_export(learned, history, tested)

    def member_topics(self, data: Any, *, phrases: pl.DataFrame | None = None) -> pl.DataFrame:
        """The table that `MemberIndex` reads, for `experts` and `similar_members`.

        It has the site's tags or phrases, the taxonomy's areas, and any labels that were learned.
        """
        community = as_community(data)
        model = (
            self.model_ if self.is_fitted else Interests("tags", self._checked_taxonomy(community))
        )
        with self._threads():
            acts = acts_of(community)
            uses = self._topic_uses(community, acts, _topic_source(community), phrases)
            uses = model.taxonomy.with_ancestors(uses) if model.taxonomy else uses
            labels = model.from_labels.clear_labels(community) if model.from_labels else None
            return member_topics(history_of(acts, uses), labels)

    def _check_settings(self, has_labels: bool) -> None:
        if self.encoder and not has_labels:
            raise UnusedSettingError(self.job, "encoder", "no member has labels")
        if self.horizon and has_labels:
            raise UnusedSettingError(self.job, "horizon", "interests are learned from the labels")

    def _phrases_of(self, community: Community, wanted: np.ndarray) -> pl.DataFrame:
        """`id` and `keyphrases` of posts. `tagfolk.InterestModel` extracts any `wanted` ones."""
        return community.outline.select("id", "keyphrases")

    @contextmanager
    def _threads(self) -> Iterator[None]:
        # Work is split by blocks and folds. Threads inside BLAS would change the rounding.
        with thread_limit(self.n_jobs), threadpool_limits(1, "blas"):
            yield

    def _fit_labels(
        self, community: Community, given: Given, taxonomy: Taxonomy | None
    ) -> tuple[LabelModel, Description]:
        return fit_labels(community, given, taxonomy, self.encoder, self._seed)

    def _evaluate_labels(
        self,
        community: Community,
        test: Community | None,
        fitted: Interests | None,
        taxonomy: Taxonomy | None,
    ) -> Evaluation:
        given, seed = given_in(community), self._seed
        if fitted and fitted.from_labels:
            held = given.without(fitted.from_labels.given.users)
            if held.pairs.height:
                return holdout.score_labels(
                    fitted.from_labels, fitted.from_labels.describe(community), held, None, seed
                )
        if test is None:
            given, held = holdout.split(given)
            model, taught = self._fit_labels(community, given, taxonomy)
            return holdout.score_labels(model, taught, held, taught, seed)
        held = given_in(test).without(given.users)
        if not held.pairs.height:
            raise NotEnoughDataError(
                "the test has no labelled member that training lacks: add some"
            )
        if not test.post_count and not test.events.height:
            test = community.with_labels(test.labels)
        model, taught = self._fit_labels(community, given, taxonomy)
        tested = model.describe(test)
        return holdout.score_labels(model, tested, held, taught, seed)

    def _topic_uses(
        self, community: Community, acts: Acts, source: str, phrases: pl.DataFrame | None
    ) -> pl.DataFrame:
        """Rows of `post` and `topic`, at least for the threads of these acts."""
        check_now(community)
        outline = community.outline
        if source == "tags":
            return topic_uses(outline["tags"])
        # Replies count toward their thread's phrases, as they do toward its tags.
        wanted = opens_thread(community)
        if len(acts) < len(acts_of(community)):
            wanted &= np.bincount(acts.thread, minlength=acts.post_count) > 0
        phrases = self._phrases_of(community, wanted) if phrases is None else phrases
        by_id = phrases.select("id", pl.col("keyphrases").cast(TEXTS)).unique("id", keep="first")
        found = outline.select("id").join(by_id, on="id", how="left", maintain_order="left")
        lists = found.select(pl.when(pl.Series(wanted)).then("keyphrases")).to_series()
        return topic_uses(merge_spellings(lists))

    def _history(
        self,
        community: Community,
        acts: Acts,
        source: str,
        taxonomy: Taxonomy | None,
        phrases: pl.DataFrame | None,
    ) -> History:
        uses = self._topic_uses(community, acts, source, phrases)
        if are_phrases := source == "keyphrases":
            uses = without_site_wide(uses, community)
        uses = taxonomy.roll_up(uses) if taxonomy else uses
        return history_of(acts, uses, are_phrases)

    def _history_to_learn(
        self,
        community: Community,
        acts: Acts,
        taxonomy: Taxonomy | None,
        phrases: pl.DataFrame | None,
    ) -> History:
        if not len(community.members):
            raise NotEnoughDataError("no post or event names a member: add the posts' authors")
        history = self._history(community, acts, _topic_source(community), taxonomy, phrases)
        if not len(history.acts):
            raise NotEnoughDataError(
                "no member has labels or has taken part in a post with tags or text: "
                "add a labels table, or posts with their authors"
            )
        return history

    def _checked_taxonomy(self, community: Community) -> Taxonomy | None:
        if self.horizon is not None and self.horizon < 1:
            raise UsageError(f"the horizon must be 1 day or more, not {self.horizon}")
        if self.taxonomy is None:
            return None
        lists = pl.concat([community.outline["tags"], community.labels["labels"]])
        return read_taxonomy(self.taxonomy, lists.explode().drop_nulls().unique())


def _topic_source(community: Community) -> str:
    return "tags" if community.outline["tags"].list.len().sum() else "keyphrases"
