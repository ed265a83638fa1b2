"""Limit what a request may ask of the server, and add the security headers to every response."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 500_000
_MAX_KEYS = 100_000


class RateLimit:
    """A token bucket for each key, which holds `burst` requests and refills at `per_second`. It is per process."""

    def __init__(self, per_second: float, burst: int, clock: Callable[[], float]) -> None:
        self._per_second = per_second
        self._burst = burst
        self._clock = clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def spend(self, key: str) -> None:
        """Count a request, and refuse it with status 429 if the key's bucket is empty."""
        self._take(key, 1)

    def refuse_if_spent(self, key: str) -> None:
        """Refuse a request as `spend` would, without counting it."""
        self._take(key, 0)

    def _take(self, key: str, cost: int) -> None:
        with self._lock:
            now = self._clock()
            left, then = self._buckets.pop(key, (self._burst, now))
            left = min(self._burst, left + max(now - then, 0) * self._per_second)
            self._buckets[key] = (left - cost if left >= 1 else left, now)
            if len(self._buckets) > _MAX_KEYS:
                self._buckets.popitem(last=False)
        if left < 1:
            raise HTTPException(429, headers={"Retry-After": "1"})


def security_headers(frame_ancestors: Sequence[str]) -> dict[str, str]:
    """Return the headers of every response. A site that may frame the pages may also receive their forms."""
    policy = {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "connect-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'", *frame_ancestors],
        "frame-ancestors": list(frame_ancestors) or ["'none'"],
    }
    return {
        "Content-Security-Policy": "; ".join(" ".join([name, *sources]) for name, sources in policy.items()),
        "Referrer-Policy": "no-referrer",  # A trial's URL is its key.
        "X-Content-Type-Options": "nosniff",
        "X-Robots-Tag": "noindex",
        "Cache-Control": "no-store",
    }


class Guard:
    """Middleware that stops reading a body at its limit, and adds the headers that a response lacks."""

    def __init__(self, app: ASGIApp, headers: dict[str, str]) -> None:
        self._app = app
        self._headers = [(name.lower().encode(), value.encode()) for name, value in headers.items()]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise HTTPException(413)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                present = dict(message["headers"])
                missing = [(name, value) for name, value in self._headers if name not in present]
                message["headers"] = [*message["headers"], *missing]
            await send(message)

        await self._app(scope, receive_within_limit, send_with_headers)
