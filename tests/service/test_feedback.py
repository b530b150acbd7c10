import copy
import json
import re
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import polars as pl
import pytest

import tagfolk
from tagfolk.service.engine import Engine
from tagfolk.storage.feedback import FeedbackStore, Suggestion, TaggedPost

BONSAI = {"title": "Wiring a juniper bonsai", "body": "How tight should the wire be?"}


def tags_of(client, post):
    return client.post("/api/tags", json={"posts": [post]}).json()["results"][0]["tags"]


def decide(client, suggestion, decision):
    fields = dict(zip(("source", "post", "tag"), suggestion.key, strict=True))
    assert client.post("/review", data={**fields, "decision": decision}).status_code == 204


def test_feedback_is_learned_corrected_and_there_after_a_restart(open_client, folder):
    client, model = open_client(), (folder / "models" / "tags.tagfolk").read_bytes()
    for tag in ("topiary", "bonsai"):
        reply = client.post("/api/feedback", json={"posts": [{**BONSAI, "tags": [tag]}]})
        assert reply.json() == {"stored": 1}
        client.engine.refresh()
        assert tags_of(client, BONSAI) == [tag]
    assert "topiary" not in client.engine.served.models["tags"].tags_
    assert tags_of(open_client(), BONSAI) == ["bonsai"]
    assert client.get("/healthz").json() == {"status": "ok", "learned": 1}
    assert (folder / "models" / "tags.tagfolk").read_bytes() == model


def test_decisions_are_learned_exported_and_outlive_a_new_profile(open_client, profile, folder):
    client = open_client()
    by_post = {each.post.id: each for each in client.engine.served.review.waiting()}
    accepted, rejected, undone = list(by_post.values())[:3]
    decide(client, accepted, "accept")
    decide(client, undone, "accept")
    profile.save(folder)
    decide(client, rejected, "reject")
    decide(client, undone, "undo")

    again = open_client()
    waiting = again.engine.served.review.waiting()
    assert (accepted in waiting, rejected in waiting, undone in waiting) == (False, False, True)
    text = {"title": accepted.post.title, "body": accepted.post.body}
    assert accepted.tag in tags_of(again, text)
    lessons = [json.loads(line) for line in again.get("/export/feedback.jsonl").text.splitlines()]
    assert [lesson["tags"] for lesson in lessons] == [
        [*accepted.post.tags, accepted.tag],
        rejected.post.tags,
    ]
    exported = again.get("/export/decisions.csv").text
    assert re.findall("accepted|rejected", exported) == ["accepted", "rejected"]


def test_nothing_stored_or_shown_has_an_excluded_member(client, folder, example_folder):
    store, forum = client.engine.store, "http://127.0.0.1:1"
    for author in ("m058", "m059", None):
        post = TaggedPost(f"t{author}"[::-1], f"Bonsai of {author}", None, author, [f"of-{author}"])
        store.add_examples([post])
        store.decide(Suggestion("profile", post, "roses", 0.9), True)
        store.add_topic(forum, post.id)
        store.finish_topic(forum, post.id, [Suggestion(forum, post, "roses", 0.9)])
    command = [sys.executable, "-m", "tagfolk", "profile", example_folder, "-o", folder]
    subprocess.run([*command, "--exclude-user", "m058", "--threads", "1"], check=True)
    client.engine.refresh()
    later = {"title": "Again m058", "author": "m058", "tags": ["of-m058"]}
    assert client.post("/api/feedback", json=later).json() == {"stored": 0}

    seen = [client.get(path).text for path in ("/export/feedback.jsonl", "/export/decisions.csv")]
    seen += [client.get("/review").text, " ".join(client.engine.served.models["tags"].tags_)]
    for text in seen:
        assert ("m058" in text, "m059" in text, "None" in text) == (False, True, True)
    assert client.get("/members/m058").status_code == 404

    name = tagfolk.read(example_folder).names.filter(user="m058")["name"].item()
    for file in folder.rglob("*.*"):
        is_table = file.suffix == ".parquet"
        content = pl.read_parquet(file).write_json().encode() if is_table else file.read_bytes()
        assert not re.search(rf"m058|{re.escape(name)}\b".encode(), content), file


@pytest.mark.parametrize("served", ["profile", "model"])
def test_a_member_excluded_on_reading_is_not_learned(open_client, example_folder, tmp_path, served):
    community = tagfolk.read(example_folder, exclude_users=["m058"])
    made = tagfolk.profile(community, n_jobs=1) if served == "profile" else None
    (made or tagfolk.Tagger(n_jobs=1).fit(community)).save(tmp_path / "served")
    posts = [{**BONSAI, "id": a, "title": a, "author": a, "tags": ["x"]} for a in ("m058", "m059")]
    client = open_client(tmp_path / "served")
    assert client.post("/api/feedback", json={"posts": posts}).json() == {"stored": 1}
    assert client.engine.store.lessons()["author"].to_list() == ["m059"]


