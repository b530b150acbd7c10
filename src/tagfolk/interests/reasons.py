"""The posts, neighbours and topics behind each interest, in plain words."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy import sparse

from tagfolk.community import Community
from tagfolk.interests.acts import threads_of
from tagfolk.interests.description import Description
from tagfolk.interests.from_history import HistoryModel
from tagfolk.interests.from_labels import LabelModel
from tagfolk.interests.history import History
from tagfolk.interests.ranking import Ranking, blocks
from tagfolk.interests.site import LASTING
from tagfolk.learning.graphs import best_of_groups, entry_rows, rows_of, strongest, values_at
from tagfolk.learning.lists import as_lists, boundaries
from tagfolk.parallel import map_parts

_NO_EVIDENCE = "common on this site; nothing is known of this member's own interests"
_EXAMPLES = 2
_LONGEST_TITLE = 80


def history_reasons(
    ranking: Ranking, model: HistoryModel, history: History, community: Community
) -> pl.Series:
    """For each row of the ranking: the member's threads on the topic, or what leads to it."""
    history, site = model.setting(history)
    titles, acts = _post_names(community), history.acts
    by_thread = acts.by_thread(acts.recency(LASTING * model.horizon))
    leading = strongest(by_thread @ history.topics, 16)[:, site.common]
    column, common = site.columns, history.names.gather(site.common)

    def explain(member: np.ndarray, topic: np.ndarray) -> pl.Series:
        threads, own = by_thread[member], leading[member]
        under = values_at(history.topics, threads.indices, topic[entry_rows(threads)])
        wanted = column[topic][entry_rows(own)]
        pull = site.follows[own.indices, wanted] * (wanted >= 0)
        facts = _evidence("posts", threads, under, titles) | _evidence("topics", own, pull, common)
        wording = (
            pl.when(pl.col("posts_count") == 1)
            .then(pl.format("took part in {}", "posts"))
            .when(pl.col("posts_count") > 1)
            .then(pl.format("took part in {} threads on it, such as {}", "posts_count", "posts"))
            .when(pl.col("topics_count") > 0)
            .then(pl.format("members who write about {} often go on to it", "topics"))
            .when(pl.Series(np.diff(threads.indptr) > 0))
            .then(pl.lit("common on this site"))
            .otherwise(pl.lit(_NO_EVIDENCE))
        )
        return pl.DataFrame(facts).select(wording).to_series()

    return _in_blocks(explain, ranking)


def label_reasons(ranking: Ranking, model: LabelModel, description: Description) -> pl.Series:
    """For each row of the ranking: the posts that point to the label, and who nearby has it."""
    community, text, graph = description.community, description.text, description.graph
    titles, people = _post_names(community), _member_names(community)
    # The row of zeros at the end stands for everyone without labels.
    truth = np.pad(model.given.truth, [(0, 1), (0, 0)])
    place = rows_of(description.members, model.given.users)
    usual = model.second.blend.rates / model.second.blend.rates.sum()

    def explain(member: np.ndarray, label: np.ndarray) -> pl.Series:
        facts, parts = {"is_given": pl.Series(truth[place[member], label] > 0)}, []
        if text:
            touched = text.touched[member]
            posts, post = np.unique(touched.indices, return_inverse=True)
            lift = text.post_topics.of_posts(posts, model.weights["post topics"]) / usual
            lift *= lift > np.maximum(lift.max(axis=1, keepdims=True) / 2, 1)
            points = lift[post, label[entry_rows(touched)]]
            facts |= _evidence("posts", touched, points, titles)
            parts.append(pl.format("took part in {}", "posts"))
        if graph:
            ties = graph.telling[member]
            facts |= _evidence(
                "people", ties, truth[place[ties.indices], label[entry_rows(ties)]], people
            )
            several = pl.format(
                "linked to {} members who have it, such as {}", "people_count", "people"
            )
            one = pl.format("linked to {}, who has it", "people")
            parts.append(pl.when(pl.col("people_count") > 1).then(several).otherwise(one))
        wording = (
            pl.when("is_given")
            .then(pl.lit("given in the labels"))
            .when(pl.Series(~description.is_active[member]))
            .then(pl.lit(_NO_EVIDENCE))
            .otherwise(pl.concat_str(parts, separator="; ", ignore_nulls=True))
            .replace("", "common among members with similar activity")
        )
        return pl.DataFrame(facts).select(wording).to_series()

    return _in_blocks(explain, ranking)


def _in_blocks(explain: Callable[..., pl.Series], ranking: Ranking) -> pl.Series:
    parts = map_parts(
        lambda rows: explain(ranking.member[rows], ranking.interest[rows]),
        blocks(np.arange(len(ranking.member))),
    )
    return pl.concat([pl.Series(dtype=pl.String), *parts])


def _evidence(
    name: str, matrix: sparse.csr_array, support: np.ndarray, names: pl.Series
) -> dict[str, pl.Series]:
    """For each row: how many of its entries have support, and the names of the best, or null."""
    kept = support > 0
    rows, size = entry_rows(matrix)[kept], matrix.shape[0]
    best = best_of_groups(rows, (matrix.data * support)[kept], _EXAMPLES)
    starts = boundaries(np.bincount(rows[best], minlength=size))
    listed = as_lists(name, names.gather(matrix.indices[kept][best]), starts)
    counts = pl.Series(np.bincount(rows, minlength=size))
    return {
        name: listed.list.unique(maintain_order=True).list.join(" and ").replace("", None),
        f"{name}_count": counts,
    }


def _post_names(community: Community) -> pl.Series:
    """How a reason names each post: by its thread's title, or else by its id."""
    title = (
        pl.col("title").gather(threads_of(community.outline)).str.strip_chars().replace("", None)
    )
    cut = pl.when(title.str.len_chars() > _LONGEST_TITLE).then(title.str.head(_LONGEST_TITLE) + "…")
    named = pl.coalesce(pl.format("“{}”", cut.otherwise(title)), pl.format("post {}", "id"))
    return community.post_columns(["id", "title"]).select(named).to_series()


def _member_names(community: Community) -> pl.Series:
    names = community.names.unique("user", keep="first")
    joined = community.members.to_frame().join(names, on="user", how="left", maintain_order="left")
    return joined.select(pl.coalesce("name", "user")).to_series()
