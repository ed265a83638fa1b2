"""What a screening rule is, and what a kind of task supplies to screen its participants for spam."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import pandas as pd

from crowdtrial.analysis.report.model import ReportColumn
from crowdtrial.analysis.report.wording import number, plain
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.plan import GuessingPlan

GUESSING = "guessing"
IMPOSSIBLE_SPEED = "impossible speed"
ONE_BUTTON = "one button"
HONEST_ERROR = ReportColumn("honest_error", "The mean error rate of honest work that bayes_factor assumes.")


@dataclass(frozen=True)
class ScreeningRule:
    """One ground for leaving a person out of the analysis. `test` and `reason` take that person's row of evidence."""

    name: str
    """A few words, for the verdicts' `rule` column and the flow table."""
    description: str
    """The rest of a sentence that begins with `whoever`, for the preregistration and the methods paragraph."""
    test: Callable[[Any], bool]
    """Says whether the person breaks the rule."""
    reason: Callable[[Any], str]
    """Says in a sentence what a person who breaks the rule did."""
    needs: tuple[str, ...] = ()
    """The columns of evidence that the rule reads, and that some studies lack."""
    can_judge: Callable[[Any], bool] = lambda person: True
    """Says whether the person's evidence is enough for the rule. The methods omit a rule that could judge nobody."""
    is_spam_rule: bool = True
    """Whether `--keep-all` skips the rule."""

    def can_apply_to(self, evidence: pd.DataFrame) -> bool:
        return all(column in evidence for column in self.needs)


def broken_rules(rules: Iterable[ScreeningRule], evidence: pd.DataFrame) -> list[list[tuple[ScreeningRule, str]]]:
    """Return, for each row of the evidence, the rules that the person breaks, in order and each with its reason."""
    applicable = [rule for rule in rules if rule.can_apply_to(evidence)]
    return [
        [(rule, rule.reason(person)) for rule in applicable if rule.can_judge(person) and rule.test(person)]
        for person in evidence.itertuples()
    ]


def applied_rules(rules: Iterable[ScreeningRule], evidence: pd.DataFrame) -> list[ScreeningRule]:
    """Return the rules that can judge at least one row of the evidence."""
    return [rule for rule in rules if rule.can_apply_to(evidence) and any(map(rule.can_judge, evidence.itertuples()))]


@dataclass(frozen=True)
class SpamScreening:
    """How one kind of task tells spam from honest work."""

    evidence: Callable[[Tables], pd.DataFrame]
    """Measures what the rules test, in a row for each participant that depends only on that person's own rows. It is
    given one block and one corpus at a time. If the kind's plan is a `GuessingPlan`, the row has the numbers of `right`
    and `wrong` answers and of `options`, and the rules also get the columns of `guessing_odds`."""
    columns: Sequence[ReportColumn]
    """The columns of that evidence that are shown beside each verdict."""
    rules: Callable[[Any], Sequence[ScreeningRule]]
    """Lists the rules that the kind's plan puts in force. A verdict is named after the first that the person breaks."""
    doubts: Callable[[pd.DataFrame, Any], Iterable[str]] = lambda finished, plan: ()
    """Gives signs that something is wrong with a task or its tables, from the verdicts of everyone who finished it."""
    remark: str = ""
    """A sentence to follow the rules in the methods paragraph."""


def hard_task_error(plan: GuessingPlan) -> float:
    """Return the fitted honest error rate above which a task is hard: half as much again as the plan expects."""
    a, b = plan.honest_error_prior
    return 1.5 * a / (a + b)


def speed_rule(seconds: float, each: str, *, median: str, timed: str, fewest: int) -> ScreeningRule:
    """Return the rule against a median of under `seconds` for `each` thing, such as "an item".

    `median` and `timed` are the columns of evidence with that time and the number of things. It needs `fewest` things.
    """
    median_of = attrgetter(median)
    return ScreeningRule(
        IMPOSSIBLE_SPEED,
        f"took a median of under {plain(seconds, 6)} s for {each}, if {fewest} or more were timed",
        test=lambda person: median_of(person) < seconds,
        reason=lambda person: f"Took a median of {number(median_of(person), 2)} s for {each}.",
        needs=(median,),
        can_judge=lambda person: getattr(person, timed) >= fewest and pd.notna(median_of(person)),
    )


def guessing_rule(judged: str, errors: Callable[[Any], str], plan: GuessingPlan) -> ScreeningRule:
    """Return the rule against answers that favour guessing. `errors` counts a person's wrong ones in a clause."""

    def reason(person: Any) -> str:
        odds = "over a million" if person.bayes_factor > 1e6 else f"{person.bayes_factor:,.0f}"
        return f"{errors(person)}, which is {odds} times as likely from guessing as from honest work."

    a, b = plan.honest_error_prior
    honest = f"Beta({a:g}, {b:g})"
    if plan.fit_error_prior:
        honest += (
            " or, where that favours the person, the Beta distribution that an empirical Bayes mixture of guessers "
            "and honest workers fits to everyone who finished on the same corpus, or in the same condition, if "
            "together they beat chance"
        )
    return ScreeningRule(
        GUESSING,
        f"gave {judged} that are over {plan.guessing_bayes_factor:g} times as likely under guessing as under honest "
        f"work, whose error rate is {honest}",
        test=lambda person: person.bayes_factor > plan.guessing_bayes_factor,
        reason=reason,
        needs=("bayes_factor",),
        can_judge=lambda person: person.right + person.wrong > 0,
    )
