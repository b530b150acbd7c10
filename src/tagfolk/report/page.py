"""The report: one HTML file that works offline, and whose size does not grow with the data."""

from typing import TYPE_CHECKING, Any

import polars as pl
from markupsafe import Markup

from tagfolk.report.activity import History
from tagfolk.report.look import environment, stylesheet

if TYPE_CHECKING:
    from tagfolk.pipeline import Profile

Row = dict[str, Any]

MOST_ROWS = 20
MOST_POSTS = 50
LONGEST_TEXT = 240
LONGEST_LIST = 6


def render(profile: "Profile") -> str:
    found, growth = profile.findings, profile.models.get("growth")
    history = History.of(profile.community, growth and growth.count)
    trends = found.get("tag_trends", pl.DataFrame(schema={"strength": float}))
    template = environment().get_template("report.html")
    return template.render(
        style=Markup(stylesheet() + stylesheet("report.css")),
        summary=profile.summary,
        history=history,
        weighted=bool(growth and growth.count),
        **{name: _members(profile, name, history) for name in ("at_risk", "rising", "newcomers")},
        **{name: _rows(found.get(name)) for name in ("rising_phrases", "tag_candidates")},
        synonyms=_rows(found.get("synonyms")),
        coverage=found.get("coverage"),
        rising_tags=_rows(trends.filter(pl.col("strength") > 0).sort("strength", descending=True)),
        falling_tags=_rows(trends.filter(pl.col("strength") < 0).sort("strength")),
        leaders=_leaders(found.get("leaders")),
        interests=_commonest_interests(profile.members),
        **_missing_tags(found.get("missing_tags")),
    )


def _rows(table: pl.DataFrame | None, most: int = MOST_ROWS) -> list[Row]:
    """The first rows, with long texts and lists cut short."""
    if table is None:
        return []
    rows = table.head(most).iter_rows(named=True)
    return [{name: _clipped(value) for name, value in row.items()} for row in rows]


def _clipped(value: Any) -> Any:
    if isinstance(value, list):
        return [_clipped(item) for item in value[:LONGEST_LIST]]
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        return value[:LONGEST_TEXT] + "…"
    return value


def _addressed(members: pl.DataFrame) -> pl.DataFrame:
    """A bare number would not read as a person."""
    return members.with_columns(pl.col("name").str.replace(r"^\d+$", "Member $0"))


def _members(profile: "Profile", finding: str, history: History | None) -> list[Row]:
    if finding not in profile.findings:
        return []
    members = profile.with_names(profile.findings[finding].head(MOST_ROWS)).join(
        profile.members["user", "interests"], on="user", how="left", maintain_order="left"
    )
    traces = history.traces(members["user"], profile.summary["horizon"]) if history else {}
    return [
        {**row, "trace": traces.get(user)}
        for user, row in zip(members["user"], _rows(_addressed(members)), strict=True)
    ]


def _leaders(leaders: pl.DataFrame | None) -> list[list[Row]]:
    tables = [] if leaders is None else leaders.partition_by("tag", maintain_order=True)
    return [_rows(_addressed(table)) for table in tables]


def _commonest_interests(members: pl.DataFrame) -> list[tuple[str, int]]:
    """Each member counts as far as the interest is likely, so that mere guesses add little."""
    rows = members["interests", "interest_scores"].explode("interests", "interest_scores")
    totals = rows.drop_nulls().group_by("interests").sum()
    totals = totals.sort("interest_scores", "interests", descending=[True, False]).head(10)
    return [(_clipped(interest), round(total)) for interest, total in totals.iter_rows()]


def _missing_tags(missing: pl.DataFrame | None) -> dict[str, Any]:
    if missing is None:
        return {"missing": [], "missing_count": 0}
    posts = missing.unique("id", keep="first", maintain_order=True)
    return {"missing": _rows(posts, MOST_POSTS), "missing_count": posts.height}
