"""Take what could identify someone, or open their trial, out of what people typed. `docs/files.md` has the rules."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import select
from sqlalchemy.orm import Session

from crowdtrial.files.emails import EMAIL_MASK, mask_emails
from crowdtrial.study.designs.settings import WITHHELD
from crowdtrial.study.export.phone_numbers import PHONE_MASK, mask_phone_numbers
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.keys import Keys
from crowdtrial.study.store.models import Json, Participant, Role, Visit, Worker
from crowdtrial.study.store.money import BatchRow, LedgerRow, SubmissionRow

if TYPE_CHECKING:
    import pandas as pd

WORKER_MASK = "[worker-id]"
_LONG = 6
_LONG_IF_ALL_LETTERS = 12
_SHORTEST = 3
_SHORTEST_SECRET = 12
"""A shorter ID from outside, or one of letters alone, could be a word of the study, and so is no secret."""
_NOT_A_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
_TYPED_ANSWER_COLUMNS = ("answer", "first_answer")
_OUR_ITEM_COLUMNS = ("item", "system", "corpus", "word_offsets")
"""The other tables are joined on these, or count by them."""


class Masker:
    """A masker hides a study's secrets anywhere, and in typed text also worker IDs, addresses and phone numbers."""

    def __init__(
        self,
        worker_by_pseudonym: Mapping[str, str],
        other_workers: Collection[str] = (),
        secrets: Collection[str] = (),
        *,
        keep_emails: bool = False,
    ) -> None:
        self._own = {name: worker.strip().lower() for name, worker in worker_by_pseudonym.items()}
        workers = {*self._own.values(), *(other.strip().lower() for other in other_workers)}
        self._long_ids = set(filter(_is_long, workers))
        self._id_lengths = set(map(len, self._long_ids))
        self._secrets = set(map(_letters_and_digits, secrets)) - {""}
        self._secret_lengths = set(map(len, self._secrets))
        self._keep_emails = keep_emails
        self._without_ids: Callable[[str], str] = cache(self._mask_ids)

    @classmethod
    def of(cls, store: Store, *, keep_emails: bool = False) -> Self:
        """Return a masker that knows everyone who came to the study, and everyone whom the marketplace listed."""
        with_ids = select(Participant.pseudonym, Worker.worker_id).join(Worker)
        with store.database.read_snapshot(store.mode) as session:
            workers = {pseudonym: worker for pseudonym, worker in session.execute(with_ids) if worker}
            listed = [worker for worker in session.scalars(select(SubmissionRow.worker_id)) if worker]
            secrets = _secrets_in(session, Keys(store.run(session).secret), [*workers.values(), *listed])
        return cls(workers, listed, secrets, keep_emails=keep_emails)

    def masked_text(self, text: str, author: str = "") -> str:
        """Return a typed text, masked. With the `author`'s pseudonym, their own ID is masked even if it is short."""
        masked = self._without_ids(text)
        if not self._keep_emails:
            masked = mask_phone_numbers(masked)
        return _mask_short_id(masked, self._own.get(author, ""))

    def without_secrets(self, value: Any) -> Any:
        """Return a text, or JSON with texts in it, with each secret withheld, in any letter case and punctuation."""
        if isinstance(value, dict):
            return {key: self.without_secrets(part) for key, part in value.items()}
        if isinstance(value, list):
            return [self.without_secrets(part) for part in value]
        if not isinstance(value, str):
            return value
        plain = _letters_and_digits(value)
        places = [at for at, character in enumerate(value) if character.isalnum()]
        spans = sorted(
            (places[at], places[at + length - 1] + 1)
            for length in self._secret_lengths
            for at in range(len(plain) - length + 1)
            if plain[at : at + length] in self._secrets
        )
        parts = []
        reached = 0
        for start, end in spans:
            if start >= reached:
                parts += [value[reached:start], WITHHELD]
            reached = max(reached, end)
        return "".join([*parts, value[reached:]])

    def masked(self, table: "pd.DataFrame", closed_questions: Collection[str]) -> "pd.DataFrame":
        """Return a masked copy. Answers to `closed_questions` and words of the corpus stay, so that no number changes.

        Any other answer counts as typed, since an earlier design may have asked a question that today's does not.
        """
        if "participant" not in table and "length" in table:
            return self._masked_items(table)
        if "participant" not in table or table.empty:
            return table
        table = table.copy()
        for column in table.columns:
            if column.startswith("survey_") and column.removeprefix("survey_") not in closed_questions:
                self._mask_answers(table, column, table[column].notna())
            elif column in _TYPED_ANSWER_COLUMNS and "question" in table:
                self._mask_answers(table, column, ~table["question"].isin(closed_questions))
            elif column.startswith("demographic_") or column in ("reason", "data"):
                self._mask(table, column, table[column].notna(), own_too=False)
        if "in_corpus" in table:
            self._mask(table, "item", table["in_corpus"].eq(False), own_too=True)
        return table

    def _masked_items(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """Return a labelling study's items with the corpus's own columns masked, since one may name their authors."""
        table = table.copy()
        for column in table.columns.difference(list(_OUR_ITEM_COLUMNS)):
            table[column] = table[column].map(lambda cell: self._without_ids(cell) if isinstance(cell, str) else cell)
        return table

    def _mask_answers(self, table: "pd.DataFrame", column: str, rows: "pd.Series[bool]") -> None:
        """Mask typed answers, numbers included, since some panels' IDs are numbers."""
        table[column] = table[column].astype(object)
        self._mask(table, column, rows, own_too=True)
        for row, answer in table.loc[rows, [column]].itertuples():
            if self._without_ids(str(answer).removesuffix(".0")) == WORKER_MASK:
                table.at[row, column] = WORKER_MASK

    def _mask(self, table: "pd.DataFrame", column: str, rows: "pd.Series[bool]", *, own_too: bool) -> None:
        for row, pseudonym, text in table.loc[rows, ["participant", column]].itertuples():
            if isinstance(text, str):
                masked = self.masked_text(text, pseudonym if own_too else "")
                if masked != text:
                    table.at[row, column] = masked

    def _mask_ids(self, text: str) -> str:
        """Mask the e-mail addresses, long worker IDs and secrets in a text, whoever wrote it."""
        if not self._keep_emails:
            text = mask_emails(text)
        lowered = text.lower()
        pieces = (lowered[at : at + length] for length in self._id_lengths for at in range(len(lowered) - length + 1))
        present = sorted(self._long_ids.intersection(pieces), key=len, reverse=True)
        if present:
            text = re.sub("|".join(map(_pattern_for, present)), WORKER_MASK, text, flags=re.IGNORECASE)
        masked: str = self.without_secrets(text)
        return masked


def closed_questions(info: Json) -> set[str]:
    """Return the questions in a `study.json` whose answers nobody types."""
    asked = [question for page in info["questionnaires"] for question in page["questions"]]
    closed = [question for question in asked if question["type"] not in ("text", "number")]
    rows = [row for question in closed for row in question["rows"]]
    of_task = [question for question in info.get("questions", ()) if question["type"] != "text"]
    typed = {question["name"] for question in asked if question not in closed}  # One may be called `label`.
    return {each["name"] for each in (*closed, *rows)} | ({each["name"] for each in of_task} - typed)


def _secrets_in(session: Session, keys: Keys, worker_ids: list[str]) -> list[str]:
    """Return the study's tokens and codes, and the marketplace's IDs for its people, places and batches."""
    made = [keys.secret]
    people = select(Participant.pseudonym, Participant.token, Participant.code).where(Participant.role != Role.PREVIEW)
    for pseudonym, token, code in session.execute(people):
        made += [token, code or "", keys.reference(pseudonym)]
    given = list(worker_ids)
    for column in (Visit.assignment, SubmissionRow.assignment, Worker.key, LedgerRow.token, BatchRow.id):
        given += [each for each in session.scalars(select(column)) if each]
    return made + [each for each in given if len(each) >= _SHORTEST_SECRET and not each.isalpha()]


def _letters_and_digits(text: str) -> str:
    """Return a text's letters and digits in lower case, one character for each."""
    return _NOT_A_LETTER_OR_DIGIT.sub("", text).replace("İ", "I").lower()


def _mask_short_id(text: str, own: str) -> str:
    """Mask a person's own ID where it is a whole word, outside the masks that are there already."""
    if len(own) < _SHORTEST or _is_long(own) or not any(map(str.isalpha, own)):
        return text
    masks = "|".join(map(re.escape, (WORKER_MASK, WITHHELD, EMAIL_MASK, PHONE_MASK)))
    pattern = rf"(?i)({masks})|(?<!\w){re.escape(own)}(?!\w)"
    return re.sub(pattern, lambda found: found[1] or WORKER_MASK, text)


def _is_long(worker: str) -> bool:
    """Return whether an ID is too long to be in an answer by chance."""
    return len(worker) >= (_LONG_IF_ALL_LETTERS if worker.isalpha() else _LONG)


def _pattern_for(worker: str) -> str:
    """Return a pattern that finds an ID anywhere, except a number inside a longer number."""
    return rf"(?<!\d){worker}(?!\d)" if worker.isdigit() else re.escape(worker)
