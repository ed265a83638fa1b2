"""Gather what each page about the study shows. These functions run in the job pool."""

import math
from collections.abc import Callable

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study import summaries
from crowdtrial.study.api import OpenStudy, open_study
from crowdtrial.study.console.downloads import LABELS
from crowdtrial.study.console.rendering import Frame, render
from crowdtrial.study.payment.review import ReviewedSubmission
from crowdtrial.study.payment.rules.statements import PaymentResult, pay_statements
from crowdtrial.study.recruitment.check import Level
from crowdtrial.study.recruitment.check_summary import sequence_lines
from crowdtrial.study.recruitment.live_scores import MOST_TRIALS_IN_A_CURVE

Values = dict[str, object]
PEOPLE_ON_A_PAGE = 100
_LATEST_PEOPLE = 8
_LATEST_COMMENTS = 6


def render_page(name: str, frame: Frame) -> str:
    with open_study(frame.folder, frame.mode) as study:
        return render(name, frame, settings=study.settings, policy=study.policy, **PAGES[name](study, frame))


def _shows_scores(frame: Frame) -> bool:
    return frame.mode is not Mode.LIVE or frame.query.get("outcomes") == "show"


def _overview(study: OpenStudy, frame: Frame) -> Values:
    status = study.status(screen=False)  # The server screens finishers as they come, and this page asks often.
    shows_scores = _shows_scores(frame)
    return {
        "status": status,
        "next_step": summaries.next_step(status),
        "short_items": summaries.short_items_line(status),
        "unscored": summaries.unscored_lines(status),
        "latest": status.people[::-1][:_LATEST_PEOPLE],
        "comments": study.comments(most=_LATEST_COMMENTS),
        "curves": study.score_curves() if shows_scores else None,
        "most_in_a_curve": MOST_TRIALS_IN_A_CURVE,
        "is_kept_filled": study.is_kept_filled,
        "top_up": study.last_top_up(),
    }


def _launch(study: OpenStudy, frame: Frame) -> Values:
    readiness = study.check()
    order = [Level.PROBLEM, Level.NOTE, Level.OK]
    status = study.status(screen=False)
    hands_out_links = not study.policy.tracks_places and status.recruitment != "not launched"
    return {
        "status": status,
        "readiness": readiness,
        "findings": sorted(readiness.findings, key=lambda finding: order.index(finding.level)),
        "cost": summaries.cost_lines(study.settings, readiness.cost),
        "sequences": sequence_lines(study.settings),
        "links": study.links() if hands_out_links else [],
    }


def _people(study: OpenStudy, frame: Frame) -> Values:
    status = study.status()
    wanted = frame.query.get("search", "").strip().casefold()
    found = []
    for person in reversed(status.people):
        about = [person.participant, person.role, person.condition, person.status, person.payment]
        if person.excluded:
            about += ["excluded", person.excluded]
        if wanted in " ".join(about).casefold():
            found.append(person)
    pages = max(math.ceil(len(found) / PEOPLE_ON_A_PAGE), 1)
    asked = frame.query.get("page", "")
    page = min(max(int(asked), 1), pages) if asked.isdecimal() and len(asked) < 9 else 1
    shown = found[(page - 1) * PEOPLE_ON_A_PAGE : page * PEOPLE_ON_A_PAGE]
    return {"status": status, "people": shown, "found": len(found), "page": page, "pages": pages}


def _comments(study: OpenStudy, frame: Frame) -> Values:
    return {"comments": study.comments()}


def _person(study: OpenStudy, frame: Frame) -> Values:
    pseudonym = frame.query["pseudonym"]
    status = study.status()
    person = next((each for each in status.people if each.participant == pseudonym), None)
    if person is None:
        raise UserError("Nobody in this study has that pseudonym.")
    shows_scores = _shows_scores(frame)
    return {
        "status": status,
        "person": person,
        "evidence": study.evidence([pseudonym])[pseudonym],
        "comments": study.comments(participant=pseudonym),
        "timeline": study.timeline(pseudonym, scores=shows_scores),
        "shows_scores": shows_scores,
    }


def _is_routine(submission: ReviewedSubmission) -> bool:
    return submission.proposed and submission.action == "approve" and not submission.excluded


def _pay(study: OpenStudy, frame: Frame) -> Values:
    submissions = study.review()
    plan = study.payment_plan()
    status = study.status()
    routine = [each for each in submissions if _is_routine(each)]
    to_look_at = [each for each in submissions if not _is_routine(each)]
    to_look_at.sort(key=lambda each: each.action != "undecided")
    shown = [*to_look_at, *routine[:PEOPLE_ON_A_PAGE]]
    run = plan.snapshot.run
    in_plan = {due.name for due in plan.ready}
    unsettled = [
        statement
        for statement in pay_statements(plan)
        if statement.result is PaymentResult.FAILED
        or (statement.result is PaymentResult.WAITING and statement.participant not in in_plan)
    ]
    return {
        "status": status,
        "reasons": {person.participant: person.excluded for person in status.people},
        "to_look_at": to_look_at,
        "routine": routine[:PEOPLE_ON_A_PAGE],
        "routine_count": len(routine),
        "evidence": study.evidence([each.participant for each in shown if each.participant]),
        "plan": plan,
        "plan_rows": summaries.plan_rows(plan),
        "total_cents": sum(due.cost_cents for due in plan.ready),
        "unsettled": unsettled,
        "sheet": [] if study.policy.moves_money else study.payout_rows(),
        "needs_reconciling": run.copied_at is not None and not (run.reconciled or study.policy.moves_money),
    }


def _files(study: OpenStudy, frame: Frame) -> Values:
    made = {name: path.stat().st_mtime for name, path in study.outputs().items()}
    return {"status": study.status(screen=False), "made": made, "labels": LABELS}


PAGES: dict[str, Callable[[OpenStudy, Frame], Values]] = {
    "overview": _overview,
    "launch": _launch,
    "people": _people,
    "comments": _comments,
    "person": _person,
    "pay": _pay,
    "files": _files,
}
