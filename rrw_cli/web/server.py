"""The HTTP server: a listening socket, a database reloader and Uvicorn."""

import ipaddress
import socket
from collections.abc import Collection
from contextlib import ExitStack
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from rrw_cli.errors import RrwError
from rrw_cli.messages import Parameter
from rrw_cli.publishing.threshold import DEFAULT_MIN_BATCH
from rrw_cli.recommendations.filters import DEFAULT_RULES, ListRules
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.web.app import create_app
from rrw_cli.web.middleware import (
    SECURITY_HEADERS,
    BoundedProtocol,
    add_middleware,
    normalize_host,
    normalize_origin,
)
from rrw_cli.web.reloader import DatabaseReloader

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")


class HttpServer:
    """A context manager whose constructor binds the port and loads the database.

    Args:
        db: The database.
        host: The address to listen on.
        port: The port to listen on; 0 selects a free one.
        min_shared: The privacy threshold, or None for the default.
        min_batch: The number of different baskets that must change before followed rows are shown.
        rules: The filters and rules of the lists.
        allow_origin: The origins whose pages may read the responses.
        allow_host: Further names to accept in the `Host` header, which is checked only if `host`
            is a loopback address.

    Attributes:
        url: The URL of the page, with the port that was bound.
    """

    def __init__(
        self,
        db: DatabaseReference,
        host: str = "127.0.0.1",
        port: int = 8000,
        *,
        min_shared: int | None = None,
        min_batch: int = DEFAULT_MIN_BATCH,
        rules: ListRules = DEFAULT_RULES,
        allow_origin: Collection[str] = (),
        allow_host: Collection[str] = (),
    ) -> None:
        url_host = f"[{host}]" if ":" in host else host
        allowed_origins = list(map(normalize_origin, allow_origin))
        allowed_hosts = [*_LOOPBACK_HOSTS, url_host, *map(normalize_host, allow_host)]
        with ExitStack() as stack:
            self._socket = stack.enter_context(_create_listening_socket(host, port))
            reloader = DatabaseReloader(db, min_shared, rules, min_batch)
            stack.enter_context(reloader.poll_in_background())
            self._exit_stack = stack.pop_all()

        bound_address, bound_port = self._socket.getsockname()[:2]
        self.url = f"http://{url_host}:{bound_port}/"
        is_loopback = ipaddress.ip_address(bound_address).is_loopback
        app = add_middleware(
            create_app(reloader), allowed_origins, allowed_hosts if is_loopback else None
        )
        self._uvicorn_server = _create_uvicorn_server(app)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._exit_stack.close()

    def serve_requests(self) -> None:
        """Handle requests until SIGINT, SIGTERM or a call of `request_shutdown`."""
        self._uvicorn_server.run([self._socket])

    def request_shutdown(self) -> None:
        """Make `serve_requests` return. Any thread may call this."""
        self._uvicorn_server.should_exit = True


def _create_listening_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # A host name that cannot be encoded is a TypeError.
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise RrwError(
            t"cannot listen on {host}, port {port}: {reason}. "
            t"Choose another {Parameter('host')} or {Parameter('port')}."
        ) from None


def _create_uvicorn_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        loop="uvloop",
        http=BoundedProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,  # The items that a reader views are as private as their loans.
        proxy_headers=False,
        server_header=False,
        headers=SECURITY_HEADERS,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
