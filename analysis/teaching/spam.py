"""Spam screening of teachers, each from their own rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from crowdtrial.analysis.report.model import ReportColumn
from crowdtrial.analysis.report.wording import exact_percent, number, percent
from crowdtrial.analysis.screening_rules import (
    HONEST_ERROR,
    ONE_BUTTON,
    ScreeningRule,
    SpamScreening,
    guessing_rule,
    hard_task_error,
    speed_rule,
)
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.teaching.columns import (
    DOCS,
    ERROR_RATE,
    VOLUNTEERED,
    WORDS,
)
from crowdtrial.analysis.teaching.labels import count_per_person, final_document_labels, pace_of, word_spells
from crowdtrial.analysis.teaching.schemas import classes_of
from crowdtrial.config.teaching import TeachingPlan

MIN_LABELS_AS_EVIDENCE = 10
"""Pace, word clicks and runs count as evidence from this many labels."""
_MIN_TO_JUDGE_DIFFICULTY = 5
"""How hard a task is shows in this many people, each with this many graded documents."""
_NEAR_CHANCE = 0.9
"""An error rate of this share of a guesser's cannot be told from guessing."""

_COLUMNS = (
    DOCS,
    ReportColumn("graded", "How many of those documents have a gold label."),
    ReportColumn("wrong", "How many of them differ from it."),
    ERROR_RATE,
    ReportColumn("chance_error", "The error rate of guessing."),
    ReportColumn(
        "bayes_factor", "How many times as likely the document labels are under guessing as under honest work."
    ),
    HONEST_ERROR,
    ReportColumn("seconds_per_document", "The median time from the action before to a document label."),
    ReportColumn("run_length", "The length of the run of one label that has the most errors."),
    ReportColumn("run_errors", "The errors in that run."),
    WORDS,
    VOLUNTEERED,
    ReportColumn("seconds_per_word", "The median time from the action before to a word click."),
    ReportColumn(
        "contradictory_share", "The share of clicked word labels whose word was also clicked for another class."
    ),
    ReportColumn("clicked_share", "The share of the words on offer that were clicked. It needs rounds.csv."),
    ReportColumn("pasted", "Volunteered words that were pasted."),
)


def _evidence(tables: Tables) -> pd.DataFrame:
    """Return each teacher's counts, errors and pace. Tables without actions hold nothing against anyone."""
    everyone = pd.Index(tables["participants"]["participant"])
    if "actions" not in tables.sources:
        return pd.DataFrame(index=everyone)
    actions = tables["actions"]
    documents = final_document_labels(actions)
    graded = documents[documents["gold"] != ""]
    graded = graded.assign(wrong=graded["label"] != graded["gold"])
    words = word_spells(actions).query("until == inf")
    clicked = words[words["action"] == "label_word"]
    contradictory = clicked[clicked.duplicated(["participant", "item"], keep=False)]
    typed = words[words["action"] == "volunteer_word"]
    offered = tables["rounds"].query("shown == 'word'").drop_duplicates(["participant", "item", "label"])
    per_person = partial(count_per_person, everyone)

    wrong = per_person(graded[graded["wrong"]])
    right = per_person(graded) - wrong
    classes = classes_of(tables)
    runs = _worst_runs(graded).reindex(everyone, fill_value=0)
    return pd.DataFrame(
        {
            "docs": per_person(documents),
            "graded": per_person(graded),
            "wrong": wrong,
            "error_rate": wrong / per_person(graded),
            "chance_error": 1 - 1 / classes,
            "right": right,
            "options": classes,
            "seconds_per_document": pace_of(actions, "label_doc").droplevel("block"),
            "run_length": runs["size"],
            "run_errors": runs["sum"],
            "words": per_person(clicked),
            "volunteered": per_person(typed),
            "seconds_per_word": pace_of(actions, "label_word").droplevel("block"),
            "contradictory_share": per_person(contradictory) / per_person(clicked),
            "clicked_share": per_person(clicked) / per_person(offered).where(lambda words: words > 0),
            "pasted": per_person(typed[typed["pasted"]]),
        },
        index=everyone,
    )


def _worst_runs(graded: pd.DataFrame) -> pd.DataFrame:
    """Return the length (`size`) and errors (`sum`) of each person's run of one label with the most errors."""
    changed = graded["label"] != graded.groupby("participant")["label"].shift()
    run = changed.groupby(graded["participant"]).cumsum()
    runs = graded["wrong"].groupby([graded["participant"], run]).agg(["size", "sum"])
    return runs.sort_values(["sum", "size"]).groupby(level=0).last().astype(int)


def _rules(plan: TeachingPlan) -> list[ScreeningRule]:
    rules = []
    if plan.min_labels:
        rules.append(_too_few_labels(plan.min_labels))
    rules.append(guessing_rule("document labels", _errors, plan))
    seconds = plan.min_seconds_per_document
    if seconds:
        fewest = MIN_LABELS_AS_EVIDENCE
        rules.append(speed_rule(seconds, "a document", median="seconds_per_document", timed="docs", fewest=fewest))
    rules += [_one_button(plan), _arbitrary_words(plan)]
    if plan.max_pasted_share is not None:
        rules.append(_pasted_words(plan.max_pasted_share))
    return rules


