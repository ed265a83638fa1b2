"""The researcher edits the study file after people have taken part. People use the real routes, on a moved clock."""

import json
import time
from contextlib import contextmanager

import pandas as pd
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.simulation.browser import code_on, has_button, trial_data
from crowdtrial.study.simulation.virtual_clock import VirtualClock
from crowdtrial.study.teaching.learning.plugins import LEARNER_GROUP
from crowdtrial.study.workspace import open_workspace
from devtools.studies import write_study
from tests.support.commands import command, command_json
from tests.support.learning import install
from tests.support.recruiting import HOUR, edit_study
from tests.support.site import FULL, Visitor, open_site

TRAVEL = 2
FRAGILE = """
import os
from crowdtrial.study.teaching.learning.naive_bayes import supervised

def fragile(pool, lesson):
    if len(lesson.words) and not os.environ.get("LEARNER_MENDED"):
        raise RuntimeError("cannot learn from words")
    return supervised(pool, lesson)
"""


class Lab:
    """A link study. Its people came three hours ago, so the commands, on the real clock, come after them."""

    def __init__(self, folder, *launch, **changes):
        settings = {"conditions": [FULL], "pages": {"survey": []}, "payment": {"best_bonus_cents": 0}}
        settings |= {key: settings.get(key, {}) | v if isinstance(v, dict) else v for key, v in changes.items()}
        self.folder, self.clock = write_study(folder, **settings), VirtualClock(time.time() - 3 * HOUR)
        self.run("launch", *launch)

    def run(self, name, *words):
        return command_json(name, self.folder, *words)

    def edit(self, **changes):
        for key, value in changes.items():
            edit_study(self.folder, key.replace("__", "."), value)

    @contextmanager
    def serving(self):
        with open_site(self.folder, self.clock) as site:
            yield site

    def takes_part(self, worker):
        with self.serving() as site:
            return teach(site.started(worker)).finish().trial.score

    def paid(self):
        return {each["participant"]: each["paid_cents"] for each in self.run("pay", "--yes")["people"]}

    def sheet(self):
        return (self.folder / "payouts-rehearsal.csv").read_text()


def teach(person):
    person.act("label_doc", position=0, label=TRAVEL)
    return person


def again(site, person):
    """Their page, from a restarted server."""
    return Visitor(site, site.browser.request("GET", person.url))


def info(folder):
    return json.loads((folder / "study.json").read_text())


@pytest.fixture
def pilot(tmp_path):
    return lambda people=2, **changes: Lab(tmp_path / "study", "--pilot", people, **changes)


def test_after_a_class_is_deleted_everything_works(pilot, either_database):
    lab = pilot()
    with lab.serving() as site:
        ann = teach(site.started("ann")).finish()
    lab.edit(corpus__classes={"cooking": "Cooking", "gardening": "Gardening", "music": "Music"})
    with lab.serving() as site:
        assert code_on(again(site, ann).page) == code_on(ann.page)
    lab.takes_part("bob")

    assert lab.run("status")["pilots"] == 2
    assert lab.paid() == {"p0001": 100, "p0002": 100}
    assert lab.run("launch")["added"] == 12
    lab.run("export", "--pilot")
    latest = lab.folder / "pilot-tables"
    for tables, classes, who in [(latest / "design-1", 4, "p0001"), (latest, 3, "p0002")]:
        assert len(info(tables)["classes"]) == classes
        assert pd.read_csv(tables / "participants.csv")["participant"].tolist() == [who]
        assert command_json("screen", tables, "--out", tables.parent / "verdicts.csv")["finished"] == 1


