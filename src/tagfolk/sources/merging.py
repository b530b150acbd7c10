"""Joining the parts of all sources into one community."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from tagfolk.community import EVENTS, LABELS, NAMES, POSTS, Community, conform, events_of_posts
from tagfolk.sources import limits
from tagfolk.sources.account import Account
from tagfolk.sources.parts import ROW, Part
from tagfolk.sources.repeats import SeenIds

# The kind of an event whose table names none.
UNNAMED_KIND = "activity"


def merge(parts: Iterable[Part], account: Account) -> Community:
    """Posts stream into the community as they come. The other tables are gathered."""
    gathered: dict[str, list[Part]] = defaultdict(list)
    origins: dict[str, int] = {}
    seen = SeenIds("id", account)

    def posts() -> Iterator[pl.DataFrame]:
        no_parents = ["0", "-1"]  # How WordPress and many forums mark a thread's first post.
        for part in parts:
            if part.table != "posts":
                gathered[part.table].append(part)
            elif part.rows.height:
                check_sizes(part)
                origins.setdefault(part.origin, 0)
                part = with_ids(part, origins, account)
                origins[part.origin] += part.rows.height
                rows = conform(part.rows, POSTS).with_columns(part.rows[ROW])
                no_parents = [id for id in no_parents if not (rows["id"] == id).any()]
                is_first = rows["parent"].is_in(no_parents) | (rows["parent"] == rows["id"])
                what = "parents that mean none"
                part = replace(part, rows=rows).emptied("parent", is_first, what, account)
                yield seen.first_occurrences(part).rows.drop(ROW)

    community = Community(posts())
    events = _events(gathered["events"], community, len(origins) > 1, account)
    labels = _labels(gathered["labels"], account)
    names = pl.concat([NAMES.to_frame(), *(conform(p.rows, NAMES) for p in gathered["names"])])
    names = names.drop_nulls().unique("user", keep="last", maintain_order=True)
    account.note("read", "posts", count=community.post_count)
    # Where the events include no writing, the community adds one for each post.
    adds = community.post_count and not events["kind"].is_in(["post", "answer"]).any()
    acts = "events besides the posts" if adds else "events"
    for what, table in {acts: events, "labelled members": labels, "names": names}.items():
        account.note("read", what, count=table.height)
    return community.with_tables(events, labels, names)


def check_sizes(part: Part) -> None:
    texts = [part.rows[name] for name in ("title", "body") if name in part.rows.columns]
    sizes = [text.str.len_bytes().fill_null(0) for text in texts]
    if sizes and (large := sum(sizes[1:], sizes[0]) > limits.POST_BYTES).any():
        raise limits.too_large(part.example(large), "the post", limits.POST_BYTES)


def with_ids(part: Part, origins: dict[str, int], account: Account) -> Part:
    """Number posts that have no id. Only the first table's numbers can go without its name."""
    start = origins[part.origin] + 1
    numbers = pl.int_range(start, start + pl.len()).cast(pl.String)
    ids = f"table{len(origins)}-" + numbers
    if "id" not in part.rows.columns:
        ids = numbers if len(origins) == 1 else ids
    elif (absent := part.rows["id"].is_null()).any():
        account.note("repaired", "posts without an id", part.example(absent), int(absent.sum()))
        ids = pl.coalesce("id", ids)
    else:
        return part
    return replace(part, rows=part.rows.with_columns(id=ids))


def _events(parts: list[Part], posts: Community, mixed: bool, account: Account) -> pl.DataFrame:
    tables, untargeted = [EVENTS.to_frame()], [pl.Series(dtype=pl.Boolean)]
    for part in parts:
        rows = conform(part.rows, EVENTS)
        if (unnamed := rows["kind"].is_null()).any():
            what = f"events without a kind, now {UNNAMED_KIND!r}"
            account.note("repaired", what, part.example(unnamed), int(unnamed.sum()))
        tables.append(rows.with_columns(pl.col("kind").fill_null(UNNAMED_KIND)))
        untargeted.append(pl.repeat("other" not in part.rows.columns, rows.height, eager=True))
    events, lacks_other = pl.concat(tables), pl.concat(untargeted)
    is_writing = pl.col("kind").is_in(["post", "answer"])
    if posts.post_count and lacks_other.any():
        author = pl.col("post").replace_strict(*posts.outline["id", "author"], default=None)
        other = pl.when(lacks_other & ~is_writing).then(author).otherwise("other")
        events = events.with_columns(other=other)
    # A source without events may have added posts to one that lists an event for each post.
    if mixed and (written := events.filter(is_writing)["post"].drop_nulls()).len():
        supplied = events_of_posts(posts.outline)
        events = pl.concat([events, supplied.filter(~pl.col("post").is_in(written.implode()))])
    return events


def _labels(parts: list[Part], account: Account) -> pl.DataFrame:
    """One row a member, whose labels and growth may come from different tables."""
    parts = [part.without(pl.col("user").is_null(), "labels of no one", account) for part in parts]
    for column, is_given in {
        "labels": pl.col("labels").list.len() > 0,
        "growth": pl.col("growth").is_not_null(),
    }.items():
        seen = SeenIds("user", account)
        for part in parts:
            if column in part.rows.columns:
                rows = part.rows.select(ROW, "user", column).filter(is_given)
                seen.first_occurrences(replace(part, rows=rows))
    rows = pl.concat([LABELS.to_frame(), *(conform(part.rows, LABELS) for part in parts)])
    merged = rows.group_by("user", maintain_order=True).agg(
        pl.col("labels").filter(pl.col("labels").list.len() > 0).first(),
        pl.col("growth").drop_nulls().first(),
    )
    return conform(merged, LABELS)