def test_the_first_feedback_outlives_a_profile_that_lands_with_it(
    client, profile, folder, monkeypatch
):
    rename, replies = Path.rename, []

    def give_then_rename(path, target):
        if path == folder.resolve():
            replies.append(client.post("/api/feedback", json={**BONSAI, "tags": ["bonsai"]}))
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", give_then_rename)
    profile.save(folder)
    assert [reply.json() for reply in replies] == [{"stored": 1}]
    assert FeedbackStore(folder / "feedback.sqlite").lessons().height == 1


def test_no_feedback_is_lost_while_profiles_replace_each_other(client, profile, folder):
    def give(number):
        return client.post("/api/feedback", json={"title": f"post {number}", "tags": ["roses"]})

    replies = []
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(lambda: [profile.save(folder) for _ in range(2)])
        while not saving.done():
            replies.append(give(len(replies)))
        saving.result()
    assert {reply.status_code for reply in replies} == {200}
    assert FeedbackStore(folder / "feedback.sqlite").lessons().height == len(replies)


def test_feedback_that_cannot_be_stored_is_not_acknowledged(client, folder):
    (folder / "feedback.sqlite").unlink()
    (folder / "feedback.sqlite").mkdir()
    reply = client.post("/api/feedback", json={**BONSAI, "tags": ["bonsai"]})
    assert (reply.status_code, "feedback store" in reply.json()["detail"]) == (503, True)


def test_a_damaged_or_newer_store_is_refused_and_left_alone(open_client, folder):
    path = folder / "feedback.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(tagfolk.TagfolkError, match=r"version 99.*version 1"):
        open_client()
    path.write_text("not a database at all")
    with pytest.raises(tagfolk.TagfolkError, match="damaged"):
        open_client()
    assert path.read_text() == "not a database at all"


def test_requests_are_answered_while_the_model_learns(client, monkeypatch, wait_until):
    started, release, learn = threading.Event(), threading.Event(), tagfolk.Tagger.partial_fit

    def learn_slowly(tagger, data):
        started.set()
        release.wait(60)
        return learn(tagger, data)

    monkeypatch.setattr(tagfolk.Tagger, "partial_fit", learn_slowly)
    with client:
        before = tags_of(client, BONSAI)
        client.post("/api/feedback", json={**BONSAI, "tags": ["bonsai"]})
        assert started.wait(60)
        assert tags_of(client, BONSAI) == before
        assert client.post("/api/feedback", json={"title": "x", "tags": ["y"]}).is_success
        release.set()
        wait_until(lambda: client.get("/healthz").json()["learned"] == 2)
        assert tags_of(client, BONSAI) == ["bonsai"]


def test_a_new_model_is_loaded_and_a_damaged_one_is_not(
    open_client, profile, folder, wait_until, caplog
):
    path = folder / "models" / "tags.tagfolk"
    with open_client(path) as client:
        copy.copy(profile.models["tags"]).partial_fit([{**BONSAI, "tags": ["bonsai"]}]).save(path)
        wait_until(lambda: tags_of(client, BONSAI) == ["bonsai"])
        path.write_bytes(b"damaged")
        wait_until(lambda: "Still serving the earlier model" in caplog.text)
        assert tags_of(client, BONSAI) == ["bonsai"]


def test_acknowledged_feedback_survives_a_kill(folder, wait_until, monkeypatch):
    monkeypatch.setenv("TAGFOLK_TOKEN", "sesame")
    command = [sys.executable, "-m", "tagfolk", "serve", folder, "--port", "0", "--threads", "1"]
    acknowledged = []

    def give(url, writer):
        with httpx.Client(base_url=url, auth=("", "sesame"), timeout=60) as http:
            for number in range(10_000):
                post = {"title": f"{writer} {number}", "tags": ["roses"]}
                http.post("/api/feedback", json=post).raise_for_status()
                acknowledged.append(post["title"])

    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(4) as pool,
    ):
        try:
            line = next(line for line in server.stderr if "Serving on" in line)
            url = re.search(r"http://127\.0\.0\.1:\d+", line)[0]
            writers = [pool.submit(give, url, writer) for writer in range(4)]
            wait_until(lambda: len(acknowledged) >= 40)
        finally:
            server.kill()
        assert "sesame" not in line + server.stderr.read()
    assert all(isinstance(writer.exception(), httpx.TransportError) for writer in writers)
    assert set(acknowledged) <= set(FeedbackStore(folder / "feedback.sqlite").lessons()["title"])


def test_a_model_beside_a_profile_erases_none_of_its_feedback(example_folder, folder, tmp_path):
    store = FeedbackStore(folder / "feedback.sqlite")
    store.add_examples([TaggedPost(None, "Bonsai wiring", None, "m058", ["bonsai"])])
    community = tagfolk.read(example_folder, exclude_users=["m058"])
    tagfolk.Tagger(n_jobs=1).fit(community).save(tmp_path / "guest")
    assert "bonsai" not in Engine([folder, tmp_path / "guest"]).served.models["tags"].tags_
    assert store.lessons().height == 1
