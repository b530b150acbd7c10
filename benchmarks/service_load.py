"""Servers on loopback, and clients that keep them busy. `service.py` uses these."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.parse import urlencode

import psutil
from common import THREADS

HOST = "127.0.0.1"


class Request(NamedTuple):
    path: str
    body: bytes | None = None
    media_type: str = "application/json"


class Reply(NamedTuple):
    request: Request
    status: int  # 0 if the connection failed
    seconds: float


def json_request(path, body):
    return Request(path, json.dumps(body).encode())


def form_request(path, **fields):
    return Request(path, urlencode(fields).encode(), "application/x-www-form-urlencoded")


def connect(port):
    return closing(HTTPConnection(HOST, port, timeout=300))


def send(connection, request):
    method = "POST" if request.body else "GET"
    connection.request(method, request.path, request.body, {"Content-Type": request.media_type})
    reply = connection.getresponse()
    return reply.status, reply.read()


def fetch(port, request):
    with connect(port) as connection:
        status, body = send(connection, request)
    if status != 200:
        raise RuntimeError(f"{request.path} gave {status}: {body[:200]}")
    return body


def load(port, requests, clients, seconds):
    """Each client sends its share of `requests` in turn, until the time is up or the server is."""
    end = time.perf_counter() + seconds

    def client(place):
        replies = []
        with connect(port) as connection:
            while (start := time.perf_counter()) < end:
                request = requests[(place + clients * len(replies)) % len(requests)]
                try:
                    status, _ = send(connection, request)
                except (OSError, HTTPException):
                    return [*replies, Reply(request, 0, 0)]
                replies.append(Reply(request, status, time.perf_counter() - start))
        return replies

    with ThreadPoolExecutor(clients) as pool:
        return [reply for replies in pool.map(client, range(clients)) for reply in replies]


@contextmanager
def server(command, ready, **options):
    """Start `command` on a free port, and yield the port and the process once it is ready."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [*map(str, command), "--host", HOST, "--port", str(port)]
    with psutil.Popen(arguments, stdout=subprocess.DEVNULL, **options) as process:
        try:
            while not _answers(port, ready):
                if process.poll() is not None:
                    raise RuntimeError(f"{' '.join(arguments)} ended before it was ready")
                time.sleep(0.1)
            yield port, process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()


def tagfolk_server(path):
    command = [sys.executable, "-m", "tagfolk", "serve", path, "--threads", THREADS]
    return server(command, Request("/healthz"), env={**os.environ, "TAGFOLK_TOKEN": ""})


def _answers(port, request):
    with suppress(OSError):
        return bool(fetch(port, request))
    return False
