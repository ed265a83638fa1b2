"""How cost, readiness, progress and payments are printed."""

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
    for label, cents in [*((label, cents) for label, cents in lines.items() if cents), ("Total", cost.total)]:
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


def say_progress(progress: StudyStatus, mean_scores: Mapping[str, float] | None) -> None:
    simulated = ", simulated participants" if progress.simulated else ""
    say(f"{progress.study} ({progress.mode}, {progress.marketplace}{simulated}): {progress.recruitment}\n")
    header = [progress.group.title(), "Usable", "Working", "Excluded", "Dropped out"]
    header += ["Mean score"] if mean_scores else []
    rows = []
    for name, each in progress.conditions.items():
        score = [f"{mean_scores[name]:.3f}" if name in mean_scores else ""] if mean_scores else []
        rows.append([name, f"{each.usable} of {each.quota}", each.active, each.excluded, each.dropped, *score])
    say_table(header, rows)
    say()
    if mean_scores is None:
        say("Scores are hidden during a live study. --outcomes shows them.")
    if progress.pilots:
        say(f"Pilots finished: {progress.pilots}.")
    if progress.left:
        say("Did not finish: " + ", ".join(f"{count} {where}" for where, count in progress.left.items()) + ".")
    for name, why in progress.unscored.items():
        say(f"{name} has no score yet. {why}")
    if progress.people:
        say_counts(progress.payments)
    say_budget(progress.money, progress.currency)
    if progress.charged_cents is not None:
        charged, spent = (show(cents, progress.currency) for cents in (progress.charged_cents, progress.money.spent))
        say(f"The marketplace has charged {charged}; the ledger, which rounds fees up, has {spent} as spent.")
        if progress.charged_cents > progress.money.spent:
            warn("It has charged more. Run `pay`; what is left over then was paid on its site, outside the cap.")
    if progress.collected_at:
        when = f"{datetime.fromtimestamp(progress.collected_at, UTC):%Y-%m-%d %H:%M} UTC"
        say(f"Places on offer: {progress.open_places}. Places and money are as of {when}; `collect` updates them.")
    if progress.frozen_hash:
        say(f"Design and plan frozen as {progress.frozen_hash}.")


def next_step(progress: StudyStatus) -> str:
    is_full = all(each.usable >= each.quota for each in progress.conditions.values())
    if progress.recruitment == "stopping" or (is_full and progress.recruitment == "recruiting"):
        return "stop"
    if progress.recruitment in ("not launched", "paused", "out of money"):
        return "launch"
    if progress.recruitment != "stopped":
        return "collect"
    return "review" if progress.payments[PaymentResult.WAITING] + progress.payments[PaymentResult.FAILED] else "export"


def say_counts(counts: Mapping[PaymentResult, int]) -> None:
    say("People: " + ", ".join(f"{counts.get(result, 0)} {result}" for result in _ORDER) + ".")


def say_plan(plan: PaymentPlan) -> None:
    snapshot, groups = plan.snapshot, defaultdict(list)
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
        if names := [match.name for match in plan.refusals if match.action is decision]:
            rows.append((label, len(names), "", "", _names(names)))
    if rows:
        say_table(["To do now", "People", "Amount", "With fees", "Who"], rows)
    for note in plan.warnings:
        warn(note)
    say("" if rows else "Nothing can be sent now.\n")


def say_statements(statements: list[PayStatement], currency: str) -> None:
    """Those that need attention come last, where they are seen. A large study lists only those."""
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
