"""Readers: one outside format each, all giving a `Community`."""

from pathlib import Path
from typing import Any

import polars as pl

from tagfolk.community import Community


def read(source: str | Path) -> Community:
    """Read a community folder of Parquet files, or a Parquet table of posts."""
    path = Path(source)
    if not path.is_dir():
        return Community(pl.read_parquet(path))
    files = (path / f"{name}.parquet" for name in ("posts", "events", "labels"))
    posts, events, labels = (pl.read_parquet(file) if file.exists() else None for file in files)
    return Community(posts, events, labels)


def as_community(data: Any) -> Community:
    """What an estimator was handed: a community, a table of posts, texts or dicts."""
    if isinstance(data, Community):
        return data
    if isinstance(data, list) and all(isinstance(item, str) for item in data):
        return Community(pl.DataFrame({"body": pl.Series(data, dtype=pl.String)}))
    return Community(data if isinstance(data, pl.DataFrame) else pl.DataFrame(data))
