"""What the pages need of a profile's community. Its full text stays on disk."""

from pathlib import Path

import polars as pl

from tagfolk.community import Community, as_moment
from tagfolk.errors import InputError


class History:
    def __init__(self, profile_folder: Path, as_of: str | None) -> None:
        self._folder = profile_folder / "community"
        self._as_of = as_moment(as_of) if as_of else None

    def without_bodies(self) -> Community:
        """The posts with their titles, and of each event only who did what, and when."""
        posts = self._read("posts", ["id", "parent", "author", "created", "title", "tags"])
        return Community(posts, self._read("events", ["user", "kind", "time"]), as_of=self._as_of)

    def whole_posts(self, ids: pl.Series) -> pl.DataFrame:
        is_wanted = pl.col("id").is_in(ids.implode())
        return self._read("posts", ["id", "title", "body", "author", "tags"], is_wanted)

    def _read(self, name: str, columns: list[str], keep: pl.Expr | bool = True) -> pl.DataFrame:
        path = self._folder / f"{name}.parquet"
        try:
            rows = pl.scan_parquet(path, glob=False).filter(keep).select(columns)
            return rows.collect(engine="streaming").rechunk()
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(
                f"{path}: the table is missing or damaged; run `tagfolk profile` again"
            ) from error
