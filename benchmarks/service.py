"""The server on loopback: speed beside Annif and the library, a soak with a kill, page times.

python benchmarks/service.py [speed] [soak] [pages] [--seconds S] [--soak-seconds S] [--profile DIR]
"""

import argparse
import random
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl
from common import DATA, THREADS, median_seconds, print_table
from service_annif import Annif, suggest_request
from service_load import Request, fetch, form_request, json_request, load, tagfolk_server

import tagfolk
from tagfolk.community import CONTRIBUTIONS

TEXT = ["title", "body"]
FEEDBACK_SHARE = 0.02
DOWNLOADS = ("decisions.csv", "feedback.jsonl", "members.csv", "members.xlsx")


def speed(options, scratch):
    table = pl.read_parquet(DATA / "tags" / "so_2008.parquet")
    train = table.filter(split="train").select(*TEXT, "tags")
    posts = table.filter(split="test").select(TEXT).to_dicts()
    tagger = tagfolk.Tagger(n_jobs=THREADS).fit(train)
    tagger.save(scratch / "tags.tagfolk")
    ours = [json_request("/api/tags", {"posts": [post]}) for post in posts]
    theirs = [suggest_request(post) for post in posts]
    with tagfolk_server(scratch / "tags.tagfolk") as (port, _):
        rows = [
            one_post("tagfolk /api/tags", port, ours, options.seconds),
            one_post("tagfolk /v1 suggest", port, theirs, options.seconds),
        ]
        batches = [batch(tagger, port, posts[:size]) for size in (32, 250, 1000)]
    annif = Annif(train.to_dicts(), scratch / "annif")
    for workers in (1, THREADS):
        with annif.server(workers) as (port, _):
            rows.append(one_post(f"Annif, {workers} process(es)", port, theirs, options.seconds))
    best_peer = max(row["requests/s, 8 clients"] for row in rows[2:])
    print("One post a request. Targets: p95 of 10 ms, and 2 times Annif.\n")
    print_table([{**row, "× Annif": row["requests/s, 8 clients"] / best_peer} for row in rows])
    print("Batches. Target: half the library's rate.\n")
    print_table(batches)


def one_post(name, port, requests, seconds):
    load(port, requests, 8, seconds / 2)
    alone = load(port, requests, 1, seconds)
    start = time.perf_counter()
    together = load(port, requests, 8, seconds)
    rate = len(together) / (time.perf_counter() - start)
    if statuses := {reply.status for reply in alone + together} - {200}:
        raise RuntimeError(f"{name} answered with {statuses}")
    median, p95 = np.percentile([1000 * reply.seconds for reply in alone], [50, 95])
    return {"server": name, "p50 ms": median, "p95 ms": p95, "requests/s, 8 clients": round(rate)}


def batch(tagger, port, posts):
    table, request = pl.DataFrame(posts), json_request("/api/tags", {"posts": posts})
    library, _ = median_seconds(lambda: tagger.predict(table))
    served, _ = median_seconds(lambda: fetch(port, request))
    return {
        "posts": len(posts),
        "library posts/s": round(len(posts) / library),
        "HTTP posts/s": round(len(posts) / served),
        "share": library / served,
    }


def soak(options, scratch):
    """The clients run for the whole time, and are still running when the server is killed."""
    folder = profile_of("travel_early", scratch)
    requests, marks = soak_requests(folder)
    with tagfolk_server(folder) as (port, process), ThreadPoolExecutor(1) as pool:
        running = pool.submit(load, port, requests, 32, options.soak_seconds + 10)
        memory = []
        for _ in range(6):
            time.sleep(options.soak_seconds / 6)
            memory.append(process.memory_info().rss >> 20)
        failed_early = running.done()
        process.kill()
        replies = running.result()
    with tagfolk_server(folder) as (port, _):
        exported = pl.read_csv(fetch(port, Request("/export/decisions.csv")), infer_schema=False)
    stored = set(exported.select("post", "tag").iter_rows())
    written = {marks[r.request] for r in replies if r.request in marks and 200 <= r.status < 300}
    print("32 clients with feedback, then a kill. Targets: no 5xx, flat memory, nothing lost.\n")
    row = {
        "requests": len(replies),
        "5xx": sum(reply.status >= 500 for reply in replies),
        "4xx": sum(400 <= reply.status < 500 for reply in replies),
        "ran until the kill": not failed_early,
        "p95 ms": 1000 * np.percentile([reply.seconds for reply in replies], 95),
        "MiB after each sixth": " ".join(map(str, memory)),
        "acknowledged": len(written),
        "lost": len(written - stored),
    }
    print_table([row])


