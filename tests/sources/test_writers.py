import csv

import openpyxl
import polars as pl
import pytest

from tagfolk import OutputError, UsageError, sources
from tagfolk.community import Community
from tagfolk.storage.submissions import write_kaggle_submission
from tagfolk.storage.tables import write_community, write_table

FORMULAS = ["=1+1", "+1", "-1+A1", "@SUM(A1)", "'=quoted", "\t=1", "{=A1}", "<r>a & b</r>"]
ENDINGS = [".parquet", ".csv", ".tsv", ".jsonl", ".xlsx"]


def test_a_spreadsheet_runs_no_text_as_a_formula(tmp_path):
    table = pl.DataFrame({"body": FORMULAS, "score": -0.5})
    write_table(table, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert not any(row["body"][0] in "=+-@\t" for row in rows)
    assert rows[0]["score"] == "-0.5"
    write_table(table, tmp_path / "a.xlsx")
    cells = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows(min_row=2))
    assert [(text.data_type, text.value) for text, _ in cells] == [("s", f) for f in FORMULAS]
    assert cells[0][1].value == -0.5


@pytest.mark.parametrize("ending", ENDINGS)
def test_batches_read_back_the_same(tmp_path, ending):
    table = pl.DataFrame({"body": FORMULAS}).with_columns(tags=pl.concat_list(pl.lit("a, b")))
    write_table(iter([table[:0], table[:3], table[3:]]), tmp_path / f"a{ending}")
    assert sources.read(tmp_path / f"a{ending}").posts["body", "tags"].equals(table)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failed_write_leaves_the_earlier_file(write, tmp_path, ending):
    def batches():
        yield pl.DataFrame({"id": ["1"]})
        raise KeyboardInterrupt

    path = write(f"a{ending}", "earlier")
    with pytest.raises(KeyboardInterrupt):
        write_table(batches(), path)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


def test_what_cannot_be_written(tmp_path):
    with pytest.raises(OutputError, match=r"body in row 3 is longer"):
        write_table(pl.DataFrame({"body": ["a", "x" * 40_000]}), tmp_path / "a.xlsx")
    with pytest.raises(UsageError, match="parquet"):
        write_table(pl.DataFrame(), tmp_path / "a.doc")
    assert not list(tmp_path.iterdir())


def test_a_community_without_posts(tmp_path):
    events = pl.DataFrame({"user": ["a"], "kind": ["buy"]})
    write_community(Community(events=events), tmp_path)
    assert sources.read(tmp_path).events["user", "kind"].equals(events)


def test_a_kaggle_submission(tmp_path):
    table = pl.DataFrame({"id": ["7", "3", "a,b"], "tags": [["rust", "cargo"], [], ["x y"]]})
    write_kaggle_submission([table[:1], table[1:]], tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == 'Id,Tags\n7,"rust cargo"\n3,""\n"a,b","x-y"\n'
