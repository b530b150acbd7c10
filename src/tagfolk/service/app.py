"""The application: routes, the guard around them, and what an error looks like."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from tagfolk import __version__
from tagfolk.errors import OutputError, TagfolkError
from tagfolk.service import annif, api, exports, pages, webhook
from tagfolk.service.engine import Engine
from tagfolk.service.forum import ForumTagger
from tagfolk.service.guard import Guard
from tagfolk.service.problems import MEDIA_TYPE, Problem, describe_invalid, problem
from tagfolk.service.rendering import compile_templates, render
from tagfolk.service.settings import Settings

log = logging.getLogger("tagfolk")


def create_app(engine: Engine, settings: Settings) -> FastAPI:
    forum = settings.discourse and ForumTagger(
        engine, settings.discourse, settings.apply_above, settings.restricted
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        compile_templates()
        with engine.kept_current(), forum.running() if forum else nullcontext():
            yield

    refusal = {
        "description": "Refused",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    app = FastAPI(
        title="tagfolk",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        responses={"4XX": refusal},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            HTTPException: _refused,
            RequestValidationError: _invalid,
            TagfolkError: _failed,
        },
    )
    app.state.engine, app.state.settings, app.state.forum = engine, settings, forum
    for module in (api, annif, webhook, pages, exports):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(packages=[("tagfolk.service", "static")]))
    app.add_middleware(Guard, token=settings.token)
    return app


async def _refused(request: Request, error: HTTPException) -> Response:
    return _reply(request, error.status_code, error.detail, error.headers)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    status = 400 if request.url.path.startswith(annif.PREFIX) else 422
    return _reply(request, status, describe_invalid(error))


async def _failed(request: Request, error: TagfolkError) -> Response:
    if not isinstance(error, OutputError):
        return _reply(request, 400, str(error))
    log.error("%s", error)
    return _reply(request, 503, str(error))


def _reply(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    if "text/html" not in request.headers.get("accept", ""):
        return problem(status, detail, headers)
    return render(request, "error.html", status, phrase=HTTPStatus(status).phrase, detail=detail)
