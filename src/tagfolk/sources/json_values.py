"""The values in a JSON or JSON Lines file, each with its line."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.files import File

# Numbers stay as they are written, so that a tag 1.10 is not 1.1.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)
_SPACE = re.compile(r"\s*")


def json_values(file: File) -> Iterator[list[tuple[int, Any]]]:
    """In batches, none of them empty."""
    # A table with no rows is an empty file in JSON Lines, but never in JSON.
    if file.ending == ".json" and not file.head.strip():
        raise InputError(f"{file.name}: is empty; check the export that made it")
    return filter(None, _lines(file) if _is_lines(file) else _documents(file))


def _is_lines(file: File) -> bool:
    """Whether each line is a value of its own. If not, the file is parsed in one piece."""
    first, _, rest = file.head.strip().partition("\n")
    if not rest:
        return file.ending in (".jsonl", ".ndjson")
    return first.rstrip().endswith(("}", "]", '"')) and rest.lstrip()[0] == first[0]


def _lines(file: File) -> Iterator[list[tuple[int, Any]]]:
    for first, lines in file.lines():
        numbered = enumerate(lines, first)
        values = [pair for number, line in numbered for pair in _parsed(line, file.name, number)]
        yield _within_depth(values, file.name)


def _documents(file: File) -> Iterator[list[tuple[int, Any]]]:
    yield _within_depth(_parsed(file.text(), file.name, 1), file.name)


def _parsed(text: str, name: str, line: int) -> list[tuple[int, Any]]:
    """The values that follow one another in a text, each with its line."""
    values, start, end, here = [], 0, 0, line
    try:
        while (at := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            here, start = here + text.count("\n", start, at), at
            value, end = _DECODER.raw_decode(text, at)
            values.append((here, value))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {line + error.lineno - 1}, column {error.colno}: not valid JSON "
            f"({error.msg.removesuffix(' at')}); correct it, or export the file again"
        ) from error
    except RecursionError as error:
        raise _too_deep(name, here) from error
    return values


def _within_depth(values: list[tuple[int, Any]], name: str) -> list[tuple[int, Any]]:
    if _nests_too_deep([value for _, value in values]):
        raise _too_deep(name, next(line for line, value in values if _nests_too_deep([value])))
    return values


def _nests_too_deep(level: list[Any]) -> bool:
    level = [value for value in level if type(value) in (dict, list)]
    for _ in range(limits.JSON_DEPTH):
        inner = (value.values() if type(value) is dict else value for value in level)
        level = [value for value in chain.from_iterable(inner) if type(value) in (dict, list)]
    return bool(level)


def _too_deep(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: JSON nests past the limit of {limits.JSON_DEPTH} levels; flatten it"
    )
