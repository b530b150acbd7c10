"""The web app's templates, on top of the report's."""

from typing import Any
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from tagfolk.report import environment
from tagfolk.service.api import engine_of

_PERIODS = {1: "day", 7: "week", 30: "month", 91: "quarter", 365: "year"}

_OWN = PackageLoader("tagfolk.service")
_templates = environment(_OWN)
_templates.filters["segment"] = lambda name: quote(name, safe="")
_templates.filters["period"] = lambda days: _PERIODS.get(days, f"{days} days")


def compile_templates() -> None:
    """Done at the start, so that a page's first visit is as quick as the next."""
    for name in _OWN.list_templates():
        _templates.get_template(name)


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    def link(**changes: Any) -> str:
        """This page's query with some parameters changed."""
        return "?" + request.url.include_query_params(**changes).query

    page = _templates.get_template(template).render(
        served=engine_of(request).served, link=link, **values
    )
    return HTMLResponse(page, status)
