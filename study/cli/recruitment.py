"""The commands that recruit and follow participants: `check`, `launch`, `status`, `stop`, `collect` and `override`."""

import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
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
    say,
    say_json,
    say_next,
    say_table,
    warn,
)

if TYPE_CHECKING:
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.recruitment.launch import PlacesTopUp
    from crowdtrial.study.workspace import Workspace

Pilot = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=1000, help="A pilot of N people in all, outside the quotas.")
]
_MOST_LISTED = 50


def check(
    folder: StudyFolder,
    pilot: Pilot = None,
    as_json: JsonFlag = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Validate the study, and show its corpus, cost and readiness. Nothing is published."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.cli.printing import say_cost, say_findings
    from crowdtrial.study.recruitment.check_summary import sequence_lines
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        readiness = OpenStudy(workspace).check(pilot=pilot)
        flag = workspace.flag
    study = workspace.study
    cost = readiness.cost
    problems = [finding.topic for finding in readiness.problems]
    if as_json:
        say_json(
            {
                "study": study.name,
                "mode": workspace.mode,
                "corpus": readiness.corpus,
                "quotas": study.quotas,
                "corpora": [asdict(each) for each in readiness.corpora],
                "sequences": [each.model_dump(mode="json", include={"name", "blocks"}) for each in study.sequences],
                "cost_cents": {**asdict(cost), "total": cost.total, "currency": workspace.policy.currency},
                "findings": [asdict(each) for each in readiness.findings],
                "ready": not problems,
            }
        )
    else:
        say(f"{study.name} ({workspace.mode}, {study.recruitment.marketplace})")
        say("\n".join(readiness.corpus))
        say("\n".join(sequence_lines(study)))
        say_cost(study, cost)
        say_findings(readiness.findings)
    if problems:
        raise UserError(f"The study is not ready to launch. Fix the problem with: {', '.join(problems)}.")
    if as_json:
        return
    if workspace.mode is Mode.REHEARSAL and not pilot:
        say_next("rehearse", folder)
    else:
        say_next("launch", folder, flag, f"--pilot {pilot}" if pilot else "")


def launch(
    folder: StudyFolder,
    pilot: Pilot = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Have the server keep the quotas filled, and follow it.")
    ] = False,
    every: Annotated[float, typer.Option(metavar="SECONDS", min=1, max=86_400, help="How often it tops up.")] = 30,
    draft: Annotated[bool, typer.Option("--draft", help="On Prolific, stop at a draft that you can look at.")] = False,
    yes: Yes = False,
    as_json: JsonFlag = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Put the places that the quotas still need on offer. Run it again to top up."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        if draft:
            _draft(workspace, pilot, watch, as_json)
            return
        study = OpenStudy(workspace)
        with messages_aside(as_json):
            result = _launch(workspace, pilot, yes, watch, every)
            say()
            _say_top_up(result)
            _say_links(workspace, study)
            if watch and not result.stopped:
                result = _watch(workspace, study, result)
        if as_json:
            say_json({**asdict(result), "links": study.links()})
        elif result.stopped:
            say_next("review", folder, workspace.flag)
        elif workspace.mode is Mode.REHEARSAL and not _is_served(workspace):
            say_next("serve", folder, workspace.flag)
        else:
            say_next("status", folder, workspace.flag)


def _draft(workspace: "Workspace", pilot: int | None, watch: bool, as_json: bool) -> None:
    from crowdtrial.study.api import OpenStudy

    if watch:
        raise UserError("A draft recruits nobody, so there is nothing to watch. Leave out --watch or --draft.")
    batch = OpenStudy(workspace).draft(pilot=pilot)
    if as_json:
        say_json({"draft": batch.id, "url": batch.url, "places": batch.places})
        return
    say(f"Saved a draft with {batch.places} places. Nobody can take one yet. Look at it: {batch.url or batch.id}")
    say("Change it in the study file and publish it with `launch`, not on the site: the server would turn people away.")
    say_next("launch", workspace.folder, workspace.flag, f"--pilot {pilot}" if pilot else "")


def _launch(workspace: "Workspace", pilot: int | None, yes: bool, watch: bool, every: float) -> "PlacesTopUp":
    """Show the cost and the findings, ask before spending real money or deleting a rehearsal, and launch."""
    from crowdtrial.study.api import OpenStudy, WouldDiscard
    from crowdtrial.study.cli.printing import say_cost, say_findings
    from crowdtrial.study.payment.rules.costs import estimate_cost
    from crowdtrial.study.recruitment.check import CheckFinding, refuse_if_unready

    study = workspace.study
    was_simulated = workspace.is_simulated

    def agree(found: list[CheckFinding]) -> None:
        if was_simulated:
            say("The simulated participants of the last rehearsal were deleted.")
        say(f"{study.name} ({workspace.mode}, {study.recruitment.marketplace})")
        say_cost(study, estimate_cost(study, pilot))
        say_findings(found)
        refuse_if_unready(found)
        if workspace.mode is Mode.LIVE:
            confirm(OpenStudy(workspace).launch_question(pilot=pilot), yes)

    launch = partial(OpenStudy(workspace).launch, pilot=pilot, keep_filled=watch, every=every, confirm=agree)
    try:
        return launch()
    except WouldDiscard as loss:
        confirm(f"{loss} Go on?", yes)
        return launch(discard=True)


def _watch(workspace: "Workspace", study: "OpenStudy", last: "PlacesTopUp") -> "PlacesTopUp":
    """Print each change that the server's top-ups make, and return the last result."""
    from crowdtrial.study.recruitment.keep_filled import follow_top_ups

    say("The server now keeps the quotas filled, until `crowdtrial stop`. Ctrl+C only ends these messages.")
    for result in follow_top_ups(workspace.store, last, time.time, lambda: time.sleep(0.5)):
        if isinstance(result, UserError):
            warn(str(result))
            continue
        has_changed = result.missing != last.missing or result.on_offer != last.on_offer
        if result.added or result.stopped or has_changed:
            _say_top_up(result, at=time.strftime("%H:%M "))
        if result.added:
            _say_links(workspace, study)
        last = result
    return last


def _say_top_up(result: "PlacesTopUp", at: str = "") -> None:
    from crowdtrial.study.summaries import top_up_sentence, top_up_warnings

    say(at + top_up_sentence(result))
    for warning in top_up_warnings(result):
        warn(warning)


def _say_links(workspace: "Workspace", study: "OpenStudy") -> None:
    from crowdtrial.study.recruitment.links_file import links_path

    if workspace.policy.tracks_places:
        return
    links = study.links()
    if links and workspace.policy.one_link_each:
        say(f"Give each person one of the links in {links_path(workspace)}. New ones are added at the end.")
        say("Your notes in that file are kept. `launch`, `collect` and `pay` mark the links that have been used.")
    elif links:
        say(f"Share this link: {links[-1]}")
        say(workspace.policy.how_to_share)


def _is_served(workspace: "Workspace") -> bool:
    from crowdtrial.study.recruitment.check import Level, server_finding

    return server_finding(workspace).level is Level.OK


def status(
    folder: StudyFolder,
    participant: Annotated[
        str | None, typer.Option(metavar="PSEUDONYM", help="Show one participant's timeline.")
    ] = None,
    outcomes: Annotated[bool, typer.Option("--outcomes", help="Show scores, which a live study hides.")] = False,
    as_json: JsonFlag = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Show progress in each condition, drop-outs and spending."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.cli.printing import say_status
    from crowdtrial.study.recruitment.live_scores import mean_scores, shows_outcomes
    from crowdtrial.study.summaries import next_step
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        scores = shows_outcomes(workspace, outcomes)
        if participant is not None:
            moments = OpenStudy(workspace).timeline(participant, scores=scores)
            simulated = workspace.is_simulated
            if as_json:
                say_json({"simulated": simulated, "timeline": [asdict(moment) for moment in moments]})
                return
            say(f"The trial of {participant}{' (simulated)' if simulated else ''}")
            say_table(["Seconds", "What", "Detail"], [(f"{m.seconds:7.1f}", m.what, m.detail) for m in moments])
            say_next("status", folder, workspace.flag)
            return
        current = OpenStudy(workspace).status()
        means = mean_scores(workspace) if scores else None
        if as_json:
            money = {**asdict(current.money), "free": current.money.free}
            say_json({**asdict(current), "money": money, "mean_scores": means})
            return
        say_status(current, means)
        say_next(next_step(current), folder, workspace.flag)


def stop(
    folder: StudyFolder,
    pause: Annotated[bool, typer.Option("--pause", help="On Prolific, pause the study instead of ending it.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="On MTurk, also delete the HITs. Pay first.")] = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """End recruitment at once. People who are working can finish, and `launch` starts it again."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.summaries import stop_sentence
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        study = OpenStudy(workspace)
        working = study.stop(pause=pause)
        say(stop_sentence(working))
        if delete:
            say(f"HITs deleted: {study.delete_hits()}.")
        say_next("status" if working or delete else "review", folder, workspace.flag)


def collect(
    folder: StudyFolder,
    export: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="An MTurk batch file or a Prolific export.")
    ] = None,
    as_json: JsonFlag = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Read submissions from the marketplace, or from its export, and match them to trials."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.summaries import collected_sentence
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        result = OpenStudy(workspace).collect(export, warn=warn)
        flag = workspace.flag
        simulated = workspace.is_simulated
    if as_json:
        counts = {"submissions": result.submissions, "matched": result.matched, "unmatched": len(result.unmatched)}
        details = [asdict(each) for each in result.unmatched]
        say_json({**counts, "unmatched_submissions": details, "simulated": simulated})
        return
    say(collected_sentence(result))
    if simulated:
        say("These participants are simulated.")
    if result.unmatched:
        say_table(["Unmatched", "Why"], [(each.where, each.why) for each in result.unmatched[:_MOST_LISTED]])
    if len(result.unmatched) > _MOST_LISTED:
        say(f"--json lists the other {len(result.unmatched) - _MOST_LISTED}.")
    say_next("review", folder, flag)


def override(
    folder: StudyFolder,
    participant: Annotated[str, typer.Argument(metavar="PARTICIPANT", help="A pseudonym, such as p0007.")],
    keep: Annotated[bool, typer.Option("--keep", help="Analyse this trial, whatever the screening says.")] = False,
    exclude: Annotated[bool, typer.Option("--exclude", help="Leave this trial out of the analysis.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the screening's verdict.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. The report shows it.")] = "",
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Overrule the spam screening for one participant. It counts for quotas and the report, and rejects nobody."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.summaries import override_sentence
    from crowdtrial.study.workspace import open_workspace

    if [keep, exclude, undo].count(True) != 1:
        raise UserError("Give one of --keep, --exclude and --undo.")
    excluded = None if undo else exclude
    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        OpenStudy(workspace).override(participant, excluded=excluded, reason=reason)
        flag = workspace.flag
    say(override_sentence(participant, excluded))
    say_next("export", folder, flag)
