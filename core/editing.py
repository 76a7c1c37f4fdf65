"""Changing values in a user's TOML file, and nothing else in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from cranepilot.core.files import read_text, replacing


@contextmanager
def editing_toml(source: Path, out: Path) -> Iterator[tomlkit.TOMLDocument]:
    """Yield a file that `read_toml` has accepted, then save it as `out` with its comments and line ends."""
    text = read_text(source)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    yield document
    with replacing(out.resolve() if out.is_symlink() else out) as scratch:
        scratch.write_text(document.as_string(), "utf-8", newline="\r\n" if "\r\n" in text else "\n")
