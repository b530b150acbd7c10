"""The same real posts in every format that tagfolk reads from files.

A writer takes the posts and an empty folder, and returns the source to read.
"""

import gzip
import json
import sqlite3
import zipfile
from contextlib import closing
from functools import cache

import polars as pl
import py7zr
from common import DATA

from tagfolk.storage.tables import write_table

WORDS = pl.col("tags").list.join(" ")
ONE_LINE = pl.col("title", "body").str.replace_all(r"[\s\x01]+", " ")


@cache
def real_posts():
    real = pl.read_parquet(DATA / "tags/so_mixed.parquet", columns=["title", "body", "tags"])
    return real.with_columns(pl.col("body").str.head(500))


def posts(rows):
    number = pl.int_range(1, rows + 1, eager=True)
    return (
        real_posts()
        .sample(rows, with_replacement=True, seed=0)
        .with_columns(
            id=number,
            author=number // 5 + 1,
            created=pl.from_epoch(1_300_000_000 + 60 * number).dt.to_string("%FT%T"),
        )
    )


def write_lines(path, lines, first="", last=""):
    path.write_text(first + "\n".join(lines) + "\n" + last, "utf-8")
    return path


def table(ending):
    def write(posts, folder):
        write_table(posts, folder / f"posts.{ending}")
        return folder / f"posts.{ending}"

    return write


def events(posts, folder):
    log = posts.select(user="author", kind=pl.lit("browse"), post="id", time="created")
    log.write_csv(folder / "events.csv")
    return folder


def json_list(posts, folder):
    posts.write_json(folder / "posts.json")
    return folder


def dump(posts, folder):
    signs = {"&": "&amp;", "<": "&lt;", '"': "&quot;", "\n": "&#xA;"}
    posts = posts.with_columns(pl.col("title", "body").str.replace_many(signs))
    posts = posts.with_columns(pl.col("tags").list.join("|"))
    tables = {
        "Posts": 'Id="{id}" PostTypeId="1" OwnerUserId="{author}" Title="{title}" Body="{body}" '
        'Tags="|{tags}|"',
        "Comments": 'PostId="{id}" UserId="{author}" Text="{title}"',
        "Votes": 'PostId="{id}" VoteTypeId="2"',
        "Users": 'Id="{id}" DisplayName="member {id}"',
    }
    for name, fields in tables.items():
        row = f'<row {fields} CreationDate="{{created}}" />'
        rows = map(row.format_map, posts.iter_rows(named=True))
        write_lines(folder / f"{name}.xml", rows, "<rows>", "</rows>")
    return folder


def api_reply(posts, folder):
    items = posts.select(
        "title", "body", "tags", question_id="id", creation_date=1_300_000_000 + pl.col("id")
    ).with_columns(owner=pl.struct(user_id=posts["author"]))
    reply = f'{{"quota_max": 300, "items": {items.write_json()}}}'
    return write_lines(folder / "questions.json", [reply])


def annif(posts, folder):
    uris = pl.col("tags").list.eval("<urn:tag:" + pl.element() + ">").list.join(" ")
    lines = posts.with_columns(ONE_LINE).select(pl.format("{}\t{}", "body", uris))
    return write_lines(folder / "corpus.tsv", lines.to_series())


def annif_folder(posts, folder):
    for number, body, tags in posts["id", "body", "tags"].iter_rows():
        write_lines(folder / f"{number}.txt", [body])
        write_lines(folder / f"{number}.tsv", (f"<urn:tag:{tag}>\t{tag}" for tag in tags))
    return folder


def fasttext(posts, folder):
    labels = pl.col("tags").list.eval("__label__" + pl.element()).list.join(" ")
    lines = posts.with_columns(ONE_LINE).select(pl.format("{} {}", labels, "body"))
    return write_lines(folder / "train.txt", lines.to_series())


def markdown(posts, folder):
    for post in posts.iter_rows(named=True):
        fields = (f"{key}: {json.dumps(post[key])}" for key in ("title", "created", "tags"))
        write_lines(folder / f"{post['id']}.md", ["---", *fields, "---", post["body"]])
    return folder


def smp(posts, folder):
    posts = posts.with_columns(ONE_LINE)
    for name, fields in {
        "1_BlogContent": ["id", "title", "body"],
        "2_Post": ["author", "id", "created"],
        "3_Browse": ["author", "id", "created"],
    }.items():
        lines = posts.select(pl.concat_str(fields, separator="\x01")).to_series()
        write_lines(folder / f"{name}.txt", lines)
    return folder


def sqlite(posts, folder):
    with closing(sqlite3.connect(folder / "forum.db")) as database, database:
        database.execute(f"CREATE TABLE posts ({', '.join(posts.columns)})")
        rows = posts.with_columns(WORDS).iter_rows()
        database.executemany("INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?)", rows)
    return folder / "forum.db"


def discourse(posts, folder):
    for title, body, tags, number, author, created in posts.iter_rows():
        post = {"post_number": 1, "user_id": author, "created_at": created, "cooked": body}
        topic = {"id": number, "title": title, "tags": tags, "post_stream": {"posts": [post]}}
        write_lines(folder / f"{number}.json", [json.dumps(topic)])
    return folder


def packed(write, ending):
    def write_packed(posts, folder):
        write(posts, folder)
        files, path = sorted(folder.iterdir()), folder / f"packed.{ending}"
        if ending == "gz":
            path.write_bytes(gzip.compress(files[0].read_bytes(), 1))
            return path
        if ending == "zip":
            archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        else:
            archive = py7zr.SevenZipFile(
                path, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 0}]
            )
        with archive:
            for file in files:
                archive.write(file, file.name)
        return path

    return write_packed


# Each reader's writer, and its largest number of posts. All of them fit in memory: past
# 256 MB posts move to disk, which is a step in the cost per post and not growth.
WRITERS = {
    "dump": (dump, 200_000),
    "dump.7z": (packed(dump, "7z"), 100_000),
    "api": (api_reply, 100_000),
    "csv": (table("csv"), 200_000),
    "csv.gz": (packed(table("csv"), "gz"), 200_000),
    "csv.zip": (packed(table("csv"), "zip"), 200_000),
    "tsv": (table("tsv"), 200_000),
    "events": (events, 2_000_000),
    "json": (json_list, 200_000),
    "jsonl": (table("jsonl"), 200_000),
    "parquet": (table("parquet"), 200_000),
    "xlsx": (table("xlsx"), 50_000),
    "sqlite": (sqlite, 200_000),
    "annif": (annif, 200_000),
    "annif-folder": (annif_folder, 10_000),
    "fasttext": (fasttext, 200_000),
    "markdown": (markdown, 10_000),
    "smp": (smp, 200_000),
    "discourse": (discourse, 10_000),
    "discourse.7z": (packed(discourse, "7z"), 5_000),
}
