"""The second ranking: trees over the finalists' features, with a network or a rule beside them."""

from dataclasses import dataclass

import numpy as np

from tagfolk.keyphrases.finalists import Features
from tagfolk.keyphrases.shortlist import CUE_BIAS
from tagfolk.keyphrases.statistics import CUE_SHIFT
from tagfolk.keyphrases.words import CAPITALISED, CHINESE
from tagfolk.learning.reranker import Reranker, fit_reranker
from tagfolk.learning.trees import Forest

# The shares of the trees, the network and the first ranking in a trained ranker's log-odds.
_BLEND = np.array([0.4, 0.4, 0.2], np.float32)


@dataclass
class Network:
    networks: Reranker
    columns: list[str]

    @classmethod
    def fit(cls, features: Features, right: np.ndarray, seed: int) -> "Network":
        signals, rough = _signals(features, list(features)), _first_ranking(features)
        return cls(fit_reranker(signals, rough, right, seed), list(features))

    def margin(self, features: Features) -> np.ndarray:
        return self.networks.margin(_signals(features, self.columns), _first_ranking(features))


@dataclass
class Ranker:
    """`columns` are the trees' features.

    `rule` weighs the trees' margin and the `rule_terms`: once for posts without Chinese, and once
    for those with it. Trees learn their labellers' taste, and a rule carries to other labellers.
    """

    forest: Forest
    columns: list[str]
    network: Network | None = None
    rule: dict[str, list[float]] | None = None

    def margin(self, features: Features) -> np.ndarray:
        trees = self.forest.margin(as_matrix(features, self.columns))
        if self.network:
            views = trees, self.network.margin(features), _first_ranking(features)
            return sum(map(np.multiply, _BLEND, views), np.zeros_like(trees))
        if self.rule:
            return sum(self.by_rule(features, trees).values(), np.zeros_like(trees))
        return trees

    def contributions(self, features: Features) -> Features:
        """How far each feature moved each finalist through the trees and the rule."""
        moved = self.forest.contributions(as_matrix(features, self.columns))
        if not self.rule:
            return dict(zip(self.columns, moved.T, strict=True))
        terms = self.by_rule(features, np.ones(len(moved), np.float32))
        share = terms.pop("trees")
        by_trees = dict(zip(self.columns, share * moved.T, strict=True))
        return by_trees | {f"rule {name}": term for name, term in terms.items()}

    def by_rule(self, features: Features, trees: np.ndarray) -> Features:
        terms, language = {"trees": trees, **rule_terms(features)}, features["chinese_post"]
        return {
            name: np.where(language, *np.array(weights[::-1], np.float32))
            * terms[name].astype(np.float32)
            for name, weights in (self.rule or {}).items()
        }


def rule_terms(features: Features) -> Features:
    words, shape, count = features["words"], features["first_shape"], features["count"]
    return {
        "constant": np.ones(len(words)),
        "two_words": words >= 2,
        "three_words": words >= 3,
        "opening_and_closing": features["opening_cues"] + features["closing_cues"],
        "fills": features["fills"],
        "closes": features["closes"],
        "extended": features["extended"] * (count > 1),
        "log_count": np.log(count),
        "in_title": features["in_title"] > 0,
        "position": features["relative_position"],
        "word_rarity": features["word_rarity_mean"],
        "name_shape": (words == 1) & (shape > CAPITALISED) & (shape < CHINESE),
        "capitals": (words == 1) * features["capitals"],
        "nouns": features["noun_share"],
    }


def as_matrix(features: Features, columns: list[str], spare: int = 0) -> np.ndarray:
    matrix = np.zeros((len(columns) + spare, len(features[columns[0]])), np.float32)
    for row, name in zip(matrix, columns, strict=False):
        row[:] = features[name]
    return matrix.T


def _signals(features: Features, columns: list[str]) -> np.ndarray:
    """Counts and positions have long tails, which a network cannot take as they are."""
    matrix = as_matrix(features, columns, spare=-len(columns) % 8)
    sizes = np.abs(matrix)
    return np.ascontiguousarray(np.copysign(np.log1p(sizes, out=sizes), matrix, out=sizes))


def _first_ranking(features: Features) -> np.ndarray:
    return (features["cues"] + (CUE_BIAS - CUE_SHIFT)).astype(np.float32)
