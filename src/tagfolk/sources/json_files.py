"""JSON and JSON Lines: tables in their usual shapes, and saved replies of the APIs we know."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from tagfolk.errors import InputError
from tagfolk.sources.columns import TABLES, columns_for
from tagfolk.sources.discourse.topics import Forum, is_discourse
from tagfolk.sources.files import File
from tagfolk.sources.json_values import json_values
from tagfolk.sources.parts import Part
from tagfolk.sources.records import Numbered, record_parts
from tagfolk.sources.stack_exchange_api import api_parts, is_api_reply

_BATCH_RECORDS = 10_000
_WRAPPERS = ("items", "data", "results", "records", "rows", "entries", "posts", "questions")


def json_parts(files: Sequence[File], forum: Forum) -> Iterator[Part]:
    """Discourse's replies go to `forum`, which needs all of them before it can yield posts."""
    with _collector_paused():
        yield from _parts(files, forum)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """JSON has no cycles, and the search for them grows faster than the file."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def _parts(files: Sequence[File], forum: Forum) -> Iterator[Part]:
    # Files of one post each, as in an Annif folder, are cleaned together.
    posts: dict[str, dict[str, Any]] = {}
    for file in files:
        batches = json_values(file)
        first = list(chain.from_iterable(islice(batches, 2)))
        if len(first) > 1 and all(_is_record(value) for _, value in first[:2]):
            records = (_records(batch, file.name, "line") for batch in chain([first], batches))
            yield from record_parts(records, file.name, "line", file.reading, file.stem)
        elif len(files) > 1 and len(first) == 1 and _is_one_post(first[0][1], file):
            posts[file.name] = _row(first[0][1])
        else:
            for line, document in chain(first, chain.from_iterable(batches)):
                origin = f"{file.name}, line {line}" if len(first) > 1 else file.name
                yield from _document_parts(document, origin, file, forum)
    if posts:
        names, numbered = list(posts), list(enumerate(posts.values(), 1))
        yield from record_parts([numbered], names[0], "file", files[0].reading, "posts", names)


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


def _is_one_post(value: Any, file: File) -> bool:
    if not (isinstance(value, dict) and _is_record(value)) or file.stem in TABLES[1:]:
        return False
    # A feed or an export may have a title of its own above its posts.
    if any(isinstance(value.get(key), list) for key in _WRAPPERS):
        return False
    post = _row(value)
    keys = columns_for("posts", list(post), file.reading.columns)
    return any(_is_text(post[keys[role]]) for role in keys.keys() & {"title", "body"})


def _is_record(value: Any) -> bool:
    return not (isinstance(value, list) or is_discourse(value) or is_api_reply(value))


def _tables_in(document: Any, origin: str, file: File) -> dict[str, list[Any]]:
    """The records of each table in a document, under the name that hints at what they are."""
    stem = file.stem
    if isinstance(document, list):
        return {stem: document}
    if not isinstance(document, dict):
        raise InputError(f"{origin}: holds one bare value; give a list of objects, one a post")
    if _is_one_post(document, file):
        return {stem: [document]}
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = {key.lower(): v for key, v in lists.items() if v and isinstance(v[0], dict)}
    values = list(document.values())
    if {"columns", "data"} <= lists.keys() and all(isinstance(r, list) for r in lists["data"]):
        names = [str(name) for name in lists["columns"]]  # pandas, orient="split"
        return {stem: [dict(zip(names, row, strict=False)) for row in lists["data"]]}
    if "posts" in tables or "events" in tables:
        return {key: rows for key, rows in tables.items() if key in TABLES}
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
