"""Results on standard output: tables for a person, JSON for a pipe."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagfolk.cli.outputs import check_file
from tagfolk.cli.terminal import console, inert

if TYPE_CHECKING:
    import polars as pl

    from tagfolk.learning.evaluation import Evaluation

log = logging.getLogger("tagfolk")

MOST_ROWS_SHOWN = 500
MOST_EVALUATION_ROWS = 15
MOST_COLUMNS = 8


def check_table_file(output: Path | None, inputs: Iterable[str | Path]) -> None:
    from tagfolk.storage.tables import check_ending

    if output:
        check_file(output, inputs)
        check_ending(output)


def deliver(batches: "Iterable[pl.DataFrame]", output: Path | None) -> None:
    """Stream rows to a file or into a pipe, or show the first of them on a terminal."""
    from tagfolk.storage.tables import json_lines, write_table

    if output:
        write_table(batches, output)
        log.info("Wrote %s", output)
    elif sys.stdout.isatty():
        rows = _first_rows(iter(batches))
        show_table([line for row in rows[:MOST_ROWS_SHOWN] for line in _lines(row)])
        if len(rows) > MOST_ROWS_SHOWN:
            log.info("These are the first %d rows. Use -o or a pipe for all.", MOST_ROWS_SHOWN)
    else:
        for batch in batches:
            _write(json_lines(batch))


def show_line(text: str) -> None:
    _write(inert(text) + "\n")


def show_json(content: Any) -> None:
    from tagfolk.pipeline.folder import plain_json

    _write(json.dumps(plain_json(content), indent=2) + "\n")


def show_table(rows: Sequence[Mapping[str, Any]], title: str | None = None) -> None:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, title=title, title_justify="left", pad_edge=False)
    names = list({name: None for row in rows for name in row})
    for name in names:
        numeric = any(isinstance(row.get(name), int | float) for row in rows)
        table.add_column(inert(name), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_cell(row.get(name)) for name in names))
    screen = console()
    if not screen.is_terminal:
        screen.width = 200
    with screen.capture() as drawn:
        screen.print(table)
    _write("".join(line.rstrip() + "\n" for line in drawn.get().splitlines()))


def show_evaluation(result: "Evaluation") -> None:
    show_line(result.summary)
    figures = {
        result.measure: result.score,
        f"baseline ({result.baseline_name})": result.baseline,
        "tested on": result.tested,
        **result.metrics,
    }
    show_table([{"figure": name, "value": value} for name, value in figures.items()])
    for name, rows in result.tables.items():
        title = name.replace("_", " ").capitalize()
        if len(rows) > MOST_EVALUATION_ROWS:
            title += f" ({MOST_EVALUATION_ROWS} of {len(rows):,}; --json has all)"
        if rows:
            is_wide = len(rows[0]) > max(len(rows), MOST_COLUMNS)
            show_table(_turned(rows) if is_wide else rows[:MOST_EVALUATION_ROWS], title)


def _first_rows(batches: "Iterator[pl.DataFrame]") -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for batch in batches:
        rows += batch.head(MOST_ROWS_SHOWN + 1).drop("offsets", strict=False).to_dicts()
        if len(rows) > MOST_ROWS_SHOWN:
            break
    # A stream left half read would keep its progress bar on screen.
    getattr(batches, "close", lambda: None)()
    return rows


def _lines(row: dict[str, Any]) -> list[dict[str, Any]]:
    """A row with reasons gets a line for each, beside the item that it explains."""
    if "reasons" not in row:
        return [row]
    columns = [value if isinstance(value, list) else [value] for value in row.values()]
    return [dict(zip(row, line, strict=True)) for line in zip_longest(*columns)]


def _turned(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A column for each row, headed by its first value."""
    first, *names = rows[0]
    return [{first: name, **{_cell(row[first]): row.get(name) for row in rows}} for name in names]


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, dict):
        return ", ".join(f"{inert(name)} {_cell(item)}" for name, item in value.items())
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 10 else f"{value:,.1f}"
    return "" if value is None else inert(str(value))


def _write(text: str) -> None:
    """Always UTF-8, whatever the locale."""
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()
