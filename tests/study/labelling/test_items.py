"""From a corpus and a study file to the items and their advice."""

import json
import tomllib

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.presets import preset_study
from crowdtrial.study.labelling.materials import LabellingMaterials
from crowdtrial.study.labelling.suggestions import Advice
from crowdtrial.study.labelling.task import LabellingTask
from crowdtrial.study.new_study import study_text
from crowdtrial.study.workspace import open_workspace
from tests.support.labelling import CLASSES, MODEL, documents, write_labelling

NO_COLUMNS = dict.fromkeys(MODEL)


def opened(folder, *arguments, **settings):
    return LabellingTask(load_study(write_labelling(folder, *arguments, **settings)), folder)


def advice_in(task):
    return {screen.item: item.advice[0] for screen, item in task.materials.items.items()}


def with_first(**cells):
    first, *rest = documents()
    return [first | cells, *rest]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": {"typical_minutes": None}}, "set typical_minutes"),
        ({"task": {"suggestion_column": "gpt"}}, "no such column. .* model, spans, sure, why"),
        ({"rows": with_first(model="positive")}, "'model', at the document 'secret0': 'positive' is no class"),
        ({"rows": with_first(sure="73")}, "'73' is no confidence"),
        ({"rows": with_first(sure="inf")}, "'inf' is no confidence"),
        ({"rows": with_first(spans='[[0, 4, "meh"]]')}, "'spans', at the document 'secret0': 'meh' is no class"),
        ({"task": {"items": ["secret0", "nine"]}}, "names 'nine', which is not among"),
        ({"task": {"items": ["secret0", "secret0"]}}, "listed twice"),
        ({"task": {"sample": 5}}, "only 4 documents can be shown"),
        ({"task": {"sample": 2, "items_per_person": 3}}, "there are 2 items"),
        ({"task": {"stratify": True}}, "stratify needs sample"),
        ({"task": {"sample": 2, "stratify": "source"}}, "task.stratify is 'source'"),
        ({"rows": documents(1001)}, "over the limit of 1,000. Draw fewer"),
        ({"task": {"attention": [{"text": "x", "answer": "Awful"}]}}, r"attention\[1\].answer: 'Awful' is no class"),
        ({"task": {"attention": [{"id": "secret0"}]}, "rows": with_first(label="")}, "needs an answer"),
        ({"task": NO_COLUMNS, "condition": {"suggestions": "after"}}, "needs task.suggestion_column or task.learner"),
        ({"task": {"explanation_column": None}, "condition": {"show_explanation": True}}, "task.explanation_column"),
        ({"condition": {"suggestions": "before", "show_label": False}}, "switch on show_confidence"),
        ({"task": {"learner": "supervised"}}, "from a learner or from columns"),
        ({"task": NO_COLUMNS | {"learner": "supervised"}}, "Set corpus.test_fraction"),
        (
            {"rows": [{"text": "a"}], "task": NO_COLUMNS, "corpus": {"classes": None}},
            r"List them under \[corpus.classes\]",
        ),
        ({"corpus": {"label_column": "truth"}}, "truth"),
        ({"corpus": {"classes": {"pos": "Good", "neg-key": "Bad"}}}, "lists 'pos', which .* does not have"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        opened(tmp_path, **settings)


def test_cells_are_read_as_people_save_them(tmp_path):
    cells = [("1.0", "87%"), ("  good ", "0,5"), ("", ""), ("0", "1")]
    rows = [{"text": f"t{n}", "label": n % 2, "Model": m, "Sure": s} for n, (m, s) in enumerate(cells)]
    task = NO_COLUMNS | {"suggestion_column": "model", "confidence_column": "SURE", "items": [4, 3, 2, 1]}
    advice = advice_in(opened(tmp_path, rows=rows, task=task, corpus={"classes": {"0": "Bad", "1": "Good"}}))
    assert [(name, each.label, each.confidence) for name, each in advice.items()] == [
        ("4", "0", 1),
        ("3", "", None),
        ("2", "1", 0.5),
        ("1", "1", 0.87),
    ]


def test_na_means_that_the_model_gave_nothing_unless_it_is_a_class(tmp_path):
    rows = with_first(model="NA", sure="NaN", why="NA", spans="NA")
    assert advice_in(opened(tmp_path, rows=rows))["secret0"] == Advice(spans=[])
    classes = CLASSES | {"na": "Does not apply"}
    assert advice_in(opened(tmp_path, rows=rows, corpus={"classes": classes}))["secret0"].label == "na"


def test_highlights_in_json_count_in_the_text_as_it_was_written(tmp_path):
    rows = [{"text": " \r\na\r\nfine day", "label": None, "spans": [{"start": 6, "end": 10, "label": "Good"}]}]
    (tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, rows)))
    task = opened(tmp_path, task=NO_COLUMNS | {"highlights_column": "spans"}, corpus={"path": "c.jsonl"})
    [item] = task.materials.items.values()
    assert [(item.documents[0].text[start:end], label) for start, end, label, _ in item.advice[0].spans] == [
        ("fine", "pos-key")
    ]


