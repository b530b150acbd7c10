"""The ways in: `read` for files and addresses, and two small relatives."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from datetime import date, datetime
from pathlib import Path

import polars as pl

from tagfolk.community import Community, as_moment
from tagfolk.errors import InputError, UsageError
from tagfolk.sources import limits, smp
from tagfolk.sources.account import Account
from tagfolk.sources.addresses import shown
from tagfolk.sources.columns import check_roles, plain
from tagfolk.sources.containers import files_in
from tagfolk.sources.formats import parts_of
from tagfolk.sources.merging import merge
from tagfolk.sources.parts import Reading


def read(
    *sources: str | Path,
    columns: Mapping[str, str] | None = None,
    as_of: str | date | datetime | None = None,
    exclude_users: Iterable[str] = (),
    query: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    restricted: bool = False,
    account: Account | None = None,
) -> Community:
    """Read files, folders, archives, `-`, forums and databases into one community.

    `columns` maps roles to unusual column names. `as_of` drops everything from that date on, and
    `exclude_users` drops members. `query` is the SELECT for a database. `day_first` settles dates
    like 03/04/2020, and `encoding` overrides the one detected. `restricted` admits a forum's
    restricted categories. Repairs and skips go to `account`, or else to the log.
    """
    _check(sources, columns or {}, encoding)
    moment = None if as_of is None else as_moment(as_of)
    reading = Reading(columns or {}, query, day_first, encoding, restricted, account or Account())
    with ExitStack() as stack, closing(parts_of(sources, reading, stack)) as parts:
        community = merge(parts, reading.account)
    names = ", ".join("standard input" if source == "-" else shown(source) for source in sources)
    if not (community.post_count or community.events.height or community.labels.height):
        skips = [str(entry) for entry in reading.account.entries if entry.action == "skipped"]
        cause = f" ({skips[0]})" if skips else ""
        raise InputError(f"{names}: holds no posts, events or labels{cause}; check the export")
    for role, name in reading.columns.items():
        if plain(name) not in reading.columns_found:
            raise InputError(f"{names}: no column {name!r} can serve as {role}; check --column")
    if account is None:
        reading.account.log_changes()
    community = community.without_digests(reading.excluded).without_members(exclude_users)
    return community.before(moment) if moment else community


def read_text(source: str | Path, encoding: str | None = None) -> str:
    """The text of one file, or of standard input for `-`."""
    _check([source], {}, encoding)
    reading = Reading(encoding=encoding)
    with ExitStack() as stack:
        files = files_in(source, reading, stack)
        if len(files) != 1:
            raise InputError(f"{source}: holds {len(files)} files; name one text file")
        text = files[0].text(limits.POST_BYTES)
    reading.account.log_changes()
    return text


def smp_ids(source: str | Path, split: str = "test") -> dict[int, pl.Series]:
    """For each task of the SMP Cup, the ids in its `validation` or `test` list."""
    with ExitStack() as stack:
        ids = smp.listed_ids(files_in(source, Reading(), stack), split)
    if not ids:
        raise InputError(
            f"{source}: has no SMPCUP2017_{split.title()}Set_TaskN.txt; check the path"
        )
    return ids


def _check(sources: Iterable[object], columns: Mapping[str, str], encoding: str | None) -> None:
    if not sources or not all(isinstance(source, str | Path) and source for source in sources):
        raise UsageError("give one or more paths or addresses to read")
    check_roles(columns)
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError) as error:
        raise UsageError(f"--encoding: {encoding!r} is unknown; try utf-8 or gbk") from error
