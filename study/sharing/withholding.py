"""Decide what a deposit leaves out of the tables. `docs/registering.md` states the rules.

Nothing says which questions are personal, so every answer that is not about an item is taken to be.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from crowdtrial.config.errors import UserError
from crowdtrial.config.questionnaires import Questionnaire
from crowdtrial.config.schema import nearest
from crowdtrial.config.study import Study
from crowdtrial.files.grids import column_key
from crowdtrial.study.designs.settings import WITHHELD, portable
from crowdtrial.study.export.folder import FolderContents
from crowdtrial.study.export.masking import Masker
from crowdtrial.study.export.scales import scales_table
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import runner_of

_ITEM_KEYS = ("item", "system", "corpus", "length", "word_offsets")
_SURVEY = "survey_"
_DEMOGRAPHIC = "demographic_"
_ON_REQUEST = "on request"
_FREE_TEXT = "free text"
_PERSONAL = "about the person"


@dataclass(frozen=True)
class DepositOptions:
    """What the researcher asked to have in, and the questions to leave out besides."""

    free_text: bool = False
    demographics: bool = False
    corpus_text: bool = False
    without: Collection[str] = ()
    include: Collection[str] = ()

    def shows_corpus(self, study: Study) -> bool:
        """Return whether the corpus's texts are published. Those that come with crowdtrial are free to pass on."""
        corpora = study.corpora.values() or [study.corpus]
        return self.corpus_text or all(corpus.builtin and not corpus.path for corpus in corpora)


@dataclass(frozen=True)
class Selection:
    """Which answers a deposit has. An answer to any other question, or any other demographic, is left out."""

    questions: frozenset[str]
    demographics: frozenset[str]
    withheld: dict[str, str]
    """This has the reason for each question that is left out."""
    of_task: frozenset[str]
    """The task's own answers to these are published, even if a questionnaire's question of that name is left out."""


@dataclass(frozen=True)
class _Asked:
    """A question, or a row of a matrix."""

    name: str
    groups: frozenset[str]
    """These name it along with others: its questionnaire, its matrix and its scales."""
    is_text: bool
    is_about_item: bool

    def is_among(self, names: Collection[str]) -> bool:
        return self.name in names or not self.groups.isdisjoint(names)


def select_answers(
    studies: Iterable[Study], groups: Sequence[FolderContents], options: DepositOptions, outcome: str
) -> Selection:
    """Choose the answers to publish. `studies` are the designs that people met, and `outcome` is the primary one."""
    asked = [each for study in studies for page in study.questionnaires for each in _asked_on(page)]
    of_task = [
        _Asked(question["name"], frozenset(), question["type"] == "text", is_about_item=True)
        for group in groups
        for question in group.info.get("questions", ())
    ]
    asked += of_task
    columns = (column for group in groups for column in group.tables["participants"].columns)
    demographics = {column.removeprefix(_DEMOGRAPHIC) for column in columns if column.startswith(_DEMOGRAPHIC)}
    known = {name for each in asked for name in (each.name, *each.groups)} | demographics
    _refuse_unknown([*options.without, *options.include], known)
    withheld: dict[str, str] = {}
    for each in asked:
        is_analysed = each.is_among([outcome.removeprefix(_SURVEY)]) and (
            outcome.startswith(_SURVEY) or each.is_about_item
        )
        reason = _reason_to_withhold(each, options, is_analysed=is_analysed)
        if reason and is_analysed:
            remedy = "Keep it in." if reason == _ON_REQUEST else f"Read its answers, and include {each.name} by name."
            raise UserError(f"The primary outcome, {outcome}, would be left out of the deposit ({reason}). {remedy}")
        if reason:
            withheld.setdefault(each.name, reason)
    chosen = demographics if options.demographics else demographics.intersection(options.include)
    published = frozenset(each.name for each in asked if each.name not in withheld)
    withheld_of_task = {each.name for each in of_task if _reason_to_withhold(each, options, is_analysed=False)}
    published_of_task = frozenset(each.name for each in of_task) - withheld_of_task
    return Selection(published, frozenset(chosen.difference(options.without)), withheld, published_of_task)


