"""The pages of the web app. Each is rendered here and works without scripts."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from tagfolk.errors import InputError
from tagfolk.report import stylesheet
from tagfolk.service.api import engine_of, members_of
from tagfolk.service.engine import Call, Engine
from tagfolk.service.highlight import excerpt, highlight
from tagfolk.service.listing import page_of
from tagfolk.service.members import OUTLOOKS, MemberQuery
from tagfolk.service.reference import describe_calls
from tagfolk.service.rendering import render
from tagfolk.service.review import PROFILE
from tagfolk.service.schemas import Post
from tagfolk.service.served import Served
from tagfolk.service.tags import TagDirectory, TagQuery
from tagfolk.storage.feedback import Suggestion

router = APIRouter(include_in_schema=False)

MAX_DRAFT_CHARACTERS = 50_000
_REVIEW_CARDS = 20
_TAGS_SHOWN = 5

Draft = Annotated[str, Form(max_length=MAX_DRAFT_CHARACTERS)]


@router.get("/")
def show_try_it(request: Request) -> Response:
    return try_it(request)


@router.post("/")
def try_it(request: Request, title: Draft = "", body: Draft = "") -> Response:
    post = Post(title=title, body=body)
    found = None if post.is_blank else _read_draft(engine_of(request), post)
    return render(request, "try.html", post=post, found=found, longest=MAX_DRAFT_CHARACTERS)


@router.get("/members")
def list_members(request: Request, query: Annotated[MemberQuery, Query()]) -> Response:
    page = page_of(members_of(request).find(query), query.page)
    return render(request, "members.html", query=query, page=page, outlooks=OUTLOOKS)


@router.get("/members/{user:path}")
def show_member(request: Request, user: str) -> Response:
    return render(request, "member.html", **members_of(request).describe(user))


@router.get("/tags")
def list_tags(request: Request, query: Annotated[TagQuery, Query()]) -> Response:
    tags = _tags_of(request)
    page = page_of(tags.find(query), query.page)
    trends = [tags.rough_trend(row["tag"]) for row in page.rows]
    return render(request, "tags.html", query=query, page=page, trends=trends)


@router.get("/tags/{tag:path}")
def show_tag(request: Request, tag: str) -> Response:
    served = engine_of(request).served
    return render(
        request,
        "tag.html",
        **_tags_of(request).describe(tag),
        experts=_experts(served, top=8, tags=[tag]),
        waiting=len(served.review.waiting(tag)),
    )


@router.get("/review")
def show_review(
    request: Request, tag: str = "", start: Annotated[int, Query(ge=0)] = 0
) -> Response:
    engine = engine_of(request)
    served, verdicts = engine.served, list(engine.store.decided().values())
    waiting = served.review.waiting(tag)
    start = start if start < len(waiting) else 0
    return render(
        request,
        "review.html",
        cards=[_card(served, each) for each in waiting[start : start + _REVIEW_CARDS]],
        counts={
            "waiting": len(waiting),
            "accepted": verdicts.count(True),
            "rejected": verdicts.count(False),
        },
        tag=tag,
        start=start,
    )


@router.post("/review")
def decide(
    request: Request,
    source: Annotated[str, Form()],
    post: Annotated[str, Form()],
    tag: Annotated[str, Form()],
    decision: Annotated[Literal["accept", "reject", "undo"], Form()],
) -> Response:
    engine = engine_of(request)
    if decision == "undo":
        engine.store.undo(source, post, tag)
    else:
        engine.store.decide(engine.served.review.find((source, post, tag)), decision == "accept")
    if "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(f"/review?{request.url.query}", 303)
    return Response(status_code=204)


@router.get("/docs")
def show_reference(request: Request) -> Response:
    return render(request, "reference.html", calls=describe_calls(request.app.openapi()))


@router.get("/static/base.css")
def shared_stylesheet() -> Response:
    return Response(stylesheet(), media_type="text/css")


def _tags_of(request: Request) -> TagDirectory:
    tags = engine_of(request).served.tags
    if tags is None:
        raise HTTPException(404, "model files have no pages for tags; serve a profile folder")
    return tags


def _read_draft(engine: Engine, post: Post) -> dict[str, Any]:
    served = engine.served
    chosen: list[str] = []
    scores: dict[str, float] = {}
    if "tags" in served.models:
        chosen = engine.predict_now([post], Call("tags"))[0]["tags"]
        (row,) = engine.predict_now([post], Call("tags", max(_TAGS_SHOWN, len(chosen))))
        scores = dict(zip(row["tags"], row["scores"], strict=True))
    text = {"title": post.title, "body": post.body}
    evidence = served.models["tags"].evidence(text, chosen) if chosen else {}
    phrases = engine.predict_now([post], Call("keyphrases"))[0]["keyphrases"]
    words = {f"tag-{place}": evidence.get(tag, []) for place, tag in enumerate(chosen)}
    words |= {f"phrase-{place}": [phrase] for place, phrase in enumerate(phrases)}
    topics: dict[str, Any] = {"tags": scores} if scores else {"text": f"{post.title}\n{post.body}"}
    return {
        "scores": scores,
        "chosen": chosen,
        "phrases": phrases,
        "title": highlight(post.title or "", words),
        "body": highlight(post.body or "", words),
        "experts": _experts(served, top=4, **topics),
    }


def _experts(served: Served, **query: Any) -> list[dict[str, Any]]:
    try:
        return served.profile.experts(**query).to_dicts() if served.profile else []
    except InputError:  # A tag learned from feedback has no experts yet.
        return []


def _card(served: Served, suggestion: Suggestion) -> dict[str, Any]:
    post, tag = suggestion.post, suggestion.tag
    text = {"title": post.title or "", "body": excerpt(post.body)}
    words = served.models["tags"].evidence(text, [tag]) if "tags" in served.models else {}
    return {
        "suggestion": suggestion,
        "topic_url": suggestion.source != PROFILE and f"{suggestion.source}/t/{post.id}",
        **{field: highlight(text[field], {"tag-0": words.get(tag, [])}) for field in text},
    }
