import hashlib
import json
import re
import time

import pytest

from crowdtrial.analysis import read_tables
from crowdtrial.analysis.report.model import Paragraph
from crowdtrial.config.errors import UserError
from crowdtrial.study.api import open_study
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.sharing.preregistration import register
from devtools.studies import write_study
from tests.support.commands import command, command_json
from tests.support.recruiting import edit_study
from tests.support.site import exported
from tests.support.tables import report_of, table

RATING = [{"name": "end", "questions": [{"name": "ease", "type": "slider", "question": "How easy?"}]}]


def registered(folder, out=None):
    with open_study(folder) as study:
        return study.register(out)


def report(world):
    exported(world.workspace, world.now)
    return report_of(read_tables(world.folder / "tables"))


def registered_in(world):
    world.wait(1)
    made = register(world.workspace, world.folder / "preregistration.md", world.now)
    world.wait(1)
    return made


def test_it_has_the_eight_headings_and_a_hash_that_anyone_can_check(tmp_path):
    plan = {
        "hypotheses": ["Words <b>help</b> *a lot*."],
        "max_away_seconds": 45,
        "contrasts": [["dualist", "active-doc"]],
    }
    said = command_json("register", write_study(tmp_path / "study", plan=plan), "--out", tmp_path / "plan.md")
    text = (tmp_path / "plan.md").read_text(encoding="utf-8")
    assert re.findall(r"^## \d\. (.*)", text, re.MULTILINE) == [
        *("Data collection", "Hypothesis", "Dependent variable", "Conditions", "Analyses"),
        *("Outliers and exclusions", "Sample size", "Other"),
    ]
    for words in (
        r"Words \<b\>help\</b\> \*a lot\*.",
        "Welch's t test, for dualist − active-doc",
        "away from the tab for more than 45 s",
        "Each person does one trial. Its time limit is 3 min.",
        "36 participants after exclusions: 12 in each condition",
    ):
        assert words in text
    assert hashlib.sha256(re.findall(r"```json\n(.*)```", text, re.DOTALL)[0].encode()).hexdigest() == said["hash"]


def test_the_hash_changes_with_the_design_and_plan_and_with_nothing_else(tmp_path):
    folder = write_study(tmp_path / "study", questionnaires=RATING)
    hashes = [registered(folder).hash]
    for key, value in {
        "pages.tutorial": "Read this.",
        "pages.consent": "Agree to this.",
        "pages.survey.1.question": "Anything else?",
        "questionnaires.0.questions.0.question": "How hard?",
        "conditions.0.instructions": "Be quick.",
        "corpus.test_fraction": 0.3,
        "payment.reward_cents": 120,
        "recruitment.per_condition": 13,
        "plan.alpha": 0.01,
        "plan.hypotheses": ["It helps."],
    }.items():
        edit_study(folder, key, value)
        made = registered(folder)
        assert made.hash not in hashes and made.changes, key
        hashes.append(made.hash)
    before = (folder / "preregistration.md").read_bytes()
    for key, value in {"payment.budget_cents": 9000, "recruitment.public_url": "https://x.org", "seed": 1}.items():
        edit_study(folder, key, value)
    assert registered(folder.rename(tmp_path / "moved")).hash == hashes[-1]
    assert (tmp_path / "moved/preregistration.md").read_bytes() == before


def test_it_replaces_only_its_own_file_and_then_records_nothing(tmp_path):
    folder = write_study(tmp_path)
    (folder / "notes.md").write_text("mine")
    for name in ("notes.md", "study.toml", "study.sqlite", "registrations.json", "."):
        assert isinstance(command("register", folder, "--out", folder / name).exception, UserError), name
    edit_study(folder, "plan.primary_outcome", "final_acuracy")
    with pytest.raises(UserError, match="Did you mean 'final_accuracy'"):
        registered(folder)
    assert (folder / "notes.md").read_text() == "mine" and not (folder / "registrations.json").exists()


