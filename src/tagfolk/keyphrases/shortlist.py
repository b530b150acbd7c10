"""The cheap first ranking: a linear model over hashed cues keeps a few dozen candidates."""

from dataclasses import dataclass

import numpy as np

from tagfolk.kernels import kernel, vector_kernel
from tagfolk.keyphrases import candidates as usages
from tagfolk.keyphrases.candidates import Candidates
from tagfolk.keyphrases.corpus import POSTS
from tagfolk.learning.lists import boundaries

SLOT_BITS = 18

# Each cue is one weight, found by hashing the values of up to three traits. The trees get the
# sum of each group of cues.
CUES = {
    "opening": """
        first_word before first_opening before_ending first_ending+single
        before_speech+first_speech+single before+first_speech first_use+single first_use+before_use
        before_use+before_speech""",
    "closing": """
        last_word after last_ending+single after_ending last_word+single
        last_speech+after_speech+single after+last_speech last_use+single last_use+after_use
        after_use+after_speech""",
    "wording": """
        phrase pattern pattern+edges second_word shapes+single han+length
        before_speech+after_speech""",
    "statistics": """
        count+size+single count+title+length place+size title+edges+single edges+count+length
        posts+length posts+count+single rarity+count+single rarity+title extended+count+single
        known_use+single word_counts+size+single""",
}
GROUPS = tuple(CUES)
_CUES = [
    (group, cue.split("+")) for group, cues in enumerate(CUES.values()) for cue in cues.split()
]
_TRAITS = list(dict.fromkeys(trait for _, cue in _CUES for trait in cue))
_CUE_GROUPS = np.array([group for group, _ in _CUES])
_CUE_TRAITS = np.array([[_TRAITS.index(trait) for trait in (cue * 3)[:3]] for _, cue in _CUES])

# One pass trains this many models side by side: all but the last leave a fold of posts out.
_LANES = 8
FOLDS = _LANES - 1
_EPOCHS = 4
_LEARNING_RATE = 0.05
# The log-odds of a candidate before any cue.
CUE_BIAS = -3


@dataclass
class Survey:
    """Candidates with what is cheap to know about all of them."""

    candidates: Candidates
    corpus_usage: np.ndarray
    rarity: np.ndarray
    extended: np.ndarray

    @classmethod
    def of(cls, candidates: Candidates, corpus_usage: np.ndarray, posts: int) -> "Survey":
        # Beyond one post in 2,000 all phrases are equally rare, so corpora of any size compare.
        rarity = -np.log(corpus_usage[POSTS] / np.float32(posts + 1) + np.float32(5e-4))
        return cls(candidates, corpus_usage, rarity, candidates.most_among_longer(candidates.count))

    def admitted(self) -> np.ndarray:
        """Readable candidates, less long Chinese ones with no sign of being more than chance."""
        found = self.candidates
        attested = (found.count > 1) | (self.corpus_usage[POSTS, :-1] > 0)
        attested |= (found.usage[:, usages.IN_TITLE] > 0) | (found.usage[:, usages.FILLS] > 0)
        return found.readable & (attested | (found.han <= 7))

    def traits(self) -> np.ndarray:
        """A row of small codes for each trait that the cues name."""
        traits = np.empty((len(_TRAITS), len(self.candidates)), np.uint32)
        for name, codes in {**_word_traits(self), **_phrase_traits(self)}.items():
            traits[_TRAITS.index(name)] = codes
        return traits


def cue_slots(traits: np.ndarray) -> np.ndarray:
    """For each cue and candidate, the place of its weight."""
    slots = np.empty((len(_CUES), traits.shape[1]), np.uint32)
    _hash_cues(traits, _CUE_TRAITS, slots)
    return slots


def group_scores(slots: np.ndarray, weights: np.ndarray, lane: np.ndarray) -> np.ndarray:
    """The sum of each group of cues. Each candidate reads its `lane`, a column of `weights`."""
    scores = np.zeros((len(GROUPS), slots.shape[1]), np.float32)
    _add_weights(slots, _CUE_GROUPS, weights, lane, scores)
    return scores


