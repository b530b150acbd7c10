"""Run the four stages in turn, and gather their results into a profile."""

from collections.abc import Iterable
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl

from tagfolk import __version__
from tagfolk.community import TEXTS, Community, conform
from tagfolk.errors import NotEnoughDataError, UsageError
from tagfolk.jobs import JOBS, estimator_class
from tagfolk.parallel import thread_limit
from tagfolk.pipeline.checkpoints import Checkpoints
from tagfolk.pipeline.result import Profile
from tagfolk.pipeline.stages import Tables, run_stage
from tagfolk.progress import track
from tagfolk.sources import as_community

_SCORES = pl.List(pl.Float64)
_GROWTH_COLUMNS = ("p_active", "expected", "low", "high", "forecast", "growth")

LEADING_TOPICS = 12
LEADERS_PER_TOPIC = 5


def profile(
    data: Any,
    *,
    as_of: str | date | datetime | None = None,
    exclude_users: Iterable[str] = (),
    title: str = "Community profile",
    checkpoints: str | Path | None = None,
    **settings: Any,
) -> Profile:
    """Test, train and apply every job that the data allows, and skip the rest.

    Each of `settings`, such as `horizon`, `encoder` or `n_jobs`, goes to the estimators that have
    it. Finished stages are kept in the folder `checkpoints`, if given, and reused from there.
    `exclude_users` are left out of the data, and of the feedback when the profile is served.
    """
    models = _estimators(settings)
    with thread_limit(settings.get("n_jobs")):
        community = as_community(data)
        community = community.before(as_of) if as_of else community
        community = community.without_members(exclude_users)
        run = Checkpoints(Path(checkpoints), community).run_stage if checkpoints else run_stage
        stages = {}
        tables: Tables = {}
        for model in track(models, "Profiling", len(models)):
            stages[model.job] = run(model, community, tables)
            tables |= stages[model.job].tables
        if not tables:
            reasons = ". ".join(
                f"{job}: {stage.summary['reason']}" for job, stage in stages.items()
            )
            raise NotEnoughDataError(f"no job can run on this data. {reasons}")

        result = Profile(
            community,
            _post_rows(community, tables),
            _member_rows(community, tables),
            _summary(community, title, {job: stage.summary for job, stage in stages.items()}),
            {job: stage.model for job, stage in stages.items() if stage.model is not None},
            {name: table for name, table in tables.items() if name not in JOBS},
        )
        if "topics" in tables and (leaders := _leaders(result)):
            result.findings["leaders"] = pl.concat(leaders)
        return result


def _estimators(settings: dict[str, Any]) -> list[Any]:
    models = [estimator_class(job)() for job in JOBS]
    known = {name for model in models for name in model.get_params()}
    if unknown := settings.keys() - known:
        raise UsageError(f"no job has a setting {min(unknown)!r}; use {', '.join(sorted(known))}")
    return [
        model.set_params(**{name: settings[name] for name in settings.keys() & model.get_params()})
        for model in models
    ]


def _post_rows(community: Community, tables: Tables) -> pl.DataFrame:
    rows = community.outline.select("id")
    rows = _with_lists(rows, tables.get("tags"), "suggested_tags", "tag_scores")
    return _with_lists(rows, tables.get("keyphrases"), "keyphrases", "keyphrase_scores")


def _member_rows(community: Community, tables: Tables) -> pl.DataFrame:
    rows = community.members.to_frame()
    growth = conform(tables.get("growth", rows), pl.Schema(dict.fromkeys(_GROWTH_COLUMNS, float)))
    return _with_lists(rows, tables.get("interests"), "interests", "interest_scores").hstack(growth)


def _with_lists(
    rows: pl.DataFrame, predicted: pl.DataFrame | None, items: str, scores: str
) -> pl.DataFrame:
    """`rows` with a job's lists and their scores, which are empty if the job was skipped."""
    lists: list[Any] = (
        [pl.lit([])] * 2 if predicted is None else [predicted[:, 1], predicted["scores"]]
    )
    return rows.with_columns(
        lists[0].cast(TEXTS).alias(items), lists[1].cast(_SCORES).alias(scores)
    )


def _summary(community: Community, title: str, jobs: dict[str, dict[str, Any]]) -> dict[str, Any]:
    outline = community.outline
    return {
        "tagfolk": __version__,
        "title": title,
        "as_of": community.as_of and community.as_of.isoformat(),
        "now": community.now and community.now.isoformat(),
        "counts": {
            "posts": community.post_count,
            "threads": outline["parent"].null_count(),
            "events": community.events.height,
            "members": len(community.members),
            "tags": outline["tags"].explode().drop_nulls().n_unique(),
        },
        "horizon": jobs["growth"].get("horizon"),
        "outlook": jobs["growth"].get("outlook"),
        "jobs": jobs,
        "excluded": sorted(community.excluded),
    }


def _leaders(result: Profile) -> list[pl.DataFrame]:
    """The experts on each of the commonest tags, or keyphrases where there are no tags."""
    counts = _thread_topics(result).value_counts()
    commonest = counts.sort("count", "topic", descending=[True, False])["topic"]
    commonest = commonest.filter(commonest.str.to_lowercase().is_first_distinct())
    # Where anyone has answered on a topic, being merely active is not enough to lead it.
    proven = (pl.col("answers") > 0) | (pl.col("answers").sum() == 0)
    return [
        result.experts([topic], top=10 * LEADERS_PER_TOPIC)
        .filter(proven)
        .head(LEADERS_PER_TOPIC)
        .select(pl.lit(topic).alias("tag"), pl.all())
        for topic in commonest.head(LEADING_TOPICS)
        if result.knows(topic)
    ]


def _thread_topics(result: Profile) -> pl.Series:
    """A `topic` for each use. Replies' phrases are often asides, and bodies' a form's headings."""
    posts = result.community.post_columns(["parent", "title", "tags"])
    tagged = result.summary["counts"]["tags"] > 0
    uses = posts.with_columns(topic=posts["tags"] if tagged else result.posts["keyphrases"])
    uses = uses.filter(pl.col("parent").is_null()).explode("topic").drop_nulls("topic")
    title, topic = (pl.col(name).str.to_lowercase() for name in ("title", "topic"))
    in_title = title.str.contains(topic, literal=True) | (title.fill_null("") == "")
    return (uses if tagged else uses.filter(in_title))["topic"]
