"""The templates and the stylesheet."""

from importlib.resources import files

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined

from tagfolk.report import formats


def environment(*loaders: BaseLoader) -> Environment:
    """Templates from `loaders`, then the report's. Every value is escaped."""
    from tagfolk.report import charts

    jinja = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader("tagfolk.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals["charts"] = charts
    for function in formats.FILTERS:
        jinja.filters[function.__name__] = function
    return jinja


def stylesheet(name: str = "base.css") -> str:
    return (files("tagfolk.report") / "templates" / name).read_text(encoding="utf-8")
