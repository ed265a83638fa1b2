"""`[[pages.survey]]`, which is a short way to write a supplementary questionnaire."""

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study, parse_study
from crowdtrial.study.designs.design import new_design
from crowdtrial.study.designs.protocol import check_settings, freeze
from crowdtrial.study.simulation.browser import code_on
from tests.support.recruiting import edit_study, write_study
from tests.support.site import open_site

CHOICE = {"name": "device", "question": "What did you use?", "options": ["Phone", "N/A"]}
TEXT = {"name": "comments", "question": "Anything else?"}


def with_survey(folder, *questions):
    return load_study(write_study(folder, pages={"survey": list(questions)}))


def supplementary(*questions, **more):
    return {"name": "pages.survey", "supplementary": True, "questions": list(questions)} | more


def test_the_short_form_is_the_long_form(tmp_path):
    page = supplementary(CHOICE | {"type": "choice", "required": False}, TEXT | {"type": "text", "required": False})
    written_out = load_study(write_study(tmp_path / "long", pages={"survey": []}, questionnaires=[page]))
    assert with_survey(tmp_path / "short", CHOICE, TEXT) == written_out


def test_a_survey_is_not_frozen_adds_no_time_and_splits_no_export(tmp_path):
    without, with_two = with_survey(tmp_path / "none"), with_survey(tmp_path / "two", CHOICE, TEXT)
    check_settings(freeze(without, "corpus", 0), with_two)
    check_settings(freeze(with_two, "corpus", 0), without)
    assert with_two.expected_minutes == without.expected_minutes
    assert new_design(with_two, {}).pooling_key == new_design(without, {}).pooling_key


def test_a_survey_beyond_the_limits_of_other_pages_is_read_and_stored(tmp_path):
    texts = [TEXT | {"name": f"text_{number}"} for number in range(11)]
    many = CHOICE | {"name": "many", "options": [f"Option {number}" for number in range(301)]}
    study = with_survey(tmp_path, CHOICE | {"options": ["Yes", "", "Yes"]}, many, *texts)
    assert study.questionnaires[0].questions[0].options == ("Yes",)
    assert parse_study(study.model_dump(mode="json")) == study


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"pages": {"survey": [TEXT, {"name": "age"}]}}, r"pages.survey\[2\].question is missing"),
        ({"pages": {"survey": [TEXT, TEXT]}}, "named 'comments'"),
        ({"questionnaires": [supplementary(TEXT | {"type": "text"})]}, "comments needs required = false"),
        ({"questionnaires": [supplementary(TEXT | {"type": "text"}, when="before")]}, 'has when = "after"'),
    ],
)
def test_a_mistake_is_named_as_it_was_written(tmp_path, settings, problem):
    with pytest.raises(UserError, match=problem):
        load_study(write_study(tmp_path, **{"pages": {"survey": []}} | settings))


def test_answers_to_a_question_that_was_removed_are_exported_and_masked(tmp_path):
    folder = write_study(tmp_path, "link", pages={"survey": [TEXT]})
    with open_site(folder) as site:
        ann = site.join("A1B2C3D4").press("consent").press("start").finish()
        assert code_on(ann.press("survey", survey_comments="I am A1B2C3D4").page)
        assert ann.row.answers == {"pages.survey": {"given": {"comments": "I am A1B2C3D4"}}}  # It has no paid time.
        later = site.clock.now + 1
    edit_study(folder, "pages.survey", [CHOICE])
    with open_site(folder) as site:
        site.clock.now = later
        site.join("bob").press("consent").press("start").finish().press("survey", survey_device="1")
        tables = site.tables()
    assert list(tables["answers"]["answer"]) == ["I am [worker-id]", "N/A"]
    assert tables["participants"].loc[0, "survey_comments"] == "I am [worker-id]"
    assert tables["participants"].loc[1, "survey_device"] == "N/A"
