"""What a Python program hands to an estimator. Clean input takes a short cut."""

import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import polars as pl

from tagfolk.community import POSTS, TEXTS, Community, as_moment
from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.columns import columns_for


def as_community(data: Any) -> Community:
    """A community, a Polars, pandas or Arrow table, a path, a text, or texts or dicts.

    Every post is kept, in order. A string is text unless it is the path of something that
    exists; in a list it is always text.
    """
    if isinstance(data, Community):
        return data
    if isinstance(data, os.PathLike) or (isinstance(data, str) and _is_path(data)):
        from tagfolk.sources.reading import read

        return read(os.fspath(data))
    if isinstance(data, str) or (isinstance(data, Mapping) and not _is_columns(data)):
        data = [data]
    if isinstance(data, list):
        if (table := _plain_posts(data)) is not None:
            return Community(table)
    elif isinstance(data, pl.DataFrame) and _is_clean(data):
        return Community(data)
    elif not (isinstance(data, Iterable | pl.LazyFrame) or hasattr(data, "__arrow_c_stream__")):
        raise InputError(
            f"the data is of type {type(data).__name__}; give a table, a path, texts or dicts"
        )
    from tagfolk.sources.frames import community_of

    return community_of(data)


def _is_path(text: str) -> bool:
    """A word such as `tests` is text, even beside a folder of that name."""
    looks_so = (
        len(text) < 1024 and any(sign in text for sign in "./\\") and text.strip("./\\") != ""
    )
    return looks_so and os.path.exists(text)  # noqa: PTH110 (Path.exists raises on odd text)


def _is_columns(data: Mapping[str, Any]) -> bool:
    return bool(data) and all(
        isinstance(v, Iterable) and not isinstance(v, str) for v in data.values()
    )


def _plain_posts(items: list[Any]) -> pl.DataFrame | None:
    """Texts, or dicts with our own names and values that need no cleaning."""
    if set(map(type, items)) <= {str}:
        columns = {"body": items}
    elif set(map(type, items)) == {dict} and _has_our_names(keys := frozenset().union(*items)):
        columns = {key: [item.get(key) for item in items] for key in keys & POSTS.keys()}
    else:
        return None
    times = columns.pop("created", None)
    if None in columns.get("id", ()):
        return None
    for key, cells in columns.items():
        if not all(map(_is_tidy_list if POSTS[key] == TEXTS else _is_short_text, cells)):
            return None
    try:
        if times:
            columns["created"] = [None if time is None else as_moment(time) for time in times]
        return pl.DataFrame([pl.Series(key, cells, POSTS[key]) for key, cells in columns.items()])
    except (AttributeError, OverflowError, TypeError, ValueError):
        return None  # A time that is not ISO, or half of a UTF-16 pair.


@lru_cache
def _has_our_names(names: frozenset[Any]) -> bool:
    """Whether these are the columns of posts, and no other among them could fill a role."""
    if names.isdisjoint({"title", "body"}) or "kind" in names:
        return False
    return all(role == name for role, name in columns_for("posts", [*map(str, names)], {}).items())


def _is_short_text(cell: Any) -> bool:
    return cell is None or (type(cell) is str and len(cell) < limits.POST_BYTES // 8)


def _is_tidy_list(cell: Any) -> bool:
    is_texts = type(cell) is list and all(type(item) is str for item in cell)
    return is_texts and cell == list(dict.fromkeys(filter(None, map(str.strip, cell))))


def _is_clean(table: pl.DataFrame) -> bool:
    schema = dict(zip(table.columns, table.dtypes, strict=True))
    if not _has_our_names(frozenset(schema)) or ("id" in schema and table["id"].has_nulls()):
        return False
    if any(POSTS.get(name, dtype) != dtype for name, dtype in schema.items()):
        return False
    return table.estimated_size() < limits.POST_BYTES or all(
        (table[name].str.len_bytes() < limits.POST_BYTES // 2).all()
        for name in schema.keys() & {"title", "body"}
    )
