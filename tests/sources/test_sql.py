import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tagfolk import UsageError, sources

PASSWORD = "hunter2"


@pytest.fixture(scope="module")
def postgresql():
    """The address of a throw-away server on loopback."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Debian's postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "reader", "--pwfile=password", "-A", "password", "-E", "UTF8", "-N")
        options = f"-p {port} -h 127.0.0.1 -k '' -F"
        run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)
        try:
            yield f"postgresql://reader:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "a forum #1.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE t (id, subject, tags, created);"
            "INSERT INTO t VALUES ('007', '茶', 'a,b', 1584198540), (8, 'Milk', NULL, '2020-03-15')"
        )
    return path


def test_sqlite(database):
    for source in (database, f"sqlite:///{database}"):
        posts = sources.read(source, query="SELECT * FROM t;").posts
        assert posts["id", "title", "tags"].rows() == [("007", "茶", ["a", "b"]), ("8", "Milk", [])]
        assert posts["created"].dt.day().to_list() == [14, 15]


def test_sqlite_cannot_be_changed(database, refusal, tmp_path):
    before = database.read_bytes()
    for query in ("DELETE FROM t", "SELECT 1; DROP TABLE t", f"VACUUM INTO '{tmp_path}/copy'"):
        assert "the query failed" in refusal(database, query=query)
    assert database.read_bytes() == before and list(tmp_path.iterdir()) == [database]


def test_a_database_needs_a_query(database):
    with pytest.raises(UsageError, match="--query"):
        sources.read(database)


def test_postgresql(postgresql):
    query = """
        SELECT n AS id, '100% 茶' AS title, ARRAY['green tea', 'null'] AS tags,
               timestamptz '2020-03-14 23:09+08' AS created_at
        FROM generate_series(1, 12000) AS n;
    """
    posts = sources.read(postgresql, query=query).posts
    moment = datetime(2020, 3, 14, 15, 9, tzinfo=UTC)
    last = ("12000", "100% 茶", ["green tea", "null"], moment)
    assert posts["id", "title", "tags", "created"].row(-1) == last
    query = "SELECT 1 AS user_id, 'buy' AS kind, date '2020-03-14' AS date, 9.90 AS amount"
    assert sources.read(postgresql, query=query).events["user", "value"].rows() == [("1", 9.9)]


def test_postgresql_cannot_be_changed(postgresql, refusal):
    for query in ("CREATE TABLE t ()", "SELECT 'a' AS body; COMMIT; CREATE TABLE t ()"):
        assert "the query failed" in refusal(postgresql, query=query)
    assert "does not exist" in refusal(postgresql, query="SELECT * FROM t")


@pytest.mark.parametrize("password", ["wrong-s3cret", "s3cret%zz", "s3cret s3cret"])
def test_a_password_never_reaches_a_message(postgresql, refusal, password):
    message = refusal(postgresql.replace(PASSWORD, password), query="SELECT 1")
    assert "127.0.0.1" in message and "s3cret" not in message
    assert PASSWORD not in refusal(postgresql, query="SELEC")


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:s3cret@host/db",
        "postgresql://me:s3@cr/et@host/db",
        "postgresql://me:s3?c=ret@host/db",
        "postgresql://me:12?c=ret@host/db",
        "postgresql://host/db?password=s3cret",
        "postgresql://host/db?user=me&password=s3@cret",
    ],
)
def test_addresses_are_shown_without_secrets(address):
    assert sources.shown(address) == "postgresql://host/db"
