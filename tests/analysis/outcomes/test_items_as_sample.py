"""The default test of an outcome that is measured on items. With `-s`, the simulations print their rates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from crowdtrial.analysis import sample_size, sample_sizes_from_pilot, tables_from
from crowdtrial.analysis.outcomes.findings import missing
from crowdtrial.analysis.outcomes.study_plan import confirmatory_of, refuse_untestable
from crowdtrial.analysis.tables.outcome import Outcome
from crowdtrial.config.errors import UserError
from crowdtrial.config.presets import preset_study
from devtools.item_studies import item_p
from tests.support.labels import Told, flat, labelled
from tests.support.needs import shared
from tests.support.outcomes import between, results_of
from tests.support.rscript import checked
from tests.support.tables import report_of, table, write_folder

LABELLING = {"kind": "labelling"}
CELLS = [{"name": f"{p}{q}", "factors": {"p": p, "q": q}} for p in "ab" for q in "xyz"]


def no_true_effect(seed, sequences=("a", "b"), people=30, items=10):
    """A condition helps on some items and harms on others. Each block has its own items."""
    rng = np.random.default_rng(seed)
    places = [
        (f"p{at}-{person}", sequence, block, condition, f"i{block}-{item}")
        for at, sequence in enumerate(sequences)
        for person in range(people)
        for block, condition in enumerate(sequence.split(" > "), 1)
        for item in range(items)
    ]
    rows = pd.DataFrame(places, columns=["participant", "sequence", "block", "condition", "item"])

    def effect_of(sd, *columns):
        codes = rows.groupby(list(columns)).ngroup()
        return rng.normal(0, sd, codes.max() + 1)[codes]

    level = effect_of(0.7, "participant") + effect_of(1, "item") + effect_of(0.6, "item", "condition")
    noisy = level + rng.normal(0, 1, len(rows))
    keys = rows[["participant", "block", "item"]]
    everyone = rows.drop_duplicates("participant")
    return {
        "participants": everyone[["participant"]].assign(task="t", condition=everyone["sequence"], status="complete"),
        "trials": rows[["participant", "block", "condition"]].drop_duplicates(),
        "actions": keys.assign(
            label=np.where(rng.random(len(rows)) < expit(level), "yes", "no"),
            gold="yes",
            action="label_doc",
            attention=False,
            item_seconds=np.exp(2 + 0.3 * noisy),
        ),
        "answers": keys.assign(question="trust", answer=np.clip(np.round(4 + noisy), 1, 7)),
    }


def outcome_of(frames, name):
    """The outcome as the report has it, without the cost of checking a tables folder."""
    actions = frames["actions"]
    if name == "seconds_per_item":
        return Outcome.of_item_medians(name, name, actions.assign(value=actions["item_seconds"]))
    values = actions["label"] == "yes" if name == "label_accuracy" else frames["answers"]["answer"]
    return Outcome.of_items(name, name, actions.assign(value=values), None)


@pytest.mark.soak(sample=1)
@pytest.mark.parametrize(
    ("sequences", "plan", "outcomes"),
    [
        (["a", "b"], {}, ["label_accuracy", "seconds_per_item", "survey_trust"]),
        (["a > b", "b > a"], {}, ["label_accuracy"]),
        (["a > a", "a > b"], {}, ["survey_trust"]),
        ([cell["name"] for cell in CELLS], {"effect": "q"}, ["survey_trust"]),
    ],
)
def test_about_one_study_in_twenty_finds_an_effect_that_is_not_there(sequences, plan, outcomes):
    studies, found = 200, {name: np.zeros(2) for name in outcomes}
    info = LABELLING | ({"conditions": CELLS} if plan else {})
    people = 60 // len(sequences)
    results = results_of(no_true_effect(0, sequences, people), info, **plan)
    for seed in range(studies):
        frames = no_true_effect(seed, sequences, people)
        for sample in (results.sample(outcome_of(frames, name)) for name in outcomes):
            test = results.run_planned_test(sample, results.comparisons(sample))
            by_person = replace(sample, items_as_sample=False)
            if plan:
                other = results.run_planned_test(by_person, [])["p"].item()
            else:
                (comparison,) = results.comparisons(by_person)
                other = (comparison.adjusted if results.planned.has_baseline else comparison.t).p
            found[sample.outcome.name] += [test["p"].item() < 0.05, other < 0.05]

    for name, (by_default, by_person) in found.items():
        print(f"\n{sequences} {name}: default {by_default / studies:.1%}, by person {by_person / studies:.1%}")
        assert 0.01 <= by_default / studies <= 0.09 < by_person / studies


@pytest.mark.parametrize("outcome", ["label_accuracy", "seconds_per_item", "survey_trust"])
def test_shares_times_and_ratings_of_items_get_the_test_by_default_and_r_repeats_it(tmp_path, outcome):
    write_folder(tmp_path / "tables", no_true_effect(1, people=6), LABELLING)

    test = checked(tmp_path, primary_outcome=outcome).iloc[0]

    assert (test["test"], test["method"]) == ("items", "items")
    assert (test["low"] < 0 < test["high"]) == (test["p"] > 0.05)


def test_the_difference_in_times_is_still_that_of_the_peoples_medians():
    frames = no_true_effect(2, people=5)
    medians = frames["actions"].groupby("participant")["item_seconds"].median().to_numpy().reshape(2, 5).mean(axis=1)

    test = results_of(frames, LABELLING, primary_outcome="seconds_per_item").confirmatory

    assert test["difference"].item() == pytest.approx(medians[1] - medians[0])


def test_tables_that_an_earlier_version_exported_keep_the_test_by_person():
    frames = no_true_effect(1, people=4)

    assert results_of(frames, LABELLING | {"format": 2}).confirmatory["method"].item() == "welch"


@pytest.mark.parametrize("plan", [{}, {"test": "rank"}, {"contrasts": [["a", "b"], ["c", "a"]]}])
def test_the_primary_rows_of_the_table_of_all_outcomes_show_the_confirmatory_test(plan):
    report = report_of(tables_from(no_true_effect(3, "abc", people=5), LABELLING | {"plan": plan}), keep_all=True)

    confirmatory, outcomes = (
        next(each.printed for each in report.tables if each.name == name) for name in ("confirmatory", "outcomes")
    )
    primary = outcomes[outcomes["Outcome"].str.endswith("(primary)")]
    shown = ["Comparison", "p", "Holm p"]
    assert primary[shown].to_numpy().tolist() == confirmatory[shown].to_numpy().tolist()


def test_two_people_get_no_p_value_and_three_are_not_called_too_few():
    two, three = report_of(between(a=[1, 2], b=[6, 7])), report_of(between(a=[1, 2, 1], b=[6, 7, 7]))

    assert "too few people" in two.findings[0].text
    assert table(two, "confirmatory")["p"].isna().all()
    assert table(two, "outcomes")[["p", "rank_p", "test_p"]].isna().all(axis=None)
    assert "b is significantly higher than a" in three.findings[0].text
    assert "too few" not in " ".join(map(str, [*three.findings, *three.warnings]))


def test_an_interval_for_a_difference_in_shares_stays_within_100_points():
    answers = flat(people=6, items=4).assign(gold="ham", suggested="spam")
    answers["label"] = np.where((answers["condition"] == "aided") & (answers.index != 4), "spam", "ham")

    told = Told(labelled(answers))

    for name in ("advice_effects", "outcomes"):
        ends = told[name].query("outcome != 'seconds_per_item'")[["low", "high", "test_low", "test_high"]]
        assert ends.abs().max(axis=None) == 1


def test_zhangs_students_go_from_34_to_55_percent_right_after_the_advice(tmp_path):
    from crowdtrial.analysis import import_table, read_tables

    answers = pd.read_csv(shared("data/studies/zhang2023/answers.csv"))
    answers.drop(columns="condition").to_csv(tmp_path / "answers.csv", index=False)
    import_table(tmp_path / "answers.csv", tmp_path / "tables")

    told = Told(read_tables(tmp_path / "tables"))

    right = answers[["first_label", "label"]].eq(answers["gold"], axis=0).groupby(answers["participant"]).mean().mean()
    assert told["before_after"][["before", "after"]].iloc[0].tolist() == pytest.approx(right.tolist())
    assert f"accuracy went from {right['first_label']:.1%} to {right['label']:.1%}" in told.findings


@pytest.mark.parametrize(
    ("conditions", "plan", "reason"),
    [
        (3, {"test": "items"}, "not measured on several items"),
        (1, {"test": "t"}, "needs two conditions"),
        (1, {"equivalence_margin": 0.1}, "needs two conditions"),
    ],
)
def test_what_the_report_cannot_test_is_refused_beforehand_for_the_same_reason(conditions, plan, reason):
    study = preset_study("science")
    study = study.model_copy(update={"plan": type(study.plan)(**plan), "conditions": study.conditions[:conditions]})

    with pytest.raises(UserError, match=reason):
        refuse_untestable(study, *confirmatory_of(study))
    results = results_of(between(**{name: [1, 2, 4] for name in "abc"[:conditions]}), **plan)
    assert reason in " ".join(missing(results)) and not results.is_tested


def test_a_size_in_people_and_items_has_about_the_power_that_it_promises():
    size = sample_size(0.4, 0.8, item_sd=0.5, items=10)
    rng = np.random.default_rng(0)
    person, item = (grid.ravel() for grid in np.indices((size.per_condition, size.items)))

    def is_significant():
        effects = rng.normal(0.4, 0.5, size.items)
        sides = []
        for side in (0, 1):
            noise = rng.normal(0, 0.7, size.per_condition)[person] + rng.normal(
                0, (0.15 * size.items) ** 0.5, len(item)
            )
            sides.append(
                pd.DataFrame({"participant": person * 2 + side, "item": item, "value": noise + side * effects[item]})
            )
        return item_p(*sides) < 0.05

    assert size.items > 10 and size.per_condition > sample_size(0.4, 0.8).per_condition
    assert 0.73 <= np.mean([is_significant() for _ in range(200)]) <= 0.9


def test_a_pilot_gives_the_spread_over_items():
    pilot = tables_from(
        no_true_effect(5, people=40, items=60), LABELLING | {"plan": {"primary_outcome": "survey_trust"}}
    )

    (size,) = sample_sizes_from_pilot(pilot, effect=0.2)

    assert size.item_sd == pytest.approx(0.6 * 2**0.5, rel=0.25) and size.items > 60
