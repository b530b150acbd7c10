"""Ordinary tables that could pass for something else."""

import json
from datetime import UTC, datetime
from unittest import mock

import polars as pl
import pytest

from tagfolk import InputError, sources


@pytest.fixture
def posts(write, account):
    def read(text, name="a.csv", **options):
        return sources.read(write(name, text), account=account, **options).posts

    return read


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ('title,tags\na,"html,date,time,text"\nb,c\n', ["a", "b"]),
        ('title,Thema\na,"html,date,time,text"\n', ["a"]),
        ('title,body\na,"My file:\nid,user,date,title,text\n1,2"\n', ["a"]),
        ("title\na\nquestion, text, body\n", ["a", "question, text, body"]),
        ('id,title,"Notes\n(internal)"\n1,a,b\n', ["a"]),
        ("id;title;Betrag, netto\n1;a;3,4\n", ["a"]),
        ('title\n"Why" is it so\n', ['"Why" is it so']),
    ],
)
def test_the_header_is_told_from_the_data(posts, text, titles):
    assert posts(text)["title"].to_list() == titles


def test_splitting_at_spaces_is_reported(posts, account):
    assert posts("title,tags\na,x\nb,y z\n")["tags"].to_list() == [["x"], ["y", "z"]]
    assert "row 3: 'y z'" in account.noted("split at spaces").example


def test_commas_that_first_appear_late_are_reported(posts, account, small_chunks):
    posts("title,tags\n" + "a,c++ .net\n" * 20 + 'b,"green tea,milk"\n')
    assert "row 22" in account.noted("repaired lists with commas").example


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        (["Is green tea bitter?,green tea", "b,tea"], ["green tea"]),
        (["a,Machine Learning", "b,Deep Learning", "c,Python"], ["Machine Learning"]),
        (["a,food and drink"], ["food and drink"]),
        (["Using python pandas,python pandas", "b,python", "c,pandas"], ["python", "pandas"]),
        (["a,php file-upload"] * 5, ["php", "file-upload"]),
        (["机器学习 入门,机器学习 入门", "b,爬虫 代理"], ["机器学习", "入门"]),
    ],
)
def test_a_tag_of_several_words_is_told_from_several_tags(posts, rows, first):
    assert posts("\n".join(["title,tags", *rows]))["tags"][0].to_list() == first


def test_words_that_always_come_together_are_ambiguous_but_on_kaggle(posts, write, refusal):
    rows = "".join(f"{number},a,b,rust cargo\n" for number in range(5))
    message = refusal(write("a.csv", "id,title,body,labels\n" + rows))
    assert "row 2: 'rust cargo' in column 'labels' could be one item or several" in message
    assert posts("Id,Title,Body,Tags\n" + rows)["tags"][0].to_list() == ["rust", "cargo"]
    ended = "id,title,body,labels\n" + rows.replace("rust cargo", "[rust cargo]")
    assert posts(ended)["tags"][0].to_list() == ["rust cargo"]


@pytest.mark.parametrize("end", ["", "\n"])
@pytest.mark.parametrize("before", [0, 40])
def test_stray_quotes_in_a_raw_tsv_join_no_rows(posts, small_chunks, before, end):
    titles = ["tea"] * before + ['"Why so', "b", 'A nail of 5"']
    text = "id\ttitle\n" + "\n".join(f"{n}\t{title}" for n, title in enumerate(titles, 1))
    assert posts(text + end, "a.tsv")["title"].to_list() == titles


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_quoted_tsv_keeps_its_line_breaks(posts, end):
    assert posts('id\ttitle\n1\t"a\nb"' + end, "a.tsv")["title"].to_list() == ["a\nb"]


@pytest.mark.parametrize("link", ["{}", '{{\r\n  ""id"": {},\r\n  ""title"": ""a""\r\n}}'])
def test_data_explorers_links_are_ids(posts, link):
    text = f'Post Link,User Link,Body\r\n"{link.format(371)}","{link.format(49)}","b"'
    assert posts(text)["id", "author"].rows() == [("371", "49")]


def test_one_tag_or_interest_a_cell_keeps_its_spaces(posts, write):
    assert posts("title,tag\na,green tea\n")["tags"].to_list() == [["green tea"]]
    labels = sources.read(write("b.csv", "user,interests\n1,green tea\n")).labels
    assert labels["labels"].to_list() == [["green tea"]]


