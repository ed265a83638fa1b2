"""Suggestions, words alone, a budget of labels, macro-F1 and the cap on the pool, through the routes."""

import csv
import json

import numpy as np
import pytest
from sklearn.metrics import f1_score

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus import load
from crowdtrial.study.corpus.sizes import capped
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from devtools.studies import write_study
from tests.support.commands import printed
from tests.support.learning import study_of, topical_corpus, topical_words
from tests.support.site import DOCUMENTS_ONLY, FULL, open_site

WORDS_ALONE = FULL | {"name": "words", "documents": "none"}


def own_corpus(folder, rows, **changes):
    with (folder / "texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text", "label", "split"), *rows])
    return write_study(folder, corpus={"path": "texts.csv", "classes": {}}, **changes)


def test_a_suggestion_is_logged_in_every_condition_and_reaches_the_browser_only_where_it_is_shown(tmp_path):
    texts = {"food": "oven oven pan ann@secret.org", "sport": "goal goal match ann@secret.org"}
    rows = [(f"{c}{n}", text, c, "test" if n < 2 else "train") for c, text in texts.items() for n in range(8)]
    conditions = [FULL | {"name": "shown", "suggestions": "before", "learner": "supervised"}, FULL | {"name": "hidden"}]
    with open_site(own_corpus(tmp_path, rows, conditions=conditions)) as site:
        expected = []
        for person in (site.started("ann"), site.started("bob")):
            shown = person.trial.condition == "shown"
            assert person.reply["shown"].get("suggestions") == ([None, None] if shown else None)
            person.act("skip_doc", position=0)
            for word, label in [("oven", 0), ("goal", 1), ("secret", 1)]:
                person.act("volunteer_word", word=word, label=label)
            reply = person.act("submit")
            topics = [int(text.startswith("goal")) for text in reply["shown"]["documents"]]
            if shown:
                assert [each["label"] for each in reply["shown"]["suggestions"]] == topics
                assert [each["words"][0] for each in reply["shown"]["suggestions"]] == [
                    ["oven", "goal"][t] for t in topics
                ]
                assert "secret" not in json.dumps(reply["shown"]["suggestions"])
            else:
                assert "suggest" not in json.dumps(reply)
            person.act("label_doc", position=1, label=0, round=1)
            expected += [("", "false"), *[("", "")] * 3, (list(texts)[topics[1]], str(shown).lower())]
        actions = site.tables()["actions"]
    assert list(zip(actions.suggested, actions.suggestion_shown, strict=True)) == expected
    assert all(0.9 < float(each) <= 1 for each in actions.suggestion_confidence[actions.action == "label_doc"])


def test_a_study_without_the_switches_exports_no_column_of_theirs(tmp_path):
    with open_site(write_study(tmp_path)) as site:
        site.started().act("label_doc", position=0, label=0)
        tables = site.tables()
    assert list(tables["accuracy"]) == ["participant", "block", "seconds", "accuracy"]
    assert not tables["actions"].columns.str.startswith("suggest").any()


def test_words_alone_shows_no_document_and_other_words_while_the_start_is_cold(tmp_path):
    with open_site(write_study(tmp_path, conditions=[WORDS_ALONE])) as site:
        person = site.started()
        first = person.reply["shown"]
        assert first["documents"] == [] and person.act("label_doc", position=0, label=0)["refused"]
        second = person.act("submit")["shown"]
        assert second["words"][0] and not set(second["words"][0]) & set(first["words"][0])
        for label, word in enumerate(["oven", "soil", "train", "guitar"]):
            person.act("volunteer_word", word=word, label=label, round=1)
        assert person.finish().trial.score > 0.4


@pytest.mark.parametrize(
    ("switches", "problem"),
    [
        ({"documents": "none"}, "nothing to label"),
        (WORDS_ALONE | {"suggestions": "before"}, "about documents"),
        ({"learner_options": {"word_weight": 3}}, "no option 'word_weight'. It has idf_power"),
    ],
)
def test_switches_that_cannot_work_are_refused(tmp_path, switches, problem):
    with (
        pytest.raises(UserError, match=problem),
        open_site(write_study(tmp_path, conditions=[{"name": "a"} | switches])),
    ):
        pass


