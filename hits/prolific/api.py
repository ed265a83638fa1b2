"""Call Prolific's API, and sort its failures by what they mean for the caller."""

import json
import os
import re
from functools import cache, cached_property, partial
from itertools import count
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx

from crowdtrial.hits.addresses import PROLIFIC_API, PROLIFIC_ID, is_loopback, is_secure
from crowdtrial.hits.context import ClientContext
from crowdtrial.hits.marketplace import Refused
from crowdtrial.hits.retries import CONNECT_SECONDS, READ_SECONDS, Throttled, Unanswered, Unsent, with_retries
from crowdtrial.hits.standins.base import UNSERVED_URL, StandIn
from crowdtrial.hits.standins.wire import Lost, Request

Json = dict[str, Any]
_ROOT = "/api/v1"
_PAGE = 100
_NO_CONNECTION = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_TOKEN_REMEDY = "Create a token in Prolific's settings, under API tokens, and set PROLIFIC_API_TOKEN to it."
_certificates = cache(httpx.create_ssl_context)


class BadRequest(Refused):
    """Prolific understood the call and the token, and said no."""


class NotFound(BadRequest):
    """Prolific has nothing at that path."""


class Api:
    def __init__(self, context: ClientContext) -> None:
        self._context = context

    def call(self, method: str, path: str, **body: object) -> Json:
        """Make a read, or a write that is harmless to repeat. A GET's `body` is its query."""
        return with_retries(
            partial(self._attempt, method, path, body), "Prolific", self._context.sleep, at_most_once=False
        )

    def call_once(self, method: str, path: str, **body: object) -> Json:
        """Make a write that publishes, decides or pays, and so must not arrive twice."""
        return with_retries(
            partial(self._attempt, method, path, body), "Prolific", self._context.sleep, at_most_once=True
        )

    def download(self, method: str, path: str, **body: object) -> bytes:
        """Make a call that is harmless to repeat, and whose answer is a file."""
        attempt = partial(self._send, method, path, body)
        return with_retries(attempt, "Prolific", self._context.sleep, at_most_once=False).content

    def listing(self, path: str, identifier: str = "id", **query: object) -> list[Json]:
        """Return every row. Listings go by page number, by offset or not at all, and a page past the end is a 404.

        Only the query of a link is followed, so that the token goes to no other address.
        """
        found: dict[str, Json] = {}
        query |= {"page": 1, "page_size": _PAGE}
        for number in count(1):
            try:
                page = self.call("GET", path, **query)
            except NotFound:
                if number == 1:
                    raise
                break
            before = len(found)
            found |= {row[identifier]: row for row in page["results"]}
            link = (page["_links"].get("next") or {}).get("href") if "_links" in page else f"?page={number + 1}"
            if len(found) == before or not link:
                break
            query |= parse_qsl(urlsplit(link).query)
        return list(found.values())

    def _attempt(self, method: str, path: str, body: Json) -> Json:
        reply = self._send(method, path, body)
        if reply.status_code in (202, 204):
            return {}
        answer = _json(reply)
        if not isinstance(answer, dict):
            raise _unusable(method, path, reply)
        return answer

    def _send(self, method: str, path: str, body: Json) -> httpx.Response:
        what = _name(method, path)
        content: Json = {"params": body} if method == "GET" else {"json": body or None}
        try:
            reply = self._client.request(method, _ROOT + path, **content)
        except _NO_CONNECTION:
            raise Unsent(f"Prolific at {self._client.base_url} cannot be reached. Check the network.") from None
        except httpx.RequestError:
            raise Unanswered(f"Prolific did not answer {what}. Run the command again.") from None
        if reply.status_code == 429:
            raise Throttled
        if reply.status_code == 401:
            raise Refused(f"Prolific does not accept the API token. {_TOKEN_REMEDY}")
        if reply.is_client_error and reply.status_code != 408:
            kind = NotFound if reply.status_code == 404 else BadRequest
            raise kind(f"Prolific refused {what} (HTTP {reply.status_code}): {_reason(reply)}")
        if not reply.is_success:
            raise _unusable(method, path, reply)
        return reply

    @cached_property
    def _client(self) -> httpx.Client:
        """Return a client that keeps no connection open, so that a write is never lost on a stale one."""
        standin = self._context.standin
        return connect(standin, READ_SECONDS, {"authorization": f"Token {'rehearsal' if standin else _live_token()}"})


def connect(standin: StandIn | str | None, seconds: float, headers: dict[str, str]) -> httpx.Client:
    """Return a client of the stand-in or, without one, of Prolific. It waits `seconds` for an answer."""
    url = standin or _live_url()
    return httpx.Client(
        base_url=url if isinstance(url, str) else UNSERVED_URL,
        headers=headers,
        transport=httpx.MockTransport(partial(_deliver, url)) if isinstance(url, StandIn) else None,
        verify=_certificates() if isinstance(url, str) else True,
        trust_env=isinstance(url, str) and not is_loopback(url),
        timeout=httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
        limits=httpx.Limits(max_keepalive_connections=0),
    )


def _live_url() -> str:
    url = (os.environ.get("PROLIFIC_API_URL") or PROLIFIC_API).strip().rstrip("/").removesuffix(_ROOT)
    if not is_secure(url):
        raise Refused("PROLIFIC_API_URL must use HTTPS, or HTTP on loopback. Correct or unset it.")
    return url


def _live_token() -> str:
    token = os.environ.get("PROLIFIC_API_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise Refused(f"PROLIFIC_API_TOKEN is {'not a token' if token else 'not set'}. {_TOKEN_REMEDY}")
    return token


def _deliver(standin: StandIn, request: httpx.Request) -> httpx.Response:
    try:
        reply = standin.respond(Request(request.method, request.url.raw_path.decode(), request.headers, request.read()))
    except Lost:
        raise httpx.ReadError("The connection was lost.") from None
    return httpx.Response(reply.status, headers=dict(reply.headers), content=reply.body)


def _name(method: str, path: str) -> str:
    return f"{method} {re.sub(PROLIFIC_ID, '{id}', path)}"


def _unusable(method: str, path: str, reply: httpx.Response) -> Unanswered:
    what = _name(method, path)
    return Unanswered(f"Prolific gave no usable answer to {what} (HTTP {reply.status_code}). Try again later.")


def _json(reply: httpx.Response) -> object:
    try:
        return reply.json()
    except ValueError:
        return None


def _reason(reply: httpx.Response) -> str:
    """Return Prolific's reason for a refusal, without IDs, any of which could be a participant's."""
    body = _json(reply)
    error = body.get("error", body) if isinstance(body, dict) else None
    detail = (error.get("detail") or error.get("title") if isinstance(error, dict) else error) or reply.reason_phrase
    text = detail if isinstance(detail, str) else json.dumps(detail, ensure_ascii=False)
    return re.sub(PROLIFIC_ID, "(ID)", " ".join(text.split()))[:500]