def soak_requests(folder):
    """Predictions mixed with writes, and for each write the (post, tag) that it must leave."""
    profile, chance = tagfolk.Profile.open(folder), random.Random(0)
    posts = profile.community.posts.filter(pl.col("tags").list.len() > 0).to_dicts()
    reads = [
        json_request(path, {"posts": [{name: post[name] for name in TEXT}]})
        for post in posts
        for path in ["/api/tags"] * 9 + ["/api/keyphrases"]
    ]
    undecided = profile.findings["missing_tags"].select("id", "tag").rows()
    requests, marks = chance.choices(reads, k=200_000), {}
    for place in chance.sample(range(len(requests)), int(FEEDBACK_SHARE * len(requests))):
        if undecided and place % 4 == 0:
            post, tag = mark = undecided.pop()
            request = form_request(
                "/review", source="profile", post=post, tag=tag, decision="accept"
            )
        else:
            post = chance.choice(posts)
            lesson = {
                "id": f"new {place}",
                "title": f"{post['title']} {place}",
                "body": post["body"],
            }
            request = json_request("/api/feedback", {**lesson, "tags": post["tags"]})
            mark = lesson["id"], post["tags"][0]
        requests[place], marks[request] = request, mark
    return requests, marks


def pages(options, scratch):
    """Travel has no tags, so its first months, which do, are timed beside it."""
    folders = options.profile or [profile_of(name, scratch) for name in ("travel", "travel_early")]
    rows = {}
    for folder in folders:
        for name, figure in page_figures(folder).items():
            rows.setdefault(name, {"": name})[folder.name] = figure
    print("The slowest of five requests, the first included, in ms.")
    print("Targets: 200, and 300 on a million posts. A download's is its only request.\n")
    print_table(list(rows.values()))


def page_figures(folder):
    requests, start = page_requests(folder), time.perf_counter()
    with tagfolk_server(folder) as (port, process):
        figures = {"Start-up, s": f"{time.perf_counter() - start:.1f}"}

        def milliseconds(request):
            return round(1000 * median_seconds(lambda: fetch(port, request), 0)[0])

        for name, request in requests.items():
            figures[name] = max(milliseconds(request) for _ in range(5))
        figures["Memory after the pages, MiB"] = process.memory_info().rss >> 20
        for name in DOWNLOADS:
            figures[f"Download {name}"] = milliseconds(Request(f"/export/{name}"))
        figures["Peak memory, MiB"] = peak_mebibytes(process)
    return figures


def peak_mebibytes(process):
    """Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) >> 10


def page_requests(folder):
    """Every page and call that only reads, on the member and the tag that take longest."""
    events, posts = (
        pl.scan_parquet(folder / "community" / f"{n}.parquet") for n in ("events", "posts")
    )
    member = commonest(events.filter(pl.col("kind").is_in(CONTRIBUTIONS)), pl.col("user"))
    tag = commonest(posts, pl.col("tags").explode())
    interest = commonest(pl.scan_parquet(folder / "members.parquet"), pl.col("interests").explode())
    paths = {
        "Try it, empty": "/",
        "Members": "/members",
        "Members, last page by name": "/members?sort=key&page=1000000",
        "Members, searched": "/members?q=1&sort=-latest",
        "Members, by outlook": "/members?outlook=quiet&sort=-expected&page=3",
        "Members, by interest": interest and f"/members?interest={interest}",
        "Most active member": member and f"/members/{member}",
        "Tags": "/tags",
        "Tags, searched and sorted": "/tags?q=a&sort=-f1",
        "Commonest tag": tag and f"/tags/{tag}",
        "Review": "/review",
        "Review, later page": "/review?start=40",
        "Review of a tag": tag and f"/review?tag={tag}",
        "API": "/docs",
        "/api/members": member and f"/api/members/{member}?explain=true",
        "/api/experts": tag and f"/api/experts?tag={tag}&top=100",
        **{path: path for path in ("/openapi.json", "/healthz", "/v1/projects", "/v1/vocabs")},
    }
    requests = {name: Request(path) for name, path in paths.items() if path}
    draft = posts.select(pl.col(TEXT).first().fill_null("").str.head(5000)).collect()
    return {"Try it": form_request("/", **draft.row(0, named=True)), **requests}


def commonest(table, values):
    """Quoted for an address, and empty if there is none."""
    found = table.select(values.drop_nulls().mode().min()).collect().item()
    return quote(found or "", safe="")


@cache
def profile_of(name, scratch):
    community = tagfolk.read(DATA / "communities" / name)
    tagfolk.profile(community, n_jobs=THREADS).save(scratch / name)
    return scratch / name


def main():
    parts = {part.__name__: part for part in (speed, pages, soak)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--seconds", type=float, default=4, help="of each speed measurement")
    parser.add_argument("--soak-seconds", type=float, default=60)
    parser.add_argument("--profile", type=Path, action="append", help="time this one's pages")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts or parts:
            parts[name](options, Path(scratch))


if __name__ == "__main__":
    main()
