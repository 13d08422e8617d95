"""Who may ask the app for anything, and what its pages may do."""

import re
import secrets
import socket
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from railsift.core.remedies import worded_for
from railsift.web.settings import ServeSettings, address_of, is_loopback

UPLOADS = "/api/uploads"
_COOKIE = "railsift-token"
_MAX_BODY_BYTES = 2**20
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")


def refusal(status: int, sentence: str, **about: str) -> Response:
    return JSONResponse({"error": sentence, **about}, status)


class Guard:
    """Middleware that checks the host, origin, token and size of every request."""

    def __init__(self, settings: ServeSettings) -> None:
        self._settings = settings
        policy = (
            "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
            f"img-src 'self' {settings.tile_origin}"
        )
        self._headers = {
            "Content-Security-Policy": policy.strip(),
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-store",
        }

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        with worded_for("app"):
            response = self._intercept(request) or await call_next(request)
        response.headers.update(self._headers)
        return response

    def _intercept(self, request: Request) -> Response | None:
        """The answer to a request that must not reach the app, or None to let it through."""
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        if not self._is_own_host(host):
            return refusal(403, "That host name is not this app's; use the address it printed.")
        is_cross_site = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        is_home_page = request.method == "GET" and path == "/"
        origin = headers.get("origin", f"http://{host}")
        if (is_cross_site and not is_home_page) or origin not in (
            f"http://{host}",
            f"https://{host}",
        ):
            return refusal(403, "Other sites may not use this app; open it in its own tab.")
        if self._settings.token:
            if is_home_page and self._is_token(token := request.query_params.get("token", "")):
                # The token leaves the address bar, where it would be copied along with links.
                redirect = RedirectResponse("/", 303)
                redirect.set_cookie(_COOKIE, token, httponly=True, samesite="lax")
                return redirect
            bearer = headers.get("authorization", "").removeprefix("Bearer ")
            if not (self._is_token(bearer) or self._is_token(request.cookies.get(_COOKIE, ""))):
                return refusal(401, "This app needs its token; add /?token=TOKEN to its address.")
        is_too_long = int(headers.get("content-length", 0)) > _MAX_BODY_BYTES
        is_upload = (request.method, path) == ("PUT", UPLOADS)
        if not is_upload and (is_too_long or "transfer-encoding" in headers):
            return refusal(413, "The request is too long; only an upload may exceed 1 MB.")
        return None

    def _is_own_host(self, host: str) -> bool:
        """Whether the Host header names this app. Another name may be DNS rebinding."""
        if not (match := _HOST.fullmatch(host)):
            return False
        name, bound = match[1] or match[2], self._settings.host
        if is_loopback(name) or is_loopback(bound):
            return is_loopback(name)
        return bool(address_of(name)) or name in (bound.lower(), socket.gethostname().lower())

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), (self._settings.token or "").encode())
