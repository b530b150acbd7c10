"""Results in the forms that two contests score."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from tagfolk.errors import OutputError
from tagfolk.storage.atomic import replacing_file
from tagfolk.storage.tables import Batches, each, guarded

_SMP_HEADERS = {
    1: "contentid,keyword1,keyword2,keyword3",
    2: "userid,interest1,interest2,interest3",
    3: "userid,growthvalue",
}


def write_kaggle_submission(batches: Batches, path: str | Path) -> None:
    """`Id,Tags` rows from tables with `id` and `tags`, in their order."""
    # A space would make two tags of one.
    tags = pl.col("tags").list.eval(pl.element().str.replace_all(r"\s+", "-")).list.join(" ")
    ids = guarded(pl.col("id"))
    ids = pl.when(ids.str.contains(r'[",\r\n]')).then(_in_quotes(ids)).otherwise(ids)
    line = pl.format("{},{}\n", ids, _in_quotes(guarded(tags.fill_null(""))))
    with replacing_file(path) as draft, draft.open("wb") as file:
        file.write(b"Id,Tags\n")
        for batch in each(batches):
            file.write(batch.select(line.str.join("")).item().encode())


def write_smp_submission(
    path: str | Path,
    keyphrases: pl.DataFrame | None = None,
    interests: pl.DataFrame | None = None,
    growth: pl.DataFrame | None = None,
    ids: Mapping[int, pl.Series] | None = None,
) -> None:
    """A section for each job's result that is given. `ids` picks and orders each task's rows."""
    sections = {
        1: (keyphrases, "id", _three("keyphrases")),
        2: (interests, "user", _three("interests")),
        3: (growth, "user", pl.col("growth").map_elements("{:.6f}".format, pl.String)),
    }
    lines = []
    for task, (result, key, answer) in sections.items():
        if result is None:
            continue
        if ids and task in ids:
            asked = ids[task].to_frame(key)
            if len(absent := asked.join(result, on=key, how="anti", maintain_order="left")):
                raise OutputError(
                    f"{path}: task {task} lists {len(absent):,} ids that have no result, such as "
                    f"{absent.item(0, 0)!r}; predict on the whole contest folder"
                )
            result = asked.join(result, on=key, how="left", maintain_order="left")
        rows = result.select(pl.format("{},{}", _cell(pl.col(key)), answer)).to_series()
        lines += [f"<task{task}>", _SMP_HEADERS[task], *rows, f"</task{task}>"]
    with replacing_file(path) as draft:
        draft.write_bytes("".join(f"{line}\n" for line in lines).encode())


def _in_quotes(text: pl.Expr) -> pl.Expr:
    return '"' + text.str.replace_all('"', '""', literal=True) + '"'


def _cell(text: pl.Expr) -> pl.Expr:
    """The contest's format has no quoting."""
    return guarded(text.str.replace_all(r"\s*[,\r\n]\s*", " ").str.strip_chars())


def _three(column: str) -> pl.Expr:
    items = (pl.col(column).list.get(place, null_on_oob=True).fill_null("") for place in range(3))
    return pl.concat_str(map(_cell, items), separator=",")
