"""Predicts with the current models, and keeps them current beside the requests."""

import copy
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tagfolk.community import Community
from tagfolk.errors import TagfolkError
from tagfolk.parallel import thread_limit
from tagfolk.service.batching import Batcher, Rows
from tagfolk.service.schemas import Post
from tagfolk.service.served import Location, Served
from tagfolk.storage.feedback import FeedbackStore

log = logging.getLogger("tagfolk")

# A larger request runs alone, so that small ones do not wait behind it.
_SMALL_REQUEST_CHARACTERS = 50_000
_SMALL_REQUEST_POSTS = 32
_POLL_SECONDS = 0.5
# Learning rests this many times as long as it worked, which leaves the machine to the requests.
_REST_FACTOR = 3
_WARM_UP = [Post(title="A first post", body="It loads the kernels. 它也加载中文词典。")]


@dataclass(frozen=True)
class Call:
    job: str
    top: int | None = None
    explain: bool = False


class Engine:
    """The tagger in `served` is the one on disk plus all feedback. No model file is written."""

    served: Served

    def __init__(self, paths: Sequence[str | Path], threads: int | None = None) -> None:
        self._location, self._threads = Location(paths), threads
        self._batchers = {job: Batcher(self.predict_now) for job in ("tags", "keyphrases")}
        self._stamp = self._location.stamp()
        self._revision = 0
        self._load()

    @property
    def store(self) -> FeedbackStore:
        if self._location.store is None:
            raise HTTPException(404, "feedback needs a tag model or a profile; none is served")
        return self._location.store

    async def predict(self, posts: list[Post], call: Call) -> Rows:
        """One row a post, numbered from 1 where it has no id, as the library gives."""
        self.served.model(call.job)
        if not posts:
            return []
        size = sum(len(post.title or "") + len(post.body or "") for post in posts)
        if size > _SMALL_REQUEST_CHARACTERS or len(posts) > _SMALL_REQUEST_POSTS:
            rows = await run_in_threadpool(self.predict_now, posts, call)
        else:
            rows = await self._batchers[call.job].submit(posts, call)
        for number, (post, row) in enumerate(zip(posts, rows, strict=True), 1):
            row["id"] = str(number) if post.id is None else post.id
        return rows

    def predict_now(self, posts: list[Post], call: Call) -> Rows:
        return self._predict(self.served, posts, call)

    def refresh(self) -> None:
        """Load what changed on disk, or else learn new feedback. Each change is tried once."""
        stamp = self._location.stamp()
        if stamp != self._stamp:
            self._stamp = stamp
            self._load()
            log.info("Loaded the new %s", "profile" if self.served.profile else "model")
        elif self._location.store and self._location.store.revision != self._revision:
            self.served = self._taught(self._trained)

    @contextmanager
    def kept_current(self) -> Iterator[None]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._refresh_until, args=(stopping,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _refresh_until(self, stopping: threading.Event) -> None:
        worked = 0.0
        while not stopping.wait(max(_POLL_SECONDS, _REST_FACTOR * worked)):
            start = time.monotonic()
            try:
                self.refresh()
            except Exception as error:
                is_a_bug = not isinstance(error, TagfolkError)
                log.warning("Still serving the earlier model: %s", error, exc_info=is_a_bug)
            worked = time.monotonic() - start

    def _load(self) -> None:
        with thread_limit(self._threads):
            trained = self._location.open()
        for job in trained.models:
            self._predict(trained, _WARM_UP, Call(job, explain=True))
        self._trained, self.served = trained, self._taught(trained)

    def _taught(self, trained: Served) -> Served:
        """Always from the model on disk, so that a changed or undone decision is unlearned."""
        if self._location.store is None:
            return trained
        self._revision = self.store.revision
        lessons = self.store.lessons().filter(pl.col("tags").list.len() > 0)
        if "tags" not in trained.models:
            return trained
        tagger = trained.models["tags"]
        if lessons.height:
            with thread_limit(self._threads):
                tagger = copy.copy(tagger).partial_fit(Community(lessons))
        return replace(trained, models={**trained.models, "tags": tagger}, lessons=lessons.height)

    def _predict(self, served: Served, posts: list[Post], call: Call) -> Rows:
        columns = {
            "title": [post.title for post in posts],
            "body": [post.body for post in posts],
            "author": [post.author for post in posts],
        }
        community = Community(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))
        with thread_limit(self._threads):
            table = served.model(call.job).predict(community, top=call.top, explain=call.explain)
        return table.to_dicts()
