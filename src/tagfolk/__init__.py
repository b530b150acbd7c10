"""Tags, keyphrases, interests and growth for Q&A sites, forums and blogs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tagfolk.errors import (
    InputError,
    MissingExtraError,
    ModelError,
    NotEnoughDataError,
    OutputError,
    TagfolkError,
    UsageError,
)

if TYPE_CHECKING:
    from tagfolk.community import Community
    from tagfolk.growth import GrowthModel
    from tagfolk.jobs import load
    from tagfolk.keyphrases import KeyphraseExtractor
    from tagfolk.phrase_interests import InterestModel
    from tagfolk.pipeline import Profile, profile
    from tagfolk.sources import read
    from tagfolk.tags import Tagger

__version__ = "0.2.0"

__all__ = [
    "Community",
    "GrowthModel",
    "InputError",
    "InterestModel",
    "KeyphraseExtractor",
    "MissingExtraError",
    "ModelError",
    "NotEnoughDataError",
    "OutputError",
    "Profile",
    "TagfolkError",
    "Tagger",
    "UsageError",
    "load",
    "profile",
    "read",
]

# Imported on first use, so that `tagfolk --help` loads neither Polars nor Numba.
_HOMES = {
    "Community": "community",
    "GrowthModel": "growth",
    "InterestModel": "phrase_interests",
    "KeyphraseExtractor": "keyphrases",
    "Profile": "pipeline",
    "Tagger": "tags",
    "load": "jobs",
    "profile": "pipeline",
    "read": "sources",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagfolk' has no attribute {name!r}")
    return getattr(import_module(f"tagfolk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
