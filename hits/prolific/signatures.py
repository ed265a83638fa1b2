"""Verify the token with which Prolific signs a participant's link."""

import logging
import math
import threading
from typing import Any
from urllib.parse import urlsplit

import httpx
import jwt

from crowdtrial.config.modes import Mode
from crowdtrial.config.phrases import phrase
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits.addresses import PROLIFIC_ISSUER, PROLIFIC_KEYS_PATH, PROLIFIC_PARAMETERS, is_loopback
from crowdtrial.hits.arrival import Arrival, BadArrival, Entrance
from crowdtrial.hits.marketplace import Refused
from crowdtrial.hits.prolific.api import connect

_LEEWAY_SECONDS = 60
"""The server's clock may be this far ahead of Prolific's."""
_KEYS_LAST_SECONDS = 3600
_BETWEEN_FETCHES_SECONDS = 10
_FETCH_SECONDS = 5
_NOT_SIGNED = phrase("This link does not have Prolific's signature. Please open the study again from Prolific.")


class Signatures:
    """Each server process has one of these, which keeps Prolific's keys. It needs no API token."""

    def __init__(self, settings: RecruitmentSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = -math.inf

    def verify(self, token: str, arrival: Arrival, entrance: Entrance) -> None:
        """Raise `BadArrival` unless the token is good. After its two minutes, it only lets its owner come back."""
        try:
            key = self._key(jwt.get_unverified_header(token).get("kid"), entrance)
            claims = jwt.decode(
                token,
                key.key,
                ["RS256"],
                issuer=PROLIFIC_ISSUER,
                options={"require": ["exp", "aud"], "verify_exp": False, "verify_iat": False, "verify_aud": False},
            )
        except jwt.PyJWTError:
            raise BadArrival(_NOT_SIGNED) from None
        if not self._is_for(arrival, claims, entrance.mode):
            raise BadArrival(_NOT_SIGNED)
        if entrance.clock() > claims["exp"] + _LEEWAY_SECONDS and not entrance.has_visited(arrival):
            raise BadArrival(phrase("This link has expired. Please open the study again from Prolific."))

    def _is_for(self, arrival: Arrival, claims: dict[str, Any], mode: Mode) -> bool:
        """Return whether the token is for this arrival. Its audience may hold placeholders, so only the host counts."""
        wanted = dict(zip(PROLIFIC_PARAMETERS, (arrival.worker, arrival.assignment, arrival.batch), strict=True))
        wanted["workspace_id"] = self._settings.prolific.workspace or ""
        signed = claims.get("prolific") or {}
        host = urlsplit(self._settings.public_url or "").hostname
        audiences = [claims["aud"]] if isinstance(claims["aud"], str) else claims["aud"]
        is_ours = any(
            is_loopback(url) if mode is Mode.REHEARSAL else urlsplit(url).hostname == host for url in audiences
        )
        return is_ours and all(signed.get(name) == value for name, value in wanted.items())

    def _key(self, kid: str | None, entrance: Entrance) -> jwt.PyJWK:
        """Return the key with this ID. Old keys serve while new ones cannot be fetched, and fetches are spaced."""
        if kid in self._keys and abs(entrance.clock() - self._fetched_at) < _KEYS_LAST_SECONDS:
            return self._keys[kid]
        with self._lock:
            if abs(entrance.clock() - self._tried_at) >= _BETWEEN_FETCHES_SECONDS:
                self._fetch(entrance)
            if kid in self._keys:
                return self._keys[kid]
            if self._fetched_at != self._tried_at:
                raise BadArrival(
                    phrase("We cannot check your link just now. Wait a minute, then open it again from Prolific.")
                )
        raise BadArrival(_NOT_SIGNED)

    def _fetch(self, entrance: Entrance) -> None:
        standin = entrance.standin if entrance.mode is Mode.REHEARSAL else None
        if entrance.mode is Mode.REHEARSAL and not standin:
            raise ValueError("A rehearsal with signed links needs its stand-in.")
        try:
            with connect(standin, _FETCH_SECONDS, {}) as client:
                published = client.get(PROLIFIC_KEYS_PATH).raise_for_status().json()
            self._keys = {key.key_id: key for key in jwt.PyJWKSet(published["keys"]).keys}
        except (httpx.HTTPError, jwt.PyJWTError, Refused, ValueError, KeyError, TypeError) as error:
            logging.getLogger(__name__).error("Prolific's keys for signed links cannot be fetched: %s", error)
            self._tried_at = entrance.clock()
        else:
            self._fetched_at = self._tried_at = entrance.clock()
