"""Finished stages on disk, so that a rerun of an interrupted profile need not repeat them."""

import hashlib
import json
import logging
import shutil
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from tagfolk import __version__
from tagfolk.community import Community
from tagfolk.errors import ModelError
from tagfolk.jobs import load
from tagfolk.pipeline.folder import read_tables, write_json, write_tables
from tagfolk.pipeline.stages import Stage, Tables, run_stage
from tagfolk.storage.atomic import replacing_folder

log = logging.getLogger("tagfolk")

_FILE_SETTINGS = ("lexicon", "taxonomy", "points")


class Checkpoints:
    """A stage is reused only under the same release, data and settings, its forerunners' too."""

    def __init__(self, folder: Path, community: Community) -> None:
        self._folder = folder
        run = __version__, pl.__version__, community.as_of, sorted(community.excluded)
        self._digest = hashlib.sha256(repr(run).encode())
        for table in chain(community.post_batches(), [community.events, community.labels]):
            self._digest.update(table.hash_rows().to_numpy().tobytes())

    def run_stage(self, model: Any, community: Community, earlier: Tables) -> Stage:
        """`stages.run_stage`, unless an earlier run finished it."""
        self._add_settings({**model.get_params(), "n_jobs": None})
        folder = self._folder / f"{model.job}-{self._digest.hexdigest()[:16]}"
        # A stage that is absent or damaged is simply run.
        with suppress(OSError, ValueError, ModelError, pl.exceptions.PolarsError):
            stage = _read_stage(folder)
            log.info("Reusing %s from the interrupted run.", model.job)
            return stage
        stage = run_stage(model, community, earlier)
        for outdated in self._folder.glob(f"{model.job}-*"):
            shutil.rmtree(outdated)
        if stage.model is not None:
            _write_stage(stage, folder)
        return stage

    def _add_settings(self, settings: dict[str, Any]) -> None:
        self._digest.update(json.dumps(settings, default=str).encode())
        for value in filter(None, map(settings.get, _FILE_SETTINGS)):
            for name in value if isinstance(value, list | tuple) else [value]:
                if isinstance(name, str | Path) and Path(name).is_file():
                    self._digest.update(Path(name).read_bytes())


def _write_stage(stage: Stage, folder: Path) -> None:
    with replacing_folder(folder) as draft:
        stage.model.save(draft / "model.tagfolk")
        write_tables(stage.tables, draft)
        write_json({"summary": stage.summary, "tables": list(stage.tables)}, draft / "stage.json")


def _read_stage(folder: Path) -> Stage:
    kept = json.loads((folder / "stage.json").read_bytes())
    tables = read_tables(kept["tables"], folder)
    return Stage(kept["summary"], load(folder / "model.tagfolk"), tables)