def _asked_on(page: Questionnaire) -> Iterator[_Asked]:
    in_scale = {scale.name: {part.name for part in page.parts_of(scale)} for scale in page.scales}
    for question in page.questions:
        for part in question.parts:
            scales = (scale for scale, parts in in_scale.items() if part.name in parts)
            groups = frozenset({page.name, question.name, *scales})
            yield _Asked(part.name, groups, part.type == "text", page.when == "after_each_item")


def _refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = f"Did you mean {nearest(name, sorted(known))!r}?" if known else "It has none."
            raise UserError(f"The study has no question, scale or demographic {name[:60]!r}. {hint}")


def _reason_to_withhold(asked: _Asked, options: DepositOptions, *, is_analysed: bool) -> str:
    """Return why a question's answers are left out, or nothing if they are published."""
    if asked.is_among(options.without):
        return _ON_REQUEST
    if asked.name in options.include:
        return ""
    if not (asked.is_about_item or is_analysed or asked.is_among(options.include)):
        return _PERSONAL
    return _FREE_TEXT if asked.is_text and not options.free_text else ""


def publishable(
    contents: FolderContents, options: DepositOptions, selection: Selection, masker: Masker
) -> FolderContents:
    """Return the tables with only the selected answers, and without whatever else is not to be published."""
    study = contents.design.study
    quoting = () if options.shows_corpus(study) else runner_of(study).corpus_text
    typed_words = dict.fromkeys(_typed_words(contents.tables.values()))
    placeholders = {word: f"[typed-word-{number}]" for number, word in enumerate(typed_words, 1)}
    tables = {}
    for stem, whole in contents.tables.items():
        table = _only_selected(whole, selection)
        table = table.drop(columns=[name for name in table if name in quoting and table[name].dtype.kind == "O"])
        if quoting and stem == "items" and "length" in table:
            table = table.filter([*_ITEM_KEYS, *_planned_columns(contents.info["plan"])])
        if not options.free_text:
            table = _without_typed_text(table, placeholders)
        if "consented_at" in table:  # With the time, a marketplace's records would say who it was.
            table["consented_at"] = table["consented_at"].map(lambda time: time[:10], na_action="ignore")
        tables[stem] = table
    # A score would give away the answers that it is made of, so it is worked out again from those that are published.
    tables.pop("scales", None)
    tables |= scales_table(study, tables.get("answers"))
    return replace(contents, tables=tables, info=masker.without_secrets(portable(contents.info)))


def _planned_columns(plan: Json) -> list[str]:
    """Return the corpus's columns that the plan analyses. The others are kept back with its texts."""
    named = [plan.get("compare"), *plan.get("split_by", ())]
    return [key for key in dict.fromkeys(column_key(name) for name in named if name) if key not in _ITEM_KEYS]


def _only_selected(table: pd.DataFrame, selection: Selection) -> pd.DataFrame:
    selected = {_SURVEY + name for name in selection.questions} | {
        _DEMOGRAPHIC + name for name in selection.demographics
    }
    if "participant" not in table:
        return table
    gone = [name for name in table.columns if name.startswith((_SURVEY, _DEMOGRAPHIC)) and name not in selected]
    if {"question", "answer"} <= set(table.columns):
        is_selected = table["question"].isin(selection.questions)
        if "position" in table:  # A questionnaire's rows have none.
            is_selected |= table["question"].isin(selection.of_task) & table["position"].notna()
        table = table[is_selected]
    return table.drop(columns=gone)


def _without_typed_text(table: pd.DataFrame, placeholders: dict[str, str]) -> pd.DataFrame:
    """Replace the researcher's reasons, the contents of late actions, and typed words that the corpus lacks."""
    table = table.copy()
    for name in table.columns.intersection(["reason", "data"]):
        table[name] = table[name].map(lambda text: WITHHELD if text else text, na_action="ignore")
    if "in_corpus" in table:
        is_typed = table["item"].isin(placeholders) & ~table["action"].astype(str).str.endswith("_doc")
        table["item"] = table["item"].mask(is_typed, table["item"].map(placeholders))
    return table


def _typed_words(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    for table in tables:
        if "in_corpus" in table:
            yield from table["item"][table["in_corpus"].eq(False)]
