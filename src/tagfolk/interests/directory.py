"""Who knows a topic, and who is like whom: queries over one compact table of members."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from tagfolk.errors import InputError
from tagfolk.interests.acts import ANSWER, COMMENT, POST, STRENGTH
from tagfolk.interests.history import History, spelling_key
from tagfolk.interests.ranking import Ranking
from tagfolk.learning.estimator import check_top
from tagfolk.learning.graphs import (
    entry_rows,
    row_shares,
    rows_of,
    scale_rows,
    sparse_counts,
    strongest,
    unit_rows,
    values_at,
    with_values,
)
from tagfolk.learning.lists import as_lists, flatten

_TOPICS_A_MEMBER = 512
# Half-lives in days. Knowledge fades slowly, and presence quickly.
_KNOWLEDGE_DAYS, _PRESENCE_DAYS = 730, 30
# What a comment or a question shows of knowledge, beside an answer.
_COMMENT_WORTH, _QUESTION_WORTH = 0.1, 0.05
# Everyone starts with some answers, fewer of them on the topic than is usual: one is not proof.
_PRIOR_ANSWERS, _PRIOR_ON_TOPIC = 5, 2
# Experience counts for a little presence, since old hands return.
_RETURN = 0.02


def member_topics(history: History, labels: Ranking | None = None) -> pl.DataFrame:
    """A row for each member: their `topics`, with `interest`, `knowledge` and `answers` for each,
    and their `experience` and recent `presence` over all topics.

    `labels` join the topics, and stand for that share of what their member has written.
    """
    history = history.starting_with(labels.names) if labels else history
    acts = history.acts
    worth = (
        np.select(
            [acts.behaviour == kind for kind in (ANSWER, COMMENT, POST)],
            [1, _COMMENT_WORTH, _QUESTION_WORTH],
        )
        / STRENGTH[acts.behaviour]
    )
    lasting = acts.recency(_KNOWLEDGE_DAYS)
    interest = acts.by_thread(lasting) @ history.topics
    knowledge = acts.by_thread(lasting * worth) @ history.topics
    answers = acts.where(acts.behaviour == ANSWER).visits().by_thread() @ history.topics
    experience = np.bincount(acts.member, lasting * worth, len(acts.members))
    if labels:
        given = sparse_counts(labels.member, labels.interest, interest.shape, labels.score)
        interest = interest.maximum(given)
        knowledge = knowledge.maximum(scale_rows(given, experience + _QUESTION_WORTH))
    kept = strongest(interest, _TOPICS_A_MEMBER)
    cells, starts = (entry_rows(kept), kept.indices), kept.indptr.astype(np.int64)
    presence = np.bincount(acts.member, acts.recency(_PRESENCE_DAYS) * worth, len(acts.members))
    return pl.DataFrame(
        [
            acts.members,
            as_lists("topics", history.names.gather(kept.indices), starts),
            as_lists("interest", kept.data, starts),
            as_lists("knowledge", values_at(knowledge, *cells), starts),
            as_lists("answers", values_at(answers, *cells).astype(np.int32), starts),
            pl.Series("experience", experience, pl.Float32),
            pl.Series("presence", presence, pl.Float32),
        ]
    )


class MemberIndex:
    """The table of `member_topics`, arranged so that a query reads only its own topics."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.users = table["user"]
        flat, starts = flatten(table["topics"])
        self._names = flat.unique().sort()
        self.topics: list[str] = self._names.to_list()
        self._columns = {topic: column for column, topic in enumerate(self.topics)}
        cells, shape = (rows_of(flat, self._names), starts), (table.height, len(self.topics))
        self._interest, knowledge, answers = (
            sparse.csr_array((flatten(table[name])[0].to_numpy(), *cells), shape=shape, copy=True)
            for name in ("interest", "knowledge", "answers")
        )
        self._knowledge, self._answers = knowledge.T.tocsr(), answers.T.tocsr()
        self._experience = table["experience"].to_numpy()
        self._presence = table["presence"].to_numpy()

    def knows(self, topic: str) -> bool:
        return self._column(topic) is not None

    def _column(self, topic: str) -> int | None:
        if topic in self._columns:
            return self._columns[topic]
        return self._loose_columns.get(spelling_key(pl.Series([topic], dtype=pl.String)).item())

    @cached_property
    def _loose_columns(self) -> dict[str, int]:
        return {key: column for column, key in enumerate(spelling_key(self._names))}

    @cached_property
    def _tastes(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Unit vectors of interest in which rare topics weigh more, by member and by topic."""
        interest = self._interest
        rarity = np.log1p(len(self.users) / np.bincount(interest.indices))
        tastes = unit_rows(
            with_values(interest, np.log1p(interest.data) * rarity[interest.indices])
        )
        return tastes, tastes.T.tocsr()


def experts(
    index: MemberIndex,
    topics: str | Iterable[str] | Mapping[str, float],
    *,
    p_active: np.ndarray | None = None,
    top: int = 10,
    exclude: Iterable[str] = (),
    anyone: bool = False,
) -> pl.DataFrame:
    """The members likeliest to answer a question on these topics, which may carry weights.

    `score` is a member's share of that chance, `answers` counts their answers under each of the
    topics, and `topics` lists those that they have written on. Unknown topics are ignored.
    With `anyone`, a frequent answerer may be proposed who has not written on them yet.
    """
    check_top(top)
    topics = [topics] if isinstance(topics, str) else topics
    asked = topics if isinstance(topics, Mapping) else dict.fromkeys(topics, 1.0)
    found = {index._column(topic): weight for topic, weight in asked.items() if weight > 0}
    found.pop(None, None)
    columns, weights = np.array(list(found), np.int32), np.array(list(found.values()), np.float32)
    knowledge = index._knowledge[columns]

    # How many times likelier than usual each member's answers are to fall under the topics.
    share = (weights / max(weights.sum(), 1e-30)) @ row_shares(knowledge)
    experience = index._experience
    lift = (share * experience.sum() + _PRIOR_ON_TOPIC) / (experience + _PRIOR_ANSWERS)
    chance = lift * (index._presence + _RETURN * experience + 1e-6 * (share > 0))
    if not (anyone and found):
        chance[share == 0] = 0
    if p_active is not None:
        chance *= np.nan_to_num(p_active, nan=1) + 1e-3
    if excluded := list(exclude):
        chance[index.users.is_in(excluded).to_numpy()] = 0
    member = _best(chance, top)
    return pl.DataFrame(
        [
            index.users.gather(member),
            pl.Series("score", chance[member] / max(chance.sum(), 1e-30), pl.Float32),
            pl.Series("answers", index._answers[columns][:, member].sum(axis=0), pl.Int64),
            _strongest_names(index._names.gather(columns), knowledge[:, member], len(columns)),
        ]
    )


def similar_members(index: MemberIndex, user: str, *, top: int = 10) -> pl.DataFrame:
    """The members whose topics are nearest to this one's, and the topics that they share most."""
    check_top(top)
    row = index.users.index_of(user)
    if row is None:
        raise InputError(f"there is no member {user!r}: give an id from the members table")
    by_member, by_topic = index._tastes
    own = strongest(by_member[[row]], 32)
    similarity = own.data @ by_topic[own.indices]
    similarity[row] = 0
    best = _best(similarity, top)
    shared = scale_rows(by_member[best][:, own.indices].T.tocsr(), own.data)
    return pl.DataFrame(
        [
            index.users.gather(best),
            pl.Series("similarity", np.minimum(similarity[best], 1), pl.Float32),
            _strongest_names(index._names.gather(own.indices), shared, 3),
        ]
    )


def _best(scores: np.ndarray, top: int) -> np.ndarray:
    """Where the highest positive scores are, best first."""
    rows = np.flatnonzero(scores > 0)
    if len(rows) > top:
        rows = rows[scores[rows] >= np.partition(scores[rows], -top)[-top]]
    return rows[np.argsort(-scores[rows], kind="stable")[:top]]


def _strongest_names(names: pl.Series, by_topic: sparse.csr_array, count: int) -> pl.Series:
    """For each column of a small matrix, the names of its largest rows."""
    words = names.to_list()
    lists = [[words[row] for row in _best(column, count)] for column in by_topic.toarray().T]
    return pl.Series("topics", lists, pl.List(pl.String))
