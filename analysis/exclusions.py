"""The rules of `screening.py` in words, for a preregistration."""

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.report.wording import count, listed, percent, plain
from crowdtrial.analysis.screening import REGULAR_SPREAD
from crowdtrial.config.study import Study

_SIGNS = {
    "automation_flag": "a browser that says that a program drives it",
    "no_script": "actions sent without the page's script",
    "untrusted_keys": "key presses that a script made",
    "regular_timing": f"times between actions with a spread of under {percent(REGULAR_SPREAD)}",
}


def exclusion_rules(study: Study) -> list[str]:
    """Those that are in force, each as the rest of a sentence that begins with `whoever`."""
    plan, checks = study.plan, study.plan.checks
    rules = [
        "withdrew or did not finish",
        f"lost more than {plain(plan.max_outage_seconds)} s to an outage of the server",
        "had actions that reached the server only after the trial had closed",
    ]
    if (attempts := study.pages.comprehension_attempts) and checks.comprehension != "keep":
        rules.append(f"did not pass the comprehension check in {count(attempts, 'attempt')}")
    if checks.attention != "keep" and any(each.attention_checks for each in study.questionnaires):
        allowed = checks.attention_failures_allowed
        rules.append(
            f"failed more than {count(allowed, 'attention check')}" if allowed else "failed an attention check"
        )
    if marks := {block.pass_mark for each in study.sequences for block in each.blocks if block.pass_mark}:
        rules.append(f"scored under a practice block's pass mark ({listed(plain(mark, 3) for mark in sorted(marks))})")
    if plan.exclude_automation:
        rules.append(f"showed a sign of a bot ({', or '.join(_SIGNS[sign] for sign in plan.exclude_automation)})")
    if plan.exclude_possible_repeats:
        rules.append("came by an open link, and may have taken part before")
    if plan.max_away_seconds is not None:
        rules.append(f"was away from the tab for more than {plain(plan.max_away_seconds)} s")
    return [*rules, *kind_named(study.task.kind).exclusions(plan)]
