import polars as pl

import tagfolk
from tagfolk.community import id_digest
from tagfolk.pipeline.folder import without_excluded

POSTS = pl.DataFrame(
    {
        "author": ["ann", "bo", "cy"] * 4,
        "title": ["Steeping green tea", "Grinding coffee beans", "Whisking cocoa"] * 4,
        "body": [f"take {n}" for n in range(12)],
        "tags": [["tea"], ["coffee"], ["cocoa"]] * 4,
    }
)


def test_a_rerun_keeps_out_whom_the_earlier_profile_left_out(tmp_path):
    tagfolk.profile(POSTS, exclude_users=["bo", "gone"]).save(tmp_path)
    again = without_excluded(tagfolk.Community(POSTS), tmp_path)
    assert again.members.to_list() == ["ann", "cy"]
    assert again.excluded == {id_digest("bo"), id_digest("gone")}


def test_a_tag_model_never_learns_from_whom_it_left_out(tmp_path):
    tagfolk.Tagger().fit(tagfolk.Community(POSTS).without_members("bo")).save(tmp_path / "m")
    tagger = tagfolk.load(tmp_path / "m")
    for _ in range(2):
        assert sorted(tagger.partial_fit(POSTS).tags_) == ["cocoa", "tea"]
