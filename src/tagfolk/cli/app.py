"""Turn plain functions into commands that share groups of options and one session."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from tagfolk import __version__
from tagfolk.cli.session import Common, session

Command = Callable[..., None]


def make_app(commands: Mapping[str, Command]) -> typer.Typer:
    app = typer.Typer(
        help="Tags, keyphrases, interests and growth for Q&A sites, forums and blogs.",
        epilog="Start with: tagfolk profile SOURCE -o DIR",
        callback=_top_options,
        no_args_is_help=True,
        # Plain help, as importing Rich would delay it.
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name, command in commands.items():
        app.command(name)(_in_session(command))
    return app


def _in_session(command: Command) -> Command:
    """Offer the fields of each dataclass parameter, and of `Common`, as options of `command`."""
    own = signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    groups["common"] = Common

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        with session(values["common"]):
            command(**{name: values[name] for name in own})

    offered = [parameter for name, parameter in own.items() if name not in groups]
    offered += [
        option for group in groups.values() for option in signature(group).parameters.values()
    ]
    parameters = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in offered]
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"tagfolk {__version__}")
        raise typer.Exit


def _top_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
