"""The commands, on a study with two blocks and two corpora."""

import re

import pytest

from crowdtrial.config.load import load_study
from devtools.corpora import write_corpus
from devtools.studies import write_study
from tests.support.commands import command, command_json
from tests.support.recruiting import edit_study
from tests.support.site import open_site


@pytest.fixture
def folder(tmp_path):
    return write_study(tmp_path / "study", "crossover")


def test_check_gives_each_corpus_and_sequence_and_names_the_corpus_at_fault(folder):
    checked = command_json("check", folder)
    sizes = [(each["name"], each["pool"], each["test"]) for each in checked["corpora"]]
    assert sizes == [("notes", 192, 64), ("messages", 120, 40)]
    assert [each["name"] for each in checked["sequences"]] == list(checked["quotas"])
    assert checked["cost_cents"]["rewards"] == 16 * 180
    edit_study(folder, "corpora.messages.path", "gone.csv")
    said = str(command("check", folder).exception)
    assert "In the corpus messages" in said and "corpora.messages.path" in said


def test_init_puts_ones_own_corpus_in_place_of_the_first(tmp_path):
    corpus = write_corpus(tmp_path / "mine.csv")
    assert command("init", tmp_path / "study", "--from", "crossover", "--corpus", corpus).exit_code == 0
    corpora = load_study(tmp_path / "study").corpora
    assert list(corpora) == ["own", "messages"] and "farming" in corpora["own"].classes
    assert [each["pool"] for each in command_json("check", tmp_path / "study")["corpora"]] == [135, 120]


def test_status_goes_by_sequence_and_says_where_people_left(folder):
    with open_site(folder) as site:
        site.started().finish()
    said = command("status", folder).output
    assert re.search(r"Sequence\s+Usable", said) and "left before block 2" in said


@pytest.mark.parametrize(
    ("asked", "links"), [((), 4), (("--sequence", "words/notes+texts/messages"), 1), (("--condition", "words"), 1)]
)
def test_preview_gives_a_link_to_each_sequence_or_to_one_that_begins_as_asked(folder, monkeypatch, asked, links):
    monkeypatch.setattr("crowdtrial.study.web.server.run", lambda *given, **named: None)
    names = re.findall(r"(\S+\+\S+) +http", command("preview", folder, "--no-browser", *asked).output)
    assert len(names) == links and (not asked or names[0].startswith("words/"))
