import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS

from crowdtrial.analysis import tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.study_plan import confirmatory_of
from crowdtrial.config.errors import UserError
from crowdtrial.config.presets import preset_study
from crowdtrial.config.teaching import TeachingPlan
from tests.support.tables import made_up, notes, one_person, report_of, table

CROSSED = {"plain": 0.6, "coached": 0.8, "new": 0.8, "new-coached": 0.8}


def switches(name):
    learner = "balanced" if "new" in name else "dualist"
    return {"name": name, "instructions": name, "learner": learner, "coaching": "coached" in name}


def finals(frames, condition):
    people = frames["participants"].query("condition == @condition")["participant"]
    return frames["accuracy"].groupby("participant")["accuracy"].last()[people]


def test_findings_lead_with_the_direction_size_and_certainty():
    frames = made_up()
    dualist, passive = finals(frames, "dualist"), finals(frames, "passive")
    low, high = stats.ttest_ind(dualist, passive, equal_var=False).confidence_interval()

    report = report_of(tables_from(frames, {"simulated": True}))

    assert all(finding.task == "pets (simulated)" for finding in report.findings)
    assert (
        f"dualist is higher than passive (+{dualist.mean() - passive.mean():.3f}, 95% CI [{low:.3f}, {high:.3f}]"
        in report.facts["results"]
    )
    assert table(report, "partings").iloc[0]["ahead"] == "dualist"
    assert "we simulated 16 participants" in report.facts["methods"]
    assert report.warnings == []


def test_the_plan_chooses_the_primary_outcome_and_the_seed_only_moves_the_bootstrap():
    tables = tables_from(made_up(), {"plan": {"primary_outcome": "mean_accuracy"}})

    first, other = report_of(tables), report_of(tables, seed=2)

    assert "Mean accuracy over the trial averaged" in str(first.findings[0])
    assert set(table(first, "sensitivity")["outcome"]) == {"mean_accuracy"}
    assert first.findings == other.findings
    assert not table(first, "bands").equals(table(other, "bands"))


def test_headline_results_with_and_without_exclusions_and_for_everyone():
    frames = made_up()
    frames["participants"].loc[[8, 9], "status"] = ["incomplete", "withdrawn"]
    frames["overrides"] = pd.DataFrame({"participant": ["p011"], "excluded": [True], "reason": ["A colleague"]})
    dualist, passive = finals(frames, "dualist"), finals(frames, "passive").mean()
    frames["accuracy"] = frames["accuracy"].query("participant != 'p010'")
    dualist["p010"] = 0.5

    report = report_of(frames)

    expected = [dualist[3:].mean() - passive, dualist[2:].mean() - passive, dualist.mean() - passive]
    assert table(report, "sensitivity")["difference"].tolist() == pytest.approx(expected)
    flow = table(report, "flow").iloc[1]
    assert flow[["randomised", "withdrawn", "finished", "excluded", "analysed"]].tolist() == [8, 1, 6, 1, 5]
    assert table(report, "exclusions")["reason"].tolist() == ["Excluded by the researcher: A colleague"]


def test_a_rank_tests_verdict_stands_when_excluded_people_turn_only_the_means_round():
    frames = made_up({"passive": 0.62, "dualist": 0.68}, people=20)
    outliers = ["p021", "p022", "p023"]
    frames["accuracy"].loc[frames["accuracy"]["participant"].isin(outliers), "accuracy"] = 0.0
    frames["overrides"] = pd.DataFrame({"participant": outliers, "excluded": True, "reason": "Colleagues"})
    dualist, passive = finals(frames, "dualist"), finals(frames, "passive")
    assert dualist.mean() < passive.mean() < dualist.drop(outliers).mean()
    assert stats.mannwhitneyu(dualist, passive, alternative="greater").pvalue < 0.005

    report = report_of(tables_from(frames, {"plan": {"test": "rank"}}))

    assert (table(report, "sensitivity")["p"] < 0.05).all()
    assert not any("depends on who is counted" in warning for warning in report.warnings)


