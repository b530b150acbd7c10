"""Annif's REST API, in which the tag model is the project `tags`."""

import logging
from collections.abc import Container
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.exceptions import HTTPException

from tagfolk import __version__
from tagfolk.service.api import as_json, engine_of
from tagfolk.service.engine import Call
from tagfolk.service.guard import MAX_BODY_BYTES
from tagfolk.service.schemas import MAX_TAGS, WITHIN_LIMIT, Post, Tag, Text
from tagfolk.service.served import Served
from tagfolk.storage.feedback import TaggedPost

log = logging.getLogger("tagfolk")

PREFIX = "/v1"
router = APIRouter(prefix=PREFIX, tags=["Annif"])

_PROJECT = "tags"
_LANGUAGES = ["en", "zh"]
_URI_PREFIX = "urn:tagfolk:tag:"
_MAX_DOCUMENTS = 32
_FORM = "application/x-www-form-urlencoded"
_EXAMPLE = "There are aphids under my tomato leaves."


class Options(BaseModel):
    limit: int = Field(10, ge=0, description="The most results to give.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score to give.")
    language: str | None = Field(None, description="`en` or `zh`. Labels are the same in both.")


class SuggestForm(Options):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": _EXAMPLE, "limit": 3}]})

    text: str
    metadata_title: str | None = None
    metadata_author: str | None = None


class Document(BaseModel):
    text: Text
    document_id: Text | None = None
    metadata: dict[str, Text] = Field({}, description="`title` and `author` are read.")


class Batch(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"documents": [{"text": _EXAMPLE}]}]})

    documents: list[Document] = Field(max_length=_MAX_DOCUMENTS)


class Subject(BaseModel):
    uri: Annotated[Text, Field(min_length=1, max_length=2000)]
    label: Tag | None = None

    def tag(self, known: Container[str]) -> str:
        """As in Annif the URI decides, where it names a tag. Otherwise the label does."""
        if self.uri in known:
            return self.uri
        is_ours = self.uri.startswith(_URI_PREFIX)
        return (is_ours and unquote(self.uri.removeprefix(_URI_PREFIX))) or self.label or self.uri


class IndexedDocument(BaseModel):
    text: Text = ""
    metadata: dict[str, Text] = Field({}, description="`title` and `author` are read.")
    subjects: list[Subject] = Field([], max_length=MAX_TAGS)


class SuggestedSubject(BaseModel):
    uri: str
    label: str
    notation: str | None
    score: float


class Suggestions(BaseModel):
    results: list[SuggestedSubject]


class DocumentSuggestions(Suggestions):
    document_id: str | None


class Vocabulary(BaseModel):
    vocab_id: str = _PROJECT
    languages: list[str] = _LANGUAGES
    size: int
    loaded: bool = True


class Project(BaseModel):
    project_id: str = _PROJECT
    name: str
    language: str = _LANGUAGES[0]
    backend: dict[str, str] = {"backend_id": "tagfolk"}
    vocab: Vocabulary
    vocab_language: str = _LANGUAGES[0]
    is_trained: bool = True
    modification_time: datetime
    metadata_fields: list[str] = ["title", "author"]


@router.get("/")
async def show_info() -> dict[str, str]:
    """The API's title, and tagfolk's version."""
    return {"title": "Annif REST API, served by tagfolk", "version": __version__}


@router.get("/vocabs")
async def list_vocabularies(request: Request) -> dict[str, list[Vocabulary]]:
    """The tag model's tags are the one vocabulary."""
    return {"vocabs": [project.vocab for project in _projects(engine_of(request).served)]}


@router.get("/projects")
async def list_projects(request: Request) -> dict[str, list[Project]]:
    """The project `tags`, if a tag model is served."""
    return {"projects": _projects(engine_of(request).served)}


@router.get("/projects/{project_id}")
async def show_project(project_id: str, request: Request) -> Project:
    """One project."""
    return _projects(_served(request, project_id))[0]


