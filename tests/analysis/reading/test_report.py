import json

import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis import analyze, tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.reading.kind import ANALYSIS
from crowdtrial.analysis.reading.models import Model, Thresholds, decide
from crowdtrial.analysis.report.model import Finding, Note, Table
from crowdtrial.files.tables import write_csv

TRUE = {"speed": (10, 20), "accuracy": (20, 45)}
INFO = {"kind": "reading", "conditions": [{"name": name, "simulated_thresholds": t} for name, t in TRUE.items()]}


def noiseless(conditions=TRUE, readers=5):
    """Accumulators at exactly their condition's thresholds, on 16 documents of two types."""
    rng = np.random.default_rng(0)
    evidence = {f"d{n}:<b>$x_{n}": rng.normal(rng.uniform(-2, 0.5), 2, 150).round(3) for n in range(16)}
    people = [(f"{name}{n}", "study", name, "complete") for name in conditions for n in range(readers)]
    decisions = [
        (person, item, made.yes, round(4 * made.confidence), made.words_read)
        for person, _, name, _ in people
        for item, values in evidence.items()
        for made in [decide(values, Model.ACCUMULATOR, Thresholds(*TRUE[name]))]
    ]
    decisions = pd.DataFrame(decisions, columns=["participant", "item", "decision", "confidence", "words_read"])
    words = [(item, position, value) for item, values in evidence.items() for position, value in enumerate(values, 1)]
    items = {"item": list(evidence), "type": ["$a^", "=b"] * 8, "gold": decisions["decision"][:16]}
    return {
        "participants": pd.DataFrame(people, columns=["participant", "task", "condition", "status"]),
        "items": pd.DataFrame(items).assign(log_prior_odds=-2),
        "words": pd.DataFrame(words, columns=["item", "position", "evidence"]),
        "decisions": decisions,
    }


def chapter_of(frames, keep_all=True, **info):
    chapter = ANALYSIS.chapter(cohorts_of([tables_from(frames, INFO | info)], keep_all=keep_all))
    blocks = [block for section in chapter.sections for block in section.blocks]
    notes = " ".join(str(block) for block in blocks if isinstance(block, Note))
    return chapter, {block.name: block.data for block in blocks if isinstance(block, Table)}, notes


def test_a_folder_of_tables_gives_the_whole_report_without_a_corpus(tmp_path):
    frames = noiseless()
    for name, frame in frames.items():
        write_csv(frame, tmp_path / f"{name}.csv")
    (tmp_path / "study.json").write_text(json.dumps(INFO | {"simulated": True}))
    report = analyze(tmp_path, tmp_path / "report")
    fits = report.tables["fits"].query("model == 'Accumulator'")
    assert fits[["matched", "region_holds", "close_holds"]].to_numpy().tolist() == [[16, True, True]] * 2
    assert fits[["yes_threshold", "no_threshold"]].to_numpy() == pytest.approx(np.array([*TRUE.values()]), abs=1)
    assert report.tables["individual_fits"]["words_r"].tolist() == pytest.approx([1] * 10)
    words = frames["decisions"]["words_read"].to_numpy().reshape(2, -1).mean(axis=1)
    beside = report.tables["published"].query("result == 'Mean words read'")
    assert beside[["published", "found"]].to_numpy().T.tolist() == [[18.0, 32.9], list(words)]
    figures = {path.stem for path in (tmp_path / "report/figures").glob("*.pdf")}
    assert figures == {"primary_outcome", "conditions", "distributions", "positions", "parameter_space", "individuals"}
    assert "" not in set(report.tables["codebook"]["meaning"])
    page = report.path.read_text(encoding="utf-8")
    assert all(text in page for text in ("did not use the paper", "Cauchy", "&lt;b&gt;$x_0"))


