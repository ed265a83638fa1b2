"""A study's language, from typed words to simulated workers and saved classifiers."""

import numpy as np
import pytest

from crowdtrial.config.load import load_study
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.task import runner_of
from crowdtrial.study.teaching.classifier import Classifier, load_classifier
from devtools import readers
from devtools.readers import begin, send
from devtools.studies import write_study

SUBJECTS = {"food": ["饺子", "面条", "米饭", "好吃", "😍"], "sport": ["足球", "比赛", "球队", "教练", "<3"]}
ROWS = [f"我们的{a}和{b}。,{label}" for label, words in SUBJECTS.items() for a in words for b in words]


def task_of(folder, language, **changes):
    corpus = {"path": "c.csv", "classes": {}} | ({"language": language} if language else {"words": "dualist"})
    write_study(folder, **{"corpus": corpus} | changes)
    (folder / "c.csv").write_text("\n".join(["text,label", *ROWS]), encoding="utf-8")
    study = load_study(folder)
    return runner_of(study).open_task(study, folder)


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    return {language: task_of(tmp_path_factory.mktemp("study"), language) for language in (None, "zh", "fa")}


def type_word(task, word, name="volunteer_word", trial=None):
    return send(task, trial or begin(task, condition="dualist"), name, {"round": 0, "label": 0, "word": word})


@pytest.mark.parametrize(
    ("language", "typed", "word", "known"),
    [
        (None, "Oven.", "oven", False),
        (None, "“didn't”!", "didn't", False),
        (None, "<3", "<3", False),
        ("zh", "Ｏｖｅｎ。", "oven", False),  # noqa: RUF001
        ("zh", "好吃的", "好吃", True),
        ("zh", "😍😍", "😍", True),
        ("zh", "<3", "<3", True),
        ("zh", "的", "的", False),
        ("zh", "2024", "2024", False),
        ("fa", "كتاب\u200cها", "کتاب\u200cها", False),  # noqa: RUF001
    ],
)
def test_a_typed_word_is_spelt_as_the_learner_spells_it_and_can_be_undone_as_typed(tasks, language, typed, word, known):
    task = tasks[language]
    trial, _ = type_word(task, typed)
    assert task.state(trial)["words"] == [{"word": word, "label": 0, "typed": True, "known": known}]
    assert task.state(type_word(task, typed, "unlabel_word", trial)[0])["words"] == []


def test_several_words_without_spaces_are_named(tasks):
    assert type_word(tasks["zh"], "足球比赛")[1].endswith(": 足球 比赛")


def test_the_language_is_part_of_the_fingerprint(tasks):
    facts = {language: task.facts() for language, task in tasks.items()}
    assert len({each["fingerprint"] for each in facts.values()}) == 3
    assert facts["zh"]["segmenter"].startswith("ICU ")
    assert "language" not in facts[None]


def test_check_asks_for_a_language_and_then_shows_words(tasks):
    (without,), (chinese,) = tasks[None].corpora(), tasks["zh"].corpora()
    assert '"zh"' in without.problems[0]
    assert not chinese.problems
    assert set(chinese.common_words) == {*SUBJECTS["food"], *SUBJECTS["sport"]}


def test_simulated_teachers_type_the_segmenters_words(tasks):
    task, rng, typed = tasks["zh"], np.random.default_rng(0), set()
    recruit, trial = runner_of(task.study).crowd(task), begin(task, condition="dualist")
    for _ in range(100):
        steps = recruit(task.page("dualist"), rng, False)(task.shown(trial), task.state(trial))
        typed |= {step.data["word"] for step in steps if step.name == "volunteer_word"}
    assert {"饺子", "足球"} <= typed <= {*SUBJECTS["food"], *SUBJECTS["sport"]}


def test_a_saved_classifier_cuts_texts_by_its_language(tmp_path):
    about = {"study": "s", "participant": "p", "simulated": True, "learner": "dualist", "accuracy": 1}
    model = {"form": "weights", "weights": [[1, 0], [0, 1]], "bias": [0, 0]}
    old = Classifier(
        format="crowdtrial classifier 1", classes=tuple(SUBJECTS), vocabulary=["饺子", "足球"], model=model, **about
    )
    old.model_copy(update={"language": "zh", "segmenter": word_rules("zh").version}).save(tmp_path / "c.json")
    saved = load_classifier(tmp_path / "c.json")
    assert saved.classify(["他们的足球", "我爱饺子"])["label"].tolist() == ["sport", "food"]
    assert old.classify(["他们的足球"])["known_words"].tolist() == [0]
    assert not old.segmenter_changed and not saved.segmenter_changed
    assert saved.model_copy(update={"segmenter": "ICU 60, rules 1"}).segmenter_changed


def test_readers_get_one_word_at_a_time_with_its_evidence(tmp_path):
    readers.write_study(tmp_path, items=[{"id": "2", "topic": "food"}])
    text = (tmp_path / "study.toml").read_text().replace('path = "corpus.csv"', 'path = "c.csv"\nlanguage = "zh"')
    (tmp_path / "study.toml").write_text(text)
    (tmp_path / "c.csv").write_text("\n".join(["text,label", *ROWS]), encoding="utf-8")
    study = load_study(tmp_path)
    task = runner_of(study).open_task(study, tmp_path)
    (stimulus,) = task.materials.stimuli
    assert stimulus.words == ("我们", "的", "饺子", "和", "面条。")
    assert [value > 5 for value in stimulus.evidence] == [False, False, True, False, True]
    assert not task.corpora()[0].problems
