"""Annif's TSV corpora and subject files, and the vocabularies that give subjects their labels.

Its CSV and JSON Lines corpora are ordinary tables.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from tagfolk.errors import InputError, import_extra
from tagfolk.sources.account import Account, first_line, quoted
from tagfolk.sources.files import File
from tagfolk.sources.parts import ROW, Part
from tagfolk.sources.tag_lists import tidy

_URI = r"(?i:<[a-z][\w+.-]*:[^\s<>]+>|(?:https?://|urn:)[^\s<>]+)"
_SKOS_SYNTAX = {".ttl": "turtle", ".nt": "nt", ".n3": "turtle", ".rdf": "xml"}
_PREFERRED_LABEL = "http://www.w3.org/2004/02/skos/core#prefLabel"


def is_corpus(file: File) -> bool:
    return bool(re.match(rf"\s*(?:[^\t\n]*\t *\r?\n)*[^\t\n]*\t *{_URI}", file.head))


def corpus_parts(file: File) -> Iterator[Part]:
    """Each line is a text, a tab and URIs."""
    for batch in file.line_batches():
        body, uris = batch.rows["line"].str.splitn("\t", 2).struct.unnest()
        if (stray := ~uris.str.contains(rf"^\s*({_URI}\s*)*$")).any():
            raise InputError(
                f"{batch.example_of(uris, stray)} is not a list of URIs; give each line a text, "
                "one tab and its subjects' URIs"
            )
        if (untabbed := uris.is_null()).any():
            example, count = batch.example(untabbed), int(untabbed.sum())
            file.reading.account.note("repaired", "lines without subjects", example, count)
        tags = tidy(uris.str.extract_all(r"[^\s<>]+"))
        yield replace(batch, rows=batch.rows.select(ROW, body=body, tags=tags), table="posts")


def subjects_in(text: str) -> list[str]:
    """Each line is `<uri>`, a tab and a label, or either of them alone."""
    subjects = []
    for line in filter(str.strip, text.splitlines()):
        fields = [field.strip() for field in line.split("\t") if field.strip()]
        labels = [field for field in fields if not re.fullmatch(_URI, field)]
        subjects.append(labels[0] if labels else fields[0].strip("<>"))
    return subjects


def is_vocabulary(file: File) -> bool:
    if file.ending == ".tsv":
        return bool(re.match(rf"\s*{_URI}\t", file.head))
    if file.ending == ".csv":
        header = re.split(r"[\r\n]", file.head.strip().lower(), maxsplit=1)[0]
        return bool(re.search(r"(^|,)\W*uri\W*(,|$)", header)) and "label_" in header
    return file.ending in _SKOS_SYNTAX


def vocabulary_of(file: File) -> dict[str, str]:
    """Each subject's label: in English if there is one, or else in the first language."""
    if file.ending == ".tsv":
        rows = (line.split("\t") for line in file.text().splitlines())
        pairs = [(row[0], row[1]) for row in rows if len(row) > 1]
    elif file.ending == ".csv":
        pairs = _csv_labels(file)
    else:
        pairs = _skos_labels(file)
    labels = {uri.strip("<> "): label.strip() for uri, label in reversed(pairs) if label.strip()}
    file.reading.account.note("read", "subjects in the vocabulary", count=len(labels))
    return labels


def with_labels(part: Part, vocabulary: Mapping[str, str], account: Account) -> Part:
    """Replace the URIs among the tags by their labels."""
    if not vocabulary or "tags" not in part.rows.columns:
        return part
    tags = tidy(part.rows["tags"].list.eval(pl.element().replace(vocabulary)))
    unknown = tags.explode().str.extract(f"^({_URI})$").drop_nulls()
    if len(unknown):
        what = "subjects that the vocabulary lacks, kept as URIs"
        account.note("repaired", what, f"{part.origin}: {quoted(unknown[0])}", len(unknown))
    return replace(part, rows=part.rows.with_columns(tags))


def _csv_labels(file: File) -> list[tuple[str, str]]:
    reader = csv.DictReader(io.StringIO(file.text().lstrip(), newline=""), restval="")
    try:
        names = reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
        rows = list(reader)
    except csv.Error as error:
        raise InputError(f"{file.name}, line {reader.line_num}: {error}; correct it") from error
    columns = sorted((n for n in names if n.startswith("label_")), key=lambda n: n != "label_en")
    return [(row.get("uri", ""), row[column]) for column in columns for row in rows]


def _skos_labels(file: File) -> list[tuple[str, str]]:
    rdflib = import_extra("rdflib", "skos")
    text, syntax = file.text(), _SKOS_SYNTAX[file.ending]
    if syntax == "xml" and "<!DOCTYPE" in text:
        raise InputError(f"{file.name}: XML entities are not expanded; save it as Turtle")
    try:
        graph = rdflib.Graph().parse(data=text, format=syntax)
    except Exception as error:  # Each of rdflib's parsers has errors of its own.
        raise InputError(f"{file.name}: is not SKOS ({first_line(error)}); correct it") from error
    found = graph.subject_objects(rdflib.URIRef(_PREFERRED_LABEL))
    ranked = sorted((getattr(x, "language", "") or "", str(uri), str(x)) for uri, x in found)
    return [(uri, label) for _, uri, label in sorted(ranked, key=lambda row: row[0] != "en")]
