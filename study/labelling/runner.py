"""The `TaskRunner` of labelling. A restart needs neither pandas nor simulated people, so their imports wait."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crowdtrial.config.design import Block, BlockSequence
from crowdtrial.config.labelling import LabellingStudy
from crowdtrial.study.labelling.adapt_preset import adapt_preset
from crowdtrial.study.labelling.design_check import design_problems, design_summary, item_count, shortfall
from crowdtrial.study.labelling.item_table import item_table
from crowdtrial.study.labelling.task import LabellingTask
from crowdtrial.study.task import PHONE_SCREEN, Crowd, OutcomeItems, PeerTrial, Shortfall, TaskRunner, TrialLog

if TYPE_CHECKING:
    import pandas as pd


def _tables(study: LabellingStudy, trials: Sequence[TrialLog]) -> Mapping[str, "pd.DataFrame"]:
    from crowdtrial.study.labelling.tables import labelling_tables

    return labelling_tables(study, trials)


def _crowd(task: LabellingTask) -> Crowd:
    from crowdtrial.study.labelling.simulation import labelling_crowd

    return labelling_crowd(task)


def _problems(study: LabellingStudy, task_of: Callable[[Block], LabellingTask]) -> list[str]:
    return design_problems(study, lambda block: task_of(block).materials)


def _design_summary(study: LabellingStudy, task_of: Callable[[Block], LabellingTask]) -> list[str]:
    return design_summary(study, lambda block: task_of(block).materials)


def _item_values(study: LabellingStudy, task_of: Callable[[Block], LabellingTask]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = {}
    for block in {block.corpus: block for sequence in study.sequences for block in sequence.blocks}.values():
        for column, cells in item_table(study.for_block(block), task_of(block).materials).items():
            found.setdefault(column, set()).update(map(str, cells))
    return {column: sorted(values - {""}) for column, values in found.items()}


def _item_count(
    study: LabellingStudy, sequence: BlockSequence, task_of: Callable[[Block], LabellingTask], numbers: Sequence[int]
) -> OutcomeItems:
    return item_count(study, sequence, lambda block: task_of(block).materials, numbers)


def _shortfall(
    study: LabellingStudy,
    sequence: BlockSequence,
    task_of: Callable[[Block], LabellingTask],
    peers_in: Callable[[int], Sequence[PeerTrial]],
) -> Shortfall:
    return shortfall(study, sequence, lambda block: task_of(block).materials, peers_in)


RUNNER = TaskRunner(
    open_task=LabellingTask,
    tables=_tables,
    crowd=_crowd,
    adapt=adapt_preset,
    pages=Path(__file__).with_name("pages"),
    min_width=lambda study: PHONE_SCREEN,
    corpus_text=("text", "explanation"),
    problems=_problems,
    design_summary=_design_summary,
    item_values=_item_values,
    shortfall=_shortfall,
    item_count=_item_count,
)
