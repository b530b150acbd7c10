from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tagfolk
from tagfolk import Community, NotEnoughDataError, UsageError
from tagfolk.interests import InterestModel

LATER = datetime(2023, 12, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def model(tagged):
    return InterestModel(n_jobs=1).fit(tagged)


def row_of(result, user):
    return result.row(by_predicate=pl.col("user") == user, named=True)


def with_posts(forum, *rows):
    return pl.concat([forum.posts(), pl.DataFrame(rows)], how="diagonal_relaxed")


def test_every_member_gets_three_ranked_tags_of_their_craft(model, tagged, forum):
    result = model.predict(tagged)
    assert result.columns == ["user", "interests", "scores"]
    assert result["user"].equals(tagged.members)
    assert forum.share_right(result) > 0.95
    for scores in result["scores"].to_list():
        assert len(scores) == 3
        assert 1 > scores[0] >= scores[1] >= scores[2] > 0


@pytest.mark.parametrize(("top", "count"), [(1, 1), (14, 14), (500, 16)])
def test_top_gives_that_many_or_all_there_are(model, tagged, top, count):
    assert set(model.predict(tagged, top=top)["interests"].list.len()) == {count}


def test_answers_and_comments_count_toward_the_question(model, forum):
    posts = with_posts(
        forum,
        {"id": "x", "title": "Stout", "tags": ["beer"], "created": LATER},
        {"id": "y", "parent": "x", "author": "answerer", "created": LATER},
    )
    comment = pl.DataFrame([{"user": "commenter", "kind": "comment", "post": "y", "time": LATER}])
    result = model.predict(Community(posts, comment), explain=True)
    for user in ("answerer", "commenter"):
        row = row_of(result, user)
        assert row["reasons"][row["interests"].index("beer")] == "took part in “Stout”"


def test_a_members_only_topic_has_a_place_among_the_sites_favourites(forum):
    chatty = forum.posts().with_columns(pl.col("tags").list.concat(pl.lit(["chat", "news", "fun"])))
    post = pl.DataFrame([{"id": "x", "author": "new", "tags": ["beer"], "created": LATER}])
    posts = pl.concat([chatty, post], how="diagonal_relaxed")
    row = row_of(InterestModel(n_jobs=1).fit(posts).predict(posts), "new")
    assert "beer" in row["interests"]
    assert row["scores"] == sorted(row["scores"], reverse=True)


def test_recent_activity_weighs_more(forum):
    posts = forum.posts()
    # From halfway on, every member writes about the next craft along.
    moved = "m" + ((pl.col("author").str.slice(1).cast(int) + 3) % 80).cast(str)
    is_late = pl.col("created") > datetime(2022, 3, 1, tzinfo=UTC)
    community = Community(
        posts.with_columns(author=pl.when(is_late).then(moved).otherwise("author"))
    )
    result = InterestModel(n_jobs=1).fit(community).predict(community)
    assert forum.share_right(result) < 0.3


def test_a_member_with_nothing_gets_the_commonest_at_low_scores(model, forum):
    joined = pl.DataFrame([{"user": "lurker", "kind": "join", "time": LATER}])
    posts = forum.posts().with_columns(pl.col("tags").list.concat(pl.lit(["chat"])))
    row = row_of(model.predict(Community(posts, joined), explain=True), "lurker")
    assert row["interests"][0] == "chat"
    assert max(row["scores"]) <= 0.25
    assert "nothing is known" in row["reasons"][0]


def test_a_saved_model_predicts_a_newcomer_from_one_post(model, forum, tmp_path):
    model.save(tmp_path / "model")
    post = pl.DataFrame([{"author": "new", "title": "Rye", "tags": ["rye", "spelt"]}])
    row = row_of(tagfolk.load(tmp_path / "model").predict(post, top=4, explain=True), "new")
    assert "rye" in row["interests"]
    assert set(row["interests"]) <= {*forum.crafts["baking"], "spelt"}
    assert any("members who write about rye" in reason for reason in row["reasons"])


def test_another_site_gets_its_own_tags(model, forum):
    posts = forum.posts(threads=40).with_columns(pl.col("tags").list.eval("x-" + pl.element()))
    found = model.predict(posts)["interests"].explode()
    assert found.str.starts_with("x-").all()


def test_an_export_without_members_gives_no_rows(model):
    assert model.predict(["just a text"], explain=True).shape == (0, 4)


def test_as_of_equals_data_cut_at_that_date(forum, tagged):
    moment = datetime(2023, 3, 1, tzinfo=UTC)
    cut = Community(forum.posts().filter(pl.col("created") < moment))
    first, second = (
        InterestModel(n_jobs=1).fit(data).predict(data) for data in (tagged.before(moment), cut)
    )
    assert_frame_equal(first, second, check_exact=True)


def test_threads_do_not_change_the_model(model, tagged, tmp_path):
    model.save(tmp_path / "one")
    InterestModel(n_jobs=3).fit(tagged).save(tmp_path / "three")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()


@pytest.mark.parametrize("created", [None, LATER])
def test_a_site_without_dates_or_of_one_day_is_still_described(forum, created):
    posts = forum.posts().with_columns(created=pl.lit(created, pl.Datetime("us", "UTC")))
    assert forum.share_right(InterestModel(n_jobs=1).fit(posts).predict(posts)) > 0.95


def test_the_horizon_shrinks_only_when_not_given(tagged):
    short = tagged.before(datetime(2020, 1, 1) + timedelta(days=302))
    assert InterestModel().fit(short).card_["data"]["horizon"] == 90
    assert InterestModel(horizon=400).fit(short).card_["data"]["horizon"] == 400
    with pytest.raises(NotEnoughDataError, match="last 400 days"):
        InterestModel(horizon=400).evaluate(short)
    with pytest.raises(UsageError, match="horizon"):
        InterestModel(horizon=0).fit(short)


def test_evaluation_is_held_out_even_when_fitted(model, tagged):
    result = InterestModel(n_jobs=1).evaluate(tagged)
    methods = {row["method"]: row["P@3"] for row in result.tables["methods"]}
    assert result.score > 2 * methods["commonest topics"]
    assert model.evaluate(tagged) == result


def test_a_model_that_saw_the_last_day_is_not_tested_on_it(forum):
    posts = forum.posts()
    posts = posts.with_columns(created=LATER + (pl.col("created") - LATER) / 300)
    fitted = InterestModel(horizon=1, n_jobs=1).fit(posts)
    assert fitted.evaluate(posts) == InterestModel(horizon=1, n_jobs=1).evaluate(posts)


def test_evaluation_cannot_see_the_future(forum):
    is_late = pl.col("created") > datetime(2022, 10, 1, tzinfo=UTC)
    renamed = pl.col("tags").list.eval("new-" + pl.element())
    posts = forum.posts().with_columns(tags=pl.when(is_late).then(renamed).otherwise("tags"))
    moment = datetime(2022, 10, 1, 12, tzinfo=UTC)
    early = posts.filter(~is_late)
    assert (
        InterestModel(n_jobs=1).evaluate(early, posts.filter(pl.col("created") > moment)).score == 0
    )


def test_given_phrases_stand_in_for_tags(forum):
    posts = forum.posts()
    plural = pl.col("tags").list.eval(pl.element().replace("mast", "Masts"))
    mixed = pl.when(pl.col("id").str.ends_with("7")).then(plural).otherwise("tags")
    phrases, untagged = posts.select("id", keyphrases=mixed), Community(posts.drop("tags"))
    model = InterestModel(n_jobs=1).fit(untagged, phrases=phrases)
    assert model.card_["data"]["source"] == "keyphrases"
    assert model.card_["data"]["interests"] == 16
    assert forum.share_right(model.predict(untagged, phrases=phrases)) > 0.95


@pytest.mark.parametrize("name", ["Kiln++", "窑炉"])
def test_a_phrase_that_the_whole_site_uses_is_nobodys_interest(forum, name):
    posts = forum.posts().with_columns(title=pl.col("title") + f" in 3D {name}, or elsewhere")
    # "where" is in every title, but only as part of a word.
    extra = pl.lit([name, f"3D {name}", "where"])
    phrases = posts.select("id", keyphrases=pl.col("tags").list.concat(extra))
    untagged = Community(posts.drop("tags"))
    model = InterestModel(n_jobs=1).fit(untagged, phrases=phrases)
    found = set(model.predict(untagged, top=20, phrases=phrases)["interests"].explode())
    assert found == {"where", *posts["tags"].explode().drop_nulls()}
    assert name in model.member_topics(untagged, phrases=phrases)["topics"].explode()


def test_one_members_repeated_notice_is_not_a_favourite_of_the_site(forum):
    notice = {"author": "clerk", "title": "Weekly meeting", "tags": ["agenda"], "created": LATER}
    posts = with_posts(forum, *({"id": f"n{week}", **notice} for week in range(100)))
    joined = pl.DataFrame([{"user": "lurker", "kind": "join", "time": LATER}])
    community = Community(posts.rename({"tags": "keyphrases"}), joined)
    result = InterestModel(n_jobs=1).fit(community).predict(community)
    assert result.filter(pl.col("interests").list.contains("agenda"))["user"].to_list() == ["clerk"]


def test_an_untagged_site_gets_extracted_keyphrases(forum):
    untagged = Community(forum.posts(threads=200).drop("tags"))
    assert forum.share_right(tagfolk.InterestModel(n_jobs=1).fit(untagged).predict(untagged)) > 0.8


def test_given_keyphrases_are_kept_beside_extracted_ones():
    posts = pl.DataFrame(
        {"author": ["a", "b"], "title": "Sourdough starter", "keyphrases": [["levain"], []]}
    )
    first, second = tagfolk.InterestModel().fit(posts).predict(posts, top=1)["interests"].explode()
    assert first == "levain"
    assert second.lower() in "sourdough starter"


def test_replies_in_a_circle_end():
    posts = pl.DataFrame(
        {
            "id": ["a", "b", "c"],
            "parent": ["b", "a", None],
            "author": ["x", "y", "z"],
            "tags": [[], [], ["t"]],
        }
    )
    assert InterestModel().fit(posts).predict(posts)["interests"].to_list() == [["t"]] * 3


@pytest.mark.parametrize(
    ("community", "message"),
    [
        (Community(), "authors"),
        (Community(pl.DataFrame({"title": ["a"], "tags": [["t"]]})), "authors"),
        (Community(None, pl.DataFrame({"user": ["a"], "kind": ["purchase"]})), "labels table"),
    ],
)
def test_nothing_to_learn_from_is_said_plainly(community, message):
    with pytest.raises(NotEnoughDataError, match=message):
        tagfolk.InterestModel().fit(community)


def test_a_stray_late_date_is_refused_by_name(forum):
    posts = forum.posts()
    mistyped = pl.when(id="a7").then(pl.col("created").dt.offset_by("71y")).otherwise("created")
    with pytest.raises(tagfolk.InputError, match="post 'a7' is dated 2091"):
        InterestModel(n_jobs=1).fit(posts.with_columns(created=mistyped))


def test_a_large_untagged_site_is_tested_on_whole_members(forum, monkeypatch):
    community = Community(forum.posts().rename({"tags": "keyphrases"}))
    whole = InterestModel(n_jobs=1).evaluate(community)
    monkeypatch.setattr("tagfolk.interests.estimator._MOST_THREADS_TO_EXTRACT", 300)
    sampled = InterestModel(n_jobs=1).evaluate(community)
    assert 10 <= sampled.tested < whole.tested / 2
    assert sampled.score == pytest.approx(whole.score, abs=0.1)
