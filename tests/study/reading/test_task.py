import pytest

from crowdtrial.study.reading.runner import RUNNER
from crowdtrial.study.store.log import EntryKind
from devtools.readers import begin, send

DECIDED = {"yes": True, "onsets": [0, 1001, 2016], "response_ms": 2500}


def answer(task, trial, confidence=3, **decided):
    number = task.shown(trial)["round"]
    for name, data in (("start", {}), ("decide", DECIDED | decided), ("rate", {"confidence": confidence})):
        trial, refused = send(task, trial, name, {"round": number, **data})
        assert not refused
    return trial


def order(task, pseudonym):
    trial = begin(task, pseudonym)
    while not task.is_done(trial):
        trial = answer(task, trial)
    return [entry.data["item"] for entry in trial.of(EntryKind.ROUND)], trial


def test_everyone_reads_every_item_once_in_a_seeded_order_of_their_own(task):
    first, again, other = (order(task, pseudonym)[0] for pseudonym in ("p1", "p1", "p2"))
    assert first == again != other
    assert sorted(first) == sorted(other) == sorted(item.name for item in task.study.task.items)


def test_the_score_is_the_agreement_with_the_corpus_over_all_items(task):
    assert task.conclude(order(task, "p1")[1], 9)[-1].data["value"] == 0.5
    assert task.conclude(begin(task), 9)[-1].data["value"] == 0


def test_the_browser_gets_a_question_and_words_and_nothing_else_of_an_item(task):
    trial = begin(task)
    (stimulus,) = (s for s in task.materials.stimuli if s.item.name == trial.entries[0].data["item"])
    question = f"Is this document about {stimulus.item.topic}?"
    assert task.shown(trial) == {"round": 0, "question": question, "words": list(stimulus.words)}
    assert task.state(trial) == {"started": False, "yes": None, "progress": None}
    assert set(task.page("speed")) == {"items", "words_per_second", "question", "max_confidence", "condition"}


@pytest.mark.parametrize(
    ("earlier", "name", "data", "reason"),
    [
        (0, "decide", DECIDED, "Start the document"),
        (1, "rate", {"confidence": 2}, "Start the document"),
        (2, "decide", DECIDED, "answered already"),
        (3, "rate", {"confidence": 2}, "answered already"),
        (0, "start", {"round": 1}, "not been shown"),
        (0, "label_doc", {}, "not part of your task"),
        (1, "decide", DECIDED | {"onsets": [0, 900, 800]}, "do not fit"),
        (1, "decide", DECIDED | {"response_ms": 2000}, "do not fit"),
        (1, "decide", DECIDED | {"onsets": list(range(200))}, "do not fit"),
        (1, "decide", DECIDED | {"onsets": []}, "not understood"),
        (1, "decide", DECIDED | {"yes": "no"}, "not understood"),
        (2, "rate", {"confidence": 5}, "not understood"),
    ],
)
def test_an_action_out_of_turn_or_range_is_refused(task, earlier, name, data, reason):
    trial = begin(task)
    for step, sent in [("start", {}), ("decide", DECIDED), ("rate", {"confidence": 1})][:earlier]:
        trial, _ = send(task, trial, step, {"round": 0, **sent})
    after, refused = send(task, trial, name, {"round": 0, **data})
    assert reason in refused
    assert after == trial


def test_the_tables_give_each_decision_and_each_words_time_on_the_screen(task):
    trial = answer(task, begin(task), pauses=1, paused_ms=700)
    length = len(task.shown(trial)["words"])
    trial, _ = send(task, trial, "reload", {"round": 1})
    trial = answer(task, trial, 0, yes=False, onsets=list(range(0, 10 * length + 1, 10)), response_ms=9000)
    for name, data in (("start", {}), ("decide", DECIDED)):
        trial, _ = send(task, trial, name, {"round": 2, **data})
    tables = RUNNER.tables(task.study, [trial])
    columns = ["order", "decision", "words_read", "reached_end", "response_ms", "pauses", "paused_ms", "reloaded"]
    assert tables["decisions"][columns].to_numpy().tolist() == [
        [1, "yes", 3, False, 2500, 1, 700, False],
        [2, "no", length, True, 9000, 0, 0, True],
        [3, "yes", 3, False, 2500, 0, 0, False],
    ]
    assert tables["decisions"]["confidence"].fillna(-1).tolist() == [3, 0, -1]
    assert tables["display"]["duration_ms"].tolist() == [1001, 1015, 484, *[10] * length, 1001, 1015, 484]
