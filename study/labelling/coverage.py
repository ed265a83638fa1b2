"""Counts the answers that each item, output or pair has, or will have."""

import math
from collections import Counter
from collections.abc import Iterable

from crowdtrial.config.design import BlockSequence
from crowdtrial.config.labelling import LabellingStudy
from crowdtrial.study.labelling.item_allocation import Screen
from crowdtrial.study.labelling.steps import LABEL, actions_of, dealt_screens
from crowdtrial.study.task import PeerTrial


def answers_by_unit(peers: Iterable[PeerTrial]) -> Counter[Screen]:
    """Return how many of these trials answered each unit. One that is running counts for all that it was dealt."""
    counts = Counter[Screen]()
    for peer in peers:
        screens = dealt_screens(peer.log)
        if peer.has_ended:
            finished = (each for each in actions_of(peer.log) if each.name == LABEL and not each.data["unfinished"])
            screens = [screens[action.data["position"]] for action in finished]
        counts.update(screen.unit for screen in screens)
    return counts


def raters_in_sequence(study: LabellingStudy, sequence: BlockSequence, index: int) -> int:
    """Return how many of `task.raters` one sequence must supply for its block at this index. It may be none."""
    block = sequence.blocks[index]
    task = study.for_block(block).task
    if block.practice or not task.raters:
        return 0
    if task.seats_people:
        sharing = sum(block in other.blocks for other in study.sequences)
    else:  # Without shares, a block's items depend on its position in the sequence.
        sharing = sum(block in other.blocks[index : index + 1] for other in study.sequences)
    return math.ceil(task.raters / sharing)
