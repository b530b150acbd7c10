"""fastText's format: a post a line, with its tags as `__label__` words anywhere in it."""

import re
from collections.abc import Iterator

import polars as pl

from tagfolk.sources.files import File
from tagfolk.sources.parts import ROW, Part
from tagfolk.sources.tag_lists import tidy

# Only ASCII spaces separate fastText's words.
_LABEL = r"(?:^|[ \t\v\f])__label__[^ \t\v\f]*"


def is_fasttext(file: File) -> bool:
    lines = file.head.strip().splitlines()[:10]
    labelled = sum(bool(re.search(_LABEL, line)) for line in lines)
    is_table = file.ending in (".csv", ".tsv") and not file.head.lstrip().startswith("__label__")
    return bool(lines) and 2 * labelled >= len(lines) and not is_table


def fasttext_parts(file: File) -> Iterator[Part]:
    line = pl.col("line")
    for batch in file.line_batches():
        rows = batch.rows.select(
            ROW,
            body=line.str.replace_all(_LABEL, "").str.strip_chars(" \t\v\f"),
            tags=line.str.extract_all(_LABEL).list.eval(pl.element().str.replace("__label__", "")),
        )
        yield Part(rows.with_columns(tidy(rows["tags"])), file.name, "posts", "line")
