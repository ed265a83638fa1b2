"""Serve a stand-in over HTTP. The server starts and stops in milliseconds, and can drop a connection on purpose."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from crowdtrial.config.errors import UserError
from crowdtrial.hits.standins.wire import Lost, Reply, Request

_MAX_BODY_BYTES = 10_000_000


class _Server(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128
    respond: Callable[[Request], Reply]


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30
    disable_nagle_algorithm = True

    def _answer(self) -> None:
        length = self.headers.get("content-length", "0")
        if not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
            self.send_error(413)
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        with suppress(Lost, ConnectionError):
            reply = self.server.respond(Request(self.command, self.path, headers, self.rfile.read(int(length))))
            self.send_response(reply.status)
            for name, value in {**reply.headers, "content-length": str(len(reply.body))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

    do_GET = do_POST = do_PATCH = do_DELETE = _answer

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, because addresses hold worker IDs."""


@contextmanager
def serve(respond: Callable[[Request], Reply], port: int) -> Iterator[str]:
    """Serve on loopback from a thread, and yield the server's URL."""
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise UserError(f"The rehearsal marketplace cannot use port {port}: {error.strerror}. Use another.") from error
    server.respond = respond
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
