"""Readers: one outside format each, all giving a `Community`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tagfolk.sources.account import Account, Entry
from tagfolk.sources.addresses import shown
from tagfolk.sources.memory import as_community

if TYPE_CHECKING:
    from tagfolk.sources.reading import read, read_text, smp_ids

__all__ = ["Account", "Entry", "as_community", "read", "read_text", "shown", "smp_ids"]


def __getattr__(name: str) -> Any:
    # A program that only hands over text never loads the readers of files.
    if name not in __all__:
        raise AttributeError(f"module 'tagfolk.sources' has no attribute {name!r}")
    return getattr(import_module("tagfolk.sources.reading"), name)
