"""Annif with its Omikuji back end, trained and served in its own environment."""

import html
import os
import re
import subprocess

from common import peer_python
from service_load import form_request, server

PROJECT = """
[tags]
name = Tags
language = en
backend = omikuji
analyzer = simple
vocab = tags
cluster_balanced = False
cluster_k = 100
max_depth = 3
"""
TOKENIZER_FILES = ("collocations.tab", "sent_starters.txt", "abbrev_types.txt", "ortho_context.tab")


def plain_text(post):
    """Annif takes no HTML. Removing it is not counted in Annif's time."""
    body = html.unescape(re.sub("<[^>]+>", " ", post["body"] or ""))
    return " ".join(f"{post['title']} {body}".split())


def suggest_request(post):
    return form_request("/v1/projects/tags/suggest", text=plain_text(post), limit=3)


class Annif:
    def __init__(self, posts, folder):
        self.python = peer_python("annif", ["annif[omikuji]"])
        self.options = {
            "cwd": folder,
            "env": {**os.environ, "NLTK_DATA": str(folder)},
            "stderr": subprocess.DEVNULL,
        }
        tokenizer = folder / "tokenizers" / "punkt_tab" / "english"
        tokenizer.mkdir(parents=True)
        for name in TOKENIZER_FILES:
            (tokenizer / name).touch()
        tags = sorted({tag for post in posts for tag in post["tags"]})
        uris = {tag: f"<http://example.org/{number}>" for number, tag in enumerate(tags)}
        files = {
            "projects.cfg": [PROJECT],
            "tags.tsv": [f"{uri}\t{tag}" for tag, uri in uris.items()],
            "posts.tsv": [f"{plain_text(p)}\t{' '.join(map(uris.get, p['tags']))}" for p in posts],
        }
        for name, lines in files.items():
            (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        self._run("load-vocab", "--language", "en", "tags", "tags.tsv")
        self._run("train", "tags", "posts.tsv")

    def server(self, workers):
        command = [self.python, "-m", "uvicorn", "annif:create_app", "--factory"]
        command += ["--workers", workers, "--no-access-log"]
        return server(command, suggest_request({"title": "Ready", "body": ""}), **self.options)

    def _run(self, *arguments):
        command = [self.python.with_name("annif"), *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self.options)
