import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tagfolk
from tagfolk import Community, InputError, NotEnoughDataError
from tagfolk.interests import InterestModel, labels
from tagfolk.learning.splits import folds_of


@pytest.fixture(scope="module")
def model(forum):
    return InterestModel(n_jobs=1).fit(forum.labelled())


def unlabelled(result, count=40):
    return result.filter(pl.col("user").str.slice(1).cast(int) >= count)


def follows(members, first=0):
    """Each member follows eight of the first 200, seven of them of their own craft."""
    rng = np.random.default_rng(first)
    user = np.repeat(np.arange(first, first + members), 8)
    craft = np.where(np.arange(len(user)) % 8, user % 4, rng.integers(4, size=len(user)))
    other = rng.integers(50, size=len(user)) * 4 + craft
    ids = {"user": [f"m{n}" for n in user], "other": [f"m{n}" for n in other]}
    return pl.DataFrame(ids).with_columns(kind=pl.lit("follow"))


def test_labels_spread_to_everyone_else(model, forum):
    result = model.predict(forum.labelled(), explain=True)
    assert forum.share_right(unlabelled(result)) > 0.95
    assert unlabelled(result)["scores"].explode().is_between(0, 1, closed="none").all()
    given = result.row(by_predicate=pl.col("user") == "m0", named=True)
    assert (given["interests"][0], given["scores"][0]) == ("baking", 1)
    assert given["reasons"][0] == "given in the labels"


def test_reasons_name_posts_and_neighbours_of_that_craft(model, forum):
    result = unlabelled(model.predict(forum.labelled(), top=1, explain=True))
    for _, [craft], _, [reason] in result.rows():
        posts, _, people = reason.partition("; ")
        assert any(word in posts for word in forum.crafts[craft])
        named = [word.strip(",") for word in people.split() if word[1:].strip(",").isdigit()]
        assert all(forum.craft_of(user) == craft for user in named if user[0] == "m")
    assert result["reasons"].explode().str.contains("linked to").mean() > 0.8


def test_prediction_does_not_read_the_labels_of_its_input(model, forum):
    misleading = forum.labels(80).with_columns(labels=pl.lit(["sailing"]))
    community = forum.labelled()
    assert_frame_equal(model.predict(community.with_labels(misleading)), model.predict(community))


def test_an_export_without_members_gives_no_rows(model):
    assert model.predict(["just a text"], explain=True).shape == (0, 4)


def test_untidy_labels_are_taken_as_meant(forum):
    y = {"m0": " baking", "m1": 7, "m2": None, "m3": float("nan"), "m4": {"baking", ""}, "m5": [7]}
    tidied = [["baking"], ["7"], [], [], ["baking"], ["7"]]
    assert labels.labels_table(y)["labels"].to_list() == tidied
    posts = forum.posts(threads=200)
    result = InterestModel(n_jobs=1).fit(posts, y).predict(posts)
    assert set(result["interests"].explode()) == {"baking", "7"}


def test_a_saved_model_labels_new_members_from_new_posts(model, forum, tmp_path):
    model.save(tmp_path / "model")
    loaded, later = tagfolk.load(tmp_path / "model"), forum.posts(seed=1, first_member=400)
    assert forum.share_right(loaded.predict(later.drop("tags"))) > 0.9
    assert_frame_equal(loaded.predict(later), model.predict(later), check_exact=True)


def test_a_graph_alone_is_enough_also_for_newcomers(forum):
    model = InterestModel(n_jobs=1).fit(Community(None, follows(200), forum.labels(60)))
    later = Community(None, pl.concat([follows(200), follows(100, first=200)]))
    result = model.predict(later, explain=True)
    assert forum.share_right(unlabelled(result, 60)) > 0.95
    assert forum.share_right(unlabelled(result, 200)) > 0.95


def test_behaviours_are_told_apart(forum):
    """Everyone votes on baking and sailing alike, and only the direction shows their label."""
    posts = forum.posts(threads=200).filter(pl.col("parent").is_null())
    rng, events = np.random.default_rng(0), []
    for number in range(120):
        for side, craft in enumerate(("baking", "sailing")):
            ids = posts.filter(pl.col("tags").list.first().is_in(forum.crafts[craft]))["id"]
            for post in rng.choice(ids.to_list(), 5, replace=False).tolist():
                kind = "favorite" if side == number % 2 else "comment"
                events.append({"user": f"v{number}", "kind": kind, "post": post})
    given = {f"v{number}": "ab"[number % 2] for number in range(120)}
    community = Community(posts.drop("author"), pl.DataFrame(events), labels.labels_table(given))
    assert InterestModel(n_jobs=1).evaluate(community).metrics["micro_f1"] > 0.9


def test_twenty_labels_one_seen_once_and_a_member_with_no_activity(forum):
    given = dict(forum.labels(20).rows()) | {"m3": ["sailing", "knots"], "absent": ["baking"]}
    community = Community(forum.posts())
    model = InterestModel(n_jobs=1).fit(community, given)
    assert forum.share_right(unlabelled(model.predict(community), 20)) > 0.9
    ids = pl.DataFrame({"user": ["absent", "lurker"], "kind": "join"})
    absent, lurker = model.predict(Community(None, ids), explain=True).to_dicts()
    assert absent["interests"][0] == "baking"
    assert lurker["interests"][0] == "baking"
    assert max(lurker["scores"]) < 0.3
    assert "nothing is known" in lurker["reasons"][0]


