"""Agreement, combined answers, gold, suggestions and judges, for each type of question."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp
from statsmodels.stats.multitest import multipletests

from devtools.evaluations import ratings
from tests.support.labels import Told
from tests.support.systems import judged

WORDS = json.dumps([[0, 3], [4, 7], [8, 11], [12, 15]])


def three_raters(kind, answers, options=(), **columns):
    rows = pd.DataFrame(
        {"participant": ["w1", "w2", "w3"], "item": "i1", "question": "q", "answer": answers, **columns}
    )
    items = pd.DataFrame({"item": ["i1"], "word_offsets": WORDS})
    return Told(judged(rows, items, [{"name": "q", "type": kind, "options": options}]))


@pytest.mark.parametrize(
    ("kind", "answers", "gold", "combined", "score", "mean_score"),
    [
        ("number", ["1", "2", "6"], "2", "3", 1, 5 / 3),
        ("choices", ["a; b", "a", "[]"], "a; b", "a", 2 / 3, (1 + 2 / 3) / 3),
        ("spans", ['[[0, 7, "x"]]', '[[4, 11, "x"]]', "[]"], '[[4, 7, "x"]]', '[[4, 7, "x"]]', 1, 4 / 9),
    ],
)
def test_the_combined_answer_and_the_scores_against_gold(kind, answers, gold, combined, score, mean_score):
    told = three_raters(kind, answers, gold=gold)

    assert told["item_answers"][["answer", "score"]].iloc[0].tolist() == [combined, pytest.approx(score)]
    assert told["question_scores"]["mean"].item() == pytest.approx(mean_score)


def test_reliance_on_a_suggested_rating():
    scores = three_raters("slider", ["40", "40", "70"], gold="70", suggested="40")["question_scores"]

    assert scores.set_index("outcome")["mean"].to_dict() == pytest.approx(
        {"q_error": 20, "q_agreement": 2 / 3, "q_over_reliance": 2 / 3, "q_distance": 10}
    )


def with_judges():
    answers = ratings(quality=(0, 1, 2), raters=6, items=40)
    truth = answers.groupby(["item", "system"])["answer"].transform("mean").round()
    return answers.assign(judge_good=truth.astype(int), judge_contrary=8 - truth.astype(int))


def test_a_judge_is_never_pooled_with_the_people():
    answers = with_judges()

    with_them, without = Told(judged(answers)), Told(judged(answers.drop(columns=["judge_good", "judge_contrary"])))

    pd.testing.assert_frame_equal(with_them["rater_agreement"], without["rater_agreement"])
    judges = with_them["judges"].set_index("judge")
    assert judges["people_alpha"].tolist() == pytest.approx([without["rater_agreement"]["ordinal_alpha"].item()] * 2)
    assert judges[["passes", "same_order", "kendall_tau"]].to_numpy().tolist() == [[True, True, 1], [False, False, -1]]
    assert "It passes the alternative annotator test" in with_them.findings
    assert "It puts another system first" in with_them.findings


def test_the_winning_rate_is_that_of_a_plain_loop_over_the_raters():
    answers = with_judges()
    noise = np.random.default_rng(0).integers(-1, 2, 120)[answers.groupby(["item", "system"]).ngroup()]
    answers = answers.assign(judge_good=answers["judge_good"] + noise).drop(columns="judge_contrary")
    p_values = []
    for rater, own in answers.groupby("participant"):
        leads = []
        for row in own.itertuples():
            is_other = (answers["item"] == row.item) & (answers["system"] == row.system)
            others = answers["answer"][is_other & (answers["participant"] != rater)]
            human, judge = (((others - value) ** 2).sum() for value in (row.answer, row.judge_good))
            leads.append(int(human <= judge) - int(judge <= human))
        p_values.append(ttest_1samp(leads, 0.05, alternative="less").pvalue)
    expected = multipletests(p_values, method="fdr_by")[0].mean()

    assert 0 < expected < 1
    assert Told(judged(answers, judge_margin=0.05))["judges"]["winning_rate"].item() == pytest.approx(expected)


def test_a_judge_with_too_few_shared_items_gets_no_verdict():
    told = Told(judged(with_judges().head(45)))

    assert told["judges"][["advantage_probability", "passes"]].isna().all(axis=None)
    assert "needs a rater with 30 items" in told.findings
