import re

import pandas as pd
import pytest

from crowdtrial.study.export.masking import Masker
from crowdtrial.study.store.models import Participant
from devtools.studies import write_study
from tests.support.commands import command
from tests.support.site import FULL, open_site

IDS = {
    "p1": "1",
    "p2": "ann",
    "p3": "A1B2C3D4E5F6G7",
    "p4": "20231234",
    "p5": "worker",
    "p6": "jo+x@lab.example",
    "p7": "mail",
}


def test_no_exported_file_has_an_id_that_was_typed(tmp_path):
    worker = IDS["p3"]
    with open_site(write_study(tmp_path, conditions=[FULL], corpus={"words": "dualist"})) as site:
        person = site.started(worker)
        person.act("volunteer_word", word=f"id:{worker}", label=0)
        person.act("volunteer_word", word="oven", label=0)
        person.finish().press("survey", survey_comments=f"Pay me! I am{worker.title()}.")
        with site.workspace.store.write() as session:
            session.get_one(Participant, person.row.id).demographics = {"note": worker, "age": "31"}
        tables = site.tables()
    assert list(tables["actions"]["item"]) == ["id:[worker-id]", "oven"]
    row = tables["participants"].loc[0, ["survey_comments", "demographic_note", "demographic_age"]]
    assert list(row) == ["Pay me! I am[worker-id].", "[worker-id]", 31]
    assert not any(worker.lower() in path.read_text().lower() for path in (tmp_path / "tables").iterdir())


def test_typed_addresses_tokens_and_codes_are_masked_and_addresses_only_can_be_kept(tmp_path):
    with open_site(write_study(tmp_path, conditions=[FULL])) as site:
        person = site.started().finish()
        code = person.row.code
        secrets = f"http://lab.example{person.url}, code {code[:5]}-{code[5:].lower()}"
        typed = f"Write to jo@lab.example or 212-555-0142 about {secrets}"
        person.press("survey", survey_comments=typed)
        tables = site.tables()
    masked = "Write to [e-mail address] or [phone number] about http://lab.example/t/[withheld], code [withheld]"
    assert [*tables["participants"].survey_comments, *filter(None, tables["answers"].answer)] == [masked, masked]
    assert command("export", tmp_path, "--keep-emails").exit_code == 0
    kept = masked.replace("[e-mail address]", "jo@lab.example").replace("[phone number]", "212-555-0142")
    assert list(pd.read_csv(tmp_path / "tables/answers.csv").answer.dropna()) == [kept]


@pytest.mark.parametrize(
    ("who", "typed", "exported"),
    [
        ("p1", "1 of 10", "1 of 10"),
        ("p1", "Ann sent me", "Ann sent me"),
        ("p2", "Ann here: annoying, but I planned", "[worker-id] here: annoying, but I planned"),
        ("p1", "with a1b2c3d4e5f6g7 and JO+X@lab.example", "with [worker-id] and [e-mail address]"),
        ("p7", "My mail is mail@lab.example", "My [worker-id] is [e-mail address]"),
        ("p4", "no. 20231234, not 1202312345", "no. [worker-id], not 1202312345"),
        ("p5", "I know 20231234", "I know [worker-id]"),
    ],
)
def test_short_ids_mangle_nothing(who, typed, exported):
    table = pd.DataFrame({"participant": [who], "survey_comments": [typed], "survey_name": ["ann"], "task": ["ann"]})
    masked = Masker(IDS).masked(table, ["name"])
    assert list(masked.loc[0]) == [who, exported, "ann", "ann"]


def test_a_late_action_that_is_kept_as_it_was_sent_is_masked_too():
    table = pd.DataFrame({"participant": ["p3"], "data": ['{"word": "A1B2C3D4E5F6G7", "label": 1}']})
    assert Masker(IDS).masked(table, []).at[0, "data"] == '{"word": "[worker-id]", "label": 1}'


@pytest.mark.parametrize(
    "typed",
    [
        "Any questions? <(212) 555-0142>.",
        "<212-555-0142> 5 stars",
        "<1-212-555-0142>, or <212.555.0143>",
        "<+1 212 555 0142>",
        "(<+44 (0)20 7946 0958>)",
        "<+447700900123>",
        "<(+33) 6 39 98 12 34>",
        "<07700 900123> or <07700900124> or <(020) 7946 0958>",
        "<06.39.98.12.34>",
        "Call me on <212 555 0142>!",
        "My phone number is <2125550142>",
        "Tel. <612 345 678>",
        "我的电话是<13800138000>谢谢",
    ],
)
def test_a_phone_number_is_masked_unless_addresses_are_kept(typed):
    text = re.sub("[<>]", "", typed)
    assert Masker(IDS).masked_text(text) == re.sub("<.*?>", "[phone number]", typed)
    assert Masker(IDS, keep_emails=True).masked_text(text) == text


@pytest.mark.parametrize(
    "typed",
    [
        "1234567890",
        "about 1 500 000 000, or 1,500,000,000, or 1.500.000.000",
        "3.14159265358 and +0.1234567891 and 0.12345678912",
        "from 1990-2020, or 500-1000",
        "on 01.02.2023 14 people, on 05-12-2023 10:30, and on my phone 2024-01-15 10 times",
        "200 300 1000 and 1 2 3 4 5 6 7 8 9 10",
        "12+34567890123=34567890135",
        "ISBN 978-0-306-40615-7, 0306406152 or 0-306-40615-2",
        "192.168.100.200",
        "01011010011",
        "On my phone it took 1200000 ms",
        "I used my phone. The answer was 4294967296",
    ],
)
def test_other_numbers_stay(typed):
    assert Masker(IDS).masked_text(typed) == typed
