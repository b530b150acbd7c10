"""A generated community, written in each format, reads back the same."""

import json
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch
from xml.sax.saxutils import quoteattr

import polars as pl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tagfolk import sources
from tagfolk.community import EVENTS, LABELS, POSTS, Community
from tagfolk.storage.tables import write_community, write_table

AWKWARD = [
    *",;|\t\n\r\"'\\<>&[]{}=+-@ ",
    "\r\n",
    "咖啡",
    "😀",
    "é",
    "null",
    "_x000D_",
    "<r>",
    "</r>",
]
letters = st.characters(exclude_categories=("Cs", "Cc", "Cn"))
texts = st.lists(st.sampled_from(AWKWARD) | letters, min_size=1, max_size=8).map("".join)
phrases = texts.map(str.strip).filter(bool)
words = st.sampled_from(["null", "nan", "1.10", "007", "c++", ".net", "茶", "None", "true", "1e5"])
members = st.sampled_from(["007", "1.10", "Nan", "茶", "a b", "-1", "=x"])
times = st.datetimes(datetime(1980, 1, 1), datetime(2100, 1, 1)).map(
    lambda t: t.replace(tzinfo=UTC)
)


@st.composite
def post_tables(draw, text=texts, tag=words | phrases):
    ids = draw(
        st.lists(st.integers(1, 999).map("{:03}".format), min_size=1, max_size=6, unique=True)
    )
    tags = st.lists(tag, max_size=3, unique=True)
    cells = [st.none() | members, times, text, text, tags, tags]
    parents = [draw(st.sampled_from([None, *ids]).filter(lambda p, id=id: p != id)) for id in ids]
    rows = [(id, parent, *map(draw, cells)) for id, parent in zip(ids, parents, strict=True)]
    return pl.DataFrame(rows, POSTS, orient="row")


@st.composite
def communities(draw):
    values = st.none() | st.integers(-(10**6), 10**6).map(lambda n: n / 1000)
    event = st.tuples(
        members, st.just("buy"), members, st.none() | members, st.none() | times, values
    )
    label = st.tuples(
        members, st.lists(phrases, max_size=2, unique=True), st.sampled_from([0, 0.125])
    )
    events = draw(st.lists(event, min_size=1, max_size=4))
    labels = draw(st.lists(label, min_size=1, max_size=3, unique_by=lambda row: row[0]))
    tables = pl.DataFrame(events, EVENTS, orient="row"), pl.DataFrame(labels, LABELS, orient="row")
    return Community(draw(post_tables()), *tables)


def read_back(files, **options):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_bytes(text.encode())
        return sources.read(folder, **options).posts


def assert_same(found, posts, *columns):
    assert found[list(columns)].rows() == posts[list(columns)].rows()


few = settings(max_examples=25)


@pytest.mark.parametrize("ending", ["folder", ".parquet", ".csv", ".tsv", ".jsonl", ".xlsx"])
@few
@given(community=communities(), chunk=st.sampled_from([97, 1 << 20]))
def test_tables(ending, community, chunk):
    tables = ("posts", "events", "labels")
    with tempfile.TemporaryDirectory() as folder, patch("tagfolk.sources.files.CHUNK_BYTES", chunk):
        if ending == "folder":
            write_community(community, folder)
        else:
            for table in tables:
                write_table(getattr(community, table), Path(folder, table + ending))
        found = sources.read(folder)
    for table in tables:
        assert getattr(found, table).rows() == getattr(community, table).rows()


@few
@given(post_tables(tag=words), st.sampled_from([7, 1 << 20]))
def test_dumps(posts, chunk):
    rows = [
        f'<row Id="{post["id"]}" PostTypeId="1" CreationDate="{post["created"]:%FT%T.%f}" '
        f"Title={quoteattr(post['title'])} Body={quoteattr(post['body'])} "
        f"Tags={quoteattr(''.join(f'<{tag}>' for tag in post['tags']))} />"
        for post in posts.iter_rows(named=True)
    ]
    with patch("tagfolk.sources.files.CHUNK_BYTES", chunk):
        found = read_back({"Posts.xml": f"<posts>{''.join(rows)}</posts>"})
    assert_same(found, posts, "id", "created", "title", "body", "tags")


@few
@given(post_tables(text=phrases))
def test_api_replies_and_discourse_topics(posts):
    items, topics = [], []
    for post in posts.iter_rows(named=True):
        title, when = post["title"], post["created"]
        shared = {"id": post["id"], "title": title, "tags": post["tags"]}
        escaped = {"title": title.replace("&", "&amp;"), "creation_date": int(when.timestamp())}
        items.append(shared | escaped | {"question_id": post["id"], "body": post["body"]})
        opening = {"post_number": 1, "cooked": post["body"], "created_at": when.isoformat()}
        topics.append(shared | {"post_stream": {"posts": [opening]}})
    for reply in ({"items": items, "quota_max": 300}, topics):
        assert_same(read_back({"a.json": json.dumps(reply)}), posts, "id", "title", "body", "tags")


one_line = phrases.map(lambda text: "a " + " ".join(text.split()))


@few
@given(post_tables(text=one_line, tag=words))
def test_formats_of_lines(posts):
    rows = posts["id", "title", "body", "tags"].rows()
    labelled = (
        " ".join([*(f"__label__{t}" for t in ["a", *tags]), body]) for *_, body, tags in rows
    )
    found = read_back({"a.txt": "\n".join(labelled)})
    assert_same(found.with_columns(pl.col("tags").list.slice(1)), posts, "body", "tags")
    annif = (f"{body}\t{' '.join(f'<urn:{t}>' for t in ['a', *tags])}" for *_, body, tags in rows)
    found = read_back({"a.tsv": "\n".join(annif)})
    bare = pl.col("tags").list.slice(1).list.eval(pl.element().str.strip_prefix("urn:"))
    assert_same(found.with_columns(bare), posts, "body", "tags")
    found = read_back({"1_BlogContent.txt": "\r\n".join("\x01".join(row[:3]) for row in rows)})
    assert_same(found, posts, "id", "title", "body")


@few
@given(post_tables(text=one_line))
def test_markdown(posts):
    files = {
        f"{number}.md": f"---\n{yaml.dump({'title': title, 'date': date, 'tags': tags})}---\n{body}"
        for number, (title, date, tags, body) in enumerate(
            posts["title", "created", "tags", "body"].rows()
        )
    }
    assert_same(read_back(files), posts, "title", "created", "tags", "body")


@few
@given(post_tables())
def test_sqlite(posts):
    rows = [
        (*row[:3], row[3].isoformat(), *row[4:6], *map(json.dumps, row[6:])) for row in posts.rows()
    ]
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(Path(folder, "a.db"))) as database, database:
            database.execute(f"CREATE TABLE t ({', '.join(POSTS)})")
            database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        assert_same(
            sources.read(Path(folder, "a.db"), query="SELECT * FROM t").posts, posts, *POSTS
        )
