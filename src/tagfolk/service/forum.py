"""Tags for a live forum's new topics. They wait in the store, so a restart loses none."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from tagfolk.errors import TagfolkError, UsageError
from tagfolk.service.engine import Call, Engine
from tagfolk.service.feedback import Suggestion, TaggedPost
from tagfolk.service.schemas import Post
from tagfolk.sources.discourse.client import DiscourseClient, DiscourseError
from tagfolk.sources.discourse.topics import first_post, tag_names

log = logging.getLogger("tagfolk")

_GONE = (404, 410)
_REFUSED = (400, 403, 422)
_FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 3600
_WRITE_RETRIES = 5


class ForumTagger:
    def __init__(self, engine: Engine, url: str, apply_above: float | None) -> None:
        self._engine, self._apply_above = engine, apply_above
        self._client = _Client(url)
        self._forum = self._client.name
        if "tags" not in engine.served.models:
            raise UsageError("--discourse needs a tag model; serve one, or a profile with tags")
        if apply_above is not None and not self._client.has_key:
            raise UsageError("--apply-above needs a key that may edit topics in DISCOURSE_API_KEY")
        self._wake = threading.Event()
        self._failures: Counter[str] = Counter()
        self._due: dict[str, float] = {}

    def enqueue(self, topic: str) -> bool:
        """False if the topic came before, as it does when Discourse repeats a delivery."""
        is_new = self._engine.store.add_topic(self._forum, topic)
        self._wake.set()
        return is_new

    @contextmanager
    def running(self) -> Iterator[None]:
        """The end does not wait for a slow forum. An unfinished topic is taken up next time."""
        stopping = threading.Event()
        threading.Thread(target=self._work_until, args=(stopping,), daemon=True).start()
        try:
            yield
        finally:
            stopping.set()
            self._wake.set()

    def _work_until(self, stopping: threading.Event) -> None:
        with self._client:
            while not stopping.is_set():
                self._wake.clear()
                try:
                    for topic in self._engine.store.waiting_topics(self._forum):
                        if self._due.get(topic, 0) <= time.monotonic() and not stopping.is_set():
                            self._attempt(topic)
                except TagfolkError as error:
                    log.error("%s", error)
                self._wake.wait(_FIRST_RETRY_SECONDS if self._due else None)

    def _attempt(self, topic: str) -> None:
        try:
            self._engine.store.finish_topic(self._forum, topic, self._suggest(topic))
        except Exception as error:
            delay = min(
                _FIRST_RETRY_SECONDS * 2 ** min(self._failures[topic], 20), _LONGEST_RETRY_SECONDS
            )
            self._failures[topic] += 1
            self._due[topic] = time.monotonic() + delay
            is_a_bug = not isinstance(error, TagfolkError)
            log.warning("Topic %s waits %.0f s: %s", topic, delay, error, exc_info=is_a_bug)
        else:
            del self._failures[topic]
            self._due.pop(topic, None)

    def _suggest(self, topic_id: str) -> list[Suggestion]:
        """The topic is fetched, since its event has no text and may be hours old."""
        try:
            topic = self._client.get(f"/t/{topic_id}.json")
        except DiscourseError as error:
            if error.status in _GONE:
                return []
            raise
        found = first_post(topic)
        if found is None or self._engine.store.leaves_out(found["author"]):
            return []
        post = TaggedPost(
            topic_id, found["title"], found["body"], found["author"], tag_names(topic)
        )
        text = Post(title=post.title or "", body=post.body, author=post.author)
        (row,) = self._engine.predict_now([text], Call("tags"))
        present = {tag.lower() for tag in post.tags}
        scores = dict(zip(row["tags"], row["scores"], strict=True))
        new = [tag for tag in scores if tag.lower() not in present]
        sure = [
            tag for tag in new if self._apply_above is not None and scores[tag] >= self._apply_above
        ]
        applied = self._apply(topic_id, sure) if sure else set()
        return [Suggestion(self._forum, post, tag, scores[tag], tag in applied) for tag in new]

    def _apply(self, topic_id: str, tags: list[str]) -> set[str]:
        """Add tags to the topic. Returns those that the forum kept, as it drops some silently.

        A write replaces the topic's tags, so each one directly follows a reading of them.
        """
        kept: set[str] = set()
        failure = None
        # Older forums take names and newer ones objects. An untagged topic does not show which.
        for as_objects in (False, True):
            topic = self._client.get(f"/t/{topic_id}.json")
            # Without `tags` the account cannot see them, and a write would replace them unseen.
            if "tags" not in topic:
                break
            try:
                self._client.put(f"/t/-/{topic_id}.json", _edit(topic, tags, as_objects))
            except DiscourseError as error:
                if error.status not in _REFUSED and self._failures[topic_id] < _WRITE_RETRIES:
                    raise
                failure = failure or error
            else:
                now = {tag.lower() for tag in tag_names(self._client.get(f"/t/{topic_id}.json"))}
                kept = {tag for tag in tags if tag.lower() in now}
            if kept or topic["tags"]:
                break
        if dropped := [tag for tag in tags if tag not in kept]:
            cause = failure or "see its tag settings"
            log.warning("The forum did not keep %s on topic %s (%s)", dropped, topic_id, cause)
        return kept


class _Client(DiscourseClient):
    def _wait(self, reply: httpx.Response, attempt: int, place: str) -> None:
        """A write is not sent again after a wait, in which someone may have tagged the topic."""
        super()._wait(reply, attempt, place)
        if reply.request.method == "PUT":
            raise DiscourseError(f"{place}: the forum was too busy to write", reply.status_code)


def _edit(topic: dict[str, Any], tags: list[str], as_objects: bool) -> dict[str, Any]:
    """The tags already there come first, because a forum cuts a list that is too long."""
    present, names = topic["tags"] or [], {name.lower() for name in tag_names(topic)}
    as_objects = isinstance(present[0], dict) if present else as_objects
    new = [{"name": tag} if as_objects else tag for tag in tags if tag.lower() not in names]
    return {"tags": [*present, *new], "original_tags": present}
