import os
import shutil
import time
from pathlib import Path

import polars as pl
import pytest


def test_missing_and_empty_sources(run):
    run("profile", "nowhere.7z", "-o", "out").refused(1, "nowhere.7z")
    Path("empty.csv").touch()
    run("profile", "empty.csv", "-o", "out").refused(1, "empty.csv")
    Path("header.csv").write_text("title,tags\n")
    run("train", "tags", "header.csv", "-o", "out").refused(1)
    run("profile", "header.csv", "-o", "out").refused(1)
    assert sorted(path.name for path in Path().iterdir()) == ["empty.csv", "header.csv"]


def test_truncated_source(run, example_profile):
    whole = (example_profile / "community" / "posts.parquet").read_bytes()
    Path("cut.parquet").write_bytes(whole[: len(whole) // 2])
    run("profile", "cut.parquet", "-o", "out").refused(1, "cut.parquet")


def test_damaged_model(run, models, posts):
    Path("m").write_bytes(models["tags"].read_bytes()[:-9])
    run("predict", "m", posts).refused(1, "m: ", "damaged")


@pytest.mark.parametrize(
    ("job", "option", "value"),
    [("tags", "--horizon", 9), ("growth", "--encoder", "x"), ("keyphrases", "--count", "post=1")],
)
def test_training_option_of_another_job(run, posts, job, option, value):
    run("train", job, posts, "-o", "m", option, value).refused(2, option, job)
    run("evaluate", job, posts, option, value).refused(2, option, job)


@pytest.mark.parametrize(
    ("job", "option", "value"),
    [
        ("growth", "--top", 2),
        ("interests", "--since", "2020-01-01"),
        ("keyphrases", "--min-precision", 0.9),
        ("tags", "--exclude", "x"),
    ],
)
def test_predicting_option_of_another_job(run, models, posts, job, option, value):
    run("predict", models[job], posts, option, value).refused(2, option, job)


def test_bad_values(run, posts, models):
    run("train", "colours", posts, "-o", "m").refused(2, "colours")
    run("train", "growth", posts, "-o", "m", "--count", "post").refused(2, "KIND=WEIGHT")
    run("train", "growth", posts, "-o", "m", "--as-of", "soon").refused(2, "YYYY-MM-DD")
    run("predict", models["tags"], posts, "-o", "out.docx").refused(2, "out.docx")
    run("predict", models["growth"], posts, "--format", "kaggle", "-o", "s").refused(2, "kaggle")
    run("learn", models["growth"], posts).refused(2, "tag model")


def test_output_is_never_a_source(run, posts, models):
    before = posts.read_bytes()
    Path("alias.csv").symlink_to(posts)
    for output in (posts, "./mine.csv", "alias.csv"):
        run("predict", models["tags"], posts, "-o", output).refused(2, "would change")
        run("train", "tags", posts, "-o", output).refused(2, "would change")
    assert posts.read_bytes() == before


def test_output_is_never_a_part_or_the_whole_of_a_source(run, example_profile, models):
    shutil.copytree(example_profile, "p")
    run("profile", "p/community", "-o", "p").refused(2, "would change")
    run("predict", models["tags"], "p/community", "-o", "p/community/posts.csv").refused(2)
    Path("p/community/more.csv").write_text("title\nMulching roses\n")
    run("predict", models["tags"], "p/community", "-o", "p/community/more.csv").refused(2)
    run("experts", "p", "--tag", "roses", "-o", "p/members.parquet").refused(2)
    for _ in range(2):
        assert run("experts", "p", "--tag", "roses", "-o", "p/experts.csv").status == 0


@pytest.mark.parametrize("command", ["profile", "import"])
def test_a_foreign_folder_is_refused_before_the_source_is_read(run, command):
    Path("theirs").mkdir()
    pl.DataFrame({"mine": [1]}).write_parquet("theirs/posts.parquet")
    run(command, "nowhere.7z", "-o", "theirs").refused(1, "theirs", "left alone")
    assert pl.read_parquet("theirs/posts.parquet").columns == ["mine"]


def test_a_slip_that_would_exclude_nobody_is_refused(run, example_folder):
    user, name = pl.read_csv(example_folder / "names.csv").row(0)
    for typed in (name, f"@{name.lower()}", user.upper(), f"{user} ", f"m141,{user}"):
        run("import", example_folder, "-o", "out", "--exclude-user", typed).refused(2, user)


def test_since_needs_dates(run):
    Path("undated.csv").write_text("title\nPruning roses\n")
    run("predict", "builtin:keyphrases", "undated.csv", "--since", "2020-01-01").refused(1, "date")


def test_unknown_tag_member_and_profile(run, example_profile):
    run("experts", example_profile, "--tag", "zeppelins").refused(1, "zeppelins")
    run("similar", example_profile, "nobody").refused(1, "nobody")
    run("experts", "elsewhere", "--tag", "roses").refused(1, "not a profile")


def test_an_id_that_no_member_has_is_refused(run, example_folder):
    run("import", example_folder, "-o", "out", "--exclude-user", "m58").refused(2, "m58")


def test_a_setting_that_would_do_nothing_is_refused_but_profile_goes_on(run, posts):
    run("train", "interests", posts, "-o", "m", "--encoder", "x").refused(2, "encoder", "labels")
    Path("note.csv").write_text("title\nPruning climbing roses\n")
    done = run("profile", "note.csv", "-o", "p", "--features", "all")
    assert done.status == 0 and "Features does not apply to keyphrases" in done.err


def test_a_finished_profile_removes_the_draft_of_a_killed_one(run):
    Path("note.csv").write_text("title\nPruning climbing roses\n")
    Path(".p.0123abcd.draft").mkdir()
    os.utime(".p.0123abcd.draft", (time.time() - 5,) * 2)
    assert run("profile", "note.csv", "-o", "p").status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["note.csv", "p"]
