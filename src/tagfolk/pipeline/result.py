"""A finished profile: its tables, its models, and the questions that it can answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from tagfolk.community import Community
from tagfolk.errors import InputError, NotEnoughDataError, UsageError
from tagfolk.jobs import JOBS, load
from tagfolk.learning.estimator import check_top
from tagfolk.pipeline.folder import (
    FEEDBACK,
    read_summary,
    read_tables,
    replacing_profile,
    write_tables,
)
from tagfolk.sources import read
from tagfolk.storage.feedback import FeedbackStore
from tagfolk.storage.tables import write_community

if TYPE_CHECKING:
    from tagfolk.interests import MemberIndex

# How many of a new question's likeliest topics choose its experts.
QUESTION_TOPICS = 5


@dataclass(eq=False, repr=False)
class Profile:
    """`posts` follows the community's posts, and `members` its members, row for row.

    `models` holds the jobs that ran, and `findings` the further tables that they gave.
    """

    community: Community
    posts: pl.DataFrame
    members: pl.DataFrame
    summary: dict[str, Any]
    models: dict[str, Any]
    findings: dict[str, pl.DataFrame]

    def __repr__(self) -> str:
        jobs = ", ".join(self.models)
        return f"<Profile of {self.posts.height:,} posts, {self.members.height:,} members: {jobs}>"

    def save(self, folder: str | Path) -> None:
        """Write the profile and its report, whole or not at all.

        An earlier profile there is replaced, but its feedback store and any other file put into
        it are kept. A folder that holds anything else is refused.
        """
        from tagfolk.report import render

        with replacing_profile(Path(folder), self.summary) as draft:
            write_tables({"posts": self.posts, "members": self.members}, draft)
            write_tables(self.findings, draft / "findings")
            for name in ("community", "models"):
                (draft / name).mkdir()
            write_community(self.community, draft / "community")
            for job, model in self.models.items():
                model.save(draft / "models" / f"{job}.tagfolk")
            (draft / "report.html").write_text(render(self), encoding="utf-8")
        if excluded := self.summary.get("excluded"):
            FeedbackStore(Path(folder) / FEEDBACK).erase(excluded)

    @classmethod
    def open(cls, folder: str | Path, *, history: bool = True) -> Self:
        """Read a saved profile.

        Without `history` the community holds only its members' names. That is quick at any size,
        and enough for `experts` and `similar`.
        """
        folder = Path(folder)
        summary = read_summary(folder)
        files = [PurePosixPath(file) for file in summary["files"]]
        findings = [file.stem for file in files if file.parent.name == "findings"]
        jobs = [job for job in JOBS if summary["jobs"][job]["status"] == "done"]
        try:
            tables = read_tables(["posts", "members"], folder)
            if history:
                community = read(folder / "community", as_of=summary["as_of"])
                community = community.without_digests(summary.get("excluded", ()))
            else:
                names = ["names"] if "community/names.parquet" in summary["files"] else []
                community = Community(names=read_tables(names, folder / "community").get("names"))
            return cls(
                community,
                tables["posts"],
                tables["members"],
                summary,
                {job: load(folder / "models" / f"{job}.tagfolk") for job in jobs},
                read_tables(findings, folder / "findings"),
            )
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(
                f"{folder}: a table of the profile is missing or damaged; "
                "run `tagfolk profile` again"
            ) from error

    def experts(
        self,
        tags: str | Sequence[str] | Mapping[str, float] = (),
        *,
        text: str | None = None,
        top: int = 10,
    ) -> pl.DataFrame:
        """Who knows these tags, or the topic of a new question, and is likely to be around."""
        from tagfolk.interests import experts

        check_top(top)
        if bool(tags) == (text is not None):
            raise UsageError("give either tags or a text to find experts for")
        topics = [tags] if isinstance(tags, str) else tags
        if text is not None:
            topics = self._topics_of(text)
        elif not any(map(self.knows, topics)):
            raise InputError(f"nobody has written about {' or '.join(map(repr, topics))} here")
        active = self.members["p_active"].to_numpy() if "growth" in self.models else None
        found = experts(self._index, topics, p_active=active, top=top, anyone=text is not None)
        chances = self.members["user", "p_active"]
        return self.with_names(found.join(chances, on="user", how="left", maintain_order="left"))

    def knows(self, topic: str) -> bool:
        """Whether any member has written about this tag or keyphrase."""
        return self._index.knows(topic)

    def similar(self, user: str, *, top: int = 10) -> pl.DataFrame:
        """The members whose topics are most like this member's."""
        from tagfolk.interests import similar_members

        check_top(top)
        return self.with_names(similar_members(self._index, user, top=top))

    def with_names(self, table: pl.DataFrame) -> pl.DataFrame:
        """`table` with `name` after `user`: the display name, or else the id."""
        names = self.community.names.unique("user", keep="last")
        named = table.join(names, on="user", how="left", maintain_order="left")
        return named.select("user", pl.col("name").fill_null(pl.col("user")), *table.drop("user"))

    @cached_property
    def _index(self) -> "MemberIndex":
        from tagfolk.interests import MemberIndex

        if "topics" not in self.findings:
            raise NotEnoughDataError(
                "this profile does not know its members' topics: that takes posts with authors"
            )
        return MemberIndex(self.findings["topics"])

    def _topics_of(self, text: str) -> dict[str, float]:
        job = "tags" if "tags" in self.models else "keyphrases"
        if job not in self.models:
            raise NotEnoughDataError("this profile has no model of text: ask by tag instead")
        row = self.models[job].predict([{"title": text}], top=QUESTION_TOPICS).row(0, named=True)
        return dict(zip(row[job], row["scores"], strict=True))
