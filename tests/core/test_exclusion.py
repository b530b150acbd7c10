import polars as pl
import pytest

import tagfolk
from tagfolk.cli import main
from tagfolk.community import id_digest

POSTS = pl.DataFrame(
    {
        "author": ["ann", "bo", "cy"] * 4,
        "title": ["Steeping green tea", "Grinding coffee beans", "Whisking cocoa"] * 4,
        "body": [f"take {n}" for n in range(12)],
        "tags": [["tea"], ["coffee"], ["cocoa"]] * 4,
    }
)


def test_no_later_profile_brings_an_excluded_member_back(tmp_path):
    tagfolk.profile(POSTS, exclude_users=["bo", "gone"]).save(tmp_path / "p")
    with pytest.raises(tagfolk.OutputError, match="bring back 2 of the members"):
        tagfolk.profile(POSTS).save(tmp_path / "p")

    POSTS.write_parquet(tmp_path / "posts.parquet")
    with pytest.raises(SystemExit, match="0"):
        main(["profile", str(tmp_path / "posts.parquet"), "-qo", str(tmp_path / "p")])
    for again in (tagfolk.read(tmp_path / "p"), tagfolk.Profile.open(tmp_path / "p").community):
        assert again.members.to_list() == ["ann", "cy"]
        assert again.excluded == {id_digest("bo"), id_digest("gone")}


def test_a_tag_model_never_learns_from_whom_it_left_out(tmp_path):
    tagfolk.Tagger().fit(tagfolk.Community(POSTS).without_members("bo")).save(tmp_path / "m")
    tagger = tagfolk.load(tmp_path / "m")
    for _ in range(2):
        assert sorted(tagger.partial_fit(POSTS).tags_) == ["cocoa", "tea"]
