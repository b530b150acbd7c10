"""Reading a whole forum by its address, in a way that survives an interruption."""

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from tagfolk import progress
from tagfolk.sources.discourse.client import KEY_VARIABLE, DiscourseClient, DiscourseError
from tagfolk.sources.discourse.topics import (
    RESTRICTED,
    Forum,
    Json,
    public_extract,
    well_formed,
    why_left_out,
)
from tagfolk.sources.parts import Part, Reading

_TOPICS_A_BATCH = 2000
_POSTS_A_REQUEST = 20
_MUTED = 0
# A post can be hidden without a trace in the list of topics, so saved topics go stale.
_RESUME_WITHIN_SECONDS = 2 * 24 * 3600
_SIGNS_OF_CHANGE = ("title", "tags", "category_id", "posts_count", "bumped_at", "last_posted_at")


def forum_parts(url: str, reading: Reading) -> Iterator[Part]:
    with DiscourseClient(url) as client, well_formed(client.name):
        saved, forum = _SavedTopics(client.name), Forum(reading)
        is_restricted = cache(client.is_restricted)

        def why_unfit(topic: Json) -> str | None:
            if (unfit := why_left_out(topic)) or reading.restricted:
                return unfit
            return RESTRICTED if is_restricted(topic.get("category_id")) else None

        topics = _listed_topics(client)
        for done, listed in enumerate(progress.track(topics, "Fetching topics", len(topics)), 1):
            # The topic itself is checked too, as it may have been moved since it was listed.
            topic = listed if why_unfit(listed) else saved.get(listed) or _fetched(client, listed)
            if unfit := why_unfit(topic):
                place = f"{client.name}, topic {listed['id']}"
                reading.account.note("skipped", unfit, place, routine=True)
            else:
                saved.put(listed, topic)
                forum.add(topic, client.name)
            if done % _TOPICS_A_BATCH == 0:
                yield from forum.parts()
        yield from forum.parts()
        saved.remove()


def _listed_topics(client: DiscourseClient) -> list[Json]:
    """Oldest first, so that new activity does not shift the pages."""
    latest = "/latest.json?order=created&ascending=true&per_page=100"
    # The list leaves out a category that is muted, unless it is asked for.
    categories = client.get("/site.json").get("categories") or ()
    muted = [one["id"] for one in categories if one.get("notification_level") == _MUTED]
    topics: dict[int, Json] = {}
    followed = set()
    for link in (latest, *(f"{latest}&category={number}" for number in muted)):
        while link and link not in followed:
            followed.add(link)
            page = client.get(link)["topic_list"]
            topics |= {topic["id"]: topic for topic in page["topics"]}
            link = page["topics"] and page.get("more_topics_url")
    return list(topics.values())


def _fetched(client: DiscourseClient, listed: Json) -> Json:
    try:
        topic = client.get(f"/t/{listed['id']}.json")
        stream = topic["post_stream"]
        stream["posts"] += _later_posts(client, f"/t/{listed['id']}/posts.json", stream)
    except DiscourseError as error:
        # A 403 may also mean that the key was revoked, which must not pass as an empty forum.
        if error.status in (404, 410) or (error.status == 403 and client.get("/latest.json")):
            return {"deleted_at": "since it was listed"}
        raise DiscourseError(f"{error} (a rerun goes on from here)", error.status) from None
    return public_extract(topic)


def _later_posts(client: DiscourseClient, path: str, stream: Json) -> list[Json]:
    """The posts that a topic's first page lacks."""
    present = {post["id"] for post in stream["posts"]}
    absent = [post for post in stream.get("stream", ()) if post not in present]
    later = []
    for start in range(0, len(absent), _POSTS_A_REQUEST):
        wanted = {"post_ids[]": absent[start : start + _POSTS_A_REQUEST]}
        later += client.get(path, wanted)["post_stream"]["posts"]
    # From 10,000 posts on, a topic lists no ids, and each page follows from the one before.
    page = stream["posts"] if stream.get("isMegaTopic") else []
    while page:
        reply = client.get(path, {"post_number": page[-1]["post_number"], "asc": "true"})
        page = [post for post in reply["post_stream"]["posts"] if post["id"] not in present]
        present.update(post["id"] for post in page)
        later += page
    return later


class _SavedTopics:
    """The topics fetched so far, in the user's own cache folder until the reading ends well."""

    def __init__(self, forum: str) -> None:
        reader = f"{forum} {os.environ.get(KEY_VARIABLE, '')}"
        self._folder = user_cache_path("tagfolk") / "discourse" / _digest(reader)
        if self._folder.is_dir():
            logging.getLogger("tagfolk").info("Going on with the interrupted reading of %s", forum)

    def get(self, listed: Json) -> Json | None:
        path = self._path(listed)
        with suppress(OSError, ValueError):
            if time.time() - path.stat().st_mtime < _RESUME_WITHIN_SECONDS:
                return json.loads(path.read_bytes())
        return None

    def put(self, listed: Json, topic: Json) -> None:
        # Without a writable cache the reading still works; it just cannot resume.
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            if self.get(listed) is None:
                self._path(listed).write_text(json.dumps(topic))

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, listed: Json) -> Path:
        state = [listed.get(key) for key in ("id", *_SIGNS_OF_CHANGE)]
        return self._folder / f"{_digest(json.dumps(state))}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
