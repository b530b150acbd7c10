"""The command that turns any source into a community folder."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tagfolk.cli.options import Reading, Sources
from tagfolk.cli.outputs import check_folder
from tagfolk.cli.results import show_line
from tagfolk.cli.terminal import doing
from tagfolk.errors import OutputError


def import_sources(
    sources: Sources,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    reading: Reading,
) -> None:
    """Convert any source to a community folder."""
    from tagfolk.sources import Account
    from tagfolk.storage.atomic import replacing_folder
    from tagfolk.storage.tables import write_community

    check_folder(output, sources)
    _check_replaceable(output)
    account = Account()
    community = reading.read(sources, account)
    with doing("Writing"), replacing_folder(output) as draft:
        write_community(community, draft)
        _check_replaceable(output)
    for entry in account.entries:
        show_line(str(entry))
    show_line(
        f"wrote {output}: posts {community.post_count:,}, events {community.events.height:,}, "
        f"labelled members {community.labels.height:,}"
    )


def _check_replaceable(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and all(map(_was_imported, folder.iterdir()))):
        raise OutputError(
            f"{folder}: holds something that `import` did not write, so it is left alone; "
            "give a new or empty folder"
        )


def _was_imported(file: Path) -> bool:
    import polars as pl

    from tagfolk.community import EVENTS, LABELS, NAMES, POSTS

    schemas = {"posts": POSTS, "events": EVENTS, "labels": LABELS, "names": NAMES}
    try:
        return file.suffix == ".parquet" and pl.read_parquet_schema(file) == schemas.get(file.stem)
    except (OSError, pl.exceptions.PolarsError):
        return False
