"""The commands that work on tables alone: `screen` and `analyze`."""

import json
import re
import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.terminal import JsonFlag, progress, say, say_json, say_next, say_table, warn

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the analysis plan, such as many_words=20."),
]
_MOST_LISTED = 20


def screen(
    tables: Annotated[Path, typer.Argument(metavar="TABLES", help="A folder of tables.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV to write.")] = Path("screening.csv"),
    settings: Settings = None,
    as_json: JsonFlag = False,
) -> None:
    """Decide who is left out of the analysis, and write each verdict with its reason and evidence."""
    from crowdtrial import analysis
    from crowdtrial.analysis.screening import screening_doubts
    from crowdtrial.files.outputs import OutputFile
    from crowdtrial.files.tables import write_csv

    read = analysis.read_tables(tables, plan=_plan_changes(settings))
    if out.exists() and any(out.samefile(source) for source in read.sources.values()):
        raise UserError(f"{out} is one of the tables that were read. Choose another --out.")
    output = OutputFile.checked(out, "screen")
    verdicts = analysis.screen(read)
    output.write(partial(write_csv, verdicts.assign(simulated=True) if read.simulated else verdicts))
    finished = verdicts[verdicts["status"] == "complete"]
    excluded = finished.loc[finished["excluded"], ["participant", "condition", "reason"]]
    doubts = [f"{task}: {text}" for task, text in screening_doubts(verdicts, read.info)]
    if as_json:
        counts = {"participants": len(verdicts), "finished": len(finished), "simulated": read.simulated}
        say_json({**counts, "excluded": excluded.to_dict("records"), "warnings": doubts, "out": out})
        return
    who = "simulated participants" if read.simulated else "participants"
    say(f"{len(finished)} of {len(verdicts)} {who} finished. Of those, {len(excluded)} are excluded.")
    if len(excluded):
        say_table(["Participant", "Condition", "Reason"], excluded.head(_MOST_LISTED).to_numpy().tolist())
        say(f"To overrule a verdict, use `crowdtrial override`, or add a row to {tables / 'overrides.csv'}.")
    if "automation_signs" in finished:
        kept = finished[~finished["excluded"]]
        with_signs = kept["automation_signs"].ne("").sum()
        if with_signs:
            say(
                f"Kept despite a sign of automation: {with_signs}. "
                "The plan's exclude_automation lists the signs that exclude."
            )
    for doubt in doubts:
        warn(doubt)
    say(f"Every verdict, with its evidence: {out}")
    say_next("analyze", tables, "--out report", *(f"--set {shlex.quote(setting)}" for setting in settings or ()))


def analyze(
    tables: Annotated[list[Path], typer.Argument(metavar="TABLES...", help="One or more folders of tables.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The report folder.")] = Path("report"),
    keep_all: Annotated[
        bool, typer.Option("--keep-all", help="Skip spam screening. Unfinished trials stay out.")
    ] = False,
    seed: Annotated[int | None, typer.Option(min=0, help="The bootstrap's seed. By default the study's.")] = None,
    settings: Settings = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the report: findings, figures, tables and text for a paper."""
    from crowdtrial import analysis

    studies = [analysis.read_tables(folder, plan=_plan_changes(settings)) for folder in tables]
    if as_json:
        result = analysis.analyze(studies, out, keep_all=keep_all, seed=seed)
        said = {"findings": result.findings, "warnings": result.warnings, "simulated": result.simulated}
        say_json({**said, "report": result.path, "results": out / "results.json"})
        return
    with progress("Analysing") as advance:
        result = analysis.analyze(studies, out, keep_all=keep_all, seed=seed, progress=advance)
    for finding in result.findings:
        say(finding)
    for warning in result.warnings:
        warn(warning)
    say(f"\nNext: open {result.path}")


def _plan_changes(settings: list[str] | None) -> dict[str, object]:
    """Return the value of each `--set` by its key. A value is read as JSON, or else as text."""
    changes: dict[str, object] = {}
    for setting in settings or ():
        match = re.fullmatch(r"\s*(?:plan\.)?([\w.]+)\s*=\s*(.+?)\s*", setting)
        if not match:
            raise UserError(f"--set takes KEY=VALUE, such as many_words=20, not {setting[:60]!r}.")
        try:
            changes[match[1]] = json.loads(match[2])
        except (ValueError, RecursionError):
            changes[match[1]] = match[2]
    return changes
