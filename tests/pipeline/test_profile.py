import json
import logging

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tagfolk
from tagfolk.pipeline.stages import missing_tags

POST_COLUMNS = ["id", "suggested_tags", "tag_scores", "keyphrases", "keyphrase_scores"]
MEMBER_COLUMNS = ["user", "interests", "interest_scores"]
MEMBER_COLUMNS += ["p_active", "expected", "low", "high", "forecast", "growth"]


@pytest.fixture(scope="module")
def example(example_profile):
    return tagfolk.Profile.open(example_profile)


def skipped(profile):
    return {job for job, outcome in profile.summary["jobs"].items() if outcome.get("reason")}


def test_the_example_runs_every_job(example, example_folder, example_profile):
    source = tagfolk.read(example_folder)
    assert example.posts.columns == POST_COLUMNS
    assert example.posts["id"].equals(source.outline["id"])
    assert example.members.columns == MEMBER_COLUMNS
    assert example.members["user"].equals(source.members)
    assert not example.members.null_count().sum_horizontal().item()
    jobs = json.loads((example_profile / "summary.json").read_bytes())["jobs"]
    assert list(jobs) == list(example.models) == ["tags", "keyphrases", "interests", "growth"]
    assert all(0 < job["score"] <= 1 and "baseline" in job for job in jobs.values())


def test_skipped_jobs_keep_their_columns(example, tmp_path):
    texts = tagfolk.profile(["Pruning climbing roses", "兰花多久浇水一次"])
    log = tagfolk.profile(tagfolk.Community(events=example.community.events))
    assert skipped(texts) == {"tags", "interests", "growth"}
    assert skipped(log) == {"tags", "keyphrases", "interests"}
    assert texts.posts["suggested_tags", "tag_scores"].rows() == [([], []), ([], [])]
    for profile in (texts, log):
        profile.save(tmp_path / "p")
        opened = tagfolk.Profile.open(tmp_path / "p")
        assert opened.posts.schema == example.posts.schema
        assert opened.members.schema == example.members.schema
        assert set(opened.models).isdisjoint(skipped(profile))
        assert len(list((tmp_path / "p" / "models").iterdir())) == 1


def test_suggestions_never_see_the_posts_own_tags():
    dice = np.random.default_rng(0)
    titles = [" ".join(f"w{word}" for word in dice.integers(0, 5000, 8)) for _ in range(400)]
    tags = [[f"t{tag}"] for tag in dice.integers(0, 10, 400)]
    posts = tagfolk.profile(pl.DataFrame({"title": titles, "tags": tags})).posts
    right = [
        own == row[:1] for own, row in zip(tags, posts["suggested_tags"].to_list(), strict=True)
    ]
    assert np.mean(right) < 0.25


def test_missing_tags_are_likely_absent_and_on_threads():
    posts = {"id": ["1", "2", "3"], "parent": [None, "1", None], "tags": [["a"], [], []]}
    suggested = {"tags": [["a", "b", "c"], ["a"], ["d"]], "scores": [[1, 0.6, 0.4], [1.0], [0.9]]}
    given = tagfolk.Community(pl.DataFrame(posts)), pl.DataFrame(suggested, strict=False)
    assert missing_tags(*given)["id", "tag"].rows() == [("3", "d"), ("1", "b")]
    synonyms = pl.DataFrame({"tag": ["b"], "synonym": ["a"]})
    assert missing_tags(*given, synonyms)["id", "tag"].rows() == [("3", "d")]


def test_as_of_survives_saving(example, tmp_path):
    profile = tagfolk.profile(example.community, as_of="2023-01-01", horizon=90)
    profile.save(tmp_path / "p")
    opened = tagfolk.Profile.open(tmp_path / "p")
    assert opened.community.now.isoformat() == "2023-01-01T00:00:00+00:00"
    assert opened.summary["horizon"] == 90
    assert opened.members["user"].equals(opened.community.members)
    assert 0 < opened.posts.height < example.posts.height


def test_stages_are_reused_only_for_the_same_data_and_settings(tmp_path, caplog):
    caplog.set_level(logging.INFO, "tagfolk")
    lexicon = tmp_path / "terms.txt"
    lexicon.write_text("climbing roses\n")

    def run(text, **settings):
        caplog.clear()
        made = tagfolk.profile([text], checkpoints=tmp_path / "stages", **settings)
        return made, "Reusing" in caplog.text

    first, _ = run("Pruning climbing roses")
    again, reused = run("Pruning climbing roses", n_jobs=1)
    assert reused
    assert_frame_equal(first.posts, again.posts)
    next(tmp_path.glob("stages/*/keyphrases.parquet")).write_text("damaged")
    assert not run("Pruning climbing roses")[1]
    assert not run("Pruning shrub roses")[1]
    assert not run("Pruning shrub roses", lexicon=[lexicon])[1]
    lexicon.write_text("shrub roses\n")
    assert not run("Pruning shrub roses", lexicon=[lexicon])[1]


def test_data_that_allows_no_job_is_refused_with_every_reason(example):
    with pytest.raises(tagfolk.NotEnoughDataError, match=r"tags: .*growth: "):
        tagfolk.profile(example.community, as_of="2000-01-01")


def test_an_unknown_setting_is_refused():
    with pytest.raises(tagfolk.UsageError, match="horizons"):
        tagfolk.profile(["text"], horizons=3)


def test_experts_on_a_chinese_tag_write_chinese(example):
    assert all(int(user[1:]) % 8 == 0 for user in example.experts("月季", top=3)["user"])


def test_a_shortened_horizon_is_one_for_both_jobs_and_told_once(example, caplog):
    with caplog.at_level(logging.INFO, "tagfolk"):
        models = tagfolk.profile(example.community, as_of="2022-10-01").models
    assert models["interests"].card_["data"]["horizon"] == models["growth"].horizon_ == 180
    assert caplog.text.count("horizon is") == 1


def test_a_forms_headings_are_not_a_sites_topics():
    subjects = ["volume rendering", "segment editor", "surface mesh"]
    posts = [
        {
            "author": f"m{n % 7}",
            "title": subjects[n % 3],
            "body": f"Expected behavior: {n}\n\nActual behavior: {subjects[n % 3]} stops",
        }
        for n in range(60)
    ]
    assert set(tagfolk.profile(posts).findings["leaders"]["tag"]) == set(subjects)
