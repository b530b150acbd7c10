"""The semantic family: how near a phrase is to its post's title, in vectors of meaning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagfolk.keyphrases.candidates import MOST_WORDS, Candidates
from tagfolk.keyphrases.finalists import Features, Finalists
from tagfolk.keyphrases.keys import KeySet
from tagfolk.learning.lists import boundaries
from tagfolk.text.word_vectors import cooccurrence_vectors, word2vec

DIMENSIONS = 32

_MOST_WORDS_KEPT = 50_000
_TITLE_WORDS = 12
_TINY = np.float32(1e-9)


@dataclass
class WordVectors:
    """Unit vectors of stems in each space, and a last row of zeros for unknown words."""

    words: KeySet
    spaces: dict[str, np.ndarray]


def learn_vectors(groups: Sequence[Candidates], seed: int) -> WordVectors:
    texts = [_content(group) for group in groups]
    keys = np.concatenate([group.key[word] for group, (word, _) in zip(groups, texts, strict=True)])
    starts = boundaries(np.concatenate([np.diff(bounds) for _, bounds in texts]))
    distinct, counts = np.unique(keys, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_WORDS_KEPT]
    words = KeySet.of(distinct[commonest[counts[commonest] > 1]])
    rows = words.rows(keys).astype(np.int32)
    # A small corpus needs more passes.
    epochs = int(np.clip(1_000_000 // (len(rows) + 1), 1, 8))
    spaces = {
        "word2vec": word2vec(rows, starts, len(words), DIMENSIONS, epochs=epochs, seed=seed),
        "cooccurrence": cooccurrence_vectors(rows, starts, len(words), DIMENSIONS, seed=seed),
    }
    return WordVectors(words, {name: _centred(vectors) for name, vectors in spaces.items()})


def vector_features(finalists: Finalists, vectors: WordVectors) -> Features:
    found, post = finalists.candidates, finalists.post
    word, starts = _content(found)
    row = np.append(vectors.words.rows(found.key), -1)
    in_phrase = np.arange(MOST_WORDS)[:, None] < finalists.length
    phrase_rows = np.where(in_phrase, row.take(finalists.words), -1).T
    title_rows = row.take(_title_words(found, word, starts))
    weight = finalists.survey.rarity.take(word)[:, None]
    features: Features = {}
    for space, table in vectors.spaces.items():
        phrase_words, title_words = table[phrase_rows], table[title_rows]
        weighted = np.vstack([table[row.take(word)] * weight, table[-1:]])
        whole = _unit(np.add.reduceat(weighted, starts[:-1]))
        phrase, title = _unit(phrase_words.sum(axis=1)), _unit(title_words.sum(axis=1))
        features |= _compare(space, phrase, title[post], whole[post])
        features[f"{space}_movers"] = word_movers(phrase_words, title_words[post])
    return features


def encoder_features(finalists: Finalists, name: str) -> Features:
    """The same comparisons in the space of a sentence encoder."""
    from tagfolk.text.encoder import load_encoder

    encoder, found, post = load_encoder(name), finalists.candidates, finalists.post
    documents = found.documents
    phrase = encoder.encode_texts(finalists.spellings(np.arange(len(finalists))).to_list())
    ends = found.layout.sentence.searchsorted(
        found.layout.sentence[documents.starts[post]], "right"
    )
    openings = dict(zip(documents.starts[post].tolist(), (ends - 1).tolist(), strict=True))
    title = encoder.encode_texts([documents.span(*opening) for opening in openings.items()])
    title = title[np.unique(post, return_inverse=True)[1]]
    return _compare("encoder", phrase, title, encoder.encode(documents)[post])


def distances(phrase: np.ndarray, title: np.ndarray) -> Features:
    """Seven distances between the rows of two matrices of unit vectors."""
    apart, either = np.abs(phrase - title), (phrase > 0) | (title > 0)
    return {
        "cosine": 1 - _dot(phrase, title),
        "cityblock": apart.sum(axis=1),
        "jaccard": ((phrase > 0) ^ (title > 0)).sum(axis=1) / either.sum(axis=1).clip(1),
        "canberra": (apart / (np.abs(phrase) + np.abs(title) + _TINY)).sum(axis=1),
        "euclidean": np.sqrt(_dot(apart, apart)),
        "minkowski": np.cbrt(_dot(apart * apart, apart)),
        "braycurtis": apart.sum(axis=1) / (np.abs(phrase + title).sum(axis=1) + _TINY),
    }


def word_movers(phrase: np.ndarray, title: np.ndarray) -> np.ndarray:
    """Relaxed word mover's distance between stacks of unit vectors; zero vectors are padding.

    Each word moves to the nearest on the other side, and the dearer direction counts.
    """
    in_phrase, in_title = np.asarray(phrase.any(axis=2)), np.asarray(title.any(axis=2))
    cost = np.sqrt(np.maximum(2 - 2 * phrase @ title.transpose(0, 2, 1), 0))
    cost[~(in_phrase[:, :, None] & in_title[:, None, :])] = 2
    there = (cost.min(axis=2) * in_phrase).sum(axis=1) / in_phrase.sum(axis=1).clip(1)
    back = (cost.min(axis=1) * in_title).sum(axis=1) / in_title.sum(axis=1).clip(1)
    return np.maximum(there, back)


def _compare(space: str, phrase: np.ndarray, title: np.ndarray, whole: np.ndarray) -> Features:
    centred = phrase - phrase.mean(axis=1, keepdims=True)
    squares = centred * centred
    variance = squares.mean(axis=1) + _TINY
    features = {
        **distances(phrase, title),
        "post_cosine": 1 - _dot(phrase, whole),
        "skew": (squares * centred).mean(axis=1) / variance**1.5,
        "kurtosis": (squares * squares).mean(axis=1) / variance**2 - 3,
        **{f"axis_{axis}": values for axis, values in enumerate(phrase.T[:DIMENSIONS])},
    }
    return {f"{space}_{name}": values for name, values in features.items()}


def _content(found: Candidates) -> tuple[np.ndarray, np.ndarray]:
    """The one-word candidate of each content token, and the posts' boundaries among them."""
    tokens = np.flatnonzero(found.single >= 0)
    return found.single.take(tokens), tokens.searchsorted(found.documents.starts)


def _title_words(found: Candidates, word: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The words of each post's first sentence, which is its title if it has one; padded with -1."""
    sentence = np.append(found.layout.sentence[found.single[:-1] >= 0], -1)
    places = np.minimum(starts[:-1, None] + np.arange(_TITLE_WORDS), len(word))
    opening = sentence[places] == sentence[places[:, :1]]
    return np.where(opening, np.append(word, -1)[places], -1)


def _centred(vectors: np.ndarray) -> np.ndarray:
    mean = vectors.sum(axis=0) / max(len(vectors), 1)
    return np.vstack([_unit(vectors - mean), np.zeros((1, vectors.shape[1]), np.float32)])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(_dot(vectors, vectors))[:, None] + _TINY)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)
