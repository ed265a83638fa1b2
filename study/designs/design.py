"""A design: the study file as one participant met it, with the facts of its corpus."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.design import Block, BlockSequence
from crowdtrial.config.load import parse_study
from crowdtrial.config.modes import Mode
from crowdtrial.config.questionnaires import measures
from crowdtrial.config.study import Condition, Study
from crowdtrial.config.upgrade import upgrade_record
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.designs.variants import digest, variant_of
from crowdtrial.study.store.models import DesignRow, Json

_Group = TypeVar("_Group", Condition, BlockSequence)
_CORPUS_SOURCE = {"path", "builtin", "url", "sha256", "credit"}
_UNSEEN: Any = {
    "name": True,
    "plan": True,
    "recruitment": True,
    "corpus": _CORPUS_SOURCE,
    "corpora": {"__all__": _CORPUS_SOURCE},
    "design": {"sequences": {"__all__": {"participants"}}},
    "payment": {"budget_cents", "reserve_percent"},
    "conditions": {"__all__": {"participants"}},
}
"""What makes no difference to a participant, and so comes from today's file."""


@dataclass(frozen=True)
class ResolvedBlock:
    settings: Block
    study: Study
    """See `Study.for_block`."""
    variant: str


@dataclass(frozen=True)
class Design:
    hash: str
    study: Study
    facts: Json
    """See `Task.facts` and `joined_facts`."""
    reconstructed: bool = False
    _resolved: dict[tuple[str | None, int], ResolvedBlock] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @cached_property
    def blocks(self) -> dict[str | None, tuple[Block, ...]]:
        """By the name of their sequence."""
        return {sequence.name: sequence.blocks for sequence in self.study.sequences}

    def block(self, sequence: str | None, number: int) -> ResolvedBlock:
        """A reconstructed design may lack someone's condition. It has one task, which stands for theirs."""
        if (sequence, number) not in self._resolved:
            block, study = self.blocks.get(sequence, next(iter(self.blocks.values())))[number - 1], self.study
            self._resolved[sequence, number] = ResolvedBlock(block, study.for_block(block), variant_of(study, block))
        return self._resolved[sequence, number]

    @property
    def fingerprint(self) -> str:
        """Of the corpus."""
        return str(self.facts.get("fingerprint", ""))

    @property
    def content(self) -> str:
        """Equal for designs that no participant could tell apart."""
        policy = policy_for(self.study.recruitment)
        market = [self.study.recruitment.marketplace, policy.currency, policy.identifies_people]
        # Without defaults, a setting that a later version adds does not make a new design of the same file.
        parts = [self.seen(defaults=False), market, self.fingerprint]
        return digest([*parts, *self.study.screen_out_rules.items()])  # The only part of the plan that people are told.

    def seen(self, *, defaults: bool) -> Json:
        """The settings that make a difference to a participant."""
        return self.study.model_dump(mode="json", exclude=_UNSEEN, exclude_defaults=not defaults)

    @property
    def experiment(self) -> str:
        """Equal for designs that can share their tasks, which hold the wording of the questions about each item."""
        return digest([task_key(self.study), self.pooling_key])

    @property
    def pooling_key(self) -> str:
        """Equal for designs whose trials are comparable: they differ at most in wording and pay."""
        unasked = self.study.model_copy(update={"questionnaires": ()})
        return digest([task_key(unasked), measures(self.study.questionnaires), self.fingerprint])

    def with_todays(self, today: Study) -> Study:
        """The study as it was run, with today's name, plan and quotas, and the corpus where it is now."""
        study = self.study
        sequences = _with_quotas(study.design.sequences, today.design.sequences)
        quotas = {
            "conditions": _with_quotas(study.conditions, today.conditions),
            "design": study.design.model_copy(update={"sequences": sequences}),
            "recruitment": study.recruitment.model_copy(update={"per_condition": today.recruitment.per_condition}),
        }
        corpora = {name: _moved(each, today.corpora.get(name, each)) for name, each in study.corpora.items()}
        corpus = next(iter(corpora.values()), _moved(study.corpus, today.corpus))
        todays = {"name": today.name, "plan": today.plan, "corpus": corpus, "corpora": corpora}
        return study.model_copy(update={**todays, **quotas})


def _with_quotas(groups: Iterable[_Group], todays: Iterable[_Group]) -> tuple[_Group, ...]:
    quotas = {each.name: each.participants for each in todays}
    return tuple(each.model_copy(update={"participants": quotas.get(each.name, each.participants)}) for each in groups)


def _moved(corpus: CorpusSettings, todays: CorpusSettings) -> CorpusSettings:
    return todays if corpus.model_dump(exclude=_CORPUS_SOURCE) == todays.model_dump(exclude=_CORPUS_SOURCE) else corpus


def new_design(study: Study, facts: Json, *, reconstructed: bool = False) -> Design:
    content = Design("", study, facts).content
    return Design(digest([content, reconstructed])[:16], study, facts, reconstructed)


def task_key(study: Study) -> str:
    """Equal for studies that make the same task of the same corpus. Questions after each item are part of the task."""
    parts: dict[str, Any] = dict.fromkeys(("seed", "task", "corpus", "corpora", "conditions", "design"), True)
    if asked := {place for place, each in enumerate(study.questionnaires) if each.when == "after_each_item"}:
        parts["questionnaires"] = asked
    return digest(study.model_dump(mode="json", include=parts, exclude=_UNSEEN, exclude_defaults=True))


def store_design(session: Session, mode: Mode, design: Design, now: float) -> None:
    """Call it with the run locked. A design that is stored already stays as it is."""
    if not session.scalar(select(DesignRow.hash).filter_by(hash=design.hash)):
        row = DesignRow(mode=mode, hash=design.hash, facts=design.facts, reconstructed=design.reconstructed)
        row.settings, row.stored_at = design.study.model_dump(mode="json"), now
        session.add(row)
        session.flush()


def design_from(row: DesignRow) -> Design:
    return Design(row.hash, parse_study(upgrade_record(row.settings)), row.facts, row.reconstructed)
