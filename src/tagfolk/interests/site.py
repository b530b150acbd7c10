"""What a site's past says about its topics: how common each is, and what follows what."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from tagfolk.interests.acts import Acts
from tagfolk.interests.history import History
from tagfolk.learning.graphs import scale_rows, sparse_counts

# Half-lives, in horizons.
LASTING, RECENT, LATEST = 4, 0.5, 0.1
# A member's trail is their threads, each weighing this much of the one after it.
STEP_DECAY = 0.85

_COMMON_TOPICS = 512
_STEPS_LEARNED = 150_000
_STEPS_BACK = 12
_RIDGE = 40.0


@dataclass
class Site:
    """`shares` has each topic's share of the activity at the three half-lives, and `loyalty` the
    rate at which members come back to it.

    `follows[a, b]` is what `common[a]` in a member's trail adds to the chance that their next
    thread is under `common[b]`, other topics held equal. `together` does not hold them equal.
    """

    shares: np.ndarray
    loyalty: np.ndarray
    common: np.ndarray
    follows: np.ndarray
    together: np.ndarray

    @property
    def columns(self) -> np.ndarray:
        """Each topic's place in `common`, or -1."""
        columns = np.full(len(self.loyalty), -1)
        columns[self.common] = np.arange(len(self.common))
        return columns

    def widened(self, topics: int) -> "Site":
        """The same site with unused topics added at the end."""
        extra = topics - len(self.loyalty)
        shares = np.pad(self.shares, [(0, extra), (0, 0)])
        return replace(self, shares=shares, loyalty=np.pad(self.loyalty, (0, extra), "median"))


def describe_site(history: History, horizon: float) -> Site:
    acts, topics = history.acts, history.topics

    def share(half_life: float) -> np.ndarray:
        recency = acts.recency(half_life * horizon)
        weights = np.bincount(acts.thread, recency, acts.post_count)
        if history.are_phrases:
            # A member counts once, or the wording of one weekly notice would be a favourite.
            mass = (acts.by_thread(recency) @ topics).minimum(1).sum(axis=0)
        else:
            mass = weights @ topics
        return (mass / max(weights.sum(), 1e-30)).astype(np.float32)

    shares = np.stack([share(half_life) for half_life in (LASTING, RECENT, LATEST)], axis=1)
    common = np.argsort(-shares[:, 0], kind="stable")[:_COMMON_TOPICS]
    common = common[shares[common, 0] > 0]

    visits = acts.visits()
    steps = np.flatnonzero(visits.member[1:] == visits.member[:-1]) + 1
    steps = steps[np.argsort(-visits.day[steps], kind="stable")[:_STEPS_LEARNED]]
    visited = topics[visits.thread]
    before, after = _trails(visits, steps) @ visited, visited[steps]
    returned, offered = before.multiply(after).sum(axis=0), before.sum(axis=0)
    usual = (returned.sum() + 1) / (offered.sum() + 3)
    loyalty = ((returned + 5 * usual) / (offered + 5)).astype(np.float32)

    weight = visits.where(steps).recency(LASTING * horizon)
    before, after = before[:, common], after[:, common]
    weighted = scale_rows(before, weight).T.tocsr()
    gram, moments = (weighted @ before).toarray(), (weighted @ after).toarray()
    mass = weighted.sum(axis=1)[:, None]
    moments -= mass * (weight @ after / max(weight.sum(), 1e-30))
    gram += _RIDGE * np.eye(len(common))
    follows = linalg.cho_solve(linalg.cho_factor(gram), moments)
    return Site(shares, loyalty, common, follows, moments / (mass + 10))


def _trails(visits: Acts, steps: np.ndarray) -> sparse.csr_array:
    """For each step, the weights of the same member's visits before it."""
    earlier = np.maximum(steps[:, None] - np.arange(1, _STEPS_BACK + 1), -1)
    earlier[visits.member[earlier] != visits.member[steps, None]] = -1
    weights = (earlier >= 0) * STEP_DECAY ** np.arange(_STEPS_BACK)
    weights /= weights.sum(axis=1, keepdims=True) + 1
    rows = np.arange(earlier.size) // _STEPS_BACK
    return sparse_counts(rows, earlier.ravel(), (len(steps), len(visits)), weights.ravel())
