"""The bodies and replies of `/api`, and their limits."""

from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from starlette.exceptions import HTTPException

MAX_POSTS = 10_000
MAX_TOP = 100
MAX_TAGS = 100
MAX_TAG_CHARACTERS = 200

Tag = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TAG_CHARACTERS)
]
# Any constraint makes Pydantic refuse half of a surrogate pair, which is not text.
Text = Annotated[str, StringConstraints(min_length=0)]

_EXAMPLE: dict[str, Any] = {"title": "Yellow tomato leaves", "body": "There are aphids on them."}


def _refuse_too_many(posts: Any) -> Any:
    if isinstance(posts, list) and len(posts) > MAX_POSTS:
        raise HTTPException(
            413, f"{len(posts):,} posts are over the limit of {MAX_POSTS:,}; send them in parts"
        )
    return posts


# Counts a list before its items are read, so that a long one is refused at once.
WITHIN_LIMIT = BeforeValidator(_refuse_too_many)


class Post(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Text | None = Field(
        default=None, description="Returned as it is. By default, the post's place."
    )
    title: Text | None = Field(
        default=None, description="Plain text. A title or a body is required."
    )
    body: Text | None = Field(default=None, description="HTML, Markdown or plain text.")
    author: Text | None = Field(
        default=None, description="A member's id, whose earlier tags then count."
    )

    @property
    def is_blank(self) -> bool:
        return not any(text and not text.isspace() for text in (self.title, self.body))

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if self.title is None and self.body is None:
            raise ValueError("a post needs a title or a body")
        return self


class PredictRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"posts": [_EXAMPLE]}]})

    posts: Annotated[list[Post], WITHIN_LIMIT] = Field(description=f"At most {MAX_POSTS:,}.")
    top: int | None = Field(None, ge=1, le=MAX_TOP, description=f"How many, from 1 to {MAX_TOP}.")
    explain: bool = Field(False, description="Add a reason for each.")


class CorrectedPost(Post):
    tags: list[Tag] = Field(min_length=1, max_length=MAX_TAGS, description="All its right tags.")

    @model_validator(mode="after")
    def _can_be_learned(self) -> Self:
        if self.is_blank:
            raise ValueError("a post needs some text to learn from")
        return self


class FeedbackRequest(BaseModel):
    """One post may also be sent by itself, without `posts`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"posts": [{**_EXAMPLE, "tags": ["tomatoes", "pests"]}]}]}
    )

    posts: Annotated[list[CorrectedPost], WITHIN_LIMIT] = Field(
        min_length=1, description=f"At most {MAX_POSTS:,}."
    )

    @model_validator(mode="before")
    @classmethod
    def _one_or_many(cls, body: Any) -> Any:
        return {"posts": [body]} if isinstance(body, dict) and "posts" not in body else body


class _Row(BaseModel):
    id: str
    scores: list[float] = Field(description="Probabilities, best first.")
    reasons: list[str] | None = Field(None, description="Only with `explain`.")


class TagRow(_Row):
    tags: list[str]


class KeyphraseRow(_Row):
    keyphrases: list[str] = Field(description="Spelled as in the text.")


class TagResults(BaseModel):
    results: list[TagRow]


class KeyphraseResults(BaseModel):
    results: list[KeyphraseRow]


class Member(BaseModel):
    """The numbers are null if the profile has no growth forecast."""

    user: str
    interests: list[str]
    interest_scores: list[float]
    p_active: float | None = Field(description="The chance of any contribution in the horizon.")
    expected: float | None = Field(description="Mean contributions.")
    low: float | None = Field(description="10th percentile of contributions.")
    high: float | None = Field(description="90th percentile of contributions.")
    forecast: float | None = Field(description="The best single guess under the SMP score.")
    growth: float | None = Field(description="`forecast` from 0 (gone) to 1.")
    reasons: list[str] | None = Field(None, description="Only with `explain`.")


class Expert(BaseModel):
    user: str
    name: str
    score: float
    answers: float
    topics: list[str]
    p_active: float | None


class ExpertResults(BaseModel):
    results: list[Expert]


class Stored(BaseModel):
    stored: int = Field(description="Posts that are now on disk. An excluded member's are not.")


class Health(BaseModel):
    status: str
    learned: int = Field(description="Posts of feedback that the served tag model has learned.")
