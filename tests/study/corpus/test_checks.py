import json

from crowdtrial.config.modes import Mode
from crowdtrial.study.api import OpenStudy
from crowdtrial.study.designs.protocol import freeze
from crowdtrial.study.store.models import Run
from crowdtrial.study.workspace import open_workspace
from tests.support.commands import command

ROWS = ["我们喜欢饺子,1", "他们喜欢面条,1", "我们看足球,0", "他们看比赛,0", "没有标签,"]


def started(tmp_path, *flags):
    (tmp_path / "c.csv").write_text("\n".join(["text,label", *ROWS]), encoding="utf-8")
    command("init", tmp_path / "s", "--corpus", tmp_path / "c.csv", "--marketplace", "link", *flags)
    return tmp_path / "s"


def corpus_levels(findings):
    return [finding["level"] for finding in findings if finding["topic"] == "corpus"]


def test_check_reports_the_corpus_and_passes_once_it_has_a_language_and_names(tmp_path):
    folder = started(tmp_path, "--language", "zh")
    assert corpus_levels(json.loads(command("check", folder, "--json").stdout)["findings"]) == ["problem"]
    text = (folder / "study.toml").read_text().replace('0 = "0"', '0 = "Sport"').replace('1 = "1"', '1 = "Food"')
    (folder / "study.toml").write_text(text)
    checked = json.loads(command("check", folder, "--json").stdout)
    (corpus,) = checked["corpora"]
    assert checked["ready"]
    assert [corpus[key] for key in ("name", "pool", "test", "left_out", "classes")] == ["s", 2, 2, 1, ["0", "1"]]
    assert "喜欢" in corpus["common_words"] and "我们" not in corpus["common_words"]
    assert "Left out: 1 without a label\nCommonest words: " in command("check", folder).stdout


def test_problems_are_only_notes_once_the_study_is_frozen(tmp_path):
    with open_workspace(started(tmp_path), Mode.LIVE) as workspace:
        study = OpenStudy(workspace)
        assert corpus_levels(map(vars, study.check().findings)) == ["problem"]
        with workspace.store.write() as session:
            session.get_one(Run, Mode.LIVE).frozen = freeze(workspace.study, workspace.design.fingerprint, 0)
        assert corpus_levels(map(vars, study.check().findings)) == ["note"]


def test_a_launch_refuses_a_corpus_with_a_problem(tmp_path):
    assert "bare numbers" in str(command("launch", started(tmp_path), "--yes").exception)
