"""What is served: the models of a profile or of model files, and the profile's pages."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException

from tagfolk.errors import InputError, UsageError
from tagfolk.jobs import BUILTIN_KEYPHRASES, JOBS_ON_POSTS, load
from tagfolk.pipeline import Profile
from tagfolk.pipeline.folder import FEEDBACK
from tagfolk.service.history import History
from tagfolk.service.members import MemberDirectory
from tagfolk.service.review import ReviewQueue, likeliest_missing_tags
from tagfolk.service.tags import TagDirectory
from tagfolk.storage.feedback import FeedbackStore

log = logging.getLogger("tagfolk")


@dataclass(frozen=True)
class Served:
    """It never changes, so a request that holds one is safe while a newer one takes its place."""

    title: str
    models: dict[str, Any]
    modified: datetime
    review: ReviewQueue
    profile: Profile | None = None
    members: MemberDirectory | None = None
    tags: TagDirectory | None = None
    lessons: int = 0  # posts of feedback that the tagger has learned

    def model(self, job: str) -> Any:
        if job not in self.models:
            raise HTTPException(404, "no tag model is served; serve one, or a profile with tags")
        return self.models[job]


class Location:
    """The profile folder and model files given to `serve`. A file overrides the profile's model."""

    def __init__(self, paths: Sequence[str | Path]) -> None:
        # Absolute, as the working folder may be the profile, which a new run replaces.
        given = [Path(path).absolute() for path in paths if str(path) != BUILTIN_KEYPHRASES]
        folders = [path for path in given if path.is_dir()]
        self.files = [path for path in given if path not in folders]
        if not paths or len(folders) > 1:
            raise UsageError("give one profile folder, or model files, to serve")
        if missing := [path for path in self.files if not path.exists()]:
            raise InputError(
                f"{missing[0]}: no such profile or model; make one with `tagfolk profile` or "
                "`tagfolk train`"
            )
        self.folder = folders[0].resolve() if folders else None
        # Known after `open`. None if only keyphrases are served.
        self.store: FeedbackStore | None = None

    def stamp(self) -> list[int]:
        """Changes when a new profile or model is written."""
        watched = [*self.files]
        if self.folder:
            watched += [self.folder / "summary.json", *sorted(self.folder.glob("models/*.tagfolk"))]
        return [path.stat().st_mtime_ns for path in watched if path.exists()]

    def open(self) -> Served:
        profile = Profile.open(self.folder, history=False) if self.folder else None
        files = self._text_models()
        models = {"keyphrases": load(BUILTIN_KEYPHRASES), **(profile.models if profile else {})}
        models |= {job: model for job, (_, model) in files.items()}
        if self.folder:
            self.store = self.store or FeedbackStore(self.folder / FEEDBACK)
        elif "tags" in files:
            self.store = self.store or FeedbackStore(Path(f"{files['tags'][0]}.{FEEDBACK}"))
        if self.store:
            self.store.reserve()
            of_model = models["tags"].card_["data"].get("excluded", []) if "tags" in models else []
            of_owner = profile.summary.get("excluded", []) if profile else of_model
            self.store.excluded = {*of_owner, *of_model}
            # A model served beside a profile has no say over what the profile has stored.
            self.store.erase(of_owner)
        served = Served(
            title=profile.summary["title"] if profile else ", ".join(f.name for f in self.files),
            models={job: models[job] for job in JOBS_ON_POSTS if job in models},
            modified=datetime.fromtimestamp(max(self.stamp(), default=0) / 1e9, UTC),
            review=ReviewQueue(self.store),
        )
        if not (profile and self.folder and self.store):
            return served
        history = History(self.folder, profile.summary["as_of"])
        review = ReviewQueue(self.store, likeliest_missing_tags(profile, history, self.store))
        community = history.without_bodies()
        members, tags = MemberDirectory(profile, community), TagDirectory(profile, community)
        return replace(served, review=review, profile=profile, members=members, tags=tags)

    def _text_models(self) -> dict[str, tuple[Path, Any]]:
        found: dict[str, tuple[Path, Any]] = {}
        for path in self.files:
            model = load(path)
            if model.job in found:
                raise UsageError(f"{path}: a second {model.job} model; serve one for each job")
            found[model.job] = path, model
        for job in sorted(found.keys() - JOBS_ON_POSTS):
            reason = f"{found[job][0]}: the {job} job needs its community; serve a profile folder"
            if not found.keys() & JOBS_ON_POSTS:
                raise UsageError(reason)
            log.warning("Skipped %s", reason)
        return found
