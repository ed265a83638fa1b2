"""Describe the study's design for an export's `study.json`. `conduct.py` adds how it was run."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.analysis.tables.info import TABLES_FORMAT
from crowdtrial.config.study import Study
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.designs.design import Design
from crowdtrial.study.designs.protocol import exported_protocol
from crowdtrial.study.designs.variants import facts_of, variants
from crowdtrial.study.payment.rules.costs import cost_per_participant_cents
from crowdtrial.study.store.models import Json, Participant, ParticipantStatus, Role
from crowdtrial.study.workspace import Workspace

_FACTS_FOR_TABLES = ("tables", "trial")


def study_info(session: Session, workspace: Workspace, design: Design, role: Role = Role.MAIN) -> Json:
    """Return the contents of `study.json` for the people of one design."""
    study = design.with_todays(workspace.study)
    run = workspace.store.run(session)
    outside = select(Participant.status, func.count()).filter_by(role=role, sequence=None).group_by(Participant.status)
    turned_away = (
        select(Participant.turned_away, func.count())
        .filter_by(role=role, status=ParticipantStatus.TURNED_AWAY)
        .group_by(Participant.turned_away)
    )
    return {
        "format": TABLES_FORMAT,
        "name": study.name,
        "kind": study.task.kind,
        "preset": study.preset,
        "mode": workspace.mode.value,
        "pilot": role is Role.PILOT,
        "simulated": run.simulated,
        "design": {"hash": design.hash, "reconstructed": design.reconstructed},
        "duration": max(study.task_of(block).seconds for block in variants(study).values() if not block.practice),
        "seed": study.seed,
        **_corpus_facts(design, study),
        "task": study.task.model_dump(mode="json"),
        "conditions": [condition.model_dump(mode="json") for condition in study.conditions],
        **_sequence_facts(study),
        "questions": _task_questions(design, study),
        "questionnaires": [each.model_dump(mode="json") for each in study.questionnaires],
        "plan": study.plan.model_dump(mode="json"),
        "frozen": exported_protocol(run.frozen),
        "marketplace": study.recruitment.marketplace,
        "currency": policy_for(study.recruitment).currency,
        "cost_per_participant_cents": cost_per_participant_cents(study),
        "not_randomised": dict(sorted((status.value, count) for status, count in session.execute(outside))),
        "turned_away": dict(sorted((why.value, count) for why, count in session.execute(turned_away) if why)),
    }


def _corpus_facts(design: Design, study: Study) -> Json:
    """Return the facts on which all scored blocks agree, and under `corpora` those of each named corpus."""
    of_blocks = []
    for variant, block in variants(study).items():
        facts = {name: fact for name, fact in facts_of(design.facts, variant).items() if name not in _FACTS_FOR_TABLES}
        if "corpus" in facts:
            facts["corpus"] = facts["corpus"] | {"credit": study.for_block(block).corpus.credit}
        of_blocks.append((block, facts))
    first, *others = (facts for block, facts in of_blocks if not block.practice)
    shared = {name: fact for name, fact in first.items() if all(other.get(name) == fact for other in others)}
    if design.fingerprint:
        shared["fingerprint"] = design.fingerprint
    of_corpus = {block.corpus: facts for block, facts in reversed(of_blocks)}
    corpora = [_named_corpus(name, of_corpus[name]) for name in study.corpora if name in of_corpus]
    if corpora:
        shared["corpora"] = corpora
    return shared


def _task_questions(design: Design, study: Study) -> list[Json]:
    """Describe each question that any block asks about its items. A matrix is there as its rows."""
    described: dict[str, Json] = {}
    for variant, block in variants(study).items():
        classes = facts_of(design.facts, variant).get("classes", ())
        for part in (part for question in study.task_of(block).item_questions(classes) for part in question.parts):
            own = part.model_dump(mode="json", exclude={"rows"})
            first = described.setdefault(part.name, own)
            if part.type in ("choice", "choices"):
                first["options"] = list(dict.fromkeys([*first["options"], *own["options"]]))
    return [each | {"options": []} if each.get("option_columns") else each for each in described.values()]


def _named_corpus(name: str, facts: Json) -> Json:
    others = {key: fact for key, fact in facts.items() if key != "corpus"}
    return {"name": name, **facts.get("corpus", {}), **others}


def _sequence_facts(study: Study) -> Json:
    """Describe a design that has several blocks or corpora."""
    if not study.has_sequences:
        return {}
    quotas = study.quotas
    sequences = [
        {
            "name": sequence.name,
            "participants": quotas[sequence.name],
            "blocks": [
                block.model_dump(mode="json", exclude={"minutes"}) | {"duration": study.task_of(block).seconds}
                for block in sequence.blocks
            ],
        }
        for sequence in study.sequences
    ]
    return {"within": list(study.design.within), "pause_seconds": study.design.pause_seconds, "sequences": sequences}