@router.post(
    "/projects/{project_id}/suggest",
    response_model=Suggestions,
    openapi_extra={
        "requestBody": {"content": {_FORM: {"schema": SuggestForm.model_json_schema()}}}
    },
)
async def suggest(project_id: str, request: Request) -> Response:
    """Tags for one text, sent as a form."""
    # FastAPI's own reading of a form refuses an empty text and a long one. Annif takes both.
    async with request.form(max_part_size=MAX_BODY_BYTES) as fields:
        try:
            form = SuggestForm.model_validate(dict(fields))
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error
    post = Post(title=form.metadata_title, body=form.text, author=form.metadata_author)
    (results,) = await _subjects(request, project_id, [post], form)
    return as_json({"results": results})


@router.post("/projects/{project_id}/suggest-batch", response_model=list[DocumentSuggestions])
async def suggest_batch(
    project_id: str, batch: Batch, options: Annotated[Options, Query()], request: Request
) -> Response:
    """Tags for up to 32 documents, in their order."""
    posts = [_post(document) for document in batch.documents]
    found = await _subjects(request, project_id, posts, options)
    return as_json(
        [
            {"results": results, "document_id": document.document_id}
            for document, results in zip(batch.documents, found, strict=True)
        ]
    )


@router.post("/projects/{project_id}/learn", status_code=204)
def learn(
    project_id: str,
    documents: Annotated[list[IndexedDocument], WITHIN_LIMIT, Body()],
    request: Request,
) -> None:
    """Store documents with their right subjects, then learn them. Needs `--allow-learn`."""
    known = set(_served(request, project_id).model("tags").tags_)
    if not request.app.state.settings.allow_learn:
        raise HTTPException(403, "learning is not enabled; start the server with --allow-learn")
    lessons = []
    for document in documents:
        post = _post(document)
        tags = list(dict.fromkeys(subject.tag(known) for subject in document.subjects))
        if tags and not post.is_blank:
            lessons.append(TaggedPost(None, post.title, post.body, post.author, tags))
    engine_of(request).store.add_examples(lessons)
    if skipped := len(documents) - len(lessons):
        log.warning("Skipped %d documents sent to learn without text or subjects", skipped)


def _served(request: Request, project_id: str) -> Served:
    served = engine_of(request).served
    if project_id != _PROJECT or _PROJECT not in served.models:
        raise HTTPException(404, f"Project '{project_id}' not found")
    return served


def _projects(served: Served) -> list[Project]:
    if _PROJECT not in served.models:
        return []
    vocabulary = Vocabulary(size=len(served.models[_PROJECT].tags_))
    return [Project(name=served.title, vocab=vocabulary, modification_time=served.modified)]


async def _subjects(
    request: Request, project_id: str, posts: list[Post], options: Options
) -> list[list[dict[str, Any]]]:
    tag_count = len(_served(request, project_id).model("tags").tags_)
    if options.language and options.language not in _LANGUAGES:
        raise HTTPException(400, f'language "{options.language}" not supported by vocabulary')
    if options.limit == 0:
        return [[] for _ in posts]
    rows = await engine_of(request).predict(posts, Call("tags", min(options.limit, tag_count)))
    return [
        [
            {"uri": _uri(tag), "label": tag, "notation": None, "score": score}
            for tag, score in zip(row["tags"], row["scores"], strict=True)
            if score >= options.threshold and not post.is_blank
        ]
        for post, row in zip(posts, rows, strict=True)
    ]


def _post(document: Document | IndexedDocument) -> Post:
    title, author = document.metadata.get("title"), document.metadata.get("author")
    return Post(title=title, body=document.text, author=author)


def _uri(tag: str) -> str:
    """A model trained on an Annif corpus may have URIs for tags, and those stay as they are."""
    return tag if tag.startswith(("http://", "https://")) else _URI_PREFIX + quote(tag, safe="")