def test_crossed_switches_get_the_interaction_of_a_robust_regression():
    frames = made_up(CROSSED, people=6, words=CROSSED)
    new, coached = (np.repeat([word in name for name in CROSSED], 6) - 0.5 for word in ("new", "coached"))
    outcome = np.concatenate([finals(frames, name) for name in CROSSED])
    fit = OLS(outcome, np.column_stack([new, coached, new * coached, np.ones(24)])).fit()

    report = report_of(tables_from(frames, {"conditions": list(map(switches, CROSSED))}))

    effects = table(report, "interaction")
    assert effects["difference"].tolist() == pytest.approx(fit.params[:3])
    margins = (effects["high"] - effects["difference"]) / fit.HC2_se[:3]
    assert margins.between(stats.t.ppf(0.975, 20), stats.t.ppf(0.975, 5)).all()
    assert "the effect of coaching on final accuracy depends significantly on learner" in str(report.findings[-1])
    assert table(report, "regression")["term"].str.startswith("condition ").sum() == 3
    assert table(report, "codebook").query("meaning == ''").empty


def test_switches_and_declared_factors_get_the_same_test():
    frames = made_up(CROSSED, people=6, words=CROSSED)
    frames["participants"].loc[:2, "status"] = "incomplete"
    declared = [
        {"name": name, "factors": {"new": str("new" in name), "coached": str("coached" in name)}} for name in CROSSED
    ]

    p_values = [
        table(report_of(tables_from(frames, {"conditions": conditions})), "factorial")["p"][:3].tolist()
        for conditions in (list(map(switches, CROSSED)), declared)
    ]

    groups = [finals(frames, name)[3 * (name == "plain") :] for name in CROSSED]
    variances = np.array([group.var() / len(group) for group in groups])
    df = variances.sum() ** 2 / (variances**2 / [len(group) - 1 for group in groups]).sum()
    t = np.dot([1, -1, -1, 1], [group.mean() for group in groups]) / variances.sum() ** 0.5
    assert p_values[0] == pytest.approx(p_values[1], nan_ok=True)
    assert p_values[0][2] == pytest.approx(2 * stats.t.sf(abs(t), df))


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ([{"a": a, "b": b} for a in "xy" for b in "xy"][:3], 0),
        ([{"a": a, "b": b} for a in "xyz" for b in "xy"], 1),
        ([{"a": a, "same_as_a": a, "b": b} for a in "xy" for b in "xy"], 1),
        ([{"a": a, "b": b, "c": a != b} for a in "xy" for b in "xy"], 0),
    ],
)
def test_only_conditions_that_differ_in_two_switches_alone_are_crossed(conditions, expected):
    named = [{"name": f"c{at}", **settings} for at, settings in enumerate(conditions)]
    tables = tables_from(made_up({c["name"]: 0.7 for c in named}, people=1), {"conditions": named})

    assert len(Results(*cohorts_of([tables])).crossings) == expected


def test_what_followed_each_prompt():
    words = [(14, "label_word", "a", "dogs"), (18, "volunteer_word", "b", "cats"), (75, "label_word", "c", "cats")]
    words += [(102, "label_word", "d", "dogs"), (107, "volunteer_word", "e", "dogs")]
    prompts = [(10, "neglected_class", "cats"), (40, "neglected_class", "cats"), (100, "first_word", "")]
    events = pd.DataFrame(prompts, columns=["seconds", "item", "label"]).assign(participant="p1", event="prompt")

    report = report_of(one_person([(*row, "") for row in words]) | {"events": events})

    found = table(report, "prompts").set_index("prompt")
    counts = ["prompts", "followed", "median_seconds", "words_after"]
    assert found.loc["neglected_class", [*counts, "to_class"]].tolist() == [2, 1, 8, 2, 1]
    assert found.loc["first_word", counts].tolist() == [1, 1, 7, 2]
    assert table(report, "codebook").query("meaning == ''").empty
    assert "any effect is assumed" not in notes(report)
    simulated = tables_from(one_person([(*row, "") for row in words]) | {"events": events}, {"simulated": True})
    assert "any effect is assumed" in notes(report_of(simulated))


