from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdtrial.config.labelling import LabellingSettings
from crowdtrial.study.labelling.item_allocation import Deck, drawn_items, seeded_order, units_of, with_attention_items


def deck(strata, seed=1, systems="", **task):
    strata = dict.fromkeys(map(str, range(strata)), "") if isinstance(strata, int) else strata
    task = LabellingSettings(typical_minutes=1, **task)
    units = units_of(dict.fromkeys(strata, systems), task, seed)
    return Deck({item: units[item] for item in drawn_items(strata, task, seed)}, strata, task, seed)


def screens(deck, seat=0, met=(), practice=False):
    return deck.deal(seat, lambda screen: screen.item not in met, practice=practice)


def dealt(deck, seat=0, met=(), practice=False):
    return [screen.item for screen in screens(deck, seat, met, practice)]


def everyones(deck, raters):
    return [screens(deck, seat) for seat in range(deck.people_needed(raters))]


@given(
    st.integers(1, 30),
    st.integers(1, 30),
    st.integers(1, 3),
    st.integers(1, 3),
    st.booleans(),
    st.sampled_from([(None, ""), ("one", "abc"), ("pairs", "abc"), ("all", "ab")]),
)
@settings(derandomize=True, deadline=None, max_examples=120)
def test_shares_give_every_unit_its_raters_in_each_block_and_nobody_an_input_twice(
    size, each, raters, blocks, practice, layout
):
    size = max(size, each * (blocks + practice))
    shared = deck(size, items_per_person=each, outputs=layout[0], systems=layout[1])
    people, counts = shared.people_needed(raters), [Counter() for _ in range(blocks)]
    for seat in range(people):
        met = set(dealt(shared, seat, practice=True)) if practice else set()
        for block in counts:
            own = screens(shared, seat, met)
            assert len({screen.item for screen in own} - met) == each
            met.update(screen.item for screen in own)
            block.update(screen.unit for screen in own)
    assert (people - 1) * each < len(shared.units) * raters
    for block in counts:
        assert set(block) == set(shared.units)
        assert raters == min(block.values()) >= max(block.values()) - 1


@pytest.mark.parametrize(("size", "each", "raters"), [(80, 20, 3), (80, None, 2), (31, 12, 4), (20, 10, 1)])
def test_sides_are_balanced_for_each_pair_each_two_systems_and_each_person(size, each, raters):
    people = everyones(deck(size, systems="abcd", outputs="pairs", items_per_person=each), raters)
    shown = Counter(screen for own in people for screen in own)
    assert all(
        abs(count - shown[screen._replace(systems=screen.systems[::-1])]) <= 1 for screen, count in shown.items()
    )
    orders = Counter(screen.systems for own in people for screen in own)
    assert all(abs(count - orders[systems[::-1]]) <= 2 for systems, count in orders.items())
    for own in people:
        pairs = Counter(screen.unit.systems for screen in own)
        assert len(pairs) == 6 and max(pairs.values()) - min(pairs.values()) <= 3
        assert 0.1 < sum(screen == screen.unit for screen in own) / len(own) < 0.9


def test_all_outputs_together_take_each_place_equally_often():
    people = everyones(deck(12, systems="abcd", outputs="all"), 4)
    places = Counter((screen.item, *place) for own in people for screen in own for place in enumerate(screen.systems))
    assert set(places.values()) == {1} and len(places) == 12 * 16
    assert set(Counter(screen.systems[0] for screen in people[0]).values()) == {3}


def test_a_baseline_is_in_every_pair_and_a_sample_has_each_two_systems_equally_often():
    against = deck(5, systems="abcd", outputs="pairs", baseline="c").units
    assert Counter(unit.systems for unit in against) == {("a", "c"): 5, ("b", "c"): 5, ("c", "d"): 5}
    sampled = deck(20, systems="abcde", outputs="pairs", pairs_per_item=2).units
    assert Counter(Counter(unit.systems for unit in sampled).values()) == {4: 10}
    assert set(Counter(unit.item for unit in sampled).values()) == {2}


def test_with_repeat_inputs_three_people_can_rate_everything():
    people = everyones(deck(6, systems="abc", outputs="one", repeat_inputs=True), 3)
    assert [len(set(own)) for own in people] == [18, 18, 18]


def test_people_on_top_of_the_quota_get_what_was_left_unanswered():
    shared = deck(12, systems="ab", outputs="one", items_per_person=4)
    answered = Counter(screen for own in everyones(shared, 2) for screen in own[:-1])
    assert shared.people_to_fill(answered, 2) >= 3
    for _ in range(shared.people_to_fill(answered, 2) + 1):
        answered.update(shared.deal_fewest(answered, lambda screen: True))
    assert shared.people_to_fill(answered, 2) == 0
    assert min(answered[unit] for unit in shared.units) == 2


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
