"""Interests without labels, learned by predicting what members went on to write about."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from tagfolk.interests.candidates import Candidates, propose
from tagfolk.interests.history import History
from tagfolk.interests.ranking import Ranking, Scored, blocks, commonest, rank
from tagfolk.interests.site import Site, describe_site
from tagfolk.learning.graphs import best_of_groups, values_at
from tagfolk.learning.trees import Forest, fit_forest, sigmoid
from tagfolk.parallel import map_parts
from tagfolk.progress import track

log = logging.getLogger("tagfolk")

# The cut-offs to learn at, in horizons before now.
_CUT_OFFS = (1, 1.33, 1.67, 2, 2.5, 3)
_MEMBERS_A_CUT_OFF = 4000
_FEWEST_EXAMPLES = 30
_FEW_THREADS = 300


@dataclass
class HistoryModel:
    """The trees know no topic by name, so they serve any export, which brings its own `Site`.

    The training site is kept for an export that is too small to describe one.
    """

    horizon: int
    learned_until: float
    forest: Forest | None
    topics: pl.DataFrame
    site: Site
    threads: int

    def rank(self, history: History, top: int, members: np.ndarray | None = None) -> Ranking:
        """The best topics of these members, or of all."""
        history, site = self.setting(history)

        def score(block: np.ndarray) -> Scored:
            found = propose(block, history, site, self.horizon, top)
            correction = self.forest.margin(found.features) if self.forest else 0
            chance = sigmoid(found.guess + correction)
            # The site's favourites can be likelier than all of a newcomer's topics, but a list of
            # them says nothing of the member. So their best own topic always has a place.
            priority = chance.copy()
            priority[best_of_groups(found.member, chance * found.is_own, 1)] += 1
            kept = best_of_groups(found.member, priority, top)
            return found.member[kept], found.topic[kept], chance[kept]

        acts = history.acts
        asked = np.arange(len(acts.members)) if members is None else members
        active = np.intersect1d(asked, acts.member)
        parts = blocks(active)
        scored = list(track(map_parts(score, parts), "Ranking interests", len(parts)))
        # Someone who has not written yet is less likely to than those who have.
        writers = np.unique(acts.member[~(acts.day < -self.horizon)])
        chance = min(0.25, (len(writers) + 1) / (len(acts.members) + 1))
        scored.append(commonest(np.setdiff1d(asked, active), chance * site.shares[:, 1], top))
        return rank(acts.members, history.names, scored, top)

    def setting(self, history: History) -> tuple[History, Site]:
        """The history with dates, and the site to read it against."""
        history = history.dated(self.horizon)
        is_small = history.thread_count < min(_FEW_THREADS, self.threads / 2)
        known = history.names.is_in(self.topics["topic"].implode())
        if is_small and 2 * known.sum() >= len(known):
            history = history.starting_with(self.topics["topic"])
            return history, self.site.widened(len(history.names))
        return history, describe_site(history, self.horizon)


def fit_history(history: History, horizon: int, seed: int) -> HistoryModel:
    history = history.dated(horizon)
    days = [-horizon * step for step in _CUT_OFFS if horizon * step < history.span]
    lessons = [found for found in map_parts(_lesson, days, history, horizon, seed) if found]
    forest = None
    if sum(len(np.unique(found.member)) for found, _ in lessons) >= _FEWEST_EXAMPLES:
        forest = fit_forest(
            np.vstack([found.features for found, _ in lessons]),
            np.concatenate([written for _, written in lessons]),
            offset=np.concatenate([found.guess for found, _ in lessons]),
            rounds=80,
            seed=seed,
            max_depth=5,
            eta=0.1,
            min_child_weight=20,
            # Strong shrinkage leaves a small site with little more than the guess.
            reg_lambda=300,
            colsample_bynode=0.5,
        )
    else:
        log.info("Too few members came back to learn from, so interests follow recent activity.")
    topics = history.names.alias("topic").to_frame()
    site = describe_site(history, horizon)
    return HistoryModel(horizon, history.acts.end, forest, topics, site, history.thread_count)


def _lesson(
    day: float, history: History, horizon: int, seed: int
) -> tuple[Candidates, np.ndarray] | None:
    """The candidates of members who wrote again after `day`, and which of them came true."""
    past, written = history.before(day), history.written(day, day + horizon)
    members = past.returning(written)
    if not len(members):
        return None
    members = np.sort(np.random.default_rng(seed).permutation(members)[:_MEMBERS_A_CUT_OFF])
    found = propose(members, past, describe_site(past, horizon), horizon)
    return found, values_at(written, found.member, found.topic)
