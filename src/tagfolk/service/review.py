"""The suggestions that wait for a decision: a forum's new topics first, then the profile's."""

from collections.abc import Sequence

from starlette.exceptions import HTTPException

from tagfolk.pipeline import Profile
from tagfolk.service.history import History
from tagfolk.storage.feedback import FeedbackStore, Suggestion, TaggedPost

PROFILE = "profile"
# Their text is held in memory. The next ones come up when the profile is loaded again.
MOST_WAITING = 10_000


class ReviewQueue:
    def __init__(
        self, store: FeedbackStore | None, from_profile: Sequence[Suggestion] = ()
    ) -> None:
        self._store, self._from_profile = store, from_profile

    def waiting(self, tag: str = "") -> list[Suggestion]:
        decided = self._store.decided() if self._store else {}
        return [each for each in self._all() if tag in ("", each.tag) and each.key not in decided]

    def find(self, key: tuple[str, str, str]) -> Suggestion:
        for suggestion in self._from_profile if key[0] == PROFILE else self._all():
            if suggestion.key == key:
                return suggestion
        raise HTTPException(404, "this suggestion is no longer in the queue; reload the page")

    def _all(self) -> list[Suggestion]:
        return [*(self._store.forum_suggestions() if self._store else ()), *self._from_profile]


def likeliest_missing_tags(
    profile: Profile, history: History, store: FeedbackStore
) -> list[Suggestion]:
    if "missing_tags" not in profile.findings:
        return []
    best = profile.findings["missing_tags"].head(MOST_WAITING + len(store.decided()))
    posts = {cells[0]: TaggedPost(*cells) for cells in history.whole_posts(best["id"]).rows()}
    return [
        Suggestion(PROFILE, posts[post], tag, score)
        for post, tag, score in best.select("id", "tag", "score").iter_rows()
        if not store.leaves_out(posts[post].author)
    ]
