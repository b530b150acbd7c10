import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tagfolk import InputError
from tagfolk.sources import as_community

RECORDS = [{"Id": 7, "Text": "Tea", "Tags": "<a><b>"}, {"Id": 7, "Text": None, "Tags": None}]


@pytest.mark.parametrize(
    "make", [list, iter, pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.Table.from_pylist]
)
def test_tables_are_cleaned_and_keep_every_row(make):
    rows = as_community(make(RECORDS)).posts["id", "body", "tags"].rows()
    assert rows == [("7", "Tea", ["a", "b"]), ("7", None, [])]


@pytest.mark.parametrize("make", [list, tuple, np.array, pl.Series, pd.Series, pa.array])
def test_texts(make):
    posts = as_community(make(["Tea", "", "Tea"])).posts
    assert posts["id", "body"].rows() == [("1", "Tea"), ("2", ""), ("3", "Tea")]


def test_one_text_one_dict_and_nothing():
    assert as_community("Tea").posts["body"].to_list() == ["Tea"]
    assert as_community({"title": "Tea", "tags": ["a"]}).posts["tags"].to_list() == [["a"]]
    assert as_community({"title": ["Tea", "Milk"]}).post_count == 2
    assert as_community([]).post_count == 0


def test_pandas_gaps_index_and_mixed_objects():
    frame = pd.DataFrame(
        {
            "title": ["Tea", 1984],
            "author": [3, np.nan],
            "tags": [np.array(["a b"]), np.nan],
            "date": pd.to_datetime(["2020-01-01 08:00+08:00", None]),
        },
        index=pd.Index([10, 11], name="id"),
    )
    posts = as_community(frame).posts
    rows = posts["id", "author", "title", "tags"].rows()
    assert rows == [("10", "3", "Tea", ["a b"]), ("11", None, "1984", [])]
    assert posts["created"].dt.hour().to_list() == [0, None]


def test_tables_of_events_and_labels():
    events = pl.DataFrame({"user_id": [1], "action": ["buy"], "date": ["2020-01-02"]})
    assert as_community(events).events["user", "kind"].rows() == [("1", "buy")]
    assert as_community([{"user": "a", "growth": 0.5}]).labels.rows() == [("a", [], 0.5)]


def test_a_path_is_read_but_a_word_or_a_listed_string_is_text(write, monkeypatch):
    path = write("tea/posts.csv", "title\nFrom the file\n")
    monkeypatch.chdir(path.parent.parent)
    for given in (path, str(path), "./tea", "tea/"):
        assert as_community(given).posts["title"][0] == "From the file"
    assert as_community("tea").posts["body"][0] == "tea"
    assert as_community([str(path)]).posts["body"][0] == str(path)


@pytest.mark.parametrize(
    "data", [None, 3, [3], b"bytes", {"colour": "red"}, pl.DataFrame({"title": [[1]]}), {}]
)
def test_what_is_no_community(data):
    with pytest.raises(InputError):
        as_community(data)


def test_clean_input_loads_no_reader():
    program = (
        "import sys, polars as pl; from tagfolk.sources import as_community;"
        "as_community('a'); as_community([{'title': 'a', 'tags': ['b']}]);"
        "as_community(pl.DataFrame({'body': ['a'], 'split': ['test']}));"
        "assert not {'tagfolk.sources.tables', 'lxml', 'pandas', 'yaml'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
