"""Damaged input is read or refused in one line, and never causes another error."""

import csv
import io
import json
import random
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagfolk import TagfolkError, sources
from tagfolk.sources.csv_dialect import Dialect

POST = {"post_number": 1, "user_id": 1, "cooked": "a", "created_at": "2020-01-01T00:00:00Z"}
ITEM = {"question_id": 1, "title": "a", "owner": {"user_id": 1}, "answers": [{"answer_id": 2}]}
SAMPLES = {
    "a.csv": 'id,title,tags,date\n1,"a ""b""",<a><b>,3/14/20 1:02 PM\n2,茶,[\'a\'],2020-01-01',
    "log.tsv": "user\tkind\ttime\tvalue\n1\tbuy\t1584198540\t1,234.5\n",
    "a.jsonl": '{"id": 1, "title": "a", "tags": ["a"]}\n{"id": 2, "body": "b", "tags": "a b"}\n',
    "topic.json": json.dumps({"id": 1, "tags": ["a"], "post_stream": {"posts": [POST]}}),
    "api.json": json.dumps({"quota_max": 1, "items": [ITEM]}),
    "Posts.xml": '<posts><row Id="1" PostTypeId="1" Body="a&#xA;&amp;" Tags="|a|" /></posts>',
    "a.txt": "__label__a __label__b text\nmore __label__a\n",
    "annif.tsv": "text\t<http://example.org/a>\n",
    "a.md": "---\ntitle: a\ndate: 2020-01-01\ntags: [a, b]\n---\n# Text\n",
    "2_Post.txt": "U1\x01D1\x012015-02-05 18:05:49.0\nU2\x01D2\x0120150205 18:05:49\n",
}
SPLINTERS = [
    *(bytes([byte]) for byte in b"\"',\n\r\t\\\0\xff\xc3[]{}<>&:|\x01"),
    *(b"null", b"[]", b"&#x0E;", b"\\ud800", b"9" * 20, b""),
]


@pytest.mark.parametrize("name", SAMPLES)
def test_mutations(write, name):
    chance, read = random.Random(name), 0
    for _ in range(60):
        data = bytearray(SAMPLES[name].encode())
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 4])] = chance.choice(SPLINTERS)
        try:
            sources.read(write(name, bytes(data)), account=sources.Account()).events.rows()
            read += 1
        except TagfolkError as error:
            assert name in str(error) and "\n" not in str(error)
    assert read


@settings(max_examples=300)
@given(st.text('a,"\n', max_size=12))
def test_whole_rows_are_those_that_a_strict_parser_accepts(text):
    def is_whole(part):
        try:
            list(csv.reader(io.StringIO(part, newline=""), strict=True))
        except csv.Error:
            return False
        return part == "" or part.endswith("\n")

    expected = max(end for end in range(len(text) + 1) if is_whole(text[:end]))
    assert Dialect(",").end_of_rows(text.encode()) == expected
    with patch.object(Dialect, "_standard_end", return_value=0):
        assert Dialect(",").end_of_rows(text.encode()) == expected


@pytest.mark.parametrize("key", ["bo\\ud800dy", "da\\u0000te"])
def test_a_key_with_a_broken_character(write, key):
    path = write("a.jsonl", f'{{"title": "a"}}\n{{"title": "b", "{key}": "2020-01-01"}}\n')
    assert sources.read(path).post_count == 2
