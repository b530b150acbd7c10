"""A folder of Markdown or text files, a post each, with front matter or Annif's subject files."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import yaml

from tagfolk.errors import InputError
from tagfolk.sources import limits
from tagfolk.sources.account import first_line
from tagfolk.sources.annif import subjects_in
from tagfolk.sources.columns import columns_for, plain
from tagfolk.sources.files import CHUNK_BYTES, File
from tagfolk.sources.parts import Part, Reading
from tagfolk.sources.records import Numbered, record_parts

DOCUMENT_ENDINGS = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")
SUBJECT_ENDINGS = (".tsv", ".key")

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(|.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_HEADING = re.compile(r"\s*# +(.+)\n?")
_DATED_NAME = re.compile(r"(?:19|20)\d\d-[01]\d-[0-3]\d(?=-)")
_FRONT_MATTER_BYTES = 64 << 10


def document_parts(files: Sequence[File], origin: str, reading: Reading) -> Iterator[Part]:
    """A post's id is its path in the folder."""
    subjects = {
        file.path.with_suffix(""): subjects_in(file.text(limits.POST_BYTES))
        for file in files
        if file.ending in SUBJECT_ENDINGS
    }

    documents = [file for file in files if file.ending not in SUBJECT_ENDINGS]

    def batches() -> Iterator[Numbered]:
        batch, size = [], 0
        for number, file in enumerate(documents, 1):
            post = _post(file)
            post["tags"] = subjects.get(file.path.with_suffix(""), post["tags"])
            batch.append((number, post))
            size += len(post["body"])
            if size > CHUNK_BYTES:
                yield batch
                batch, size = [], 0
        yield batch

    names = [file.name for file in documents]
    return record_parts(batches(), origin, "file", replace(reading, columns={}), "posts", names)


def _post(file: File) -> dict[str, Any]:
    body = re.sub(r"\r\n?", "\n", file.text(limits.POST_BYTES))
    fields: dict[str, Any] = {}
    if match := _FRONT_MATTER.match(body):
        given = _front_matter(match[2], match[1] == "+++", file)
        if given is not None:
            fields, body = given, body[match.end() :].lstrip("\n")
    keys = columns_for("posts", list(fields), file.reading.columns)
    file.reading.columns_found.update(map(plain, keys.values()))
    post = {role: fields[key] for role, key in keys.items()}
    if not post.get("title") and (heading := _HEADING.match(body)):
        post["title"], body = heading[1].strip(), body[heading.end() :].lstrip("\n")
    if not post.get("created") and (day := _DATED_NAME.match(file.path.name)):
        post["created"] = day[0]
    if isinstance(post.get("author"), list):
        post["author"] = next(iter(post["author"]), None)
    return {"tags": None, **post, "id": str(file.path), "body": body.rstrip()}


class _TextLoader(yaml.BaseLoader):
    """Every scalar is text, so that a tag `1.10` or `no` stays as it is."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        # An alias of a list of aliases grows without bound once it is written out.
        node = super().compose_node(parent, index)
        self.anchors = {k: v for k, v in self.anchors.items() if isinstance(v, yaml.ScalarNode)}
        return node


def _front_matter(text: str, is_toml: bool, file: File) -> dict[str, Any] | None:
    """None if the lines between the dashes are prose."""
    if len(text) > _FRONT_MATTER_BYTES or (text.strip() and not re.search(r"(?m)^\S+ *[:=]", text)):
        return None
    try:
        fields = tomllib.loads(text) if is_toml else yaml.load(text, _TextLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{file.name}, line {mark.line + 2}" if mark else file.name
        cause = getattr(error, "problem", None) or first_line(error)
        raise InputError(
            f"{place}: the front matter is not valid ({cause}); correct it, with quotes around "
            "any value that holds a colon"
        ) from error
    if fields is not None and not isinstance(fields, dict):
        return None
    return {key: value for key, value in (fields or {}).items() if value not in ("", "~", "null")}
