"""What `init` makes of one's own corpus works with no setting changed."""

import json
import shutil

import pandas as pd
import pytest

from crowdtrial.config.load import load_study, parse_study, read_study_file
from crowdtrial.config.upgrade import EARLY_DEFAULTS, upgrade
from crowdtrial.study.corpus.checks import foreign_stop_words
from crowdtrial.study.corpus.load import load_corpus
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from crowdtrial.study.teaching.task import TeachingTask
from tests.support.commands import command
from tests.support.corpora import archive, preset_study
from tests.support.needs import shared


def started(tmp_path, corpus, *flags):
    if isinstance(corpus, dict):
        pd.DataFrame(corpus).to_csv(tmp_path / "c.csv", index=False)
        corpus = tmp_path / "c.csv"
    result = command("init", tmp_path / "s", "--corpus", corpus, *flags)
    assert result.exit_code == 0, result.exception
    return load_study(tmp_path / "s")


def texts(count=40, words=5):
    labels = ["cat", "dog"] * (count // 2)
    return {"text": [f"{label} number{n} " + "word " * words for n, label in enumerate(labels)], "label": labels}


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("doccano-joined-labels.csv", {"with several labels": 6}),
        ("label-studio-ground-truth.json", {}),
        ("label-studio-min-two-annotators.json", {}),
        ("comment.arff", {}),
        ("tabs.arff", {}),
        ("prodigy-numbered-options.jsonl", {}),
        ("feather.arrow", {}),
    ],
)
def test_files_from_annotation_tools_give_their_two_classes(tmp_path, name, left_out):
    corpus = load_corpus(started(tmp_path, shared(f"data/inputs/corpora/{name}")).corpus, tmp_path / "s")
    documents = corpus.pool + corpus.test
    assert (corpus.classes, corpus.left_out) == (("food", "sport"), left_out)
    assert len(documents) == 60 - sum(left_out.values())
    sport = {"goal", "league", "score", "match", "team", "player"}
    assert all((each.text.split()[0] in sport) == (each.label == "sport") for each in documents)


def test_a_class_with_a_mark_in_its_name_stays_one(tmp_path):
    names = ["C", "C#", "FOOD#PRICE", "Law, order", "Law"]
    study = started(tmp_path, {"text": [f"text {n}" for n in range(20)], "label": names * 4})
    assert sorted(study.corpus.classes) == sorted(names)


def test_annotators_who_disagree_leave_a_text_out(tmp_path):
    table = pd.concat(pd.DataFrame(texts()).assign(id=range(40), annotator=who) for who in (1, 2))
    table.iloc[0, 1] = "dog"
    study = started(tmp_path, table.assign(annotation_id=range(80)).to_dict("list"))
    corpus = load_corpus(study.corpus, tmp_path / "s")
    assert (len(corpus.pool + corpus.test), corpus.left_out) == (39, {"with several labels": 1})


def test_twenty_labels_teach_the_default_learner_the_movie_reviews(tmp_path):
    study = started(tmp_path, archive("movies"))
    corpus = load_corpus(study.corpus, tmp_path / "s")
    trainer = Trainer(study, corpus)
    (learner,) = {condition.learner for condition in study.conditions}
    accuracies = []
    for start in range(5):
        labels = Labels({each.id: each.label for each in corpus.pool[start::75]}, frozenset())
        accuracies.append(trainer.score(learner, trainer.train(learner, labels, {})).accuracy)
    assert sum(accuracies) / 5 > 0.62


@pytest.mark.parametrize(
    ("name", "language", "word"),
    [
        ("german", "de", "köchin"),
        ("hindi", "hi", "खिचड़ी"),
        ("chinese", "zh", "厨房"),
        ("japanese", "ja", "台所"),
        ("thai", "th", "อร่อย"),
        ("english-social", None, "😍"),
    ],
)
def test_words_are_whole_and_another_languages_stop_words_are_refused(tmp_path, name, language, word):
    study = started(tmp_path, shared(f"data/corpora/shapes/words-{name}.csv"))
    task = TeachingTask(study, tmp_path / "s")
    assert any(word in task.tokeniser(each.text) for each in task.corpus.pool + task.corpus.test)
    problems = task.corpora()[0].problems
    assert [f'such as "{language}"' in problem for problem in problems] == ([True] if language else [])
    named = study.model_copy(update={"corpus": study.corpus.model_copy(update={"language": language})})
    assert not TeachingTask(named, tmp_path / "s").corpora()[0].problems


