import re
import tomllib
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from crowdtrial.config.design import balanced_orders
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import parse_study
from crowdtrial.config.presets import preset_study, preset_text

BASE = tomllib.loads(preset_text("crossover")) | {"questionnaires": []}
CORPUS = {"builtin": "practice"}


def study_of(design, conditions="ab", corpora="xy", **top):
    conditions = [{"name": each} if isinstance(each, str) else each for each in conditions]
    settings = BASE | {"design": design, "conditions": conditions, "corpora": dict.fromkeys(corpora, CORPUS)}
    return parse_study({key: value for key, value in (settings | top).items() if value != []})


def spelled(*blocks):
    return {"sequences": [{"name": "s", "blocks": list(blocks)}]}


def is_even(counted, kinds):
    counts = Counter(counted)
    return len(counts) == kinds and len(set(counts.values())) == 1


@pytest.mark.parametrize("count", range(2, 9))
def test_each_is_equally_often_in_each_place_and_right_after_each_other(count):
    rows = balanced_orders(count)
    assert len(rows) == (2 * count if count % 2 else count)
    assert all(sorted(row) == list(range(count)) for row in rows)
    assert is_even((pair for row in rows for pair in enumerate(row)), count * count)
    assert is_even((pair for row in rows for pair in pairwise(row)), count * (count - 1))


@pytest.mark.parametrize("within", [["conditions"], ["corpora"], ["conditions", "corpora"]])
@pytest.mark.parametrize(("conditions", "corpora"), [("ab", "xy"), ("abc", "xyz"), ("abcd", "xy"), ("ab", "xyz")])
def test_condition_corpus_and_place_never_stand_in_for_each_other(within, conditions, corpora):
    sequences = study_of({"within": within}, conditions, corpora).sequences
    cells = [(place, b.condition, b.corpus) for each in sequences for place, b in enumerate(each.blocks)]
    assert is_even(cells, len(sequences[0].blocks) * len(conditions) * len(corpora))
    for each in sequences:
        assert len({b.condition for b in each.blocks}) == (len(conditions) if "conditions" in within else 1)
        assert len({b.corpus for b in each.blocks}) == (len(corpora) if "corpora" in within else 1)


def test_without_a_design_each_sequence_is_a_condition():
    study = preset_study("practice")
    assert [(each.name, len(each.blocks)) for each in study.sequences] == [(c.name, 1) for c in study.conditions]
    assert not study.has_sequences


def test_a_block_outranks_its_condition_which_outranks_the_task():
    blocks = {"condition": "a"}, {"condition": "b"}, {"condition": "b", "minutes": 9}
    study = study_of(spelled(*blocks) | {"pause_seconds": 30}, ["a", {"name": "b", "minutes": 5}], "x")
    assert [study.for_block(block).task.minutes for block in study.sequences[0].blocks] == [2, 5, 9]
    assert study.expected_minutes == 2 + 5 + 9 + 3 * 1.5 + 1
    assert parse_study(study.model_dump(mode="json")) == study


def test_a_corpus_that_is_named_for_practice_is_kept_for_it():
    study = study_of({"within": ["conditions"], "practice": {"corpus": "x", "minutes": 1}})
    assert [[(b.condition, b.corpus, b.practice) for b in each.blocks] for each in study.sequences] == [
        [("a", "x", True), ("a", "y", False), ("b", "y", False)],
        [("b", "x", True), ("b", "y", False), ("a", "y", False)],
    ]


@pytest.mark.parametrize(
    ("design", "other", "said"),
    [
        (spelled({"condition": "aa", "corpus": "x"}), {}, "such as 'a'"),
        (spelled({"condition": "a"}), {}, "needs a corpus: one of x, y"),
        (spelled({"condition": "a", "corpus": "x", "practice": True}), {}, "last block is practice"),
        (spelled({"condition": "a", "corpus": "x", "pass_mark": 0.5}), {}, "pass_mark needs practice"),
        (spelled({"condition": "a", "corpus": "x", "minutes": -1}), {}, "minutes"),
        (spelled({"condition": "a", "corpus": "x", "tutorial_minutes": "long"}), {}, "tutorial_minutes"),
        (spelled({"condition": "a", "corpus": "x"}) | {"within": ["conditions"]}, {}, "either it or"),
        ({"within": ["corpora"]}, {"corpora": "x"}, "two or more"),
        ({"within": ["conditions"]}, {"conditions": [f"c{n}" for n in range(300)]}, "at most 1000 sequences"),
        ({}, {"conditions": [{"name": "a", "factors": {"f": 1}}, {"name": "b", "factors": {"g": 1}}]}, "factors"),
        ({}, {"corpus": {"builtin": "messages"}}, "both [corpus] and [corpora]"),
        ({"practice": {"practice": False}}, {}, "design.practice.practice is False"),
        ({"within": "conditions"}, {}, "design.within must be a list: [a, b]."),
        ({"sequences": {"name": "s"}}, {}, "one [[design.sequences]] table for each"),
        ({}, {"plan": {"contrasts": ["a", "b"]}}, "plan.contrasts[1] is 'a'. Write a list of pairs"),
        ({}, {"recruitment": {"prolific": {"filters": {"age": 3}}}}, "filters.age must be a list"),
    ],
)
def test_a_design_that_cannot_be_run_is_refused_with_its_cause(design, other, said):
    with pytest.raises(UserError, match=re.escape(said)):
        study_of(design, **other)


def test_a_factors_level_can_be_true_or_a_number():
    study = study_of({}, [{"name": "a", "factors": {"advice": True}}, {"name": "b", "factors": {"advice": 2}}])
    assert [each.factors["advice"] for each in study.conditions] == ["true", "2"]


def test_the_examples_in_the_manual_are_valid():
    page = (Path(__file__).parents[2] / "docs/designs.md").read_text(encoding="utf-8")
    counterbalanced, *changes = (tomllib.loads(text) for text in re.findall(r"```toml\n(.*?)```", page, re.DOTALL))
    base = BASE | {"conditions": [{"name": "texts"}, {"name": "words"}]} | counterbalanced
    written_out, own_settings, practice = changes
    own_settings["conditions"].append({"name": "calm", "factors": {"time": "long", "pay": "flat"}})
    examples = [base, base | written_out, base | own_settings, base | practice]
    assert [len(parse_study(example).sequences) for example in examples] == [4, 1, 4, 2]
