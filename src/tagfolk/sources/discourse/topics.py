"""Discourse's JSON as posts. Nothing private, hidden or deleted gets through.

A post's id is its address after `/t/`: `51` for the first post of topic 51, `51/2` for the next.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tagfolk.errors import InputError
from tagfolk.sources.parts import Part, Reading
from tagfolk.sources.records import record_parts

Json = dict[str, Any]

_KEYS = ("post_stream", "topic_list", "latest_posts", "category_list", "notification_types")
_REGULAR, _STAFF_NOTICE, _WHISPER = "1", "2", "4"
_TOPIC = ("id", "title", "tags", "archetype", "deleted_at", "visible", "category_id")
_POST_STATE = ("post_number", "post_type", "deleted_at", "user_deleted", "hidden")
_POST = ("user_id", "username", "created_at", "cooked", "raw")
_UNFIT_OPENING = "topics whose first post is hidden or deleted"
RESTRICTED = "topics in restricted categories"


def is_discourse(value: Any) -> bool:
    return isinstance(value, dict) and (not value.keys().isdisjoint(_KEYS) or _is_bare_post(value))


def why_left_out(topic: Json) -> str | None:
    """What kind of topic this is, if it may not enter a community."""
    if "private_message" in (topic.get("archetype"), topic.get("topic_archetype")):
        return "private messages"
    if topic.get("deleted_at"):
        return "deleted topics"
    posts = topic.get("post_stream", {}).get("posts", ())
    if any(_is_first(post) and _why_post_left_out(post) for post in posts):
        return _UNFIT_OPENING
    return "unlisted topics" if topic.get("visible") is False else None


def tag_names(topic: Json) -> list[str]:
    """Older servers list names, and newer ones objects."""
    return [str(tag["name"] if isinstance(tag, dict) else tag) for tag in topic.get("tags") or ()]


def first_post(topic: Json) -> Json | None:
    """The opening post in the columns of a table of posts, or None if it is not public."""
    for post in topic.get("post_stream", {}).get("posts", ()):
        if _is_first(post) and not why_left_out(topic):
            return _row(topic, post)
    return None


def public_extract(topic: Json) -> Json:
    """A topic without the text and authors of its unfit posts, and so safe to keep on disk."""
    posts = [
        _only(post, _POST_STATE if _why_post_left_out(post) else _POST_STATE + _POST)
        for post in topic["post_stream"]["posts"]
    ]
    return _only(topic, _TOPIC) | {"post_stream": {"posts": posts}}


def restricted_categories(reply: Json) -> dict[str, bool]:
    """Whether each category in `/site.json` or `/categories.json` is closed to the public."""
    categories = list(reply.get("category_list", reply).get("categories") or ())
    categories += [inner for outer in categories for inner in outer.get("subcategory_list") or ()]
    return {str(category["id"]): bool(category.get("read_restricted")) for category in categories}


@contextmanager
def well_formed(origin: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(
            f"{origin}: is not JSON as Discourse writes it ({type(error).__name__}: "
            f"{str(error)[:80]}); fetch it again"
        ) from error


class Forum:
    """Gathers replies of the API. One may complete another, or show that it is private."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._restricted: dict[str, bool] = {}
        self._topics: dict[str, Json] = {}
        self._names: dict[str, Any] = {}

    def add(self, reply: Json, origin: str) -> None:
        with well_formed(origin):
            self._restricted |= restricted_categories(reply)
            for listed in reply.get("topic_list", {}).get("topics") or ():
                self._add_topic(listed, origin)
            for user in reply.get("users") or ():
                self._names[str(user["id"])] = user.get("username")
            if "post_stream" in reply:
                posts, ids = reply["post_stream"]["posts"], reply["post_stream"].get("stream", ())
                number = reply.get("id") or posts[0]["topic_id"]
                topic = self._add_topic(reply | {"id": number}, origin)
                topic["expected"] = max(topic["expected"], len(ids))
                if reply["post_stream"].get("isMegaTopic"):  # It lists no ids.
                    count = str(reply.get("posts_count"))
                    topic["expected"] = int(count) if count.isdecimal() else 0
                for post in posts:
                    self._add_post(topic, post)
            for post in [reply] if _is_bare_post(reply) else reply.get("latest_posts") or ():
                about = {
                    "id": post["topic_id"],
                    "title": post.get("topic_title"),
                    "archetype": post.get("topic_archetype"),
                    "category_id": post.get("category_id"),
                }
                self._add_post(self._add_topic(about, origin), post)

    def parts(self) -> Iterator[Part]:
        """The posts gathered since the last call, and their authors' names."""
        rows = [row for topic in self._topics.values() for row in self._public_rows(topic)]
        origin = next((topic["origin"] for topic in self._topics.values()), "")
        authors = dict.fromkeys(row["author"] for row in rows)
        names = [{"user": user, "name": self._names.get(user)} for user in authors if user]
        self._topics = {}
        for table, records in (("posts", rows), ("names", names)):
            numbered = list(enumerate(records, 1))
            reading = replace(self._reading, columns={})
            yield from record_parts([numbered], origin, "post", reading, table)

    def _add_topic(self, given: Json, origin: str) -> Json:
        fresh: Json = {"id": given["id"], "origin": origin, "posts": {}, "expected": 0}
        topic = self._topics.setdefault(str(given["id"]), fresh)
        topic["unfit"] = topic.get("unfit") or why_left_out(given)
        topic |= {key: given[key] for key in ("title", "category_id") if given.get(key)}
        topic["tags"] = tag_names(given) or topic.get("tags")
        if "posters" in given:  # A list of topics has no text, but knows who opened each, when.
            starter = given["posters"][0].get("user_id") if given["posters"] else None
            topic["opening"] = {"user_id": starter, "created_at": given.get("created_at")}
        return topic

    def _add_post(self, topic: Json, post: Json) -> None:
        number = str(post["post_number"])
        unfit = _why_post_left_out(post) or topic["posts"].get(number, {}).get("unfit")
        topic["posts"][number] = _only(post, _POST) | {"post_number": number, "unfit": unfit}
        if _is_first(post) and unfit:
            topic["unfit"] = topic["unfit"] or _UNFIT_OPENING
        self._names[str(post.get("user_id"))] = post.get("username")

    def _public_rows(self, topic: Json) -> Iterator[Json]:
        account, place = self._reading.account, f"{topic['origin']}, topic {topic['id']}"
        closed = self._restricted.get(str(topic.get("category_id")))
        if unfit := topic["unfit"] or (closed and not self._reading.restricted and RESTRICTED):
            account.note("skipped", unfit, place, routine=True)
            return
        absent = max(0, topic["expected"] - len(topic["posts"]))
        account.note("skipped", "replies that the JSON lists but does not hold", place, absent)
        if "1" not in topic["posts"] and "opening" in topic:
            yield _row(topic, {"post_number": 1, **topic["opening"]})
        for _, post in sorted(topic["posts"].items(), key=lambda pair: pair[0].zfill(9)):
            if post["unfit"]:
                account.note("skipped", post["unfit"], place, routine=True)
            else:
                yield _row(topic, post)


