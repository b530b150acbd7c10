"""scikit-learn's `y`, for the jobs whose answer is a list of names for each post."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from tagfolk.community import TEXTS, Community
from tagfolk.errors import UsageError


def with_targets(community: Community, column: str, y: Any) -> Community:
    """The posts with `y`, if given, in place of their `tags` or `keyphrases`."""
    if y is None:
        return community
    if getattr(y, "ndim", 1) > 1:
        raise UsageError(f"y is a matrix; give each post's {column} as a list of names")
    if len(y) != community.post_count:
        raise UsageError(f"y has {len(y)} rows, but there are {community.post_count} posts")
    posts = community.posts.with_columns(pl.Series(column, [*map(names_in, y)], TEXTS))
    return Community(posts, excluded=community.excluded)


def names_in(row: Any) -> list[str]:
    """A row is one name, several, or a missing value."""
    items = row if isinstance(row, Iterable) and not isinstance(row, str) else [row]
    names = (str(name).strip() for name in items if name is not None and name == name)
    return [name for name in names if name]
