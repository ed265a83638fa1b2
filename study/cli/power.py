"""The `power` command, which works out a sample size from its options, a pilot and a study."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.terminal import JsonFlag, say, say_json, say_next, say_table, warn

if TYPE_CHECKING:
    from crowdtrial.analysis.outcomes.planned import PlannedTest
    from crowdtrial.analysis.power import SampleSize
    from crowdtrial.analysis.tables.model import Tables
    from crowdtrial.config.design import Block
    from crowdtrial.config.study import Study
    from crowdtrial.study.task import OutcomeItems, Task


@dataclass
class _Inputs:
    """These are the command's options. A study fills in those that were left out, and the last six fields."""

    effect: float | None
    sd: float | None
    paired: bool
    correlation: float | None
    item_sd: float | None
    items: int | None
    raters: int | None
    power: float
    alpha: float | None
    conditions: int | None
    loss: float | None
    cost_cents: int | None
    currency: str
    equivalence_margin: float | None
    samples_items: bool
    tests: int | None = None
    sequences: tuple[int, int] | None = None
    items_per_rater: float | None = None

    @property
    def lacks_item_sd(self) -> bool:
        return self.samples_items and self.item_sd is None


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

    pilot = analysis.read_tables(tables) if tables else None
    paired = paired or correlation is not None
    if pilot and paired:
        raise UserError("A pilot's tables show whether people are paired. Leave out --paired and --correlation.")
    inputs = _Inputs(
        effect=effect,
        sd=sd,
        paired=paired,
        correlation=correlation,
        item_sd=item_sd,
        items=items,
        raters=raters,
        power=power,
        alpha=alpha,
        conditions=conditions,
        loss=loss,
        cost_cents=cost_cents,
        currency=pilot.info.currency if pilot else "USD",
        samples_items=items is not None,
        equivalence_margin=pilot.info.plan.equivalence_margin if pilot else None,
    )
    if study:
        _fill_in_from_study(inputs, study, has_pilot=bool(pilot))
    sizes = _sample_sizes(inputs, pilot)
    simulated = bool(pilot and pilot.simulated)
    if as_json:
        about = {"power": power, "currency": inputs.currency, "simulated": simulated}
        say_json(about | {"sizes": [asdict(size) for size in sizes]})
        return
    _say_sizes(sizes, power, inputs.currency)
    if inputs.equivalence_margin:
        say("This is the size to find a difference. The plan's test of equivalence is not sized.")
    if inputs.lacks_item_sd and not pilot:
        say("This assumes that the SD over items equals the effect. Give --item-sd or a pilot if you know better.")
    if all(size.cost_cents is None for size in sizes) and inputs.cost_cents is None:
        say("For the cost, add --study DIR or --cost-cents.")
    if simulated:
        warn("The pilot's participants are simulated. People may vary much more.")
    if effect is None:
        warn("A pilot's differences are noisy. Prefer the smallest difference that would matter: --effect 0.05.")
    say(_what_to_set(sizes))
    say_next("check", study or "DIR")


def _fill_in_from_study(inputs: _Inputs, folder: Path, *, has_pilot: bool) -> None:
    """Take from a study's design, plan and pay whatever neither the options nor a pilot give."""
    from crowdtrial.analysis.outcomes.study_plan import confirmatory_of
    from crowdtrial.analysis.power import refuse_unsized
    from crowdtrial.hits.policy import policy_for
    from crowdtrial.study.payment.rules.costs import cost_per_participant_cents
    from crowdtrial.study.store.study_folder import read_study
    from crowdtrial.study.task import runner_of

    study = read_study(folder)
    task_of = _task_opener(study, folder)
    _, test = confirmatory_of(study)
    refuse_unsized(test)
    inputs.equivalence_margin = test.margin
    if test.compares_items and not (has_pilot or inputs.conditions):  # Only the corpus says which systems there are.
        _, test = confirmatory_of(study, lambda: runner_of(study).item_values(study, task_of))
    inputs.samples_items = inputs.samples_items or test.samples_items
    if test.compares_items and not (has_pilot or inputs.raters):
        inputs.raters = sum(study.quotas.values())
        counts = _outcome_items(study, task_of, test)
        if counts and all(count.people for count in counts):
            inputs.items_per_rater = min(count.items / (count.people or 1) for count in counts) / len(study.sequences)
    elif test.samples_items and not (has_pilot or inputs.raters or inputs.items):
        inputs.items = min((count.items for count in _outcome_items(study, task_of, test)), default=None)
    contrasts = test.contrasts_among(test.names)
    if contrasts:
        plan_is_paired = all(test.is_paired(contrast) for contrast in contrasts)
        inputs.paired = inputs.paired or plan_is_paired
        if not inputs.conditions and inputs.paired == plan_is_paired:
            inputs.tests = len(test.contrasts)
            inputs.sequences = min(filter(None, map(test.sequences, contrasts)), default=None)
    if not (has_pilot and (study.has_sequences or test.compares_items)):
        inputs.conditions = inputs.conditions or max(2, len(test.names))
    if inputs.alpha is None:
        inputs.alpha = study.plan.alpha
    if inputs.cost_cents is None:
        inputs.cost_cents = cost_per_participant_cents(study)
    inputs.currency = policy_for(study.recruitment).currency


