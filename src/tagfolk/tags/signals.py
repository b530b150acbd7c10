"""The signals that describe a candidate tag of a post: the ranker's input columns.

The ranker reads them in eights, so their number is a multiple of eight.
"""

from enum import IntEnum, auto


class Signal(IntEnum):
    # The tag's SVM and the shortlist's votes, alone and against the post's other candidates.
    SCORE = 0
    SCORE_GAP = auto()
    SCORE_SHARE = auto()
    SCORE_LEAD = auto()
    VOTES = auto()
    VOTE_SHARE = auto()
    # The tag's name in the text, the title and code, and how often that has been right.
    NAME = auto()
    NAME_IN_TITLE = auto()
    NAME_IN_CODE = auto()
    NAME_PRECISION = auto()
    TITLE_NAME_PRECISION = auto()
    CODE_NAME_PRECISION = auto()
    NAME_PARTS = auto()
    TITLE_NAME_PARTS = auto()
    NAME_PART_WEIGHT = auto()
    NAME_MISSED = auto()
    NAME_WITHIN_LONGER = auto()
    NAME_OF_RIVAL = auto()
    # How the tag goes with the post's likely tags.
    COMPANIONS = auto()
    BEST_COMPANION = auto()
    IMPLIES_LIKELY = auto()
    # The author's earlier use of it.
    AUTHOR_SHARE = auto()
    AUTHOR_USED = auto()
    # The tag alone.
    FREQUENCY = auto()
    RARITY = auto()
    TREND = auto()
    BIAS = auto()
    NAME_LENGTH = auto()
    NAME_RARITY = auto()
    USUAL_COMPANY = auto()
    # The post alone.
    AUTHOR_POSTS = auto()
    POST_LENGTH = auto()
    TITLE_LENGTH = auto()
    HAS_CODE = auto()
    KNOWN_WORDS = auto()
    KNOWN_PAIRS = auto()
    BEST_SCORE = auto()
    BEST_VOTES = auto()
    LIKELY_TAGS = auto()
    NAMED_TAGS = auto()
