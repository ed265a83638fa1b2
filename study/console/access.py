"""Decide who may use the console: over which connections, with which password or link, and for how long."""

import hmac
import os
import secrets
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from sqlalchemy import delete
from starlette.requests import Request
from starlette.responses import Response

from crowdtrial.config.errors import UserError
from crowdtrial.hits.addresses import derive, is_loopback
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import ConsoleSession
from crowdtrial.study.web.guards import RateLimit

PASSWORD_VARIABLE = "CROWDTRIAL_DASHBOARD_PASSWORD"
SESSION_SECONDS = 12 * 3600
LINK_SECONDS = 3600
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-proto", "x-forwarded-host")
_LOOPBACK_PEERS = ("127.0.0.1", "::1")


@dataclass(frozen=True)
class BrowserSession:
    """A signed-in browser. Its cookie holds `token`, which the store does not."""

    token: str

    @property
    def form_token(self) -> str:
        """Return what each of its forms must carry, and what no other site can know."""
        return derive(self.token, "forms", 32)


def is_local(request: Request) -> bool:
    """Return whether a request comes from this computer, and not through a proxy or a tunnel that runs on it."""
    is_proxied = any(name in request.headers for name in _PROXY_HEADERS)
    return _peer(request) in _LOOPBACK_PEERS and _names_loopback(request) and not is_proxied


def is_private(request: Request, public_url: str) -> bool:
    """Return whether a request came by HTTPS or from this computer.

    A proxy that does not say which it was is taken to serve `public_url`, unless the browser says otherwise.
    """
    said = request.headers.get("x-forwarded-proto")
    if said:
        return said.split(",")[0].strip() == "https"
    if request.scope["scheme"] == "https" or is_local(request):
        return True
    is_proxied = _peer(request) in _LOOPBACK_PEERS or "x-forwarded-for" in request.headers
    names_this_study = _names_loopback(request) or request.headers.get("host") == urlsplit(public_url).netloc
    origin = request.headers.get("origin", public_url)
    return is_proxied and names_this_study and origin.startswith("https://")


def is_from_another_site(request: Request) -> bool:
    return request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none")


def _peer(request: Request) -> str:
    return request.client.host if request.client else ""


def _names_loopback(request: Request) -> bool:
    """Return whether the Host header names this computer. Another site's name can be made to point here too."""
    try:
        return is_loopback(f"http://{request.headers.get('host', '')}")
    except ValueError:
        return False


class Access:
    """The console's password, sign-in links and sessions."""

    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._password = os.environ.get(PASSWORD_VARIABLE, "")
        if not self._password.isascii():
            raise UserError(f"{PASSWORD_VARIABLE} may hold only ASCII characters, since browsers differ on the others.")
        self._store = store
        self._clock = clock
        self._cookie = f"crowdtrial-console-{store.keys.identity}"
        self._links: dict[str, float] = {}
        self._guesses_by_address = RateLimit(per_second=1 / 60, burst=10, clock=clock)
        self._guesses_in_all = RateLimit(per_second=1 / 6, burst=100, clock=clock)

    @property
    def has_password(self) -> bool:
        return bool(self._password)

    def is_password(self, request: Request, given: str) -> bool:
        """Check a password. Past the limit on wrong ones, this refuses the right one too, so a guess learns nothing."""
        limits = ((self._guesses_by_address, _peer(request)), (self._guesses_in_all, ""))
        for limit, key in limits:
            limit.refuse_if_spent(key)
        if self._password and hmac.compare_digest(given.encode(errors="replace"), self._password.encode()):
            return True
        for limit, key in limits:
            limit.spend(key)
        return False

    def has_basic_password(self, request: Request) -> bool:
        """Return whether the request has the password in HTTP's basic scheme, with which a script can read."""
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return False
        try:
            given = b64decode(credentials).decode().partition(":")[2]
        except ValueError:
            return False
        return self.is_password(request, given)

    def new_link_key(self) -> str:
        key = secrets.token_urlsafe(24)
        self._links[self._digest(key)] = self._clock() + LINK_SECONDS
        return key

    def use_link_key(self, key: str) -> bool:
        """Return whether the key is good, which it then is no longer."""
        return self._links.pop(self._digest(key), 0) > self._clock()

    def session_of(self, request: Request) -> BrowserSession | None:
        token = request.cookies.get(self._cookie)
        if not token:
            return None
        with self._store.read() as database:
            row = database.get(ConsoleSession, self._digest(token))
        return BrowserSession(token) if row and row.expires_at > self._clock() else None

    def sign_in(self, request: Request, response: Response) -> None:
        token = secrets.token_urlsafe(32)
        now = self._clock()
        with self._store.write() as database:
            database.execute(delete(ConsoleSession).where(ConsoleSession.expires_at <= now))
            database.add(ConsoleSession(key=self._digest(token), expires_at=now + SESSION_SECONDS))
        # Without a path, the cookie is for the folder of the sign-in page, whatever prefix a proxy has taken off.
        response.set_cookie(
            self._cookie,
            token,
            SESSION_SECONDS,
            path=None,
            secure=not is_local(request),
            httponly=True,
            samesite="strict",
        )

    def sign_out(self, session: BrowserSession, response: Response) -> None:
        with self._store.write() as database:
            database.execute(delete(ConsoleSession).filter_by(key=self._digest(session.token)))
        response.set_cookie(self._cookie, "", 0, path=None)

    def _digest(self, token: str) -> str:
        """Return what is stored of a token. It depends on the mode and the password, so a new one ends all sessions."""
        return derive(self._store.keys.secret, ascii(("console", self._password, token)), 64)
