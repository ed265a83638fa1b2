"""What blocks add to an export. A study with one block and one corpus gets none of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from crowdtrial.config.study import Study
from crowdtrial.study.designs.design import Design
from crowdtrial.study.designs.variants import facts_of, variants
from crowdtrial.study.store.models import Json

_FOR_TABLES = ("tables", "trial")


def joined_tables(
    parts: Iterable[tuple[int, Mapping[str, pd.DataFrame]]], people: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """Join the tables of several groups of trials, each with its block, in the order of `people` and blocks."""
    by_stem = defaultdict(list)
    for block, tables in sorted(parts, key=lambda part: part[0]):
        for stem, table in tables.items():
            if "participant" in table:
                table.insert(list(table.columns).index("participant") + 1, "block", block)
            by_stem[stem].append(table)
    order = {name: place for place, name in enumerate(people)}
    return {stem: _in_order(tables, order) for stem, tables in by_stem.items()}


def _in_order(tables: list[pd.DataFrame], order: Mapping[str, int]) -> pd.DataFrame:
    if len(tables) == 1:
        return tables[0]
    columns = list(dict.fromkeys(column for table in tables for column in table.columns))
    whole = pd.concat([table for table in tables if len(table)] or tables[:1]).reindex(columns=columns)
    if "participant" not in whole:
        return whole.drop_duplicates(ignore_index=True)
    return whole.sort_values("participant", key=lambda names: names.map(order), kind="stable", ignore_index=True)


def corpus_tables(design: Design) -> dict[str, pd.DataFrame]:
    """The tables that are the same for everyone. With several corpora, each row names its own."""
    by_stem = defaultdict(list)
    for variant, block in variants(design.study).items():
        named = {"corpus": block.corpus} if len(design.study.corpora) > 1 else {}
        for stem, table in facts_of(design.facts, variant).get("tables", {}).items():
            by_stem[stem].append(pd.DataFrame(table).assign(**named))
    return {stem: _in_order(tables, {}) for stem, tables in by_stem.items()}


def corpus_facts(design: Design, study: Study) -> Json:
    """For `study.json`: the facts on which all scored blocks agree, and those of each named corpus."""
    by_variant = {}
    for variant, block in variants(study).items():
        facts = {name: fact for name, fact in facts_of(design.facts, variant).items() if name not in _FOR_TABLES}
        if "corpus" in facts:
            facts["corpus"] = facts["corpus"] | {"credit": study.for_block(block).corpus.credit}
        by_variant[variant] = block, facts
    first, *others = (facts for block, facts in by_variant.values() if not block.practice)
    shared = {name: fact for name, fact in first.items() if all(other.get(name) == fact for other in others)}
    if design.fingerprint:
        shared["fingerprint"] = design.fingerprint
    corpora = {block.corpus: facts for block, facts in reversed(by_variant.values())}
    named = [_flat(name, corpora[name]) for name in study.corpora if name in corpora]
    return shared | ({"corpora": named} if named else {})


def _flat(name: str, facts: Json) -> Json:
    return {"name": name, **facts.get("corpus", {}), **{key: facts[key] for key in facts if key != "corpus"}}


def sequence_facts(study: Study) -> Json:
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
    about = {"within": list(study.design.within), "pause_seconds": study.design.pause_seconds, "sequences": sequences}
    return about if study.has_sequences else {}
