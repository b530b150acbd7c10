"""The four jobs by name, and loading a model of any of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import tagfolk
from tagfolk.errors import UsageError

if TYPE_CHECKING:
    from tagfolk.learning.estimator import Estimator

JOBS = {
    "tags": "Tagger",
    "keyphrases": "KeyphraseExtractor",
    "interests": "InterestModel",
    "growth": "GrowthModel",
}
JOBS_ON_POSTS = ("tags", "keyphrases")
BUILTIN_KEYPHRASES = "builtin:keyphrases"


def estimator_class(job: str) -> "type[Estimator[Any]]":
    if job not in JOBS:
        raise UsageError(f"{job!r} is not a job; choose from {', '.join(JOBS)}")
    return getattr(tagfolk, JOBS[job])


def load(path: str | Path) -> Any:
    """Open a saved model of any job, or `builtin:keyphrases`. No code in the file is run."""
    from tagfolk.storage.model_file import read_model

    if str(path) == BUILTIN_KEYPHRASES:
        return estimator_class("keyphrases")()
    header, arrays = read_model(path)
    return estimator_class(header["card"]["job"]).restore(header, arrays)
