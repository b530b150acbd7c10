"""A site's own hierarchy of tags and interest areas."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np
import polars as pl

from tagfolk.errors import InputError
from tagfolk.learning.graphs import rows_of, sparse_counts
from tagfolk.sources import read_text
from tagfolk.text.vocabulary import fold

_PAIRS = pl.Schema({"topic": pl.String(), "ancestor": pl.String()})
_SEPARATORS = "\t;,|"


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


def read_taxonomy(source: str | Path | Mapping[str, str], known: Iterable[str] = ()) -> Taxonomy:
    """From a mapping of child to parent, or a CSV or TSV file of such pairs.

    Topics that differ only in case are one, spelled as in `known`, the site's tags and labels.
    """
    is_mapping = isinstance(source, Mapping)
    pairs = list(source.items()) if isinstance(source, Mapping) else _read_pairs(Path(source))
    place = "the taxonomy" if is_mapping else source
    exact = set(known)
    usual = {fold(name): name for name in sorted(exact)}
    parents: dict[str, set[str]] = {}
    for pair in filter(all, pairs):
        child, parent = (t if t in exact else usual.setdefault(fold(t), t) for t in pair)
        if parent != child:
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
    text = read_text(path)
    try:
        readings = [_rows(text, separator) for separator in _SEPARATORS]
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV or TSV file ({error}); save it as one") from error
    pairs: list[tuple[str, str]] = []
    faults: list[int] = []
    columns: list[int] = []
    for line, cells in max(readings, key=lambda rows: sum(len(cells) > 1 for _, cells in rows)):
        filled = [cell for cell in cells if cell]
        if not (pairs or columns) and (columns := _named_columns(cells)):
            faults = []  # Whatever stands above the header is a title.
        elif len(filled) == len(cells) == 1 or (len(filled) > 2 and not columns):
            faults.append(line)
        elif columns and len(cells) > max(columns):
            pairs.append((cells[columns[0]], cells[columns[1]]))
        elif len(filled) == 2:
            pairs.append((filled[0], filled[1]))
    if faults:
        raise InputError(f"{path}, line {faults[0]}: expected two columns, child and parent")
    return pairs


def _named_columns(header: list[str]) -> list[int]:
    """Where the child and the parent are, if this is a header. Any name will do for the child."""
    names = [cell.lower() for cell in header]
    others = [at for at, name in enumerate(names) if name not in ("", "parent")]
    if "parent" not in names or not ("child" in names or len(others) == 1):
        return []
    return [names.index("child") if "child" in names else others[0], names.index("parent")]


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