def test_after_a_reading_item_is_changed_everything_works(tmp_path):
    items = [{"id": f"d{number}", "topic": "fruit"} for number in range(3)]
    folder = tmp_path / "study"
    folder.mkdir()
    rows = [(f"d{n}", "apple pear plum" if n % 2 else "oak elm ash", "fruit" if n % 2 else "tree") for n in range(20)]
    pd.DataFrame(rows, columns=["id", "text", "label"]).to_csv(folder / "texts.csv", index=False)
    reading = {"task": {"items": items[:1]}, "corpus": {"path": "texts.csv", "classes": {}}}
    lab = Lab(folder, "--pilot", 2, preset="reading", conditions=[{"name": "a"}], **reading)
    with lab.serving() as site:
        ann = site.started("ann")
        ann.act("start"), ann.act("decide", yes=False, onsets=[0], response_ms=500), ann.act("rate", confidence=2)
    lab.edit(task__items=items[1:])
    with lab.serving() as site:
        assert code_on(again(site, ann).page)

    assert lab.run("status")["pilots"] == 1 and lab.paid()["p0001"] > 0 and lab.run("launch")["added"]
    lab.run("export", "--pilot")
    for stem in ("items", "decisions"):
        assert pd.read_csv(folder / f"pilot-tables/{stem}.csv")["item"].tolist() == ["d0:fruit"]


