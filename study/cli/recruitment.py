"""The commands that recruit: check, launch, status, stop and collect."""

import sys
import time
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.cli.console import (
    Json,
    Live,
    Rehearsal,
    Sandbox,
    StudyFolder,
    Yes,
    confirm,
    say,
    say_json,
    say_next,
    say_table,
    warn,
)

if TYPE_CHECKING:
    from crowdtrial.study.recruitment.desk import Desk
    from crowdtrial.study.recruitment.places import Round
    from crowdtrial.study.workspace import Workspace

Pilot = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=1000, help="A pilot of N people in all, outside the quotas.")
]
_MOST_LISTED = 50


def check(
    folder: StudyFolder,
    pilot: Pilot = None,
    as_json: Json = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Validate the study, and show its corpus, cost and readiness. Nothing is published."""
    from crowdtrial.study.cli.money_views import say_cost, say_findings
    from crowdtrial.study.payment.terms import estimate
    from crowdtrial.study.recruitment.desk import open_desk
    from crowdtrial.study.recruitment.readiness import Level, findings
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, rehearsal=rehearsal, sandbox=sandbox, live=live) as workspace:
        study, corpus = workspace.study, workspace.task.summary()
        found, cost, flag = findings(open_desk(workspace), pilot), estimate(study, pilot), workspace.flag
    problems = [finding.topic for finding in found if finding.level is Level.PROBLEM]
    if as_json:
        cents = {**asdict(cost), "total": cost.total, "currency": study.recruitment.currency}
        about = {"study": study.name, "mode": workspace.mode, "corpus": corpus, "quotas": study.quotas}
        say_json({**about, "cost_cents": cents, "findings": [asdict(f) for f in found], "ready": not problems})
    else:
        say(f"{study.name} ({workspace.mode}, {study.recruitment.marketplace})")
        say("\n".join(corpus))
        say("Conditions: " + ", ".join(f"{name} ({quota})" for name, quota in study.quotas.items()))
        say_cost(study, cost)
        say_findings(found)
    if problems:
        raise UserError(f"The study is not ready to launch. Fix the problem with: {', '.join(problems)}.")
    if not as_json and workspace.mode is Mode.REHEARSAL and not pilot:
        say_next("rehearse", folder)
    elif not as_json:
        say_next("launch", folder, flag, f"--pilot {pilot}" if pilot else "")


def launch(
    folder: StudyFolder,
    pilot: Pilot = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep topping up until the quotas are full.")] = False,
    every: Annotated[float, typer.Option(metavar="SECONDS", min=1, max=86_400, help="How often --watch looks.")] = 30,
    yes: Yes = False,
    as_json: Json = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Put the places that the quotas still need on offer. Run it again to top up."""
    from crowdtrial.study.recruitment import places
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, rehearsal=rehearsal, sandbox=sandbox, live=live) as workspace:
        with redirect_stdout(sys.stderr) if as_json else nullcontext():
            desk = _agree_to_launch(workspace, pilot, yes)
            result = places.launch(desk, pilot)
            say()
            _say_round(desk, result, links=True)
            if watch and not result.stopped:
                result = _watch(desk, pilot, every, result)
        if as_json:
            say_json({**asdict(result), "links": places.links(desk)})
        elif workspace.mode is Mode.REHEARSAL and not result.stopped and not _is_served(workspace):
            say_next("serve", folder, workspace.flag)
        else:
            say_next("review" if result.stopped else "status", folder, workspace.flag)


def _agree_to_launch(workspace: "Workspace", pilot: int | None, yes: bool) -> "Desk":
    from crowdtrial.study.cli.money_views import say_cost, say_findings
    from crowdtrial.study.payment.terms import estimate, money
    from crowdtrial.study.recruitment.desk import clear_rehearsal, open_desk, other_marketplace
    from crowdtrial.study.recruitment.readiness import findings, refuse_if_unready, study_findings

    study, desk = workspace.study, open_desk(workspace)
    books = desk.books()
    if workspace.mode is Mode.REHEARSAL and (books.run.simulated or other_marketplace(workspace)):
        refuse_if_unready(study_findings(workspace, pilot))
        if books.people and not books.run.simulated:
            confirm(f"The last rehearsal was on {other_marketplace(workspace)}. Delete its data and start afresh?", yes)
        clear_rehearsal(workspace, simulated=False)
        say("The last rehearsal's data is cleared.")
    found = findings(desk, pilot)
    say(f"{study.name} ({workspace.mode}, {study.recruitment.marketplace})")
    say_cost(study, estimate(study, pilot))
    say_findings(found)
    refuse_if_unready(found)
    if workspace.mode is Mode.LIVE:
        freezes = "" if pilot or books.run.frozen else " The design and the analysis plan will be frozen."
        cap = money(study, study.payment.budget_cents or 0)
        confirm(f"This recruits real people for real money, up to {cap}.{freezes} Launch?", yes)
    return desk


def _watch(desk: "Desk", pilot: int | None, seconds: float, last: "Round") -> "Round":
    from crowdtrial.study.recruitment.watch import watch

    say("Watching. Ctrl-C ends the watch, but leaves the places on offer until `crowdtrial stop`.")
    for result in watch(desk, pilot, lambda: time.sleep(seconds)):
        if isinstance(result, UserError):
            warn(f"{result} Trying again in {seconds:g} s.")
        else:
            if result.added or result.stopped or (result.missing, result.on_offer) != (last.missing, last.on_offer):
                _say_round(desk, result, links=bool(result.added), at=time.strftime("%H:%M "))
            last = result
    return last


