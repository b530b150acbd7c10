"""The suggestions that wait for a decision: a forum's new topics first, then the profile's."""

import polars as pl
from starlette.exceptions import HTTPException

from tagfolk.pipeline import Profile
from tagfolk.service.feedback import FeedbackStore, Suggestion, TaggedPost

PROFILE = "profile"
# Their text is held in memory. The next ones come up when the profile is loaded again.
MOST_WAITING = 10_000


class ReviewQueue:
    def __init__(self, profile: Profile | None, store: FeedbackStore | None) -> None:
        self._store = store
        self._from_profile = _missing_tags(profile, store) if profile and store else []

    def waiting(self, tag: str = "") -> list[Suggestion]:
        decided = self._store.decided() if self._store else {}
        return [each for each in self._all() if tag in ("", each.tag) and each.key not in decided]

    def find(self, key: tuple[str, str, str]) -> Suggestion:
        for suggestion in self._from_profile if key[0] == PROFILE else self._all():
            if suggestion.key == key:
                return suggestion
        raise HTTPException(404, "this suggestion is no longer in the queue; reload the page")

    def _all(self) -> list[Suggestion]:
        return (self._store.forum_suggestions() if self._store else []) + self._from_profile


def _missing_tags(profile: Profile, store: FeedbackStore) -> list[Suggestion]:
    if "missing_tags" not in profile.findings:
        return []
    best = profile.findings["missing_tags"].head(MOST_WAITING + len(store.decided()))
    is_wanted = pl.col("id").is_in(best["id"].implode())
    posts = {
        cells[0]: TaggedPost(*cells)
        for batch in profile.community.post_batches()
        for cells in batch.filter(is_wanted).select("id", "title", "body", "author", "tags").rows()
    }
    return [
        Suggestion(PROFILE, posts[post], tag, score)
        for post, tag, score in best.select("id", "tag", "score").iter_rows()
    ]
