"""Write under a temporary name, then rename."""

import glob
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tagfolk.errors import OutputError

# A killed run cannot remove its draft. The next run for the same target does, once it is this old.
_ABANDONED_SECONDS = 3600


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


def remove_drafts(target: Path, before: float) -> None:
    """Remove what killed runs left beside `target`: drafts last changed before that time."""
    for left in target.parent.glob(f".{glob.escape(target.name)}.????????.draft"):
        with suppress(OSError):
            if left.stat().st_mtime < before:
                _remove(left)


@contextmanager
def _draft_of(target: Path, shown: str | Path) -> Iterator[Path]:
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.draft")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        remove_drafts(target, before=time.time() - _ABANDONED_SECONDS)
        yield draft
    except OSError as error:
        raise OutputError(
            f"{shown}: cannot write ({error.strerror or error}); check the path, its permissions "
            "and the free space"
        ) from error
    except OutputError as error:
        # A file inside a draft folder is named by where it was meant to be.
        raise OutputError(str(error).replace(str(draft), str(shown))) from error
    finally:
        _remove(draft)


def _remove(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        draft.unlink()
