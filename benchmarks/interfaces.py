"""Every feature through every interface: python benchmarks/interfaces.py [start] [small] [large]

The library is warm, and goes from a community in memory to results in memory. The command also
starts, reads the source and writes its result. HTTP is a running server on loopback.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import polars as pl
from common import DATA, median_seconds, print_table
from service_load import Request, fetch, form_request, json_request, tagfolk_server

import tagfolk
from tagfolk.jobs import BUILTIN_KEYPHRASES, JOBS, estimator_class

SMALL = DATA / "dumps" / "chess.meta.stackexchange.com.7z"
LARGE_POSTS, LARGE_TAGS = 40_000, 500
POSTS_A_REQUEST = 1000
POST = {"title": "How is a stalemate scored?", "body": "My king has no legal move."}


def command(*arguments):
    """A call that runs the command in a fresh process."""
    words = [sys.executable, "-m", "tagfolk", *map(str, arguments)]
    return partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL)


def timed(feature, repeats=0, **calls):
    """A row of seconds. Without `repeats`, each call runs once."""
    print(feature, file=sys.stderr)
    times = {name: median_seconds(call, repeats)[0] for name, call in calls.items()}
    return {"Feature": feature, **dict.fromkeys(("Library", "Command", "HTTP"), ""), **times}


def start(scratch):
    folder, post = scratch / "profile", scratch / "post.csv"
    pl.DataFrame([{**POST, "author": "1", "created": "2020-01-01"}]).write_csv(post)
    models = {job: folder / "models" / f"{job}.tagfolk" for job in JOBS}
    models[BUILTIN_KEYPHRASES] = BUILTIN_KEYPHRASES
    profile = command("profile", SMALL, "-qo", folder)
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(scratch / "kernels")):
        first, second = (median_seconds(profile, 0)[0] for _ in range(2))
        rows = [("compiling on the first `profile`", first - second, 30)]
        rows.append(("`--help`", median_seconds(command("--help"))[0], 0.3))
        for name, model in models.items():
            seconds, _ = median_seconds(command("predict", model, post, "-q"))
            rows.append((f"`predict` one post, {name}", seconds, 1.5))
    print_table([dict(zip(("Cold start", "Seconds", "Limit"), row, strict=True)) for row in rows])


def small(scratch):
    compare(SMALL, scratch)


def large(scratch):
    """The forum has no tags, so the commonest long words of its titles stand in for them."""
    posts = pl.read_parquet(DATA / "communities" / "slicer" / "posts.parquet")
    words = pl.col("title").str.to_lowercase().str.extract_all("[a-z]{6,}")
    posts = posts.sort("created", "id").tail(LARGE_POSTS).with_columns(tags=words)
    counts = posts["tags"].explode().drop_nulls().value_counts().sort("count", "tags")
    is_common = pl.element().is_in(counts["tags"].tail(LARGE_TAGS).to_list())
    tags = pl.col("tags").list.filter(is_common).list.head(5).list.join(",")
    posts.with_columns(tags).write_csv(scratch / "slicer.csv")
    compare(scratch / "slicer.csv", scratch)


def compare(source, scratch):
    warm_up(scratch / "warm")
    community, folder = tagfolk.read(source), scratch / "profile"
    rows = [
        timed(
            "read, import",
            Library=partial(tagfolk.read, source),
            Command=command("import", source, "-qo", scratch / "imported"),
        ),
        timed(
            "profile",
            Library=lambda: tagfolk.profile(community).save(scratch / "from-library"),
            Command=command("profile", source, "-qo", folder),
        ),
    ]
    with tagfolk_server(folder) as (port, _):
        for job in JOBS:
            rows += job_rows(job, source, port, scratch)
        rows += other_rows(source, community, scratch)
        rows += single_calls(folder, port)
    print(f"Seconds on {source.name}: {community.post_count:,} posts.\n")
    print_table(rows)


def warm_up(folder):
    """Load every kernel and library, so that no row pays for that."""
    community = tagfolk.read(SMALL)
    profile = tagfolk.profile(community)
    profile.save(folder)
    for model in [*profile.models.values(), tagfolk.KeyphraseExtractor()]:
        model.predict(community, explain=True)
    profile.models["tags"].partial_fit([{**POST, "tags": ["rules"]}])


def job_rows(job, source, port, scratch):
    """Each call gets a newly read community, as jobs remember their work on one."""
    model, file = estimator_class(job)(), scratch / f"{job}.tagfolk"
    yield timed(
        f"{job}: evaluate",
        Library=partial(model.unfitted().evaluate, tagfolk.read(source)),
        Command=command("evaluate", job, source, "-q"),
    )
    yield timed(
        f"{job}: train",
        Library=partial(model.fit, tagfolk.read(source)),
        Command=command("train", job, source, "-qo", file),
    )
    for flags in ([], ["--explain"]):
        community = tagfolk.read(source)
        calls = {
            "Library": partial(model.predict, community, explain=bool(flags)),
            "Command": command("predict", file, source, *flags, "-qo", scratch / "out.parquet"),
        }
        if job in ("tags", "keyphrases"):
            requests = post_requests(f"/api/{job}", community, explain=bool(flags))
            calls["HTTP"] = partial(fetch_all, port, requests)
        yield timed(" ".join([f"{job}: predict", *flags]), **calls)


def post_requests(path, community, **options):
    posts = community.posts.select(pl.col("title", "body").fill_null(""), "author")
    batches = posts.iter_slices(POSTS_A_REQUEST)
    return [json_request(path, {"posts": batch.to_dicts(), **options}) for batch in batches]


def fetch_all(port, requests):
    return [fetch(port, request) for request in requests]


def other_rows(source, community, scratch):
    yield timed(
        "unfitted keyphrases",
        Library=partial(tagfolk.KeyphraseExtractor().predict, tagfolk.read(source)),
        Command=command("predict", BUILTIN_KEYPHRASES, source, "-qo", scratch / "out.parquet"),
    )
    model, lessons = scratch / "tags.tagfolk", scratch / "lessons.parquet"
    tagged = community.posts.filter(pl.col("tags").list.len() > 0)
    tagged.tail(100).with_columns(title="Again: " + pl.col("title")).write_parquet(lessons)
    yield timed(
        "learn 100 posts",
        Library=partial(tagfolk.load(model).partial_fit, tagfolk.read(lessons)),
        Command=command("learn", model, lessons, "-q"),
    )


def single_calls(folder, port):
    """Medians of five. Feedback comes last, as the server then learns in the background."""
    profile = tagfolk.Profile.open(folder)
    user, tag = profile.findings["leaders"]["user", "tag"].row(0)

    def asking(request):
        return partial(fetch, port, request)

    call = partial(timed, repeats=5)
    for job in ("tags", "keyphrases"):
        yield call(
            f"{job} of one post",
            Library=partial(profile.models[job].predict, [POST]),
            HTTP=asking(json_request(f"/api/{job}", {"posts": [POST]})),
        )
    suggest = form_request("/v1/projects/tags/suggest", text=" ".join(POST.values()))
    yield call("Annif's suggest", HTTP=asking(suggest))
    yield call(
        "a member",
        Library=partial(profile.members.filter, user=user),
        HTTP=asking(Request(f"/api/members/{user}")),
    )
    yield call(
        "experts",
        Library=partial(profile.experts, tag),
        Command=command("experts", folder, "--tag", tag),
        HTTP=asking(Request(f"/api/experts?tag={tag}")),
    )
    yield call("feedback", HTTP=asking(json_request("/api/feedback", {**POST, "tags": [tag]})))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, small, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; or all")
    # As after `pip install`, commands find their imports compiled.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
