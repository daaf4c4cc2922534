"""Access control and size limits for every request, and security headers for every response."""

import re
from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter

MAX_QUERY_BYTES = 16 * 1024
MAX_REQUEST_BYTES = 64 * 1024

_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
SECURITY_HEADERS = [
    ("content-security-policy", _CONTENT_SECURITY_POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-cache"),
]

_ORIGIN_PATTERN = re.compile(r"(https?)://([a-z0-9._-]+|\[[0-9a-f:.]+\])(:[0-9]+)?/?")
_DEFAULT_PORT_SUFFIXES = {"http": ":80", "https": ":443"}


def add_middleware(
    app: ASGIApp, allowed_origins: Sequence[str], allowed_hosts: Sequence[str] | None
) -> ASGIApp:
    """Return `app` wrapped in the host check, the query limit and CORS, in that order.

    Args:
        app: The application.
        allowed_origins: The origins whose pages may read responses, from `normalize_origin`.
        allowed_hosts: The accepted names in the `Host` header, or None to accept any. Without
            this check, any web page could reach a loopback server by DNS rebinding.
    """
    if allowed_origins:
        app = CORSMiddleware(app, allow_origins=allowed_origins)
    app = QueryLimitMiddleware(app)
    if allowed_hosts is not None:
        app = TrustedHostMiddleware(app, allowed_hosts, www_redirect=False)
    return app


def normalize_origin(url: str) -> str:
    """Return `url` as browsers send it in the `Origin` header: lower case, no default port."""
    match = _ORIGIN_PATTERN.fullmatch(url.lower())
    if not match:
        raise UsageError(
            t"{Parameter('allow_origin', url)}: name one site without a path, "
            t"as in https://opac.example.org"
        )
    scheme, host, port_suffix = match.groups("")
    if port_suffix == _DEFAULT_PORT_SUFFIXES[scheme]:
        port_suffix = ""
    return f"{scheme}://{host}{port_suffix}"


def normalize_host(host: str) -> str:
    """Return `host` without its port, as `TrustedHostMiddleware` compares it.

    An asterisk is rejected: that middleware reads it as a wildcard, which can disable the check.
    """
    if "*" in host:
        raise UsageError(
            t"{Parameter('allow_host', host)}: name one host without a wildcard, "
            t"as in also-used.example.org"
        )
    return re.sub(r":[0-9]*\Z", "", host)


class QueryLimitMiddleware:
    """Responds with status 400, instead of calling `app`, to a query over `MAX_QUERY_BYTES`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(scope["query_string"]) > MAX_QUERY_BYTES:
            body = {"error": f"the query is longer than {MAX_QUERY_BYTES} bytes"}
            await JSONResponse(body, 400)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


class BoundedProtocol(HttpToolsProtocol):
    """Closes the connection if a request is still incomplete after `MAX_REQUEST_BYTES`.

    With httptools, Uvicorn buffers request headers without a limit.
    """

    _pending_byte_count = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._pending_byte_count += len(data)
        super().data_received(data)
        if self._pending_byte_count > MAX_REQUEST_BYTES:
            self.transport.close()

    def on_message_complete(self) -> None:
        self._pending_byte_count = 0
        super().on_message_complete()
