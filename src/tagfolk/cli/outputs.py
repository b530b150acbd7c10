"""Checks on where a result will go, made before the work starts."""

import os
from collections.abc import Iterable
from pathlib import Path

from tagfolk.errors import OutputError, UsageError

# A new file of one of these names would change what a community folder means.
_TABLES = {"posts", "events", "labels", "names"}


def check_file(output: Path, inputs: Iterable[str | Path | None]) -> None:
    _check_output(output, inputs)
    if output.is_dir():
        raise OutputError(f"{output}: is a folder; give the name of a file")


def check_folder(output: Path, inputs: Iterable[str | Path | None]) -> None:
    _check_output(output, inputs)
    if Path.cwd().is_relative_to(output.resolve()):
        raise UsageError(f"{output}: the folder is replaced whole, so run this from outside it")


def _check_output(output: Path, inputs: Iterable[str | Path | None]) -> None:
    target = output.resolve()
    for source in filter(None, inputs):
        name = "/dev/stdin" if source == "-" else str(source).removeprefix("sqlite:///")
        path = Path(os.path.expanduser(name))  # noqa: PTH111
        # Unlike Path.exists, this is false for a URL too long to be a file's name.
        if os.path.exists(path) and _overlap(target, path.resolve()):  # noqa: PTH110
            raise UsageError(
                f"{output}: writing there would change the source {source}; choose another -o"
            )
    parent = next(folder for folder in target.parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise OutputError(f"{output}: cannot write in {parent}; choose another -o")


def _overlap(target: Path, source: Path) -> bool:
    # A pipe resolves to a name that is no file.
    if target.exists() and source.exists() and any(map(target.samefile, [source, *source.parents])):
        return True
    is_table = target.name.lower().split(".")[0] in _TABLES and target.parent == source
    may_be_read = target.is_file() and target.suffix != ".tagfolk"
    return is_table or (may_be_read and target.is_relative_to(source))
