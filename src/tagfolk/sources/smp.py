"""The SMP Cup 2017 folder: nine raw files, the training labels and the lists of ids."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from tagfolk.errors import InputError
from tagfolk.sources.files import File
from tagfolk.sources.parts import ROW, Part, Reading
from tagfolk.sources.repeats import SeenIds
from tagfolk.sources.tables import table_parts
from tagfolk.sources.tag_lists import tidy

_ON_A_BLOG = ("user", "post", "time")
_EVENTS = {
    "2_post": ("post", _ON_A_BLOG),
    "3_browse": ("browse", _ON_A_BLOG),
    "4_comment": ("comment", _ON_A_BLOG),
    "5_vote-up": ("vote_up", _ON_A_BLOG),
    "6_vote-down": ("vote_down", _ON_A_BLOG),
    "7_favorite": ("favorite", _ON_A_BLOG),
    "8_follow": ("follow", ("user", "other")),
    "9_letter": ("message", ("user", "other", "time")),
}
_BLOGS = "1_blogcontent"
_TASK_FILE = re.compile(r"smpcup2017_(trainingdata|labelspace|validationset|testset)_task([123])")


def is_smp(file: File) -> bool:
    is_named = file.stem in (_BLOGS, *_EVENTS) or _TASK_FILE.fullmatch(file.stem)
    return bool(is_named) and file.ending == ".txt"


def smp_parts(files: Sequence[File], reading: Reading) -> Iterator[Part]:
    reading = replace(reading, columns={})
    written = [pl.DataFrame(schema={"id": pl.String, "author": pl.String})]
    keyphrases: list[Part] = []
    for file in files:
        task = _TASK_FILE.fullmatch(file.stem)
        if file.stem in _EVENTS:
            for part in _events(file, reading):
                if file.stem == "2_post":
                    written.append(part.rows.select(id="post", author="user", created="time"))
                yield part
        elif task and task.groups() == ("trainingdata", "1"):
            keyphrases += _lists(file, "id", "keyphrases")
        elif task and task.groups() == ("trainingdata", "2"):
            yield from (replace(part, table="labels") for part in _lists(file, "user", "labels"))
        elif task and task.groups() == ("trainingdata", "3"):
            yield from table_parts(_fields(file, ("user", "growth")), reading, "labels")
        elif task and task[1] != "labelspace" and task[2] != "1":
            # Every listed member needs an answer, also one who did nothing.
            yield from (replace(part, table="labels") for part in _fields(file, ("user",)))
        elif task:
            reading.account.note("ignored", "files", file.name)
    known = pl.concat(written, how="diagonal").unique("id", keep="first")
    yield from _blogs([file for file in files if file.stem == _BLOGS], known, keyphrases, reading)


def listed_ids(files: Sequence[File], split: str) -> dict[int, pl.Series]:
    """The ids that each task's validation or test list asks about."""
    tasks = ((_TASK_FILE.fullmatch(file.stem), file) for file in files)
    return {
        int(task[2]): pl.Series(file.text().replace("\x01", " ").split(), dtype=pl.String)
        for task, file in tasks
        if task and task[1] == f"{split}set"
    }


def _blogs(
    files: list[File], known: pl.DataFrame, keyphrases: list[Part], reading: Reading
) -> Iterator[Part]:
    seen = SeenIds("id", reading.account)
    keyphrases = [seen.first_occurrences(part) for part in keyphrases]
    if keyphrases:
        phrases = pl.concat(part.rows.drop(ROW) for part in keyphrases)
        known = known.join(phrases, on="id", how="full", coalesce=True)
    # One search a batch in sorted ids costs far less than a join with a million rows.
    known = known.drop_nulls("id").sort("id")
    ids = [pl.Series(dtype=pl.String)]
    for file in files:
        for batch in _fields(file, ("id", "title", "body")):
            ids.append(batch.rows["id"])
            near = known["id"].search_sorted(ids[-1].fill_null("")).unique()
            nearby = known[near.filter(near < known.height)]
            rows = batch.rows.join(nearby, on="id", how="left", maintain_order="left")
            yield replace(batch, rows=rows, table="posts")
    for part in keyphrases:
        unknown = ~pl.col("id").is_in(pl.concat(ids).implode())
        part.without(unknown, "keyphrases of blogs whose text is not there", reading.account)


def _events(file: File, reading: Reading) -> Iterator[Part]:
    kind, names = _EVENTS[file.stem]
    batches = (
        replace(batch, rows=batch.rows.with_columns(kind=pl.lit(kind)))
        for batch in _fields(file, names)
    )
    return table_parts(batches, reading, "events")


def _lists(file: File, key: str, name: str) -> Iterator[Part]:
    for batch in _fields(file, (key, name)):
        items = tidy(batch.rows[name].str.split("\x01"))
        yield replace(batch, rows=batch.rows.with_columns(items))


def _fields(file: File, names: Sequence[str]) -> Iterator[Part]:
    """The last field takes the rest of its line."""
    for batch in file.line_batches():
        fields = batch.rows["line"].str.splitn("\x01", len(names))
        rows = fields.struct.rename_fields(names).struct.unnest()
        if (short := rows[names[-1]].is_null()).any():
            raise InputError(
                f"{batch.example(short)}: needs {', '.join(names)}, separated by the byte \\x01; "
                "correct the line, or download the file again"
            )
        rows = rows.with_columns(batch.rows[ROW], pl.col(names[0]).str.strip_chars())
        yield replace(batch, rows=rows)
