"""Listens on loopback, lets in only requests that have the token, and starts the browser.

The token is the first part of every path, and all links are relative. So Back, reload and a new
tab work without a cookie, which a browser would send to every other port of loopback too.
"""

import os
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from ...core.errors import RundebugError
from ...core.filesystem import write_private
from .pages import Pages

HOST = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under `no-referrer`, our own forms would have no Origin
    "X-Content-Type-Options": "nosniff",
}
_NOTHING = "default-src 'none'"
_REFUSED = "Use the address that `rundebug open` printed. It changes at every start.\n"


class Server:
    def __init__(self, port: int) -> None:
        """Port 0 is any free one."""
        try:
            self.socket = socket.create_server((HOST, port))
        except OSError as error:
            why = os.strerror(error.errno or 0)
            raise RundebugError(f"Cannot listen on port {port}: {why}. Leave out --port.") from None
        port = self.socket.getsockname()[1]
        self._token = secrets.token_urlsafe(24)
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}
        self.address = f"http://{HOST}:{port}/{self._token}/"

    def run(self, pages: Pages) -> None:
        def page_or_end(request: Request, name: str) -> Response:
            """One page at a time, on the main thread, so that Ctrl-C ends even a long audit."""
            with until_interrupted():
                return pages.respond(request.method, name, dict(request.query_params))
            server.should_exit = True
            return PlainTextResponse("rundebug has ended.\n", 503)

        async def respond(request: Request) -> Response:
            token, slash, page = request.path_params["path"].partition("/")
            if not self._admits(request, token):
                response: Response = PlainTextResponse(_REFUSED, 403)
            elif not slash:
                response = RedirectResponse(f"/{self._token}/")
            else:
                response = page_or_end(request, page)
            policy = response.headers.get("Content-Security-Policy", _NOTHING)
            response.headers["Content-Security-Policy"] = f"{policy}; frame-ancestors 'none'"
            response.headers.update(_HEADERS)
            return response

        app = Starlette(routes=[Route("/{path:path}", respond, methods=["GET", "POST"])])
        # It logs nothing, since a request's line holds the token.
        config = uvicorn.Config(
            app,
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        server.run([self.socket])

    def _admits(self, request: Request, token: str) -> bool:
        host = request.headers.get("Host")
        return (
            host in self._hosts
            and request.headers.get("Origin") in (None, f"http://{host}")
            and secrets.compare_digest(token.encode(), self._token.encode())
        )


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Ctrl-C is the usual end. SIGTERM ends it the same way, so that it cleans up."""
    endings = signal.SIGINT, signal.SIGTERM
    before = {each: signal.signal(each, signal.default_int_handler) for each in endings}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


@contextmanager
def browser_at(address: str) -> Iterator[None]:
    """Every user can read a command line, so the browser is given a private file that leads on."""
    with TemporaryDirectory(prefix="rundebug-") as folder:
        page, target = Path(folder, "open.html"), escape(address)
        refresh = f'<meta http-equiv="refresh" content="0; url={target}">'
        write_private(page, f'<!doctype html>{refresh}<a href="{target}">Open rundebug</a>\n')
        # Starting a browser can block until it is closed.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
