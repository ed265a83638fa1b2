"""A design: the study file as one participant met it, with the facts of its corpus."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.design import Block, BlockSequence
from crowdtrial.config.load import parse_stored_study
from crowdtrial.config.modes import Mode
from crowdtrial.config.questionnaires import measures
from crowdtrial.config.study import Condition, Study
from crowdtrial.config.upgrade import TODAYS_DEFAULTS, KeptDefaults, upgrade_record
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.designs.variants import digest, variant_of
from crowdtrial.study.store.models import DesignRow, Json, Participant, Role
from crowdtrial.study.store.raw_sql import RawSql

_Group = TypeVar("_Group", Condition, BlockSequence)
_CORPUS_SOURCE = {"path", "builtin", "url", "sha256", "credit"}
_MAKE_THE_TASK = ("seed", "task", "corpus", "corpora", "conditions", "design")


@dataclass(frozen=True)
class ResolvedBlock:
    settings: Block
    study: Study
    """The study as `Study.for_block` gives it for this block."""
    variant: str


@dataclass(frozen=True)
class Design:
    hash: str
    """The name under which it is stored. Compare designs by `content`, since two versions hash differently."""
    study: Study
    facts: Json
    """What the tasks said of their corpora, as `joined_facts` joins it."""
    reconstructed: bool = False
    kept_defaults: KeptDefaults = TODAYS_DEFAULTS
    _resolved: dict[tuple[str | None, int], ResolvedBlock] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @cached_property
    def blocks(self) -> dict[str | None, tuple[Block, ...]]:
        """Return the blocks by the name of their sequence."""
        return {sequence.name: sequence.blocks for sequence in self.study.sequences}

    def block(self, sequence: str | None, number: int) -> ResolvedBlock:
        """Return a block of a sequence. In a design that lacks the sequence, the first one stands for it."""
        if (sequence, number) not in self._resolved:
            first_sequence = next(iter(self.blocks.values()))
            block = self.blocks.get(sequence, first_sequence)[number - 1]
            resolved = ResolvedBlock(block, self.study.for_block(block), variant_of(self.study, block))
            self._resolved[sequence, number] = resolved
        return self._resolved[sequence, number]

    @property
    def fingerprint(self) -> str:
        """Return the fingerprint of the corpus."""
        return str(self.facts.get("fingerprint", ""))

    @property
    def content(self) -> str:
        """Return a key that is equal for designs that no participant could tell apart."""
        policy = policy_for(self.study.recruitment)
        market = [self.study.recruitment.marketplace, policy.currency, policy.identifies_people]
        seen = seen_settings(self.study.model_dump(mode="json"))
        # The checks that end the study are the only part of the plan that people are told.
        return settings_digest([seen, market, self.fingerprint, self.study.screen_out_rules])

    @property
    def task_sharing_key(self) -> str:
        """Return a key that is equal for designs that can share their open tasks."""
        return digest([task_key(self.study), self.pooling_key])

    @property
    def pooling_key(self) -> str:
        """Return a key that is equal for designs whose trials are comparable, since only wording and pay differ."""
        without_questions = self.study.model_copy(update={"questionnaires": ()})
        return digest([task_key(without_questions), measures(self.study.questionnaires), self.fingerprint])

    def with_todays(self, today: Study) -> Study:
        """Return the study as it was run, with today's name, plan and quotas, and the corpus where it is now."""
        study = self.study
        sequences = _with_quotas(study.design.sequences, today.design.sequences)
        corpora = {name: _moved(each, today.corpora.get(name, each)) for name, each in study.corpora.items()}
        changes = {
            "name": today.name,
            "plan": today.plan,
            "corpus": next(iter(corpora.values()), _moved(study.corpus, today.corpus)),
            "corpora": corpora,
            "conditions": _with_quotas(study.conditions, today.conditions),
            "design": study.design.model_copy(update={"sequences": sequences}),
            "recruitment": study.recruitment.model_copy(update={"per_condition": today.recruitment.per_condition}),
        }
        return study.model_copy(update=changes)