def test_a_replay_splits_a_difference_into_interface_and_learner():
    frames = made_up()
    gain = frames["accuracy"]["participant"].le("p008") * 0.15
    replay = frames | {"accuracy": frames["accuracy"].assign(accuracy=frames["accuracy"]["accuracy"] + gain)}
    frames["overrides"] = pd.DataFrame({"participant": ["p001"], "excluded": [True], "reason": ["A colleague"]})
    total = finals(frames, "dualist").mean() - finals(frames, "passive")[1:].mean()

    report = report_of(frames, tables_from(replay, {"replay": {"learner": "balanced", "without": None}}))

    assert table(report, "replay")[["n", "difference"]].to_numpy().ravel() == pytest.approx([7, 0.15, 8, 0])
    parts = table(report, "interface_and_learner").iloc[0]
    assert parts[["total", "interface", "learner"]].tolist() == pytest.approx([total, total - 0.15, 0.15])
    assert set(table(report, "ks")["task"]) == {"pets", "pets, replayed with balanced"}
    assert "would have been shown other queries" in notes(report)
    assert "15 of 16 participants" in report.subtitle
    assert table(report, "codebook").query("meaning == ''").empty


def test_folders_may_share_task_names_and_participant_ids():
    first, second = made_up(people=2), made_up(people=3, seed=1)

    summary = table(report_of(first, second), "summary").set_index(["task", "condition"])

    assert summary.loc[("pets 1", "dualist"), "mean"] == pytest.approx(finals(first, "dualist").mean())
    assert summary.loc[("pets 2", "dualist"), "mean"] == pytest.approx(finals(second, "dualist").mean())


def test_modes_never_mix():
    frames = made_up(people=1)

    with pytest.raises(UserError, match="mix live and rehearsal data"):
        report_of(tables_from(frames, {"mode": "live"}), tables_from(frames, {"mode": "rehearsal"}))


def test_the_methods_tell_apart_conditions_that_differ_in_length_budget_or_suggestions():
    conditions = [
        {"name": "passive", "documents": "random", "suggestions": "before", "minutes": 1},
        {"name": "dualist", "documents": "none", "word_queries": True, "task": {"label_budget": 30}},
    ]
    info = {"duration": 120, "task": {"label_budget": 50}, "conditions": conditions}

    methods = report_of(tables_from(made_up(people=1), info)).facts["methods"]

    assert "in trials of 1 and 2 minutes. A trial also ended after 50 labels" in methods
    assert "passive (random documents, the classifier's suggestions, 1 minute)" in methods
    assert "dualist (no documents, word queries, a budget of 30 labels)" in methods


def test_accuracy_is_not_called_the_primary_outcome_when_a_rating_is():
    frames = made_up(CROSSED, people=2)
    frames["participants"]["survey_ease"] = range(8)
    info = {"conditions": list(map(switches, CROSSED)), "plan": {"primary_outcome": "survey_ease"}}

    report = report_of(tables_from(frames, info), tables_from(frames, info | {"replay": {"learner": "balanced"}}))

    captions = [each.caption for each in (*report.tables, *report.figures) if each.name == "replay"]
    assert len(captions) == 1 and "final accuracy" in captions[0]
    assert set(table(report, "interaction")["outcome"]) == {"survey_ease"}


def test_macro_f1_can_be_primary_only_if_it_is_logged():
    study = preset_study("science")
    study = study.model_copy(update={"plan": TeachingPlan(primary_outcome="macro_f1")})

    with pytest.raises(UserError, match="no such outcome"):
        confirmatory_of(study)
    logged = study.model_copy(update={"task": study.task.model_copy(update={"macro_f1": True})})
    assert confirmatory_of(logged)[0] == "macro_f1"
