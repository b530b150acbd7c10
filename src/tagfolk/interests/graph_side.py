"""A member as their place in the graph of follows, messages and replies."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from tagfolk.community import Community
from tagfolk.interests.labels import Given
from tagfolk.interests.ridge import Learner
from tagfolk.interests.views import Ridge, Scorer, View
from tagfolk.learning.factors import graph_vectors, unit
from tagfolk.learning.graphs import (
    entry_rows,
    member_graph,
    row_shares,
    rows_of,
    sparse_counts,
    unit_rows,
    with_values,
)

_NO_TIE = ("browse", "vote_down")
_DIMENSIONS = 224
_COARSE_DIMENSIONS = 48
_MOST_ANCHORS = 40_000
_HUBS = 768
# Added to every degree, so that a pair linked only to each other does not pass for a community.
_DEGREE_PRIOR = 5
_WALK_LENGTH = 10


@dataclass
class GraphSpace:
    """The best-linked members of the training graph, and a vector for each.

    Anyone, seen in training or not, is placed by their links to these anchors. `hubs` turns that
    place into how much likelier than chance a short random walk is to reach each of the foremost.
    """

    anchors: pl.DataFrame
    vectors: np.ndarray
    hubs: np.ndarray


def ties_of(community: Community) -> sparse.csr_array:
    """Members by members, symmetric. A tie grows with the logarithm of the acts behind it."""
    acts = member_graph(community.events.filter(~pl.col("kind").is_in(_NO_TIE)), community.members)
    either = acts.maximum(acts.T).tocsr()
    return with_values(either, 1 + np.log(either.data))


def learn_graph_space(ties: sparse.csr_array, members: pl.Series, seed: int) -> GraphSpace | None:
    """None where nobody is linked."""
    degree = ties.sum(axis=1)
    anchors = np.argsort(-degree, kind="stable")[: min(_MOST_ANCHORS, np.count_nonzero(degree))]
    if not len(anchors):
        return None
    damping = (degree[anchors] + _DEGREE_PRIOR) ** -0.5
    among = ties[anchors][:, anchors]
    among = with_values(among, among.data * damping[entry_rows(among)] * damping[among.indices])
    values, vectors = graph_vectors(among, _DIMENSIONS, seed)
    vectors *= damping[:, None]
    # NetMF's filter: the mean of the walk's powers, over the share of the graph that a hub holds.
    walk = sum(values**steps for steps in range(_WALK_LENGTH)) / _WALK_LENGTH
    hubs = vectors[:_HUBS] * walk * degree.sum()
    # Weighing by eigenvalue quiets the noisy vectors, and a peak of 1 suits half precision.
    scale = np.where(np.abs(values) > 1e-2, values, 1)
    scale /= np.abs(vectors * scale).max(initial=1e-12)
    stored = (vectors * scale).astype(np.float16)
    return GraphSpace(members.gather(anchors).to_frame(), stored, (hubs / scale).astype(np.float32))


class GraphSide:
    """The members of one export in a `GraphSpace`. `rows` is where the labelled are, or -1."""

    def __init__(
        self, space: GraphSpace, ties: sparse.csr_array, members: pl.Series, given: Given
    ) -> None:
        self.space, self.given, self.rows = space, given.truth, rows_of(given.users, members)
        self.degree = ties.sum(axis=1)
        # A neighbour who is linked to everyone says little.
        damping = (self.degree + _DEGREE_PRIOR) ** -0.5
        self.telling = with_values(ties, ties.data * damping[ties.indices])
        self.walk = row_shares(self.telling)

        anchors = rows_of(space.anchors["user"], members)
        shape = len(members), len(anchors)
        is_anchor = sparse_counts(anchors, np.arange(len(anchors)), shape)
        self._place = ties @ is_anchor @ space.vectors.astype(np.float32)
        # An absent anchor is row -1, which an export without members lacks.
        weights = np.pad(damping, (0, 1))[anchors] ** 0.5
        weighted = sparse_counts(anchors, np.arange(len(anchors)), shape, weights)
        self._links = unit_rows(ties @ weighted + weighted)

    def views(self) -> dict[str, View]:
        embedding = Ridge(self.vectors, 1)
        return {
            "links": Ridge(lambda members: self._links[members], 2),
            "embedding": embedding,
            "coarse embedding": Ridge(
                lambda members: unit(self._place[members, 1:_COARSE_DIMENSIONS]), 1
            ),
            "walks to hubs": Ridge(self._walks_to_hubs, 2),
            **{f"neighbours at {steps}": _Neighbours(self, steps) for steps in (1, 2, 3)},
            "neighbours' scores": _Echo(self, embedding),
        }

    def vectors(self, members: np.ndarray) -> np.ndarray:
        # The first eigenvector only repeats the degree.
        return unit(self._place[members, 1:])

    def _walks_to_hubs(self, members: np.ndarray) -> np.ndarray:
        place = self._place[members] / (self.degree[members, None] + _DEGREE_PRIOR)
        return unit(np.log(np.maximum(place @ self.space.hubs.T, 1)))


@dataclass
class _Neighbours:
    """How far each label is above its usual rate among the labelled members some steps away.

    The weights say how much each labelled member counts.
    """

    side: GraphSide
    steps: int

    def learner(self, members: np.ndarray, truth: np.ndarray) -> Learner:
        return lambda known: (~np.isin(self.side.rows, members[~known])).astype(np.float32)

    def scorer(self, weights: np.ndarray) -> Scorer:
        side, here = self.side, self.side.rows >= 0
        usual = weights @ side.given / weights.sum()
        surplus = np.column_stack([side.given - usual, np.ones_like(weights)]) * weights[:, None]
        heard = np.zeros((len(side.degree), surplus.shape[1]), np.float32)
        heard[side.rows[here]] = surplus[here]
        for _ in range(self.steps - 1):
            heard = side.walk @ heard

        def score(members: np.ndarray) -> np.ndarray:
            total = side.telling[members] @ heard
            return total[:, :-1] / (total[:, -1:] + 0.3)

        return score


@dataclass
class _Echo:
    """Another view's sharpened scores, averaged over a member's neighbours, labelled or not."""

    side: GraphSide
    view: View

    def learner(self, members: np.ndarray, truth: np.ndarray) -> Learner:
        return self.view.learner(members, truth)

    def scorer(self, weights: np.ndarray) -> Scorer:
        usual = self.side.given.mean(axis=0)
        everyone = np.arange(len(self.side.degree))
        chance = np.clip(self.view.scorer(weights)(everyone) + usual, 0, 1) ** 1.5
        return lambda members: self.side.walk[members] @ chance / (usual**0.3)
