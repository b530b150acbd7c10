"""Every refusal has one form: `application/problem+json`, as Annif's clients expect."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    """What went wrong, and in `detail` what to do about it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def describe_invalid(error: RequestValidationError) -> str:
    """The place and the cause of the first fault, without the input, which may be large."""
    if isinstance(error.body, bytes):
        return "the body was not sent as JSON; add the header Content-Type: application/json"
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"the body is not JSON at character {fault['loc'][-1]}: {fault['ctx']['error']}"
    place = ".".join(str(part) for part in fault["loc"][1:] or fault["loc"])
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}"
