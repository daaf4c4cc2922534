"""The ASGI application: the routes of the JSON API and of the static files."""

from collections.abc import Callable, Collection
from importlib.resources import files

from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from rrw_cli.errors import UnknownItemError, UsageError
from rrw_cli.publishing.query_service import PublicQueryService
from rrw_cli.publishing.snippet import SNIPPET_FILENAME, render_snippet
from rrw_cli.web.parameters import MAX_LIMIT, QueryParameters
from rrw_cli.web.reloader import DatabaseReloader

type ResponseBody = dict[str, object]
type Handler = Callable[[PublicQueryService, QueryParameters], ResponseBody]

_STATIC_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
"""The file name and media type for each URL path."""

_MAX_WORKER_THREADS = 2


def create_app(reloader: DatabaseReloader) -> Starlette:
    """Return the application, without middleware. It queries the current service of `reloader`."""
    routes = [*_create_api_routes(reloader), *_create_static_routes()]
    client_errors = (UnknownItemError, UsageError, HTTPException)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(client_errors, _handle_error))
    app.router.redirect_slashes = False  # Behind a proxy, the redirect would name the wrong host.
    return app


def _create_api_routes(reloader: DatabaseReloader) -> list[Route]:
    limiter = CapacityLimiter(_MAX_WORKER_THREADS)

    def create_route(path: str, handler: Handler, parameter_names: Collection[str]) -> Route:
        async def handle_request(request: Request) -> Response:
            service = reloader.query_service
            parameters = QueryParameters(request.query_params, parameter_names)
            if _can_run_inline(handler, request):
                body = handler(service, parameters)
            else:
                body = await to_thread.run_sync(handler, service, parameters, limiter=limiter)
            return JSONResponse(body)

        return Route(path, handle_request)

    async def handle_health(request: Request) -> Response:
        if reloader.last_error:  # Its text contains file paths, so it is only logged.
            return JSONResponse({"status": "stale"}, 503)
        return JSONResponse({"status": "ok"})

    return [
        create_route("/api/recommend", _handle_recommend, ["item", "n", "level", "unknown"]),
        create_route("/api/search", _handle_search, ["q", "n"]),
        create_route("/api/cluster", _handle_cluster, ["item"]),
        create_route("/api/keywords", _handle_keywords, ["item", "n"]),
        create_route("/api/item", _handle_item, ["item"]),
        Route("/api/health", handle_health),
    ]


def _can_run_inline(handler: Handler, request: Request) -> bool:
    """Return whether `request` is for one item's list without a cutoff.

    That query takes less time than dispatching it to a worker thread.
    """
    query = request.query_params
    return handler is _handle_recommend and "level" not in query and len(query.getlist("item")) == 1


def _handle_recommend(service: PublicQueryService, parameters: QueryParameters) -> ResponseBody:
    item_ids = parameters.parse_item_ids()
    limit = parameters.parse_limit(default=10)
    level = parameters.parse_level()
    skip_unknown = parameters.parse_skip_unknown()
    summaries = service.recommend_items(item_ids, limit, level, skip_unknown=skip_unknown)
    return {"recommendations": summaries}


def _handle_search(service: PublicQueryService, parameters: QueryParameters) -> ResponseBody:
    text = parameters.parse_query_text()
    return {"results": service.search_items(text, parameters.parse_limit(default=20))}


def _handle_cluster(service: PublicQueryService, parameters: QueryParameters) -> ResponseBody:
    return {"members": service.find_cluster_members(parameters.parse_item_id())}


def _handle_keywords(service: PublicQueryService, parameters: QueryParameters) -> ResponseBody:
    item_id = parameters.parse_item_id()
    return {"keywords": service.propose_keywords(item_id, parameters.parse_limit(default=5))}


def _handle_item(service: PublicQueryService, parameters: QueryParameters) -> ResponseBody:
    item_id = parameters.parse_item_id()
    summary = service.get_item_summary(item_id)
    return {**summary, "levels": service.compute_levels(item_id, MAX_LIMIT)}


async def _handle_error(request: Request, error: Exception) -> Response:
    """Return the JSON response for a client error."""
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, UnknownItemError):
        return JSONResponse({"error": str(error), "unknown": error.items}, 404)
    return JSONResponse({"error": str(error)}, 400)


def _create_static_routes() -> list[Route]:
    snippet = render_snippet("service", MAX_LIMIT)
    routes = [_create_static_route(f"/{SNIPPET_FILENAME}", snippet, "text/javascript")]
    for path, (filename, media_type) in _STATIC_FILES.items():
        content = files("rrw_cli.web").joinpath("static", filename).read_bytes()
        routes.append(_create_static_route(path, content, media_type))
    return routes


def _create_static_route(path: str, content: bytes, media_type: str) -> Route:
    async def handle_request(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(path, handle_request)