def test_highlights_can_be_tags_that_name_numbered_classes(tmp_path):
    rows = [{"text": "fine, or poor", "spans": "<span class=class1>fine</span>, or <span class='class0'>poor</span>"}]
    settings = {"task": NO_COLUMNS | {"highlights_column": "spans"}, "corpus": {"classes": {"0": "Bad", "1": "Good"}}}
    [item] = opened(tmp_path, rows=rows, **settings).materials.items.values()
    assert [span[:3] for span in item.advice[0].spans] == [(0, 4, "1"), (9, 13, "0")]


def test_people_get_the_test_set_and_the_unlabelled_and_the_learner_gets_neither(tmp_path):
    rows = [row | {"split": "train" if number < 5 else "test"} for number, row in enumerate(documents(8))]
    rows[4]["text"] = rows[6]["text"]
    rows[0]["label"] = ""
    task = opened(tmp_path, {"highlights": True}, rows, task=NO_COLUMNS | {"learner": "supervised"})
    assert task.materials.deck.ids == ["secret0", "secret5", "secret6", "secret7"]
    assert sorted(document.id for document in task.materials.training) == ["secret1", "secret2", "secret3"]
    assert advice_in(task)["secret5"].words["neg-key"][0] == "poor"
    assert task.summary()[-1] == "Its suggestions: 3 right, 0 wrong, 1 with no gold label"


def test_the_presets_model_is_sometimes_right_and_sometimes_wrong(tmp_path):
    materials = LabellingMaterials(preset_study("assisted"), tmp_path)
    sample = [materials.items[unit] for unit in materials.deck.units]
    assert 0.6 <= sum(item.suggested == item.gold for item in sample) / len(sample) <= 0.8
    assert not {document.id for document in materials.training} & set(materials.deck.ids)


def test_a_change_in_any_column_changes_the_fingerprint(tmp_path):
    prints = [opened(tmp_path, rows=with_first(**cells)).facts()["fingerprint"] for cells in ({}, {}, {"why": "x"})]
    assert prints[0] == prints[1] != prints[2]


@pytest.mark.parametrize(
    ("header", "conditions", "model"),
    [
        ("text,label,other", 5, {"learner": "supervised"}),
        ("review,category,prediction", 4, {"suggestion_column": "prediction"}),
        ("text,explanation,suggested", 5, {"suggestion_column": "suggested", "explanation_column": "explanation"}),
        ("text,source,other", 1, {}),
    ],
)
def test_init_fits_the_preset_to_what_a_corpus_has(tmp_path, header, conditions, model):
    lines = [f"a {word} day number {number},{word},{word}" for number in range(6) for word in ("fine", "poor")]
    (tmp_path / "c.csv").write_text("\n".join([header, *lines]))
    said = []
    text = study_text("assisted", tmp_path, name="own", corpus=tmp_path / "c.csv", say=said.append)
    assert ('write suggestion_column = "other"' in " ".join(said)) == ("learner" in model)
    (tmp_path / "study.toml").write_text(text)
    settings = tomllib.loads(text)
    assert {key: value for key, value in settings["task"].items() if key in (*MODEL, "learner")} == model
    assert len(settings["conditions"]) == conditions
    with open_workspace(tmp_path) as workspace:
        assert workspace.task.materials.deck.per_person == (6 if "learner" in model else 12)
        assert workspace.task.facts()["classes"] == (["fine", "poor"] if model else ["yes", "no"])
