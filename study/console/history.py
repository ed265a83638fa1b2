"""Keep the record of what was done in the console. It is also what makes a repeated or stale form do nothing."""

import secrets
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.config.errors import UserError
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import ConsoleAction


class StaleForm(UserError):
    def __init__(self) -> None:
        super().__init__("Nothing was done, because the study has changed since that page was shown. Look at it again.")


@dataclass(frozen=True)
class Result:
    """What came of an action. It is kept, so it names people by pseudonym only."""

    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str = ""
    links: dict[str, str] = field(default_factory=dict)
    """These are paths on the study's server, by their label."""


class History:
    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._store = store
        self._clock = clock
        self._rows = select(ConsoleAction).filter_by(mode=store.mode).order_by(ConsoleAction.id.desc())

    def last_change(self) -> int:
        """Return the number of the latest action that could change the study. Each form says which it has seen."""
        with self._store.read() as session:
            return self._last_change(session)

    def begin(self, form_key: str, title: str, page: str, seen: int | None) -> tuple[int, bool]:
        """Record that a form was sent, and return its action's number and whether that is new.

        `seen` is the `last_change` that the form's page had, or None for an action that changes nothing.
        """
        with self._store.database.write_exclusively() as session:
            earlier = session.scalar(self._rows.filter_by(form_key=form_key))
            if earlier:
                return earlier.id, False
            if seen not in (None, self._last_change(session)):
                raise StaleForm
            row = ConsoleAction(mode=self._store.mode, form_key=form_key, at=self._clock(), title=title, page=page)
            row.is_change = seen is not None
            session.add(row)
            session.flush()
            return row.id, True

    def end(self, number: int, result: Result) -> None:
        with self._store.write() as session:
            session.get_one(ConsoleAction, number).outcome = asdict(result)

    def note(self, title: str) -> None:
        """Record something that is over at once, such as a sign-in or a download."""
        number, _ = self.begin(secrets.token_hex(16), title, "", None)
        self.end(number, Result())

    def find(self, number: int) -> ConsoleAction | None:
        with self._store.read() as session:
            return session.scalar(self._rows.filter_by(id=number))

    def latest(self, count: int, before: int | None = None) -> list[ConsoleAction]:
        rows = self._rows.where(ConsoleAction.id < before) if before else self._rows
        with self._store.read() as session:
            return list(session.scalars(rows.limit(count)))

    def _last_change(self, session: Session) -> int:
        latest = select(func.max(ConsoleAction.id)).filter_by(mode=self._store.mode, is_change=True)
        return session.scalar(latest) or 0
