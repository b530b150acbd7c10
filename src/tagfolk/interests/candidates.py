"""Without labels: propose topics for each member from the past alone, and describe them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagfolk.interests.acts import ANSWER, COMMENT, POST, STRENGTH
from tagfolk.interests.history import History
from tagfolk.interests.site import LASTING, LATEST, RECENT, STEP_DECAY, Site
from tagfolk.learning.graphs import (
    entry_rows,
    present,
    row_shares,
    scale_rows,
    sparse_counts,
    strongest,
    values_at,
)

_OWN_TOPICS = 16
_LIKELY_TOPICS = 12
_PRIOR_ACTS = 4


@dataclass
class Candidates:
    """A row for each proposed pair of member and topic.

    `guess` is a margin by rule of thumb. Trees correct it, and it stands where there are none.
    """

    member: np.ndarray
    topic: np.ndarray
    is_own: np.ndarray
    features: np.ndarray
    guess: np.ndarray


def propose(
    members: np.ndarray, history: History, site: Site, horizon: float, top: int = 1
) -> Candidates:
    """Each member's own strongest topics, and those that others went on to from them.

    `members` is sorted, and each of them has an act.
    """
    acts = history.acts.of_members(members)
    owner, touched = np.searchsorted(members, acts.member), history.topics[acts.thread]
    strength = STRENGTH[acts.behaviour]

    def weighed(weights: np.ndarray) -> sparse.csr_array:
        return sparse_counts(owner, np.arange(len(acts)), (len(members), len(acts)), weights)

    last = np.cumsum(np.bincount(owner)) - 1
    in_turn = weighed(strength * STEP_DECAY ** np.minimum(last[owner] - np.arange(len(acts)), 200))
    trail = scale_rows(in_turn, 1 / (in_turn.sum(axis=1) + 1)) @ touched
    next_chance = trail[:, site.common] @ site.follows + site.shares[site.common, 1]
    together = trail[:, site.common] @ site.together

    ages = [acts.recency(half_life * horizon) for half_life in (LASTING, RECENT, LATEST)]
    own = strongest(row_shares(weighed(ages[0])) @ touched + trail, max(_OWN_TOPICS, top))
    count = min(max(_LIKELY_TOPICS, top), len(site.common))
    likely = site.common[np.argpartition(-next_chance, count - 1, axis=1)[:, :count]].ravel()
    pairs = present(own + sparse_counts(np.arange(len(likely)) // count, likely, own.shape))
    row, topic = entry_rows(pairs), pairs.indices

    def under_topic(weights: sparse.csr_array) -> np.ndarray:
        return values_at(weights @ touched, row, topic)

    column = site.columns[topic]
    chance, company = (
        np.where(column >= 0, table[row, column], 0) for table in (next_chance, together)
    )
    in_trail, shares, loyalty = (
        values_at(trail, row, topic),
        site.shares[topic],
        site.loyalty[topic],
    )
    next_rate = np.maximum(chance, 0) + in_trail * (0.3 * loyalty + 0.05) + 0.1 * shares[:, 1]
    totals = [np.bincount(owner, weights)[row] for weights in ages]
    unders = [under_topic(weighed(weights)) for weights in ages]
    # The member's own rate, pulled toward what is usual for members like them.
    usual = np.maximum(chance, 0) / 2 + (shares[:, 0] + shares[:, 1]) / 4
    own_rate = (unders[0] * (3 * loyalty + 0.4) + _PRIOR_ACTS * usual) / (totals[0] + _PRIOR_ACTS)
    rate = 0.75 * own_rate + 0.25 * next_rate + 1e-4
    guess = np.log(rate) + 0.6 * np.log1p(totals[1]) + 0.3

    features = [guess, rate, next_rate, in_trail, chance, company, loyalty, *shares.T]
    features.append(shares[:, 2] / (shares[:, 0] + 1e-4))
    features.append(acts.day[last][row] / horizon)
    # A topic that stands alone on a thread says more than one of five.
    features.append(under_topic(row_shares(weighed(strength / np.diff(touched.indptr)))))
    for total, under in zip(totals, unders, strict=True):
        features += [total, under, under / total]
    for behaviour in (POST, ANSWER, COMMENT):
        features.append(under_topic(weighed(ages[0] * (acts.behaviour == behaviour))))
    table = np.array(features, np.float32).T
    return Candidates(members[row], topic, unders[0] > 0, table, guess.astype(np.float32))
