import copy
import filecmp
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import tagfolk
from tagfolk import Community, ModelError, NotEnoughDataError, Tagger, UsageError
from tagfolk.tags.scoring import f1_by_post


def first_tags(tagger, *texts):
    return tagger.predict(list(texts))["tags"].list.first().to_list()


def test_it_learns_english_and_chinese_topics(tagger, posts):
    assert f1_by_post(tagger.predict(posts[500:])["tags"], posts[500:]["tags"]).mean() > 0.9
    assert first_tags(tagger, "Kneading doughs", "如何训练模型的特征") == ["bread", "机器学习"]


@pytest.mark.parametrize("text", ["Is SQL Server good?", "sqlserver help", "<p>sql-servers</p>"])
def test_a_name_is_found_however_it_is_spelled(tagger, text):
    assert first_tags(tagger, text) == ["sql-server"]


def test_a_post_alone_equals_the_post_in_a_batch(tagger, posts):
    alone = pl.concat(tagger.predict(posts[row]) for row in range(500, 600, 7))
    assert alone.equals(tagger.predict(posts)[500:600:7])


def test_tags_on_the_input_are_not_read(tagger, posts):
    assert tagger.predict(posts[500:]).equals(tagger.predict(posts[500:].drop("tags")))


def test_top_gives_exactly_so_many_best_first(tagger):
    for top, expected in ((1, 1), (4, 4), (50, 6)):
        for row in tagger.predict(["oolong", "", "qzxv"], top=top).to_dicts():
            assert len(set(row["tags"])) == expected
            assert row["scores"] == sorted(row["scores"], reverse=True)


def test_the_number_of_tags_stays_within_what_training_had(tagger):
    sizes = tagger.predict(["oolong espresso dough query pointer", ""])["tags"].list.len()
    assert sizes.is_between(1, 2).all()


def test_a_copy_gets_its_originals_tags(posts):
    odd = pl.DataFrame([{"title": "oolong kettle leaves", "tags": ["bread", "c++"]}])
    tagger = Tagger().fit(pl.concat([posts, odd], how="diagonal"))
    assert sorted(tagger.predict([{"title": "Oolong kettle  leaves?"}])["tags"][0]) == [
        "bread",
        "c++",
    ]


def test_nonsense_scores_low_and_min_precision_gives_none(tagger):
    assert tagger.predict(["qzxv 8841"])["scores"].list.max().item() < 0.05
    safe = tagger.predict(["qzxv 8841", "steep oolong leaves in a teapot"], min_precision=0.7)
    assert safe["tags"].to_list() == [[], ["tea"]]


def test_many_copies_give_scores_in_range():
    tagger = Tagger().fit([{"title": "green tea", "tags": ["tea"]}] * 200)
    assert 0.9 < tagger.predict(["green tea"])["scores"][0][0] <= 1


@pytest.mark.parametrize("seed", range(5))
def test_forty_tags_with_one_text_train(seed):
    posts = [{"title": "the same", "tags": [f"t{number}"]} for number in range(40)]
    scores = Tagger(random_state=seed).fit(posts).predict(["the same"], top=40)["scores"][0]
    assert scores.is_between(0, 1).all() and len(scores) == 40


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([], "no posts"), ([{"title": "tea"}], "no post has tags"), ([{"tags": ["a"]}], "no text")],
)
def test_too_little_data_is_named(rows, cause):
    with pytest.raises(NotEnoughDataError, match=cause):
        Tagger().fit(Community(pl.DataFrame(rows)))


@pytest.mark.parametrize(
    "settings",
    [{"weighting": "binary"}, {"weighting": "count"}, {"stem": False}, {"stop_words": False},
     {"min_df": 100}, {"word_ngrams": 3}, {"code_ngrams": 4}, {"max_tags": 2}],
)  # fmt: skip
def test_each_setting_takes_effect(posts, settings):
    posts = posts.with_columns(body=pl.col("body") + "the kettles <code>a.b(c, d)</code>")
    default, changed = (
        Tagger(**each).fit(posts[:500]).predict(posts[500:]) for each in ({}, settings)
    )
    assert not default.equals(changed)


def test_bad_settings_and_an_unfitted_model_are_refused(posts):
    with pytest.raises(UsageError, match="tfidf, binary, count"):
        Tagger(weighting="log").fit(posts)
    with pytest.raises(ModelError, match="not fitted"):
        Tagger().predict(["tea"])


def test_it_follows_scikit_learn(tagger):
    assert not clone(tagger).is_fitted
    fitted = Tagger().fit(["green tea", "dark coffee"], [["tea"], ["coffee"]])
    assert first_tags(fitted, "some coffee") == ["coffee"]


