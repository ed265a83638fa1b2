"""Turn each of the console's forms into calls of the API, and say what came of them. These run in the job pool."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from crowdtrial.config.errors import UserError
from crowdtrial.hits.money import show, to_cents
from crowdtrial.study import summaries
from crowdtrial.study.api import OpenStudy, open_study
from crowdtrial.study.console.history import Result, StaleForm
from crowdtrial.study.console.rendering import Frame, render
from crowdtrial.study.payment.rules.statements import PaymentResult

Fields = dict[str, list[str]]
_MOST_IN_A_PILOT = 1000


class _Question(Exception):
    """An action has come to the point at which it asks. `details` are for the page that does."""

    def __init__(self, text: str, details: dict[str, object]) -> None:
        self.text = text
        self.details = details


@dataclass(frozen=True)
class Form:
    """A form that was sent. An action that asks gets it twice: the second time with the question that was `agreed`."""

    fields: Fields
    warnings: list[str] = field(default_factory=list)

    def text(self, name: str) -> str:
        return self.fields.get(name, [""])[-1].replace("\r\n", "\n")

    def confirm(self, question: str, details: Callable[[], dict[str, object]] = dict) -> None:
        """Return only if the researcher has agreed to this very question."""
        if "agreed" not in self.fields:
            raise _Question(question, details())
        if self.text("agreed") != question:
            raise StaleForm


@dataclass(frozen=True)
class Action:
    title: str
    page: str
    """This is the page that the researcher goes back to."""
    run: Callable[[OpenStudy, Form], Result]
    asks: bool = False
    """It calls `Form.confirm` before it changes anything."""
    is_change: bool = True
    """It makes the forms that were shown before it stale."""
    waits_its_turn: bool = True


def ask(name: str, frame: Frame, fields: Fields) -> str:
    """Run an action as far as its question, and return the page that asks it."""
    action = ACTIONS[name]
    form = Form(fields)
    with open_study(frame.folder, frame.mode) as study:
        try:
            action.run(study, form)
        except _Question as question:
            return render(
                "question", frame, name=name, action=action, form=form, text=question.text, **question.details
            )
    raise AssertionError(f"The action {name} did not ask.")


def perform(name: str, frame: Frame, fields: Fields) -> Result:
    form = Form(fields)
    with open_study(frame.folder, frame.mode) as study:
        outcome = ACTIONS[name].run(study, form)
    return replace(outcome, warnings=[*form.warnings, *outcome.warnings])


def _preview(study: OpenStudy, form: Form) -> Result:
    previews = study.preview()
    questionnaires = {f"The questionnaire {name}": path for name, path in previews.questionnaires.items()}
    lines = ["Open a link to take part as a participant would. Previews count for nothing."]
    return Result(lines, links=previews.sequences | questionnaires)


def _pilot(study: OpenStudy, form: Form) -> Result:
    people = form.text("people").strip()
    if not (people.isdecimal() and len(people) < 9 and 0 < int(people) <= _MOST_IN_A_PILOT):
        raise UserError(f"A pilot has from 1 to {_MOST_IN_A_PILOT:,} people.")
    return _launch(study, form, int(people))


def _launch(study: OpenStudy, form: Form, pilot: int | None = None) -> Result:
    def cost_and_problems() -> dict[str, object]:
        readiness = study.check(pilot=pilot)
        return {"cost": summaries.cost_lines(study.settings, readiness.cost), "problems": readiness.problems}

    form.confirm(study.launch_question(pilot=pilot), cost_and_problems)
    result = study.launch(pilot=pilot, keep_filled=True, discard=True)
    lines = [summaries.top_up_sentence(result)]
    if not result.stopped:
        lines.append("The server replaces drop-outs and exclusions within the cap, and stops when it has enough.")
        if not study.policy.tracks_places:
            lines.append("Hand out the links on the Launch page.")
    return Result(lines, summaries.top_up_warnings(result))


def _stop(study: OpenStudy, form: Form, *, pause: bool = False) -> Result:
    question = f"{'Pause' if pause else 'Stop'} recruitment? Those who are working can finish, and are paid."
    form.confirm(question, lambda: {"status": study.status(screen=False)})
    return Result([summaries.stop_sentence(study.stop(pause=pause))])


def _collect(study: OpenStudy, form: Form) -> Result:
    collected = study.collect(warn=form.warnings.append)
    return Result([summaries.collected_sentence(collected)])


def _decide(study: OpenStudy, form: Form, *, argument: str, done: str) -> Result:
    assignment = form.text("assignment")
    names = {"approve": (), "reject": (), "ask_return": (), argument: (assignment,)}
    still_open = study.review(
        approve=names["approve"],
        reject=names["reject"],
        ask_return=names["ask_return"],
        reason=form.text("reason"),
        confirm=form.confirm,
    )
    decided = [each.participant for each in still_open if each.assignment == assignment and each.participant]
    return Result([f"{decided[0] if decided else 'The submission'} will be {done} when you pay."])


def _override(study: OpenStudy, form: Form) -> Result:
    participant = form.text("participant")
    verdicts = {"keep": False, "exclude": True, "undo": None}
    if form.text("verdict") not in verdicts:
        raise UserError("Choose whether to keep or exclude them.")
    excluded = verdicts[form.text("verdict")]
    study.override(participant, excluded=excluded, reason=form.text("reason"))
    return Result([summaries.override_sentence(participant, excluded)])


def _pay(study: OpenStudy, form: Form) -> Result:
    plan = study.payment_plan().limited_to(form.text("shown").split())
    if not plan.ready and not plan.refusals:
        raise StaleForm
    form.confirm(summaries.pay_question(plan), lambda: {"plan_rows": summaries.plan_rows(plan)})
    receipt = study.pay(plan)
    results = Counter(statement.result for statement in receipt.statements)
    total = plan.snapshot.show(sum(due.cost_cents for due in plan.ready))
    lines = [f"You agreed to {total} with fees.", summaries.payment_counts(results), *receipt.after.notes]
    if not study.policy.moves_money:
        lines.append("No money has moved. Pay each row of the payout sheet, and then mark it as paid.")
    failed = results[PaymentResult.FAILED]
    return Result(lines, error=f"Payment failed for {failed}. The Pay page says why." if failed else "")


def _bonus(study: OpenStudy, form: Form) -> Result:
    participant = form.text("participant")
    amount = form.text("amount").strip()
    if not re.fullmatch(r"[0-9]{1,6}([.,][0-9]{1,2})?", amount):
        raise UserError("Write the amount as a number, such as 1.50.")
    cents = to_cents(amount.replace(",", "."))
    plan = study.adjust_payments(bonuses={participant: cents}, reason=form.text("reason"), confirm=form.confirm)
    return Result([f"A bonus of {plan.snapshot.show(cents)} for {participant} is sent when you pay."])


def _settle(study: OpenStudy, form: Form) -> Result:
    reference = form.text("reference").strip()
    words = {"paid": "has been paid", "not_paid": "has not been paid, and can be sent again", "cancel": "is not owed"}
    verdict = form.text("verdict")
    if verdict not in words:
        raise UserError("Choose what happened to the payment.")
    form.confirm(f"Record that {reference} {words[verdict]}?")
    named = {each: [reference] if each == verdict else [] for each in words}
    study.adjust_payments(paid=named["paid"], not_paid=named["not_paid"], cancel=named["cancel"])
    return Result([f"{reference} {words[verdict]}."])


def _mark_rows(study: OpenStudy, form: Form, *, paid: bool) -> Result:
    ticked = set(form.fields.get("row", []))
    rows = [row for row in study.payout_rows() if row.references in ticked]
    if not rows:
        raise UserError("Choose the rows to mark.")
    word = "paid" if paid else "not paid"
    total = show(sum(row.cents for row in rows), study.policy.currency)
    form.confirm(f"Mark {len(rows)} of the payout sheet's rows, with {total} in all, as {word}?")
    references = [reference for row in rows for reference in row.references.split()]
    study.adjust_payments(paid=references if paid else (), not_paid=() if paid else references)
    return Result([f"Rows marked as {word}: {len(rows)}.", ", ".join(row.participant for row in rows)])


def _reconcile(study: OpenStudy, form: Form) -> Result:
    text = form.text("sheet").strip()
    if not text:
        form.confirm("Did the original pay nothing after this backup was made? If it did, people would be paid twice.")
        study.reconcile(None)
        return Result(["The original paid nothing more."])
    form.confirm("Is this the original's latest payout sheet? What is not on it counts as unpaid.")
    with TemporaryDirectory() as scratch:
        sheet = Path(scratch, "sheet.csv")
        sheet.write_text(text, encoding="utf-8")
        study.reconcile(sheet)
    return Result(["This copy now knows what the original paid."])


def _confirm_terms(study: OpenStudy, form: Form) -> Result:
    return Result([f"They were promised {study.confirm_terms(confirm=form.confirm)}."])


def _message(study: OpenStudy, form: Form) -> Result:
    participant = form.text("participant")
    marketplace = study.message(participant, form.text("text"), confirm=form.confirm)
    return Result([f"Sent to {participant} on {marketplace}."])


def _register(study: OpenStudy, form: Form) -> Result:
    form.confirm("Register the design and the analysis plan? The report will list every later change as a deviation.")
    made = study.register()
    return Result(
        summaries.registration_lines(made),
        made.warnings,
        links={"Download the preregistration": "/dashboard/download/preregistration"},
    )


def _report(study: OpenStudy, form: Form, *, pilot: bool = False) -> Result:
    report = study.report(pilot=pilot)
    link = f"/dashboard/open/{'pilot-report' if pilot else 'report'}"
    # Its findings stay out of the history, which is read by those who mean not to look.
    return Result(
        [f"The report and the tables are ready. Warnings in the report: {len(report.warnings)}."],
        links={"Open the report": link},
    )


def _deposit(study: OpenStudy, form: Form) -> Result:
    made = study.deposit(
        free_text="free_text" in form.fields,
        demographics="demographics" in form.fields,
        corpus_text="corpus_text" in form.fields,
        include=form.text("include").replace(",", " ").split(),
    )
    lines = [f"The deposit has {len(made.files)} files. Nothing was sent anywhere.", *summaries.deposit_contents(made)]
    return Result(lines, made.warnings, links={"Download the deposit": "/dashboard/download/deposit"})


def _forget(study: OpenStudy, form: Form) -> Result:
    erasure = study.forget(form.text("who"), unpaid="unpaid" in form.fields, confirm=form.confirm)
    copies = [f"Their data may remain in {copy}." for copy in erasure.out_of_reach]
    return Result([f"Erased the data of {erasure.name}.", *erasure.outputs], copies)


def _edit(study: OpenStudy, form: Form) -> Result:
    changes = study.edit(form.text("text"))
    lines = [f"{change.setting} was {change.before}, and is now {change.after}." for change in changes]
    return Result(lines or ["No setting has changed."])


ACTIONS = {
    "preview": Action("Make previews", "/launch", _preview, is_change=False),
    "pilot": Action("Launch a pilot", "/launch", _pilot, asks=True),
    "launch": Action("Launch the study", "/launch", _launch, asks=True),
    "pause": Action("Pause recruitment", "", partial(_stop, pause=True), asks=True, waits_its_turn=False),
    "stop": Action("Stop recruitment", "", _stop, asks=True, waits_its_turn=False),
    "collect": Action("Ask the marketplace", "", _collect, is_change=False),
    "approve": Action("Approve a submission", "/pay", partial(_decide, argument="approve", done="approved")),
    "reject": Action("Reject a submission", "/pay", partial(_decide, argument="reject", done="rejected"), asks=True),
    "return": Action("Ask for a return", "/pay", partial(_decide, argument="ask_return", done="asked to return it")),
    "override": Action("Override the screening", "/people", _override),
    "pay": Action("Pay", "/pay", _pay, asks=True),
    "bonus": Action("Add a bonus", "/pay", _bonus, asks=True),
    "settle": Action("Settle a payment", "/pay", _settle, asks=True),
    "mark-paid": Action("Mark rows as paid", "/pay", partial(_mark_rows, paid=True), asks=True),
    "mark-unpaid": Action("Mark a row as not paid", "/pay", partial(_mark_rows, paid=False), asks=True),
    "reconcile": Action("Catch up with the original", "/pay", _reconcile, asks=True),
    "confirm-terms": Action("Confirm earlier terms", "/pay", _confirm_terms, asks=True),
    "message": Action("Send a message", "/people", _message, asks=True),
    "register": Action("Register the study", "/files", _register, asks=True),
    "report": Action("Make the report", "/files", _report, is_change=False),
    "pilot-report": Action("Make the pilot's report", "/files", partial(_report, pilot=True), is_change=False),
    "deposit": Action("Make the deposit", "/files", _deposit, is_change=False),
    "forget": Action("Erase a person", "/people", _forget, asks=True),
    "edit": Action("Edit the study file", "/launch", _edit),
}
