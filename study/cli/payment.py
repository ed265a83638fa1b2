"""The commands that decide about submissions and pay for them: `review` and `pay`."""

import re
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.terminal import (
    JsonFlag,
    Live,
    Rehearsal,
    Sandbox,
    StudyFolder,
    Yes,
    chosen_mode,
    confirm,
    messages_aside,
    progress,
    say,
    say_json,
    say_next,
    say_table,
)

if TYPE_CHECKING:
    from crowdtrial.study.payment.pay import Receipt
    from crowdtrial.study.payment.rules.plan import PaymentPlan

Repeatable = list[str] | None
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. The worker reads it.", show_default=False)]
_ACTIONS = {"approve": "to approve", "reject": "to reject", "return": "to return", "undecided": "undecided"}


def review(
    folder: StudyFolder,
    approve: Annotated[Repeatable, typer.Option(metavar="WHO", help="Approve this pseudonym or assignment.")] = None,
    reject: Annotated[Repeatable, typer.Option(metavar="WHO", help="Reject it. Needs --reason.")] = None,
    ask_return: Annotated[
        Repeatable, typer.Option("--return", metavar="WHO", help="On Prolific, ask them to return it. Needs --reason.")
    ] = None,
    reason: Reason = "",
    yes: Yes = False,
    as_json: JsonFlag = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Propose approving everyone who did the work, and record your other decisions. `pay` carries them out."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        submissions = OpenStudy(workspace).review(
            approve=approve or (),
            reject=reject or (),
            ask_return=ask_return or (),
            reason=reason,
            confirm=partial(confirm, yes=yes),
        )
        flag = workspace.flag
        simulated = workspace.is_simulated
    counts = {action: sum(each.action == action for each in submissions) for action in _ACTIONS}
    if as_json:
        say_json({**counts, "simulated": simulated, "submissions": [asdict(each) for each in submissions]})
        return
    rows = []
    for each in submissions:
        finding = f"{each.finding}; excluded from the analysis" if each.excluded else each.finding
        decision = f"{each.action} (proposed)" if each.proposed else each.action
        rows.append((each.participant, each.assignment, finding, decision))
    if rows:
        say_table(["Participant", "Assignment", "Finding", "Decision"], rows)
        say()
    to_do = ", ".join(f"{count} {_ACTIONS[action]}" for action, count in counts.items() if count)
    note = " (simulated participants)" if simulated else ""
    say(f"{to_do or 'No submission awaits a decision'}{note}.")
    if counts["undecided"]:
        say("Decide with --approve WHO, or --reject WHO --reason TEXT. Left alone, the marketplace approves in time.")
    say_next("pay", folder, flag)


