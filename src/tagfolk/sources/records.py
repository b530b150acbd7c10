"""Lists of dicts, as JSON, front matter, databases and Python programs give them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain
from typing import Any

import polars as pl

from tagfolk.community import TEXTS
from tagfolk.sources.account import Account
from tagfolk.sources.parts import ROW, Part, Reading
from tagfolk.sources.tables import Table

# What stands for an object: a member's id, a tag's name, WordPress's rendered text.
_MONGO_KEYS = ("$oid", "$date", "$numberLong")
_VALUE_KEYS = ("user_id", "id", "_id", "username", "login", "name", "rendered", *_MONGO_KEYS)
_ITEM_KEYS = ("name", "label", "tag", "title", "text", "term", "uri", "slug", "id", *_MONGO_KEYS)
_SURROGATE = re.compile("[\ud800-\udfff]")

Numbered = Sequence[tuple[int, Mapping[str, Any]]]


def record_parts(
    batches: Iterable[Numbered],
    origin: str,
    unit: str,
    reading: Reading,
    stem: str = "",
    files: Sequence[str] = (),
) -> Iterator[Part]:
    """Clean batches of numbered records. A key may first appear in any batch."""
    batches = filter(None, batches)
    keys: dict[str, None] = {}
    waiting = next(batches, None)

    def with_known_keys(first: Numbered, needs: list[str]) -> Iterator[Part]:
        nonlocal waiting
        waiting = None
        for batch in chain([first], batches):
            if batch is not first and not keys_of(batch).keys() <= keys.keys():
                waiting = batch
                return
            rows = records_table(batch, needs, origin, reading.account)
            yield Part(rows, origin, unit=unit, files=files)

    while waiting:
        keys |= keys_of(waiting)
        table = Table([str(key) for key in keys], origin, reading, stem)
        yield from table.parts(with_known_keys(waiting, table.needs))


def records_table(
    records: Numbered, keys: Iterable[str], origin: str, account: Account
) -> pl.DataFrame:
    """A column of text, or of lists of text, for each key."""
    columns = [pl.Series(ROW, [number for number, _ in records], pl.UInt32)]
    for key in keys:
        values = [record.get(key) for _, record in records]
        columns.append(values_column(key, values, origin, account))
    return pl.DataFrame(columns)


def values_column(name: str, values: list[Any], origin: str, account: Account) -> pl.Series:
    if dict in _types(values):
        unread = [
            value for value in values if type(value) is dict and value and _plain(value) is None
        ]
        what = "objects without an id or a name, now empty"
        account.note("repaired", what, f"{origin}: {name!r}", len(unread))
    try:
        return _column(name, values)
    except UnicodeEncodeError:
        account.note("repaired", "columns with broken characters", f"{origin}: {name!r}")
        whole = json.dumps([_plain(value) for value in values], ensure_ascii=False)
        return _column(name, json.loads(_SURROGATE.sub("\ufffd", whole)))


def without_objects(column: pl.Series, origin: str, account: Account) -> pl.Series:
    """Structs, and lists of them, are read as the same objects would be in JSON."""
    if not isinstance(getattr(column.dtype, "inner", column.dtype), pl.Struct):
        return column
    return values_column(column.name, column.to_list(), origin, account)


def keys_of(records: Numbered) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable(record for _, record in records))


def _column(name: str, values: list[Any]) -> pl.Series:
    if not (_types(values) <= {str} or _are_lists_of_text(values)):
        values = [_plain(value) for value in values]
    if _types(values) == {list}:
        # Far quicker than handing Polars a list for each row.
        whole = _texts(name, [json.dumps(values, ensure_ascii=False)])
        return whole.str.json_decode(pl.List(TEXTS))[0].alias(name)
    if list in _types(values):
        values = [json.dumps(value) if isinstance(value, list) else value for value in values]
    return _texts(name, values)


def _types(values: Iterable[Any]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def _are_lists_of_text(values: list[Any]) -> bool:
    return _types(values) == {list} and _types(chain.from_iterable(filter(None, values))) <= {str}


def _texts(name: str, values: list[Any]) -> pl.Series:
    try:
        return pl.Series(name, values, pl.String)
    except (TypeError, ValueError):
        "".join(filter(None, values)).encode()  # Names the cause, if it is a lone surrogate.
        raise


def _plain(value: Any, keys: Sequence[str] = _VALUE_KEYS) -> str | list[str] | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict):
        return _plain(next((value[key] for key in keys if value.get(key) is not None), None))
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        return _plain(value.tolist())
    if isinstance(value, list | tuple | set):
        items = sorted(value, key=str) if isinstance(value, set) else value
        return [str(text) for item in items if (text := _plain(item, _ITEM_KEYS)) is not None]
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="surrogateescape")
    if isinstance(value, bool):
        return str(value).lower()
    if str(value) in ("nan", "NaT", "<NA>"):
        return None
    return value.isoformat() if isinstance(value, date) else str(value).removesuffix(".0")
