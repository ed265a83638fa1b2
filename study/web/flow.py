"""Decide which page a participant sees next."""

from dataclasses import dataclass
from enum import Enum, auto

from crowdtrial.config.design import Block
from crowdtrial.config.study import Study
from crowdtrial.study.participants.questionnaires import due_pages
from crowdtrial.study.store.models import Participant, ParticipantStatus, TrialStatus


class Page(Enum):
    CONSENT = auto()
    TUTORIAL = auto()
    """It has the instructions before each block."""
    TRIAL = auto()
    QUESTIONNAIRE = auto()
    END = auto()
    """It shows their code, or says why they have none."""


@dataclass(frozen=True)
class BlockView:
    """What a block's pages say about it: its number, out of how many, and its settings."""

    number: int
    of: int
    settings: Block


def next_page(participant: Participant, study: Study) -> Page:
    """Return the page that a participant is at. `study` is that of their own design."""
    trial = participant.trial
    if participant.status is ParticipantStatus.ARRIVED:
        return Page.CONSENT
    if due_pages(participant, study):
        return Page.QUESTIONNAIRE
    if trial and trial.status is TrialStatus.TUTORIAL:
        return Page.TUTORIAL
    if trial and trial.status is TrialStatus.RUNNING:
        return Page.TRIAL
    return Page.END
