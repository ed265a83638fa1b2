"""What every learner owes the trial server, the example plug-in included."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.teaching.learning.labels import Labels, current_labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from tests.support.learning import (
    NO_LABELS,
    accuracy_of,
    install_example,
    study_of,
    topical_corpus,
    topical_words,
    word,
)

CORPUS = topical_corpus([40, 40, 40])
TAUGHT = Labels({d.id: d.label for d in CORPUS.pool[:12]}, topical_words(3, 3, 3))

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=["supervised", "dualist", "balanced", "logistic"])
def study(request, tmp_path, monkeypatch):
    install_example(tmp_path, monkeypatch)
    return study_of(request.param, documents="margin" if request.param == "logistic" else "uncertain")


def ask(trainer, study, labels, avoid=(), seed=0):
    return trainer.next_queries(study.conditions[0], labels, avoid, np.random.default_rng(seed))


def test_it_starts_at_chance_with_random_documents_and_the_most_frequent_words(study):
    trainer = Trainer(study, CORPUS)
    first = ask(trainer, study, NO_LABELS)
    assert first.score.accuracy == 1 / 3
    assert first.documents != ask(trainer, study, NO_LABELS, seed=1).documents
    words = " ".join(d.text for d in CORPUS.pool).split()
    for column in first.words.values():
        assert [words.count(w) for w in column] == sorted(map(words.count, set(words)), reverse=True)[:30]


@pytest.mark.parametrize("n_classes", [2, 3, 10])
def test_it_learns_from_good_labels(study, n_classes):
    corpus = topical_corpus([30] * n_classes, length=60)
    labels = Labels({d.id: d.label for d in corpus.pool[: 8 * n_classes]}, topical_words(*[3] * n_classes))
    trainer = Trainer(study, corpus)
    assert ask(trainer, study, labels).score.accuracy == accuracy_of(trainer, study.conditions[0], labels) > 0.85


def test_nothing_labelled_or_avoided_is_asked_again(study):
    trainer, unlabelled = Trainer(study, CORPUS), [d.id for d in CORPUS.pool[12:]]
    queries = ask(trainer, study, TAUGHT, unlabelled[1:])
    assert queries.documents == (unlabelled[0],)
    assert not TAUGHT.words & {(w, name) for name, column in queries.words.items() for w in column}
    assert ask(trainer, study, Labels({d.id: d.label for d in CORPUS.pool}, frozenset())).documents == ()


def test_queries_depend_on_neither_test_documents_nor_gold_labels(study):
    pool = tuple(replace(d, label="c0") for d in CORPUS.pool)
    blind = replace(CORPUS, pool=pool, test=topical_corpus([5, 5, 5], seed=9).test)
    seen, unseen = (ask(Trainer(study, corpus), study, TAUGHT) for corpus in (CORPUS, blind))
    assert (seen.documents, seen.words) == (unseen.documents, unseen.words)


def test_a_test_documents_scores_do_not_depend_on_the_others(study):
    trainers = [Trainer(study, replace(CORPUS, test=CORPUS.test[:count])) for count in (1, 120)]
    alone, together = (t.train(study.conditions[0].learner, TAUGHT).scores(t.test) for t in trainers)
    np.testing.assert_allclose(alone, together[:1], atol=1e-12)


def test_a_word_that_the_corpus_lacks_changes_nothing(study):
    trainer = Trainer(study, CORPUS)
    assert trainer.knows(word(0))
    assert not trainer.knows("unheard")
    more = replace(TAUGHT, words=TAUGHT.words | {("unheard", "c1")})
    assert ask(trainer, study, more) == ask(trainer, study, TAUGHT)


def test_threads_that_share_a_new_trainer_get_the_same_rounds(study):
    lessons = [Labels(dict(list(TAUGHT.documents.items())[:count]), TAUGHT.words) for count in range(12)]
    alone, common = Trainer(study, CORPUS), Trainer(study, CORPUS)
    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(lambda labels: ask(common, study, labels), lessons))
    assert found == [ask(alone, study, labels) for labels in lessons]


@pytest.mark.parametrize("texts", [("moon", "orbit", "?"), ("moon",) * 3, ("moon " * 50_000, "moon sun", "sun")])
def test_degenerate_corpora_and_contradictory_labels_still_give_a_round(study, texts):
    documents = tuple(Document(str(n), text, "ab"[n % 2]) for n, text in enumerate(texts))
    trainer = Trainer(study, Corpus(("a", "b"), ("a", "b"), documents, documents))
    for words in ([("moon", "a")], [("moon", "a"), ("moon", "b")]):
        assert set(ask(trainer, study, Labels({"1": "b"}, frozenset(words))).documents) == {"0", "2"}


def test_labels_from_another_corpus_are_refused():
    with pytest.raises(UserError, match="'elsewhere', which is no class or training document"):
        Trainer(study_of("dualist"), CORPUS).lesson(Labels({"elsewhere": "c0"}, frozenset()))


def test_standing_labels_follow_changes_of_mind():
    actions = "label_doc 1 a, label_doc 1 b, label_doc 2 a, unlabel_doc 2 , skip_doc 3 , label_word x a, "
    actions += "volunteer_word x b, unlabel_word x a, label_word y a, label_word y b, unlabel_word y "
    labels = current_labels(tuple(action.split(" ")) for action in actions.split(", "))
    assert labels == Labels({"1": "b"}, frozenset({("x", "b")}))