def _only(value: Json, keys: tuple[str, ...]) -> Json:
    return {key: value[key] for key in keys if key in value}


def _is_bare_post(value: Json) -> bool:
    return "cooked" in value and "topic_id" in value and "post_number" in value


def _is_first(post: Json) -> bool:
    return str(post["post_number"]) == "1"


def _why_post_left_out(post: Json) -> str | None:
    kind = str(post.get("post_type", _REGULAR))
    if kind == _WHISPER:
        return "whispers"
    if post.get("deleted_at") or post.get("user_deleted"):
        return "deleted posts"
    if post.get("hidden"):
        return "hidden posts"
    return None if kind in (_REGULAR, _STAFF_NOTICE) else "notices such as 'closed' or 'pinned'"


def _row(topic: Json, post: Json) -> Json:
    is_first, user = _is_first(post), post.get("user_id")
    return {
        "id": str(topic["id"]) if is_first else f"{topic['id']}/{post['post_number']}",
        "parent": None if is_first else str(topic["id"]),
        # Negative ids are the forum's robots.
        "author": None if user is None or str(user).startswith("-") else str(user),
        "created": post.get("created_at"),
        "title": topic.get("title") if is_first else None,
        "body": post.get("cooked") or post.get("raw"),
        "tags": tag_names(topic) if is_first else [],
    }