def _errors(person: Any) -> str:
    return f"{person.wrong} of {person.graded} document labels were wrong"


def _shows_no_honest_work(person: Any) -> bool:
    """Say whether the document labels are as likely from guessing. Only then do the weaker signs of spam count."""
    return bool(person.bayes_factor >= 1)


def _too_few_labels(least: int) -> ScreeningRule:
    def labels(person: Any) -> int:
        return int(person.docs + person.words + person.volunteered)

    return ScreeningRule(
        "too few labels",
        "gave no labels" if least == 1 else f"gave fewer than {least} labels",
        test=lambda person: labels(person) < least,
        reason=lambda person: f"Gave {labels(person) or 'no'} labels; the least is {least}.",
        needs=("docs",),
    )


def _one_button(plan: TeachingPlan) -> ScreeningRule:
    """Return the rule against a run of one label. Honest people make such runs where a class is rare or hard to see."""
    errors = plan.one_button_errors

    def test(person: Any) -> bool:
        is_a_third_wrong = person.run_length <= 3 * person.run_errors
        if plan.fit_error_prior and not is_a_third_wrong:
            return False
        if person.is_hard_task:
            return bool(person.run_errors >= 2 * errors)
        is_long_and_in_doubt = person.run_length >= MIN_LABELS_AS_EVIDENCE and _shows_no_honest_work(person)
        return bool(person.run_errors >= errors or (is_a_third_wrong and is_long_and_in_doubt))

    description = (
        f"made {errors} errors within one unbroken run of the same label or, with no document labels to show honest "
        f"work, got a third of a run of {MIN_LABELS_AS_EVIDENCE} or more wrong"
    )
    if plan.fit_error_prior:
        description = (
            f"got a third of an unbroken run of one label wrong, if the run had {errors} errors, or was "
            f"{MIN_LABELS_AS_EVIDENCE} long with no document labels to show honest work (where the fitted honest error "
            f"rate is over {exact_percent(hard_task_error(plan))}, only a run with {2 * errors} errors counted)"
        )
    return ScreeningRule(
        ONE_BUTTON,
        description,
        test=test,
        reason=lambda person: f"Gave one label {person.run_length} times running, {person.run_errors} of them wrongly.",
        needs=("run_length",),
        can_judge=lambda person: person.graded > 0,
    )


def _arbitrary_words(plan: TeachingPlan) -> ScreeningRule:
    def signs(person: Any) -> Iterator[str]:
        if person.seconds_per_word < plan.min_seconds_per_word:
            yield f"a median of {number(person.seconds_per_word, 2)} s each"
        if person.contradictory_share > plan.max_contradictory_share:
            yield f"{percent(person.contradictory_share)} give one word to several classes"
        if person.clicked_share > plan.max_clicked_share:
            yield f"{percent(person.clicked_share)} of those on offer"

    def test(person: Any) -> bool:
        return _shows_no_honest_work(person) and any(signs(person))

    def reason(person: Any) -> str:
        return f"Word clicks look arbitrary ({'; '.join(signs(person))}), and no document labels show honest work."

    return ScreeningRule(
        "arbitrary words",
        f"clicked {MIN_LABELS_AS_EVIDENCE} or more words, with no document labels to show honest work, and took a "
        f"median of under {plan.min_seconds_per_word:g} s for one, or gave over "
        f"{exact_percent(plan.max_contradictory_share)} of them to several classes, or clicked over "
        f"{exact_percent(plan.max_clicked_share)} of those on offer",
        test=test,
        reason=reason,
        needs=("seconds_per_word",),
        can_judge=lambda person: person.words >= MIN_LABELS_AS_EVIDENCE,
    )


def _pasted_words(share: float) -> ScreeningRule:
    return ScreeningRule(
        "pasted words",
        f"pasted over {exact_percent(share)} of the words that they volunteered",
        test=lambda person: person.pasted > share * person.volunteered,
        reason=lambda person: f"Pasted {person.pasted} of {person.volunteered} volunteered words.",
        needs=("pasted",),
        can_judge=lambda person: person.volunteered > 0,
    )


def _doubts(finished: pd.DataFrame, plan: TeachingPlan) -> Iterator[str]:
    """Warn if the typical person's labels are no better than guesses."""
    if "graded" not in finished:
        return
    graded = finished[finished["graded"] >= _MIN_TO_JUDGE_DIFFICULTY]
    if len(graded) < _MIN_TO_JUDGE_DIFFICULTY:
        return
    typical = float(graded["error_rate"].median())
    chance = float(graded["chance_error"].median())
    if typical >= _NEAR_CHANCE * chance:
        yield (
            f"the typical person got {percent(typical)} of their documents wrong, and guessing gets {percent(chance)} "
            "wrong. Where labels are no better than guesses, check the corpus's own labels and the instructions."
        )


SCREENING = SpamScreening(_evidence, _COLUMNS, _rules, _doubts)
