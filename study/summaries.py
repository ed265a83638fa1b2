"""Put costs, plans and results into the words that both the commands and the console show."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from crowdtrial.config.errors import first_few
from crowdtrial.config.modes import Mode
from crowdtrial.config.study import Study
from crowdtrial.study.payment.rules.costs import CostEstimate, format_money
from crowdtrial.study.payment.rules.plan import PaymentPlan
from crowdtrial.study.payment.rules.statements import PaymentResult
from crowdtrial.study.recruitment.launch import PlacesTopUp
from crowdtrial.study.recruitment.status import StudyStatus
from crowdtrial.study.store.money import Decision, Purpose, Route

if TYPE_CHECKING:
    from crowdtrial.study.recruitment.collect import Collected
    from crowdtrial.study.sharing.deposit import Deposit
    from crowdtrial.study.sharing.preregistration import Preregistration

RESULT_ORDER = (PaymentResult.PAID, PaymentResult.NOTHING_OWED, PaymentResult.WAITING, PaymentResult.FAILED)
_PURPOSES = {
    Purpose.REWARD: "Rewards",
    Purpose.WORK: "Rewards for unsubmitted trials",
    Purpose.BEST: "Best-score bonuses",
    Purpose.SCORE: "Score bonuses",
    Purpose.HOURLY_FLOOR: "Bonuses up to the hourly floor",
    Purpose.COMPENSATION: "Compensation",
    Purpose.EXTRA: "Extra bonuses",
}
_REFUSALS = {Decision.REJECT: "Rejections", Decision.RETURN: "Requests to return"}
_MOST_NAMED = 6


class PlanRow(NamedTuple):
    """The payments or the decisions of one kind in a plan."""

    what: str
    people: int
    amount: str
    with_fees: str
    who: str


def cost_lines(study: Study, cost: CostEstimate) -> dict[str, str]:
    """Return the parts of a cost that are not zero, and the total, by their labels."""
    parts = {
        f"Rewards, {cost.participants} at {format_money(study, study.payment.reward_cents)}": cost.rewards,
        "Fees on them": cost.fees,
        "Score bonuses at most, with fees": cost.score_bonuses,
        "Best-score bonuses, with fees": cost.best_bonuses,
        f"About {cost.further_people:,} more people, to finish items": cost.further_pay,
        "Reserve, mainly for compensation": cost.reserve,
    }
    lines = {label: format_money(study, cents) for label, cents in parts.items() if cents}
    return lines | {"Total": format_money(study, cost.total)}


def top_up_sentence(result: PlacesTopUp) -> str:
    if not result.stopped:
        return f"Places added: {result.added}. On offer: {result.on_offer}. Trials still needed: {result.missing}."
    if result.missing:
        return f"Recruitment has stopped, {result.missing} short of the quotas."
    return "No more people are needed, so recruitment has stopped."


def top_up_warnings(result: PlacesTopUp) -> list[str]:
    if not result.unaffordable:
        return []
    return [f"The budget is too low for {result.unaffordable} of the places. Raise payment.budget_cents to fill them."]


def stop_sentence(working: int) -> str:
    if not working:
        return "Recruitment has stopped, and nobody is still working."
    people = "1 person is" if working == 1 else f"{working} people are"
    return f"Recruitment has stopped. {people} still working, and can finish."


def collected_sentence(collected: "Collected") -> str:
    return f"Submissions: {collected.submissions}. Matched to a trial: {collected.matched}."


def override_sentence(participant: str, excluded: bool | None) -> str:
    verdicts = {True: "excluded", False: "kept", None: "left to the screening"}
    return f"{participant} is {verdicts[excluded]}."


def short_items_line(status: StudyStatus) -> str:
    """Return sentences on the items that have too few raters and on a quota that was raised, or nothing."""
    short = [
        f"{count.short:,} of {count.items:,} {count.counted}" + (f" in {name}" if len(status.conditions) > 1 else "")
        for name, count in status.items.items()
        if count.short
    ]
    sentences = [f"Short of raters: {', '.join(short)}."] if short else []
    if short and any(count.extra_places for count in status.items.values()):
        sentences.append("The quota has been raised for them.")
    spare = sum(counts.spare for counts in status.conditions.values() if counts.usable < counts.quota)
    if spare:
        sentences.append(f"The quota is higher by {spare:,}, since as many people had the same items as someone else.")
    return " ".join(sentences)


def unscored_lines(status: StudyStatus) -> list[str]:
    """Return a line for each reason why trials have no score. A busy server can have hundreds for one reason."""
    by_reason = defaultdict(list)
    for name, reason in status.unscored.items():
        by_reason[reason].append(name)
    return [f"No score yet for {first_few(names, _MOST_NAMED)}. {reason}" for reason, names in by_reason.items()]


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


def plan_rows(plan: PaymentPlan) -> list[PlanRow]:
    """Return the payments, rejections and requests to return that can be sent now."""
    show = plan.snapshot.show
    groups = defaultdict(list)
    for due in plan.ready:
        groups[_PURPOSES[due.purpose] + (", by a HIT for them" if due.route is Route.HIT else "")].append(due)
    rows = []
    for label, dues in groups.items():
        amount = sum(due.cents for due in dues)
        with_fees = sum(due.cost_cents for due in dues)
        who = first_few(sorted(due.name for due in dues), _MOST_NAMED)
        rows.append(PlanRow(label, len(dues), show(amount), show(with_fees), who))
    for decision, label in _REFUSALS.items():
        names = [match.name for match in plan.refusals if match.action is decision]
        if names:
            rows.append(PlanRow(label, len(names), "", "", first_few(sorted(names), _MOST_NAMED)))
    return rows


def pay_question(plan: PaymentPlan) -> str:
    snapshot = plan.snapshot
    total = snapshot.show(sum(due.cost_cents for due in plan.ready))
    if not snapshot.policy.moves_money:
        return f"Put {total} on the payout sheet?"
    real = "real" if snapshot.run.mode is Mode.LIVE else "pretend"
    return f"Pay {total} of {real} money on {snapshot.policy.name}?"


def payment_counts(counts: Mapping[PaymentResult, int]) -> str:
    """Say how many people have each result of payment."""
    return "People: " + ", ".join(f"{counts.get(result, 0)} {result}" for result in RESULT_ORDER) + "."


def registration_lines(made: "Preregistration") -> list[str]:
    return [
        f"The design and plan were registered on {made.date}, with the hash {made.hash}.",
        "Nothing was sent anywhere. Post the preregistration to AsPredicted or OSF, whose date others can trust.",
    ]


def deposit_contents(deposit: "Deposit") -> list[str]:
    """Say what a deposit leaves out, and which answers it has."""
    lines = [f"Left out: {'; '.join(['worker IDs, tokens and codes', *deposit.left_out])}."]
    if deposit.questions:
        lines.append(f"It has the answers to {', '.join(deposit.questions)}.")
    return lines
