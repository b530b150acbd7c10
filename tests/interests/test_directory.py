import numpy as np
import polars as pl
import pytest

from tagfolk import Community, InputError, UsageError
from tagfolk.interests import InterestModel, MemberIndex, experts, similar_members


@pytest.fixture(scope="module")
def index(tagged, tmp_path_factory):
    file = tmp_path_factory.mktemp("profile") / "topics.parquet"
    InterestModel().member_topics(tagged).write_parquet(file)
    return MemberIndex(pl.read_parquet(file))


def test_experts_are_of_the_craft_and_their_answers_are_counted(index, forum, tagged):
    found = experts(index, ["rye"], top=5)
    assert {forum.craft_of(user) for user in found["user"]} == {"baking"}
    assert found["score"].is_sorted(descending=True)
    assert found["topics"].to_list() == [["rye"]] * 5
    threads = tagged.outline.filter(pl.col("tags").list.contains("rye"))["id"].implode()
    answers = tagged.outline.filter(pl.col("parent").is_in(threads), author=found["user"][0])
    assert found["answers"][0] == answers.height


def test_weights_decide_between_topics(index, forum):
    found = experts(index, {"rye": 0.02, "keel": 0.9}, top=3)
    assert {forum.craft_of(user) for user in found["user"]} == {"sailing"}


def test_the_absent_and_the_excluded_give_way(index):
    first, second, third = experts(index, "rye", top=3)["user"]
    p_active = np.where(index.users == first, 0, 1.0)
    assert experts(index, "rye", p_active=p_active, exclude=[second])["user"][0] == third


def test_strangers_to_a_topic_come_only_with_anyone(index):
    assert experts(index, "rye", top=80)["topics"].list.len().min() == 1
    assert experts(index, "rye", top=80, anyone=True).height == 80


def test_unknown_topics_are_ignored_and_spelling_is_forgiven(index):
    assert experts(index, ["nothing"], anyone=True).is_empty()
    assert experts(index, ["nothing", "Anchors"]).equals(experts(index, ["anchor"]))
    assert (index.knows("RYE"), index.knows("nothing")) == (True, False)
    with pytest.raises(UsageError):
        experts(index, "rye", top=0)


def test_similar_members_share_the_craft(index, forum):
    found = similar_members(index, "m1", top=5)
    assert "m1" not in found["user"]
    assert {forum.craft_of(user) for user in found["user"]} == {"cycling"}
    assert found["similarity"].is_between(0.5, 1).all()
    assert found["topics"][0][0] in forum.crafts["cycling"]
    with pytest.raises(InputError, match="no member 'nobody'"):
        similar_members(index, "nobody")


def test_a_site_without_topics_has_empty_answers():
    community = Community(None, pl.DataFrame({"user": ["a", "b"], "kind": "join"}))
    index = MemberIndex(InterestModel().member_topics(community))
    assert similar_members(index, "a").is_empty()
    assert experts(index, "rye").is_empty()


def test_learned_labels_and_areas_are_topics_too(forum, tagged):
    community = forum.labelled()
    by_label = InterestModel(n_jobs=1).fit(community).member_topics(community)
    by_area = InterestModel(taxonomy={"keel": "sailing"}).member_topics(tagged)
    for table in (by_label, by_area):
        found = experts(MemberIndex(table), "sailing", top=5)
        assert {forum.craft_of(user) for user in found["user"]} == {"sailing"}
