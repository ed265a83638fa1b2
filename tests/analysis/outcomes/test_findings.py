"""What the report says of the confirmatory test."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from crowdtrial.analysis import sample_sizes_from_pilot, tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.outcomes.cautions import unused
from crowdtrial.analysis.outcomes.findings import findings
from crowdtrial.config.errors import UserError
from tests.support.outcomes import between, in_blocks, results_of
from tests.support.tables import made_up, notes, report_of, table

CROSSOVER = {"a > b": [[1, 3], [2, 5], [3, 4], [2, 4]], "b > a": [[4, 3], [5, 2], [3, 3], [4, 1]]}


def said(frames, info=None, **plan):
    return " ".join(finding.in_full for finding in findings(results_of(frames, info, **plan)))


def test_a_result_that_is_not_significant_gets_its_interval_and_is_not_called_no_difference():
    text = said(between(a=[1, 2, 3], b=[2, 3, 4]))

    assert "a difference is neither shown nor ruled out for b − a (+1.00, 95% CI [−1.27, 3.27], p = 0.288)" in text


@pytest.mark.parametrize(("margin", "verdict"), [(3, "lies within ±3"), (2, "was not shown to lie within ±2")])
def test_equivalence_needs_the_inner_interval_within_the_margin(margin, verdict):
    text = said(between(a=[1, 2, 3], b=[2, 3, 4]), test="equivalence", equivalence_margin=margin)

    assert f"b − a {verdict} (+1.00, 90% CI [−0.74, 2.74]" in text


def test_an_outlier_that_parts_the_t_test_from_the_rank_test_is_explained():
    frames = between(a=[1, 2, 3, 4, 5, 6, 2, 3, 400], b=[7, 8, 9, 7, 8, 9, 10, 11, 12])

    by_t, by_rank = said(frames), said(frames, test="rank")

    assert "the tests disagree: for b − a, the Mann-Whitney test gives p = 0.006" in by_t
    assert "a has a median of 3.0 and an SD of 132.3" in by_t
    assert "b ranks higher than a" in by_rank and "Welch's t test gives p = 0.410" in by_rank


def test_the_papers_ks_test_is_named_when_only_it_finds_a_difference():
    frames = made_up({"spread": 0.6, "piled": 0.6}, people=20)
    finals = np.concatenate([np.linspace(0.3, 0.7, 20), np.full(20, 0.5)])
    frames["accuracy"] = frames["participants"][["participant"]].assign(seconds=60, accuracy=finals)

    text = said(frames)

    assert "neither shown nor ruled out" in text and "the Kolmogorov-Smirnov test gives p < 0.001" in text
    assert "piled has 20 of 20 at exactly 0.500" in text


def test_one_order_for_everyone_is_warned_of_and_four_people_are_too_few_for_ranks():
    report = report_of(in_blocks({"a > b": [[1, 2], [2, 4], [3, 4], [1, 3]]}))

    assert table(report, "outcomes")["adjusted_p"].isna().all()
    assert any("condition cannot be told apart from order" in text for text in report.warnings)
    assert "the rank test cannot reach that level" in " ".join(map(str, report.findings))


def test_a_folder_of_ratings_alone_gets_a_paired_report():
    report = report_of(in_blocks(CROSSOVER))

    assert "By the paired t test, b is higher than a (+1.88" in report.facts["results"]
    assert "teaching" not in report.subtitle and "classifier" not in report.facts["methods"]
    assert table(report, "codebook").query("meaning == ''").empty
    canvas = Figure()
    next(figure for figure in report.figures if figure.name == "primary_outcome").draw(canvas)
    lines = [line[:, 1].tolist() for line in canvas.axes[0].collections[0].get_segments()]
    assert lines == CROSSOVER["a > b"] + [pair[::-1] for pair in CROSSOVER["b > a"]]


def test_one_person_with_both_values_is_too_few():
    report = report_of(in_blocks({"a > b": [[1], [2], [3, 4]], "b > a": [[4], [5]]}))

    assert "need three people with both values" in notes(report)


@pytest.mark.parametrize(
    ("sequences", "design", "by", "block", "test"),
    [
        (["a > b", "b > a"], "within", "condition", None, "t"),
        (["a > b", "b > c", "c > a"], "within", "condition", None, "t"),
        (["a > b > a > b", "b > a > b > a"], "within", "condition", None, "t"),
        (["a > a", "b > b"], "between", "condition", None, "t"),
        (["a > b", "b > a", "c > d", "d > c"], "sequences", "condition", None, "t"),
        (["a > b", "c > d"], "sequences", "sequence", 2, "t"),
        (["a > b", "a > c"], "sequences", "sequence", 2, "adjusted"),
        (["a > a > a", "a > b > a"], "sequences", "sequence", 3, "adjusted"),
    ],
)
def test_the_design_decides_the_default_test(sequences, design, by, block, test):
    results = results_of(in_blocks({name: [[1, 2, 3, 4]] for name in sequences}))

    planned = results.planned
    assert (results.design.kind, planned.by, planned.block, planned.test) == (design, by, block, test)


def test_a_question_asked_once_is_tested_on_the_factor_between_people():
    rows = {f"{pay}-x > {pay}-y": [[0, 0]] * 3 for pay in ("flat", "bonus")}
    frames = in_blocks(rows)
    frames["answers"] = frames["participants"][["participant"]].assign(question="fair", answer=[1, 2, 3, 2, 3, 4])
    cells = [{"name": f"{p}-{q}", "factors": {"pay": p, "tool": q}} for p in ("flat", "bonus") for q in "xy"]

    test = results_of(frames, {"conditions": cells}, effect="pay").confirmatory

    assert test[["f", "error_df", "n"]].iloc[0].tolist() == pytest.approx([1.5, 4, 6])


def test_macro_f1_stands_beside_accuracy():
    frames = made_up(people=3)
    frames["accuracy"]["macro_f1"] = np.where(frames["accuracy"]["participant"] <= "p003", 0.3, 0.4)

    report = report_of(frames)

    assert "final macro-F1 averaged 0.300 in passive and 0.400 in dualist" in str(report.findings[0])
    assert table(report, "summary")["macro_f1"].tolist() == pytest.approx([0.3, 0.4])


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"contrasts": [["a", "bb"]]}, "no such condition"),
        ({"effect": "pay"}, "no condition has any"),
        ({"test": "adjusted"}, "needs conditions that the same people meet"),
        ({"block": 2}, "does not compare sequences"),
        ({"primary_outcome": "final_acuracy"}, "Did you mean 'final_accuracy'"),
    ],
)
def test_a_plan_that_cannot_be_followed_is_refused(plan, message):
    with pytest.raises(UserError, match=message):
        said(between(a=[1, 2], b=[2, 3]), **plan)


def test_a_paired_pilot_is_sized_by_its_differences_and_shared_among_its_sequences():
    differences = pd.Series([2, 3, 1, 2, 1, 3, 0, 3])

    (size,) = sample_sizes_from_pilot(tables_from(in_blocks(CROSSOVER)), effect=differences.std() / 2)

    assert (size.paired, size.sd) == (True, pytest.approx(differences.std()))
    assert (size.per_condition, size.per_sequence, size.recruits) == (34, 17, 34)


def test_rows_that_count_for_nothing_are_warned_of():
    frames = in_blocks(CROSSOVER)
    frames["answers"] = frames["answers"].astype(object)
    frames["answers"].loc[0, "answer"], frames["answers"].loc[2, "block"] = "4 (good)", ""
    frames["trials"]["status"] = ["complete"] * 15 + ["lost"]

    text = " ".join(unused(results_of(frames)))

    assert "1 trial that people who finished did not complete (lost)" in text
    assert "1 answer to ease with no number, such as p0's '4 (good)'" in text
    assert "1 answer to ease with no block, such as p1's '2'" in text
    assert list(unused(results_of(in_blocks(CROSSOVER)))) == []


def test_spam_in_one_block_excludes_the_person_from_all_and_practice_counts_for_nothing():
    frames = in_blocks({"a > b": [[1, 2], [2, 4], [3, 4], [1, 3]]})
    frames["trials"]["practice"] = frames["trials"]["participant"].eq("p1") & frames["trials"]["block"].eq(1)
    labels = pd.DataFrame({"item": range(20), "gold": ["x", "y"] * 10, "seconds": np.arange(20) * 5.0})
    actions = frames["trials"][["participant", "block"]].merge(labels, how="cross").assign(action="label_doc")
    spam = actions["participant"].isin(["p0", "p1"]) & actions["block"].eq(1)
    frames["actions"] = actions.assign(label=actions["gold"].mask(spam, "x"))

    (cohort,) = cohorts_of([tables_from(frames)])

    assert cohort.people["excluded"].tolist() == [True, False, False, False]
    assert cohort.people["reason"]["p0"].startswith("Block 1: ")
    assert cohort.analysed["trials"]["participant"].value_counts().to_dict() == {"p1": 1, "p2": 2, "p3": 2}


def test_a_finding_on_several_comparisons_says_the_answer_and_the_paper_text_has_the_numbers():
    report = report_of(made_up({"a": 0.6, "b": 0.6, "c": 0.85}, words=()))

    assert re.match(
        r"on final accuracy, c is significantly higher than [ab] and [ab]\. "
        r"The data cannot say whether [ab] and [ab] differ\. Final accuracy averaged 0\.8\d+ in c, ",
        report.findings[0].text,
    )
    assert report.facts["results"].count("Holm p") == 3


@pytest.mark.parametrize(
    ("plan", "verdict"),
    [
        ({}, "on “ease”, the data cannot say whether a and b differ."),
        ({"test": "rank"}, "on “ease”, by ranks, b is significantly higher than a."),
        ({"test": "equivalence", "equivalence_margin": 200}, "within the margin of ±200 is shown for b − a."),
        ({"test": "equivalence", "equivalence_margin": 20}, "within the margin of ±20 is not shown for b − a."),
        ({"contrasts": [{"a": 2, "b": -2}]}, "the data cannot say whether 2 × a − 2 × b differs from zero."),
    ],
)
def test_a_plain_finding_follows_the_planned_test_and_has_no_interval_or_p_value(plan, verdict):
    frames = between(a=[1, 2, 3, 4, 5, 6, 2, 3, 400], b=[7, 8, 9, 7, 8, 9, 10, 11, 12])

    text = " ".join(finding.text for finding in findings(results_of(frames, **plan)))

    assert verdict in text
    assert not re.search(r"\bp [<=]|\[", text)
