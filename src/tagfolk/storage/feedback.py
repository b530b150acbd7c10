"""The feedback store: one SQLite file of what people taught, and of a forum's new topics.

A new profile replaces its folder and links this file into the new one. So every transaction opens
the file by its path, and there is no write-ahead log that could stay behind.
"""

import hashlib
import json
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from tagfolk.community import POSTS, id_digest
from tagfolk.errors import InputError, OutputError

log = logging.getLogger("tagfolk")

FORMAT_VERSION = 1

_NOW = "(strftime('%Y-%m-%dT%H:%M:%fZ'))"
_TEXT = "title TEXT, body TEXT, author TEXT, tags TEXT NOT NULL DEFAULT '[]'"
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS examples (
        key TEXT PRIMARY KEY, post TEXT, {_TEXT}, time TEXT NOT NULL DEFAULT {_NOW});
    CREATE TABLE IF NOT EXISTS decisions (
        source TEXT NOT NULL, post TEXT NOT NULL, tag TEXT NOT NULL, accepted INTEGER NOT NULL,
        {_TEXT}, time TEXT NOT NULL DEFAULT {_NOW}, PRIMARY KEY (source, post, tag));
    CREATE TABLE IF NOT EXISTS topics (
        source TEXT NOT NULL, post TEXT NOT NULL, done INTEGER NOT NULL DEFAULT 0, {_TEXT},
        PRIMARY KEY (source, post));
    CREATE TABLE IF NOT EXISTS suggestions (
        source TEXT NOT NULL, post TEXT NOT NULL, tag TEXT NOT NULL, score REAL NOT NULL,
        applied INTEGER NOT NULL, PRIMARY KEY (source, post, tag));
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_ERASURE = (
    "DELETE FROM examples WHERE author = ?",
    "DELETE FROM decisions WHERE author = ?",
    "DELETE FROM suggestions WHERE (source, post) IN "
    "(SELECT source, post FROM topics WHERE author = ?)",
    "UPDATE topics SET (title, body, author, tags) = (NULL, NULL, NULL, '[]') WHERE author = ?",
)
_POST_COLUMNS = {name: POSTS[name] for name in ("title", "body", "author", "tags")}
_RETRY_SECONDS = 0.2

R = TypeVar("R")


@dataclass(frozen=True)
class TaggedPost:
    id: str | None
    title: str | None
    body: str | None
    author: str | None
    tags: list[str]

    def cells(self) -> tuple[str | None, ...]:
        return self.title, self.body, self.author, json.dumps(self.tags, ensure_ascii=False)


@dataclass(frozen=True)
class Suggestion:
    """A tag that a post may lack. `source` is "profile" or a forum's address."""

    source: str
    post: TaggedPost
    tag: str
    score: float
    applied: bool = False

    @property
    def key(self) -> tuple[str, str | None, str]:
        return self.source, self.post.id, self.tag


