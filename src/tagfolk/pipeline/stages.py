"""A stage tests one job, trains it, and applies it to the community."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from tagfolk.community import Community
from tagfolk.errors import NotEnoughDataError, UnusedSettingError

log = logging.getLogger("tagfolk")

Tables = dict[str, pl.DataFrame]

# A tag that is missing from a post is reported when it is more likely right than wrong.
MISSING_TAG_SCORE = 0.5


@dataclass
class Stage:
    """`summary` is the job's entry in summary.json. Its predictions are `tables[job]`."""

    summary: dict[str, Any]
    model: Any = None
    tables: Tables = field(default_factory=dict)

    def add(self, name: str, find: Callable[..., pl.DataFrame], *given: Any, **named: Any) -> None:
        """Add a finding, if the data allows it. Trends need dates, say, though tags do not."""
        with suppress(NotEnoughDataError):
            self.tables[name] = find(*given, **named)


def run_stage(model: Any, community: Community, earlier: Tables) -> Stage:
    """Run an unfitted model's job. One that the data does not allow is skipped, with the reason."""
    try:
        return _tested_and_run(model, community, earlier)
    except UnusedSettingError as error:
        log.info("%s does not apply to %s on this data.", error.setting.capitalize(), model.job)
        return run_stage(model.set_params(**{error.setting: None}), community, earlier)


def _tested_and_run(model: Any, community: Community, earlier: Tables) -> Stage:
    try:
        summary = model.evaluate(community).to_dict()
    except NotEnoughDataError as error:
        summary = {"untested": str(error)}
    # Where there are no tags, interests are drawn from the keyphrases already found. Their test
    # above cannot use these, as the extractor has seen the whole history.
    given = {"phrases": earlier.get("keyphrases")} if model.job == "interests" else {}
    try:
        stage = Stage({"status": "done", **summary}, model)
        _RUN[model.job](stage, community, **given)
    except NotEnoughDataError as error:
        return Stage({"status": "skipped", "reason": str(error)})
    return stage


def missing_tags(
    community: Community, suggested: pl.DataFrame, synonyms: pl.DataFrame | None = None
) -> pl.DataFrame:
    """A row for each likely tag that a thread lacks under any name, likeliest first."""
    usual = {} if synonyms is None else dict(synonyms["synonym", "tag"].iter_rows())
    present = pl.col("tags").list.eval(pl.element().replace(usual))
    return (
        community.post_columns(["id", "parent", "title", "tags"])
        .with_columns(tag=suggested["tags"], score=suggested["scores"])
        .filter(pl.col("parent").is_null(), pl.col("tag").list.len() > 0)
        .explode("tag", "score")
        .filter(pl.col("score") >= MISSING_TAG_SCORE, ~pl.col("tag").replace(usual).is_in(present))
        .sort("score", descending=True, maintain_order=True)
        .drop("parent")
    )


def _run_tags(stage: Stage, community: Community) -> None:
    from tagfolk.tags import synonyms, upkeep

    suggested = stage.model.fit_predict(community)
    stage.tables = {"tags": suggested}
    stage.add("synonyms", synonyms.likely_synonyms, community)
    stage.add("missing_tags", missing_tags, community, suggested, stage.tables.get("synonyms"))
    stage.add("coverage", upkeep.coverage_curve, community)
    stage.add("tag_trends", upkeep.tag_trends, community)
    # A row for every tag would swamp summary.json.
    if per_tag := stage.summary.get("tables", {}).pop("per_tag", None):
        stage.tables["per_tag"] = pl.DataFrame(per_tag)


def _run_keyphrases(stage: Stage, community: Community) -> None:
    from tagfolk.keyphrases import rising_phrases, tag_candidates

    phrases = stage.model.fit(community).predict(community)
    stage.tables = {"keyphrases": phrases}
    stage.add("rising_phrases", rising_phrases, community, phrases)
    stage.add("tag_candidates", tag_candidates, community, phrases)


def _run_interests(stage: Stage, community: Community, phrases: pl.DataFrame | None) -> None:
    stage.model.fit(community, phrases=phrases)
    _keep_explained(stage, "interest_reasons", community, phrases=phrases)
    stage.summary["source"] = stage.model.card_["data"]["source"]
    stage.add("topics", stage.model.member_topics, community, phrases=phrases)


def _run_growth(stage: Stage, community: Community) -> None:
    stage.model.fit(community)
    _keep_explained(stage, "growth_reasons", community)
    outlook = stage.model.outlook(community)
    stage.summary |= {"horizon": stage.model.horizon_, "outlook": outlook.total}
    stage.tables |= {name: getattr(outlook, name) for name in ("rising", "at_risk", "newcomers")}


def _keep_explained(stage: Stage, reasons: str, community: Community, **given: Any) -> None:
    rows = stage.model.predict(community, explain=True, **given)
    stage.tables |= {stage.model.job: rows.drop("reasons"), reasons: rows["user", "reasons"]}


_RUN: dict[str, Callable[..., None]] = {
    "tags": _run_tags,
    "keyphrases": _run_keyphrases,
    "interests": _run_interests,
    "growth": _run_growth,
}
