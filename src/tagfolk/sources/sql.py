"""The result of a query on PostgreSQL or SQLite. The connection cannot write."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from tagfolk.errors import InputError, UsageError, import_extra
from tagfolk.sources.account import first_line, quoted
from tagfolk.sources.addresses import shown
from tagfolk.sources.parts import Part, Reading
from tagfolk.sources.records import Numbered, record_parts

_ROWS_A_BATCH = 10_000


def sqlite_parts(path: Path, reading: Reading) -> Iterator[Part]:
    query = _query(str(path), reading)
    if not path.is_file():
        raise InputError(f"{path}: no such database file; check the path, and unpack it if packed")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            # Read-only alone would let ATTACH and VACUUM INTO make files.
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            yield from _parts(database.execute(query), str(path), reading)
    except (sqlite3.Error, sqlite3.Warning) as error:
        raise _failed(str(path), error) from error


def postgresql_parts(url: str, reading: Reading) -> Iterator[Part]:
    name = shown(url)
    query = _query(name, reading)
    psycopg = import_extra("psycopg", "sql")
    url = re.sub(r"^[^:]+", "postgresql", url)
    # libpq's complaints quote the parts of an address that it cannot make sense of.
    try:
        settings = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:
        settings = {}
    where = [settings.get(key, "") for key in ("host", "port", "dbname")]
    if not settings or "@" in "".join(where) or re.search(r"[^\d,]", where[1]):
        raise InputError(
            f"{name}: is not a valid address; percent-encode any signs in the password, or put "
            "it in PGPASSWORD"
        )
    try:
        database = psycopg.connect(**{"connect_timeout": 10, "client_encoding": "utf8", **settings})
    except psycopg.Error as error:
        raise InputError(
            f"{name}: cannot connect ({first_line(error)}); check the address and the password"
        ) from None
    try:
        with closing(database):
            database.read_only = True
            # A named cursor leaves the result on the server, to be fetched in batches.
            with database.cursor("tagfolk") as cursor:
                yield from _parts(cursor.execute(query.rstrip("; \t\r\n")), name, reading)
    except psycopg.Error as error:
        raise _failed(name, error) from None


def _query(name: str, reading: Reading) -> str:
    if not reading.query:
        raise UsageError(f'{name}: is a database; say what to read with --query "SELECT …"')
    return reading.query


def _parts(cursor: Any, name: str, reading: Reading) -> Iterator[Part]:
    columns = [column[0] for column in cursor.description or ()]
    if twin := next((column for column in columns if columns.count(column) > 1), None):
        raise InputError(f"{name}: the query gives two columns {quoted(twin)}; rename one with AS")
    numbers = count(1)

    def batches() -> Iterator[Numbered]:
        while rows := cursor.fetchmany(_ROWS_A_BATCH):
            yield [(next(numbers), dict(zip(columns, row, strict=True))) for row in rows]

    return record_parts(batches(), name, "row", reading)


def _failed(name: str, error: Exception) -> InputError:
    return InputError(f"{name}: the query failed ({first_line(error)}); give one valid SELECT")
