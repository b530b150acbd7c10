from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from tagfolk import Community, UsageError, spool


def day(number):
    return datetime(2020, 1, number, tzinfo=UTC)


POSTS = pl.DataFrame(
    {
        "id": ["q", "a", "late"],
        "parent": [None, "q", None],
        "author": ["u1", "u2", "u3"],
        "created": [day(1), day(2), day(5)],
        "title": ["Tea", None, "Milk"],
    }
)


def test_posts_supply_events():
    events = Community(POSTS).events.select("user", "kind", "other").rows()
    assert events == [("u1", "post", None), ("u2", "answer", "u1"), ("u3", "post", None)]


def test_before_drops_the_day_itself_and_undated_events():
    follows = pl.DataFrame({"user": ["u1"], "kind": ["follow"], "other": ["u9"]})
    whole = Community(POSTS, follows)
    cut = whole.before("2020-01-05")
    assert whole.members.to_list() == ["u1", "u2", "u3", "u9"]
    assert cut.members.to_list() == ["u1", "u2"]
    assert cut.posts["id"].to_list() == ["q", "a"]
    assert cut.now == day(5) < whole.now


def test_a_bad_date_is_a_usage_error():
    with pytest.raises(UsageError, match="YYYY-MM-DD"):
        Community(POSTS).before("03/04/2020")


def test_a_log_without_posts_counts_its_own_kinds():
    events = pl.DataFrame({"user": ["u", "u"], "kind": ["join", "buy"], "time": [day(1), day(2)]})
    assert Community(None, events).contribution_kinds == ("buy",)


def test_an_excluded_member_leaves_no_trace():
    rest = Community(POSTS).without_members(["u1"])
    assert rest.members.to_list() == ["u2", "u3"]
    assert rest.posts["id"].to_list() == ["a", "late"]


def test_posts_on_disk_equal_posts_in_memory(monkeypatch):
    tables = [
        pl.DataFrame({"body": [f"{part} {row} " * 400 for row in range(50)]}) for part in range(4)
    ]
    in_memory = Community(tables)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1)
    on_disk = Community(tables)
    assert on_disk._posts._file and not in_memory._posts._file
    assert pl.concat(on_disk.post_batches()).equals(in_memory.posts)
    assert on_disk.outline["id"].to_list() == [str(number) for number in range(1, 201)]
    assert on_disk.with_posts(np.arange(200) % 99 == 0).posts["id"].to_list() == ["1", "100", "199"]
