"""The calls under `/api`."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from tagfolk.errors import InputError
from tagfolk.service import schemas
from tagfolk.service.engine import Call, Engine
from tagfolk.service.guard import HEALTH_PATH
from tagfolk.service.members import MemberDirectory
from tagfolk.storage.feedback import TaggedPost

router = APIRouter(tags=["tagfolk"])


def engine_of(request: Request) -> Engine:
    return request.app.state.engine


def members_of(request: Request) -> MemberDirectory:
    members = engine_of(request).served.members
    if members is None:
        raise HTTPException(404, "model files know no members; serve a profile folder")
    return members


def as_json(content: Any) -> Response:
    """Skips FastAPI's second check of the reply, which would cost more than the model does."""
    return Response(to_json(content, inf_nan_mode="null"), media_type="application/json")


@router.post("/api/tags", response_model=schemas.TagResults)
async def suggest_tags(body: schemas.PredictRequest, request: Request) -> Response:
    """The best set of tags for each post, or exactly `top`."""
    rows = await engine_of(request).predict(body.posts, Call("tags", body.top, body.explain))
    return as_json({"results": rows})


@router.post("/api/keyphrases", response_model=schemas.KeyphraseResults)
async def extract_keyphrases(body: schemas.PredictRequest, request: Request) -> Response:
    """Five keyphrases for each post, or `top`."""
    rows = await engine_of(request).predict(body.posts, Call("keyphrases", body.top, body.explain))
    return as_json({"results": rows})


@router.get("/api/members/{user:path}", response_model=schemas.Member)
def show_member(user: str, request: Request, explain: bool = False) -> Response:
    """A member's interests and forecast: their row of `members.parquet`."""
    members = members_of(request)
    place = members.place_of(user)
    row = members.profile.members.row(place, named=True)
    if explain:
        row["reasons"] = members.reasons("interest", place) + members.reasons("growth", place)
    return as_json(row)


@router.get("/api/experts", response_model=schemas.ExpertResults)
def find_experts(
    request: Request,
    tag: Annotated[list[str], Query(max_length=schemas.MAX_TAGS, description="Repeatable.")],
    top: Annotated[int, Query(ge=1, le=schemas.MAX_TOP)] = 10,
) -> Response:
    """Members ranked by their interest in these tags and their chance of being active."""
    try:
        experts = members_of(request).profile.experts(tags=tag, top=top)
    except InputError as error:
        raise HTTPException(404, str(error)) from error
    return as_json({"results": experts.to_dicts()})


@router.post("/api/feedback")
def give_feedback(body: schemas.FeedbackRequest, request: Request) -> schemas.Stored:
    """Posts with their right tags. They are on disk before the reply, and learned soon after."""
    posts = [
        TaggedPost(post.id, post.title, post.body, post.author, list(dict.fromkeys(post.tags)))
        for post in body.posts
    ]
    return schemas.Stored(stored=engine_of(request).store.add_examples(posts))


@router.get(HEALTH_PATH)
async def check_health(request: Request) -> schemas.Health:
    """200 once the models are loaded. It needs no token."""
    return schemas.Health(status="ok", learned=engine_of(request).served.lessons)
