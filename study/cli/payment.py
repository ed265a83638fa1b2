"""The commands that decide and pay: review, pay and forget."""

import re
import sys
from contextlib import nullcontext, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.console import (
    JsonFlag,
    Live,
    Rehearsal,
    Sandbox,
    StudyFolder,
    Yes,
    chosen_mode,
    confirm,
    progress,
    say,
    say_json,
    say_next,
    say_table,
)

if TYPE_CHECKING:
    from crowdtrial.study.payment.pay import Receipt
    from crowdtrial.study.payment.rules.plan import PaymentPlan
    from crowdtrial.study.recruitment.market_session import MarketSession

Many = list[str] | None
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. The worker reads it.", show_default=False)]


def review(
    folder: StudyFolder,
    approve: Annotated[Many, typer.Option(metavar="WHO", help="Approve this pseudonym or assignment.")] = None,
    reject: Annotated[Many, typer.Option(metavar="WHO", help="Reject it. Needs --reason.")] = None,
    ask_return: Annotated[
        Many, typer.Option("--return", metavar="WHO", help="On Prolific, ask them to return it. Needs --reason.")
    ] = None,
    reason: Reason = "",
    yes: Yes = False,
    as_json: JsonFlag = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Propose approving everyone who did the work, and record your other decisions. `pay` carries them out."""
    from crowdtrial.study.payment import review as reviewing
    from crowdtrial.study.recruitment.collect import collect
    from crowdtrial.study.recruitment.market_session import open_market_session
    from crowdtrial.study.store.money import Decision
    from crowdtrial.study.workspace import open_workspace

    named = {Decision.APPROVE: approve or [], Decision.REJECT: reject or [], Decision.RETURN: ask_return or []}
    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        market = open_market_session(workspace)
        collect(market)
        if doomed := [
            c.name for c, decision in reviewing.resolve(market.snapshot(), named, reason) if decision == "reject"
        ]:
            confirm(f"A rejection goes unpaid and stays on a worker's record. Reject {', '.join(doomed)}?", yes)
        reviewing.decide(market, named, reason)
        matches, flag, simulated = reviewing.review(market.snapshot()), workspace.flag, workspace.is_simulated
    counts = {str(decision): sum(match.action is decision for match in matches) for decision in Decision}
    counts["undecided"] = sum(match.needs_decision for match in matches)
    rows = [
        {
            "participant": match.person.name if match.person else "",
            "assignment": match.row.assignment,
            "finding": match.kind,
            "excluded": bool(match.person and match.person.participant.excluded),
            "action": match.action or "undecided",
            "proposed": bool(match.action and not match.row.decision),
        }
        for match in matches
    ]
    if as_json:
        return say_json({**counts, "simulated": simulated, "submissions": rows})
    if rows:
        lines = [
            (
                row["participant"],
                row["assignment"],
                f"{row['finding']}{'; excluded from the analysis' if row['excluded'] else ''}",
                f"{row['action']}{' (proposed)' if row['proposed'] else ''}",
            )
            for row in rows
        ]
        say_table(["Participant", "Assignment", "Finding", "Decision"], lines)
        say()
    to_do = ", ".join(
        f"{count} {'' if name == 'undecided' else 'to '}{name}" for name, count in counts.items() if count
    )
    say(f"{to_do or 'No submission awaits a decision'}{' (simulated participants)' if simulated else ''}.")
    if counts["undecided"]:
        say("Decide with --approve WHO, or --reject WHO --reason TEXT. Left alone, the marketplace approves in time.")
    return say_next("pay", folder, flag)


def pay(
    folder: StudyFolder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and pay nothing.")] = False,
    bonus: Annotated[
        Many, typer.Option(metavar="PSEUDONYM=CENTS", help="Add a bonus for one person. Needs --reason.")
    ] = None,
    reason: Reason = "",
    paid: Annotated[Many, typer.Option(metavar="REF", help="Record that this payment has been made.")] = None,
    not_paid: Annotated[Many, typer.Option(metavar="REF", help="Record that it has not, and send it again.")] = None,
    cancel: Annotated[Many, typer.Option(metavar="REF", help="Record that it is not owed.")] = None,
    reconcile: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="In a restored link study: the original's latest payout sheet, or `none`."),
    ] = None,
    yes: Yes = False,
    as_json: JsonFlag = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Show what is owed, then approve and pay it. Safe to run again after any failure."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.cli.printing import say_plan
    from crowdtrial.study.payment import adjustments
    from crowdtrial.study.payment.pay import Receipt
    from crowdtrial.study.payment.rules.statements import PaymentResult
    from crowdtrial.study.recruitment.market_session import open_market_session
    from crowdtrial.study.recruitment.restoring import catch_up_from_sheet
    from crowdtrial.study.workspace import open_workspace

    if dry_run and (bonus or paid or not_paid or cancel or reconcile):
        raise UserError("--dry-run changes nothing, so it cannot go with an option that records something.")
    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        study, market, flag = OpenStudy(workspace), open_market_session(workspace), workspace.flag
        with redirect_stdout(sys.stderr) if as_json else nullcontext():
            if reconcile:
                catch_up_from_sheet(market, None if reconcile == "none" else Path(reconcile))
            plan = study.payment_plan()
            if bonus or paid or not_paid or cancel:
                _promise(market, bonus or [], reason, yes)
                for rule, references in {
                    adjustments.mark_paid: paid,
                    adjustments.mark_not_paid: not_paid,
                    adjustments.cancel: cancel,
                }.items():
                    for reference in references or ():
                        rule(market, reference)
                plan = study.payment_plan()
            say_plan(plan)
            if (plan.ready or plan.refusals) and not dry_run:
                confirm(_question(market, plan), yes)
            if dry_run:
                receipt = Receipt(plan, None)
            else:
                with progress("Paying") if plan.ready else nullcontext(lambda done, total: None) as advance:
                    receipt = study.pay(plan, progress=advance)
    results = receipt.statements
    _report(plan, receipt, as_json=as_json)
    if not dry_run and (failed := sum(each.result is PaymentResult.FAILED for each in results)):
        raise UserError(f"Payment failed for {failed}, as noted above. Remove the cause and run `pay` again.")
    if not as_json:
        if any(each.result is PaymentResult.WAITING for each in results):
            say_next("pay", folder, flag)
        elif receipt.after.snapshot.run.admitting and receipt.after.snapshot.shortfall:
            say_next("status", folder, flag)
        else:
            say_next("export", folder, flag)


def _promise(market: "MarketSession", bonuses: list[str], reason: str, yes: bool) -> None:
    from crowdtrial.config.payment import MAX_CENTS
    from crowdtrial.study.payment import adjustments

    amounts = {}
    for text in bonuses:
        found = re.fullmatch(r"\s*(\S+?)\s*=\s*([0-9]{1,9})\s*", text)
        if not found or not 0 < int(found[2]) <= MAX_CENTS or found[1].lower() in amounts:
            raise UserError("--bonus takes a pseudonym, once, and whole cents, such as p0007=150 for 1.50.")
        amounts[found[1].lower()] = int(found[2])
    if amounts:
        snapshot = market.snapshot()
        dues = adjustments.extra_bonuses(snapshot, amounts, reason)
        listed = ", ".join(f"{snapshot.show(due.cents)} for {due.name}" for due in dues)
        confirm(f"Add a bonus of {listed}?", yes)
        adjustments.promise(market, dues)


def _question(market: "MarketSession", plan: "PaymentPlan") -> str:

    total = plan.snapshot.show(sum(due.cost_cents for due in plan.ready))
    if not market.policy.moves_money:
        return f"Put {total} on the payout sheet?"
    real = "real" if market.workspace.mode == "live" else "pretend"
    return f"Pay {total} of {real} money on {market.policy.name}?"


def _report(plan: "PaymentPlan", receipt: "Receipt", *, as_json: bool) -> None:
    from crowdtrial.study.cli.printing import say_budget, say_statements
    from crowdtrial.study.payment.rules.statements import PaymentResult

    after, results = receipt.after, receipt.statements
    currency, sheet = after.snapshot.currency, receipt.sheet
    if as_json:
        planned = [
            {"participant": d.name, "purpose": d.purpose, "cents": d.cents, "reference": d.token} for d in plan.ready
        ]
        return say_json(
            {
                **{result.name.lower(): sum(o.result is result for o in results) for result in PaymentResult},
                "simulated": after.snapshot.run.simulated,
                "currency": currency,
                "money": {**asdict(after.budget), "free": after.budget.free},
                "plan": planned,
                "people": [asdict(each) for each in results],
                "notes": after.notes,
                "payout_sheet": sheet,
            }
        )
    say_statements(results, currency)
    say_budget(after.budget, currency)
    for note in [*after.notes, *(["These participants are simulated."] if after.snapshot.run.simulated else [])]:
        say(note)
    if sheet and not after.snapshot.policy.moves_money:
        last = max((row.round for row in after.snapshot.ledger.values() if row.state == "paid"), default=0)
        say(f'No money has moved: "paid" means listed in {sheet}.')
        say(f"Its latest round is {last}. Pay each round once." if last else "It is still empty.")
    elif sheet:
        say(f"Payout sheet, with worker IDs: {sheet}")
    return None
