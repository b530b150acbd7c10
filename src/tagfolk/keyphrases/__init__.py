"""Keyphrases: propose short runs of words, shortlist them, rank them with trees, and choose."""

from tagfolk.keyphrases.extractor import KeyphraseExtractor
from tagfolk.keyphrases.model import FAMILIES
from tagfolk.keyphrases.trends import rising_phrases, tag_candidates

__all__ = ["FAMILIES", "KeyphraseExtractor", "rising_phrases", "tag_candidates"]
