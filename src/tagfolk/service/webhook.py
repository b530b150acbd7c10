"""The call that Discourse makes when a topic is created."""

import hashlib
import hmac
from typing import Annotated

from fastapi import APIRouter, Header, Request
from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tagfolk.service.guard import WEBHOOK_PATH

router = APIRouter(tags=["Discourse"])

_PRIVATE = "private_message"


class _Topic(BaseModel):
    id: int
    archetype: str | None = None


class _Post(BaseModel):
    topic_id: int
    post_number: int
    topic_archetype: str | None = None


class _Event(BaseModel):
    topic: _Topic | None = None
    post: _Post | None = None

    def new_public_topic(self, name: str) -> int | None:
        if name == "topic_created" and self.topic and self.topic.archetype != _PRIVATE:
            return self.topic.id
        if name == "post_created" and self.post and self.post.topic_archetype != _PRIVATE:
            return self.post.topic_id if self.post.post_number == 1 else None
        return None


class Receipt(BaseModel):
    status: str = Field(description="`queued`, `seen` before, or `ignored`.")


@router.post(WEBHOOK_PATH)
async def receive_event(
    request: Request,
    x_discourse_event: Annotated[
        str, Header(description="`topic_created` or `post_created`.")
    ] = "",
    x_discourse_event_signature: Annotated[
        str, Header(description="Needed in place of a token.")
    ] = "",
) -> Receipt:
    """Queue a forum's new topic for tagging. Needs `--discourse`."""
    state = request.app.state
    if not state.forum:
        raise HTTPException(404, "the webhook is off; start the server with --discourse URL")
    body = await request.body()
    digest = hmac.new(state.settings.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
    if not hmac.compare_digest(x_discourse_event_signature.encode(), f"sha256={digest}".encode()):
        raise HTTPException(403, "the signature is wrong; give the webhook the server's secret")
    try:
        topic = _Event.model_validate_json(body).new_public_topic(x_discourse_event)
    except ValidationError as error:
        raise HTTPException(400, "the body is not an event of Discourse") from error
    if topic is None:
        return Receipt(status="ignored")
    is_new = await run_in_threadpool(state.forum.enqueue, str(topic))
    return Receipt(status="queued" if is_new else "seen")