def _say_round(desk: "Desk", result: "Round", *, links: bool, at: str = "") -> None:
    from crowdtrial.study.recruitment import places

    if result.stopped:
        short = f"Recruitment has stopped, {result.missing} short."
        say(at + (short if result.missing else "No more people are needed, so recruitment has stopped."))
    else:
        say(f"{at}Places added: {result.added}. On offer: {result.on_offer}. Trials still needed: {result.missing}.")
    if result.unaffordable:
        warn(f"The budget has no room for {result.unaffordable} more. Raise payment.budget_cents to fill the quotas.")
    if links and desk.workspace.study.recruitment.marketplace == "link":
        _say_links(desk.workspace, places.links(desk))


def _say_links(workspace: "Workspace", links: Sequence[str]) -> None:
    settings = workspace.study.recruitment.link
    if links and settings.single_use:
        path = workspace.folder / f"links-{workspace.mode}.txt"
        path.write_text("\n".join(links) + "\n")
        say(f"Give each person one of the {len(links)} links in {path}. New ones are at the end.")
    elif links:
        say(f"Share this link: {links[-1]}")
        need = "Each person's link must end in" if settings.require_id else "To know who is who, add"
        say(f"{need} &{settings.id_parameter}=THEIR-ID. The payout sheet has each person's ID and code.")


def _is_served(workspace: "Workspace") -> bool:
    from crowdtrial.study.recruitment.readiness import Level, server_finding

    return server_finding(workspace).level is Level.OK


def status(
    folder: StudyFolder,
    participant: Annotated[
        str | None, typer.Option(metavar="PSEUDONYM", help="Show the timeline of this one trial.")
    ] = None,
    outcomes: Annotated[bool, typer.Option("--outcomes", help="Show scores, which a live study hides.")] = False,
    as_json: Json = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Show progress in each condition, drop-outs and spending."""
    from crowdtrial.study.cli.money_views import next_step, say_progress
    from crowdtrial.study.recruitment.progress import outcome_curves, progress_of, shows_outcomes, timeline
    from crowdtrial.study.trials.screening import refresh_exclusions
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, rehearsal=rehearsal, sandbox=sandbox, live=live) as workspace:
        scores = shows_outcomes(workspace, outcomes)
        if participant is not None:
            moments, simulated = timeline(workspace, participant, scores=scores), workspace.is_simulated
            if as_json:
                return say_json({"simulated": simulated, "timeline": [asdict(moment) for moment in moments]})
            say(f"The trial of {participant}{' (simulated)' if simulated else ''}")
            say_table(["Seconds", "What", "Detail"], [(f"{m.seconds:7.1f}", m.what, m.detail) for m in moments])
            return say_next("status", folder, workspace.flag)
        refresh_exclusions(workspace)
        progress = progress_of(workspace, time.time())
        means = {name: curve[-1][1] for name, curve in outcome_curves(workspace).items()} if scores else None
        if as_json:
            money = {**asdict(progress.money), "free": progress.money.free}
            return say_json({**asdict(progress), "money": money, "mean_scores": means})
        say_progress(progress, means)
        return say_next(next_step(progress), folder, workspace.flag)


def stop(
    folder: StudyFolder,
    pause: Annotated[bool, typer.Option("--pause", help="On Prolific, pause the study instead of ending it.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="On MTurk, also delete the HITs. Pay first.")] = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """End recruitment at once. People who are working can finish, and `launch` starts it again."""
    from crowdtrial.study.recruitment import places
    from crowdtrial.study.recruitment.deletion import delete_hits
    from crowdtrial.study.recruitment.desk import open_desk
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, rehearsal=rehearsal, sandbox=sandbox, live=live) as workspace:
        desk = open_desk(workspace)
        working = places.stop(desk, pause=pause)
        say(f"Recruitment has stopped. Still working, and free to finish: {working}.")
        if delete:
            say(f"HITs deleted: {delete_hits(desk)}.")
        say_next("status" if working or delete else "review", folder, workspace.flag)


def collect(
    folder: StudyFolder,
    export: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="An MTurk batch file or a Prolific export.")
    ] = None,
    as_json: Json = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Read submissions from the marketplace, or from its export, and match them to trials."""
    from crowdtrial.study.recruitment import collect as collecting
    from crowdtrial.study.recruitment.desk import open_desk
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, rehearsal=rehearsal, sandbox=sandbox, live=live) as workspace:
        if export:
            from crowdtrial.study.recruitment.imports import import_export

            result = import_export(workspace, export, time.time())
        else:
            result = collecting.collect(open_desk(workspace))
        counts = {"submissions": result.submissions, "matched": result.matched, "unmatched": len(result.unmatched)}
        if as_json:
            details = [asdict(each) for each in result.unmatched]
            return say_json({**counts, "unmatched_submissions": details, "simulated": workspace.is_simulated})
        say(
            ", ".join(f"{n} {what}" for what, n in counts.items())
            + (" (simulated)." if workspace.is_simulated else ".")
        )
        if result.unmatched:
            say_table(["Unmatched", "Why"], [(each.where, each.why) for each in result.unmatched[:_MOST_LISTED]])
        if len(result.unmatched) > _MOST_LISTED:
            say(f"--json lists the other {len(result.unmatched) - _MOST_LISTED}.")
        return say_next("review", folder, workspace.flag)
