"""A folder of Markdown or text files, a post each, with front matter or Annif's subject files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tagfolk.sources import limits
from tagfolk.sources.annif import subjects_in
from tagfolk.sources.columns import columns_for, plain
from tagfolk.sources.files import CHUNK_BYTES, File
from tagfolk.sources.parts import Part, Reading
from tagfolk.sources.records import Numbered, record_parts

DOCUMENT_ENDINGS = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")
SUBJECT_ENDINGS = (".tsv", ".key")

_HEADING = re.compile(r"\s*# +(.+)\n?")
_DATED_NAME = re.compile(r"(?:19|20)\d\d-[01]\d-[0-3]\d(?=-)")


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
    from tagfolk.sources.front_matter import split_front_matter  # PyYAML is slow to load.

    body = re.sub(r"\r\n?", "\n", file.text(limits.POST_BYTES))
    fields, body = split_front_matter(body, file.name)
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
