import json

import httpx
import pytest
from fake_discourse import FakeDiscourse

from tagfolk import sources
from tagfolk.sources.discourse.client import DiscourseClient, DiscourseError
from tagfolk.sources.discourse.topics import first_post

KEY = "a-key-that-must-not-leak"
UNFIT = [
    {"cooked": "secret", "post_type": 4},
    {"cooked": "secret", "hidden": True},
    {"cooked": "secret", "deleted_at": "2024-02-02T00:00:00Z"},
    {"cooked": "secret", "user_deleted": True},
    {"cooked": "secret", "post_type": 3},
]


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setattr("tagfolk.sources.discourse.live.user_cache_path", tmp_path.joinpath)
    return tmp_path / "tagfolk"


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr("tagfolk.sources.discourse.client.sleep", seconds.append)
    return seconds


@pytest.fixture
def forum(monkeypatch, cache):
    monkeypatch.setenv("DISCOURSE_API_KEY", KEY)
    with FakeDiscourse(key=KEY, chunk_size=2) as forum:
        forum.add_topic("Long", "Opening", ["tea"], [*UNFIT, *(f"reply {n}" for n in range(25))])
        forum.add_topic("secret", "secret", archetype="private_message")
        forum.add_topic("Staff", "restricted", category_id=2)
        forum.add_topic("secret", "secret", deleted_at="2024-02-02T00:00:00Z")
        forum.add_topic("secret", "secret", visible=False)
        forum.add_topic("secret", "secret", replies=["secret"])["posts"][0]["hidden"] = True
        forum.add_topic("Welcome", "By the robot", user_id=-1)
        yield forum


def saved(forum, path):
    return httpx.get(forum.url + path, headers={"Api-Key": KEY}, trust_env=False).text


@pytest.mark.parametrize("tag_objects", [False, True])
def test_a_live_forum(forum, account, cache, tag_objects):
    forum.tag_objects = tag_objects
    community = sources.read(forum.url, account=account)
    posts = community.posts
    assert posts["body"].to_list() == [
        "Opening",
        *(f"reply {n}" for n in range(25)),
        "By the robot",
    ]
    assert posts["id", "parent", "author", "title", "tags"][[0, 1, -1]].rows() == [
        ("1", None, "1", "Long", ["tea"]),
        ("1/7", "1", "7", None, []),
        ("7", None, None, "Welcome", []),
    ]
    assert community.names.row(0) == ("1", "member1")
    assert account.noted("whispers").count == account.noted("restricted").count == 1
    assert not list(cache.rglob("*.json"))


def test_restricted_categories_only_when_asked_for(forum):
    bodies = sources.read(forum.url, restricted=True).posts["body"]
    assert "restricted" in bodies and "secret" not in bodies


def test_a_topic_too_long_to_list_its_posts(forum, write, account):
    whole = sources.read(forum.url).posts
    forum.mega_topic_posts = 10
    assert sources.read(forum.url).posts.equals(whole)
    sources.read(write("a.json", saved(forum, "/t/1.json")), account=account)
    assert account.noted("does not hold").count == 29


def test_muted_categories_are_read(forum):
    whole = sources.read(forum.url).posts
    forum.muted = {1}
    assert sources.read(forum.url).posts.equals(whole)


def test_a_public_forum_needs_no_key(forum, monkeypatch):
    monkeypatch.delenv("DISCOURSE_API_KEY")
    assert sources.read(forum.url).post_count == 27


def test_rate_limits_are_waited_out(forum, waits):
    forum.fail_next(429, {"Retry-After": "7"}, times=2, after=1)
    forum.fail_next(429, body={"extras": {"wait_seconds": 3}})
    forum.fail_next(503, after=3)
    assert sources.read(forum.url).post_count == 27
    assert waits == [7, 7, 3, 1]


