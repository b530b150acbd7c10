import json
import shutil

import pytest

import tagfolk


@pytest.fixture(scope="module")
def small():
    return tagfolk.profile(["Pruning climbing roses"])


@pytest.fixture
def garden(example_profile, tmp_path):
    return shutil.copytree(example_profile, tmp_path / "garden")


def test_a_new_run_keeps_what_it_did_not_write(small, garden):
    theirs = ["notes.txt", "models/mine.tagfolk", "talks/2025/summary.json"]
    (garden / "talks" / "2025").mkdir(parents=True)
    for name in theirs:
        (garden / name).write_text(name)
    for _ in range(2):
        small.save(garden)
    assert [(garden / name).read_text() for name in theirs] == theirs
    assert not (garden / "models" / "growth.tagfolk").exists()
    assert list(garden.parent.iterdir()) == [garden]


def test_feedback_written_through_an_open_store_is_kept(small, garden):
    store = garden / "feedback.sqlite"
    store.write_text("before ")
    same_file = garden.parent / "held"
    same_file.hardlink_to(store)
    small.save(garden)
    assert store.samefile(same_file)


@pytest.mark.parametrize("summary", [None, "{}", "[]", '{"jobs": {}}', "not JSON"])
def test_a_folder_that_is_not_a_profile_is_left_alone(small, tmp_path, summary):
    (tmp_path / "report.html").write_text("mine")
    if summary:
        (tmp_path / "summary.json").write_text(summary)
    with pytest.raises(tagfolk.OutputError, match="not a profile"):
        small.save(tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_later_format_is_neither_read_nor_replaced(small, garden):
    summary = json.loads((garden / "summary.json").read_bytes())
    (garden / "summary.json").write_text(json.dumps({**summary, "format_version": 99}))
    for use in (tagfolk.Profile.open, small.save):
        with pytest.raises(tagfolk.InputError, match=r"version 99.*version 1"):
            use(garden)


def test_a_damaged_table_is_reported(garden):
    (garden / "members.parquet").write_text("damaged")
    with pytest.raises(tagfolk.InputError, match="damaged"):
        tagfolk.Profile.open(garden)
