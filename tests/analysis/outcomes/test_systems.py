"""Comparing systems, on real evaluations against R, and on made-up ones. With `-s`, simulations print their rates."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import ttest_rel
from statsmodels.api import GLM, families

from crowdtrial.analysis import import_table, read_tables, sample_sizes_from_pilot, tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.outcomes.item_grouping import grouped_by_items
from crowdtrial.analysis.outcomes.planned import pairs_of
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import Sample
from crowdtrial.analysis.stats.bradley_terry import BradleyTerry
from crowdtrial.analysis.tables.outcome import Outcome
from crowdtrial.config.errors import UserError
from devtools.evaluations import pairs, ratings
from tests.support.needs import shared
from tests.support.rscript import checked
from tests.support.systems import folder_of, judged
from tests.support.tables import notes, report_of, table, write_folder

REFERENCES = {"systems": ["question", "system"], "agreement": ["question"], "judges": ["question", "judge"]}
CATEGORIES = pd.DataFrame({"item": [f"i{at}" for at in range(30)], "category": ["code", "prose", "maths"] * 10})


def told(answers, *more, **plan):
    return report_of(judged(answers, *more, **plan), keep_all=True)


def said(report):
    return " ".join(map(str, report.findings))


def confirmatory(answers, **plan):
    return Results(cohorts_of([judged(answers, **plan)], keep_all=True)[0]).confirmatory


def imported(name, tmp_path):
    import_table(shared(f"data/evaluations/{name}/answers.csv"), tmp_path / "tables")
    return read_tables(tmp_path / "tables")


@pytest.mark.parametrize("name", ["rankme2018", "squality2022", "paraphrase2025", "pandalm2024"])
def test_real_evaluations_match_r(name, tmp_path):
    report = report_of(imported(name, tmp_path), keep_all=True)

    compared = 0
    for stem, keys in REFERENCES.items():
        path = shared("reference/evaluations") / f"{name}-{stem}.csv"
        if path.exists():
            expected = pd.read_csv(path).set_index(keys)
            found = table(report, stem.replace("agreement", "rater_agreement")).set_index(keys)
            assert len(found) == len(expected)
            np.testing.assert_allclose(found.loc[expected.index, expected.columns].astype(float), expected, atol=1e-9)
            compared += 1
    assert compared >= 2 and "too few" not in " ".join([said(report), *report.warnings])
    assert table(report, "codebook").query("meaning == ''").empty
    for figure in report.figures:
        figure.draw(Figure())


def test_default_screening_gives_the_published_best_worst_scores(tmp_path):
    systems = table(report_of(imported("paraphrase2025", tmp_path)), "systems")

    assert systems["best_worst"].round(2).tolist() == [57.0, 1.44, -13.44, -45.0]


def test_an_imported_ratings_interval_stops_at_the_answers(tmp_path):
    answers = ratings(quality=(-3.5, 0, 4), items=8)
    answers.to_csv(tmp_path / "answers.csv", index=False)
    import_table(tmp_path / "answers.csv", tmp_path / "tables")

    report = report_of(read_tables(tmp_path / "tables"), keep_all=True)

    systems = table(report, "systems")
    assert (systems["low"].min(), systems["high"].max()) == (1, 7)
    assert (systems["low"] < systems["mean"]).all() and (systems["mean"] < systems["high"]).all()


@pytest.mark.parametrize(("scale", "has_ceiling"), [({}, False), ({"min": 1, "max": 7}, True)])
def test_the_highest_answer_is_a_ceiling_only_if_the_scale_ends_there(scale, has_ceiling):
    answers = ratings(raters=40, items=60).drop(columns="system").drop_duplicates(["participant", "item"])
    answers.loc[answers["participant"].str[-1] < "4", "answer"] = 7
    frames, info = folder_of(answers, questions=[{"name": "good", "type": "likert", **scale}])
    for stem in ("participants", "trials"):
        frames[stem]["condition"] = ["c", "d"] * 20

    report = report_of(tables_from(frames, info), keep_all=True)

    assert ("ceiling" in " ".join([said(report), *report.warnings, notes(report)])) == has_ceiling


def test_no_interval_of_rankme_passes_its_highest_answer(tmp_path):
    systems = table(report_of(imported("rankme2018", tmp_path)), "systems")

    assert systems["high"].max() == 6


def test_three_raters_are_a_fixed_panel_whose_test_is_the_paired_one_over_items():
    answers = ratings(quality=(0, 0.5), raters=3)
    by_item = answers.pivot_table("answer", "item", "system")
    expected = ttest_rel(by_item["s0"], by_item["s1"])

    report = told(answers)

    (row,) = table(report, "system_differences").itertuples()
    assert (row.low, row.high, row.p) == pytest.approx((*expected.confidence_interval(), expected.pvalue))
    assert "by these three raters" in said(report) and not report.warnings
    assert table(report, "confirmatory")["p"].item() == row.p
    [agreement] = [each for each in report.tables if each.name == "rater_agreement"]
    assert agreement.data["items"].item() == 60 and "each output" in agreement.footnote


def test_a_panels_strengths_have_the_clustered_errors_of_a_logistic_regression():
    answers = pairs(quality=(0, 0.5, 1), raters=3, items=60)
    x = pd.get_dummies(answers["system_a"], dtype=float) - pd.get_dummies(answers["system_b"], dtype=float)
    model = GLM(answers["answer"].map({"A": 1, "tie": 0.5, "B": 0}), x[["s1", "s2"]], families.Binomial())
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": pd.factorize(answers["item"])[0]})

    found = confirmatory(answers).query("a == 's0'")

    assert (-found["difference"]).tolist() == pytest.approx(fit.params.tolist())
    assert ((found["high"] - found["low"]) / 4).tolist() == pytest.approx(fit.bse.tolist(), rel=0.01)


def test_places_that_cannot_be_told_apart_are_left_open():
    report = told(ratings(quality=(0, 0, 2), spread=0.2))

    systems = table(report, "systems")
    assert systems[["rank_best", "rank_worst"]].to_numpy().tolist() == [[1, 1], [2, 3], [2, 3]]
    assert re.match(
        r"on “good”, s2 is significantly higher than s[01] and s[01]\. "
        r"The data cannot say whether s[01] and s[01] differ",
        report.findings[0].text,
    )
    assert "cannot be told apart" in report.facts["results"] and "Holm p" in report.facts["results"]
    assert "Krippendorff" in report.facts["results"] and report.facts["results"].count(" data, ") == 1


def test_the_first_side_and_the_longer_text_are_measured_apart_from_the_systems():
    answers = pairs(quality=(0, 1.5), items=300, spread=0, first=0.8)
    items = answers.melt("item", ["system_a", "system_b"], value_name="system").drop_duplicates(["item", "system"])
    is_longer = (items["system"] == "s1") ^ (items["item"].str[-1] < "3")

    report = told(answers, items.assign(length=100 + 50 * is_longer))

    assert "raters significantly favoured the first output" in said(report)
    assert "the longer output won more often, but the data cannot tell that apart" in said(report)
    leanings = table(report, "pair_leanings").set_index("output")
    assert leanings.loc["first", "adjusted_low"] < 0.05 + 0.9 * expit(0.8) < leanings.loc["first", "adjusted_high"]
    assert leanings.loc["longer", "win_rate_low"] > 0.5 > leanings.loc["longer", "adjusted_low"]


def test_a_tiny_panel_that_answers_at_random_shows_a_leaning_or_a_difference_in_about_one_study_in_twenty():
    found = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        item, left_out = np.divmod(np.repeat(rng.permutation(24)[:8], 3), 3)
        a, b = rng.permuted((left_out[:, None] + [1, 2]) % 3, axis=1).T
        lengths = rng.random((8, 3))
        answers = pd.DataFrame({"participant": [0, 1, 2] * 8, "item": item, "a": a, "b": b})
        model = BradleyTerry(answers.assign(value=rng.integers(0, 2, 24)), 3, fixed_people=True)
        sides = np.ones(24), np.sign(lengths[item, a] - lengths[item, b])
        found.append([*(model.effect_of(side, 0.05).p for side in sides), model.test([1, -1, 0], 0.05).p])

    rates = (np.array(found) < 0.05).mean(axis=0)
    assert rates.max() <= 0.08 and rates.mean() >= 0.02, rates


def test_the_methods_count_the_pairs_that_nobody_judged():
    shown = [(f"i{at}", f"s{at % 3}", f"s{(at + 1) % 3}") for at in range(8)]
    answers = pd.DataFrame(shown, columns=["item", "system_a", "system_b"])
    answers = answers.merge(pd.DataFrame({"participant": list("xyz"), "answer": list("ABA")}), how="cross")

    methods = told(answers.assign(question="better")).facts["methods"]

    assert "3 answers for each judged pair and question. Of the 24 possible pairs" in methods
    assert "16 had no answer" in methods
    assert "3 answers for each output and question. The question" in told(ratings(raters=3)).facts["methods"]


def test_a_report_on_imported_answers_claims_no_recruitment_randomisation_or_plan(tmp_path):
    pairs(raters=3).to_csv(tmp_path / "answers.csv", index=False)
    import_table(tmp_path / "answers.csv", tmp_path / "tables")

    report = report_of(read_tables(tmp_path / "tables"), keep_all=True)

    titles = [section.title for section in report.sections]
    headings = [column.heading or "" for each in report.tables for column in each.columns]
    text = " ".join([report.facts["methods"], report.facts["results"], *titles, *headings]).lower()
    assert "the imported data come from 3 participants" in text and "the main test was" in text
    assert not [claim for claim in ("recruited", "randomised", "answers task", "confirmatory") if claim in text]


def never_loses():
    answers = pairs(quality=(0, 0.5, 0))
    answers.loc[answers["system_a"] == "s2", "answer"] = "A"
    answers.loc[answers["system_b"] == "s2", "answer"] = "B"
    return answers


def test_a_system_that_never_loses_has_no_strength_and_is_still_first():
    report = told(never_loses())

    assert "s2 never lost to the others" in said(report) and "s2 won every time" in report.facts["results"]
    assert table(report, "systems")["strength"].isna().all()
    assert table(report, "system_differences")["p"].tolist()[1:] == [2 * 0.5**12] * 2


def test_pairs_that_do_not_connect_the_systems_give_no_one_ranking():
    other = pairs(1).replace({"s0": "t0", "s1": "t1"})

    report = told(pd.concat([pairs(), other], ignore_index=True))

    assert "do not connect the systems" in said(report) and "(s0 and s1; t0 and t1)" in said(report)
    assert table(report, "system_differences")["p"].notna().sum() == 2


def test_a_column_of_the_items_splits_the_results_and_is_tested_as_a_factor():
    answers = ratings(spread=0.2).merge(CATEGORIES)
    answers["answer"] = (answers["answer"] + 2 * (answers["category"] + answers["system"] == "codes1")).clip(upper=7)
    expected = answers.groupby(["category", "system"])["answer"].mean()

    report = told(answers.drop(columns="category"), CATEGORIES, split_by=["category"])

    found = table(report, "split_means").set_index(["value", "name"])["mean"]
    assert found[expected.index].tolist() == pytest.approx(expected.tolist())
    assert table(report, "split_differences").query("p_holm < 0.05")["value"].tolist() == ["code"]
    assert "the difference between systems on “good” depends significantly on category" in said(report)


def test_a_choice_about_each_output_compares_the_systems_shares():
    answers = ratings(quality=(0, 1))
    answers["answer"] = np.where(answers["answer"] > 4, "yes", "no")

    report = told(answers, None, [{"name": "good", "type": "choice", "options": ["no", "yes"]}])

    expected = (answers["answer"] == "yes").groupby(answers["system"]).mean()
    assert table(report, "systems").set_index("system")["mean"].to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize(
    ("plan", "message"),
    [({"contrasts": [["s0", "s9"]]}, "no such system"), ({"split_by": ["categry"]}, "Did you mean 'category'")],
)
def test_a_plan_that_names_what_the_tables_lack_is_refused(plan, message):
    with pytest.raises(UserError, match=message):
        told(ratings(), CATEGORIES, **plan)


def test_a_test_by_person_does_not_apply_to_systems():
    assert "only the default test or equivalence applies" in notes(told(ratings(), test="rank"))


@pytest.mark.parametrize(
    ("answers", "plan"),
    [
        (ratings(quality=(0, 0.3, 1)), {}),
        (ratings(raters=3), {"test": "equivalence", "equivalence_margin": 0.5}),
        (ratings(), {"compare": "category"}),
        (pairs(quality=(0, 0.3, 1)), {}),
        (pairs(quality=(0, 0.3, 1), raters=4), {"contrasts": [{"s2": 2, "s0": -1, "s1": -1}]}),
        (never_loses(), {}),
    ],
)
def test_r_repeats_the_confirmatory_test(tmp_path, answers, plan):
    frames, info = folder_of(answers, CATEGORIES)
    write_folder(tmp_path / "tables", frames, info)

    assert checked(tmp_path, **plan)["p"].notna().all()


def test_a_pilot_gives_items_and_raters_and_a_panel_only_items():
    (crowd,), (panel,) = (sample_sizes_from_pilot(judged(ratings(raters=n)), effect=0.2) for n in (12, 3))

    assert crowd.items > 30 and crowd.per_condition == np.ceil(crowd.items / 30 * 12)
    assert panel.per_condition == 3
    assert panel.items == pytest.approx((2.8 * panel.item_sd / 0.2) ** 2, abs=3)


def finds_a_difference(answers):
    """The confirmatory test of all pairs, without the cost of checking a tables folder."""
    is_preference = "system_a" in answers
    values = answers["answer"].map({"A": 1, "tie": 0.5, "B": 0}) if is_preference else answers["answer"]
    outcome = Outcome.of_items("", "", answers.assign(block=1, value=values), None, is_preference=is_preference)
    trials = outcome.values.reset_index().assign(corpus="")
    grouping = grouped_by_items(Sample(outcome, trials, ComparisonDesign(()), 0.05, True), "system")
    tests = [grouping.test(weights).p for weights in pairs_of(grouping.names, "system")]
    return min(tests) < 0.05 / len(tests)


@pytest.mark.soak(sample=1)
@pytest.mark.parametrize("draw", [ratings, pairs])
@pytest.mark.parametrize(("systems", "raters", "items"), [(2, 30, 100), (2, 6, 100), (4, 40, 30)])
def test_about_one_study_in_twenty_finds_a_difference_that_is_not_there(draw, systems, raters, items):
    rate = np.mean([finds_a_difference(draw(seed, (0,) * systems, items, raters)) for seed in range(500)])

    print(f"\n{draw.__name__}, {systems} systems, {raters} raters, {items} items: {rate:.1%}")
    assert 0.02 <= rate <= 0.08
