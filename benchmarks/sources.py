"""Reading speed and peak memory on large files, and how every reader's time grows.

    python benchmarks/sources.py [speed] [scaling] [--megabytes 1000] [--formats dump csv ...]

The files repeat real rows under new ids, in a temporary folder that is deleted afterwards.
"""

import argparse
import re
import sys
import tempfile
import time
from itertools import count, pairwise
from pathlib import Path

import polars as pl
from common import DATA, measure_command, print_table
from source_files import WRITERS, posts

from tagfolk import sources

TARGETS = {"dump": 40, "posts-xml": 40, "csv": 100, "events": 100, "jsonl": ""}
IDS = re.compile(rb' (Id|ParentId|PostId|OwnerUserId|UserId)="(?=\d)')
READ = "import sys, tagfolk.sources as s; s.read(sys.argv[1], account=s.Account()).events"
IMPORT = "from tagfolk.cli import main; main()"


def write_dump(folder, size, tables=("Posts", "Comments", "Votes", "Users", "Badges")):
    """The tables that tagfolk reads, in the proportions of a real site."""
    real = {name: (DATA / f"dumps/ai.stackexchange.com/{name}.xml").read_bytes() for name in tables}
    copies = -(-size // sum(map(len, real.values())))
    folder.mkdir()
    for name, data in real.items():
        start, end = data.index(b"<row"), data.rindex(b"</")
        rows = IDS.sub(rb' \1="COPY', data[start:end])
        with (folder / f"{name}.xml").open("wb") as file:
            file.write(data[:start])
            for copy in range(copies):
                file.write(rows.replace(b'="COPY', b'="%d' % (2000 + copy)))
            file.write(data[end:])
    return folder


def write_questions(path, size):
    """Stack Overflow questions in the columns of Kaggle's Train.csv."""
    real = pl.read_parquet(DATA / "tags/so_mixed.parquet")
    with path.open("wb") as file:
        for copy in count():
            ids = pl.int_range(pl.len()) + copy * real.height
            rows = real.select(Id=ids, Title="title", Body="body", Tags="tags")
            if path.suffix == ".csv":
                rows = rows.with_columns(pl.col("Tags").list.join(" "))
                text = rows.write_csv(include_header=not copy, quote_style="always")
            else:
                text = rows.write_ndjson()
            file.write(text.encode())
            if file.tell() >= size:
                return path


def write_events(path, size):
    """A log stays in memory, so it has a fifth of the size."""
    real = pl.read_parquet(DATA / "communities/mathoverflow/events.parquet")
    with path.open("wb") as file:
        while file.tell() < size // 5:
            real.write_csv(file, include_header=not file.tell(), datetime_format="%F %T")
    return path


def measure(name, size):
    with tempfile.TemporaryDirectory() as scratch:
        if name == "dump":
            source = write_dump(Path(scratch, "site"), size)
        elif name == "posts-xml":
            source = write_dump(Path(scratch, "site"), size, ["Posts"])
        elif name == "events":
            source = write_events(Path(scratch, "events.csv"), size)
        else:
            source = write_questions(Path(scratch, f"Train.{name}"), size)
        megabytes = sum(file.stat().st_size for file in Path(scratch).rglob("*.*")) / 1e6
        row = {"format": name, "MB": round(megabytes), "target MB/s": TARGETS[name]}
        output = Path(scratch, "community")
        for way, command in {
            "read": [READ, source],
            "import": [IMPORT, "import", source, "-o", output],
        }.items():
            seconds, peak = measure_command(sys.executable, "-c", *command)
            row |= {f"{way} MB/s": round(megabytes / seconds), f"{way} GiB": f"{peak:.2f}"}
        return row


def scaling(name):
    """The best of a few readings in this process, at three sizes ten times apart."""
    write, most = WRITERS[name]
    times = []
    for rows, repeats in ((most // 100, 3), (most // 10, 3), (most, 2)):
        with tempfile.TemporaryDirectory() as scratch:
            source = write(posts(rows), Path(scratch))
            times.append(min(seconds_to_read(source, rows) for _ in range(repeats)))
    wall, cpu = zip(*times, strict=True)
    row = {"reader": name, "posts at 100x": f"{most:,}"}
    row |= dict(zip(("1x, s", "10x, s", "100x, s"), wall, strict=True))
    for what, seconds in {"ratios": wall, "CPU ratios": cpu}.items():
        row[what] = ", ".join(f"{large / small:.1f}" for small, large in pairwise(seconds))
    return row


def seconds_to_read(source, rows):
    wall, cpu = time.perf_counter(), time.process_time()
    community = sources.read(source, query="SELECT * FROM posts", account=sources.Account())
    assert community.events.height >= rows
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["speed", "scaling"])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--formats", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--readers", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()
    if "speed" in options.parts:
        print_table([measure(name, options.megabytes * 10**6) for name in options.formats])
    if "scaling" in options.parts:
        print_table([scaling(name) for name in options.readers])
