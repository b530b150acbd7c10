import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tagfolk
from tagfolk.service.batching import Batcher
from tagfolk.service.schemas import MAX_POSTS

POSTS = [
    {"title": "Aphids on my tomatoes", "body": "<p>The leaves curl &amp; turn yellow.</p>"},
    {"title": "月季叶子发黄", "body": "每天浇水，是不是太多了？", "author": "m008"},
    {"body": "When should I prune roses?", "author": "m003"},
    {"title": ""},
]


@pytest.mark.parametrize("job", ["tags", "keyphrases"])
@pytest.mark.parametrize("options", [{}, {"top": 2}, {"top": 3, "explain": True}])
def test_results_equal_the_librarys(client, folder, job, options):
    model = tagfolk.load(folder / "models" / f"{job}.tagfolk")
    for posts in (POSTS, POSTS * 20):
        reply = client.post(f"/api/{job}", json={"posts": posts, **options})
        assert reply.json() == {"results": model.predict(posts, **options).to_dicts()}


def test_concurrent_requests_each_get_their_own_result(client):
    bodies = [{"posts": [{**POSTS[n % 3], "id": n}], "top": 1 + n % 2} for n in range(48)]
    with client, ThreadPoolExecutor(16) as pool:
        alone = [client.post("/api/tags", json=body).json() for body in bodies]
        together = list(pool.map(lambda body: client.post("/api/tags", json=body).json(), bodies))
    assert together == alone
    assert [reply["results"][0]["id"] for reply in alone] == [str(n) for n in range(48)]


def test_requests_that_wait_together_share_a_call_and_a_failure_spares_the_rest():
    calls, release = [], threading.Event()

    def work(items, options):
        release.wait()
        calls.append(items)
        return [{"share": item / options} for item in items]

    async def ask():
        batcher = Batcher(work)
        asked = [([1], 1), ([2], 0), ([3, 4], 1), ([5], 1)]
        tasks = [asyncio.create_task(batcher.submit(*request)) for request in asked]
        await asyncio.sleep(0)
        tasks[0].cancel()
        release.set()
        return await asyncio.gather(*tasks[1:], return_exceptions=True)

    failed, pair, single = asyncio.run(ask())
    assert calls == [[1, 3, 4, 5], [2]]
    assert isinstance(failed, ZeroDivisionError)
    assert (pair, single) == ([{"share": 3}, {"share": 4}], [{"share": 5}])


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("{}", "posts: Field required"),
        ('{"posts": [{"text": "x"}]}', "posts.0: a post needs a title or a body"),
        ('{"posts": [{"title": "x"}], "top": 0}', "top: "),
        ('{"posts": [{"title": "\\ud800"}]}', "posts.0.title: "),
        ('{"posts": [', "not JSON at character 11"),
        ("[" * 100_000, "parsing the body"),
    ],
    ids=range(6),
)
def test_bad_input_is_explained(client, body, said):
    reply = client.post("/api/tags", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code in (400, 422)
    assert reply.headers["content-type"] == "application/problem+json"
    assert said in reply.json()["detail"]


def test_batches_are_limited(client):
    assert client.post("/api/tags", json={"posts": []}).json() == {"results": []}
    posts = [{"title": "x", "tags": ["y"]}] * (MAX_POSTS + 1)
    for path in ("/api/tags", "/api/keyphrases", "/api/feedback"):
        reply = client.post(path, json={"posts": posts})
        assert (reply.status_code, "10,000" in reply.json()["detail"]) == (413, True)


def test_a_member_is_their_row(client, profile):
    row = profile.members.row(profile.members["user"].index_of("m003"), named=True)
    assert client.get("/api/members/m003").json() == row
    assert client.get("/api/members/m003?explain=true").json()["reasons"]
    assert client.get("/api/members/nobody").status_code == 404


def test_experts_equal_the_librarys(client, profile):
    reply = client.get("/api/experts?tag=roses&tag=月季&top=4")
    assert reply.json()["results"] == profile.experts(["roses", "月季"], top=4).to_dicts()
    assert client.get("/api/experts?tag=unheard-of").status_code == 404
    assert client.get("/api/experts").status_code == 422


def test_model_files_are_served_without_a_profile(open_client, folder):
    client = open_client(folder / "models" / "tags.tagfolk")
    for path in ("/api/tags", "/api/keyphrases"):
        assert client.post(path, json={"posts": POSTS}).status_code == 200
    assert "serve a profile" in client.get("/api/members/m003").json()["detail"]
    assert client.post("/api/feedback", json={"title": "x", "tags": ["y"]}).status_code == 200
    assert (folder / "models" / "tags.tagfolk.feedback.sqlite").exists()

    client = open_client("builtin:keyphrases")
    assert client.post("/api/tags", json={"posts": POSTS}).status_code == 404
    assert client.get("/v1/projects").json() == {"projects": []}
    assert "<mark" in client.post("/", data={"body": "Sourdough starter"}).text


def test_what_cannot_be_served_is_refused(open_client, folder, tmp_path):
    with pytest.raises(tagfolk.InputError, match="no such profile or model"):
        open_client(tmp_path / "absent")
    with pytest.raises(tagfolk.InputError, match="not a profile"):
        open_client(tmp_path)
    with pytest.raises(tagfolk.UsageError, match="needs its community"):
        open_client(folder / "models" / "growth.tagfolk")


def test_every_call_is_in_the_reference(client):
    page = client.get("/docs").text
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/api/tags", "/api/feedback", "/v1/projects/{project_id}/suggest"} <= paths.keys()
    assert all(f"<code>{path}</code>" in page for path in paths)
    assert "posts[].title" in page
