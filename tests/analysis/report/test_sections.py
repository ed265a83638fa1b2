"""What every kind's report has: the flow, the survey and the plan."""

import pandas as pd
import pytest
from matplotlib.figure import Figure as Canvas
from scipy.stats import fisher_exact

from crowdtrial.analysis import read_tables, tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.report.participants import participants
from crowdtrial.analysis.report.provenance import plan
from crowdtrial.analysis.report.registration import compare_with_registration
from crowdtrial.analysis.screening import screening_methods, verdict_columns
from crowdtrial.config.teaching import TeachingPlan
from tests.support.tables import CLASSES, made_up, report_of, table, write_folder

FROZEN = {"hash": "abc123", "at": "2026-01-05T09:00:00Z", "plan": TeachingPlan().model_dump(mode="json")}
REGISTERED = {"hash": "abc", "date": "2026-01-05", "people_before": 0, "plan": {}, "quotas": {}}


def named(section, name):
    return next(block.data for block in section.blocks if getattr(block, "name", "") == name)


def test_unequal_drop_out_is_tested_without_those_still_working():
    frames = made_up()
    frames["participants"].loc[8:14, "status"] = ["incomplete"] * 6 + ["active"]
    cohorts = cohorts_of([tables_from(frames, {"not_randomised": {"declined": 3}})])

    section, warnings = participants(cohorts, verdict_columns("teaching"))

    assert named(section, "dropout")["p"].tolist() == [pytest.approx(fisher_exact([[0, 8], [6, 1]]).pvalue)]
    assert "drop-out differs between conditions" in warnings[0]
    assert "19 people arrived, of whom 3 declined" in section.blocks[0].text


def test_answers_are_counted_summarised_or_listed():
    frames = made_up()
    frames["participants"] = frames["participants"].assign(
        survey_ml=["None"] * 10 + ["Some"] * 5 + [None],
        survey_comments=[f"Remark {at}" for at in range(16)],
        demographic_age=range(20, 36),
    )

    [section] = [each for each in report_of(tables_from(frames)).sections if each.title == "Participants"]

    tallies = named(section, "survey")[["answer", "n"]].to_numpy().tolist()
    assert tallies == [["None", 10], ["Some", 5], ["median 27.5, from 20 to 35", 16]]
    assert len(named(section, "comments")) == 16


def test_a_small_rehearsal_claims_no_real_marketplace_and_no_verdict_and_counts_no_comment():
    frames = made_up()
    people = frames["participants"].assign(survey_comments="Fine.")
    people.loc[people.groupby("condition").cumcount() >= 2, "status"] = "incomplete"
    comments = {"name": "comments", "type": "text", "question": "Anything else?", "required": False}
    survey = {"name": "end", "supplementary": True, "questions": [comments]}
    info = {"mode": "rehearsal", "marketplace": "mturk", "questionnaires": [survey]}

    report = report_of(tables_from(frames | {"participants": people}, info))

    sections = {section.title: section for section in report.sections}
    assert "through a local imitation of Amazon Mechanical Turk" in report.facts["methods"]
    assert "too few people were analysed" in str(sections["Do exclusions matter?"].blocks[0]).lower()
    assert named(sections["Participants"], "comments")["answer"].tolist() == ["Fine."] * 4


def test_a_plan_that_was_followed_has_no_deviation():
    section, warnings = plan(cohorts_of([tables_from(made_up(people=1), {"frozen": FROZEN})]))

    assert warnings == []
    assert section.blocks[0].text.endswith("with the hash abc123. This report follows it.")


def test_every_way_to_change_a_frozen_plan_shows_as_a_deviation(tmp_path):
    write_folder(tmp_path, made_up(people=1), {"frozen": FROZEN, "plan": {"primary_outcome": "mean_accuracy"}})

    section, warnings = plan(cohorts_of([read_tables(tmp_path, plan={"many_words": 9})], keep_all=True, seed=4))

    assert named(section, "deviations").drop(columns="task").to_numpy().tolist() == [
        ["primary_outcome", "final_accuracy", "mean_accuracy"],
        ["many_words", "not set", "9"],
        ["spam screening", "applied", "skipped"],
        ["seed", "1", "4"],
    ]
    assert "deviation from the frozen plan" in warnings[0]


def test_contrasts_are_printed_apart_and_the_order_of_their_weights_is_no_deviation():
    frozen = FROZEN | {"plan": {"contrasts": [["B", "a"], {"a": -1.0, "B": 1.0}]}}
    info = {"frozen": frozen, "plan": {"contrasts": [["B", "a"], {"B": 1, "a": -1}]}}

    section, warnings = plan(cohorts_of([tables_from(made_up(people=1), info)]))

    assert warnings == []
    assert named(section, "plan").set_index("setting")["value"]["contrasts"] == "[B, a], [B = 1, a = -1]"


