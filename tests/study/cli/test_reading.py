import json

import pandas as pd
import pytest

from crowdtrial.config.errors import UserError
from devtools.corpora import write_corpus
from devtools.readers import write_study
from tests.support.commands import printed
from tests.support.needs import archive


@pytest.fixture
def skim(tmp_path):
    (tmp_path / "new.csv").write_text("id,text\nboats,sail1 sail2 sail3 sail4 sail5\n=odd,never seen\n")
    return ["skim", tmp_path / "new.csv", "--corpus", write_corpus(tmp_path / "corpus.csv"), "--topic", "Sailing"]


def test_the_benchmark_gives_the_papers_five_figures():
    tables = json.loads(printed("retrieval", "--corpus", archive("reading"), "--json"))["tables"]
    summary = {row["result"]: row["found"] for row in tables["summary"]}
    words = {(row["model"], row["yes_threshold"], row["no_threshold"]): row["mean_words"] for row in tables["grid"]}
    assert (summary["Test documents"], summary["Topics"], len(words)) == (3299, 90, 3 * 49)
    assert [summary["Naive Bayes precision"], summary["Naive Bayes recall"]] == pytest.approx([0.55, 0.86], abs=0.06)
    assert [words["Accumulator", 25, no] for no in (10, 25, 50)] == pytest.approx([5.8, 12.8, 24.0], rel=0.1)
    assert {row["model"] for row in tables["table_3"] if not row["reproduces"]} == {"Random walk"}
    assert sum(row["reproduces_from_zero"] for row in tables["table_3"] if not row["reproduces"]) == 4


def test_the_benchmark_runs_on_ones_own_corpus_and_states_its_settings(tmp_path):
    corpus = write_corpus(tmp_path / "corpus.csv")
    said = printed("retrieval", "--corpus", corpus, "--out", tmp_path / "out", "--words", "letters", "--floor", "0.001")
    assert all(text in said for text in ("45 documents by 3 topics", "runs of letters", "0.001"))
    assert "this corpus is another" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert len(list((tmp_path / "out/figures").glob("*.png"))) == 4


def test_skim_stops_early_or_is_forced_at_the_end(skim):
    found = json.loads(printed(*skim, "--topic", "music", "--json"))
    assert [(row["id"], row["decision"], row["words_read"], row["forced"]) for row in found] == [
        ("boats", "yes", 3, False),
        ("boats", "no", 2, False),
        ("=odd", "no", 2, True),
        ("=odd", "no", 2, True),
    ]


def test_skim_takes_the_model_and_thresholds_and_writes_a_table(skim, tmp_path):
    printed(*skim, "--model", "random-walk", "--thresholds", "35-5", "--out", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert table[["id", "words_read", "confidence"]].to_numpy().tolist() == [["boats", 4, 0.25], ["'=odd", 2, 0.5]]


@pytest.mark.parametrize(
    ("option", "value"), [("--thresholds", "25"), ("--floor", "0"), ("--encoding", "utf-9"), ("--topic", "golf")]
)
def test_a_wrong_option_is_named(skim, option, value):
    with pytest.raises(UserError, match=value):
        printed(*skim, option, value)


@pytest.mark.soak
def test_ones_own_study_is_rehearsed_from_launch_to_report(tmp_path):
    file = write_study(tmp_path) / "study.toml"
    file.write_text(file.read_text().replace("per_condition = 41", "per_condition = 5"))
    done = json.loads(printed("rehearse", tmp_path, "--json"))
    assert [condition["usable"] for condition in done["conditions"].values()] == [5, 5]
    report = (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert report.count("Its fitting region holds the simulated thresholds") == 2