class FeedbackStore:
    """A write has reached the disk when its method returns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.revision = 0  # counts the writes that a model should learn from
        self.excluded: Collection[str] = ()  # digests of the authors whose posts are not taken
        self._lock = threading.Lock()

    def reserve(self) -> None:
        """Make the file ahead of the first write, which a new profile could otherwise miss."""
        # A profile that may only be read can still be served.
        with suppress(OSError):
            self.path.touch(exist_ok=False)

    def leaves_out(self, author: str | None) -> bool:
        return _is_among(author, self.excluded)

    def erase(self, digests: Collection[str]) -> None:
        """Delete the posts of the authors who have these digests."""
        authors = self._read(
            "SELECT author FROM examples UNION SELECT author FROM decisions "
            "UNION SELECT author FROM topics"
        )
        gone = [row for row in authors if _is_among(row[0], digests)]

        def delete(db: sqlite3.Connection) -> None:
            for statement in _ERASURE:
                db.executemany(statement, gone)
            db.commit()
            db.execute("VACUUM")  # Deleted text otherwise stays readable in the file.

        if gone:
            self._transact(delete)
            log.info("%s: deleted the feedback of excluded members (%d).", self.path, len(gone))

    def add_examples(self, posts: Sequence[TaggedPost]) -> int:
        """Keep posts with their right tags, and say how many. A text sent again gets the new."""
        kept = [post for post in posts if not self.leaves_out(post.author)]
        self._teach(
            "REPLACE INTO examples (key, post, title, body, author, tags) VALUES (?,?,?,?,?,?)",
            [(_text_key(post), post.id, *post.cells()) for post in kept],
        )
        return len(kept)

    def decide(self, suggestion: Suggestion, accepted: bool) -> None:
        self._teach(
            "REPLACE INTO decisions (source, post, tag, accepted, title, body, author, tags) "
            "VALUES (?,?,?,?,?,?,?,?)",
            [(*suggestion.key, accepted, *suggestion.post.cells())],
        )

    def undo(self, source: str, post: str, tag: str) -> None:
        self._teach(
            "DELETE FROM decisions WHERE (source, post, tag) = (?,?,?)", [(source, post, tag)]
        )

    def decided(self) -> dict[tuple[str, str, str], bool]:
        """Whether each (source, post, tag) was accepted."""
        rows = self._read("SELECT source, post, tag, accepted FROM decisions")
        return {(source, post, tag): bool(accepted) for source, post, tag, accepted in rows}

    def lessons(self) -> pl.DataFrame:
        """A table of posts to learn from: the examples, and reviewed posts as they should be."""
        reviewed: dict[tuple[str, ...], list[str]] = {}
        for *post, tags, tag, accepted in self._read(
            "SELECT source, post, title, body, author, tags, tag, accepted FROM decisions "
            "ORDER BY rowid"
        ):
            others = [old for old in reviewed.get(tuple(post), json.loads(tags)) if old != tag]
            reviewed[tuple(post)] = [*others, tag] if accepted else others
        rows = [(*post[2:], tags) for post, tags in reviewed.items()]
        examples = self._read("SELECT title, body, author, tags FROM examples ORDER BY rowid")
        rows += [(*text, json.loads(tags)) for *text, tags in examples]
        return pl.DataFrame(rows, _POST_COLUMNS, orient="row")

    def history(self) -> pl.DataFrame:
        """One row for each tag that was accepted, rejected or given in an example."""
        rows = self._read(
            "SELECT time, source, post, title, tag, iif(accepted, 'accepted', 'rejected') "
            "FROM decisions UNION ALL "
            "SELECT time, 'api', post, title, value, 'given' FROM examples, json_each(tags) "
            "ORDER BY time"
        )
        names = ("time", "source", "post", "title", "tag", "decision")
        return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")

    def add_topic(self, forum: str, topic: str) -> bool:
        """Note a forum's topic as waiting. False if it was noted before."""
        statement = "INSERT OR IGNORE INTO topics (source, post) VALUES (?,?)"
        return self._transact(lambda db: db.execute(statement, (forum, topic)).rowcount == 1)

    def waiting_topics(self, forum: str) -> list[str]:
        query = "SELECT post FROM topics WHERE source = ? AND NOT done ORDER BY rowid"
        return [topic for (topic,) in self._read(query, forum)]

    def finish_topic(self, forum: str, topic: str, suggestions: Sequence[Suggestion]) -> None:
        """Mark a topic as done. Its text is kept only if there is something to review."""

        def write(db: sqlite3.Connection) -> None:
            db.execute("UPDATE topics SET done = 1 WHERE (source, post) = (?,?)", (forum, topic))
            for suggestion in suggestions:
                db.execute(
                    "UPDATE topics SET (title, body, author, tags) = (?,?,?,?) "
                    "WHERE (source, post) = (?,?)",
                    (*suggestion.post.cells(), forum, topic),
                )
                db.execute(
                    "REPLACE INTO suggestions VALUES (?,?,?,?,?)",
                    (forum, topic, suggestion.tag, suggestion.score, suggestion.applied),
                )

        self._transact(write)

    def forum_suggestions(self) -> list[Suggestion]:
        """Newest topic first."""
        rows = self._read(
            "SELECT source, post, title, body, author, tags, tag, score, applied "
            "FROM suggestions JOIN topics USING (source, post) "
            "ORDER BY topics.rowid DESC, score DESC"
        )
        found = []
        for source, topic, title, body, author, tags, tag, score, applied in rows:
            post = TaggedPost(topic, title, body, author, json.loads(tags))
            found.append(Suggestion(source, post, tag, score, bool(applied)))
        return found

    def _teach(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        self._transact(lambda db: db.executemany(statement, rows))
        self.revision += 1

    def _read(self, query: str, *values: str) -> list[Any]:
        if not self.path.is_file() or not self.path.stat().st_size:
            return []
        return self._transact(lambda db: db.execute(query, values).fetchall())

    def _transact(self, work: Callable[[sqlite3.Connection], R]) -> R:
        try:
            try:
                return self._attempt(work)
            except sqlite3.OperationalError:
                # The folder is absent for a moment while a new profile takes its place.
                time.sleep(_RETRY_SECONDS)
                return self._attempt(work)
        except sqlite3.OperationalError as error:
            raise OutputError(
                f"{self.path}: cannot use the feedback store ({error}); check its permissions "
                "and the free space"
            ) from error
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path}: the feedback store is damaged ({error}); restore it from a copy "
                "or move it away"
            ) from error

    def _attempt(self, work: Callable[[sqlite3.Connection], R]) -> R:
        with self._lock, closing(sqlite3.connect(self.path)) as db:
            db.execute("PRAGMA synchronous = EXTRA")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                db.executescript(_SCHEMA)
            elif version != FORMAT_VERSION:
                raise InputError(
                    f"{self.path}: the feedback store has format version {version}, and this "
                    f"release reads version {FORMAT_VERSION}; upgrade tagfolk"
                )
            with db:
                return work(db)


def _is_among(author: str | None, digests: Collection[str]) -> bool:
    return author is not None and id_digest(author.strip()) in digests


def _text_key(post: TaggedPost) -> str:
    return hashlib.sha256(json.dumps([post.title or "", post.body or ""]).encode()).hexdigest()
