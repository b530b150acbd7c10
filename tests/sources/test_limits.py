import gzip
import zipfile
from unittest.mock import patch

import py7zr
import pytest
import xlsxwriter

from tagfolk import InputError, sources
from tagfolk.sources import limits


def test_a_post_past_the_limit(write, refusal):
    huge = "x" * (limits.POST_BYTES + 1)
    assert "row 3: the post is past the limit of 16 MB" in refusal(
        write("a.csv", f"body\na\n{huge}")
    )
    with pytest.raises(InputError, match="limit"):
        sources.as_community([huge])


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.csv", 'id,body\n1,"'), ("a.jsonl", '{"body": "'), ("Posts.xml", "<a b='")],
)
def test_an_endless_row(write, refusal, monkeypatch, small_chunks, name, start):
    monkeypatch.setattr(limits, "ROW_BYTES", 1000)
    assert "past the limit" in refusal(write(name, start + "x" * 5000))


@pytest.mark.parametrize("depth", [limits.JSON_DEPTH, 100_000])
def test_json_nesting(write, refusal, depth):
    text = '{"body": "a"}\n{"body": "b", "more": ' + "[" * depth + "]" * depth + "}"
    assert "line 2: JSON nests past the limit of 100" in refusal(write("a.jsonl", text))


def test_archive_expansion(tmp_path, write, refusal, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1 << 20)
    text = "body\n" + "a\n" * 1_000_000
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", text)
    with py7zr.SevenZipFile(tmp_path / "a.7z", "w") as archive:
        archive.writestr(text, "a.csv")
    write("a.csv.gz", gzip.compress(text.encode()))
    for name in ("a.zip", "a.7z", "a.csv.gz"):
        assert "over 200 times its size" in refusal(tmp_path / name)


def test_an_archive_writes_nothing(tmp_path, monkeypatch):
    (folder := tmp_path / "inner").mkdir()
    monkeypatch.chdir(folder)
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("../escaped.csv", "id,title\n1,a\n")
        archive.writestr(f"{tmp_path}/absolute.csv", "id,title\n2,b\n")
    assert sources.read("a.zip").post_count == 2
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "inner"]


@pytest.mark.parametrize("words", [1, 100_000])
def test_tables_in_a_solid_archive_cost_one_pass(tmp_path, words):
    with py7zr.SevenZipFile(tmp_path / "a.7z", "w") as archive:
        for number in range(5):
            archive.writestr(f"id,body\n{number},{'tea ' * words}\n", f"part{number}.csv")
    extract = py7zr.SevenZipFile.extract
    with patch.object(py7zr.SevenZipFile, "extract", autospec=True, side_effect=extract) as passes:
        bodies = sources.read(tmp_path / "a.7z").posts["body"]
    assert bodies.to_list() == ["tea " * words] * 5 and passes.call_count == 1


def test_front_matter_aliases_do_not_multiply(write, refusal):
    levels = "".join(f"l{n}: &l{n} [*l{n - 1}, *l{n - 1}]\n" for n in range(1, 60))
    assert "front matter" in refusal(write("a.md", f"---\nl0: &l0 [a]\n{levels}tags: *l59\n---\nx"))


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path, refusal):
    for name, cell in (("filled.xlsx", "x"), ("formatted.xlsx", None)):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["title", "Tea"])
            sheet.write("XFD1048576", cell, book.add_format({"bold": True}))
    assert "reaches XFD1048576" in refusal(tmp_path / "filled.xlsx")
    assert sources.read(tmp_path / "formatted.xlsx").post_count == 1