@pytest.mark.parametrize(
    "y", [[["1"], None, ["2"]], [1, float("nan"), 2], [["1", "1"], [""], [" 2"]]]
)
def test_y_may_be_untidy(y):
    assert Tagger(random_state=None).fit(["green tea", "milk", "coffee"], y).tags_ == ["1", "2"]


def test_a_model_begun_on_three_posts_catches_up(tagger, posts):
    grown = Tagger().fit(posts[:3]).partial_fit(posts[3:500])
    assert grown.evaluate(posts[500:]).score > tagger.evaluate(posts[500:]).score - 0.02


def test_a_saved_model_predicts_and_learns_the_same(tagger, posts, tmp_path):
    tagger.save(tmp_path / "m")
    loaded = tagfolk.load(tmp_path / "m")
    assert loaded.card_ == tagger.card_ and loaded.card_["data"]["posts"] == 500
    taught = (
        each.partial_fit(posts[500:550]).predict(posts) for each in (loaded, copy.copy(tagger))
    )
    assert next(taught).equals(next(taught))


def test_another_process_and_thread_count_give_the_same_file(posts, tmp_path):
    many = pl.concat(posts.drop("id").with_columns(pl.col("title") + f" w{n}") for n in range(12))
    many.write_parquet(tmp_path / "posts.parquet")
    script = "import tagfolk; tagfolk.Tagger(n_jobs=4).fit(tagfolk.read('posts.parquet')).save('b')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    Tagger(n_jobs=1).fit(many).save(tmp_path / "a")
    assert filecmp.cmp(tmp_path / "a", tmp_path / "b", shallow=False)


def test_one_post_teaches_a_new_tag_and_leaves_the_old_model(tagger):
    before = tagger.predict(["cocoa powder", "oolong"])
    taught = copy.copy(tagger).partial_fit([{"title": "Hot cocoa from powder", "tags": ["cocoa"]}])
    assert first_tags(taught, "cocoa powder", "oolong") == ["cocoa", "tea"]
    assert tagger.predict(["cocoa powder", "oolong"]).equals(before)


def test_fit_predict_never_sees_a_posts_own_tags(posts):
    planted = pl.DataFrame(
        [{"id": f"p{n}", "title": "zebra quilt", "tags": ["secret"]} for n in range(3)]
    )
    untagged = pl.DataFrame([{"id": "u", "title": "oolong teapot"}])
    everything = pl.concat([posts[:300], untagged, planted, posts[300:]], how="diagonal")
    result = Tagger().fit_predict(everything)
    assert result["id"].equals(everything["id"])
    assert result["tags"][300][0] == "tea"
    assert not result["tags"][301:304].list.contains("secret").any()


def test_reasons_name_the_words_and_the_name(tagger):
    post = {"title": "Which teapot for oolong tea?", "body": "today"}
    row = tagger.predict([post], explain=True).row(0, named=True)
    assert len(row["reasons"]) == len(row["tags"])
    assert "oolong" in row["reasons"][0] and "its name is in the title" in row["reasons"][0]
    assert set(tagger.evidence(post, ["tea"])["tea"]) >= {"tea", "teapot", "oolong"}


def test_reasons_name_the_authors_history(tagger):
    row = tagger.predict([{"title": "good question", "author": "fan of bread"}], explain=True)
    assert row["tags"][0][0] == "bread" and "the author used it on" in row["reasons"][0][0]


def test_evaluate_holds_out_the_latest_posts(posts):
    dated = posts.with_columns(
        created=pl.datetime(2020, 1, 1) - pl.duration(days=pl.int_range(600))
    )
    dated = dated.with_columns(
        tags=pl.when(pl.int_range(600) < 120).then(["new"]).otherwise("tags")
    )
    result = Tagger().evaluate(dated)
    assert (result.tested, result.score) == (120, 0)
    assert result.tables["by_frequency"][0]["training posts"] == "none"
    assert result.tables["confused"][0]["missed"] == "new"


def test_evaluate_parts_copies_from_new_posts(tagger, posts):
    result = tagger.evaluate(posts[450:])
    assert result.metrics["copies of training posts"] == 50
    assert result.metrics["mean F1 without copies"] == pytest.approx(
        tagger.evaluate(posts[500:]).score
    )
    assert result.score > 2 * result.baseline


@pytest.mark.parametrize(
    ("name", "least"), [("so_2008", 0.55), ("biology", 0.42), ("cooking", 0.56)]
)
def test_real_posts_are_tagged_well_with_honest_scores(shared_data, name, least):
    posts = pl.read_parquet(shared_data / "tags" / f"{name}.parquet")
    result = Tagger().evaluate(posts.filter(split="train"), posts.filter(split="test"))
    assert result.score > least
    bands = pl.DataFrame(result.tables["calibration"])
    assert np.average((bands["predicted"] - bands["observed"]).abs(), weights=bands["count"]) < 0.03
