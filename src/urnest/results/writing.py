"""Write files so that nothing is lost: never over the input, and never by halves."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from urnest.errors import DataError
from urnest.tables.reading import was_read

Target = str | os.PathLike[str]


def check_writable(path: Target) -> None:
    """Refuse now what ``replacing`` would refuse later."""
    with _draft(path):
        pass


@contextmanager
def replacing(path: Target) -> Iterator[Path]:
    """A file to write in place of ``path``, which it replaces in one step once it is whole."""
    with _draft(path) as (draft, target):
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)


@contextmanager
def _draft(path: Target) -> Iterator[tuple[Path, Path]]:
    try:
        target = Path(path).expanduser().resolve()
        # Unlike exists(), stat() reports a name that can never be written.
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(target.stat().st_mode):
                raise DataError(f"{path} is a folder or a device. Give the name of a file.")
            if was_read(target):
                raise DataError(f"{path} is the input, and would be lost. Choose another name.")
            target.open("rb+").close()  # a rename would get past a read-only file
        draft = target.with_name(f".urnest-{secrets.token_hex(6)}.tmp")
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, draft)
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(
            f"{path} cannot be written: {error.strerror or error}. Choose another place."
        ) from error
