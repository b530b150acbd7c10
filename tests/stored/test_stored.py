"""What a release stored opens whole in every later one. Never regenerate these files."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tagfolk
from tagfolk.storage.feedback import FeedbackStore

VERSIONS = sorted(Path(__file__).parent.glob("v*"))
MODELS = [model for version in VERSIONS for model in sorted(version.rglob("*.tagfolk"))]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_stored_model_gives_its_stored_results(path):
    version = next(folder for folder in path.parents if folder in VERSIONS)
    result = tagfolk.load(path).predict(tagfolk.read(version / "profile" / "community"))
    expected = pl.read_parquet(version / "results" / f"{path.stem}.parquet")
    assert_frame_equal(result.head(100), expected, check_dtypes=False, rel_tol=1e-3, abs_tol=1e-4)


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_stored_profile_and_its_feedback_open(version, tmp_path):
    folder = shutil.copytree(version / "profile", tmp_path / "profile")
    profile = tagfolk.Profile.open(folder)
    assert set(profile.models) == {"tags", "keyphrases", "interests", "growth"}
    assert profile.members["user"].equals(profile.community.members)
    assert profile.experts("tomatoes", top=3).height == 3

    profile.save(folder)
    lessons = FeedbackStore(folder / "feedback.sqlite").lessons()
    assert sorted(map(sorted, lessons["tags"].to_list())) == [["pests", "tomatoes"], ["quince"]]
