"""Print a study's cost, findings, status and payments."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from crowdtrial.config.study import Study
from crowdtrial.hits.money import show
from crowdtrial.study.cli.terminal import say, say_table, warn
from crowdtrial.study.payment.rules.budget import Budget
from crowdtrial.study.payment.rules.costs import CostEstimate
from crowdtrial.study.payment.rules.plan import PaymentPlan
from crowdtrial.study.payment.rules.statements import PayStatement
from crowdtrial.study.recruitment.check import CheckFinding
from crowdtrial.study.recruitment.status import StudyStatus
from crowdtrial.study.summaries import (
    RESULT_ORDER,
    cost_lines,
    payment_counts,
    plan_rows,
    short_items_line,
    unscored_lines,
)

_MOST_ROWS = 200


def say_cost(study: Study, cost: CostEstimate) -> None:
    say()
    for label, amount in cost_lines(study, cost).items():
        say(f"{label:<38}{amount:>12}")


def say_findings(findings: Iterable[CheckFinding]) -> None:
    say()
    for finding in findings:
        head = f"{finding.level:<9}{finding.topic:<13}"
        lines = textwrap.wrap(finding.text, 90, break_long_words=False, break_on_hyphens=False)
        say(head + f"\n{'':{len(head)}}".join(lines))


def say_budget(budget: Budget, currency: str) -> None:
    parts = {"spent": budget.spent, "held": budget.held, "owed": budget.owed, "reserved": budget.reserved}
    text = ", ".join(f"{show(cents, currency)} {name}" for name, cents in parts.items())
    if budget.cap is not None:
        text += f"; {show(budget.free or 0, currency)} free of {show(budget.cap, currency)}"
    say(f"Money, with fees: {text}.")


def say_status(status: StudyStatus, mean_scores: Mapping[str, float] | None) -> None:
    """Print what `status` shows. `mean_scores` is None while a live study hides them."""
    simulated = ", simulated participants" if status.simulated else ""
    say(f"{status.study} ({status.mode}, {status.marketplace}{simulated}): {status.recruitment}\n")
    header = [status.group.title(), "Usable", "Working", "Excluded", "Dropped out"]
    if mean_scores:
        header.append("Mean score")
    rows = []
    for name, each in status.conditions.items():
        row = [name, f"{each.usable} of {each.quota}", each.active, each.excluded, each.dropped]
        if mean_scores:
            row.append(f"{mean_scores[name]:.3f}" if name in mean_scores else "")
        rows.append(row)
    say_table(header, rows)
    say()
    if mean_scores is None:
        say("Scores are hidden during a live study. --outcomes shows them.")
    short_items = short_items_line(status)
    if short_items:
        say(short_items)
    if status.pilots:
        say(f"Pilots finished: {status.pilots}.")
    if status.left:
        say("Did not finish: " + ", ".join(f"{count} {where}" for where, count in status.left.items()) + ".")
    if status.turned_away:
        say("Turned away: " + ", ".join(f"{n} when the study was {why}" for why, n in status.turned_away.items()) + ".")
    for line in unscored_lines(status):
        say(line)
    if status.people:
        say(payment_counts(status.payments))
    say_budget(status.money, status.currency)
    if status.to_pay_cents:
        say(f"On the payout sheet, and not yet recorded as paid: {show(status.to_pay_cents, status.currency)}.")
    if status.charged_cents is not None:
        charged = show(status.charged_cents, status.currency)
        spent = show(status.money.spent, status.currency)
        say(f"The marketplace has charged {charged}; the ledger, which rounds fees up, has {spent} as spent.")
        if status.charged_cents > status.money.spent:
            warn("It has charged more. Run `pay` to catch up. Any gap left was paid on its site, outside the cap.")
    if status.collected_at:
        when = f"{datetime.fromtimestamp(status.collected_at, UTC):%Y-%m-%d %H:%M} UTC"
        say(f"Places on offer: {status.open_places}. Places and money are as of {when}; `collect` updates them.")
    if status.frozen_hash:
        say(f"Design and plan frozen as {status.frozen_hash}.")


def say_plan(plan: PaymentPlan) -> None:
    """Print the payments, rejections and requests to return that can be sent now."""
    rows = plan_rows(plan)
    if rows:
        say_table(["To do now", "People", "Amount", "With fees", "Who"], rows)
    for note in plan.warnings:
        warn(note)
    say("" if rows else "Nothing can be sent now.\n")


def say_statements(statements: list[PayStatement], currency: str) -> None:
    """Print each person's pay, with those who need attention last. A large study lists only those."""
    ranked = sorted(statements, key=lambda each: RESULT_ORDER.index(each.result))
    if len(ranked) > _MOST_ROWS:
        ranked = [each for each in ranked if each.notes or each.result in RESULT_ORDER[2:]]
        say("Those who need no attention are not listed; --json has everyone.")
    rows = [(o.participant, o.result, show(o.paid_cents, currency), "\n".join(o.notes)) for o in ranked]
    if rows:
        say_table(["Participant", "Result", "Paid so far", "Note"], rows)
        say()
    say(payment_counts(Counter(each.result for each in statements)))
