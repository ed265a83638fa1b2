"""Which page a participant sees next."""

from dataclasses import dataclass
from enum import Enum, auto

from crowdtrial.config.design import Block
from crowdtrial.config.study import Study
from crowdtrial.study.participants.questionnaires import due
from crowdtrial.study.store.models import Participant, ParticipantStatus, TrialStatus


class Page(Enum):
    CONSENT = auto()
    TUTORIAL = auto()
    """The instructions before each block."""
    TRIAL = auto()
    QUESTIONNAIRE = auto()
    END = auto()
    """Their code, or why they have none."""


@dataclass(frozen=True)
class BlockView:
    """A block, as its pages speak of it."""

    number: int
    of: int
    settings: Block


def next_page(participant: Participant, study: Study) -> Page:
    """`study` is their own design's."""
    trial = participant.trial
    if participant.status is ParticipantStatus.ARRIVED:
        return Page.CONSENT
    if due(participant, study):
        return Page.QUESTIONNAIRE
    if trial and trial.status is TrialStatus.TUTORIAL:
        return Page.TUTORIAL
    if trial and trial.status is TrialStatus.RUNNING:
        return Page.TRIAL
    return Page.END