def test_the_label_that_spends_the_budget_ends_the_trial_and_is_the_last_that_counts(tmp_path):
    with open_site(write_study(tmp_path, conditions=[FULL], task={"label_budget": 3})) as site:
        person = site.started()
        person.act("label_doc", position=0, label=0)
        person.act("label_doc", position=0, label=1)
        person.act("skip_doc", position=1)
        person.act("volunteer_word", word="soil", label=0)
        assert not person.act("unlabel_word", word="soil", label=0)["ended"]
        late = [person.action("volunteer_word", word=word, label=0) for word in ("oven", "pan", "garlic")]
        reply = person.send(*(action | {"seconds": 999} for action in late))
        assert reply["ended"] and list(reply["refused"]) == [late[2]["id"]]
        assert (person.trial.status, bool(person.row.code)) == ("complete", True)
        assert site.tables()["accuracy"].seconds.iloc[-1] == pytest.approx(8.001)
    assert json.loads(printed("replay", tmp_path, "--out", tmp_path / "again", "--json"))["unchanged"] == 2


def test_macro_f1_is_scikit_learns():
    trainer = Trainer(study_of("dualist", macro_f1=True), topical_corpus([60, 20, 10]))
    for counts in [(1, 0, 1), (3, 0, 1), (2, 2, 2)]:
        model = trainer.train("dualist", Labels({}, topical_words(*counts)))
        expected = f1_score(trainer.gold, model.scores(trainer.test).argmax(axis=1), average="macro")
        assert trainer.score("dualist", model).macro_f1 == pytest.approx(expected, abs=1e-12)


def test_uneven_classes_get_a_macro_f1_and_init_tells_the_learner_their_sizes(tmp_path):
    corpus = topical_corpus([30, 10])
    rows = [(d.id, d.text, d.label, side) for side in ("pool", "test") for d in getattr(corpus, side)]
    with open_site(own_corpus(tmp_path, rows, conditions=[DOCUMENTS_ONLY])) as site:
        site.started().finish()
        assert "macro_f1" in site.tables()["accuracy"]
    printed("init", tmp_path / "new", "--corpus", tmp_path / "texts.csv", "--marketplace", "link")
    with open_site(tmp_path / "new") as site:
        site.started().finish()
        accuracy = site.tables()["accuracy"]
        assert list(site.workspace.study.task.class_shares.values()) == [30, 10]
    assert accuracy[["accuracy", "macro_f1"]].to_numpy() == pytest.approx(np.array([[3 / 4, 3 / 7]] * 2))


def test_the_cap_draws_a_sample_that_depends_on_the_seed_alone():
    corpus = topical_corpus([300, 100], length=4)
    sample = capped(corpus, 100, seed=1)
    assert (len(sample.pool), len(sample.test), sample.left_out) == (100, 100, {"over task.max_documents": 600})
    assert [document.id for document in sample.pool[:4]] == ["pool00011", "pool00012", "pool00015", "pool00019"]
    assert 15 <= sum(document.label == "c1" for document in sample.pool) <= 35
    assert capped(corpus, 100, seed=2).pool != sample.pool
    assert capped(corpus, 400, seed=1) is capped(corpus, None, seed=1) is corpus


def test_a_large_files_sample_is_read_once_and_again_after_any_change(tmp_path, monkeypatch):
    corpus, reads, read = topical_corpus([150, 150], length=4), [], load._read_corpus
    rows = [(d.id, d.text, d.label, side) for side in ("pool", "test") for d in getattr(corpus, side)]
    monkeypatch.setenv("CROWDTRIAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(load, "LARGE_BYTES", 1000)
    monkeypatch.setattr(load, "_read_corpus", lambda *given: reads.append(given) or read(*given))

    def sample(rows, most=100, seed=1):
        return load.load_capped(CorpusSettings(path="texts.csv"), own_corpus(tmp_path, rows), most, seed)

    first, again = sample(rows), sample(rows)
    assert first == again == capped(corpus, 100, 1) and again.left_out == {"over task.max_documents": 400}
    assert len(reads) == 1
    assert first not in (sample(rows, seed=2), sample(rows, most=101), sample(rows[100:]))
