"""Run the trial server on a socket."""

import gc
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from crowdtrial.config.errors import UserError

CLIENT_IP_HEADER_VARIABLE = "CROWDTRIAL_CLIENT_IP_HEADER"


@contextmanager
def listening(host: str, port: int) -> Iterator[socket.socket]:
    """Open the server's socket. Port 0 means any free port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {port} of {host}. Is the study served already? Try another --port."
        ) from error
    # Without this, a reply's headers and body go out 40 ms apart. Accepted connections inherit it.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener:
        yield listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: ASGIApp) -> uvicorn.Server:
    """Return a server that keeps no access log, since addresses, worker IDs and tokens would be in it."""
    header = os.environ.get(CLIENT_IP_HEADER_VARIABLE)
    config = uvicorn.Config(
        _with_client_from(header, app) if header else app,
        access_log=False,
        log_level="warning",
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)


def _with_client_from(header: str, app: ASGIApp) -> ASGIApp:
    """Return the application with each visitor's address, which the rate limits go by, taken from a proxy's header."""

    async def with_client(scope: Scope, receive: Receive, send: Send) -> None:
        address = Headers(scope=scope).get(header)
        await app({**scope, "client": (address, 0)} if address else scope, receive, send)

    return with_client


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until the process is interrupted."""
    gc.freeze()  # The corpus stays for good. Walking it in every collection would pause all participants.
    gc.set_threshold(2000, 10, 1000)  # So would a large collection, or one that walks the running trials' logs.
    sys.setswitchinterval(0.0002)  # Otherwise each database call waits 5 ms for a busy thread.
    with suppress(KeyboardInterrupt):
        server_for(app).run([listener])