@pytest.mark.parametrize("seed", range(12))
def test_tiny_communities_give_a_result_or_a_message(forum, seed):
    rng = np.random.default_rng(seed)
    posts = forum.posts(members=8, threads=int(rng.integers(1, 9)), seed=seed)
    posts = posts.drop(
        rng.choice(["tags", "created", "title", "parent"], 2, replace=False).tolist()
    )
    community = Community(posts, labels=forum.labels(int(rng.integers(2, 9))))
    try:
        result = InterestModel(n_jobs=1).fit(community).predict(community, explain=True)
    except NotEnoughDataError as error:
        assert "label at least 2 active members" in str(error)
    else:
        assert result["user"].equals(community.members)
        assert result["scores"].explode().is_between(0, 1).all()


def test_labels_on_unknown_ids_are_refused(forum):
    with pytest.raises(NotEnoughDataError, match="0 of the 2 labelled members"):
        InterestModel().fit(forum.posts(threads=20), {"x": ["a"], "y": ["b"]})
    with pytest.raises(InputError, match="not a table of labels"):
        InterestModel().fit(forum.posts(threads=20), pl.DataFrame({"name": ["x"]}))


def test_only_the_commonest_labels_are_learned_past_the_limit(forum, monkeypatch, caplog):
    monkeypatch.setattr(labels, "MOST_LABELS", 4)
    given = dict(forum.labels(20).rows()) | {"m3": ["sailing", "knots"]}
    assert InterestModel(n_jobs=1).fit(forum.posts(), given).card_["data"]["interests"] == 4
    assert "4 commonest of 5" in caplog.text


def test_as_of_equals_data_cut_at_that_date(forum):
    moment, whole = datetime(2022, 1, 1, tzinfo=UTC), forum.labelled()
    cut = Community(whole.posts.filter(pl.col("created") < moment), labels=whole.labels)
    first, second = (
        InterestModel(n_jobs=1).fit(data).predict(data) for data in (whole.before(moment), cut)
    )
    assert_frame_equal(first, second, check_exact=True)


def test_threads_do_not_change_the_model(model, forum, tmp_path):
    model.save(tmp_path / "one")
    InterestModel(n_jobs=3).fit(forum.labelled()).save(tmp_path / "three")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()


def test_evaluation_gives_the_papers_table(forum):
    result = InterestModel(n_jobs=1).evaluate(forum.labelled(80))
    scores = {row["method"]: row["micro-F1"] for row in result.tables["methods"]}
    assert list(scores) == ["top labels", "first phase alone", "softmax alone", "both phases"]
    assert scores["both phases"] > 0.9 > 0.4 > scores["top labels"]
    json.dumps(result.to_dict())


def test_a_fitted_model_is_scored_only_on_members_it_has_not_seen(model, forum):
    assert model.evaluate(forum.labelled(70)).tested == 30
    test = Community(labels=forum.labels(40, first=30))
    result = InterestModel(n_jobs=1).evaluate(forum.labelled(), test)
    assert (result.tested, result.metrics["micro_f1"] > 0.9) == (30, True)


def test_random_labels_score_no_better_than_chance(forum):
    given = forum.labels(400).with_columns(pl.col("labels").shuffle(seed=1))
    community = Community(forum.posts(members=400, threads=1500), labels=given)
    assert InterestModel(n_jobs=1).evaluate(community).metrics["micro_f1"] < 0.35


def test_the_encoder_adds_a_view(forum, monkeypatch):
    class ByLength:
        def encode(self, documents):
            return np.eye(8, dtype=np.float32)[np.diff(documents.starts) % 8]

    monkeypatch.setattr("tagfolk.interests.description.load_encoder", lambda name: ByLength())
    # Only the number of stop words differs, which no other view reads.
    users = [f"m{number}" for number in range(60)]
    titles = ["topic " + "the " * (number % 4) for number in range(60)]
    community = Community(pl.DataFrame({"author": users, "title": titles}), labels=forum.labels(40))
    result = InterestModel(n_jobs=1, encoder="by-length").fit(community).predict(community)
    assert forum.share_right(unlabelled(result)) == 1


def test_blogcatalog_reaches_its_target(shared_data):
    community = tagfolk.read(shared_data / "communities" / "blogcatalog")
    result = InterestModel().evaluate(community)
    assert result.tested == folds_of(community.labels["user"], 2).sum()
    assert result.score >= 0.257
    assert result.metrics["micro_f1"] >= 0.455


def test_interests_and_growth_read_the_text_once_between_them(forum, monkeypatch):
    read = []
    monkeypatch.setattr(
        "tagfolk.text.digests.analyse",
        lambda batch: read.append(batch.height) or tagfolk.text.analyse(batch),
    )
    community, model = forum.labelled(), InterestModel(n_jobs=1)
    model.evaluate(community)
    model.fit(community).predict(community)
    model.member_topics(community)
    tagfolk.GrowthModel(n_jobs=1).fit(community)
    assert sum(read) == community.post_count
