"""Who may see the page: the Host, the Origin and the token of each request."""

import hmac
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_COOKIE_S = 400 * 24 * 3600  # the longest that browsers allow; each visit renews it
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class Access:
    def __init__(self, app: ASGIApp, token: str, names: Collection[str], port: int) -> None:
        self._app, self._token = app, token
        self._names = {"localhost", *map(str.lower, names)}
        self._cookie = f"cranepilot-{port}"  # a browser shares its cookies among a host's ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, is_page = HTTPConnection(scope), scope["type"] == "http"
        answer = self._app
        if refusal := self._refusal(request):
            answer = PlainTextResponse(refusal, 403) if is_page else WebSocketClose(1008)
        elif is_page and "token" in request.query_params:
            answer = RedirectResponse("/", 303)  # so that the token does not stay on the screen

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if self._token and not refusal:
                    headers.append("Set-Cookie", self._renewal())
            await send(message)

        await answer(scope, receive, send_guarded)

    def _refusal(self, request: HTTPConnection) -> str:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_ours(host):
            return "Ask for this page by its address, or add this name to `names` in [hud]."
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return "Other sites may not use this page."
        offered = request.query_params.get("token", request.cookies.get(self._cookie, ""))
        if self._token and not hmac.compare_digest(offered.encode(), self._token.encode()):
            return "Open this page once with /?token= and the token in [hud] after it."
        return ""

    def _is_ours(self, host: str) -> bool:
        """A stranger can point a name of their own at this computer, but not an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or ip_address(name).is_loopback or bool(self._token)
        except ValueError:
            return False

    def _renewal(self) -> str:
        response = Response()
        response.set_cookie(self._cookie, self._token, _COOKIE_S, httponly=True)
        return response.headers["set-cookie"]
