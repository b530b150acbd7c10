"""Which reader takes which source. Content decides where it can, and names where it cannot."""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, groupby
from pathlib import Path

from tagfolk.errors import InputError
from tagfolk.sources import annif, smp
from tagfolk.sources.addresses import scheme_of, shown
from tagfolk.sources.columns import TABLES, names_columns
from tagfolk.sources.containers import ARCHIVE_ENDINGS, files_in, path_of, unpacked
from tagfolk.sources.discourse.topics import Forum
from tagfolk.sources.documents import DOCUMENT_ENDINGS, SUBJECT_ENDINGS, document_parts
from tagfolk.sources.fasttext import fasttext_parts, is_fasttext
from tagfolk.sources.files import File
from tagfolk.sources.json_files import json_parts
from tagfolk.sources.parts import Part, Reading
from tagfolk.sources.stack_exchange_dump import dump_parts, dump_table

_JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_TABLE_ENDINGS = (".parquet", ".csv", ".tsv", ".xlsx", ".xls", ".ods", *_JSON_ENDINGS)
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_POSTS = ("readme", "license", "licence", "sources", "format")


def parts_of(
    sources: Sequence[str | Path], reading: Reading, stack: ExitStack
) -> Generator[Part, None, None]:
    """Every source's rows. The files of a dump, a contest or a forum may span sources."""
    sources = list(dict.fromkeys(sources))
    opened = [[] if scheme_of(source) else _opened(source, reading, stack) for source in sources]
    files = [file for group in opened for file in group]
    dump = [file for group in opened for file in group if dump_table(file, len(group) == 1)]
    contest = [file for file in files if smp.is_smp(file)]
    vocabularies = [f for group in opened for f in group if _is_vocabulary(f, len(group) == 1)]
    labels = {uri: x for file in vocabularies for uri, x in annif.vocabulary_of(file).items()}
    if len(vocabularies) == len(files) == len(sources):
        raise InputError(f"{files[0].name}: is only a vocabulary; give a corpus with it")
    forum, taken = Forum(reading), {*dump, *contest, *vocabularies}
    for source, group in zip(sources, opened, strict=True):
        rest = [file for file in group if file not in taken]
        if not group:
            yield from _address_parts(str(source), reading)
        elif dump and dump[0] in group:
            yield from dump_parts(dump, reading)
        elif contest and contest[0] in group:
            yield from smp.smp_parts(contest, reading)
        if not {*dump, *contest}.isdisjoint(group):
            _ignore(rest)
        elif rest:
            for part in _group_parts(rest, shown(source), len(group) == 1, forum):
                yield annif.with_labels(part, labels, reading.account)
    yield from forum.parts()


def _opened(source: str | Path, reading: Reading, stack: ExitStack) -> list[File]:
    files = files_in(source, reading, stack)
    if any(file.path.name in ("summary.json", "report.html") for file in files):
        files = _community_of_profile(files, reading) or files
    if path_of(source).is_dir():
        # An archive for each table, as Stack Overflow's dump came, or `events.csv.zip`.
        archives = {file for file in files if file.ending in ARCHIVE_ENDINGS}
        if any(map(_is_data, files)):
            archives = {file for file in archives if file.stem.partition(".")[0] in TABLES}
        files = [
            x for file in files for x in (unpacked(file, stack) if file in archives else [file])
        ]
    if not files:
        raise InputError(f"{source}: holds no files; check the path")
    return files


def _community_of_profile(files: list[File], reading: Reading) -> list[File]:
    tables = [file for file in files if file.path.parent.name == "community"]
    for file in files if tables else ():
        if file.path.name == "summary.json":
            with suppress(ValueError, TypeError, KeyError):  # Someone else's file.
                reading.excluded.update(json.loads(b"".join(file.chunks()))["excluded"])
    return tables


def _is_data(file: File) -> bool:
    is_known = file.ending in (".xml", *_TABLE_ENDINGS, *DOCUMENT_ENDINGS)
    return is_known and file.stem not in _NOT_POSTS


def _is_vocabulary(file: File, alone: bool) -> bool:
    """In a folder, only by its name: a document's subject file looks just the same."""
    is_named = re.search("vocab|subjects|skos", file.stem) and len(file.path.parts) <= 2
    return bool(is_named or alone) and annif.is_vocabulary(file)


