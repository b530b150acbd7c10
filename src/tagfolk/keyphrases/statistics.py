"""The statistical families of features: the phrase, the document, the corpus, and past labels."""

import numpy as np

from tagfolk.keyphrases import candidates as usages
from tagfolk.keyphrases.corpus import POSTS
from tagfolk.keyphrases.finalists import Features, Finalists
from tagfolk.keyphrases.labels import FOUND, NAMED, PART, Memory
from tagfolk.keyphrases.shortlist import CUE_BIAS, GROUPS
from tagfolk.keyphrases.words import NOUNS
from tagfolk.learning.trees import sigmoid
from tagfolk.text.tokens import GAP_HYPHEN, INLINE_CODE, TITLE

# Cue scores are shifted to be positive, as 0 stands for "no such phrase".
CUE_SHIFT = 20

MEMORY_PREFIXES = ("times_keyphrase", "keyphrase_rate", "word_rate")

_USAGES = {
    "opens": usages.OPENS,
    "closes": usages.CLOSES,
    "fills": usages.FILLS,
    "in_title": usages.IN_TITLE,
    "capitals": usages.CAPITALS,
    "after_article": usages.AFTER_ARTICLE,
}


def phrase_features(finalists: Finalists) -> Features:
    """Length, form, part of speech, and the longer phrases that contain it."""
    found, rows = finalists.candidates, finalists.rows
    words, documents = found.words, found.documents
    first, last = documents.word.take(finalists.first), documents.word.take(finalists.last)
    left, right = finalists.survey.extended[:, rows] / finalists.count
    hyphen = np.append(documents.gap == GAP_HYPHEN, False)
    return {
        "words": finalists.length,
        "chinese_post": _is_chinese(found).take(finalists.post),
        "chinese_characters": found.han.take(rows),
        "letters": found.total(words.letters, rows),
        "digits": found.total(words.digits, rows),
        "noun_share": found.total(np.isin(words.speech, NOUNS), rows) / finalists.length,
        "first_shape": words.shape.take(first),
        "last_shape": words.shape.take(last),
        "first_speech": words.speech.take(first),
        "last_speech": words.speech.take(last),
        "first_commonness": words.commonness.take(first),
        "last_commonness": words.commonness.take(last),
        "cuts_compound": hyphen.take(finalists.first) | hyphen.take(finalists.last + 1),
        "extended_left": left,
        "extended_right": right,
        "extended": np.maximum(left, right),
    }


def _is_chinese(found: usages.Candidates) -> np.ndarray:
    """Whether a fifth or more of each post's words are Chinese."""
    starts = found.documents.starts
    chinese = np.append(0, np.cumsum(found.words.han.take(found.documents.word) > 0))
    return 5 * np.diff(chinese[starts]) >= np.diff(starts)


def document_features(finalists: Finalists) -> Features:
    """Counts, title, position and sentence."""
    found, rows, post, count = finalists.candidates, finalists.rows, finalists.post, finalists.count
    documents, sentence = found.documents, found.layout.sentence
    usage = found.usage.take(rows, axis=0).T
    start, tokens = documents.starts.take(post), np.diff(documents.starts).take(post)
    final = found.final.take(rows)
    own_sentence = sentence.take(finalists.first)
    title_tokens = np.append(0, np.cumsum(documents.field == TITLE))[documents.starts]
    title_length = np.diff(title_tokens).take(post)
    word_counts = found.count.take(finalists.words)
    titled_words = found.usage[finalists.words, usages.IN_TITLE] > 0
    return {
        "count": count,
        "count_over_best": finalists.over_best(count),
        "density": count / tokens,
        "post_length": tokens,
        **{name: usage[column] / count for name, column in _USAGES.items()},
        "times_filling": usage[usages.FILLS],
        "times_in_heading": usage[usages.IN_HEADING],
        "times_early": usage[usages.EARLY],
        "times_quoted": usage[usages.QUOTED],
        "in_code": documents.field.take(finalists.first) == INLINE_CODE,
        "title_share": (usage[usages.IN_TITLE] > 0) * finalists.length / (title_length + 1),
        "words_in_title": finalists.spread("", titled_words)["_mean"],
        "position": finalists.first - start,
        "relative_position": (finalists.first - start) / tokens,
        "final_position": (final - start) / tokens,
        "reach": (final - finalists.last) / tokens,
        "sentence": own_sentence - sentence.take(start),
        "sentence_length": np.bincount(sentence).take(own_sentence),
        **finalists.spread("word_count", word_counts),
        "title_length": title_length,
        "before_title_end": np.maximum(start + title_length - finalists.last - 1, -1),
        "count_in_body": count - usage[usages.IN_TITLE],
        "count_unextended": finalists.over_best(
            count - finalists.survey.extended[:, rows].max(axis=0)
        ),
        "cohesion": count / word_counts.max(axis=0),
    }


