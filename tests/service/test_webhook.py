import hashlib
import hmac
import json
import logging
from urllib.parse import parse_qs, urlsplit

import pytest
from fake_discourse import FakeDiscourse

import tagfolk
from tagfolk import UsageError
from tagfolk.service.settings import Settings

KEY, SECRET = "the-api-key", "the-webhook-secret"
APHIDS = ("Aphids on my tomatoes", "<p>Aphids cover my tomatoes. How do I get rid of them?</p>")


class WritableForum(FakeDiscourse):
    """With `tag_objects` it is a newer forum, which appends tags only by their ids."""

    def __init__(self):
        super().__init__(key=KEY)
        self.known, self.most_tags, self.written = ["mine", "pests", "roses", "tomatoes"], 5, []

    def answer(self, method, target, headers, body):
        url = urlsplit(target)
        if url.path not in ("/site/settings.json", "/tags/filter/search.json", "/topics/bulk.json"):
            assert method == "GET"
            return super().answer(method, target, headers, body)
        # The base class has no such routes, but it logs the request and may fail it.
        refusal = super().answer("GET", target, headers, body)
        if refusal[0] != 404:
            return refusal
        if url.path == "/site/settings.json":
            return 200, {"max_tags_per_topic": self.most_tags}, {}
        if method == "PUT":
            return 200, self._append(**json.loads(body)), {}
        (word,) = parse_qs(url.query)["q"]
        found = [(number, tag) for number, tag in enumerate(self.known) if word in tag]
        results = [{"id": n if self.tag_objects else tag, "name": tag} for n, tag in found]
        return 200, {"results": results}, {}

    def _append(self, topic_ids, operation):
        assert operation["type"] == "append_tags"
        by_id = [self.known[number] for number in operation["tag_ids"]]
        given = by_id if self.tag_objects else operation["tags"]
        for topic in map(self.topics.get, topic_ids):
            merged = {*topic["tags"], *given}
            topic["tags"] = [tag for tag in self.known if tag in merged][: self.most_tags]
        self.written += topic_ids
        return {"topic_ids": topic_ids}


@pytest.fixture
def forum(monkeypatch):
    monkeypatch.setenv("DISCOURSE_API_KEY", KEY)
    monkeypatch.setenv("TAGFOLK_WEBHOOK_SECRET", SECRET)
    monkeypatch.setattr("tagfolk.service.forum._FIRST_RETRY_SECONDS", 0.01)
    with WritableForum() as forum:
        yield forum


@pytest.fixture
def finished(forum, wait_until):
    """Waits until no topic waits, and gives each suggested tag and whether it was applied."""

    def wait(client):
        wait_until(lambda: not client.engine.store.waiting_topics(forum.url))
        return {each.tag: each.applied for each in client.engine.store.forum_suggestions()}

    return wait


def deliver(client, event, payload, secret=SECRET):
    body = json.dumps(payload).encode()
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    headers = {
        "Host": "tags.example",
        "Content-Type": "application/x-www-form-urlencoded",
        "X-Discourse-Event": event,
        "X-Discourse-Event-Signature": f"sha256={signature}",
    }
    return client.post("/webhooks/discourse", content=body, headers=headers)


def announce(client, topic, **options):
    about = {"id": topic["id"], "archetype": topic["archetype"]}
    return deliver(client, "topic_created", {"topic": about}, **options)


def test_a_new_topic_goes_to_review_and_nothing_is_written(open_client, forum, finished):
    with open_client(discourse=forum.url, token="sesame") as client:
        assert announce(client, forum.add_topic(*APHIDS, ["pests"])).json()["status"] == "queued"
        assert finished(client) == {"tomatoes": False}
        client.auth = ("", "sesame")
        assert f'href="{forum.url}/t/1"' in client.get("/review").text
        fields = {"source": forum.url, "post": "1", "tag": "tomatoes", "decision": "accept"}
        assert client.post("/review", data=fields).status_code == 204
        assert client.engine.store.lessons()["tags"].to_list() == [["pests", "tomatoes"]]
    assert forum.written == []


@pytest.mark.parametrize("tag_objects", [False, True])
@pytest.mark.parametrize("present", [[], ["mine"]])
def test_tags_are_merged_once_through_rate_limits(
    open_client, forum, finished, tag_objects, present
):
    forum.tag_objects, topic = tag_objects, forum.add_topic(*APHIDS, present)
    for _ in range(2):
        forum.fail_next(429, {"Retry-After": "0"})
        forum.fail_next(429, times=0, after=1)
    with open_client(discourse=forum.url, apply_above=0.3) as client:
        announce(client, topic)
        assert finished(client) == {"tomatoes": True, "pests": True}
        assert sorted(topic["tags"]) == [*present, "pests", "tomatoes"]
        assert forum.requests[-1][0] == "GET"

    topic["tags"], requests = [], len(forum.requests)
    with open_client(discourse=forum.url, apply_above=0.3) as client:
        assert announce(client, topic).json()["status"] == "seen"
        first = {"post": {"topic_id": topic["id"], "post_number": 1}}
        assert deliver(client, "post_created", first).json()["status"] == "seen"
        finished(client)
    assert len(forum.requests) == requests