def test_an_endless_rate_limit(forum, waits, refusal):
    forum.fail_next(429, {"Retry-After": "86400"})
    assert "wait of 86,400 s" in refusal(forum.url)
    forum.fail_next(429, {"Retry-After": "1"}, times=6)
    assert "status 429" in refusal(forum.url)


def test_an_interrupted_reading_goes_on(forum, refusal, cache):
    whole = sources.read(forum.url).posts
    forum.fail_next(500, after=len(forum.requests) - 1)
    assert "rerun" in refusal(forum.url)
    kept = "".join(path.read_text() for path in cache.rglob("*.json"))
    assert "Opening" in kept and "secret" not in kept and KEY not in kept
    forum.requests.clear()
    assert sources.read(forum.url).posts.equals(whole)
    fetched = {path for _, path, _ in forum.requests}
    assert "/t/7.json" in fetched and "/t/1.json" not in fetched


def test_the_key_stays_with_the_forum(forum, refusal):
    with FakeDiscourse() as other:
        forum.fail_next(302, {"Location": f"{other.url}/latest.json"})
        assert "another site" in refusal(forum.url)
        page = {"topic_list": {"topics": [{"id": 1}], "more_topics_url": f"{other.url}/latest"}}
        forum.fail_next(200, body=page, after=1)
        assert "another site" in refusal(forum.url)
        assert other.requests == []


def test_a_key_is_not_sent_in_the_clear(forum):
    with pytest.raises(DiscourseError, match="unencrypted"):
        DiscourseClient("http://forum.invalid")  # Refused before any request.


def test_failures_get_one_line_without_secrets(forum, refusal):
    forum.key = "another"
    message = refusal(forum.url.replace("//", "//me:hunter2@"))
    assert "DISCOURSE_API_KEY" in message and KEY not in message and "hunter2" not in message
    forum.fail_next(200, body="<html>")
    assert "not JSON" in refusal(forum.url)
    forum.fail_next(200, body={"topic_list": 3}, times=2)
    assert "not JSON as Discourse writes it" in refusal(forum.url)


def test_saved_replies_complete_one_another(forum, write, tmp_path, account):
    for number in (1, 2, 3, 4, 5, 6):
        write(f"saved/{number}.json", saved(forum, f"/t/{number}.json"))
    write("saved/0.json", saved(forum, "/t/1/posts.json?post_ids[]=103&post_ids[]=107"))
    write("saved/latest.json", saved(forum, "/latest.json"))
    write("saved/more.json", saved(forum, "/latest.json?page=2"))
    site = {"notification_types": {}, "categories": [{"id": 2, "read_restricted": True}]}
    write("saved/site.json", json.dumps(site))
    posts = sources.read(tmp_path / "saved", account=account).posts
    assert posts["id", "title", "body"].rows() == [
        ("1", "Long", "Opening"),
        ("1/7", None, "reply 0"),
        ("7", "Welcome", None),
    ]
    assert account.noted("does not hold").count == 27


def test_a_saved_list_of_posts(forum, write):
    posts = forum.topics[1]["posts"][:7]
    private = forum.topics[2]["posts"][0] | {"topic_archetype": "private_message"}
    for text in (json.dumps([*posts, private]), "\n".join(map(json.dumps, [*posts, private]))):
        assert sources.read(write("a.json", text)).posts["body"].to_list() == ["Opening", "reply 0"]


def test_first_post(forum):
    with DiscourseClient(forum.url) as client:
        assert first_post(client.get("/t/1.json"))["body"] == "Opening"
        assert [first_post(client.get(f"/t/{n}.json")) for n in (2, 4, 5, 6)] == [None] * 4


def test_real_samples(shared_data):
    topic = sources.read(shared_data / "formats/discourse_topic.json").posts
    assert topic.height == 10 and topic["tags"][0].to_list() == ["review", "todo", "wiki"]
    latest = sources.read(shared_data / "formats/discourse_latest.json").posts
    assert latest.height == 30 and latest["id", "author"].row(1) == ("37", "27")
