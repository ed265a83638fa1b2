from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdtrial.config.labelling import LabellingSettings
from crowdtrial.study.labelling.item_allocation import Deck, seeded_order, with_attention_items


def deck(strata, seed=1, **task):
    strata = dict.fromkeys(map(str, range(strata)), "") if isinstance(strata, int) else strata
    return Deck(strata, LabellingSettings(typical_minutes=1, **task), seed)


def dealt(deck, seat=0, met=(), practice=False):
    return deck.deal(seat, lambda name: name not in met, practice=practice)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 5), st.integers(1, 3), st.booleans())
@settings(derandomize=True, deadline=None, max_examples=150)
def test_shares_give_every_item_its_raters_in_each_block_and_nobody_an_item_twice(size, each, raters, blocks, practice):
    size = max(size, each * (blocks + practice))
    shared = deck(size, items_per_person=each)
    people, counts = shared.people_needed(raters), [Counter() for _ in range(blocks)]
    for seat in range(people):
        met = set(dealt(shared, seat, practice=True)) if practice else set()
        for block in counts:
            items = dealt(shared, seat, met)
            assert len(set(items) - met) == each
            met.update(items)
            block.update(items)
    assert (people - 1) * each < size * raters
    for block in counts:
        assert len(block) == size
        assert min(block.values()) >= raters
        assert max(block.values()) - min(block.values()) <= 1


def test_raters_are_not_always_paired_with_the_same_items():
    shared = deck(40, items_per_person=10)
    assert len({frozenset(dealt(shared, seat)) for seat in range(12)}) == 12


def test_a_sample_depends_on_the_seed_and_not_on_the_seat_or_the_order_of_rows():
    backwards = dict.fromkeys(map(str, reversed(range(5000))), "")
    first = dealt(deck(5000, sample=20))
    assert first == dealt(deck(backwards, sample=20), seat=7)
    assert len(first) == 20
    assert len(set(first) & set(dealt(deck(5000, seed=2, sample=20)))) < 3


def test_practice_leaves_the_scored_sample_as_it_is():
    practice = dealt(deck(60, sample=5), practice=True)
    assert len(practice) == 5
    assert dealt(deck(60, sample=20), met=practice) == dealt(deck(60, sample=20))


@pytest.mark.parametrize("seed", range(5))
def test_a_stratified_sample_keeps_the_shares(seed):
    strata = {str(n): "a" if n < 600 else "b" if n < 900 else "c" for n in range(1000)}
    assert Counter(strata[name] for name in seeded_order(strata, seed)[:20]) == {"a": 12, "b": 6, "c": 2}
    shared = deck(strata, seed, items_per_person=10, stratify=True)
    assert Counter(strata[name] for name in dealt(shared, seat=17)) == {"a": 6, "b": 3, "c": 1}


def test_attention_items_are_spread_out_and_never_first():
    items = list("abcdefghij")
    for seed in range(50):
        mixed = with_attention_items(items, ["X", "Y"], Random(seed))
        assert [name for name in mixed if name.islower()] == items
        assert 0 < mixed.index("X") <= 5 < mixed.index("Y")
