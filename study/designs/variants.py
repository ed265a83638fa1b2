"""The blocks of a study that need a task of their own, and the facts of those tasks as a design stores them."""

import hashlib
import json
from collections.abc import Mapping

from crowdtrial.config.design import Block
from crowdtrial.config.study import Study
from crowdtrial.study.store.models import Json


def variant_of(study: Study, block: Block) -> str:
    """Return a key that is equal for blocks with the same corpus and task settings."""
    return digest([block.corpus, study.overrides_of(block)])[:12]


def variants(study: Study) -> dict[str, Block]:
    """Return the first block of each variant, scored blocks before practice. Most studies have one variant."""
    blocks = [block for sequence in study.sequences for block in sequence.blocks]
    found: dict[str, Block] = {}
    for block in sorted(blocks, key=lambda block: block.practice):
        found.setdefault(variant_of(study, block), block)
    return found


def joined_facts(study: Study, by_variant: Mapping[str, Json]) -> Json:
    """Join the variants' facts under one `fingerprint`, which a change of time limits alone leaves as it is."""
    if len(by_variant) == 1:
        return next(iter(by_variant.values()))
    prints = sorted({(block.corpus or "", by_variant[key]["fingerprint"]) for key, block in variants(study).items()})
    fingerprint = prints[0][1] if len(prints) == 1 else digest([prints, list(study.corpora)])[:16]
    return {"fingerprint": fingerprint, "variants": dict(by_variant)}


def facts_of(joined: Json, variant: str) -> Json:
    facts: Json = joined["variants"].get(variant, {}) if "variants" in joined else joined
    return facts


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
