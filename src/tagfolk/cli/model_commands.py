"""Commands on one job's model."""

import logging
import sys
from collections.abc import Iterable
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from tagfolk.cli.options import (
    Encoding,
    Exclude,
    Explain,
    Reading,
    Settings,
    Sources,
    Table,
    Top,
    applicable,
)
from tagfolk.cli.outputs import check_file
from tagfolk.cli.results import check_table_file, deliver, show_evaluation, show_json, show_table
from tagfolk.cli.session import Common
from tagfolk.cli.terminal import doing
from tagfolk.errors import InputError, UsageError
from tagfolk.jobs import BUILTIN_KEYPHRASES, JOBS, JOBS_ON_POSTS, load

if TYPE_CHECKING:
    import polars as pl

    from tagfolk.community import Community

log = logging.getLogger("tagfolk")

Job = Annotated[
    str, Argument(metavar="JOB", help=f"{', '.join(JOBS)}.", autocompletion=lambda: list(JOBS))
]
Submission = Literal["kaggle", "smp"]

_SUBMITTED_JOBS = {"kaggle": ["tags"], "smp": ["keyphrases", "interests", "growth"]}


def train(
    job: Job,
    sources: Sources,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    settings: Settings,
    reading: Reading,
    common: Common,
) -> None:
    """Train a model for one job."""
    check_file(output, [*sources, *settings.files()])
    model = settings.estimator(job, common)
    community = reading.read(sources)
    with doing("Training"):
        model.fit(community).save(output)
    log.info("Wrote %s", output)


def predict(
    model: Annotated[str, Argument(metavar="MODEL", help=f"A file, or {BUILTIN_KEYPHRASES}.")],
    sources: Sources,
    reading: Reading,
    output: Table = None,
    top: Top = None,
    explain: Explain = False,
    since: Annotated[
        str | None, Option(metavar="DATE", help="Tags, keyphrases: only posts from this date on.")
    ] = None,
    min_precision: Annotated[
        float | None,
        Option(min=0, max=1, metavar="P", help="Tags: only those scored P or more."),
    ] = None,
    exclude: Exclude = None,
    format: Annotated[
        Submission | None, Option(help="Write -o as a Kaggle or SMP Cup submission.")
    ] = None,
) -> None:
    """Apply a model to posts or members."""
    if format is None:
        check_table_file(output, [model, *sources])
    elif output is None or explain:
        raise UsageError(f"--format {format} needs -o FILE, and has no place for --explain")
    else:
        check_file(output, [model, *sources])
    estimator = _load(model, exclude)
    job = estimator.job
    if format and job not in _SUBMITTED_JOBS[format]:
        raise UsageError(
            f"--format {format} is for {', '.join(_SUBMITTED_JOBS[format])}, not {job}"
        )
    known = signature(estimator.predict).parameters.keys() - ({"top"} if job == "growth" else set())
    options = applicable({"top": top, "min_precision": min_precision}, known, job)
    applicable({"since": since}, ["since"] if job in JOBS_ON_POSTS else [], job)
    community = reading.read(sources)
    if since is not None:
        community = _posts_since(community, since)
    batches = estimator.predict_batches(community, explain=explain, **options)
    if format and output:
        _submit(batches, job, output)
    else:
        deliver(batches, output)


def evaluate(
    job: Job,
    sources: Sources,
    settings: Settings,
    reading: Reading,
    common: Common,
    test: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="Score on this, not on a held-out part.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Score a job on data it has not seen, beside a baseline."""
    model = settings.estimator(job, common)
    community, unseen = reading.read(sources), reading.read(test) if test else None
    with doing("Evaluating"):
        result = model.evaluate(community, unseen)
    if json:
        show_json(result.to_dict())
    else:
        show_evaluation(result)


def learn(
    model: Annotated[Path, Argument(metavar="MODEL", help="A tag model, which is rewritten.")],
    sources: Sources,
    reading: Reading,
) -> None:
    """Add newly tagged posts to a tag model."""
    tagger = load(model)
    if tagger.job != "tags":
        raise UsageError(f"{model}: only a tag model can learn more; train {tagger.job} again")
    before = len(tagger.tags_)
    tagger.partial_fit(reading.read(sources)).save(model)
    log.info("Rewrote %s: %d tags, %d new", model, len(tagger.tags_), len(tagger.tags_) - before)


def keyphrases(
    file: Annotated[str, Argument(metavar="FILE|-", help="Plain text, Markdown or HTML.")] = "-",
    top: Top = None,
    explain: Explain = False,
    exclude: Exclude = None,
    encoding: Encoding = None,
    output: Table = None,
) -> None:
    """Find the keyphrases of one text, with no training."""
    import polars as pl

    from tagfolk.community import Community
    from tagfolk.sources import read_text

    check_table_file(output, [file])
    if file == "-" and sys.stdin.isatty():
        log.info("Type or paste the text, then press Ctrl-D.")
    text = Community(pl.DataFrame({"body": [read_text(file, encoding)]}))
    found = _load(BUILTIN_KEYPHRASES, exclude).predict(text, top=top, explain=explain)
    if output or not sys.stdout.isatty():
        deliver([found], output)
    else:
        lists = found.drop("id", "offsets", strict=False)
        show_table(lists.explode(lists.columns).drop_nulls().to_dicts())


def _load(model: str, exclude: list[str] | None) -> Any:
    estimator = load(model)
    if applicable({"exclude": exclude}, estimator.get_params(), estimator.job):
        stored = [estimator.exclude] if isinstance(estimator.exclude, str) else estimator.exclude
        estimator.set_params(exclude=[*(stored or ()), *(exclude or ())])
    return estimator


def _posts_since(community: "Community", date: str) -> "Community":
    from tagfolk.community import as_moment

    start, created = as_moment(date), community.outline["created"]
    if created.null_count() == len(created):
        raise InputError("--since: no post has a date; name the column with --column created=NAME")
    if created.has_nulls():
        log.warning("--since: left out posts without a date: %d", created.null_count())
    return community.with_posts((created >= start).fill_null(False).to_numpy())


def _submit(batches: "Iterable[pl.DataFrame]", job: str, output: Path) -> None:
    import polars as pl

    from tagfolk.storage.submissions import write_kaggle_submission, write_smp_submission

    if job == "tags":
        write_kaggle_submission(batches, output)
    else:
        task: dict[str, Any] = {job: pl.concat(batches)}
        write_smp_submission(output, **task)
    log.info("Wrote %s", output)
