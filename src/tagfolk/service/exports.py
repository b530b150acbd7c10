"""The web app's downloads."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Query, Request, Response

from tagfolk.service.api import engine_of, members_of
from tagfolk.service.members import MemberQuery
from tagfolk.storage.tables import write_table

router = APIRouter(include_in_schema=False)

Ending = Literal["csv", "xlsx"]


@router.get("/export/members.{ending}")
def export_members(
    request: Request, ending: Ending, query: Annotated[MemberQuery, Query()]
) -> Response:
    return _download(members_of(request).find(query).drop("key"), f"members.{ending}")


@router.get("/export/decisions.{ending}")
def export_decisions(request: Request, ending: Ending) -> Response:
    return _download(engine_of(request).store.history(), f"decisions.{ending}")


@router.get("/export/feedback.jsonl")
def export_feedback(request: Request) -> Response:
    """The corrected posts, as `tagfolk learn` reads them."""
    return _download(engine_of(request).store.lessons(), "feedback.jsonl")


def _download(table: pl.DataFrame, name: str) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        write_table(table, Path(folder, name))
        content = Path(folder, name).read_bytes()
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")
