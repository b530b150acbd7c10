import pytest
import requests
from annif_client import AnnifClient

import tagfolk

TEXT = "Aphids cover my tomatoes, and the leaves curl."
SUGGEST = "/v1/projects/tags/suggest"


def test_the_real_client_reads(client, listen, folder):
    annif = AnnifClient(f"{listen(client.app)}/v1/")
    assert annif.api_info["version"] == tagfolk.__version__
    (project,) = annif.projects
    assert project == annif.get_project("tags")
    assert {"project_id", "name", "language", "backend"} <= project.keys()
    assert project["metadata_fields"] == ["title", "author"]

    expected = tagfolk.load(folder / "models" / "tags.tagfolk").predict([TEXT], top=10)
    results = annif.suggest("tags", TEXT)
    assert [result["label"] for result in results] == expected["tags"][0].to_list()
    assert [result["score"] for result in results] == expected["scores"][0].to_list()
    assert len({result["uri"] for result in results} - {""}) == 10
    assert annif.suggest("tags", TEXT, limit=2) == results[:2]
    assert annif.suggest("tags", TEXT, threshold=0.5) == [r for r in results if r["score"] >= 0.5]
    assert annif.suggest("tags", TEXT, limit=0) == annif.suggest("tags", "") == []
    assert len(annif.suggest("tags", TEXT, limit=2**31)) == project["vocab"]["size"]

    documents = [{"text": TEXT, "document_id": "a"}, {"text": "月季怎么修剪"}]
    first, second = annif.suggest_batch("tags", documents, limit=3)
    assert first == {"document_id": "a", "results": results[:3]}
    assert second["document_id"] is None
    assert "月季" in [result["label"] for result in second["results"]]

    with pytest.raises(ValueError, match="Project 'other' not found"):
        annif.suggest("other", TEXT)
    with pytest.raises(requests.HTTPError, match="403"):
        annif.learn("tags", [{"text": TEXT, "subjects": [{"uri": "urn:x", "label": "x"}]}])
    assert client.engine.store.lessons().is_empty()


def test_the_real_client_teaches_with_a_token(open_client, listen, wait_until):
    client = open_client(allow_learn=True, token="sesame")
    annif = AnnifClient(listen(client.app).replace("//", "//any:sesame@") + "/v1/")
    known = annif.suggest("tags", "月季怎么修剪", limit=1)[0]
    subjects = [{"uri": known["uri"]}, {"uri": "http://example.org/1", "label": "bonsai"}]
    documents = [{"text": "Wiring a juniper bonsai", "subjects": subjects}, {"text": "Unlabelled"}]
    assert annif.learn("tags", documents).status_code == 204
    assert client.engine.store.lessons()["tags"].to_list() == [[known["label"], "bonsai"]]
    wait_until(lambda: "bonsai" in client.engine.served.models["tags"].tags_)


def test_a_subject_is_known_by_its_uri_before_its_label(open_client, tmp_path):
    fox = "http://example.org/fox"
    tagfolk.Tagger().fit([{"title": "A red fox", "tags": [fox]}]).save(tmp_path / "tags.tagfolk")
    client = open_client(tmp_path / "tags.tagfolk", allow_learn=True)
    documents = [{"text": "Foxes at night", "subjects": [{"uri": fox, "label": "Vulpes vulpes"}]}]
    assert client.post("/v1/projects/tags/learn", json=documents).status_code == 204
    assert client.engine.store.lessons()["tags"].to_list() == [[fox]]


def test_errors_are_annifs(client):
    batch = f"{SUGGEST}-batch"
    for status, reply in [
        (400, client.post(SUGGEST, data={"limit": 3})),
        (400, client.post(SUGGEST, data={"text": TEXT, "limit": -1})),
        (400, client.post(SUGGEST, data={"text": TEXT, "threshold": 1.5})),
        (400, client.post(SUGGEST, data={"text": TEXT, "language": "fi"})),
        (400, client.post(batch, json={"documents": [{"text": TEXT}] * 33})),
        (400, client.post(batch, json={"documents": [{}]})),
        (400, client.post(f"{batch}?limit=x", json={"documents": []})),
        (403, client.post("/v1/projects/tags/learn", json=[])),
        (404, client.post("/v1/projects/other/learn", json=[])),
        (413, client.post("/v1/projects/tags/learn", json=[{}] * 10_001)),
        (404, client.get("/v1/projects/other")),
    ]:
        assert reply.status_code == reply.json()["status"] == status
        assert reply.headers["content-type"] == "application/problem+json"
        assert reply.json().keys() == {"type", "title", "status", "detail"}


def test_a_long_text_is_read(client):
    assert client.post(SUGGEST, data={"text": "月季怎么修剪。" * 30_000}).json()["results"]