@pytest.mark.parametrize("tag_objects", [False, True])
def test_a_tag_that_a_person_adds_just_before_the_write_is_kept(
    open_client, forum, finished, monkeypatch, tag_objects
):
    forum.tag_objects, topic, answer = tag_objects, forum.add_topic(*APHIDS), forum.answer

    def tag_and_answer(method, *request):
        if method == "PUT":
            topic["tags"] = ["mine"]
        return answer(method, *request)

    monkeypatch.setattr(forum, "answer", tag_and_answer)
    with open_client(discourse=forum.url, apply_above=0.3) as client:
        announce(client, topic)
        finished(client)
    assert topic["tags"] == ["mine", "pests", "tomatoes"]


def test_a_persons_tag_is_not_pushed_past_the_forums_limit(open_client, forum, finished):
    forum.known, forum.most_tags = ["pests", "tomatoes", "mine"], 2
    topic = forum.add_topic(*APHIDS, ["mine"])
    with open_client(discourse=forum.url, apply_above=0.3) as client:
        announce(client, topic)
        assert sorted(finished(client).values()) == [False, True]
    assert "mine" in topic["tags"]


def test_only_tags_above_the_threshold_and_read_back_count(open_client, forum, finished, caplog):
    topic = forum.add_topic(*APHIDS, ["mine"])
    forum.known = ["mine", "pests"]
    with open_client(discourse=forum.url, apply_above=0.3) as client:
        announce(client, topic)
        assert finished(client) == {"tomatoes": False, "pests": True}
    assert "did not keep ['tomatoes']" in caplog.text

    forum.written.clear()
    with open_client(discourse=forum.url, apply_above=1) as client:
        announce(client, forum.add_topic("Aphids on roses?", "Not sure.", ["mine"]))
        assert "roses" in finished(client)
    assert forum.written == []


def test_a_topic_survives_a_restart_and_a_failing_forum(open_client, forum, finished, caplog):
    caplog.set_level(logging.DEBUG)
    topic = forum.add_topic(*APHIDS, ["mine"])
    assert announce(open_client(discourse=forum.url), topic).json()["status"] == "queued"
    forum.fail_next(500, times=2)
    forum.fail_next(500, after=2)
    with open_client(discourse=forum.url, apply_above=0.3) as client:
        assert finished(client) == {"tomatoes": True, "pests": True}
    assert "Topic 1 waits" in caplog.text
    assert KEY not in caplog.text
    assert SECRET not in caplog.text


def test_what_is_unsigned_private_or_no_new_topic_is_left_alone(open_client, forum, finished):
    public = forum.add_topic(*APHIDS)
    private = forum.add_topic(*APHIDS, archetype="private_message")
    with open_client(discourse=forum.url, apply_above=0) as client:
        assert announce(client, public, secret="wrong").status_code == 403
        assert client.post("/webhooks/discourse", json={"topic": {"id": 1}}).status_code == 403
        assert deliver(client, "topic_created", {"topic": {"id": "../1"}}).status_code == 400
        for reply in (
            announce(client, private),
            deliver(client, "ping", {"ping": "OK"}),
            deliver(client, "topic_edited", {"topic": {"id": 1}}),
            deliver(client, "post_created", {"post": {"topic_id": 1, "post_number": 2}}),
        ):
            assert reply.json() == {"status": "ignored"}
        assert forum.requests == []
        # One is for staff, one became private after its event was sent, and one is gone.
        announce(client, forum.add_topic(*APHIDS, category_id=2))
        announce(client, {**private, "archetype": "regular"})
        announce(client, {"id": 99, "archetype": "regular"})
        assert finished(client) == {}
    assert forum.written == []


def test_a_restricted_category_is_tagged_on_request(open_client, forum, finished):
    with open_client(discourse=forum.url, restricted=True) as client:
        announce(client, forum.add_topic(*APHIDS, category_id=2))
        assert "tomatoes" in finished(client)


def test_an_excluded_members_topic_is_not_tagged(open_client, forum, finished, folder, profile):
    posts = profile.community.posts.head(200)
    tagfolk.profile(posts, exclude_users=[7], n_jobs=1).save(folder)
    theirs, other = forum.add_topic(*APHIDS, user_id=7), forum.add_topic(*APHIDS, user_id=8)
    with open_client(discourse=forum.url, apply_above=0) as client:
        for topic in (theirs, other):
            announce(client, topic)
        finished(client)
    assert forum.written == [other["id"]]


def test_the_webhook_is_off_until_set_up(client, open_client):
    assert deliver(client, "ping", {"ping": "OK"}).status_code == 404
    forum = "http://127.0.0.1:1"
    with pytest.raises(UsageError, match="TAGFOLK_WEBHOOK_SECRET"):
        Settings(discourse=forum)
    with pytest.raises(UsageError, match="--discourse"):
        Settings(apply_above=0.9)
    with pytest.raises(UsageError, match="from 0 to 1"):
        Settings(discourse=forum, apply_above=90, webhook_secret=SECRET)
    with pytest.raises(UsageError, match="DISCOURSE_API_KEY"):
        open_client(discourse=forum, apply_above=0.9, webhook_secret=SECRET)
