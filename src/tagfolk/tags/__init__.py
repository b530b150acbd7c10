"""Tags for posts: shortlist, one SVM a tag, a ranker over signals, and a choice by expected F1."""

from tagfolk.tags.tagger import Tagger

__all__ = ["Tagger"]
