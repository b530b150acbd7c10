import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import tagfolk

QUESTION = "How do I get rid of aphids on roses?"


@pytest.fixture
def question(tmp_path):
    pl.DataFrame({"id": ["007"], "title": [QUESTION]}).write_csv(tmp_path / "new.csv")
    return "new.csv"


def test_version(run):
    assert run("--version").out == f"tagfolk {tagfolk.__version__}\n"


def test_train_then_predict_equals_the_library(run, posts, question):
    assert run("train", "tags", posts, "-o", "m", "--seed", 3, "--min-df", 2).status == 0
    model = tagfolk.load("m")
    assert (model.random_state, model.min_df) == (3, 2)
    (row,) = run("predict", "m", question).rows
    assert row["id"] == "007"
    assert row["tags"] == model.predict([{"title": QUESTION}])["tags"][0].to_list()
    assert "roses" in row["tags"]


@pytest.mark.parametrize("job", ["tags", "keyphrases", "interests", "growth"])
@pytest.mark.parametrize("ending", ["parquet", "csv", "jsonl", "xlsx"])
def test_predict_explains_into_every_format(run, models, posts, job, ending):
    pl.read_csv(posts).head(60).write_csv("few.csv")
    done = run("predict", models[job], "few.csv", "--explain", "-o", f"out.{ending}")
    assert (done.status, done.out) == (0, "")
    readers = {"parquet": pl.read_parquet, "csv": pl.read_csv, "jsonl": pl.read_ndjson}
    written = readers.get(ending, pl.read_excel)(f"out.{ending}")
    rows = 60 if job in ("tags", "keyphrases") else pl.read_csv("few.csv")["author"].n_unique()
    assert written.height == rows
    assert "reasons" in written.columns


def test_top_and_min_precision(run, models, question):
    assert len(run("predict", models["tags"], question, "--top", 7).rows[0]["tags"]) == 7
    Path("nonsense.csv").write_text("title\nqzxv 8841\n")
    safe = run("predict", models["tags"], "nonsense.csv", "--min-precision", 0.95)
    assert safe.rows[0]["tags"] == []


def test_since_keeps_the_posts_that_as_of_drops(run, models):
    dates = ["2020-05-31 23:59", "2020-06-01 00:00", None, "2021-01-01 00:00"]
    pl.DataFrame({"title": QUESTION, "created": dates}).write_csv("dated.csv")
    done = run("predict", models["tags"], "dated.csv", "--since", "2020-06-01")
    assert [row["id"] for row in done.rows] == ["2", "4"]
    assert "without a date: 1" in done.err
    assert run("predict", models["tags"], "dated.csv", "--since", "2030-01-01").rows == []


def test_kaggle_submission(run, models, question):
    run("predict", models["tags"], question, "--format", "kaggle", "--top", 2, "-o", "s.csv")
    (row,) = pl.read_csv("s.csv", infer_schema=False).to_dicts()
    assert (row["Id"], set(row["Tags"].split())) == ("007", {"roses", "pests"})


def test_smp_submissions(run, example_profile, models, posts):
    assert run("submit", example_profile, "-o", "all.txt").status == 0
    lines = Path("all.txt").read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if line.startswith("<t")] == ["<task1>", "<task2>", "<task3>"]
    run("predict", models["growth"], posts, "--format", "smp", "-o", "one.txt")
    assert Path("one.txt").read_text().startswith("<task3>")


def test_keyphrases_of_a_file(run):
    Path("note.txt").write_text("我想用Python训练推荐系统", encoding="utf-8")
    assert "Python" in run("keyphrases", "note.txt").rows[0]["keyphrases"]
    (row,) = run("keyphrases", "note.txt", "--exclude", "Python").rows
    assert row["keyphrases"]
    assert "Python" not in row["keyphrases"]


def test_evaluate_for_a_person_and_a_program(run, posts):
    figures = json.loads(run("evaluate", "tags", posts, "--json").out)
    assert figures["score"] > figures["baseline"]
    assert f"{figures['score']:.3f}" in run("evaluate", "tags", posts).out


def test_a_wide_table_of_figures_is_turned(run, posts):
    backtests = run("evaluate", "growth", posts).out.split("Backtests")[1]
    assert "bg_nbd" in [line.split()[0] for line in backtests.splitlines() if line]


def test_learn_adds_a_tag(run, models):
    shutil.copy(models["tags"], "m")
    Path("new.csv").write_text("title,tags\nBuilding a wildlife pond,ponds\n")
    assert "1 new" in run("learn", "m", "new.csv").err
    assert "ponds" in list(tagfolk.load("m").tags_)


def test_import_honours_the_reading_options(run):
    Path("odd.csv").write_text(
        "id,wer,created,title\n1,a,2020-01-01,kept\n2,b,2020-01-02,excluded\n3,a,2021-01-01,late\n"
    )
    options = ["--column", "author=wer", "--exclude-user", "b", "--as-of", "2020-06-01"]
    for _ in range(2):
        assert "posts 1," in run("import", "odd.csv", "-o", "folder", *options).out
    assert tagfolk.read("folder").posts["author", "title"].rows() == [("a", "kept")]


def test_experts_and_similar(run, example_profile):
    profile = tagfolk.Profile.open(example_profile)
    for option, asked in [("--tag", {"tags": "roses"}), ("--text", {"text": QUESTION})]:
        rows = run("experts", example_profile, option, *asked.values(), "--top", 3).rows
        assert [row["name"] for row in rows] == profile.experts(**asked)["name"].to_list()[:3]
    alike = run("similar", example_profile, rows[0]["user"]).rows
    assert len(alike) == 10
    assert rows[0]["user"] not in [row["user"] for row in alike]


def test_profile_leaves_a_member_out_everywhere(run, example_folder, example_profile):
    user, name = tagfolk.Profile.open(example_profile).experts("roses").row(0)[:2]
    shutil.copytree(example_profile, "garden")
    done = run("profile", example_folder, "-o", "garden", "--exclude-user", user)
    assert done.status == 0, done.err
    assert [line.split()[0] for line in done.out.splitlines()] == [*tagfolk.jobs.JOBS, "report"]
    assert [path.name for path in Path().iterdir()] == ["garden"]
    texts = [pl.read_parquet(file).write_json() for file in Path("garden").rglob("*.parquet")]
    for text in [*texts, Path("garden/report.html").read_text(encoding="utf-8")]:
        assert user not in text
        assert name not in text


def test_a_submission_follows_the_contests_lists(run, example_profile):
    Path("contest").mkdir()
    Path("contest/SMPCUP2017_TestSet_Task3.txt").write_text("m141\nm058\n")
    assert run("submit", example_profile, "--ids", "contest", "-o", "all.txt").status == 0
    rows = Path("all.txt").read_text(encoding="utf-8").split("growthvalue\n")[1].splitlines()
    assert [row.split(",")[0] for row in rows] == ["m141", "m058", "</task3>"]


def test_a_weight_that_is_no_number_is_named(run, example_folder):
    run("evaluate", "growth", example_folder, "--count", "answer=nan").refused(2, "not nan")