def _with_quotas(groups: Iterable[_Group], todays: Iterable[_Group]) -> tuple[_Group, ...]:
    quotas = {each.name: each.participants for each in todays}
    return tuple(each.model_copy(update={"participants": quotas.get(each.name, each.participants)}) for each in groups)


def _moved(corpus: CorpusSettings, todays: CorpusSettings) -> CorpusSettings:
    """Return today's corpus if it differs only in where it is kept, and otherwise the one that was used."""
    is_same = corpus.model_dump(exclude=_CORPUS_SOURCE) == todays.model_dump(exclude=_CORPUS_SOURCE)
    return todays if is_same else corpus


def seen_settings(settings: Json) -> Json:
    """Return the settings that make a difference to a participant. The others always come from today's file."""
    seen = _without(settings, {"name", "plan", "recruitment"})
    if "corpus" in seen:
        seen["corpus"] = _without(seen["corpus"], _CORPUS_SOURCE)
    seen["corpora"] = {name: _without(corpus, _CORPUS_SOURCE) for name, corpus in seen["corpora"].items()}
    seen["conditions"] = [_without(condition, {"participants"}) for condition in seen["conditions"]]
    sequences = [_without(sequence, {"participants"}) for sequence in seen["design"]["sequences"]]
    seen["design"] = seen["design"] | {"sequences": sequences}
    seen["payment"] = _without(seen["payment"], {"budget_cents", "reserve_percent"})
    return seen


def _without(table: Json, keys: set[str]) -> Json:
    return {key: value for key, value in table.items() if key not in keys}


def settings_digest(settings: object) -> str:
    """Return a digest in which 2 and 2.0 are the same, since a default is not converted as a written value is."""
    return digest(json.loads(json.dumps(settings), parse_int=lambda digits: f"{digits}.0", parse_float=str))


def task_key(study: Study) -> str:
    """Return a key that is equal for studies that make the same task, its questions after each item included."""
    seen = seen_settings(study.model_dump(mode="json"))
    about_items = [each for each in seen["questionnaires"] if each["when"] == "after_each_item"]
    return settings_digest([*(seen[key] for key in _MAKE_THE_TASK), about_items])


def new_design(study: Study, facts: Json, kept: KeptDefaults = TODAYS_DEFAULTS) -> Design:
    """Return a design whose hash covers what participants see, and the defaults that they would bind the study to."""
    unhashed = Design("", study, facts, kept_defaults=kept)
    return replace(unhashed, hash=settings_digest([unhashed.content, kept.to_store(study.task.kind)])[:16])


def under_its_stored_hash(session: Session, design: Design) -> Design:
    """Return the design under the hash by which people have met it, if they have, whichever version stored it."""
    met = select(Participant.design).where(Participant.role != Role.PREVIEW)
    rows = session.scalars(
        select(DesignRow).where(DesignRow.hash.in_(met), ~DesignRow.reconstructed).order_by(DesignRow.stored_at)
    )
    content = design.content
    for row in rows.all():
        if row.hash == design.hash or design_from(row).content == content:
            return replace(design, hash=row.hash)
    return design


_IS_STORED = RawSql(select(DesignRow.hash).filter_by(hash=bindparam("hash"), mode=bindparam("mode")))


def store_design(session: Session, mode: Mode, design: Design, now: float) -> None:
    """Store every setting of a design, unless it is stored already. Call it with the run locked."""
    if _IS_STORED.within(session, hash=design.hash):
        return
    defaults = design.kept_defaults.to_store(design.study.task.kind)
    row = DesignRow(
        mode=mode,
        hash=design.hash,
        settings=design.study.model_dump(mode="json") | {"defaults": defaults},
        facts=design.facts,
        reconstructed=design.reconstructed,
        stored_at=now,
    )
    session.add(row)
    session.flush()


def design_from(row: DesignRow) -> Design:
    study = parse_stored_study(upgrade_record(row.settings))
    return Design(row.hash, study, row.facts, row.reconstructed, KeptDefaults.of([row.settings]))
