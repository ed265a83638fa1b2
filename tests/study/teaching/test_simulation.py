import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.teaching.simulated_knowledge import Knowledge
from crowdtrial.study.teaching.simulation import SimulatedTeacher, Spam
from tests.support.corpora import preset_study
from tests.support.needs import shared
from tests.support.teachers import classroom


@pytest.fixture(scope="module")
def corpus():
    return preset_study("practice")[1]


@pytest.fixture(scope="module")
def knowledge(corpus):
    return Knowledge(corpus)


def teachers(knowledge, count, *, spammer=False, volunteering=True):
    for seed in range(count):
        yield SimulatedTeacher(knowledge, np.random.default_rng(seed), spammer=spammer, volunteering=volunteering)


def volunteered(teacher, rounds=10, prompt=None):
    return [move for _ in range(rounds) for move in teacher.round([], {}, prompt)]


def accuracy(teacher, documents, display=str):
    moves = teacher.round([display(document.text) for document in documents], {}, None)
    labels = {move.document: move.label for move in moves if move.action == "label_doc"}
    return np.mean([documents[position].label == label for position, label in labels.items()])


def test_the_seed_and_the_pool_alone_decide_the_moves(corpus, knowledge):
    texts, words = [document.text for document in corpus.pool[:4]], {"music": ["band", "oven", "song"]}
    first, second = (
        [teacher.round(texts, words, "travel") for teacher in teachers(known, 20)]
        for known in (knowledge, Knowledge(replace(corpus, test=None)))
    )
    assert first == second
    assert first[0] != first[1]


def test_masked_documents_are_recognised_where_their_words_say_nothing():
    pool = tuple(Document(str(n), f"{n} from someone@example.org", "ab"[n % 2]) for n in range(200))

    def mask(text):
        return text.replace("someone@example.org", "[address]")

    knowledge = Knowledge(Corpus(("a", "b"), ("A", "B"), pool, ()), display=mask)
    assert np.mean([accuracy(teacher, pool, mask) for teacher in teachers(knowledge, 5)]) > 0.8


def test_people_differ_in_error_rate(corpus, knowledge):
    people = list(teachers(knowledge, 30))
    errors = [1 - accuracy(teacher, corpus.pool) for teacher in people]
    assert np.corrcoef(errors, [teacher.habits.error_rate for teacher in people])[0, 1] > 0.85
    assert min(errors) < 0.05 < 0.15 < max(errors) < 0.4


def test_volunteering_is_heavy_tailed_and_uneven(knowledge):
    words = [volunteered(teacher) for teacher in teachers(knowledge, 200)]
    counts = np.sort([len(moves) for moves in words])
    assert 0.25 < np.mean(counts == 0) < 0.5
    assert counts[-20:].sum() > 0.4 * counts.sum()
    largest = [max(Counter(move.label for move in moves).values()) / len(moves) for moves in words if len(moves) > 20]
    assert min(largest) < 0.35 < 0.6 < max(largest)


@pytest.mark.parametrize("spammer", [False, True])
def test_nobody_types_without_a_box(knowledge, spammer):
    assert not any(volunteered(t, prompt="music") for t in teachers(knowledge, 30, spammer=spammer, volunteering=False))


def test_prompts_move_people_who_would_not_volunteer(knowledge):
    silent = [teacher for teacher in teachers(knowledge, 60) if not teacher.habits.appetite]
    assert not any(map(volunteered, silent))
    assert {move.label for teacher in silent for move in volunteered(teacher, 2, "travel")} == {"travel"}
    assert len({move.label for teacher in silent for move in volunteered(teacher, 2, "")}) > 1


def test_clicks_go_to_words_that_fit(knowledge):
    column = {"music": ["oven", "guitar", "unheard"]}
    moves = [
        move for teacher in teachers(knowledge, 100, volunteering=False) for move in teacher.round([], column, None)
    ]
    clicks = Counter(move.word for move in moves)
    assert clicks["guitar"] > 60 > 5 > clicks["oven"] + clicks["unheard"]


def test_every_kind_of_spammer_labels_at_chance(corpus, knowledge):
    spammers = list(teachers(knowledge, 20, spammer=True))
    assert {teacher.habits.spam for teacher in spammers} == set(Spam)
    assert max(accuracy(teacher, corpus.pool) for teacher in spammers) < 0.4


def test_moves_are_ones_that_the_page_allows(corpus, knowledge):
    texts = [document.text for document in corpus.pool[:2]]
    words = {name: ["unheard", "unseen", *knowledge.recallable(name)[:20]] for name in corpus.classes}
    actions = set()
    for teacher in [*teachers(knowledge, 60), *teachers(knowledge, 20, spammer=True)]:
        standing = set()
        for move in (move for _ in range(8) for move in teacher.round(texts, words, "")):
            actions.add(move.action)
            assert move.pause > 0
            assert (move.label in corpus.classes) == (move.action != "skip_doc")
            assert move.document in (0, 1) if move.action.endswith("doc") else move.word.isalpha()
            assert move.action != "label_word" or move.word in words[move.label]
            if move.word:
                assert ((move.word, move.label) in standing) == (move.action == "unlabel_word")
                standing ^= {(move.word, move.label)}
    assert actions == {"label_doc", "unlabel_doc", "skip_doc", "label_word", "unlabel_word", "volunteer_word"}


def test_volunteers_on_movies_agree_with_the_opinion_lexicon():
    with zipfile.ZipFile(shared("data/corpora/opinion_lexicon.zip")) as archive:
        lexicon = {
            label: set(archive.read(f"opinion_lexicon/{name}-words.txt").decode("latin-1").splitlines())
            for label, name in (("neg", "negative"), ("pos", "positive"))
        }
    moves = [move for teacher in teachers(classroom("movies").knowledge, 100) for move in volunteered(teacher)]
    listed = [move for move in moves if move.word in lexicon["neg"] or move.word in lexicon["pos"]]
    assert len(listed) > 0.5 * len(moves) > 250
    assert np.mean([move.word in lexicon[move.label] for move in listed]) > 0.9
