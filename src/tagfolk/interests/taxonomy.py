"""A site's own hierarchy of tags and interest areas."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np
import polars as pl

from tagfolk.errors import InputError
from tagfolk.learning.graphs import rows_of, sparse_counts

_PAIRS = pl.Schema({"topic": pl.String(), "ancestor": pl.String()})


@dataclass
class Taxonomy:
    """`lineage` pairs each topic with each of its ancestors. An area is a topic with no parent."""

    lineage: pl.DataFrame

    def roll_up(self, uses: pl.DataFrame) -> pl.DataFrame:
        """Replace the `topic` of each row by its areas. An unlisted topic is its own area."""
        areas = self.lineage.filter(~pl.col("ancestor").is_in(pl.col("topic").implode()))
        joined = uses.join(areas, on="topic", how="left", maintain_order="left_right")
        return joined.with_columns(topic=pl.coalesce("ancestor", "topic")).drop("ancestor")

    def with_ancestors(self, uses: pl.DataFrame) -> pl.DataFrame:
        """Each row, and a copy for each ancestor of its `topic`."""
        joined = uses.join(self.lineage, on="topic", maintain_order="left_right")
        return pl.concat([uses, joined.with_columns(topic="ancestor").drop("ancestor")])

    def kinship(self, labels: pl.Series) -> np.ndarray:
        """Labels by labels: true where one descends from the other or both from a third."""
        lines = self.with_ancestors(labels.alias("topic").to_frame().with_row_index("label"))
        topics = lines["topic"].unique().sort()
        shape = len(labels), len(topics)
        under = sparse_counts(lines["label"].to_numpy(), rows_of(lines["topic"], topics), shape)
        return ((under @ under.T).toarray() > 0) & ~np.eye(len(labels), dtype=bool)


def read_taxonomy(source: str | Path | Mapping[str, str]) -> Taxonomy:
    """From a mapping of child to parent, or a CSV or TSV file of such pairs."""
    is_mapping = isinstance(source, Mapping)
    pairs = list(source.items()) if isinstance(source, Mapping) else _read_pairs(Path(source))
    place = "the taxonomy" if is_mapping else source
    parents: dict[str, set[str]] = {}
    for child, parent in pairs:
        if parent and parent != child:
            parents.setdefault(child, set()).add(parent)
    if not parents:
        raise InputError(f"{place}: no pair of child and parent; write one a line, as `rye,bread`")
    ancestors: dict[str, set[str]] = {}
    try:
        for topic in TopologicalSorter(parents).static_order():
            above = parents.get(topic, set())
            ancestors[topic] = above.union(*(ancestors[parent] for parent in above))
    except CycleError as error:
        circle = " > ".join(error.args[1])
        raise InputError(f"{place}: {circle} is a circle; remove one of its pairs") from error
    rows = sorted((topic, ancestor) for topic, above in ancestors.items() for ancestor in above)
    return Taxonomy(pl.DataFrame(rows, _PAIRS, orient="row"))


def _read_pairs(path: Path) -> list[tuple[str, str]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        lines = list(csv.reader(text.splitlines(), delimiter="\t" if "\t" in text else ","))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the taxonomy's path") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path}: not a CSV or TSV file in UTF-8; save it as one") from error
    pairs = []
    for number, cells in enumerate(lines, 1):
        if len(cells) == 2:
            pairs.append((cells[0].strip(), cells[1].strip()))
        elif any(cell.strip() for cell in cells):
            raise InputError(f"{path}, line {number}: expected two columns, child and parent")
    header = [cell.lower() for cell in pairs[0]] if pairs else []
    if header == ["parent", "child"]:
        return [(child, parent) for parent, child in pairs[1:]]
    return pairs[1:] if header[1:] == ["parent"] else pairs