def test_a_record_that_was_edited_is_refused(tmp_path):
    registered(write_study(tmp_path))
    records = json.loads((tmp_path / "registrations.json").read_text())
    records[0]["plan"]["alpha"] = 0.1
    (tmp_path / "registrations.json").write_text(json.dumps(records))
    with pytest.raises(UserError, match="was edited"):
        registered(tmp_path)


def test_a_study_that_kept_to_it_says_so_with_its_pay_and_dates(make_world):
    world = make_world(payment={"score_bonus_cents": 40}, plan={"min_labels": 0})
    made = registered_in(world)
    launch(world.market)
    cut_off = world.work(0, excluded=True)
    world.set(cut_off, override=None)
    world.set_trial(cut_off, outage_seconds=60)
    launch(world.market)
    for number in range(1, 5):
        world.set(world.work(number, seconds=240), override=None)
    assert (
        "No payment was on record at export; the reward alone comes to a median of 15.00 USD an hour"
        in (report(world).facts["methods"])
    )
    world.pay()
    after = report(world)
    assert after.facts["as_registered"] == {"small": True} and "as registered" in after.subtitle
    assert made.hash in " ".join(
        str(block) for section in after.sections for block in section.blocks if isinstance(block, Paragraph)
    )
    for words in (
        "5 participants through a local imitation of Amazon Mechanical Turk on 28 May 2026",
        "a median of 4 minutes, for a reward of 1.00 USD",
        "received 1.20 USD on average, and earned a median of 18.00 USD an hour",
        "we excluded 1 (server outage: 1)",
    ):
        assert words in after.facts["methods"]


def test_the_report_lists_what_differs_and_a_later_registration_hides_none_of_it(make_live_world):
    world = make_live_world("mturk", payment={"budget_cents": 5000})
    first = registered_in(world)
    launch(world.market)
    world.work(0)
    world.edit("pages.tutorial", "A new tutorial.")
    world.work(1)
    world.work(2)
    world.edit("plan.alpha", 0.1)
    assert "holds the study to the earlier one" in registered_in(world).warnings[0]
    made = report(world)
    rows = table(made, "registration").set_index("setting")
    assert list(rows.loc["pages.tutorial", ["registered", "run", "people"]]) == ["not set", "A new tutorial.", 2]
    assert list(rows.loc["plan.alpha", ["registered", "run"]]) == ["0.05", "0.1"]
    assert any(name.startswith("sample size") for name in rows.index)
    assert made.facts["as_registered"] == {"small": False} and "differs from the registration" in made.warnings[0]
    assert read_tables(world.folder / "tables").info.registration.hash == first.hash


def test_one_that_comes_after_the_data_is_no_preregistration(make_live_world):
    world = make_live_world("mturk", payment={"budget_cents": 5000})
    launch(world.market)
    world.work(0)
    assert "no preregistration" in register(world.workspace, world.folder / "late.md", time.time()).warnings[0]
    assert "Yes. 1 person had taken part" in (world.folder / "late.md").read_text(encoding="utf-8")
    assert "after 1 person had taken part, so it is no preregistration" in report(world).warnings[0]


@pytest.mark.parametrize(
    ("preset", "quota", "plan", "fewest"),
    [
        ("practice", 2, {}, 2),
        ("practice", 3, {}, None),
        ("crossover", 1, {}, None),  # Four sequences give four people who meet both conditions.
        ("crossover", 1, {"test": "t", "block": 1}, 1),
        ("pairs", 2, {}, None),  # Two raters are a fixed panel, and the items are the sample.
    ],
)
def test_check_and_register_say_when_the_quotas_are_too_small_for_the_test(tmp_path, preset, quota, plan, fewest):
    folder = write_study(tmp_path / "study", preset, recruitment={"per_condition": quota}, plan=plan)

    with open_study(folder) as study:
        said = [*study.register(None).warnings, *(finding.text for finding in study.check().findings)]

    counts = re.findall(r"the quotas give one group only (\d+)", " ".join(said))
    assert counts == ([str(fewest)] * 2 if fewest else [])