def test_one_condition_is_fitted_and_real_people_have_no_true_thresholds():
    _, tables, notes = chapter_of(noiseless(["accuracy"]))
    assert "accuracy has under 10 readers" in notes
    assert "nothing to compare" in notes
    assert "region_holds" not in tables["fits"]
    assert tables["published"].query("condition == 'speed'")["found"].isna().all()


def test_two_readers_get_what_is_missing_and_no_dashes_headline_or_teaching_settings(tmp_path):
    report = analyze(tables_from(noiseless(readers=1), INFO | {"preset": "reading"}), tmp_path)

    page = report.path.read_text(encoding="utf-8")
    assert "need 5 people in a condition, and speed has 1 and accuracy has 1" in page
    assert ">–<" not in page and "<img" not in page
    assert [str(finding).split(". ")[0] for finding in report.findings] == [
        "study: there are too few people to answer the study's question"
    ]
    settings = set(report.tables["plan"]["setting"])
    assert {"guessing_bayes_factor", "reading.hasty_words"} <= settings
    assert not {"many_words", "min_labels", "max_clicked_share"} & settings
    assert len(report.tables["fits"]) == 4, "the CSV files keep every row"


def test_the_walk_is_fitted_from_the_prior_odds_and_from_zero():
    frames = noiseless(["speed"])
    evidence = frames["words"].groupby("item", sort=False)["evidence"]
    made = [decide(values.to_numpy(), Model.RANDOM_WALK, Thresholds(6, 9)) for _, values in evidence] * 5
    frames["decisions"] = frames["decisions"].assign(
        decision=[each.yes for each in made], words_read=[each.words_read for each in made]
    )
    frames["items"]["log_prior_odds"] = [-8, -1] * 8

    walks = chapter_of(frames)[1]["walks"].set_index("start")

    assert walks.loc["zero", ["matched", "words_r"]].tolist() == pytest.approx([16, 1])
    assert walks.loc["the prior odds", "words_r"] < 0.99


def test_the_papers_claims_are_judged_from_the_readers():
    frames = noiseless(readers=6)
    decisions = frames["decisions"]
    decisions["words_read"] += decisions["participant"].str[-1].astype(int)
    decisions["confidence"] = decisions["participant"].str[-1].astype(int) % 2 + np.repeat([0, 3], 96)
    words = decisions.groupby([decisions["participant"].str[0], "item"])["words_read"]
    x, y = words.mean()["s"], words.mean()["a"]

    chapter, tables, _ = chapter_of(frames, preset="reading")

    claims = tables["claims"].set_index("claim")
    slope = claims.loc["Told to be accurate, people read more (slope)"]
    assert (slope["found"], slope["verdict"]) == (pytest.approx(x @ y / (x @ x)), "replicated")
    assert 1 < slope["low"] < slope["found"] < slope["high"]
    assert claims.loc["Instructions leave confidence alone", ["found", "verdict"]].tolist() == [3, "contradicted"]
    assert claims.index.str.contains("the walk from (?:zero|the prior odds)").sum() == 2
    assert chapter.sections[0].leading and "claims" not in chapter_of(frames)[1]


def test_readers_who_never_agree_get_no_fit():
    frames = noiseless(["speed"])
    frames["decisions"]["decision"] = frames["decisions"]["participant"] < "speed2"
    _, tables, notes = chapter_of(frames)
    assert "too few to fit" in notes
    assert "fits" not in tables


def test_a_study_without_answers_says_so():
    frames = noiseless()
    chapter, tables, _ = chapter_of(frames | {"decisions": frames["decisions"].head(0)}, keep_all=False)
    assert (chapter.findings, tables) == ([Finding("study", "nobody with an answer is left to analyse.")], {})


def test_a_pilots_outcome_is_each_readers_mean_words_read(frames):
    frames["decisions"]["words_read"] = range(1, 21)
    (cohort,) = cohorts_of([tables_from(frames, INFO)])
    assert ANALYSIS.outcomes(cohort)[0].values.to_dict() == {("ann", 1): 10.5}
