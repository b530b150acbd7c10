"""Commands that make a profile or use one."""

import gc
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from tagfolk.cli.options import Reading, Settings, Sources, Table
from tagfolk.cli.outputs import check_file, check_folder
from tagfolk.cli.results import check_table_file, deliver, show_line
from tagfolk.cli.session import Common
from tagfolk.cli.terminal import doing
from tagfolk.errors import NotEnoughDataError, UsageError
from tagfolk.storage.atomic import remove_drafts

log = logging.getLogger("tagfolk")

Folder = Annotated[Path, Argument(metavar="PROFILE", help="A folder made by `tagfolk profile`.")]
TopMembers = Annotated[int, Option(min=1, metavar="K", help="How many members to list.")]


def profile(
    sources: Sources,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    settings: Settings,
    reading: Reading,
    common: Common,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="The report's heading.  [default: the source]")
    ] = None,
) -> None:
    """Run all four jobs and write a report: the main job."""
    from tagfolk import pipeline
    from tagfolk.pipeline.folder import check_replaceable, excluded_from

    check_folder(output, sources)
    check_replaceable(output)
    given = settings.given(common)
    community = reading.read(sources, excluded=excluded_from(output))
    with _stages_kept(output) as stages:
        title = title or _name_of(sources[0])
        result = pipeline.profile(community, title=title, checkpoints=stages, **given)
        with doing("Writing the profile"):
            result.save(output)
    for job, outcome in result.summary["jobs"].items():
        show_line(f"{job:<11}{_in_brief(outcome)}")
    show_line(f"{'report':<11}{output / 'report.html'}")


def serve(
    paths: Annotated[list[str], Argument(metavar="DIR|MODEL", help="A profile, or models.")],
    common: Common,
    host: Annotated[str, Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    allow_learn: Annotated[
        bool, Option("--allow-learn", help="Accept Annif's /v1 learn call.")
    ] = False,
    discourse: Annotated[
        str | None, Option(metavar="URL", help="Suggest tags for this forum's new topics.")
    ] = None,
    apply_above: Annotated[
        float | None, Option(metavar="P", help="Write tags that score at least P to the forum.")
    ] = None,
    include_restricted: Annotated[
        bool, Option("--include-restricted", help="Tag a forum's restricted categories too.")
    ] = False,
) -> None:
    """Start the web app and the HTTP API."""
    from tagfolk import service

    gc.set_threshold(700)  # Python's own, as a server must free its garbage promptly.
    service.serve(
        paths,
        host=host,
        port=port,
        allow_learn=allow_learn,
        discourse=discourse,
        apply_above=apply_above,
        restricted=include_restricted,
        threads=common.threads,
    )


def experts(
    folder: Folder,
    tag: Annotated[list[str] | None, Option(metavar="T", help="A tag. Repeatable.")] = None,
    text: Annotated[str | None, Option(metavar="QUESTION", help="A new question.")] = None,
    top: TopMembers = 10,
    output: Table = None,
) -> None:
    """List who knows a topic and is likely to be around."""
    if bool(tag) == (text is not None):
        raise UsageError("give either --tag or --text")
    found = _open(folder, output).experts(tag or (), text=text, top=top)
    if found.is_empty():
        log.info("Nobody has written about that.")
    deliver([found], output)


def similar(
    folder: Folder,
    user: Annotated[str, Argument(metavar="USER", help="A member's id.")],
    top: TopMembers = 10,
    output: Table = None,
) -> None:
    """List the members most like one member."""
    found = _open(folder, output).similar(user, top=top)
    if found.is_empty():
        log.info("Nobody shares a topic with that member.")
    deliver([found], output)


def submit(
    folder: Folder,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")],
    ids: Annotated[
        Path | None, Option(metavar="DIR", help="Only the ids listed in this SMP Cup folder.")
    ] = None,
    part: Annotated[
        Literal["validation", "test"] | None, Option(help="Which lists of --ids.  [default: test]")
    ] = None,
) -> None:
    """Write a profile's SMP Cup submission, for all three tasks."""
    from tagfolk.pipeline import Profile
    from tagfolk.sources import smp_ids
    from tagfolk.storage.submissions import write_smp_submission

    if part and not ids:
        raise UsageError("--part chooses among the lists of --ids; give that too")
    check_file(output, [*_files_of(folder), ids])
    result = Profile.open(folder, history=False)
    tables = {"keyphrases": result.posts, "interests": result.members, "growth": result.members}
    tasks: dict[str, Any] = {job: table for job, table in tables.items() if job in result.models}
    if not tasks:
        raise NotEnoughDataError(f"{folder}: the profile has no keyphrases, interests or growth")
    write_smp_submission(output, ids=smp_ids(ids, part or "test") if ids else None, **tasks)
    log.info("Wrote %s", output)


def _open(folder: Path, output: Path | None) -> Any:
    from tagfolk.pipeline import Profile

    check_table_file(output, _files_of(folder))
    return Profile.open(folder, history=False)


def _files_of(folder: Path) -> list[Path]:
    from tagfolk.pipeline.folder import SUMMARY, read_summary

    return [folder / name for name in (SUMMARY, *read_summary(folder)["files"])]


@contextmanager
def _stages_kept(output: Path) -> Iterator[Path]:
    """A folder for finished stages, beside the output. It lasts until the profile is written."""
    target, start = output.resolve(), time.time()
    stages = target.with_name(f".{target.name}.stages")
    try:
        yield stages
    except BaseException:
        if any(stages.glob("*/stage.json")):
            log.info("Finished stages are kept in %s; run the same command to go on.", stages)
        else:
            shutil.rmtree(stages, ignore_errors=True)
        raise
    shutil.rmtree(stages, ignore_errors=True)
    remove_drafts(target, before=start)


def _name_of(source: str) -> str:
    """A source's last name: never a path on this machine, nor a password."""
    from urllib.parse import urlsplit

    if source.startswith(("http://", "https://")):
        return urlsplit(source).hostname or "Forum"
    path = Path(source).resolve()
    if source == "-" or "://" in source or path.stem in ("community", "posts"):
        return "Community profile"
    return path.name if path.is_dir() else path.stem


def _in_brief(outcome: dict[str, Any]) -> str:
    if outcome["status"] == "skipped":
        return f"skipped: {outcome['reason']}"
    if "untested" in outcome:
        return f"done, but not tested: {outcome['untested']}"
    return "{measure} {score:.3f}, against {baseline:.3f} for {baseline_name}".format_map(outcome)
