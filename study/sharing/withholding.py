"""What a deposit leaves out of the tables. `docs/registering.md` states the rules."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from crowdtrial.config.errors import UserError
from crowdtrial.config.schema import nearest
from crowdtrial.config.study import Study
from crowdtrial.study.designs.settings import WITHHELD, portable
from crowdtrial.study.export.folder import FolderContents
from crowdtrial.study.store.keys import Keys
from crowdtrial.study.store.records import Records
from crowdtrial.study.task import runner_of

_DEMOGRAPHIC = re.compile(
    r"(.*_)?(demographics?|age|birth\w*|born|gender|sex|sexuality|ethnicity|race|nationality|country|city|zip\w*|"
    r"postcode|income|education|occupation|employment|religion|disability)(_.*)?"
)
_SHORTEST_ID = 12
"""A shorter ID, or one of letters alone, may be a word of the study. An export masks those in what people typed."""


@dataclass(frozen=True)
class DepositOptions:
    """What the researcher asked to have in, and the questions to leave out besides."""

    free_text: bool = False
    demographics: bool = False
    corpus_text: bool = False
    without: Collection[str] = ()

    def shows_corpus(self, study: Study) -> bool:
        """Return whether the corpus's texts are published. Those that come with crowdtrial are free to pass on."""
        corpora = study.corpora.values() or [study.corpus]
        return self.corpus_text or all(corpus.builtin and not corpus.path for corpus in corpora)


class SecretMasker:
    """Finds a study's IDs, tokens and codes in a text, in any letter case and however they are punctuated."""

    def __init__(self, records: Records) -> None:
        keys = Keys(records.run.secret)
        made: list[str | None] = [keys.secret]
        for person in records.participants:
            made += [person.token, person.code, keys.reference(person.pseudonym)]
        given = [
            *(row.worker_id for rows in (records.workers, records.submissions) for row in rows),
            *(row.assignment for rows in (records.visits, records.submissions) for row in rows),
            *(row.key for row in records.workers),
            *(row.token for row in records.ledger),
            *(batch.id for batch in records.batches),
        ]
        distinct = [each for each in given if each and len(each) >= _SHORTEST_ID and not each.isalpha()]
        self._known = {_letters(each)[0] for each in (*made, *distinct) if each} - {""}
        self._lengths = set(map(len, self._known))

    def masked(self, value: Any) -> Any:
        """Return a text, or JSON with texts in it, with each secret withheld."""
        if isinstance(value, dict):
            return {key: self.masked(part) for key, part in value.items()}
        if isinstance(value, list):
            return [self.masked(part) for part in value]
        if not isinstance(value, str):
            return value
        plain, places = _letters(value)
        spans = sorted(
            (places[at], places[at + length - 1] + 1)
            for length in self._lengths
            for at in range(len(plain) - length + 1)
            if plain[at : at + length] in self._known
        )
        parts, reached = [], 0
        for start, end in spans:
            if start >= reached:
                parts += [value[reached:start], WITHHELD]
            reached = max(reached, end)
        return "".join([*parts, value[reached:]])


def _letters(text: str) -> tuple[str, list[int]]:
    """Return a text's letters and digits in lower case, and where each stood."""
    places = [at for at, character in enumerate(text) if character.isalnum()]
    return "".join(text[at].lower()[0] for at in places), places


def withheld_questions(studies: Iterable[Study], options: DepositOptions, outcome: str) -> dict[str, str]:
    """Return the name of each question to leave out, with the reason. `outcome` is the plan's primary one."""
    reasons: dict[str, str] = {}
    for name, reason in (each for study in studies for each in _questions(study, options)):
        reasons[name] = reasons.get(name) or reason
    unknown = [name for name in options.without if name not in reasons]
    if unknown:
        hint = f"Did you mean {nearest(unknown[0], list(reasons))!r}?" if reasons else "It has none."
        raise UserError(f"The study has no question {unknown[0][:60]!r} to leave out. {hint}")
    reason = reasons.get(outcome.removeprefix("survey_"), "") if outcome.startswith("survey_") else ""
    if reason:
        remedy = {"free text": "Add --free-text.", "demographic": "Add --demographics."}.get(reason, "Keep it in.")
        raise UserError(f"The primary outcome, {outcome}, would be left out of the deposit ({reason}). {remedy}")
    return {name: reason for name, reason in reasons.items() if reason}


def _questions(study: Study, options: DepositOptions) -> Iterator[tuple[str, str]]:
    """Yield each question's name and the reason to leave it out, if any. A scale goes if any of its questions does."""
    for page in study.questionnaires:
        reasons = {}
        for question in page.questions:
            for part in question.parts:
                names = {page.name, question.name, part.name}
                grounds = {
                    "on request": not names.isdisjoint(options.without),
                    "free text": part.type == "text" and not options.free_text,
                    "demographic": any(map(_DEMOGRAPHIC.fullmatch, names)) and not options.demographics,
                }
                reasons[part.name] = next((reason for reason, holds in grounds.items() if holds), "")
        yield from reasons.items()
        yield from ((name, "") for name in {page.name, *(question.name for question in page.questions)} - set(reasons))
        for scale in page.scales:
            yield scale.name, next(filter(None, (reasons[part.name] for part in page.parts_of(scale))), "")


def publishable(
    contents: FolderContents, options: DepositOptions, questions: Collection[str], secrets: SecretMasker
) -> FolderContents:
    """Return the tables without the answers to `questions`, and whatever else is not to be published."""
    study = contents.design.study
    tables = {}
    quoting = () if options.shows_corpus(study) else runner_of(study).corpus_text
    typed_words = {
        word: f"[typed-word-{number}]"
        for number, word in enumerate(dict.fromkeys(_typed_words(contents.tables.values())), 1)
    }

    def typed(text: object, stand_in: str = WITHHELD) -> object:
        return secrets.masked(text) if options.free_text or not text else stand_in

    for stem, table in contents.tables.items():
        gone = [f"survey_{name}" for name in questions]
        gone += [name for name in table.columns if name.startswith("demographic_") and not options.demographics]
        gone += [name for name in table.columns if name in quoting and table[name].dtype.kind == "O"]
        table = table.drop(columns=gone, errors="ignore")
        if {"question", "answer"} <= set(table.columns):
            table = table[~table["question"].isin(questions)].copy()
        for name in table.columns:
            if name in ("reason", "data"):
                table[name] = table[name].map(typed, na_action="ignore")
            elif name == "answer" or name.startswith(("survey_", "demographic_")):
                table[name] = pd.Series([secrets.masked(cell) for cell in table[name]], table.index, object)
        if "in_corpus" in table:
            own = table["item"].isin(typed_words) & ~table["action"].astype(str).str.endswith("_doc")
            table["item"] = table["item"].mask(own, table["item"][own].map(lambda word: typed(word, typed_words[word])))
        if "consented_at" in table:  # With the time, a marketplace's records would say who it was.
            table["consented_at"] = table["consented_at"].map(lambda time: time[:10], na_action="ignore")
        tables[stem] = table
    return replace(contents, tables=tables, info=secrets.masked(portable(contents.info)))


def _typed_words(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    for table in tables:
        if "in_corpus" in table:
            yield from table["item"][table["in_corpus"].eq(False)]
