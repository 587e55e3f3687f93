"""Refuses calls from other sites. The page can kill processes, and any site can reach loopback."""

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # So the browser itself refuses to turn text into markup.
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


def guard(port: int, token: str) -> Middleware:
    """Returns middleware that refuses other hosts, other origins, and calls without the token.

    The page's own files hold no secret, so fetching them needs no token.
    """
    hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
    credentials = f"Bearer {token}".encode()

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host")
        if host not in hosts:  # Another site's name may have been pointed at loopback.
            return refusal(403, f"this page is served only as {hosts[0]}")
        if request.headers.get("Origin") not in (None, f"{request.scheme}://{host}"):
            return refusal(403, "another site may not call this page")
        shown = request.headers.get("Authorization", "").encode(errors="replace")
        if request.method not in ("GET", "HEAD") and not secrets.compare_digest(shown, credentials):
            return refusal(401, "open the whole address that `ringlab ui` printed; it changes with each run")
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
