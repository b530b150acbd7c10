"""JSON and JSON Lines: tables in their usual shapes, and saved replies of the APIs we know."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.columns import TABLES, columns_for
from tagfolk.sources.discourse.topics import Forum, is_discourse
from tagfolk.sources.files import File
from tagfolk.sources.parts import Part
from tagfolk.sources.records import Numbered, record_parts
from tagfolk.sources.stack_exchange_api import api_parts, is_api_reply

# Numbers stay as they are written, so that a tag 1.10 is not 1.1.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)
_SPACE = re.compile(r"\s*")
_BATCH_RECORDS = 50_000
_TEXT_ROLES = {"title", "body"}
_WRAPPERS = ("items", "data", "results", "records", "rows", "entries", "articles", "questions")


def json_parts(file: File, forum: Forum) -> Iterator[Part]:
    """Discourse's replies go to `forum`, which needs all of them before it can yield posts."""
    batches = filter(None, _lines(file) if _is_lines(file) else _documents(file))
    first = next(batches, [])
    if all(_is_record(value) for _, value in first[:2]) and len(first) > 1:
        records = (_records(batch, file.name, "line") for batch in chain([first], batches))
        yield from record_parts(records, file.name, "line", file.reading, file.stem)
        return
    documents = list(chain(first, *batches))
    for line, document in documents:
        origin = f"{file.name}, line {line}" if len(documents) > 1 else file.name
        yield from _document_parts(document, origin, file, forum)


def _document_parts(document: Any, origin: str, file: File, forum: Forum) -> Iterator[Part]:
    if is_discourse(document):
        forum.add(document, origin)
    elif is_api_reply(document):
        yield from api_parts(document, origin, file.reading)
    elif isinstance(document, list) and document and not _is_record(document[0]):
        for number, inner in enumerate(document, 1):
            yield from _document_parts(inner, f"{origin}, item {number}", file, forum)
    else:
        for stem, items in _tables_in(document, origin, file).items():
            numbered = list(enumerate(items, 1))
            batches = (
                _records(numbered[start : start + _BATCH_RECORDS], origin, "item")
                for start in range(0, len(numbered), _BATCH_RECORDS)
            )
            yield from record_parts(batches, origin, "item", file.reading, stem)


def _is_record(value: Any) -> bool:
    return not (isinstance(value, list) or is_discourse(value) or is_api_reply(value))


def _tables_in(document: Any, origin: str, file: File) -> dict[str, list[Any]]:
    """The records of each table in a document, under the name that hints at what they are."""
    stem = file.stem
    if isinstance(document, list):
        return {stem: document}
    if not isinstance(document, dict):
        raise InputError(f"{origin}: holds one bare value; give a list of objects, one a post")
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = {key.lower(): v for key, v in lists.items() if v and isinstance(v[0], dict)}
    values = list(document.values())
    if {"columns", "data"} <= lists.keys() and all(isinstance(r, list) for r in lists["data"]):
        names = [str(name) for name in lists["columns"]]  # pandas, orient="split"
        return {stem: [dict(zip(names, row, strict=False)) for row in lists["data"]]}
    if "posts" in tables or "events" in tables:
        return {key: rows for key, rows in tables.items() if key in TABLES}
    post = _row(document)
    keys = columns_for("posts", list(post), file.reading.columns)
    # A feed or an export may have a title of its own above its posts.
    if tables.keys().isdisjoint(_WRAPPERS) and any(
        _is_text(post[keys[role]]) for role in keys.keys() & _TEXT_ROLES
    ):
        return {stem: [document]}
    if len(tables) == 1:
        return {stem: tables.popitem()[1]}
    if len(lists) == len(values) and len(set(map(len, values))) == 1:  # A list for each column.
        return {stem: [dict(zip(lists, row, strict=True)) for row in zip(*values, strict=True)]}
    if values and all(isinstance(value, dict) for value in values):
        rows = dict.fromkeys(chain.from_iterable(values))
        if all(row.isdigit() for row in rows):  # pandas, orient="columns"
            return {
                stem: [{key: cells.get(row) for key, cells in document.items()} for row in rows]
            }
        return {stem: [{"id": key, **record} for key, record in document.items()]}
    return {stem: [document]}


def _records(values: list[tuple[int, Any]], origin: str, unit: str) -> Numbered:
    for number, value in values:
        if not (isinstance(value, dict | str) and _is_record(value)):
            raise InputError(f"{origin}, {unit} {number}: is not a row; make it an object, {{…}}")
    return [(number, _row(value)) for number, value in values]


def _row(value: dict[str, Any] | str) -> dict[str, Any]:
    if isinstance(value, str):
        return {"body": value}
    metadata = value.get("metadata")  # Annif may keep a document's title or text there.
    return metadata | value if isinstance(metadata, dict) else value


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and "rendered" in value)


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
