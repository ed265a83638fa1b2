"""Taking worker IDs out of what people typed. `docs/tables.md` states the rule."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from crowdtrial.config.questionnaires import Questionnaire
from crowdtrial.study.store.models import Participant, Worker
from crowdtrial.study.store.money import SubmissionRow

MASK = "[worker-id]"
_LONG = 6
_LONG_IF_ALL_LETTERS = 12
_SHORTEST = 3


class WorkerIdMasker:
    """Masks anyone's long ID, and a person's own short one, in typed text."""

    def __init__(self, by_pseudonym: Mapping[str, str], others: Collection[str] = ()) -> None:
        self._own = {name: worker.strip().lower() for name, worker in by_pseudonym.items()}
        workers = {*self._own.values(), *(other.strip().lower() for other in others)}
        longest_first = sorted(filter(_is_long, workers), key=len, reverse=True)
        matches_nothing = "(?!)"
        anyones = re.compile("|".join(map(_pattern_for, longest_first)) or matches_nothing, re.IGNORECASE)
        self._mask_long: Callable[[str], str] = cache(lambda text: anyones.sub(MASK, text))

    def masked(self, table: pd.DataFrame, questionnaires: Collection[Questionnaire]) -> pd.DataFrame:
        """Return a masked copy. Choices from a list and words of the corpus stay, so that no number changes."""
        if "participant" not in table or table.empty:
            return table
        # Any other answer counts as typed, since an earlier design may have asked what these questionnaires do not.
        chosen = [part.name for page in questionnaires for part in page.parts if part.options or part.type == "slider"]
        table = table.copy()
        for column in table.columns:
            if column.startswith("survey_") and column.removeprefix("survey_") not in chosen:
                self._mask_answers(table, column, table[column].notna())
            elif column.startswith("demographic_") or column in ("reason", "data"):
                self._mask(table, column, table[column].notna(), own_too=False)
        if "answer" in table and "question" in table:
            self._mask_answers(table, "answer", ~table["question"].isin(chosen))
        if "in_corpus" in table:
            self._mask(table, "item", table["in_corpus"].eq(False), own_too=True)
        return table

    def _mask_answers(self, table: pd.DataFrame, column: str, rows: "pd.Series[bool]") -> None:
        """Mask typed answers, numbers included, since some panels' IDs are numbers."""
        table[column] = table[column].astype(object)
        self._mask(table, column, rows, own_too=True)
        for row, answer in table.loc[rows, [column]].itertuples():
            if self._mask_long(str(answer).removesuffix(".0")) == MASK:
                table.at[row, column] = MASK

    def _mask(self, table: pd.DataFrame, column: str, rows: "pd.Series[bool]", *, own_too: bool) -> None:
        for row, name, text in table.loc[rows, ["participant", column]].itertuples():
            if isinstance(text, str):
                masked = self._mask_long(text)
                own = self._own.get(name, "")
                if own_too and len(own) >= _SHORTEST and any(map(str.isalpha, own)):
                    parts = masked.split(MASK)
                    masked = MASK.join(re.sub(rf"(?i)(?<!\w){re.escape(own)}(?!\w)", MASK, part) for part in parts)
                table.at[row, column] = masked


def masker_for(session: Session) -> WorkerIdMasker:
    """Return a masker that knows everyone who came to the study, and everyone whom the marketplace listed."""
    known = select(Participant.pseudonym, Worker.worker_id).join(Worker, Worker.participant_id == Participant.id)
    listed = session.scalars(select(SubmissionRow.worker_id))
    by_pseudonym = {name: worker for name, worker in session.execute(known) if worker}
    return WorkerIdMasker(by_pseudonym, [worker for worker in listed if worker])


def _is_long(worker: str) -> bool:
    """Return whether an ID is too long to be in an answer by chance."""
    return len(worker) >= (_LONG_IF_ALL_LETTERS if worker.isalpha() else _LONG)


def _pattern_for(worker: str) -> str:
    """Return a pattern that finds an ID anywhere, except a number inside a longer number."""
    return rf"(?<!\d){worker}(?!\d)" if worker.isdigit() else re.escape(worker)
