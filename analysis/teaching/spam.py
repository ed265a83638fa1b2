"""Spam screening of teachers, each from their own rows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from scipy.special import betaincinv

from crowdtrial.analysis.report.wording import exact_percent, number, percent
from crowdtrial.analysis.spam_flags import SpamFlag, guessing, guessing_rule, with_verdicts
from crowdtrial.analysis.stats.guessing import guessing_bayes_factor
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.teaching.labels import pace_of, standing_documents, word_spells
from crowdtrial.analysis.teaching.schemas import classes_of
from crowdtrial.config.plan import AnalysisPlan

ENOUGH = 10
"""Pace, word clicks and runs count as evidence from this many labels."""
_TO_JUDGE = 5
"""How hard a task is shows in this many people, each with this many graded documents."""


def evidence(tables: Tables) -> pd.DataFrame:
    """Tables without actions hold nothing against anyone."""
    if "actions" not in tables.sources:
        return pd.DataFrame({"rule": "", "reason": ""}, pd.Index(tables["participants"]["participant"]))
    return with_verdicts(_facts(tables), lambda person: _spam_flags(person, tables.info.plan))


def doubts(finished: pd.DataFrame, plan: AnalysisPlan) -> Iterator[str]:
    """If the typical person errs more than nine in ten of the prior's honest workers, honest people get excluded."""
    if "graded" not in finished or len(graded := finished[finished["graded"] >= _TO_JUDGE]) < _TO_JUDGE:
        return
    (a, b), typical = plan.honest_error_prior, float(graded["error_rate"].median())
    if typical > betaincinv(a, b, 0.9):
        blamed = int(finished["rule"].isin(["guessing", "one button", "arbitrary words"]).sum())
        errors = min(typical, 0.95)
        yield (
            f"the typical person got {percent(typical)} of their documents wrong, and the screening expects "
            f"{percent(a / (a + b))} of honest work. Unless most people guessed, the task is too hard for that prior, "
            f"and honest people are taken for guessers ({blamed:,} of {len(finished):,} are excluded on rules that "
            f"count errors). Compare with --keep-all, or with --set 'honest_error_prior=[{errors * (a + b):.2g}, "
            f"{(1 - errors) * (a + b):.2g}]'."
        )


def _facts(tables: Tables) -> pd.DataFrame:
    everyone = pd.Index(tables["participants"]["participant"])
    actions = tables["actions"]
    documents = standing_documents(actions)
    graded = documents[documents["gold"] != ""]
    graded = graded.assign(wrong=graded["label"] != graded["gold"])
    words = word_spells(actions).query("until == inf")
    clicked, typed = words[words["action"] == "label_word"], words[words["action"] == "volunteer_word"]
    offered = tables["rounds"].query("shown == 'word'").drop_duplicates(["participant", "item", "label"])

    def count(rows: pd.DataFrame) -> "pd.Series[int]":
        return rows["participant"].value_counts().reindex(everyone, fill_value=0)

    wrong, classes = count(graded[graded["wrong"]]), classes_of(tables)
    prior = tables.info.plan.honest_error_prior
    runs = _runs(graded).reindex(everyone, fill_value=0)
    return pd.DataFrame(
        {
            "docs": count(documents),
            "graded": count(graded),
            "wrong": wrong,
            "error_rate": wrong / count(graded),
            "chance_error": 1 - 1 / classes,
            "bayes_factor": guessing_bayes_factor(count(graded) - wrong, wrong, classes, prior),
            "seconds_per_document": pace_of(actions, "label_doc").droplevel("block"),
            "run_length": runs["size"],
            "run_errors": runs["sum"],
            "words": count(clicked),
            "volunteered": count(typed),
            "seconds_per_word": pace_of(actions, "label_word").droplevel("block"),
            "contradictory_share": count(clicked[clicked.duplicated(["participant", "item"], keep=False)])
            / count(clicked),
            "clicked_share": count(clicked) / count(offered).where(lambda words: words > 0),
            "pasted": count(typed[typed["pasted"]]),
        },
        index=everyone,
    )


def _runs(graded: pd.DataFrame) -> pd.DataFrame:
    """The length and errors of each person's run of one label with the most errors."""
    changed = graded["label"] != graded.groupby("participant")["label"].shift()
    run = changed.groupby(graded["participant"]).cumsum()
    runs = graded["wrong"].groupby([graded["participant"], run]).agg(["size", "sum"]).sort_values(["sum", "size"])
    return runs.groupby(level=0).last().astype(int)


def _spam_flags(person: Any, plan: AnalysisPlan) -> Iterator[SpamFlag]:
    """The rule and a sentence for each ground to exclude. Weak flags count only if no document shows honest work."""
    labels = person.docs + person.words + person.volunteered
    if labels < plan.min_labels:
        yield "too few labels", f"Gave {labels or 'no'} labels; the least is {plan.min_labels}."
    if person.bayes_factor > plan.guessing_bayes_factor:
        yield guessing(f"{person.wrong} of {person.graded} document labels were wrong", person.bayes_factor)
    if person.docs >= ENOUGH and person.seconds_per_document < plan.min_seconds_per_document:
        yield "impossible speed", f"Took a median of {number(person.seconds_per_document, 2)} s for a document."
    doubtful = person.bayes_factor >= 1
    if person.run_errors >= plan.one_button_errors or (
        doubtful and ENOUGH <= person.run_length <= 3 * person.run_errors
    ):
        yield "one button", f"Gave one label {person.run_length} times running, {person.run_errors} of them wrongly."
    if doubtful and person.words >= ENOUGH and (how := "; ".join(_arbitrary(person, plan))):
        yield "arbitrary words", f"Word clicks look arbitrary ({how}), and no document labels show honest work."
    if plan.max_pasted_share is not None and person.pasted > plan.max_pasted_share * person.volunteered:
        yield "pasted words", f"Pasted {person.pasted} of {person.volunteered} volunteered words."


def exclusions(plan: AnalysisPlan) -> list[str]:
    """`_spam_flags` in words."""
    least = "no labels" if plan.min_labels == 1 else f"fewer than {plan.min_labels} labels"
    rules = [f"gave {least}"] if plan.min_labels else []
    rules += [
        guessing_rule("document labels", plan),
        f"took a median of under {plan.min_seconds_per_document:g} s for a document, over {ENOUGH} or more",
        f"made {plan.one_button_errors} errors within one unbroken run of the same label or, with no document labels "
        f"to show honest work, got a third of a run of {ENOUGH} or more wrong",
        f"clicked {ENOUGH} or more words, with no document labels to show honest work, and took a median of under "
        f"{plan.min_seconds_per_word:g} s for one, or gave over {exact_percent(plan.max_contradictory_share)} of them "
        f"to several classes, or clicked over {exact_percent(plan.max_clicked_share)} of those on offer",
    ]
    if plan.max_pasted_share is not None:
        rules.append(f"pasted over {exact_percent(plan.max_pasted_share)} of the words that they volunteered")
    return rules


def _arbitrary(person: Any, plan: AnalysisPlan) -> Iterator[str]:
    if person.seconds_per_word < plan.min_seconds_per_word:
        yield f"a median of {number(person.seconds_per_word, 2)} s each"
    if person.contradictory_share > plan.max_contradictory_share:
        yield f"{percent(person.contradictory_share)} give one word to several classes"
    if person.clicked_share > plan.max_clicked_share:
        yield f"{percent(person.clicked_share)} of those on offer"
