"""Options that several commands share, and what they mean."""

import logging
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tagfolk.cli.session import Common
from tagfolk.cli.terminal import doing
from tagfolk.errors import UsageError

if TYPE_CHECKING:
    from tagfolk.community import Community
    from tagfolk.sources import Account

log = logging.getLogger("tagfolk")

Sources = Annotated[
    list[str],
    Argument(metavar="SOURCE", help="Dumps, tables, folders, a forum or database URL, or -."),
]
Top = Annotated[int | None, Option(min=1, metavar="K", help="Give this many for each row.")]
Explain = Annotated[bool, Option("--explain", help="Add the reasons behind each result.")]
Table = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write .parquet, .csv, .tsv, .jsonl or .xlsx."),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The encoding of text files.")]
Exclude = Annotated[
    list[str] | None, Option(metavar="PHRASE", help="Keyphrases: never give this. Repeatable.")
]


def _option(metavar: str, help: str, **more: Any) -> Any:
    return Option(metavar=metavar, help=help, **more)


@dataclass
class Reading:
    """How sources become a community."""

    as_of: Annotated[str | None, _option("DATE", "Ignore everything from this date on.")] = None
    exclude_user: Annotated[
        list[str] | None, _option("ID", "Leave out this member and all they wrote. Repeatable.")
    ] = None
    column: Annotated[
        list[str] | None, _option("ROLE=NAME", "Map an unusual column, as in body=cooked.")
    ] = None
    query: Annotated[str | None, _option("SQL", "The query for a database source.")] = None
    encoding: Encoding = None
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="The order in 03/04/2020.")
    ] = None
    include_restricted: Annotated[
        bool, Option("--include-restricted", help="Read a forum's restricted categories too.")
    ] = False

    def read(
        self,
        sources: Iterable[str],
        account: "Account | None" = None,
        excluded: Collection[str] = (),
    ) -> "Community":
        """`excluded` has the digests of members whom an earlier run left out."""
        from tagfolk.community import as_moment
        from tagfolk.sources import read

        moment = None if self.as_of is None else as_moment(self.as_of)
        with doing("Reading"):
            community = read(
                *sources,
                columns=_pairs(self.column or [], "--column ROLE=NAME", str),
                query=self.query,
                encoding=self.encoding,
                day_first=self.day_first,
                restricted=self.include_restricted,
                account=account,
            )
            community = _without(community.without_digests(excluded), self.exclude_user or [])
            if excluded:
                log.info("Members left out before stay out. Use a new folder to bring them back.")
            return community.before(moment) if moment else community


@dataclass
class Settings:
    """Settings of the estimators, under their own names. None leaves the default."""

    horizon: Annotated[
        int | None, _option("DAYS", "Growth, interests: how far to look ahead.", min=1)
    ] = None
    encoder: Annotated[
        str | None, _option("NAME", "Add a sentence encoder: a Hugging Face name or a folder.")
    ] = None
    count: Annotated[
        list[str] | None, _option("KIND=WEIGHT", "Growth: what counts as contributing. Repeatable.")
    ] = None
    points: Annotated[
        str | None, _option("RULES", "Growth: stackexchange, csdn or a JSON file of points.")
    ] = None
    taxonomy: Annotated[
        Path | None, _option("FILE", "Interests: a table of child and parent labels.")
    ] = None
    features: Annotated[
        list[str] | None, _option("FAMILY", "Keyphrases: feature families to use. Repeatable.")
    ] = None
    lexicon: Annotated[
        list[Path] | None, _option("FILE", "Keyphrases: a list of known terms. Repeatable.")
    ] = None
    exclude: Exclude = None
    max_tags: Annotated[int | None, _option("N", "Tags: keep only the commonest.", min=1)] = None
    min_df: Annotated[
        int | None, _option("N", "Tags: ignore words that fewer posts have.", min=1)
    ] = None
    weighting: Annotated[str | None, _option("NAME", "Tags: binary, count or tfidf.")] = None
    word_ngrams: Annotated[int | None, _option("N", "Tags: the longest run of title words.")] = None
    code_ngrams: Annotated[int | None, _option("N", "Tags: the longest run of code words.")] = None
    stem: Annotated[bool | None, Option("--stem/--no-stem", help="Tags: stem words.")] = None
    stop_words: Annotated[
        bool | None, Option("--stop-words/--no-stop-words", help="Tags: drop stop words.")
    ] = None

    def given(self, common: Common) -> dict[str, Any]:
        values = {**asdict(self), "n_jobs": common.threads, "random_state": common.seed}
        if self.count:
            values["count"] = _pairs(self.count, "--count KIND=WEIGHT", float)
        if self.features:
            values["features"] = ",".join(self.features).split(",")
        return {name: value for name, value in values.items() if value is not None}

    def files(self) -> list[str | Path | None]:
        return [self.points, self.taxonomy, *(self.lexicon or ())]

    def estimator(self, job: str, common: Common) -> Any:
        from tagfolk.jobs import estimator_class

        model = estimator_class(job)()
        return model.set_params(**applicable(self.given(common), model.get_params(), job))


def applicable(options: dict[str, Any], known: Iterable[str], job: str) -> dict[str, Any]:
    """The options that were given. One that the job does not know is refused."""
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := given.keys() - set(known):
        raise UsageError(
            f"--{min(unknown).replace('_', '-')} does not apply to {job}; leave it out"
        )
    return given


def _pairs(texts: list[str], form: str, convert: Callable[[str], Any]) -> dict[str, Any]:
    pairs: dict[str, Any] = {}
    for text in texts:
        try:
            key, value = text.split("=", 1)
            converted = convert(value)
        except ValueError as error:
            raise UsageError(f"cannot read {text!r}: write {form}") from error
        if key in pairs and pairs[key] != converted:
            raise UsageError(f"{form} has two values for {key!r}; keep one")
        pairs[key] = converted
    return pairs


def _without(community: "Community", users: list[str]) -> "Community":
    """A slip here would publish the very member who asked to be left out."""
    from tagfolk.community import id_digest

    for user in users:
        if id_digest(user) in community.excluded or user in community.members:
            continue
        if meant := _ids_like(user, community):
            raise UsageError(
                f"--exclude-user takes one exact id, not a display name or a list; "
                f"for {user!r} give {' and '.join(meant[:5])}"
            )
        raise UsageError(
            f"--exclude-user: no member of the sources has the id {user!r}; correct it, or leave "
            "it out if they are gone"
        )
    return community.without_members(users)


def _ids_like(typed: str, community: "Community") -> list[str]:
    """The members meant by a name, a mention, a list, or an id in the wrong case."""
    words = [word.strip(" @").lower() for word in (typed, *typed.split(","))]
    members, names = community.members, community.names
    by_id = members.filter(members.str.to_lowercase().is_in(words))
    by_name = names["user"].filter(names["name"].str.to_lowercase().is_in(words))
    return sorted({*by_id, *by_name})
