import shutil
import socket
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest
import uvicorn
from fastapi.testclient import TestClient

import tagfolk
from tagfolk.service.app import create_app
from tagfolk.service.engine import Engine
from tagfolk.service.settings import Settings

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(1)>\"'"


@pytest.fixture(autouse=True)
def no_secrets(monkeypatch):
    for name in ("TAGFOLK_TOKEN", "TAGFOLK_WEBHOOK_SECRET", "DISCOURSE_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def profile(example_folder):
    """The example community, with markup in a tag, a member's id, names and some titles."""
    example = tagfolk.read(example_folder)
    renamed = {"m002": f"a/b?{MARKUP}"}
    is_third = pl.int_range(pl.len()) % 3 == 0
    posts = example.posts.with_columns(
        pl.col("author").replace(renamed),
        pl.col("tags").list.eval(pl.element().replace({"compost": f"c#/{MARKUP}"})),
        title=pl.when(is_third).then(pl.col("title") + MARKUP).otherwise("title"),
    )
    events = example.events.with_columns(pl.col("user", "other").replace(renamed))
    names = example.names.with_columns(
        pl.col("user").replace(renamed),
        name=pl.when(is_third).then("=" + pl.col("name") + MARKUP).otherwise("name"),
    )
    return tagfolk.profile(tagfolk.Community(posts, events, names=names), n_jobs=1)


@pytest.fixture(scope="session")
def saved_profile(profile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service") / "profile"
    profile.save(folder)
    return folder


@pytest.fixture
def folder(saved_profile, tmp_path):
    return Path(shutil.copytree(saved_profile, tmp_path / "profile"))


@pytest.fixture
def open_client(folder):
    """Makes clients of new apps. Nothing runs in the background until one is used in `with`."""

    def open_one(*paths, **settings):
        engine = Engine(paths or [folder], threads=1)
        client = TestClient(create_app(engine, Settings(**settings)), "http://127.0.0.1:8000")
        client.engine = engine
        return client

    return open_one


@pytest.fixture
def client(open_client):
    return open_client()


@pytest.fixture
def listen():
    """Serves an app on a free loopback port, and gives its address."""
    with ExitStack() as cleanup:

        def start(app):
            listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            cleanup.callback(thread.join)
            cleanup.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)

    return wait
