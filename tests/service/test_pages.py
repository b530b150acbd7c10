import csv
import io
from urllib.parse import quote

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

import tagfolk
from tagfolk.service.highlight import excerpt, highlight


def page(client, path, **params):
    reply = client.get(path, params=params or None, headers={"Accept": "text/html"})
    assert reply.status_code == 200, path
    return html.fromstring(reply.text)


def names(document):
    return [link.text_content() for link in document.xpath("//tbody//a[@class='name']")]


def test_users_text_stays_text_and_nothing_comes_from_elsewhere(client, markup):
    odd = {"members": f"a/b?{markup}", "tags": f"c#/{markup}"}
    paths = ["/members", "/tags", "/review", f"/members?q={quote(markup)}"]
    paths += [f"/{kind}/{quote(name, safe='')}" for kind, name in odd.items()]
    replies = [client.get(path) for path in paths]
    replies.append(client.post("/", data={"title": markup, "body": f"</textarea>{markup}"}))
    replies.append(client.get(f"/members/{quote(markup)}", headers={"Accept": "text/html"}))
    for reply in replies:
        document = html.fromstring(reply.text)
        assert "alert(1)" in reply.text, reply.url
        assert not document.xpath("//script[not(@src)] | //*[@onerror] | //*[@style]")
        assert all(link.startswith(("/", "?", "#")) for link in document.xpath("//@src | //@href"))


def test_members_are_searched_sorted_filtered_and_paged(client, profile):
    assert len(names(page(client, "/members", q="ＡＬＥＲＴ a/b"))) == 1
    assert "Nobody matches" in page(client, "/members", q="qzxv").text_content()

    named = profile.with_names(profile.members)
    hopeful = named.sort("expected", descending=True, maintain_order=True)["name"]
    assert names(page(client, "/members", sort="-expected", page=2)) == hopeful[50:100].to_list()
    assert names(page(client, "/members", sort="-expected", page=999))[-1] == hopeful[-1]

    wanted = named.filter(pl.col("interests").list.contains("roses"), pl.col("p_active") >= 0.5)
    query = {"interest": " Roses", "outlook": "staying"}
    assert sorted(names(page(client, "/members", **query))) == sorted(wanted["name"]) != []
    exported = client.get("/export/members.csv", params=query).content
    assert sorted(pl.read_csv(exported)["user"]) == sorted(wanted["user"])
    assert client.get("/members?sort=body").status_code == 422


def test_a_member_of_whom_nothing_is_known_is_shown_no_interests(client, profile):
    assert client.get("/api/members/m001").json()["interests"]
    assert not page(client, "/members", q="m001").xpath("//tbody//*[@class='chip']")
    assert "Nothing is known" in page(client, "/members/m001").text_content()


def test_an_exported_name_is_not_a_formula(client):
    rows = list(csv.DictReader(io.StringIO(client.get("/export/members.csv").text)))
    assert any("=Toy" in row["name"] for row in rows)
    assert not any(row["name"].startswith("=") for row in rows)
    assert client.get("/export/members.xlsx").content.startswith(b"PK")


def test_a_members_page_has_every_part(client, profile):
    document = page(client, "/members/m003")
    member = client.get("/api/members/m003?explain=true").json()
    assert document.xpath("//*[@id='interests']//a//text()") == member["interests"]
    assert all(reason in document.text_content() for reason in member["reasons"])
    assert document.xpath("//*[@id='activity']//rect[@class='band']")
    assert document.xpath("//*[@id='keyphrases']//*[@class='chip']")
    similar = profile.similar("m003", top=6)["name"].to_list()
    assert document.xpath("//*[@id='similar']//a//text()") == similar


def test_a_tags_page_has_every_part(client, profile):
    document = page(client, "/tags/roses")
    tagged = profile.community.outline.filter(pl.col("tags").list.contains("roses"))
    assert document.xpath("//*[@id='trend']//b/text()")[0] == str(tagged.height)
    assert document.xpath("//*[@id='trend']//svg//rect")
    experts = profile.experts("roses", top=8)["name"].to_list()
    assert document.xpath("//*[@id='experts']//a//text()") == experts
    assert "pruning" in document.xpath("//*[@id='related']//a//text()")
    assert "Right when suggested" in document.get_element_by_id("quality").text_content()
    assert client.get("/tags/unheard-of").status_code == 404


@pytest.mark.parametrize("kept", ["events", "texts"])
def test_pages_work_when_jobs_were_skipped(open_client, profile, tmp_path, kept):
    if kept == "events":
        community = tagfolk.Community(events=profile.community.events)
    else:
        community = tagfolk.Community(profile.community.posts.head(60).select("author", "body"))
    tagfolk.profile(community, n_jobs=1).save(tmp_path / "partial")
    client = open_client(tmp_path / "partial")
    for path in ("/", "/members", "/members/m003", "/review", "/docs"):
        page(client, path)
    assert "has no tags" in page(client, "/tags").text_content()
    assert "Keyphrases" in client.post("/", data={"title": "Pruning roses"}).text


def test_highlights_are_whole_words_in_any_script():
    pieces = highlight("C++ cats, cat 月季花", {"a": ["c++", "cat"], "b": ["月季", "cat"]})
    marked = [(text, owners) for text, owners in pieces if owners]
    assert marked == [("C++", ("a",)), ("cat", ("a", "b")), ("月季", ("b",))]


@given(st.text(), st.dictionaries(st.text(), st.lists(st.text(max_size=3))))
def test_highlighting_keeps_the_text(text, words):
    assert "".join(piece.text for piece in highlight(text, words)) == text


def test_an_excerpt_drops_html_but_not_code():
    assert excerpt("<p>Fish &amp; chips</p>") == "Fish & chips"
    assert excerpt("Use vector<int> here") == "Use vector<int> here"
