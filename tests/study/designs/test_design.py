"""What is taken from a stored design, and what from today's file."""

import json

from crowdtrial.config.load import load_study
from crowdtrial.study.designs.settings import WITHHELD, portable
from devtools.studies import write_study
from tests.support.commands import command_json
from tests.support.labelling import QUESTIONS, Labeller, write_labelling
from tests.support.recruiting import edit_study
from tests.support.site import FULL, open_site


def test_mending_the_wording_of_a_question_about_each_item_parts_no_tables(tmp_path):
    folder = write_labelling(tmp_path, questionnaires=QUESTIONS, recruitment={"marketplace": "link"})
    for worker, wording in (("ann", "How hard was it?"), ("bob", "How hard was this text?")):
        edit_study(folder, "questionnaires.0.questions.0.question", wording)
        with open_site(folder) as site:
            person = Labeller(site.started(worker))
            assert wording in person.wire
            person.finish()
    assert [each["participants"] for each in command_json("export", folder)["designs"]] == [2]


def test_an_export_has_todays_quotas_of_sequences(tmp_path):
    blocks = [{"condition": FULL["name"]}]
    sequences = [{"name": "own", "blocks": blocks, "participants": 2}, {"name": "usual", "blocks": blocks}]
    folder = write_study(tmp_path, conditions=[FULL], design={"sequences": sequences})
    with open_site(folder) as site:
        site.started().finish()
    edit_study(folder, "design.sequences.0.participants", 7)
    edit_study(folder, "recruitment.per_condition", 9)
    command_json("export", folder)
    exported = json.loads((folder / "tables/study.json").read_text())["sequences"]
    assert {each["name"]: each["participants"] for each in exported} == load_study(folder).quotas


def test_a_class_or_a_factor_is_never_taken_for_a_credential_or_a_path():
    named = {"corpus.classes": {"reset_password": "Reset", "lost_file": "Lost/stolen"}, "factors": {"token": "paid"}}
    settings = named | {"learner_options": {"api_key": "dummy", "model_file": "/home/me/model.bin"}}
    assert portable(settings) == named | {"learner_options": {"api_key": WITHHELD, "model_file": "model.bin"}}
