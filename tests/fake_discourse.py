"""A Discourse forum on loopback, with the routes that tagfolk calls."""

import json
import re
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qs, urlsplit

START = datetime(2024, 1, 1, tzinfo=UTC)


class FakeDiscourse:
    """With the key it shows everything, as to an admin. Without, only what is public."""

    def __init__(self, key="k", tag_objects=False, page_size=3, chunk_size=20):
        self.key, self.tag_objects = key, tag_objects
        self.page_size, self.chunk_size = page_size, chunk_size
        self.topics, self.restricted = {}, {2}
        self.muted, self.mega_topic_posts = set(), 10_000
        self.requests = []
        self._failures, self._post_ids = [], count(101)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.forum = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def add_topic(self, title, body, tags=(), replies=(), category_id=1, user_id=1, **fields):
        """A reply is its text, or a dict of the post's fields."""
        number = len(self.topics) + 1
        replies = [{"cooked": reply} if isinstance(reply, str) else reply for reply in replies]
        posts = [
            self._post(number, place, given)
            for place, given in enumerate([{"cooked": body, "user_id": user_id}, *replies], 1)
        ]
        self.topics[number] = {
            "id": number,
            "title": title,
            "tags": list(tags),
            "category_id": category_id,
            "user_id": user_id,
            "created_at": posts[0]["created_at"],
            "archetype": "regular",
            "visible": True,
            "deleted_at": None,
            "posts": posts,
        } | fields
        return self.topics[number]

    def fail_next(self, status, headers=None, times=1, after=0, body="Slow down"):
        """Let `after` requests through, then answer the next `times` with this status."""
        self._failures += [None] * after + [(status, body, headers or {})] * times

    def answer(self, method, target, headers, body):
        url = urlsplit(target)
        self.requests.append((method, url.path, dict(headers)))
        if self._failures and (failure := self._failures.pop(0)):
            return failure
        has_key = "Api-Key" in headers
        if (has_key or method == "PUT") and headers.get("Api-Key") != self.key:
            return 403, {"errors": ["The API username or key is invalid."]}, {}
        if not url.path.endswith(".json") and headers.get("Accept") != "application/json":
            return 200, "<!DOCTYPE html>", {}
        path, query = url.path.removesuffix(".json"), parse_qs(url.query)
        if path == "/latest":
            page, category = (int(query.get(key, [0])[0]) for key in ("page", "category"))
            return 200, self._page(page, category, has_key), {}
        if path == "/site":
            return 200, {"categories": [{"id": n, "notification_level": 0} for n in self.muted]}, {}
        if match := re.fullmatch(r"/c/(\d+)/show", path):
            closed = int(match[1]) in self.restricted
            category = {"id": int(match[1]), "read_restricted": closed}
            return (403, {}, {}) if closed and not has_key else (200, {"category": category}, {})
        match = re.fullmatch(r"/t/(\d+)(/posts)?", path)
        topic = match and self.topics.get(int(match[1]))
        if not topic or not self._may_see(topic, has_key):
            return 403 if topic else 404, {"errors": ["Not found or not allowed."]}, {}
        if match[2] and query.get("asc") == ["true"]:
            posts = topic["posts"][int(query["post_number"][0]) :][: self.chunk_size]
            return 200, {"id": topic["id"], "post_stream": {"posts": posts}}, {}
        if match[2]:
            posts = [post for post in topic["posts"] if str(post["id"]) in query["post_ids[]"]]
            return 200, {"id": topic["id"], "post_stream": {"posts": posts}}, {}
        posts = topic["posts"]
        stream = {"posts": posts[: self.chunk_size], "stream": [post["id"] for post in posts]}
        if len(posts) >= self.mega_topic_posts:
            stream = {"posts": stream["posts"], "isMegaTopic": True}
        return 200, self._about(topic) | {"post_stream": stream, "chunk_size": self.chunk_size}, {}

    def _post(self, topic, place, given):
        user = given.get("user_id", place)
        return {
            "id": next(self._post_ids),
            "topic_id": topic,
            "post_number": place,
            "post_type": 1,
            "user_id": user,
            "username": f"member{user}",
            "created_at": f"{START + timedelta(days=topic, hours=place):%Y-%m-%dT%H:%M:%S}.000Z",
            "hidden": False,
            "deleted_at": None,
        } | given

    def _may_see(self, topic, has_key):
        is_public = topic["archetype"] == "regular" and topic["category_id"] not in self.restricted
        return has_key or is_public

    def _about(self, topic):
        about = {key: value for key, value in topic.items() if key != "posts"}
        objects = [{"id": n, "name": tag, "slug": tag} for n, tag in enumerate(topic["tags"], 1)]
        tags = objects if self.tag_objects else topic["tags"]
        return about | {"tags": tags, "posts_count": len(topic["posts"])}

    def _page(self, page, category, has_key):
        topics = [topic for topic in self.topics.values() if self._may_see(topic, has_key)]
        wanted = {category} if category else {t["category_id"] for t in topics} - self.muted
        topics = [topic for topic in topics if topic["category_id"] in wanted]
        start, stop = page * self.page_size, (page + 1) * self.page_size
        listed = [
            self._about(topic) | {"posters": [{"user_id": topic["user_id"]}]}
            for topic in topics[start:stop]
        ]
        link = f"/latest?page={page + 1}" + (f"&category={category}" if category else "")
        more = {"more_topics_url": link} if stop < len(topics) else {}
        return {"users": [], "topic_list": {"topics": listed, **more}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply, headers = self.server.forum.answer(
            self.command, self.path, self.headers, body
        )
        is_json = isinstance(reply, dict)
        data = (json.dumps(reply) if is_json else reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if is_json else "text/plain")
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_PUT = do_GET

    def log_message(self, *details):
        pass
