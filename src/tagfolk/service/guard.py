"""Who may ask, and how much: the checks that every request passes before it is routed."""

import base64
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagfolk.service.problems import problem

MAX_BODY_BYTES = 16 << 20
HEALTH_PATH = "/healthz"
WEBHOOK_PATH = "/webhooks/discourse"

# The first tells nothing private, and the second is signed.
_OPEN_PATHS = (HEALTH_PATH, WEBHOOK_PATH)
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_TOO_LARGE = f"the body is over the limit of {MAX_BODY_BYTES >> 20} MiB; send it in parts"
_SAFETY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"private, no-cache"),
]


def is_loopback(host: str) -> bool:
    """Judged by the name alone, since whoever owns another name decides where it points."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """ASGI middleware. Without a token, only requests made on this machine are let in."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        handler = self._refusal(scope) or self.app
        await handler(scope, _limited(receive), send_safely)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if _is_from_another_site(scope["method"], headers):
            return problem(403, "a page on another site may not use this server")
        if scope["path"] not in _OPEN_PATHS:
            if self.token is None and not _is_local(headers):
                return problem(
                    403,
                    "this server answers only as localhost; to reach it by another name or "
                    "through a proxy, start it with TAGFOLK_TOKEN set",
                )
            if self.token and not hmac.compare_digest(_given_token(headers), self.token.encode()):
                return problem(
                    401,
                    "send the token as `Authorization: Bearer TOKEN`, or as the password of any "
                    "user name",
                    {"WWW-Authenticate": 'Basic realm="tagfolk", charset="UTF-8"'},
                )
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, _TOO_LARGE)
        return None


def _is_from_another_site(method: str, headers: Headers) -> bool:
    """Browsers name the asker in headers that a page cannot forge. Following a link is fine."""
    if site := headers.get("sec-fetch-site"):
        is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not is_link
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _is_local(headers: Headers) -> bool:
    """Another name means that a site pointed its own at this machine, or a proxy published it."""
    try:
        host = urlsplit(f"//{headers.get('host', 'localhost')}").hostname
    except ValueError:
        return False
    return is_loopback(host or "") and not any(name in headers for name in _PROXY_HEADERS)


def _given_token(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""


def _limited(receive: Receive) -> Receive:
    """Count the body as it arrives, since a chunked one declares no length."""
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_within_limit
