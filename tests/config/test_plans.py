"""Each kind of task has its own plan, and refuses another kind's settings and outcomes by name."""

import pytest

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.tables.info import parse_info
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.presets import preset_names, preset_study
from crowdtrial.config.upgrade import upgrade_plan
from devtools.studies import write_study

PRESETS = {"teaching": "practice", "reading": "reading", "labelling": "assisted"}


@pytest.mark.parametrize(
    ("kind", "key", "value", "message"),
    [
        ("labelling", "min_seconds_per_document", 2, "plan.min_seconds_per_document is for a teaching study"),
        ("labelling", "guessing_bayes_factor", 20, "plan.guessing_bayes_factor is for a reading or teaching study"),
        ("labelling", "primary_outcome", "mean_accuracy", "'mean_accuracy', which is an outcome of a teaching study"),
        ("reading", "primary_outcome", "final_accuracy", "'final_accuracy', which is an outcome of a teaching study"),
        ("reading", "labelling", {"constant_answers": 0}, "plan.labelling is for a labelling study"),
        ("teaching", "reading", {"hasty_words": 1}, "plan.reading is for a reading study"),
        ("teaching", "primary_outcome", "words_read", "'words_read', which is an outcome of a reading study"),
    ],
)
def test_what_belongs_to_another_kind_is_refused_wherever_it_is_written(tmp_path, kind, key, value, message):
    with pytest.raises(UserError, match=message):
        load_study(write_study(tmp_path, PRESETS[kind], plan={key: value}))
    with pytest.raises(UserError, match=message):
        parse_info({"kind": kind, "plan": {key: value}}, "study.json")
    changes = {f"{key}.{name}": part for name, part in value.items()} if isinstance(value, dict) else {key: value}
    with pytest.raises(UserError, match=message):
        parse_info({"kind": kind}, "study.json", changes)


def test_each_kind_has_its_own_default_outcome():
    defaults = {kind: parse_info({"kind": kind}, "study.json").plan.primary_outcome for kind in PRESETS}
    assert defaults == {"teaching": "final_accuracy", "reading": "words_read", "labelling": None}


@pytest.mark.parametrize("preset", preset_names())
def test_a_plan_knows_every_outcome_that_its_analysis_gives(preset):
    study = preset_study(preset)
    named_after_questions = {
        "ratings": {"helpful", "fluent"},
        "pairs": {"better"},
        "spans": {"entities", "entities_f1"},
    }
    outcomes = set(kind_named(study.task.kind).outcome_names(study))
    assert outcomes - set(study.plan.outcomes) == named_after_questions.get(preset, set())


def test_an_early_plan_loses_what_was_ignored_and_gains_what_was_taken_for_granted():
    early = {"primary_outcome": "final_accuracy", "effect": "pay", "min_labels": 3, "reading": {"hasty_words": 1}}
    kept = {"effect": "pay", "equal_variances": True}
    assert upgrade_plan(early, "labelling").items() >= kept.items()
    assert not {"primary_outcome", "min_labels", "reading"} & upgrade_plan(early, "labelling").keys()
    assert upgrade_plan(early, "reading")["reading"]["hasty_words"] == 1
    assert upgrade_plan(early, "teaching").items() >= {"primary_outcome": "final_accuracy", "min_labels": 3}.items()
