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

TOO_DEEP = "its values are nested hundreds deep; check that it is the right file"


def read_bytes(path: Path, limit_mb: int) -> bytes:
    limit = limit_mb * 1_000_000
    too_large = InputError(
        f"{path}: the file is larger than the limit of {limit_mb} MB; check that it is the right one"
    )
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            content = file.read(-1 if path.is_file() else limit + 1)  # a pipe states no size, and may never end
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    except ValueError as error:
        raise InputError(f"{str(path)!r}: no file can have this name; check the path") from error
    if len(content) > limit:
        raise too_large
    return content


def read_text(path: Path, limit_mb: int = 1) -> str:
    try:
        return read_bytes(path, limit_mb).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def named_in(folder: Path, name: str) -> Path:
    """A path as a file in that folder gives it, perhaps one that was written on Windows."""
    return folder / name.replace("\\", "/")


def check_writable(outputs: Iterable[Path], inputs: Iterable[Path | str]) -> None:
    """Before a long run, so that its results are not lost at the end."""
    taken = {Path(path).resolve() for path in inputs}
    for path in outputs:
        with _writing(path):
            if path.resolve() in taken:
                raise InputError(f"{path}: it is a file that this command already uses; choose another name")
            taken.add(path.resolve())
            TemporaryFile(dir=path.parent).close()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes."""
    with _writing(path):
        scratch = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
        try:
            if path.is_file():
                _create_like(path, scratch)
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def creating(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield a new, empty file, which stays only if the block finishes."""
    with _writing(path):
        try:
            path.touch(mode, exist_ok=False)
        except FileExistsError as error:
            raise InputError(f"{path}: {error.strerror}; nothing was written, so choose another place") from error
        try:
            yield path
        except BaseException:
            path.unlink()
            raise


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        if path.exists() and not path.is_file():  # as root, a file would take the place of /dev/null
            raise InputError(f"{path}: it is a folder, a device or a pipe; choose another name")
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}; choose another place") from error


def keep_old(path: Path) -> Path:
    """Copy a file that is about to be replaced to the first free `NAME.before-N`."""
    names = (path.with_name(f"{path.name}.before-{number}") for number in itertools.count(1))
    copy = next(name for name in names if not (name.exists() or name.is_symlink()))
    with creating(copy, 0o600):  # it may hold passwords
        shutil.copyfile(path, copy)
    return copy


def _create_like(old: Path, new: Path) -> None:
    """The old file may hold passwords, and a service may read it by its group."""
    status = old.stat()
    new.touch(0o600)
    with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no such owners
        os.chown(new, status.st_uid, status.st_gid)
    with suppress(OSError):  # a memory stick has no modes
        new.chmod(status.st_mode | stat.S_IWUSR)
