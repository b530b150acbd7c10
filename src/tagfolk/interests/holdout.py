"""Testing learned labels on members whose labels were held back: the paper's Table 5."""

from typing import Any

import numpy as np

from tagfolk.errors import NotEnoughDataError
from tagfolk.interests.description import Description
from tagfolk.interests.from_labels import LabelModel, examples
from tagfolk.interests.labels import Given
from tagfolk.interests.ranking import blocks
from tagfolk.interests.second_phase import fit_softmax_bag
from tagfolk.learning.evaluation import Evaluation
from tagfolk.learning.graphs import rows_of
from tagfolk.learning.metrics import calibration
from tagfolk.learning.splits import folds_of

_FEWEST_TO_SPLIT = 6
_MOST_TESTED = 20_000


def split(given: Given) -> tuple[Given, Given]:
    """Halves to learn from and to test on, by a checksum of the id unless that is lopsided."""
    users = given.users
    if len(users) < _FEWEST_TO_SPLIT:
        raise NotEnoughDataError(
            f"{len(users)} members have labels, and a test needs {_FEWEST_TO_SPLIT}: label more"
        )
    held = folds_of(users, 2) == 1
    if not 1 / 3 < held.mean() < 2 / 3:
        held = np.arange(len(users)) % 2 == 1
    return given.of(users.filter(~held)), given.of(users.filter(held))


def softmax_alone(
    taught: Description, given: Given, tested: Description, members: np.ndarray, seed: int
) -> np.ndarray:
    """The paper's baseline: the network on the members' vectors, with no first phase."""
    known, truth = examples(taught, given, seed)
    start = np.log(given.truth.mean(axis=0))
    starts = np.tile(start, (len(known), 1))
    networks = fit_softmax_bag(taught.vectors(known), starts, truth, seed, steps=400, decay=0.03)
    return np.vstack([networks.shares(tested.vectors(rows), start) for rows in blocks(members)])


def score_labels(
    model: LabelModel, description: Description, held: Given, taught: Description | None, seed: int
) -> Evaluation:
    """`taught` describes the training members. Without it the softmax-only baseline is left out."""
    held = held.of(held.users.sample(min(len(held.users), _MOST_TESTED), seed=seed))
    members, names = rows_of(held.users, description.members), model.given.names
    truth = held.truth_over(names)
    # Labels that training never saw cannot be found, and still count.
    counts = np.bincount(rows_of(held.pairs["user"], held.users))

    parts = list(map(model.stages(description), blocks(members)))
    first, *later = ((name, np.vstack([part[name] for part in parts])) for name in parts[0])
    methods = [("top labels", np.tile(model.second.blend.rates, (len(members), 1))), first]
    if taught:
        methods.append(
            ("softmax alone", softmax_alone(taught, model.given, description, members, seed))
        )
    table = [
        {"method": name, **measures(scores, truth, counts)} for name, scores in methods + later
    ]

    result, chances = table[-1], later[-1][1]
    best = np.argsort(-chances, axis=1, kind="stable")[:, :3]
    given_scores, right = (np.take_along_axis(cells, best, 1).ravel() for cells in (chances, truth))
    return Evaluation(
        job="interests",
        measure="P@3",
        score=result["P@3"],
        baseline_name="the commonest labels",
        baseline=table[0]["P@3"],
        tested=len(members),
        summary=(
            f"For {len(members):,} members whose labels were held back, {result['P@3']:.0%} of the "
            f"three interests predicted were right, against {table[0]['P@3']:.0%} for the three "
            "commonest labels."
        ),
        metrics={"micro_f1": result["micro-F1"]},
        tables={"methods": table, "calibration": calibration(given_scores, right)},
    )


def measures(scores: np.ndarray, truth: np.ndarray, counts: np.ndarray) -> dict[str, Any]:
    """Micro-F1 takes as many labels as each member has, so precision and recall are equal."""
    right = np.take_along_axis(truth, np.argsort(-scores, axis=1, kind="stable"), axis=1)
    taken = np.arange(right.shape[1]) < counts[:, None]
    return {
        "P@3": float(right[:, :3].sum()) / (3 * len(right)),
        "micro-F1": float(right[taken].sum()) / int(counts.sum()),
    }
