"""Prints a study's cost, findings, status and payments."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from crowdtrial.config.study import Study
from crowdtrial.hits.money import show
from crowdtrial.study.cli.console import say, say_table, warn
from crowdtrial.study.payment.rules.budget import Budget
from crowdtrial.study.payment.rules.costs import CostEstimate, format_money
from crowdtrial.study.payment.rules.plan import PaymentPlan
from crowdtrial.study.payment.rules.statements import PaymentResult, PayStatement
from crowdtrial.study.recruitment.check import CheckFinding
from crowdtrial.study.recruitment.status import StudyStatus
from crowdtrial.study.store.money import Decision, Purpose, Route

_PURPOSES = {
    Purpose.REWARD: "Rewards",
    Purpose.WORK: "Rewards for unsubmitted trials",
    Purpose.BEST: "Best-score bonuses",
    Purpose.SCORE: "Score bonuses",
    Purpose.TOP_UP: "Top-ups to the hourly floor",
    Purpose.COMPENSATION: "Compensation",
    Purpose.EXTRA: "Extra bonuses",
}
_ORDER = (PaymentResult.PAID, PaymentResult.NOTHING_OWED, PaymentResult.WAITING, PaymentResult.FAILED)
_MOST_NAMED = 6
_MOST_ROWS = 200


def say_cost(study: Study, cost: CostEstimate) -> None:
    lines = {
        f"Rewards, {cost.participants} at {format_money(study, study.payment.reward_cents)}": cost.rewards,
        "Fees on them": cost.fees,
        "Score bonuses at most, with fees": cost.score_bonuses,
        "Best-score bonuses, with fees": cost.best_bonuses,
        "Reserve for compensation and top-ups": cost.reserve,
    }
    say()
    shown = {label: cents for label, cents in lines.items() if cents}
    shown["Total"] = cost.total
    for label, cents in shown.items():
        say(f"{label:<38}{format_money(study, cents):>12}")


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
    if status.pilots:
        say(f"Pilots finished: {status.pilots}.")
    if status.left:
        say("Did not finish: " + ", ".join(f"{count} {where}" for where, count in status.left.items()) + ".")
    if status.turned_away:
        say("Turned away: " + ", ".join(f"{n} when the study was {why}" for why, n in status.turned_away.items()) + ".")
    for name, why in status.unscored.items():
        say(f"{name} has no score yet. {why}")
    if status.people:
        say_counts(status.payments)
    say_budget(status.money, status.currency)
    if status.to_pay_cents:
        say(f"On the payout sheet, and not yet recorded as paid: {show(status.to_pay_cents, status.currency)}.")
    if status.charged_cents is not None:
        charged = show(status.charged_cents, status.currency)
        spent = show(status.money.spent, status.currency)
        say(f"The marketplace has charged {charged}; the ledger, which rounds fees up, has {spent} as spent.")
        if status.charged_cents > status.money.spent:
            warn("It has charged more. Run `pay`; what is left over then was paid on its site, outside the cap.")
    if status.collected_at:
        when = f"{datetime.fromtimestamp(status.collected_at, UTC):%Y-%m-%d %H:%M} UTC"
        say(f"Places on offer: {status.open_places}. Places and money are as of {when}; `collect` updates them.")
    if status.frozen_hash:
        say(f"Design and plan frozen as {status.frozen_hash}.")


def next_step(status: StudyStatus) -> str:
    """Return the name of the command that the researcher most likely needs next."""
    is_full = all(each.usable >= each.quota for each in status.conditions.values())
    if status.recruitment == "stopping" or (is_full and status.recruitment == "recruiting"):
        return "stop"
    if status.recruitment in ("not launched", "paused", "out of money"):
        return "launch"
    if status.recruitment != "stopped":
        return "collect"
    return "review" if status.payments[PaymentResult.WAITING] + status.payments[PaymentResult.FAILED] else "export"


def say_counts(counts: Mapping[PaymentResult, int]) -> None:
    """Print how many people have each result of payment."""
    say("People: " + ", ".join(f"{counts.get(result, 0)} {result}" for result in _ORDER) + ".")


def say_plan(plan: PaymentPlan) -> None:
    """Print the payments, rejections and requests to return that can be sent now."""
    snapshot = plan.snapshot
    groups = defaultdict(list)
    for due in plan.ready:
        groups[_PURPOSES[due.purpose] + (", by a HIT for them" if due.route is Route.HIT else "")].append(due)
    rows = [
        (
            label,
            len(dues),
            snapshot.show(sum(d.cents for d in dues)),
            snapshot.show(sum(d.cost_cents for d in dues)),
            _names(d.name for d in dues),
        )
        for label, dues in groups.items()
    ]
    for decision, label in {Decision.REJECT: "Rejections", Decision.RETURN: "Requests to return"}.items():
        names = [match.name for match in plan.refusals if match.action is decision]
        if names:
            rows.append((label, len(names), "", "", _names(names)))
    if rows:
        say_table(["To do now", "People", "Amount", "With fees", "Who"], rows)
    for note in plan.warnings:
        warn(note)
    say("" if rows else "Nothing can be sent now.\n")


def say_statements(statements: list[PayStatement], currency: str) -> None:
    """Print each person's pay, with those who need attention last. A large study lists only those."""
    ranked = sorted(statements, key=lambda each: _ORDER.index(each.result))
    if len(ranked) > _MOST_ROWS:
        ranked = [each for each in ranked if each.notes or each.result in _ORDER[2:]]
        say("Those who need no attention are not listed; --json has everyone.")
    rows = [(o.participant, o.result, show(o.paid_cents, currency), "\n".join(o.notes)) for o in ranked]
    if rows:
        say_table(["Participant", "Result", "Paid so far", "Note"], rows)
        say()
    say_counts({result: sum(each.result is result for each in statements) for result in PaymentResult})


def _names(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:_MOST_NAMED]) + (", ..." if len(ordered) > _MOST_NAMED else "")
