"""One error family. A message is one line: the file and place, the cause, and the remedy."""

import sys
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


class UnusedSettingError(UsageError):
    """A setting would do nothing on this data. `profile` gives it only to the other jobs."""

    def __init__(self, job: str, setting: str, reason: str) -> None:
        super().__init__(job, setting, reason)
        self.setting = setting

    def __str__(self) -> str:
        return "{}: {} would have no effect, as {}; leave it out".format(*self.args)


class MissingExtraError(TagfolkError, ImportError):
    """A feature needs an optional dependency."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{module} is not installed: run `{_install_command(extra)}`"
        ) from error


def _install_command(extra: str) -> str:
    """It names the extra's own packages, and so works however tagfolk was installed."""
    from importlib.metadata import requires

    pairs = (requirement.partition(";") for requirement in requires("tagfolk") or ())
    packages = [f'"{name.strip()}"' for name, _, marker in pairs if f"'{extra}'" in marker]
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{python} -m pip install {' '.join(packages)}"
