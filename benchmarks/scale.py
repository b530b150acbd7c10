"""Time and memory at the papers' scale, through the command, on generated data.

    python benchmarks/scale.py [--sizes 0.01 0.1 1] [--parts train predict profile]

Size 1 is 6 million posts to train on, 2 million to tag, and a community the size of SMP Cup's.
The files take 12 GB in the temporary folder and are deleted. They say nothing about accuracy.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from common import measure_command, print_table
from synthetic import write_community, write_kaggle_csv


def measured(work, posts, *arguments):
    seconds, peak = measure_command(sys.executable, "-m", "tagfolk", *arguments, "--quiet")
    row = {
        "Work": work,
        "Posts": f"{posts:,}",
        "Seconds": round(seconds),
        "Peak GiB": round(peak, 1),
    }
    print(row, file=sys.stderr, flush=True)
    return row


def at_size(size, parts, options):
    with tempfile.TemporaryDirectory() as name:
        source, model, out = (Path(name, file) for file in ("posts.csv", "tags.tagfolk", "out"))
        if {"train", "predict"} & set(parts):
            write_kaggle_csv(source, posts := round(6_000_000 * size))
            yield measured("train tags", posts, "train", "tags", source, "-o", model, *options)
        if "predict" in parts:
            write_kaggle_csv(source, posts := round(2_000_000 * size), tags=False, seed=1)
            submission = "--format", "kaggle", "-o", out.with_suffix(".csv")
            yield measured("predict", posts, "predict", model, source, *submission, *options)
        if "profile" in parts:
            write_community(folder := Path(name, "community"), size)
            row = measured(
                "profile", round(1_000_000 * size), "profile", folder, "-o", out, *options
            )
            yield {**row, "Report MB": round((out / "report.html").stat().st_size / 1e6, 1)}


def main():
    parts = ("train", "predict", "profile")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=float, default=(0.01, 0.1, 1))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scheduler")
    given = parser.parse_args()
    options = ["--scheduler", given.scheduler] if given.scheduler else []
    print_table([row for size in given.sizes for row in at_size(size, given.parts, options)])


if __name__ == "__main__":
    main()
