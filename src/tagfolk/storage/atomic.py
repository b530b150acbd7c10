"""Write under a temporary name, then rename."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tagfolk.errors import OutputError


@contextmanager
def replacing_file(path: str | Path) -> Iterator[Path]:
    """Yield a path to write. It replaces `path` only if the block ends well."""
    target = Path(path).resolve()
    if target.is_dir():
        raise OutputError(f"{path}: is a folder; give the name of a file")
    with _draft_of(target, path) as draft:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def replacing_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty folder to fill. It replaces `path` only if the block ends well.

    The caller first checks that what stands at `path` may be replaced.
    """
    target = Path(path).resolve()
    with _draft_of(target, path) as draft:
        draft.mkdir()
        yield draft
        if not target.exists():
            draft.rename(target)
            return
        shutil.copymode(target, draft)
        earlier = target.rename(draft.with_suffix(".earlier"))
        try:
            draft.rename(target)
        except BaseException:
            earlier.rename(target)
            raise
        shutil.rmtree(earlier)


@contextmanager
def _draft_of(target: Path, shown: str | Path) -> Iterator[Path]:
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.draft")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise OutputError(
            f"{shown}: cannot write ({error.strerror or error}); check the path, its permissions "
            "and the free space"
        ) from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.exists():
            draft.unlink()