def _sample_sizes(inputs: _Inputs, pilot: "Tables | None") -> "list[SampleSize]":
    """Return a size for each of a pilot's comparisons, or else one for the systems or the conditions."""
    from crowdtrial import analysis
    from crowdtrial.analysis.outcomes.item_grouping import MIN_SAMPLED_RATERS

    effect, sd, item_sd = inputs.effect, inputs.sd, inputs.item_sd
    common: dict[str, Any] = {"power": inputs.power, "cost_cents": inputs.cost_cents}
    if pilot and sd is None and item_sd is None:
        common |= {"alpha": inputs.alpha, "loss": inputs.loss, "items": inputs.items, "raters": inputs.raters}
        return analysis.sample_sizes_from_pilot(pilot, effect=effect, conditions=inputs.conditions, **common)
    common |= {"alpha": 0.05 if inputs.alpha is None else inputs.alpha, "loss": inputs.loss or 0, "tests": inputs.tests}
    if not pilot and inputs.raters:
        if not (effect and item_sd and (sd is not None or inputs.raters < MIN_SAMPLED_RATERS)):
            raise UserError(
                "To compare systems, give a pilot's tables, or the difference with its spread over items and over "
                "raters: --effect 0.3 --item-sd 1 --sd 0.2."
            )
        common |= {"raters": inputs.raters, "sd": sd or 0, "systems": inputs.conditions or 2}
        return [analysis.system_sample_size(effect, item_sd, items_per_rater=inputs.items_per_rater, **common)]
    if pilot or not effect or sd is None:
        raise UserError("Give either a pilot's tables or --sd. With --sd, give --effect too: --effect 0.05 --sd 0.1.")
    if inputs.correlation is not None:
        sd *= math.sqrt(2 - 2 * inputs.correlation)
    if inputs.lacks_item_sd:
        item_sd = abs(effect)
    common |= {"conditions": inputs.conditions or 2, "paired": inputs.paired, "sequences": inputs.sequences}
    return [analysis.sample_size(effect, sd, item_sd=item_sd, items=inputs.items, **common)]


def _task_opener(study: "Study", folder: Path) -> "Callable[[Block], Task]":
    """Return a function that gives a block's task. A corpus is read only when it is first needed."""
    from crowdtrial.study.designs.variants import variant_of, variants
    from crowdtrial.study.task import runner_of

    opened = cache(lambda variant: runner_of(study).open_task(study.for_block(variants(study)[variant]), folder))
    return lambda block: opened(variant_of(study, block))


def _outcome_items(study: "Study", task_of: "Callable[[Block], Task]", test: "PlannedTest") -> "list[OutcomeItems]":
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


def _what_to_set(sizes: "list[SampleSize]") -> str:
    if sizes[0].of_systems:
        return "Set the number of items, and recruitment.per_condition for the raters, in the study file."
    if any(size.per_sequence for size in sizes):
        return "Set recruitment.per_condition in the study file to the number per sequence that you choose."
    if sizes[0].paired:
        return "Divide the people among the sequences for recruitment.per_condition, or add --study DIR."
    return "Set recruitment.per_condition in the study file to the number that you choose."
