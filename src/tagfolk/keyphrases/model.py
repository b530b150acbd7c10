"""All that an extractor has learned, and the way from candidates to scored finalists."""

from dataclasses import dataclass, field

import numpy as np

from tagfolk.keyphrases import statistics
from tagfolk.keyphrases.candidates import Candidates
from tagfolk.keyphrases.corpus import Corpus
from tagfolk.keyphrases.finalists import Features, Finalists
from tagfolk.keyphrases.keys import KeySet
from tagfolk.keyphrases.labels import Memory
from tagfolk.keyphrases.lexicon import lexicon_features
from tagfolk.keyphrases.ranker import Ranker
from tagfolk.keyphrases.semantic import WordVectors, encoder_features, vector_features
from tagfolk.keyphrases.shortlist import Survey, cue_slots, cut, group_scores
from tagfolk.keyphrases.textrank import textrank_features
from tagfolk.learning.trees import sigmoid

STATISTICAL = ("phrase", "document", "textrank", "corpus", "wording", "memory", "lexicon")
FAMILIES = (*STATISTICAL, "semantic")

# Without labels nothing can say what a lexicon is worth, so its terms get fixed better odds.
_LISTED_BONUS = np.float32(0.7)


@dataclass
class KeyphraseModel:
    """The mean probability of the `rankers` is a phrase's score."""

    corpus: Corpus
    weights: np.ndarray
    families: list[str]
    rankers: list[Ranker] = field(default_factory=list)
    memory: Memory | None = None
    vectors: WordVectors | None = None
    encoder: str | None = None
    lexicons: list[KeySet] = field(default_factory=list)

    def survey(self, candidates: Candidates) -> Survey:
        return Survey.of(candidates, self.corpus.usage(candidates), self.corpus.posts)

    def shortlist(self, candidates: Candidates, least: int = 0) -> Finalists:
        survey = self.survey(candidates)
        return shortlist(survey, self.weights, np.zeros(len(candidates), np.uint8), least)

    def describe(self, finalists: Finalists) -> Features:
        features: Features = {}
        for family in self.families:
            features |= self._family(family, finalists)
        return features

    def probability(self, finalists: Finalists, features: Features) -> np.ndarray:
        margins = [ranker.margin(features) for ranker in self.rankers]
        if "lexicon" not in self.families:
            for lexicon in self.lexicons:
                margins[0] += _LISTED_BONUS * lexicon.holds(finalists.key)
        return sigmoid(np.array(margins)).mean(axis=0)

    def _family(self, family: str, finalists: Finalists) -> Features:
        if family == "memory" and self.memory:
            return statistics.memory_features(finalists, self.memory)
        if family == "lexicon":
            return lexicon_features(finalists, self.lexicons)
        if family == "semantic" and self.vectors:
            encoded = encoder_features(finalists, self.encoder) if self.encoder else {}
            return vector_features(finalists, self.vectors) | encoded
        return _PLAIN_FAMILIES[family](finalists)


_PLAIN_FAMILIES = {
    "phrase": statistics.phrase_features,
    "document": statistics.document_features,
    "textrank": textrank_features,
    "corpus": statistics.corpus_features,
    "wording": statistics.wording_features,
}


def shortlist(survey: Survey, weights: np.ndarray, lane: np.ndarray, least: int = 0) -> Finalists:
    scores = group_scores(cue_slots(survey.traits()), weights, lane)
    return Finalists(survey, scores, *cut(survey, scores.sum(axis=0), least))
