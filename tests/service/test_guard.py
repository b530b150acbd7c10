"""All of these run in process: no request leaves it."""

import pytest

from tagfolk import UsageError
from tagfolk.service import serve
from tagfolk.service.guard import MAX_BODY_BYTES
from tagfolk.service.settings import Settings

FEEDBACK = {"title": "Roses", "tags": ["roses"]}
PRIVATE = ["/", "/members", "/api/members/m003", "/v1/projects", "/export/members.csv", "/docs"]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_any_other_address_needs_a_token(host, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(UsageError, match="TAGFOLK_TOKEN"):
        serve(["builtin:keyphrases"], host=host)
    monkeypatch.setenv("TAGFOLK_TOKEN", "sesame")
    assert Settings(host).token == "sesame"
    assert "sesame" not in repr(Settings(host))


def test_a_token_guards_pages_and_calls(open_client):
    client = open_client(token="sesame")
    for path in PRIVATE:
        for wrong in ("", "Bearer", "Bearer sesam", "Basic !", "Basic c2VzYW1l", b"Bearer \xff"):
            assert client.get(path, headers={"Authorization": wrong}).status_code == 401
        assert client.get(path, headers={"Authorization": "Bearer sesame"}).status_code == 200
        assert client.get(path, auth=("a", "sesame"), headers={"Host": "tags.example"}).is_success
    assert client.post("/api/feedback", json=FEEDBACK).status_code == 401
    assert client.get("/healthz").status_code == 200


def test_without_a_token_only_this_machines_names_are_answered(client):
    for host in ("localhost:8000", "LOCALHOST", "127.0.0.1", "[::1]:8000"):
        assert client.get("/members", headers={"Host": host}).status_code == 200
    for host in ("rebound.example:8000", "127.0.0.1.example", "localhost.example", "[", ""):
        assert client.get("/members", headers={"Host": host}).status_code == 403
    assert client.get("/members", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_site_can_neither_read_nor_write(client, headers):
    assert client.post("/api/feedback", json=FEEDBACK, headers=headers).status_code == 403
    assert {client.get(path, headers=headers).status_code for path in PRIVATE} == {403}
    assert client.engine.store.lessons().is_empty()


def test_a_link_from_another_site_opens_but_its_form_does_not(client):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    page = client.get("/members", headers=headers)
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert client.post("/review", headers=headers).status_code == 403
    own = {"Origin": "http://127.0.0.1:8000"}
    assert client.post("/api/feedback", json=FEEDBACK, headers=own).status_code == 200


@pytest.mark.parametrize("path", ["/api/tags", "/v1/projects/tags/learn"])
def test_a_large_body_is_refused_with_or_without_a_length(client, path):
    body = b" " * (MAX_BODY_BYTES + 1)
    for content in (body, iter([body])):
        reply = client.post(path, content=content, headers={"Content-Type": "application/json"})
        assert (reply.status_code, "16 MiB" in reply.json()["detail"]) == (413, True)
