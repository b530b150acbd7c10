"""Time and memory at the papers' scale, through the command, on generated data.

    python benchmarks/scale.py [--sizes 0.01 0.1 1] [--parts tags serial profile]

Size 1 is 6 million posts to train on, 2 million to tag, and a community the size of SMP Cup's.
The files take 12 GB in the temporary folder and are deleted. They say nothing about accuracy.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from common import ROOT, measure_command, print_table
from synthetic import write_community, write_kaggle_csv

import tagfolk
from tagfolk.parallel import running_on, thread_limit
from tagfolk.storage.submissions import write_kaggle_submission


def measured(work, posts, *arguments):
    seconds, peak = measure_command(sys.executable, "-m", "tagfolk", *arguments, "--quiet")
    row = {
        "Work": work,
        "Posts": f"{posts:,}",
        "Seconds": f"{seconds:.1f}",
        "Peak GiB": f"{peak:.1f}",
    }
    print(row, file=sys.stderr, flush=True)
    return row


@contextmanager
def stage_times(stages):
    """Yield a dict that gains each job's seconds when its finished stage appears in `stages`."""
    seconds, done = {}, threading.Event()

    def watch():
        last = time.perf_counter()
        while not done.wait(0.05):
            for job in {path.name.partition("-")[0] for path in stages.glob("[a-z]*-*")} - {
                *seconds
            }:
                seconds[job], last = f"{time.perf_counter() - last:.1f}", time.perf_counter()

    threading.Thread(target=watch, daemon=True).start()
    yield seconds
    done.set()


def profiled(folder, size, options):
    source, out = folder / "community", folder / "profile"
    write_community(source, size)
    with stage_times(folder / ".profile.stages") as jobs:
        row = measured("profile", round(1_000_000 * size), "profile", source, "-o", out, *options)
    if size >= 1:
        subprocess.run([sys.executable, ROOT / "benchmarks/service.py", "pages", "--profile", out])
    return {**row, **jobs, "Report MB": f"{(out / 'report.html').stat().st_size / 1e6:.2f}"}


def serial_share(work, posts, run):
    """On one thread, the time that `run` spends outside the tasks which a cluster would take."""
    in_tasks = 0

    def timing(function, parts, shared):
        nonlocal in_tasks
        for part in parts:
            start = time.perf_counter()
            result = function(part, *shared)
            in_tasks += time.perf_counter() - start
            yield result

    start = time.perf_counter()
    with thread_limit(1), running_on(timing):
        run()
    seconds = time.perf_counter() - start
    return {
        "Work": f"{work}, one thread",
        "Posts": f"{posts:,}",
        "Seconds": f"{seconds:.1f}",
        "Serial": f"{1 - in_tasks / seconds:.0%}",
    }


def tag_rows(folder, sizes, parts, options):
    """Every size is tagged by the model of the largest. Serial shares are of the middle size."""
    source, model, out = (folder / name for name in ("posts.csv", "tags.tagfolk", "tagged.csv"))
    middle = "serial" in parts and sizes[len(sizes) // 2]

    def train():
        tagfolk.Tagger().fit(tagfolk.read(source)).save(model)

    def predict():
        write_kaggle_submission(tagfolk.load(model).predict_batches(tagfolk.read(source)), out)

    for size in sizes:
        write_kaggle_csv(source, posts := round(6_000_000 * size))
        yield measured("train tags", posts, "train", "tags", source, "-o", model, *options)
        if size == middle:
            yield serial_share("train tags", posts, train)
    for size in sizes:
        write_kaggle_csv(source, posts := round(2_000_000 * size), tags=False, seed=1)
        submission = "--format", "kaggle", "-o", out
        yield measured("predict", posts, "predict", model, source, *submission, *options)
        if size == middle:
            yield serial_share("predict", posts, predict)


def main():
    parts = ("tags", "serial", "profile")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=float, default=(0.01, 0.1, 1))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scheduler")
    given = parser.parse_args()
    options = ["--scheduler", given.scheduler] if given.scheduler else []
    sizes, rows = sorted(given.sizes), []
    if {"tags", "serial"} & set(given.parts):
        with tempfile.TemporaryDirectory() as folder:
            rows += tag_rows(Path(folder), sizes, given.parts, options)
    for size in sizes if "profile" in given.parts else ():
        with tempfile.TemporaryDirectory() as folder:
            rows.append(profiled(Path(folder), size, options))
    print_table(rows)


if __name__ == "__main__":
    main()
