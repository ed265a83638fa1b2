"""The commands that work on tables alone: `screen`, `analyze` and `power`."""

import json
import math
import re
import shlex
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.console import JsonFlag, progress, say, say_json, say_next, say_table, warn

if TYPE_CHECKING:
    from crowdtrial.analysis.outcomes.planned import PlannedTest
    from crowdtrial.analysis.power import SampleSize
    from crowdtrial.config.design import Block
    from crowdtrial.config.study import Study
    from crowdtrial.study.task import ItemCount, Task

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


def power(
    tables: Annotated[Path | None, typer.Argument(metavar="[TABLES]", help="A pilot's folder of tables.")] = None,
    effect: Annotated[float | None, typer.Option(help="The smallest difference of interest, such as 0.05.")] = None,
    sd: Annotated[float | None, typer.Option(help="The outcome's standard deviation, if there is no pilot.")] = None,
    paired: Annotated[
        bool, typer.Option("--paired", help="The same people meet each condition, and --sd is that of a difference.")
    ] = False,
    correlation: Annotated[
        float | None,
        typer.Option(
            min=-0.99,
            max=0.99,
            help="Of a person's two values. It implies --paired, and --sd is then the outcome's.",
        ),
    ] = None,
    item_sd: Annotated[
        float | None, typer.Option(min=0, help="The standard deviation of the difference from item to item.")
    ] = None,
    items: Annotated[
        int | None, typer.Option(min=2, max=1_000_000, help="The items to start from. By default the study's.")
    ] = None,
    raters: Annotated[
        int | None, typer.Option(min=1, max=1_000_000, help="To compare systems: the number of raters in all.")
    ] = None,
    power: Annotated[float, typer.Option(help="The chance of finding that difference.")] = 0.8,
    alpha: Annotated[float | None, typer.Option(help="The significance level. By default the plan's, or 0.05.")] = None,
    conditions: Annotated[int | None, typer.Option(min=2, max=1000, help="By default the study's, or 2.")] = None,
    loss: Annotated[
        float | None, typer.Option(help="The share who drop out or are excluded. By default the pilot's, or 0.")
    ] = None,
    cost_cents: Annotated[
        int | None, typer.Option(min=0, help="The cost of one participant. By default the study's.")
    ] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A study folder, for its design, items, alpha and pay.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Work out how many participants and items a study needs, and their cost, from a pilot or from an effect."""
    from crowdtrial import analysis
    from crowdtrial.analysis.outcomes.item_grouping import MIN_SAMPLED_RATERS
    from crowdtrial.analysis.outcomes.study_plan import confirmatory_of
    from crowdtrial.hits.policy import policy_for
    from crowdtrial.study.payment.rules.costs import cost_per_participant_cents
    from crowdtrial.study.store.study_folder import read_study
    from crowdtrial.study.task import runner_of

    pilot = analysis.read_tables(tables) if tables else None
    currency = pilot.info.currency if pilot else "USD"
    paired = paired or correlation is not None
    tests = sequences = items_per_rater = None
    needs_item_sd = items is not None
    if pilot and paired:
        raise UserError("A pilot's tables show whether people are paired. Leave out --paired and --correlation.")
    if study:
        planned = read_study(study)
        currency, test = policy_for(planned.recruitment).currency, confirmatory_of(planned)[1]
        task_of = _task_opener(planned, study)
        if test.compares_items and not (pilot or conditions):  # only the corpus says which systems there are
            test = confirmatory_of(planned, lambda: runner_of(planned).item_values(planned, task_of))[1]
        needs_item_sd = needs_item_sd or test.samples_items
        if test.compares_items and not (pilot or raters):
            raters = sum(planned.quotas.values())
            counts = _item_counts(planned, task_of, test)
            if counts and all(count.people for count in counts):
                items_per_rater = min(count.items / (count.people or 1) for count in counts) / len(planned.sequences)
        elif test.samples_items and not (pilot or raters or items):
            items = min((count.items for count in _item_counts(planned, task_of, test)), default=None)
        contrasts = test.contrasts_among(test.names)
        if contrasts:
            plan_is_paired = all(test.is_paired(contrast) for contrast in contrasts)
            paired = paired or plan_is_paired
            if not conditions and paired == plan_is_paired:
                tests = len(test.contrasts)
                sequences = min(filter(None, map(test.sequences, contrasts)), default=None)
        if not (pilot and (planned.has_sequences or test.compares_items)):
            conditions = conditions or max(2, len(test.names))
        alpha = planned.plan.alpha if alpha is None else alpha
        cost_cents = cost_per_participant_cents(planned) if cost_cents is None else cost_cents
    shared: dict[str, Any] = {"power": power, "cost_cents": cost_cents}
    without_pilot: dict[str, Any] = shared | {
        "alpha": 0.05 if alpha is None else alpha,
        "loss": loss or 0,
        "tests": tests,
    }
    assumes_item_sd = needs_item_sd and item_sd is None and not pilot
    if pilot and sd is None and item_sd is None:
        shared |= {"alpha": alpha, "loss": loss, "items": items, "raters": raters}
        sizes = analysis.sample_sizes_from_pilot(pilot, effect=effect, conditions=conditions, **shared)
    elif not pilot and raters:
        if not (effect and item_sd and (sd is not None or raters < MIN_SAMPLED_RATERS)):
            raise UserError(
                "To compare systems, give a pilot's tables, or the difference with its spread over items and over "
                "raters: --effect 0.3 --item-sd 1 --sd 0.2."
            )
        without_pilot |= {"raters": raters, "sd": sd or 0, "systems": conditions or 2}
        sizes = [analysis.system_sample_size(effect, item_sd, items_per_rater=items_per_rater, **without_pilot)]
    elif not pilot and effect and sd is not None:
        without_pilot |= {"conditions": conditions or 2, "paired": paired, "sequences": sequences, "items": items}
        tested_sd = sd if correlation is None else sd * math.sqrt(2 - 2 * correlation)
        item_sd = abs(effect) if assumes_item_sd else item_sd
        sizes = [analysis.sample_size(effect, tested_sd, item_sd=item_sd, **without_pilot)]
    else:
        raise UserError("Give either a pilot's tables or --sd. With --sd, give --effect too: --effect 0.05 --sd 0.1.")
    simulated = bool(pilot and pilot.simulated)
    if as_json:
        say_json(
            {"power": power, "currency": currency, "simulated": simulated, "sizes": [asdict(size) for size in sizes]}
        )
        return
    _say_sizes(sizes, power, currency)
    if assumes_item_sd:
        say("The difference is taken to vary over items by as much as its own size. A pilot or --item-sd says better.")
    if all(size.cost_cents is None for size in sizes) and cost_cents is None:
        say("For the cost, add --study DIR or --cost-cents.")
    if simulated:
        warn("The pilot's participants are simulated. People may vary much more.")
    if effect is None:
        warn("A pilot's differences are noisy. Prefer the smallest difference that would matter: --effect 0.05.")
    if sizes[0].of_systems:
        say("Set the number of items, and recruitment.per_condition for the raters, in the study file.")
    elif any(size.per_sequence for size in sizes):
        say("Set recruitment.per_condition in the study file to the number per sequence that you choose.")
    elif sizes[0].paired:
        say("Divide the people among the sequences for recruitment.per_condition, or add --study DIR.")
    else:
        say("Set recruitment.per_condition in the study file to the number that you choose.")
    say_next("check", study or "DIR")


def _task_opener(study: "Study", folder: Path) -> "Callable[[Block], Task]":
    """Return a function that gives a block's task. A corpus is read only when it is first needed."""
    from crowdtrial.study.designs.variants import variant_of, variants
    from crowdtrial.study.task import runner_of

    opened = cache(lambda variant: runner_of(study).open_task(study.for_block(variants(study)[variant]), folder))
    return lambda block: opened(variant_of(study, block))


def _item_counts(study: "Study", task_of: "Callable[[Block], Task]", test: "PlannedTest") -> "list[ItemCount]":
    """Count the items of each sequence's tested blocks, by condition if conditions are compared."""
    from crowdtrial.study.task import runner_of

    counts = []
    for sequence in study.sequences:
        groups = defaultdict(list)
        for number, block in enumerate(sequence.blocks, 1):
            if not block.practice and test.block in (None, number):
                groups[block.condition if test.by == "condition" else ""].append(number)
        for numbers in groups.values():
            counts.append(runner_of(study).item_count(study, sequence, task_of, numbers))
    return [count for count in counts if count]


def _say_sizes(sizes: "list[SampleSize]", power: float, currency: str) -> None:
    from crowdtrial.hits.money import show

    first = sizes[0]
    paired = all(size.paired for size in sizes)
    test = "paired t test" if paired else "t test"
    has_items = any(size.item_sd is not None for size in sizes)
    if has_items:
        test = "test that treats items as a sample,"
    groups = "systems" if first.of_systems else "conditions"
    people = "Usable people" if paired else "Usable per condition"
    say(f"For {power:.0%} power in a two-sided {test} at {first.alpha:.3g}, with {first.conditions} {groups}:")
    columns: dict[str, list[object]] = {
        "Comparison": [size.comparison for size in sizes],
        "Effect": [f"{size.effect:.3g}" for size in sizes],
        "SD": [f"{size.sd:.3g}" for size in sizes],
    }
    if has_items:
        columns["SD over items"] = [f"{size.item_sd:.3g}" for size in sizes]
        columns["Items"] = [size.items or "" for size in sizes]
    if first.of_systems:
        columns["Raters"] = [size.per_condition or "too few" for size in sizes]
    else:
        columns[people] = [size.per_condition or "over a million" for size in sizes]
    if any(size.per_sequence for size in sizes):
        columns["Per sequence"] = [size.per_sequence or "" for size in sizes]
    columns["Recruits in all"] = [size.recruits or "" for size in sizes]
    columns["Cost"] = ["" if size.cost_cents is None else show(size.cost_cents, currency) for size in sizes]
    say_table(list(columns), zip(*columns.values(), strict=True))
    if first.of_systems:
        say("SD is that of the raters' own liking for one system.")
    elif any(size.paired for size in sizes):
        say("Where the same people meet both conditions, SD is that of a person's difference between them.")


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
