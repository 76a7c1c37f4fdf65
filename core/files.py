"""Reading users' files with one clear error, and writing ours whole or not at all."""

import itertools
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from cranepilot.core.errors import InputError


def read_bytes(path: Path, limit_mb: int) -> bytes:
    try:
        if path.stat().st_size > limit_mb * 1_000_000:
            raise InputError(f"{path}: the file is larger than the limit of {limit_mb} MB")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    return content


def read_text(path: Path, limit_mb: int = 1) -> str:
    try:
        return read_bytes(path, limit_mb).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def check_writable(outputs: Iterable[Path], inputs: Iterable[Path | str]) -> None:
    """Before a long run, so that its results are not lost at the end."""
    taken = {Path(path).resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken or path.is_dir():
            raise InputError(f"{path}: it is a folder, or a file that this command already uses; choose another name")
        taken.add(path.resolve())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise InputError(f"{path}: cannot write it: {error.strerror}; choose another place") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if path.is_file():
                _create_like(path, scratch)
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}; choose another place") from error


def keep_old(path: Path) -> Path:
    """Copy a file that is about to be replaced to the first free `NAME.before-N`."""
    names = (path.with_name(f"{path.name}.before-{number}") for number in itertools.count(1))
    copy = next(name for name in names if not (name.exists() or name.is_symlink()))
    try:
        copy.touch(0o600, exist_ok=False)  # it may hold passwords
        shutil.copyfile(path, copy)
    except OSError as error:
        raise InputError(f"{copy}: cannot write it: {error.strerror}; make room, and try again") from error
    return copy


def _create_like(old: Path, new: Path) -> None:
    """The old file may hold passwords, and a service may read it by its group."""
    status = old.stat()
    new.touch(0o600)
    with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no such owners
        os.chown(new, status.st_uid, status.st_gid)
    with suppress(OSError):  # a memory stick has no modes
        new.chmod(status.st_mode | stat.S_IWUSR)
