"""The profile folder: what marks one, and how a new run takes the place of the last."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from tagfolk.errors import InputError, OutputError
from tagfolk.storage.atomic import replacing_folder
from tagfolk.storage.state import pack
from tagfolk.storage.tables import write_table

FORMAT = "tagfolk profile"
FORMAT_VERSION = 1
SUMMARY = "summary.json"
FEEDBACK = "feedback.sqlite"


def is_profile(folder: str | Path) -> bool:
    return _summary_in(Path(folder)) is not None


def read_summary(folder: Path) -> dict[str, Any]:
    summary = _summary_in(folder)
    if summary is None:
        raise InputError(
            f"{folder}: not a profile, as it has no readable {SUMMARY} of ours; "
            "make one with `tagfolk profile`"
        )
    if summary.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{folder}: the profile has format version {summary.get('format_version')}, and this "
            f"release reads version {FORMAT_VERSION}; upgrade tagfolk"
        )
    return summary


def check_replaceable(folder: Path) -> None:
    """Refuse anything but a free name, an empty folder or a profile."""
    if is_profile(folder):
        read_summary(folder)
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputError(
            f"{folder}: is not a profile, so it is left alone; give a new or empty folder"
        )


def excluded_from(folder: Path) -> frozenset[str]:
    """Digests of the members whom the profile in `folder`, if any, leaves out."""
    return frozenset((_summary_in(folder) or {}).get("excluded", ()))


@contextmanager
def replacing_profile(folder: Path, summary: dict[str, Any]) -> Iterator[Path]:
    """Yield a folder to fill. It then replaces `folder`, taking over all that no run wrote."""
    check_replaceable(folder)
    if returning := excluded_from(folder).difference(summary.get("excluded", ())):
        raise OutputError(
            f"{folder}: this profile would bring back {len(returning)} of the members left out "
            "there; give `exclude_users` again, or use a new folder"
        )
    with replacing_folder(folder) as draft:
        yield draft
        files = sorted(file.relative_to(draft).as_posix() for file in draft.rglob("*.*"))
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        write_json({**header, **summary, "files": files}, draft / SUMMARY)
        check_replaceable(folder)
        if is_profile(folder):
            _carry_over(folder, draft, {SUMMARY, *files, *read_summary(folder)["files"]})


def plain_json(content: Any) -> Any:
    """`content` in JSON's own types. NaN is not one of them, and becomes null."""
    return json.loads(json.dumps(pack(content, {}), default=str), parse_constant=lambda _: None)


def write_json(content: dict[str, Any], path: Path) -> None:
    text = json.dumps(plain_json(content), indent=2, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")


def write_tables(tables: dict[str, pl.DataFrame], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.parquet")


def read_tables(names: Iterable[str], folder: Path) -> dict[str, pl.DataFrame]:
    return {name: pl.read_parquet(folder / f"{name}.parquet", glob=False) for name in names}


def _summary_in(folder: Path) -> dict[str, Any] | None:
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return None
    return summary if isinstance(summary, dict) and summary.get("format") == FORMAT else None


def _carry_over(earlier: Path, draft: Path, ours: set[str]) -> None:
    # A live journal, if carried over, would later undo its write. One that a killed server left
    # is settled by opening the store.
    journal = f"{FEEDBACK}-journal"
    if (earlier / journal).exists():
        with suppress(sqlite3.Error), closing(sqlite3.connect(earlier / FEEDBACK)) as store:
            store.execute("PRAGMA user_version")
    ours = ours | {journal}

    def written_by_a_run(parent: str, names: list[str]) -> list[str]:
        return [n for n in names if Path(parent, n).relative_to(earlier).as_posix() in ours]

    shutil.copytree(
        earlier,
        draft,
        symlinks=True,
        ignore=written_by_a_run,
        copy_function=_link_or_copy,
        dirs_exist_ok=True,
    )


def _link_or_copy(source: str, target: str) -> None:
    """A link keeps what a running server stores meanwhile. Some file systems have none."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
