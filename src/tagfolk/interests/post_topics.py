"""A view that labels each post, although only members have labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagfolk.interests.ridge import Learner
from tagfolk.interests.views import Scorer
from tagfolk.learning.graphs import entry_rows, row_shares, strongest
from tagfolk.learning.network import softmax

_MOST_POSTS = 200_000
_PRIOR_TERMS = 5000
# Terms repeat each other, so their odds are tempered, and more so in a long post.
_TEMPER = 0.7
_SHORT_POST = 12


@dataclass
class PostTopics:
    """Each post is about one of its member's labels, or none, and a member scores their shares.

    The weights are each term's log odds under each label, then the labels' log rates. `rounds` of
    expectation and maximisation find which of a member's labels each post belongs to.
    """

    touched: sparse.csr_array
    terms: sparse.csr_array
    rounds: int

    def learner(self, members: np.ndarray, truth: np.ndarray) -> Learner:
        touched = strongest(self.touched[members], _MOST_POSTS // len(members))
        owner, terms = entry_rows(touched), self.terms[touched.indices]
        usual = term_rates(self.terms)

        def learn(known: np.ndarray) -> np.ndarray:
            rows = np.flatnonzero(known[owner])
            posts, allowed = terms[rows], truth[owner[rows]]
            weight = np.minimum(touched.data[rows, None], 1)
            odds = term_odds(posts, weight * allowed / allowed.sum(axis=1, keepdims=True), usual)
            for _ in range(self.rounds):
                margins = post_margins(posts, odds) + np.log(allowed + 0.002)
                # The extra column is "none of their labels".
                share = softmax(np.pad(margins, [(0, 0), (0, 1)]))[:, :-1]
                odds = term_odds(posts, weight * share, usual)
            return np.vstack([odds, np.log(truth[known].mean(axis=0) + 1e-3)])

        return learn

    def scorer(self, weights: np.ndarray) -> Scorer:
        # A post can carry several labels, and the root gives the runners-up their due.
        return lambda members: mean_over_posts(
            self.touched[members], lambda posts: np.sqrt(self.of_posts(posts, weights))
        )

    def of_posts(self, posts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The chance that each post is about each label."""
        return softmax(post_margins(self.terms[posts], weights[:-1]) + weights[-1])


def term_rates(posts: sparse.csr_array) -> np.ndarray:
    counts = posts.sum(axis=0)[:, None] + np.float32(1e-3)
    return counts / counts.sum()


def term_odds(posts: sparse.csr_array, share: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Terms by labels: naive Bayes, where `share` is how far each post belongs to each label."""
    counts = posts.T @ share
    return np.log((counts / usual + _PRIOR_TERMS) / (counts.sum(axis=0) + _PRIOR_TERMS))


def mean_over_posts(
    touched: sparse.csr_array, of_posts: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """For each row of `touched`, the weighted mean of a function of its posts."""
    touched = row_shares(touched)
    posts, column = np.unique(touched.indices, return_inverse=True)
    shape = touched.shape[0], len(posts)
    return sparse.csr_array((touched.data, column, touched.indptr), shape=shape) @ of_posts(posts)


def post_margins(posts: sparse.csr_array, odds: np.ndarray) -> np.ndarray:
    length = np.maximum(posts.sum(axis=1) / _SHORT_POST, 1)
    return posts @ odds * (_TEMPER / np.sqrt(length))[:, None]
