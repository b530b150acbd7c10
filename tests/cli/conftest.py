import json
import os
import shutil
from dataclasses import dataclass
from unittest import mock

import pytest

from tagfolk.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def refused(self, status, *words):
        """The command failed with one line that has these words, and printed no result."""
        assert (self.status, self.out) == (status, "")
        (line,) = self.err.splitlines()
        assert line.startswith("error: ")
        assert all(word in line for word in words), line


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Run a command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with mock.patch.dict(os.environ), pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return Outcome(ending.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def posts(example_folder, tmp_path):
    """A copy of the example's posts, which a faulty command may overwrite."""
    return shutil.copy(example_folder / "posts.csv", tmp_path / "mine.csv")


@pytest.fixture
def models(example_profile):
    return {file.stem: file for file in (example_profile / "models").iterdir()}
