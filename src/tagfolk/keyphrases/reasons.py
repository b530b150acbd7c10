"""`--explain`: where each phrase stands, and in plain words why it was chosen."""

import numpy as np
import polars as pl

from tagfolk.keyphrases.finalists import Features, Finalists
from tagfolk.keyphrases.model import KeyphraseModel

# A reason is given if it is true of the phrase, in the order of how far the score was moved by
# the features whose names hold one of its words.
_REASONS = (
    ("is in the title", "in_title", 0.001, np.inf, ("title", "position")),
    ("occurs {:.0f} times", "count", 2, np.inf, ("count", "density", "reach", "statistics")),
    ("comes early in the post", "relative_position", 0, 0.15, ("position", "early", "sentence")),
    ("is in a heading or short line", "times_in_heading", 1, np.inf, ("heading",)),
    ("is rare in other posts", "rarity", 5, np.inf, ("rarity", "tf_idf")),
    ("is central to the post", "textrank_words", 0.6, np.inf, ("textrank",)),
    ("stands as a whole term", "fills", 0.5, np.inf, ("fills", "extended", "opening", "closing")),
    ("is written like a name", "capitals", 0.5, np.inf, ("capitals", "shape")),
    ("labels {:.0f} other posts", "times_keyphrase", 2, np.inf, ("keyphrase", "word_rate")),
    ("is in the lexicon", "listed", 1, np.inf, ("lexicon",)),
    ("is near the title in meaning", "word2vec_cosine", 0, 0.4, ("word2vec", "cooc", "encoder")),
)
_MOST_REASONS = 3


def reasons_for(
    model: KeyphraseModel, finalists: Finalists, features: Features, chosen: np.ndarray
) -> pl.Series:
    features = {name: values[chosen] for name, values in features.items()}
    listed = [lexicon.holds(finalists.key[chosen]) for lexicon in model.lexicons]
    features["listed"] = np.sum([np.zeros(len(chosen)), *listed], axis=0)
    known = [reason for reason in _REASONS if reason[1] in features]
    pull = np.zeros((len(chosen), len(known)))
    for ranker in model.rankers:
        for name, moved in ranker.contributions(features).items():
            pull += np.outer(moved, [any(word in name for word in r[-1]) for r in known])
    sentences = []
    for row, order in enumerate(np.argsort(-pull, axis=1, kind="stable")):
        true = [
            text.format(features[name][row])
            for text, name, low, high, _ in (known[index] for index in order)
            if low <= features[name][row] <= high
        ]
        sentences.append("; ".join(true[:_MOST_REASONS]) or "is worded like a keyphrase")
    return pl.Series(sentences, dtype=pl.String)


def offsets_of(finalists: Finalists, chosen: np.ndarray) -> pl.Series:
    """Each phrase's field, and its first occurrence there in characters of the raw text."""
    documents = finalists.candidates.documents
    bounds = documents.bounds - documents.bounds[0]
    text = documents.text[documents.bounds[0] : documents.bounds[-1]]
    characters = np.append(0, np.cumsum(text & 0xC0 != 0x80))
    begin, end = (place - documents.bounds[0] for place in finalists.byte_spans(chosen))
    part = bounds.searchsorted(begin, "right") - 1
    columns = {
        "field": pl.Series(["title", "body"]).gather(part % 2),
        "start": characters[begin] - characters[bounds[part]],
        "end": characters[end] - characters[bounds[part]],
    }
    return pl.DataFrame(columns).to_struct()
