"""One error family. A message is one line: the file and place, the cause, and the remedy."""

from importlib import import_module
from types import ModuleType


class TagfolkError(Exception):
    """Anything that tagfolk refuses or cannot do."""


class InputError(TagfolkError, ValueError):
    """A source is missing, unreadable, ambiguous or past a limit."""


class NotEnoughDataError(InputError):
    """The data is readable but lacks what a job needs. `profile` skips such a job."""


class ModelError(TagfolkError, ValueError):
    """A model is damaged, of another format version, or not fitted."""


class OutputError(TagfolkError):
    """A result could not be written. What was there before is untouched."""


class UsageError(TagfolkError, ValueError):
    """An option has a value that is not allowed."""


class MissingExtraError(TagfolkError, ImportError):
    """A feature needs an optional dependency."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{module} is not installed: run `pip install ".[{extra}]"` in your tagfolk checkout'
        ) from error