@pytest.mark.parametrize("preset", ["practice", "science", "movies"])
def test_english_is_taken_for_no_other_language(preset):
    study, corpus = preset_study(preset)
    settings = study.corpus.model_copy(update={"words": "unicode"})
    trainer = Trainer(study.model_copy(update={"corpus": settings}), corpus)
    assert not list(foreign_stop_words(settings, trainer.pool.vocabulary))


def test_an_early_study_keeps_its_words_learner_and_marketplace(tmp_path):
    started(tmp_path, texts())
    settings = read_study_file(tmp_path / "s")
    del settings["recruitment"]["marketplace"]

    def defaults(study):
        return study.corpus.word_language, study.conditions[0].learner, study.recruitment.marketplace

    assert defaults(parse_study(settings)) == ("en", "balanced", "prolific")
    assert defaults(parse_study(upgrade(settings, EARLY_DEFAULTS))) == (None, "supervised", "mturk")
    settings["corpus"]["language"] = "de"
    assert parse_study(upgrade(settings, EARLY_DEFAULTS)).corpus.word_language == "de"


def test_long_texts_are_paid_fairly_and_a_poor_reward_is_not_called_ok(tmp_path):
    study = started(tmp_path, texts(words=2000), "--from", "assisted", "--marketplace", "link")
    assert study.task.typical_minutes >= study.task.sample * 2000 / 300
    assert study.payment.reward_cents / study.expected_minutes * 60 >= 1200
    file = tmp_path / "s" / "study.toml"
    file.write_text(file.read_text().replace(f"reward_cents = {study.payment.reward_cents}", "reward_cents = 140"))
    findings = json.loads(command("check", tmp_path / "s", "--json").stdout)["findings"]
    assert [each["level"] for each in findings if each["topic"] == "pay"] == ["note"]


@pytest.mark.parametrize("column", ["rationale", "explanation"])
def test_annotators_reasons_are_not_shown_as_a_learners(tmp_path, column):
    study = started(tmp_path, texts() | {column: ["it is clearly a cat"] * 40}, "--from", "assisted")
    assert study.task.learner and not study.task.explanation_column
    assert not any(condition.show_explanation for condition in study.conditions)


@pytest.mark.parametrize(("preset", "is_told"), [("assisted", True), ("spans", False)])
def test_only_a_task_that_uses_gold_labels_is_told_that_it_has_none(tmp_path, preset, is_told):
    pd.DataFrame(texts()).drop(columns="label").to_csv(tmp_path / "c.csv", index=False)
    result = command("init", tmp_path / "s", "--corpus", tmp_path / "c.csv", "--from", preset)
    assert result.exit_code == 0
    assert ("No column is taken for gold labels" in result.stdout) == is_told


def test_an_explanation_is_not_proposed_as_text(tmp_path):
    given = texts()
    reasons = [f"this one is about a {label} " + "x" * n for n, label in enumerate(given["label"])]
    pd.DataFrame({"premise": given["text"], "Explanation_1": reasons, "gold": given["label"]}).to_csv(
        tmp_path / "c.csv", index=False
    )
    proposed = str(command("init", tmp_path / "s", "--corpus", tmp_path / "c.csv").exception).splitlines()[-1]
    assert proposed.endswith("--text-column premise --label-column gold")


@pytest.mark.parametrize("is_folder", [False, True])
def test_the_study_can_move_away_from_its_corpus(tmp_path, is_folder):
    source = tmp_path / "source"
    for number, (text, label) in enumerate(zip(*texts().values(), strict=True)):
        (source / label).mkdir(parents=True, exist_ok=True)
        (source / label / f"{number}.txt").write_text(text)
    pd.DataFrame(texts()).to_csv(source / "c.csv", index=False)
    study = started(tmp_path, source if is_folder else source / "c.csv")
    shutil.rmtree(source)
    corpus = load_corpus(study.corpus, (tmp_path / "s").rename(tmp_path / "moved"))
    assert len(corpus.pool + corpus.test) == 40