def corpus_features(finalists: Finalists) -> Features:
    """How rare the phrase and its words are in other posts, and how they are used there."""
    survey, rows, words = finalists.survey, finalists.rows, finalists.words
    usage, rarity = survey.corpus_usage, survey.rarity.take(rows)
    word_rarity = survey.rarity.take(words)
    word_weight = word_rarity * finalists.candidates.count.take(words)
    return {
        "rarity": rarity,
        "tf_idf": finalists.over_best(finalists.count * rarity),
        "word_tf_idf": finalists.over_best(finalists.spread("", word_weight)["_mean"]),
        "corpus_count": usage[usages.COUNT].take(rows),
        **{f"corpus_{name}": usage[column].take(rows) for name, column in _USAGES.items()},
        **finalists.spread("word_rarity", word_rarity),
        "corpus_cohesion": rarity - word_rarity.max(axis=0),
        "first_word_opens": usage[usages.OPENS].take(words[0]),
        "first_word_repeats": usage[usages.COUNT].take(words[0]),
        "first_word_in_titles": usage[usages.IN_TITLE].take(words[0]),
        "last_word_closes": usage[usages.CLOSES].take(words[-1]),
        "last_word_repeats": usage[usages.COUNT].take(words[-1]),
    }


def wording_features(finalists: Finalists) -> Features:
    """The first ranking's view of the phrase, and of its longer and shorter rivals."""
    found, rows, post = finalists.candidates, finalists.rows, finalists.post
    scores = np.append(finalists.cue_scores.sum(axis=0) + CUE_SHIFT, 0)
    score = scores.take(rows)
    left, right = found.most_among_longer(scores)[:, rows]
    inner = np.maximum(finalists.length - 2, 0)
    longer = finalists.length > 1
    head, tail = found.grid[finalists.last - longer, inner], found.grid[finalists.last, inner]
    leader = finalists.starts.take(post)
    return {
        **{
            f"{group}_cues": finalists.cue_scores[row].take(rows)
            for row, group in enumerate(GROUPS)
        },
        "cues": score,
        "cues_rank": np.arange(len(rows)) - leader,
        "cues_behind_best": score.take(leader) - score,
        "cues_over_left": score - left,
        "cues_over_right": score - right,
        "cues_over_longer": score - np.maximum(left, right),
        "cues_over_head": score - scores.take(head) * longer,
        "cues_over_tail": score - scores.take(tail) * longer,
        **_shared_words(finalists, sigmoid(score + (CUE_BIAS - CUE_SHIFT))),
    }


def _shared_words(finalists: Finalists, chance: np.ndarray) -> Features:
    """How much the post's other likely phrases use this one's words."""
    words, real = finalists.words, np.arange(usages.MOST_WORDS)[:, None] < finalists.length
    of_word = np.bincount(
        words[real], np.broadcast_to(chance, words.shape)[real], len(finalists.candidates)
    )
    totals, likely = of_word.take(words), np.bincount(finalists.post, chance).take(finalists.post)
    return {
        **finalists.spread("shared", totals - chance),
        "shared_most": totals.max(axis=0) - chance,
        "share_of_words": chance / totals.max(axis=0),
        "share_of_post": chance / likely,
        "likely_phrases": likely,
    }


def memory_features(finalists: Finalists, memory: Memory) -> Features:
    """How often the phrase and its words were keyphrases of other posts."""
    found, posts = finalists.candidates, finalists.survey.corpus_usage[POSTS]
    fingerprints = found.fingerprints.take(finalists.post)
    chosen = memory.times(FOUND, finalists.key, fingerprints)
    seen = posts.take(finalists.rows)
    word_rate = memory.times(PART, found.key.take(finalists.words), fingerprints)
    return {
        "times_keyphrase": memory.times(NAMED, finalists.key, fingerprints),
        "keyphrase_rate": (chosen + 0.1) / (seen + 1),
        **finalists.spread("word_rate", (word_rate + 0.3) / (posts.take(finalists.words) + 2)),
    }
