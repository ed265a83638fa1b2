import csv

import pytest

from crowdtrial.study.teaching.task import coaching_prompt
from devtools.studies import write_study
from tests.support.site import DOCUMENTS_ONLY, FULL, open_site


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    conditions = {"full": FULL, "documents": DOCUMENTS_ONLY, "coached": FULL | {"coaching": True}}
    folders = [
        write_study(tmp_path_factory.mktemp(n), conditions=[c | {"participants": 99}]) for n, c in conditions.items()
    ]
    with open_site(folders[0]) as full, open_site(folders[1]) as documents, open_site(folders[2]) as coached:
        yield dict(zip(conditions, (full, documents, coached), strict=True))


REFUSED = [
    ("documents", "volunteer_word", {"word": "oven", "label": 0}, "not part of your task"),
    ("documents", "label_word", {"word": "oven", "label": 0}, "not part of your task"),
    ("documents", "unlabel_word", {"word": "oven", "label": 0}, "not part of your task"),
    ("full", "label_doc", {"position": 2, "label": 0}, "not shown"),
    ("full", "label_doc", {"position": -1, "label": 0}, "not understood"),
    ("full", "label_doc", {"position": 0, "label": 0, "round": 1}, "not been shown"),
    ("full", "label_doc", {"position": 0, "label": 4}, "no such topic"),
    ("full", "label_doc", {"position": 0}, "no such topic"),
    ("full", "label_word", {"word": "zymurgy", "label": 0}, "not shown"),
    ("full", "unlabel_word", {"word": "oven", "label": 0}, "not in that column"),
    ("full", "volunteer_word", {"word": "a" * 41, "label": 0}, "at most 40"),
    ("full", "volunteer_word", {"word": "two words", "label": 0}, "one word"),
    ("full", "volunteer_word", {"word": "nul\0", "label": 0}, "one word"),
    ("full", "volunteer_word", {"word": ["oven"], "label": 0}, "not understood"),
    ("full", "accuracy", {"value": 1}, "not part of your task"),
    ("full", "outage", {"value": 100}, "not part of your task"),
]


@pytest.mark.parametrize(("number", "case"), list(enumerate(REFUSED)))
def test_an_action_that_is_not_allowed_is_refused_alone(sites, number, case):
    condition, name, data, reason = case
    person = sites[condition].started(f"refused{number}")
    bad, good = person.action(name, **data), person.action("label_doc", position=0, label=0)
    reply = person.send(bad, good)
    assert reason in reply["refused"][bad["id"]] and reply["stored"] == [good["id"]]
    assert [entry.name for entry in person.log if entry.key.startswith("@") and entry.name != "watched"] == [
        "label_doc"
    ]


def test_a_submit_brings_one_new_round_however_many_tabs_send_it(sites):
    person = sites["full"].started("tabs")
    first = person.reply["shown"]
    person.send(person.action("label_doc", position=0, label=0), person.action("skip_doc", position=1))
    reply = person.send(person.action("submit"), person.action("submit"), rounds=1)
    assert len(reply["refused"]) == 1 and reply["shown"]["round"] == 1
    assert not set(reply["shown"]["documents"]) & set(first["documents"])
    assert "shown" not in person.send(rounds=2)


def test_labels_can_be_taken_back(sites):
    person = sites["full"].started("undo")
    for word in ("Oven", "zymurgy", "soil"):
        person.act("volunteer_word", word=word, label=0)
    person.act("unlabel_word", word="soil", label=0)
    person.act("label_doc", position=0, label=3)
    person.act("label_doc", position=1, label=3)
    state = person.act("unlabel_doc", position=0)["state"]
    assert [(word["word"], word["known"]) for word in state["words"]] == [("oven", True), ("zymurgy", False)]
    assert [document["label"] for document in state["documents"]] == [None, 3] and state["labelled"] == 1


def test_coaching_prompts_are_shown_and_logged_only_in_their_condition(sites):
    for name, expected in {"coached": [{"label": None}, {"label": 1}], "full": [None, None]}.items():
        person = sites[name].started("prompted")
        prompts = [person.act("submit")["shown"]["prompt"]]
        for word, label in [("oven", 0), ("pan", 0), ("train", 2), ("guitar", 3)]:
            person.act("volunteer_word", word=word, label=label, round=1)
        assert [*prompts, person.act("submit", round=1)["shown"]["prompt"]] == expected
        logged = [tuple(entry.data.values()) for entry in person.log if entry.name == "prompt"]
        assert logged == ([("first_word", ""), ("neglected_class", "gardening")] if name == "coached" else [])


@pytest.mark.parametrize(
    ("words", "volunteered", "expected"),
    [
        ({"a": 0, "b": 1}, 0, ("first_word", "")),
        ({"a": 0, "b": 1}, 1, None),
        ({"a": 4, "b": 2}, 0, ("neglected_class", "b")),
        ({"a": 9, "b": 5}, 3, None),
    ],
)
def test_when_coaching_prompts(words, volunteered, expected):
    assert coaching_prompt(words, volunteered) == expected


def test_the_browser_gets_no_document_id_gold_label_accuracy_or_e_mail_address(tmp_path):
    with (tmp_path / "texts.csv").open("w", newline="") as file:
        rows = [
            (f"path/gold{n % 2}/{n}", f"By jo.{n}@mail.example.org: {('tea', 'rum')[n % 2]}", f"gold{n % 2}")
            for n in range(12)
        ]
        csv.writer(file).writerows([("id", "text", "label"), *rows])
    corpus = {"path": "texts.csv", "classes": {"gold0": "Tea", "gold1": "Rum"}}
    with open_site(write_study(tmp_path, conditions=[FULL], corpus=corpus)) as site:
        person = site.started()
        seen = person.page.text
        for number in range(6):
            person.send(*(person.action("label_doc", round=number, position=n, label=n) for n in (0, 1)))
            seen += str(last := person.act("submit", round=number))
        assert last["shown"]["documents"] == []
        seen += person.finish().page.text
    assert "By [e-mail address]: tea" in seen
    assert not any(secret in seen for secret in ("gold", "path/", "accuracy", "@mail", "dualist"))
