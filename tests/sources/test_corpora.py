import json
from datetime import UTC, datetime

import pytest

from tagfolk import sources

A, B = "http://example.org/a", "http://example.org/b"
CORPORA = {
    "corpus.tsv": f'"Tea" for two\t<{A}> {B}\nMilk\t<{B}>\n',
    "corpus.csv": f'document_id,text,subject_uris\n1,"""Tea"" for two",<{A}> {B}\n2,Milk,{B}\n',
    "corpus.jsonl": json.dumps({"text": '"Tea" for two', "subjects": [{"uri": A}, {"uri": B}]})
    + "\n"
    + json.dumps({"metadata": {"text": "Milk"}, "subjects": [{"uri": B}]}),
}
VOCABULARIES = {
    "terms.tsv": f"<{A}>\tgreen tea\t1.2\n<{B}>\tmilk\n",
    "terms.csv": f"uri,label_fi,label_en\n{A},tee,green tea\n{B},milk,\nhttp://example.org/c,,\n",
    "terms.ttl": "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .\n"
    f'<{A}> skos:prefLabel "Tee"@de, "green tea"@en .\n<{B}> skos:prefLabel "milk" .',
}


def texts_and_tags(*given):
    return sources.read(*given).posts["body", "tags"].rows()


def test_fasttext(write):
    text = "__label__null __label__1.10 How, then?\n\nLast __label__茶 too\nNo label\n"
    assert texts_and_tags(write("cooking.train", text)) == [
        ("How, then?", ["null", "1.10"]),
        ("Last too", ["茶"]),
        ("No label", []),
    ]


@pytest.mark.parametrize("name", CORPORA)
def test_annif_corpora(write, name):
    assert texts_and_tags(write(name, CORPORA[name])) == [('"Tea" for two', [A, B]), ("Milk", [B])]


@pytest.mark.parametrize("name", VOCABULARIES)
@pytest.mark.parametrize("corpus", CORPORA)
def test_a_vocabulary_gives_the_labels(write, refusal, corpus, name):
    vocabulary = write(name, VOCABULARIES[name])
    rows = texts_and_tags(write(corpus, CORPORA[corpus]), vocabulary)
    assert [tags for _, tags in rows] == [["green tea", "milk"], ["milk"]]
    assert "only a vocabulary" in refusal(vocabulary)


def test_an_annif_line_with_more_than_uris(write, refusal):
    assert "line 2" in refusal(write("corpus.tsv", f"Tea\t<{A}>\nA\ttab\t<{B}>\n"))


def test_annif_folders(write):
    write("texts/a.txt", "Tea")
    write("texts/a.tsv", f"<{A}>\tgreen tea\n<{B}>\tmilk\n")
    write("texts/b.key", "black tea\n")
    folder = write("texts/b.txt", "More").parent
    assert texts_and_tags(folder) == [("Tea", ["green tea", "milk"]), ("More", ["black tea"])]
    write("json/a.json", json.dumps({"text": "Tea", "subjects": [{"label": "green tea"}]}))
    folder = write("json/b.json", json.dumps({"text": "More", "subjects": []})).parent
    assert texts_and_tags(folder) == [("Tea", ["green tea"]), ("More", [])]


def test_a_folder_of_markdown(write, tmp_path):
    front = (
        "---\r\nTitle: 茶\r\ndate: 2020-03-04 08:00:00 +0800\r\ntags: [1.10, no, null]\r\n---\r\n"
    )
    write("2020/a.md", front + "正文\r\n", "gbk")
    write("2021-05-06-b.markdown", "# Heading\n\nText\n\n---\n\nMore")
    write("c.md", '+++\ntitle = "T"\nauthor = "ann"\nkeywords = ["green tea"]\n+++\nBody')
    write("d.txt", "---\nJust a rule\n---\nPlain")
    write("README.md", "About this folder")
    write("package.json", "{}")
    write(".git/notes.txt", "Not a post")
    days = [datetime(2020, 3, 4, tzinfo=UTC), datetime(2021, 5, 6, tzinfo=UTC)]
    assert sources.read(tmp_path).posts.drop("parent").rows() == [
        ("2020/a.md", None, days[0], "茶", "正文", ["1.10", "no", "null"], []),
        ("2021-05-06-b.markdown", None, days[1], "Heading", "Text\n\n---\n\nMore", [], []),
        ("c.md", "ann", None, "T", "Body", [], ["green tea"]),
        ("d.txt", None, None, None, "---\nJust a rule\n---\nPlain", [], []),
    ]


def test_a_fault_in_a_folder_names_its_file(write, refusal, tmp_path):
    write("a.md", "---\ndate: 2020-01-01\n---\nText")
    write("b.md", "---\ndate: soon\n---\nText")
    assert "b.md: 'soon'" in refusal(tmp_path)
    write("b.md", "---\ntitle: a\ntags: [a\n---\nText")
    assert "b.md, line" in refusal(tmp_path)


def test_plain_text(write):
    assert (
        sources.read_text(write("a.txt", "我想用Python训练推荐系统", "gbk"))
        == "我想用Python训练推荐系统"
    )


def test_an_api_reply_with_answers_and_comments(write):
    def by(user, **fields):
        owner = {"user_id": user, "display_name": "O&#39;Neil"}
        return {"owner": owner, "creation_date": 1600000000, **fields}

    answer = by(2, answer_id=11, body="<p>&lt;</p>", comments=[by(1, comment_id=5)])
    item = by(1, question_id=10, title="&quot;a&quot; &amp; b", tags=["r"], answers=[answer])
    community = sources.read(write("a.json", json.dumps({"items": [item], "has_more": False})))
    assert community.posts["id", "parent", "title", "body"].rows() == [
        ("10", None, '"a" & b', None),
        ("11", "10", None, "<p>&lt;</p>"),
    ]
    assert community.events["user", "kind", "post", "other"].row(-1) == ("1", "comment", "11", "2")
    assert ("1", "O'Neil") in community.names.rows()


def test_a_saved_api_error(write, refusal):
    reply = {"error_id": 502, "error_name": "throttle_violation", "error_message": "too many"}
    assert "too many" in refusal(write("a.json", json.dumps(reply)))