def test_rules_that_keep_all_skips_are_not_listed_as_used():
    frames = made_up(people=1)
    frames["participants"]["failed_attention_checks"] = 1
    tables = tables_from(frames, {"plan": {"max_away_seconds": 5}})

    used, skipped = (named(plan(cohorts_of([tables], keep_all=each))[0], "plan")["setting"] for each in (False, True))

    assert {"checks.attention", "max_away_seconds"} <= set(used) - set(skipped)


@pytest.mark.parametrize("gold", [True, False])
def test_another_outcome_in_place_of_the_registered_default_is_a_difference(gold):
    frames = made_up(words=())
    actions = frames["actions"].assign(suggested="cats")
    registration = {"hash": "abc", "date": "2026-01-05", "people_before": 0, "plan": {}, "quotas": {}}
    given = {"participants": frames["participants"], "actions": actions if gold else actions.drop(columns="gold")}

    report = report_of(tables_from(given, {"name": "pets", "kind": "labelling", "registration": registration}))

    assert report.facts["as_registered"] == {"pets": gold}
    assert not any("chosen in advance" in each.footnote for each in report.tables)
    if not gold:
        assert table(report, "registration").iloc[0, 1:4].tolist() == ["primary outcome", "label_accuracy", "agreement"]


def test_a_switched_outcome_leads_the_findings_and_is_never_cut_from_the_list():
    edits = [{"setting": f"pages.text{at}", "before": "a", "after": "b", "people": 1} for at in range(12)]
    registration = REGISTERED | {"differences": edits}

    report = report_of(
        tables_from(made_up(), {"registration": registration, "plan": {"primary_outcome": "mean_accuracy"}})
    )

    switched = "this is not the registered test: primary_outcome was final_accuracy and is now mean_accuracy."
    assert report.findings[0].text == switched and switched in report.facts["results"]
    assert "registration in plan.primary_outcome, pages.text0" in report.warnings[0]
    assert report.warnings[0].endswith("and 7 more settings of the design.")


@pytest.mark.parametrize(("quota", "is_as_registered"), [(5, False), (7, True), (8, True), (9, False)])
def test_a_sample_may_pass_its_quota_only_by_those_who_were_at_work(quota, is_as_registered):
    registration = REGISTERED | {"quotas": {"passive": quota}}

    check = compare_with_registration(cohorts_of([tables_from(made_up(), {"registration": registration})]), {})

    assert check.as_registered == {"pets": is_as_registered}


@pytest.mark.parametrize("at", [1798697165.7283266, "2026-12-31T06:06:05Z"])
def test_a_freeze_has_a_date(at):
    section, _ = plan(cohorts_of([tables_from(made_up(people=1), {"frozen": FROZEN | {"at": at}})]))

    assert "frozen on 31 December 2026," in section.blocks[0].text


def test_the_methods_name_the_rules_that_had_evidence_and_the_researchers_decisions():
    frames = made_up(people=2, words=())
    frames["actions"]["seconds"] = None
    frames["overrides"] = pd.DataFrame({"participant": ["p001"], "excluded": [True], "reason": ["A colleague"]})

    methods = screening_methods(cohorts_of([tables_from(frames)]))

    assert "under guessing" in methods and "decided to exclude 1 person" in methods
    assert not any(words in methods for words in ("median", "outage", "reached the server", "words"))


def test_a_sentence_that_is_of_one_corpus_names_it():
    frames = made_up(people=2)
    frames["trials"] = frames["participants"].drop(columns="task").assign(block=1, corpus=["mail", "news"] * 2)
    corpora = [
        {"name": name, "classes": CLASSES, "pool": size, "test": 9, "credit": f"By {name}."}
        for name, size in (("mail", 70), ("news", 80))
    ]

    methods = report_of(tables_from(frames, {"corpora": corpora})).facts["methods"]

    assert "In pets, mail, queries came from a pool of 70" in methods and "Corpus of news: By news." in methods


def test_the_main_figure_has_a_dot_for_everyone_in_a_large_study():
    people = pd.DataFrame({"participant": range(450), "task": "t", "condition": ["a", "b"] * 225, "status": "complete"})
    report = report_of({"participants": people.assign(survey_score=range(450))})
    canvas = Canvas()

    report.figures[0].draw(canvas)

    dots = {y for line in canvas.axes[0].lines if line.get_linestyle() == "None" for y in line.get_ydata()}
    assert dots >= set(range(450))
