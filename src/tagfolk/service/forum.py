"""Tags for a live forum's new topics. They wait in the store, so a restart loses none."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from tagfolk.errors import TagfolkError, UsageError
from tagfolk.service.engine import Call, Engine
from tagfolk.service.schemas import Post
from tagfolk.sources.discourse.client import DiscourseClient, DiscourseError
from tagfolk.sources.discourse.topics import first_post, tag_names
from tagfolk.storage.feedback import Suggestion, TaggedPost

log = logging.getLogger("tagfolk")

_GONE = (404, 410)
_REFUSED = (400, 403, 422)
_FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 3600
_WRITE_RETRIES = 5
_USUAL_TAG_LIMIT = 5


class ForumTagger:
    def __init__(
        self, engine: Engine, url: str, apply_above: float | None, restricted: bool
    ) -> None:
        self._engine, self._apply_above, self._restricted = engine, apply_above, restricted
        self._client = DiscourseClient(url)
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
        if not self._restricted and self._client.is_restricted(topic.get("category_id")):
            log.info("Skipped topic %s, whose category is restricted", topic_id)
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
        # Without `tags` the account cannot see them, and so cannot tell what a write did.
        applied = self._apply(topic_id, sure) if sure and "tags" in topic else set()
        return [Suggestion(self._forum, post, tag, scores[tag], tag in applied) for tag in new]

    def _apply(self, topic_id: str, tags: list[str]) -> set[str]:
        """Add tags to the topic. Returns those that the forum kept, as it drops some silently."""
        cause: object = "see its tag settings"
        try:
            self._append(topic_id, tags)
        except DiscourseError as error:
            if error.status not in _REFUSED and self._failures[topic_id] < _WRITE_RETRIES:
                raise
            cause = error
        present = self._tags_on(topic_id)
        if dropped := [tag for tag in tags if tag.lower() not in present]:
            log.warning("The forum did not keep %s on topic %s (%s)", dropped, topic_id, cause)
        return set(tags) - set(dropped)

    def _append(self, topic_id: str, tags: list[str]) -> None:
        """The forum does the merging, so a tag that a person adds meanwhile stays.

        An edit of the topic would replace its tags, and `original_tags` guards no untagged topic.
        """
        limit = self._client.get("/site/settings.json").get("max_tags_per_topic", _USUAL_TAG_LIMIT)
        ids = {tag: self._ids_of(tag) for tag in tags}
        # A list over the limit is cut in the forum's own order, which may drop a person's tag.
        present = self._tags_on(topic_id)
        room = max(limit - len(present), 0)
        fitting = [tag for tag in tags if tag.lower() not in present][:room]
        # Forums read the ids from 2026 on, and the names before.
        operation = {"tags": fitting, "tag_ids": [each for tag in fitting for each in ids[tag]]}
        if fitting:
            body = {"topic_ids": [int(topic_id)], "operation": {"type": "append_tags", **operation}}
            self._client.put("/topics/bulk.json", body)

    def _ids_of(self, tag: str) -> list[int]:
        """Empty for an unknown tag, and on older forums, whose `id` is the name."""
        found = self._client.get("/tags/filter/search.json", {"q": tag})["results"]
        numbered = (each for each in found if isinstance(each["id"], int))
        return [each["id"] for each in numbered if each["name"].lower() == tag.lower()]

    def _tags_on(self, topic_id: str) -> set[str]:
        return {tag.lower() for tag in tag_names(self._client.get(f"/t/{topic_id}.json"))}
