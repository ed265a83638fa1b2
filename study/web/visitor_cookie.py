"""Recognise the browser in which someone began, where anyone could open their link.

An open link has no ID, or one that a stranger could guess. So it leads back to a trial only in a browser whose cookie
holds that trial's token. The trial's own address works anywhere, and needs no cookie.
"""

from urllib.parse import urlsplit

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session
from starlette.requests import Request
from starlette.responses import Response

from crowdtrial.config.modes import Mode
from crowdtrial.study.store import log
from crowdtrial.study.store.log import POSSIBLE_REPEAT
from crowdtrial.study.store.models import UNPLACED, VISITOR, Participant, ParticipantStatus, TrialStatus, Worker
from crowdtrial.study.store.raw_sql import RawSql
from crowdtrial.study.trials.lookup import UnknownToken, by_token
from crowdtrial.study.trials.tokens import is_well_formed, sibling_of, stem_of
from crowdtrial.study.workspace import Workspace

_KEPT_SECONDS = 180 * 86_400
_MOST_TOKENS = 20
"""People with different IDs may share a browser. The cookie holds the latest so many."""
_VISITORS = (
    select(Participant.token, Participant.status)
    .join(Worker, Worker.participant_id == Participant.id)
    .where(Participant.token.in_(bindparam("tokens", expanding=True)), Worker.worker_id.startswith(VISITOR))
)
_STATUS = RawSql(select(Participant.status).filter_by(token=bindparam("token")))


class VisitorCookie:
    """The tokens that one request's browser holds. Where links are secret there is no cookie, and it holds none."""

    def __init__(self, workspace: Workspace, request: Request) -> None:
        self._workspace = workspace
        self._request = request
        self._name = f"crowdtrial-{workspace.store.keys.identity}"
        self.is_used = not workspace.policy.links_are_secret
        held = request.cookies.get(self._name, "").split(".") if self.is_used else []
        self._tokens = list(filter(is_well_formed, held[-_MOST_TOKENS:]))

    def earlier_visitor(self) -> str | None:
        """Return this browser's token from a visit without an ID, unless that one declined or found no place."""
        if not self._tokens:
            return None
        with self._workspace.store.read() as session:
            visitors = session.execute(_VISITORS, {"tokens": self._tokens}).all()
        placed = [token for token, status in visitors if status not in (*UNPLACED, ParticipantStatus.FORGOTTEN)]
        deciding = [token for token, status in visitors if status is ParticipantStatus.ARRIVED]
        return next(iter(placed + deciding), None)

    def token_on_arrival(self, token: str) -> str | None:
        """Return the token to give a browser that came with this participant's ID, or None if they began in another.

        Until they consent, each browser gets a token of its own, and the one that consents is the one that lasts.
        """
        if not self.is_used:
            return token
        with self._workspace.store.read() as session:
            statuses = _STATUS.within(session, token=token)
        if any(status in UNPLACED for (status,) in statuses):
            return next(iter(self._siblings(token)), None) or sibling_of(token)
        return token if token in self._tokens else None

    def token_for_consent(self, token: str) -> str:
        """Return the token under which this browser consents, so that two tabs are one participant."""
        if not self._tokens or token in self._tokens:
            return token
        with self._workspace.store.read() as session:
            for sibling in self._siblings(token):
                if _is_known(session, sibling):
                    return sibling
            is_visitor = _is_visitor(session, token)
        return (self.earlier_visitor() if is_visitor else None) or token

    def flag_if_refused(self, token: str) -> None:
        """Flag someone without an ID who has just consented in a browser that kept no cookie, and so could repeat."""
        if not self.is_used or token in self._tokens:
            return
        with self._workspace.store.write() as session:
            trial = by_token(session, token, lock=True).trial if _is_visitor(session, token) else None
            if trial and trial.status is TrialStatus.TUTORIAL and POSSIBLE_REPEAT not in log.read(session, trial.id):
                log.append(session, trial.id, [POSSIBLE_REPEAT])

    def keep(self, token: str, response: Response) -> Response:
        """Have the browser keep a token, and return the response."""
        if self.is_used and token not in self._tokens:
            others = [each for each in self._tokens if each not in self._siblings(token)]
            scheme = self._request.headers.get("x-forwarded-proto", self._request.url.scheme)
            response.set_cookie(
                self._name,
                ".".join([*others, token][-_MOST_TOKENS:]),
                max_age=_KEPT_SECONDS,
                path=self._path(),
                secure=scheme == "https",
                httponly=True,
                samesite="lax",
            )
        return response

    def _siblings(self, token: str) -> list[str]:
        return [each for each in self._tokens if stem_of(each) == stem_of(token)]

    def _path(self) -> str:
        """Return the study's own path, so that the other sites of a shared host are not sent its tokens."""
        if self._workspace.mode is Mode.REHEARSAL:
            return "/"
        return urlsplit(self._workspace.study.recruitment.public_url or "").path.rstrip("/") + "/"


def _is_known(session: Session, token: str) -> bool:
    try:
        by_token(session, token)
    except UnknownToken:
        return False
    return True


def _is_visitor(session: Session, token: str) -> bool:
    return session.execute(_VISITORS, {"tokens": [token]}).first() is not None
