"""Where a camera is, kept so that its password cannot be printed by accident."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from pydantic import Secret

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?", re.ASCII | re.IGNORECASE)
_HIDDEN = "(hidden, as it may hold a password)"


@dataclass(frozen=True)
class Url:
    """Some makers put the password in the path or the query, so only the scheme and the host are ever shown."""

    scheme: str
    host: str  # with its port
    user: str = field(repr=False)
    password: str = field(repr=False)
    path: str = field(repr=False)  # with its query

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}"

    def reveal(self, with_login: bool) -> str:
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if with_login and self.user else ""
        return f"{self.scheme}://{login}{self.host}{self.path}"


def parse_url(text: str) -> Url | None:
    """None for a path. Unlike `urlsplit`, it takes a password as people paste it, and its errors quote nothing."""
    scheme, is_url, rest = text.strip().partition("://")
    if not is_url:
        return None
    if scheme.lower() not in _SCHEMES:
        raise ValueError(f"unknown kind of URL; begin it with one of {', '.join(f'{s}://' for s in _SCHEMES)}")
    head, tail = _split_at_path(rest)
    if "@" in tail and ("@" in head or _is_host(head) or tail.count("@") > 1):
        # A wrong guess would show a part of the password as the host, and send the rest there.
        raise ValueError(
            "cannot tell the password from the host; "
            "in a password or a query write @ as %40, / as %2F, ? as %3F and # as %23"
        )
    login, _, place = rest.rpartition("@")
    host, path = _split_at_path(place)
    if not _is_host(host):
        raise ValueError("the URL's host or port is not valid; write it as rtsp://USER:PASSWORD@HOST:PORT/PATH")
    user, _, password = login.partition(":")
    return Url(scheme.lower(), host, unquote(user), unquote(password), quote(path, safe="%/?&=:;,+!$'()*[]"))


def _split_at_path(text: str) -> tuple[str, str]:
    head = re.split("[/?#]", text, maxsplit=1)[0]
    return head, text[len(head) :]


def _is_host(text: str) -> bool:
    return bool((found := _HOST.fullmatch(text)) and 0 < int(found[1] or 1) < 65536)


class Address(Secret[str]):
    """A URL or a path, whose `str`, `repr` and JSON leave out all that could be a password."""

    def _display(self) -> str:
        text = self.get_secret_value()
        try:
            url = parse_url(text)
        except ValueError:
            return _HIDDEN
        if url:
            return str(url)
        # A mistyped URL looks like a path.
        return _HIDDEN if re.search(r"[@?=]|^[^/]*:", text) else text
