"""Deals a study's items as its trials would, to find what would go wrong and how many people it takes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from crowdtrial.config.design import Block, BlockSequence
from crowdtrial.config.labelling import LabellingStudy
from crowdtrial.hits.money import show
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.labelling.coverage import answers_by_unit, raters_in_sequence
from crowdtrial.study.labelling.item_allocation import Deck, Screen
from crowdtrial.study.labelling.materials import LabellingMaterials
from crowdtrial.study.task import OutcomeItems, PeerTrial, Shortfall

MaterialsOf = Callable[[Block], LabellingMaterials]

_SEATS_TRIED = 5000
_NEED_GOLD = ("label_accuracy", "over_reliance", "under_reliance")

_UNITS: dict[str | None, str] = {"one": "outputs", "pairs": "pairs"}


class _PlannedBlock(NamedTuple):
    block: Block
    study: LabellingStudy
    """This is the study as the block sees it."""
    materials: LabellingMaterials
    reserved: frozenset[str]
    """These are the `input_marks` of the items on which everyone has practised by then."""
    raters: int
    """This sequence must supply so many answers to each unit."""

    @property
    def deck(self) -> Deck:
        return self.materials.deck_without(self.reserved)


def _planned_blocks(study: LabellingStudy, sequence: BlockSequence, materials_of: MaterialsOf) -> list[_PlannedBlock]:
    planned = []
    reserved = frozenset[str]()
    for index, block in enumerate(sequence.blocks):
        materials = materials_of(block)
        raters = raters_in_sequence(study, sequence, index)
        planned.append(_PlannedBlock(block, study.for_block(block), materials, reserved, raters))
        if block.practice and materials.deck.is_same_for_all:
            screens, _ = materials.deal(0, reserved, practice=True, reserved=reserved)
            reserved |= {materials.input_marks[screen.item] for screen in screens}
    return planned


def shortfall(
    study: LabellingStudy,
    sequence: BlockSequence,
    materials_of: MaterialsOf,
    peers_in: Callable[[int], Sequence[PeerTrial]],
) -> Shortfall:
    """Return how far a sequence is from `task.raters`, given its trials in the block of each number."""
    if not any(study.for_block(block).task.raters for block in sequence.blocks):
        return Shortfall()  # No corpus is loaded to find that out.
    units = short = people = 0
    nouns = set()
    for number, planned in enumerate(_planned_blocks(study, sequence, materials_of), 1):
        if planned.raters:
            answered = answers_by_unit(peers_in(number))
            units += len(planned.deck.units)
            nouns.add(_UNITS.get(planned.study.task.outputs, "items"))
            short += sum(answered[unit] < planned.raters for unit in planned.deck.units)
            if planned.study.task.fills_raters:
                people = max(people, planned.deck.people_to_fill(answered, planned.raters))
    return Shortfall(units, short, people, " or ".join(sorted(nouns)))


def item_count(
    study: LabellingStudy, sequence: BlockSequence, materials_of: MaterialsOf, numbers: Sequence[int]
) -> OutcomeItems:
    """Count the items that one person gets in the blocks with these numbers or, with `task.raters`, that all share."""
    items: set[str] = set()
    seen: set[str] = set()
    people = 0
    for number, planned in enumerate(_planned_blocks(study, sequence, materials_of), 1):
        materials = planned.materials
        screens, _ = materials.deal(0, seen, practice=planned.block.practice, reserved=planned.reserved)
        seen |= set(map(materials.mark, screens))
        if number not in numbers:
            continue
        if planned.raters:
            screens = planned.deck.units
            people = max(people, planned.deck.people_needed(planned.raters))
        items |= {materials.input_marks[screen.item] for screen in screens}
    return OutcomeItems(len(items), people or None)


def design_summary(study: LabellingStudy, materials_of: MaterialsOf) -> list[str]:
    """Return the lines on how many people `task.raters` takes, and on the items that practice uses up."""
    lines = []
    for sequence in study.sequences:
        for planned in _planned_blocks(study, sequence, materials_of):
            kept = planned.materials.deck.in_play - planned.deck.in_play
            if kept and not planned.block.practice:
                lines.append(f"Kept for practice, and so answered in no scored block: {kept:,} of the items")
            if planned.raters:
                lines.append(f"{_people_for_raters(study, planned)}, {_rewards(study, planned)}")
            if planned.raters and planned.study.task.minutes:
                lines.append(_time_limit_line(planned))
    return list(dict.fromkeys(lines))


def design_problems(study: LabellingStudy, materials_of: MaterialsOf) -> list[str]:
    """Return a sentence for each thing that would go wrong."""
    problems: list[str] = []
    for sequence in study.sequences:
        blocks = _planned_blocks(study, sequence, materials_of)
        quota = study.quotas[sequence.name]
        promises_raters = study.task.reserve_practice and any(each.raters for each in blocks)
        counts_units = promises_raters and len(blocks) > 1 and quota <= _SEATS_TRIED
        seats = min(quota, _SEATS_TRIED) if counts_units or any(map(_gold_depends_on_seat, blocks)) else 1
        dealt = [Counter[Screen]() for _ in blocks]
        found = [problem for seat in range(seats) for problem in _dealing_problems(sequence, blocks, seat, dealt)]
        found += _quota_problems(study, blocks, quota)
        if counts_units and not found:
            found += _uneven_dealing(sequence, blocks, dealt)
        problems += found
    return list(dict.fromkeys(problems))


def _time_limit_line(planned: _PlannedBlock) -> str:
    if planned.study.task.fill_raters:
        return "If the time limit leaves items short of raters, more people are recruited: up to twice the quota in all"
    return "The time limit can leave items short of raters, and task.fill_raters is off. `status` counts them"


def _people_for_raters(study: LabellingStudy, planned: _PlannedBlock) -> str:
    task = planned.study.task
    what = _UNITS.get(task.outputs, "items")
    people = planned.deck.people_needed(planned.raters)
    units = len(planned.deck.units)
    return f"{task.raters} raters for each of {units:,} {what} take {people:,} people in each {study.group_word}"


def _rewards(study: LabellingStudy, planned: _PlannedBlock) -> str:
    cents = planned.deck.people_needed(planned.raters) * study.payment.reward_cents
    return f"whose rewards come to {show(cents, policy_for(study.recruitment).currency)} before fees"


def _gold_depends_on_seat(planned: _PlannedBlock) -> bool:
    has_gold = {bool(planned.materials.items[unit].gold) for unit in planned.deck.units}
    return planned.study.task.seats_people and len(has_gold) > 1


def _quota_problems(study: LabellingStudy, blocks: Sequence[_PlannedBlock], quota: int) -> Iterator[str]:
    """Yield a sentence for each block whose units the quota would leave short of `task.raters`."""
    for planned in blocks:
        needed = planned.deck.people_needed(planned.raters)
        if quota < needed:
            yield (
                f"{_people_for_raters(study, planned)}, and the quota is {quota:,}. "
                f"Set recruitment.per_condition to {needed}."
            )


def _uneven_dealing(
    sequence: BlockSequence, blocks: Sequence[_PlannedBlock], dealt: Sequence[Counter[Screen]]
) -> Iterator[str]:
    """Yield a sentence for each block in which the whole quota would leave units short, as they were met before."""
    for number, (planned, counts) in enumerate(zip(blocks, dealt, strict=True), 1):
        units = planned.deck.units
        short = sum(counts[unit] < planned.raters for unit in units)
        if short:
            yield (
                f"In block {number} of {sequence.name!r}, {short:,} of {len(units):,} items would get too few raters, "
                "because people have met them in an earlier block. Give that block its own items or sample."
            )


def _dealing_problems(
    sequence: BlockSequence, blocks: Sequence[_PlannedBlock], seat: int, dealt: Sequence[Counter[Screen]]
) -> Iterator[str]:
    """Deal one seat's blocks, and count their units in `dealt`. Yield a sentence for each that lacks items or gold."""
    seen: set[str] = set()
    for number, planned in enumerate(blocks, 1):
        block, study, materials, reserved, _ = planned
        screens, attention = materials.deal(seat, seen, practice=block.practice, reserved=reserved)
        dealt[number - 1].update(screen.unit for screen in screens)
        items = [materials.items[screen.unit] for screen in (*screens, *attention)]
        seen.update(materials.mark(item.screen) for item in items)
        where = f"The condition {block.condition!r}" if len(blocks) == 1 else f"Block {number} of {sequence.name!r}"
        wanted = planned.deck.per_person or materials.deck.per_person
        if study.task.sample and not study.task.seats_people:
            wanted = study.task.sample
        if len(screens) < wanted:
            yield (
                f"{where} has {len(screens)} items that the person has not met, and needs {wanted}. "
                "Set task.sample or task.items_per_person to a block's number, "
                "give it its own items, or set repeat_items."
            )
        if not items or any(item.gold for item in items):
            continue
        has_bonus = not block.practice and (study.payment.score_bonus_cents or study.payment.best_bonus_cents)
        uses = {"bonus": has_bonus, "pass mark": block.pass_mark, "feedback": study.has_feedback(block.condition)}
        uses["primary outcome"] = not block.practice and study.plan.primary_outcome in _NEED_GOLD
        for use, is_used in uses.items():
            if is_used:
                yield (
                    f"{where} can give someone no item with a gold label, which its {use} needs. "
                    "Add some, or remove it."
                )