def test_a_reading_document_that_is_edited_later_is_never_joined_to_the_old_answers(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    rows = [(f"d{n}", "apple pear plum" if n % 2 else "oak elm ash", "fruit" if n % 2 else "tree") for n in range(20)]
    texts = pd.DataFrame(rows, columns=["id", "text", "label"])
    reading = {"task": {"items": [{"id": "d0", "topic": "fruit"}]}, "corpus": {"path": "texts.csv", "classes": {}}}
    texts.to_csv(folder / "texts.csv", index=False)
    lab = Lab(folder, preset="reading", conditions=[{"name": "a"}], **reading)
    for name, edited in (("ann", "plum pear apple"), ("bob", "ash")):
        with lab.serving() as site:
            who = site.started(name)
            who.act("start"), who.act("decide", yes=False, onsets=[0], response_ms=500), who.act("rate", confidence=2)
        texts.loc[0, "text"] = edited
        texts.to_csv(folder / "texts.csv", index=False)

    lab.run("export")

    for tables, reader, words in (("tables/design-1", "p0001", "oak elm ash"), ("tables", "p0002", "plum pear apple")):
        assert pd.read_csv(folder / tables / "decisions.csv")["participant"].tolist() == [reader]
        assert pd.read_csv(folder / tables / "words.csv")["word"].tolist() == words.split()


def test_an_export_has_the_design_that_was_run_and_todays_plan(pilot):
    lab = pilot()
    lab.takes_part("ann")
    lab.edit(task__minutes=9, conditions__0__learner="balanced", conditions__0__name="new", plan__alpha=0.01)
    lab.run("export", "--pilot")
    said = info(lab.folder / "pilot-tables")
    assert (said["duration"], said["task"]["minutes"], said["plan"]["alpha"]) == (180, 3, 0.01)
    assert [(each["name"], each["learner"]) for each in said["conditions"]] == [("full", "dualist")]


def test_a_frozen_live_study_exports_as_it_was_run(make_live_world):
    world = make_live_world("link")
    command_json("launch", world.folder, "--live", "--yes")
    world.finish(world.follow_link("ann"))
    command_json("export", world.folder, "--live")
    before = info(world.folder / "tables")
    world.edit("task.minutes", 9)
    world.edit("conditions.1.documents", "uncertain")
    command_json("export", world.folder, "--live")
    assert info(world.folder / "tables") == before


def test_a_change_of_page_text_parts_a_pilot_but_not_the_main_study(pilot):
    lab = pilot()
    for name in ("ann", "bob", "cy", "di"):
        if name == "cy":
            lab.run("launch")
        lab.edit(pages__tutorial=f"Written just before {name} came.")
        lab.takes_part(name)
    assert [each["participants"] for each in lab.run("export", "--pilot")["designs"]] == [1, 1]
    assert [each["participants"] for each in lab.run("export")["designs"]] == [2]


def test_the_folder_of_a_design_with_nobody_left_goes(pilot):
    lab = pilot()
    lab.takes_part("ann"), lab.edit(task__minutes=2), lab.takes_part("bob")
    lab.run("export", "--pilot")
    command("forget", lab.folder, "ann", "--unpaid", "--yes")
    assert lab.run("export", "--pilot")["participants"] == 1
    assert not (lab.folder / "pilot-tables/design-1").exists()


def test_lowering_a_bonus_or_the_compensation_changes_no_promise(pilot):
    lab = pilot(3, payment={"score_bonus_cents": 100})
    score = lab.takes_part("ann")
    with lab.serving() as site:
        site.started("bob").press("withdraw")
    lab.edit(payment__score_bonus_cents=10, payment__compensation_cents=0)
    later = lab.takes_part("cy")
    assert lab.paid() == {"p0001": 100 + round(100 * score), "p0002": 25, "p0003": 100 + round(10 * later)}


@pytest.mark.parametrize(
    "edit",
    [
        {"payment__score_bonus_cents": 100},
        {"payment__min_hourly_cents": 9000},
        {"task__minutes": 1},
        {"task__minutes": 30},
        {"recruitment__link__currency": "JPY"},
    ],
)
def test_past_pay_stands(pilot, edit):
    lab = pilot()
    lab.takes_part("ann")
    with lab.serving() as site:
        bob = site.started("bob")
        site.clock.sleep(150)
        bob.press("withdraw")
    assert lab.paid() == {"p0001": 100, "p0002": 50}
    before = lab.sheet()
    lab.edit(**edit)
    with lab.serving():
        result = lab.run("pay", "--yes")
    assert (result["plan"], result["waiting"], result["currency"], lab.sheet()) == ([], 0, "USD", before)
    assert lab.run("status")["currency"] == "USD"


def test_one_cap_does_not_cover_two_currencies(pilot):
    lab = pilot()
    lab.edit(recruitment__link__currency="JPY")
    assert "launched in USD" in str(command("launch", lab.folder).exception)


def test_the_page_promises_what_will_be_paid(pilot):
    lab = pilot()
    lab.edit(payment__reward_cents=300)
    with lab.serving() as site:
        ann = site.join("ann")
        for page in (ann.page, site.browser.request("GET", "/")):
            assert "$1.00" in page.text and "$3.00" not in page.text
        teach(ann.press("consent").press("start")).finish()
    link = lab.run("launch", "--pilot", 2)["links"][-1]
    with lab.serving() as site:
        bob = site.join(id="bob", batch=link.rpartition("=")[2])
        assert "$3.00" in bob.page.text
        teach(bob.press("consent").press("start")).finish()
    assert lab.paid() == {"p0001": 100, "p0002": 300}


def test_someone_carries_on_under_their_own_design_after_a_restart(pilot):
    lab = pilot(3, pages={"debrief": "The old goodbye."})
    with lab.serving() as site:
        reading, learning = site.join("reading"), site.join("learning").press("consent")
    lab.edit(task__minutes=1, task__documents_per_round=5, pages__debrief="The new goodbye.")
    with lab.serving() as site:
        for person in (again(site, reading).press("consent"), again(site, learning)):
            data = trial_data(person.press("start").page)
            assert (data["duration"], len(data["reply"]["shown"]["documents"])) == (180, 2)
            assert "The old goodbye." in person.finish().page.text
        assert trial_data(site.started("new").page)["duration"] == 60


def test_nobody_is_held_to_a_consent_page_that_they_did_not_see(pilot):
    lab = pilot()
    with lab.serving() as site:
        ann, bob = site.join("ann"), site.join("bob")
        seen = ann.row.design
    lab.edit(pages__consent="Other terms.", conditions__0__name="renamed")
    with lab.serving() as site:
        ann, bob = site.join("ann").press("consent", design=seen), again(site, bob).press("consent")
        for person in (ann, bob):
            assert has_button(person.page, "consent") and "Other terms." in person.page.text
            assert person.press("consent", design=person.row.design).row.sequence == "renamed"


def test_a_server_refuses_another_corpus_while_someone_has_time_left_but_not_for_a_preview(pilot):
    lab = pilot()
    with lab.serving() as site:
        ann = teach(site.started("ann"))
        admission = Admission(site.workspace)
        admission.consent(admission.preview("full", site.clock.now), site.clock.now)
    lab.edit(corpus__test_fraction=0.5)
    with pytest.raises(UserError, match="p0001 for up to 4 min"), lab.serving():
        pass
    lab.clock.sleep(300)
    with lab.serving() as site:
        assert code_on(again(site, ann).page)
    assert lab.paid() == {"p0001": 25} and lab.run("status")["unscored"] == {}


def test_a_learner_that_raises_holds_up_only_the_bonuses_that_need_its_score(tmp_path, monkeypatch):
    install(tmp_path / "site", monkeypatch, "fragile", {LEARNER_GROUP: {"fragile": "fragile_learner:fragile"}})
    (tmp_path / "site/fragile_learner.py").write_text(FRAGILE)
    payment = {"score_bonus_cents": 100, "best_bonus_cents": 200}
    lab = Lab(
        tmp_path / "study", conditions=[FULL | {"learner": "fragile"}], payment=payment, corpus={"words": "dualist"}
    )
    score = lab.takes_part("ann")
    with lab.serving() as site:
        gone, stayed = site.started("gone"), site.started("stayed")
        for person in (gone, stayed):
            person.act("volunteer_word", word="guitar", label=3)
        assert code_on(stayed.finish().page)

    command("override", lab.folder, "p0003", "--keep", "--reason", "One word is enough here")
    assert lab.run("launch")["missing"]
    command("stop", lab.folder)
    assert lab.paid() == {"p0001": 100 + round(100 * score), "p0002": 25, "p0003": 100}
    assert lab.run("status")["unscored"] == dict.fromkeys(
        ["p0002", "p0003"], "Scoring raised RuntimeError: cannot learn from words"
    )
    assert "No score yet for p0002, p0003. Scoring raised RuntimeError" in command("status", lab.folder).stdout
    assert lab.run("export")["designs"][0]["unscored"] == ["p0003"]

    monkeypatch.setenv("LEARNER_MENDED", "1")
    paid = lab.paid()
    with lab.serving() as site:
        late = again(site, stayed).trial.score
    assert late > score and paid == {"p0001": 100 + round(100 * score), "p0002": 25, "p0003": 300 + round(100 * late)}


def test_the_commands_work_without_the_corpus(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    rows = [(f"{topic} {n}", topic) for n in range(8) for topic in ("aa", "bb", "cc")]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(folder / "texts.csv", index=False)
    lab = Lab(folder, corpus={"path": "texts.csv", "classes": {}})
    lab.takes_part("ann")
    with lab.serving() as site:
        teach(site.started("gone"))
    (folder / "texts.csv").unlink()

    assert command("stop", folder).exit_code == 0 and lab.paid() == {"p0001": 100, "p0002": 25}
    assert "no corpus at" in lab.run("status")["unscored"]["p0002"]
    assert lab.run("export")["participants"] == 2 and info(folder / "tables")["classes"] == ["aa", "bb", "cc"]


def test_a_design_is_not_changed_by_what_participants_cannot_see(tmp_path):
    def design():
        with open_workspace(tmp_path, Mode.REHEARSAL) as workspace:
            return workspace.design.hash

    write_study(tmp_path)
    first = design()
    unseen = {"name": "x", "payment.budget_cents": 9, "plan.alpha": 0.2, "recruitment.per_condition": 3}
    for key, value in (unseen | {"conditions.0.participants": 4, "task.mask_emails": True}).items():
        edit_study(tmp_path, key, value)
    assert design() == first
    edit_study(tmp_path, "pages.debrief", "Bye.")
    assert design() != first
