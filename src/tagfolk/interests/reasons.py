"""The posts, neighbours and topics behind each interest, in plain words."""

import numpy as np
import polars as pl

from tagfolk.community import Community
from tagfolk.interests.history import History
from tagfolk.interests.ranking import Ranking, blocks
from tagfolk.interests.site import LASTING, Site
from tagfolk.learning.graphs import best_of_groups, entry_rows, strongest, values_at
from tagfolk.learning.lists import as_lists, boundaries

NO_EVIDENCE = "common on this site; nothing is known of this member's own interests"
COMMON = "common on this site"

_EXAMPLES = 2
_LONGEST_TITLE = 80


def post_names(community: Community) -> pl.Series:
    """How a reason names each post: by its title, or else by its id."""
    title = pl.col("title").str.strip_chars().replace("", None)
    cut = pl.when(title.str.len_chars() > _LONGEST_TITLE).then(title.str.head(_LONGEST_TITLE) + "…")
    named = pl.coalesce(pl.format("“{}”", cut.otherwise(title)), pl.format("post {}", "id"))
    return community.post_columns(["id", "title"]).select(named).to_series()


def examples(
    rows: np.ndarray, names: pl.Series, items: np.ndarray, weights: np.ndarray, size: int
) -> pl.Series:
    """For each of `size` rows, the names of its weightiest items, or null."""
    best = best_of_groups(rows, weights, _EXAMPLES)
    starts = boundaries(np.bincount(rows[best], minlength=size))
    return (
        as_lists("examples", names.gather(items[best]), starts).list.join(" and ").replace("", None)
    )


def history_reasons(
    ranking: Ranking, history: History, site: Site, horizon: int, community: Community
) -> pl.Series:
    """A reason for each row of the ranking."""
    titles, acts = post_names(community), history.acts
    by_thread = acts.by_thread(acts.recency(LASTING * horizon))
    leading = strongest(by_thread @ history.topics, 16)[:, site.common]
    column = np.full(len(history.names), -1)
    column[site.common] = np.arange(len(site.common))

    reasons = [pl.Series(dtype=pl.String)]
    for rows in blocks(np.arange(len(ranking.member))):
        member, topic = ranking.member[rows], ranking.interest[rows]
        threads = by_thread[member]
        row = entry_rows(threads)
        under = values_at(history.topics, threads.indices, topic[row]) > 0
        row, thread, weight = row[under], threads.indices[under], threads.data[under]

        own = leading[member]
        source = entry_rows(own)
        pull = own.data * site.follows[own.indices, column[topic][source]]
        pulls = (pull > 0) & (column[topic][source] >= 0)
        facts = pl.DataFrame(
            {
                "count": np.bincount(row, minlength=len(rows)),
                "posts": examples(row, titles, thread, weight, len(rows)),
                "topics": examples(
                    source[pulls],
                    history.names,
                    site.common[own.indices[pulls]],
                    pull[pulls],
                    len(rows),
                ),
                "is_active": np.diff(threads.indptr) > 0,
            }
        )
        reasons.append(facts.select(_wording()).to_series())
    return pl.concat(reasons)


def _wording() -> pl.Expr:
    return (
        pl.when(pl.col("count") == 1)
        .then(pl.format("took part in {}", "posts"))
        .when(pl.col("count") > 1)
        .then(pl.format("took part in {} threads on it, such as {}", "count", "posts"))
        .when(pl.col("topics").is_not_null())
        .then(pl.format("members who write about {} often go on to it", "topics"))
        .when("is_active")
        .then(pl.lit(COMMON))
        .otherwise(pl.lit(NO_EVIDENCE))
    )