def test_a_column_may_mix_separators(posts):
    assert (
        posts("title,tags\na,茶，水\nb,茶、水\nc,茶；水\n")["tags"].to_list() == [["茶", "水"]] * 3
    )
    tags = posts('title,tags\na,x;y\nb,"Li, Na;y"\n')["tags"]
    assert tags.to_list() == [["x", "y"], ["Li, Na", "y"]]


def test_null_is_a_tag_unless_the_table_writes_it_for_none(posts):
    assert posts("id,title,tags\n1,a,NULL\n2,b,\\N\n")["tags"].to_list() == [["NULL"], []]
    table = posts("id,parent,title,body,tags\n1,NULL,a,b,null\n2,1,NULL,c,NULL\n")
    assert table["title", "tags"].rows() == [("a", ["null"]), (None, [])]


@pytest.mark.parametrize("mark", ["0", "-1", "1"])
def test_a_first_post_is_no_reply(posts, mark):
    assert posts(f"id,parent,title\n1,{mark},a\n2,1,b\n")["parent"].to_list() == [None, "1"]


def test_a_post_numbered_zero_can_have_replies(posts):
    assert posts("id,parent,title\n0,,a\n1,0,b\n")["parent"].to_list() == [None, "0"]


def test_ids_with_a_decimal_comma(posts):
    assert posts("author;title\n10,0;a\n;b\n")["author"].to_list() == ["10", None]


def test_objects_in_parquet_and_in_memory(tmp_path):
    table = pl.DataFrame([{"title": "a", "tags": [{"id": 1, "name": "x"}], "user": {"id": 3}}])
    table.write_parquet(tmp_path / "a.parquet")
    for community in (sources.read(tmp_path / "a.parquet"), sources.as_community(table)):
        assert community.posts["author", "tags"].rows() == [("3", ["x"])]


def test_a_mongodb_export(posts, account):
    post = {"_id": {"$oid": "5f"}, "title": "a", "date": {"$date": "2020-01-02T00:00:00Z"}}
    table = posts(json.dumps(post | {"author": {"mail": "a@example.org"}}), "a.jsonl")
    assert table["id", "author", "created"].row(0) == ("5f", None, datetime(2020, 1, 2, tzinfo=UTC))
    assert "'author'" in account.noted("objects without an id").example


def test_reddits_deleted_authors_are_not_one_member(posts):
    table = posts("title,selftext,author\na,b,[deleted]\nc,d,ann\n")
    assert table["body", "author"].rows() == [("b", None), ("d", "ann")]


@pytest.mark.parametrize("header", ["user,kind,Date,Time", "user,title,Date,Time"])
def test_a_day_and_its_clock_in_two_columns(write, header):
    path = write("a.csv", f"{header}\n1,buy,14/03/2020,3:09 PM\n1,buy,15/03/2020,\n")
    assert sources.read(path).events["time"].to_list() == [
        datetime(2020, 3, 14, 15, 9, tzinfo=UTC),
        datetime(2020, 3, 15, tzinfo=UTC),
    ]


def test_a_line_break_without_quotes_is_refused(write, refusal):
    broken = write("t.csv", "id,body,tags\n1,line one\nline two,tea\n2,whole,milk\n")
    assert "row 2: seems to go on in the next row" in refusal(broken)


def test_a_wrong_date_order_does_not_become_year_first(write):
    path = write("t.csv", "title,date\na,14/03/20\nb,31/03/20\n")
    with mock.patch("tagfolk.sources.dates.datetime") as clock:
        clock.now.return_value.year = 2027
        with pytest.raises(InputError, match="row 3"):
            sources.read(path, day_first=False)


@pytest.mark.parametrize("header", ["Id,Title,Body,Tags", "id,title,body,tags"])
def test_kaggles_header_splits_at_spaces_until_many_cells_are_phrases(posts, header):
    assert posts(f"{header}\n1,a,I use python pandas,python pandas\n")["tags"][0].len() == 2
    rows = (f"{n},On tea{n} leaves,b,tea{n} leaves\n" for n in range(12))
    assert posts(f"{header}\n{''.join(rows)}")["tags"][0].to_list() == ["tea0 leaves"]
