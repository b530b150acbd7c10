import os
from pathlib import Path

import pytest
from hypothesis import settings

import tagfolk

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The real data beside the checkout. Without it a test skips, except in CI."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        if os.environ.get("CI"):
            pytest.fail("../shared/data is missing")
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture(scope="session")
def example_folder():
    return ROOT / "examples" / "community"


@pytest.fixture(scope="session")
def example_profile(example_folder, tmp_path_factory):
    """The example community's profile folder. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("example") / "garden"
    tagfolk.profile(tagfolk.read(example_folder)).save(folder)
    return folder
