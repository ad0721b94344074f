"""`reasoner serve`: runs the explorer on the loopback interface, and rejects cross-origin requests."""

import logging
import os
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import Request
from fastapi.responses import JSONResponse, Response

from reasoner.errors import ReasonerError
from reasoner.explorer.app import build_app, select_example_triples
from reasoner.inference.reasoner import Reasoner
from reasoner.io.verdict_store import VerdictStore

logger = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
VERDICTS_FILE = "verdicts.csv"  # in the run directory
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise ReasonerError(f"Cannot listen on port {port}: {cause}. Choose another --port, or 0 for any.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a delayed ACK adds 40 ms to each response
    return listener


def run_explorer(
    model: Reasoner, listener: socket.socket, verdicts_path: Path | None, on_ready: Callable[[str], None]
) -> None:
    """Serve the page until Ctrl+C. `on_ready` receives its URL."""
    store = VerdictStore(verdicts_path or model.folder / VERDICTS_FILE)
    server = build_explorer_server(model, store)
    _initialize_caches(model)
    logger.info(f"Verdicts are saved in {store.path}. Stop with Ctrl+C.")
    on_ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
    with suppress(KeyboardInterrupt):
        server.run([listener])


def build_explorer_server(model: Reasoner, store: VerdictStore) -> uvicorn.Server:
    app = build_app(model, store, should_stop=lambda: server.should_exit)

    @app.middleware("http")
    async def check_origin(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        error = _find_origin_error(request.headers, request.scope["path"])
        response = JSONResponse({"error": error}, 403) if error else await call_next(request)
        response.headers.update(_SECURITY_HEADERS)
        return response

    server: uvicorn.Server = uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none"))
    return server


def _find_origin_error(headers: Mapping[str, str], path: str) -> str | None:
    """Return an error message if the request may come from another site. A browser lets any site send to loopback."""
    host = headers.get("host", "").lower()
    hostname, _, port = host.partition(":")  # any port is allowed, since a tunnel may change it
    if hostname not in (LOOPBACK, "localhost") or (port and not port.isdigit()):
        return f"The explorer accepts only the hosts {LOOPBACK} and localhost."
    is_cross_site = path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_cross_site or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "The explorer accepts only requests from its own page."
    return None


def _initialize_caches(model: Reasoner) -> None:
    """Load the compiled kernels and index the graph, so that the first request is as fast as the later ones."""
    for head, relation, tail in model.vocabulary.decode_triples(select_example_triples(model)[:1]):
        for query in (head, relation, None), (None, relation, tail), (head, None, tail):
            model.predict(*query, include_known=True)
        model.explain(head, relation, tail)
