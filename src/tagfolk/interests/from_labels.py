"""Interests learned from the labels of some members, in the paper's two phases."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError
from tagfolk.interests.description import Description, Spaces, describe_afresh, describe_in
from tagfolk.interests.labels import Given
from tagfolk.interests.ranking import Ranking, Scored, blocks, rank
from tagfolk.interests.second_phase import SecondPhase, fit_second_phase
from tagfolk.interests.taxonomy import Taxonomy
from tagfolk.interests.views import bag
from tagfolk.learning.graphs import rows_of
from tagfolk.parallel import map_parts
from tagfolk.progress import track

# Beyond these sizes a sample is learned from. Every labelled member still counts as a neighbour.
_MOST_MEMBERS = 12_000
_MOST_CELLS = 600_000
_MOST_CLEAR_LABELS = 5

# The last ranking of each community, and the model that made it.
_ranked: WeakKeyDictionary[Community, tuple["LabelModel", Ranking]] = WeakKeyDictionary()


@dataclass
class LabelModel:
    """`weights` are the bagged classifiers of each view. `kin` weighs each label's relatives."""

    given: Given
    taxonomy: Taxonomy | None
    spaces: Spaces
    weights: dict[str, np.ndarray]
    kin: np.ndarray | None
    second: SecondPhase

    def describe(self, community: Community) -> Description:
        return describe_in(self.spaces, community, self.given, self.taxonomy)

    def stages(self, description: Description) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
        """From some members to their probabilities after each stage, given labels aside."""
        scorers = [view.scorer(self.weights[name]) for name, view in description.views.items()]

        def score(members: np.ndarray) -> dict[str, np.ndarray]:
            evidence = _evidence([scorer(members) for scorer in scorers], self.kin)
            stages = self.second.stages(evidence, description.activity[members])
            for chances in stages.values():
                chances[~description.is_active[members]] = self.second.blend.rates
            return stages

        return score

    def rank(self, description: Description, top: int) -> Ranking:
        """Given labels come first, as certain. A member with no activity gets the commonest."""
        stages, given = self.stages(description), self.given
        depth = max(top, _MOST_CLEAR_LABELS)
        place = rows_of(description.members, given.users)

        def score(members: np.ndarray) -> Scored:
            chances = list(stages(members).values())[-1]
            labelled = place[members] >= 0
            chances[labelled] = np.maximum(chances[labelled], given.truth[place[members[labelled]]])
            best = np.argsort(-chances, axis=1, kind="stable")[:, :depth]
            scores = np.take_along_axis(chances, best, axis=1)
            return np.repeat(members, best.shape[1]), best.ravel(), scores.ravel()

        parts = blocks(np.arange(len(description.members)))
        scored = track(map_parts(score, parts), "Labelling members", len(parts))
        ranking = rank(description.members, given.names, scored, depth)
        _ranked[description.community] = self, ranking.head(_MOST_CLEAR_LABELS)
        return ranking.head(top)

    def clear_labels(self, community: Community) -> Ranking:
        """The labels that stand out for each member: near their best, and above the usual rate."""
        model, found = _ranked.get(community, (None, None))
        if found is None or model is not self:
            found = self.rank(self.describe(community), _MOST_CLEAR_LABELS)
        best = found.score[np.searchsorted(found.member, found.member)]
        usual = self.second.blend.rates[found.interest]
        return found.where((found.score >= best / 2) & (found.score > usual))


def fit_labels(
    community: Community, given: Given, taxonomy: Taxonomy | None, encoder: str | None, seed: int
) -> tuple[LabelModel, Description]:
    given = given.commonest()
    description = describe_afresh(community, given, taxonomy, encoder, seed)
    members, truth = examples(description, given, seed)

    weights, scores = {}, []
    for name, view in track(description.views.items(), "Learning labels", len(description.views)):
        weights[name], out_of_fold = bag(view, members, truth)
        scores.append(out_of_fold[: _MOST_CELLS // truth.shape[1]])
    kin = None
    if taxonomy:
        kinship = taxonomy.kinship(given.names)
        kin = (kinship / np.maximum(kinship.sum(axis=0), 1)).astype(np.float32)
    evidence = _evidence(scores, kin)
    count, rates = len(evidence), (given.truth.sum(axis=0) / np.float32(len(given.users) + 1))
    second = fit_second_phase(
        evidence, description.activity[members[:count]], truth[:count], rates, seed
    )
    return LabelModel(given, taxonomy, description.spaces, weights, kin, second), description


def examples(description: Description, given: Given, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The labelled members of whom something is known, in random order, and their labels."""
    usable = np.flatnonzero(description.is_active[description.rows])
    if len(usable) < 2:
        raise NotEnoughDataError(
            f"{len(usable)} of the {len(given.users)} labelled members have any text or links to "
            "learn from: label at least 2 active members, by the ids that the posts and events use"
        )
    usable = np.random.default_rng(seed).permutation(usable)[:_MOST_MEMBERS]
    return description.rows[usable], given.truth[usable]


def _evidence(scores: list[np.ndarray], kin: np.ndarray | None) -> np.ndarray:
    """Members by labels by views. With a taxonomy, a label also gets its relatives' scores."""
    shared = [] if kin is None else [view @ kin for view in scores]
    return np.stack([*scores, *shared], axis=2, dtype=np.float32)