def _address_parts(address: str, reading: Reading) -> Iterator[Part]:
    from tagfolk.sources import sql

    scheme = scheme_of(address)
    if scheme in ("http", "https"):
        from tagfolk.sources.discourse.live import forum_parts

        return forum_parts(address, reading)
    if scheme in ("postgres", "postgresql"):
        return sql.postgresql_parts(address, reading)
    if scheme == "sqlite":
        return sql.sqlite_parts(Path(address.partition("://")[2].removeprefix("/")), reading)
    raise InputError(
        f"{shown(address)}: this kind of address is not read; give a path, a Discourse forum, "
        "postgresql:// or sqlite://"
    )


def _group_parts(files: list[File], origin: str, alone: bool, forum: Forum) -> Iterator[Part]:
    data = [file for file in files if _is_data(file)]
    documents = [file for file in data if file.ending in DOCUMENT_ENDINGS]
    stems = {file.path.with_suffix("") for file in documents}
    subjects = {
        file
        for file in files
        if file.ending in SUBJECT_ENDINGS and file.path.with_suffix("") in stems
    }
    tables = [file for file in data if file.ending in _TABLE_ENDINGS and file not in subjects]
    top = min((len(file.path.parts) for file in data), default=0)
    named = [file for file in tables if file.stem in TABLES and len(file.path.parts) == top]
    is_prose = not named and len(documents) > len(tables) and not all(map(is_fasttext, documents))
    if is_prose and not alone:
        chosen = [file for file in files if file in subjects or file.path.with_suffix("") in stems]
        chosen = [file for file in chosen if file.ending in DOCUMENT_ENDINGS + SUBJECT_ENDINGS]
        yield from document_parts(chosen, origin, files[0].reading)
    else:
        chosen = files if alone else _one_a_table(named, origin) or tables or documents
        if not chosen:
            raise InputError(
                f"{origin}: holds no dump, table or text file; name the file to read, and see "
                "docs/sources.md for the formats"
            )
        for is_json, run in groupby(chosen, lambda file: file.ending in _JSON_ENDINGS):
            if is_json:
                yield from json_parts(list(run), forum)
            else:
                yield from chain.from_iterable(_file_parts(file, forum) for file in run)
    used = set(chosen)
    _ignore([file for file in files if file not in used])


def _one_a_table(files: list[File], origin: str) -> list[File]:
    stems = [file.stem for file in files]
    if stems.count("events") > 1:  # Posts and labels have ids that reveal a copy.
        raise InputError(f"{origin}: holds more than one table of events; keep one, or name each")
    return files


def _ignore(files: list[File]) -> None:
    for file in files:
        action = "skipped" if _is_data(file) and file.ending != ".xml" else "ignored"
        file.reading.account.note(action, "files", file.name)


def _file_parts(file: File, forum: Forum) -> Iterator[Part]:
    # Each import is late because its library is slow to load.
    if file.start.startswith(b"PAR1") or (file.start and file.ending == ".parquet"):
        from tagfolk.sources.parquet import parquet_parts

        return parquet_parts(file)
    if file.start.startswith(_WORKBOOK_STARTS) or (file.start and file.ending == ".xlsx"):
        from tagfolk.sources.spreadsheets import spreadsheet_parts

        return spreadsheet_parts(file)
    if file.start.startswith(b"SQLite format 3\0"):
        from tagfolk.sources.sql import sqlite_parts

        return sqlite_parts(Path(file.name), file.reading)
    return _text_parts(file, forum)


def _text_parts(file: File, forum: Forum) -> Iterator[Part]:
    head = file.head.lstrip()
    if not head:
        raise InputError(f"{file.name}: is empty; check the export that made it")
    if re.match(r'[\[\s]*\{\s*["}]|\[\s*"', head):
        return json_parts([file], forum)
    if is_fasttext(file):
        return fasttext_parts(file)
    if file.ending == ".xml" or head.startswith("<?xml") or head.count("\0") > 8 + len(head) // 100:
        raise InputError(f"{file.name}: is in no format that tagfolk reads; see docs/sources.md")
    has_header = names_columns(head.splitlines()[:5], file.reading.columns)
    if not has_header and annif.is_corpus(file):
        return annif.corpus_parts(file)
    is_table = has_header and file.ending == ".txt"
    if (file.ending in DOCUMENT_ENDINGS and not is_table) or head.startswith(("---", "+++")):
        return document_parts([file], file.name, file.reading)
    from tagfolk.sources.delimited import delimited_parts

    return delimited_parts(file)