def pay(
    folder: StudyFolder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and pay nothing.")] = False,
    bonus: Annotated[
        Repeatable, typer.Option(metavar="PSEUDONYM=CENTS", help="Add a bonus for one person. Needs --reason.")
    ] = None,
    reason: Reason = "",
    paid: Annotated[
        Repeatable,
        typer.Option(
            metavar="REF",
            help="Record that this payment, or a sheet's `round-N`, has been made.",
        ),
    ] = None,
    not_paid: Annotated[
        Repeatable, typer.Option(metavar="REF", help="Record that it has not, and send it again.")
    ] = None,
    cancel: Annotated[Repeatable, typer.Option(metavar="REF", help="Record that it is not owed.")] = None,
    reconcile: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="In a restored link study: the original's latest payout sheet, or `none`."),
    ] = None,
    confirm_terms: Annotated[
        bool, typer.Option("--confirm-terms", help="Confirm that people under 0.1.0 were promised the file's pay.")
    ] = False,
    yes: Yes = False,
    as_json: JsonFlag = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Show what is owed, then approve and pay it. Safe to run again after any failure."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.cli.printing import say_plan
    from crowdtrial.study.payment.pay import Receipt
    from crowdtrial.study.payment.rules.statements import PaymentResult
    from crowdtrial.study.summaries import pay_question
    from crowdtrial.study.workspace import open_workspace

    adjusts = bool(bonus or paid or not_paid or cancel)
    if dry_run and (adjusts or reconcile or confirm_terms):
        raise UserError("--dry-run changes nothing, so it cannot go with an option that records something.")
    bonuses = _parse_bonuses(bonus or [])
    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace, messages_aside(as_json):
        study = OpenStudy(workspace)
        flag = workspace.flag
        if confirm_terms:
            terms = study.confirm_terms(confirm=partial(confirm, yes=yes))
            say(f"Those who came under 0.1.0 are paid on these terms: {terms}.")
        if reconcile:
            study.reconcile(None if reconcile == "none" else reconcile)
        if adjusts:
            plan = study.adjust_payments(
                bonuses=bonuses,
                reason=reason,
                paid=paid or (),
                not_paid=not_paid or (),
                cancel=cancel or (),
                confirm=partial(confirm, yes=yes),
            )
        else:
            plan = study.payment_plan()
        say_plan(plan)
        if (plan.ready or plan.refusals) and not dry_run:
            confirm(pay_question(plan), yes)
        if dry_run:
            receipt = Receipt(plan, None)
        elif plan.ready:
            with progress("Paying") as advance:
                receipt = study.pay(plan, progress=advance)
        else:
            receipt = study.pay(plan)

    if as_json:
        say_json(_receipt_json(plan, receipt))
    else:
        _say_receipt(receipt)
    results = [each.result for each in receipt.statements]
    failed = results.count(PaymentResult.FAILED)
    if failed and not dry_run:
        raise UserError(f"Payment failed for {failed}, as noted above. Remove the cause and run `pay` again.")
    if as_json:
        return
    if PaymentResult.WAITING in results:
        say_next("pay", folder, flag)
    elif receipt.after.snapshot.run.admitting and receipt.after.snapshot.shortfall:
        say_next("status", folder, flag)
    else:
        say_next("export", folder, flag)


def _parse_bonuses(given: list[str]) -> dict[str, int]:
    """Return the cents of each `--bonus`, by pseudonym."""
    from crowdtrial.config.payment import MAX_CENTS

    amounts = {}
    for text in given:
        found = re.fullmatch(r"\s*(\S+?)\s*=\s*([0-9]{1,9})\s*", text)
        if not found or not 0 < int(found[2]) <= MAX_CENTS or found[1].lower() in amounts:
            raise UserError("--bonus takes a pseudonym, once, and whole cents, such as p0007=150 for 1.50.")
        amounts[found[1].lower()] = int(found[2])
    return amounts


def _receipt_json(plan: "PaymentPlan", receipt: "Receipt") -> dict[str, object]:
    from crowdtrial.study.payment.rules.statements import PaymentResult

    after = receipt.after
    statements = receipt.statements
    return {
        **{result.name.lower(): sum(each.result is result for each in statements) for result in PaymentResult},
        "simulated": after.snapshot.run.simulated,
        "currency": after.snapshot.currency,
        "money": {**asdict(after.budget), "free": after.budget.free},
        "plan": [
            {"participant": due.name, "purpose": due.purpose, "cents": due.cents, "reference": due.token}
            for due in plan.ready
        ],
        "people": [asdict(each) for each in statements],
        "notes": after.notes,
        "payout_sheet": receipt.sheet,
    }


def _say_receipt(receipt: "Receipt") -> None:
    from crowdtrial.study.cli.printing import say_budget, say_statements

    after = receipt.after
    snapshot = after.snapshot
    say_statements(receipt.statements, snapshot.currency)
    say_budget(after.budget, snapshot.currency)
    for note in after.notes:
        say(note)
    if snapshot.run.simulated:
        say("These participants are simulated.")
    if receipt.sheet and not snapshot.policy.moves_money:
        to_pay = [row for row in receipt.rows if row.is_to_pay]
        if to_pay:
            total = snapshot.show(sum(row.cents for row in to_pay))
            say(f'"Paid" means listed in {receipt.sheet}. Of that, {total} is still for you to pay.')
            say(f"Then write paid in each row's state, or run `pay --paid round-{to_pay[0].round}`.")
        else:
            say(f"Nothing in {receipt.sheet} is left for you to pay.")
    elif receipt.sheet:
        say(f"Payout sheet, with worker IDs: {receipt.sheet}")