def best_first(post: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The order by post, then by falling score, then by position. One sort of packed numbers."""
    bits = score.astype(np.float32).view(np.int32)
    falling = (2**31 - 1) - (bits ^ (bits >> 31 & (2**31 - 1))).astype(np.int64)
    first = boundaries(np.bincount(post)).take(post)
    place = np.arange(len(post)) - first
    width = int(place.max(initial=0)).bit_length()
    packed = (post << 32 | falling).astype(np.uint64) << np.uint64(width) | place.astype(np.uint64)
    return first + (np.sort(packed) & np.uint64(2**width - 1)).astype(np.int64)


def cut(survey: Survey, score: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The best candidates of each post, and each post's boundaries among them."""
    found = survey.candidates
    rows = np.flatnonzero(survey.admitted())
    post = found.post[rows]
    sizes = np.bincount(post, minlength=len(found.documents))
    room = np.clip(np.diff(found.documents.starts) // 8, 40, 60).clip(least)
    kept = np.arange(len(rows)) < (boundaries(sizes)[:-1] + room)[post]
    return rows[best_first(post, score[rows])[kept]], boundaries(np.minimum(sizes, room))


def fit_weights(
    slots: np.ndarray, right: np.ndarray, weight: np.ndarray, fold: np.ndarray, seed: int
) -> np.ndarray:
    """Logistic regression by AdaGrad: a column for each fold left out, then all."""
    weights = np.zeros((1 << SLOT_BITS, _LANES), np.float32)
    squares = np.full(1 << SLOT_BITS, 1, np.float32)
    random = np.random.default_rng(seed)
    for _ in range(_EPOCHS):
        order = random.permutation(len(slots))
        _descend(
            slots,
            right,
            weight,
            fold,
            order,
            weights,
            squares,
            np.empty(_LANES, np.float32),
            np.float32(_LEARNING_RATE),
        )
    return weights


def _steps(values: np.ndarray, per_doubling: float = 1) -> np.ndarray:
    return (np.log2(values.astype(np.float32) + 1) * np.float32(per_doubling)).astype(np.uint32)


def _use(usage: np.ndarray, *columns: int) -> np.ndarray:
    """Some shares of a phrase's usage in the corpus, each cut to three levels; 0 if unseen."""
    code = (usage[POSTS] > 0).astype(np.uint32) + (usage[POSTS] > 3)
    for column in columns:
        edge = 0.3 if column in (usages.OPENS, usages.CLOSES, usages.FILLS) else 0.05
        code = code * 3 + (usage[column] > edge) + (usage[column] > 0.4 + edge)
    return code


def _word_traits(survey: Survey) -> dict[str, np.ndarray]:
    """Traits of a candidate's first and last words, and of what stands before and after it."""
    found = survey.candidates
    words, layout, word = found.words, found.layout, found.documents.word
    use = _use(
        survey.corpus_usage[:, found.single[:-1]],
        usages.OPENS,
        usages.CLOSES,
        usages.BEFORE_ARTICLE,
        usages.AFTER_VERB_SIGN,
    )
    speech = words.speech[word].astype(np.uint32)
    of_token = {
        "word": found.documents.vocabulary.stem_hash[word].astype(np.uint32),
        "speech": speech | np.minimum(words.han[word], 3).astype(np.uint32) << 5,
        "ending": words.ending[word],
        "use": use,
    }
    tie = np.append(found.documents.gap, 0).astype(np.uint32) << 28
    traits = {}
    for name, codes in of_token.items():
        # Across punctuation, the mark stands in for the neighbour.
        mark = (layout.mark if name == "word" else layout.mark == 10) + np.uint32(1 << 27)
        padded = np.pad(codes, 1)
        before = np.where(layout.joined, padded[:-1] ^ tie, mark)
        after = np.where(layout.joined, padded[1:] ^ tie, mark)
        suffix = "" if name == "word" else f"_{name}"
        traits[f"before{suffix}"] = before.take(found.first)
        traits[f"after{suffix}"] = after[1:].take(found.last)
        traits[f"first_{name}"] = codes.take(found.first)
        traits[f"last_{name}"] = codes.take(found.last)
    second = np.minimum(found.first + 1, found.last)
    shape = words.shape[word]
    return traits | {
        "first_opening": words.opening[word].take(found.first),
        "second_word": of_token["word"].take(np.maximum(found.last - 1, found.first))
        * (found.length > 1),
        "pattern": (
            (traits["first_speech"] << 8 | speech.take(second)) << 8 | traits["last_speech"]
        )
        << 3
        | found.length.astype(np.uint32),
        "shapes": shape.take(found.first) * 8 + shape.take(found.last),
    }


def _phrase_traits(survey: Survey) -> dict[str, np.ndarray]:
    found = survey.candidates
    usage, count, starts = (
        np.ascontiguousarray(found.usage[:, : usages.IN_TITLE + 1].T),
        found.count,
        found.documents.starts,
    )
    first_word, last_word = found.single.take(found.first), found.single.take(found.last)
    count_steps, rarity = _steps(count, 1.7), survey.rarity.astype(np.uint32)
    word_rarity = rarity.take(first_word) * 8 + rarity.take(last_word)

    def how_often(times: np.ndarray) -> np.ndarray:
        return (times > 0).view(np.uint8) + (2 * times > count)

    return {
        "phrase": found.key >> np.uint64(32),
        "length": found.length,
        "single": found.length == 1,
        "han": found.han,
        "count": count_steps,
        "size": _steps(np.diff(starts), 0.7).take(found.post),
        "place": _steps(found.first - starts.take(found.post)),
        "title": usage[usages.IN_TITLE] > 0,
        "edges": how_often(usage[usages.OPENS]) * 9
        + how_often(usage[usages.CLOSES]) * 3
        + how_often(usage[usages.FILLS]),
        "extended": (survey.extended.max(axis=0) * 4 / count).astype(np.uint32),
        "posts": rarity[:-1],
        "rarity": word_rarity,
        "known_use": _use(survey.corpus_usage[:, :-1], usages.FILLS, usages.IN_TITLE, usages.COUNT),
        "word_counts": count_steps.take(first_word) * 64 + count_steps.take(last_word),
    }


@kernel
def _hash_cues(traits: np.ndarray, cue_traits: np.ndarray, slots: np.ndarray) -> None:
    for cue in range(len(slots)):
        one, two, three = (
            traits[cue_traits[cue, 0]],
            traits[cue_traits[cue, 1]],
            traits[cue_traits[cue, 2]],
        )
        salt, row = np.uint32(cue * 0x632BE5AB), slots[cue]
        for item in range(len(row)):
            mixed = np.uint32(
                one[item] * np.uint32(0x9E3779B1)
                + two[item] * np.uint32(0x85EBCA77)
                + three[item] * np.uint32(0xC2B2AE3D)
                + salt
            )
            mixed = np.uint32(np.uint32(mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x2C1B3C6D))
            row[item] = mixed >> np.uint32(32 - SLOT_BITS)


@kernel
def _add_weights(
    slots: np.ndarray, groups: np.ndarray, weights: np.ndarray, lane: np.ndarray, scores: np.ndarray
) -> None:
    for cue in range(len(slots)):
        row, total = slots[cue], scores[groups[cue]]
        for item in range(len(row)):
            total[item] += weights[row[item], lane[item]]


@vector_kernel
def _descend(
    slots: np.ndarray,
    right: np.ndarray,
    weight: np.ndarray,
    fold: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
    error: np.ndarray,
    rate: np.float32,
) -> None:
    for row in order:
        for lane in range(_LANES):
            error[lane] = CUE_BIAS
        for cue in range(slots.shape[1]):
            for lane in range(_LANES):
                error[lane] += weights[slots[row, cue], lane]
        for lane in range(_LANES):
            error[lane] = weight[row] * (right[row] - 1 / (1 + np.exp(-error[lane])))
        error[fold[row]] = 0
        for cue in range(slots.shape[1]):
            slot = slots[row, cue]
            squares[slot] += error[FOLDS] * error[FOLDS]
            step = rate / np.sqrt(squares[slot])
            for lane in range(_LANES):
                weights[slot, lane] += step * error[lane]
