"""A site's points, rebuilt from dated events by rules that are data."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tagfolk.errors import InputError, UsageError

_SHIPPED = Path(__file__).parent / "rules"
_CONDITIONS = {
    None: pl.lit(True),
    "answer": pl.col("on_answer"),
    "original": ~pl.col("repost"),
    "repost": pl.col("repost"),
}


@dataclass
class Rule:
    """Each event of `kind` gives `points` to its `user` or to the `other` member."""

    kind: str
    to: str
    points: float
    on: str | None = None
    times_value: bool = False
    own_posts: bool = False
    capped: bool = False

    def __post_init__(self) -> None:
        if self.to not in ("user", "other"):
            raise ValueError(f'"to" is "user" or "other", not {self.to!r}')
        if self.on not in _CONDITIONS:
            raise ValueError(f'"on" is "answer", "original" or "repost", not {self.on!r}')
        if not isinstance(self.kind, str) or not math.isfinite(self.points):
            raise ValueError('"kind" is a name and "points" a finite number')


@dataclass
class PointRules:
    """What the `capped` rules give one member in one day stops at `daily_cap`."""

    rules: list[Rule]
    daily_cap: float | None = None

    def awards(self, events: pl.DataFrame) -> pl.DataFrame:
        """The `member`, `day` and `weight` of each award, from the events of a `History`."""
        awards = pl.concat([_awards_by(rule, events.lazy()) for rule in self.rules])
        capped = (
            awards.filter("capped")
            .group_by("member", date=pl.col("day").floor(), maintain_order=True)
            .agg(pl.col("day").max(), pl.col("weight").sum().clip(None, self.daily_cap or math.inf))
        )
        free = awards.filter(~pl.col("capped"))
        return pl.concat([free.drop("capped"), capped.drop("date")]).collect()


def load_rules(name: str) -> PointRules:
    """Shipped rules by name, or a JSON file of the same form."""
    shipped = {file.stem: file for file in sorted(_SHIPPED.glob("*.json"))}
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise UsageError(f"{name!r} names no points rules: give {', '.join(shipped)} or a file")
    try:
        given = json.loads(path.read_bytes())
        rules = PointRules(**{**given, "rules": [Rule(**rule) for rule in given["rules"]]})
        if not rules.rules or (rules.daily_cap is not None and not rules.daily_cap > 0):
            raise ValueError('"rules" needs an entry, and "daily_cap" must be above 0')
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{path}: not points rules ({error}); write "
            '{"rules": [{"kind": "vote_up", "to": "other", "points": 10}]}'
        ) from error
    return rules


def _awards_by(rule: Rule, events: pl.LazyFrame) -> pl.LazyFrame:
    applies = (pl.col("kind") == rule.kind) & (pl.col(rule.to) >= 0) & _CONDITIONS[rule.on]
    if not rule.own_posts:
        applies &= pl.col("user") != pl.col("other")
    size = pl.col("value") if rule.times_value else pl.lit(1.0)
    return events.filter(applies).select(
        member=rule.to, day="day", weight=size * rule.points, capped=pl.lit(bool(rule.capped))
    )
