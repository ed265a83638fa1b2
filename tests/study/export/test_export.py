import json

import pytest

from crowdtrial.analysis import read_tables, screen
from crowdtrial.config.errors import UserError
from crowdtrial.study.export.folder import export
from crowdtrial.study.participants.quotas import sequence_counts
from crowdtrial.study.recruitment.screening import override, refresh_exclusions
from devtools.studies import write_study
from tests.support.site import FULL, open_site


def usable(site):
    with site.workspace.store.read() as session:
        return sequence_counts(session, site.workspace.study.quotas, site.clock.now)["full"].usable


def test_the_tables_hold_what_was_shown_and_done(site):
    person = site.started("worker-77")
    shown = person.reply["shown"]
    person.act("label_doc", position=1, label=2)
    person.act("label_word", word=shown["words"][1][3], label=1)
    person.act("volunteer_word", word="=1+1", label=0, pasted=True)
    person.send(person.action("away", value=60) | {"seconds": 1.5})
    person.act("submit")
    person.finish()
    tables = site.tables()
    document = next(d for d in site.workspace.task.corpus.pool if d.text == shown["documents"][1])
    assert tables["actions"][["seconds", "action", "item", "label", "gold"]].values.tolist() == [
        [1, "label_doc", document.id, "travel", document.label],
        [2, "label_word", shown["words"][1][3], "gardening", ""],
        [3, "volunteer_word", "'=1+1", "cooking", ""],
    ]
    assert tables["actions"].loc[2, ["pasted", "in_corpus"]].tolist() == ["true", "false"]
    first = tables["rounds"].query("round == 0")
    assert list(first.query("label == 'gardening'").item) == shown["words"][1]
    assert first.query("shown == 'document' and position == 2").item.item() == document.id
    assert list(tables["accuracy"].seconds) == [0, 5, 180]
    assert tables["participants"].loc[0, ["status", "away_seconds", "simulated"]].tolist() == ["complete", 2.5, False]
    files = "".join(path.read_text() for path in (site.workspace.folder / "tables").iterdir())
    assert not any(secret in files for secret in ("worker-77", person.token, person.row.code))


def test_someone_who_withdrew_leaves_only_a_condition_and_a_status(site):
    person = site.started()
    person.act("label_doc", position=0, label=0)
    person.press("withdraw")
    tables = site.tables()
    assert tables.pop("participants").loc[0, ["condition", "status", "consented_at"]].tolist() == [
        "full",
        "withdrawn",
        "",
    ]
    assert all(table.empty for table in tables.values())


def test_survey_answers_are_exported_as_text_and_given_once(tmp_path):
    with open_site(write_study(tmp_path, conditions=[FULL])) as site:
        person = site.started().finish().press("survey", survey_ml_experience="2", survey_comments='@a,\0 <b>\r\n"c"')
        again = site.browser.request("POST", person.url, data={"step": "survey", "survey_ml_experience": "0"})
        assert again.status_code == 409
        [row] = site.tables()["participants"].itertuples()
    assert (row.survey_ml_experience, row.survey_comments) == ("I have taken a course", '\'@a, <b>\n"c"')


def test_an_override_counts_for_the_quota_and_for_the_screening_of_the_export(site):
    idle = site.started().finish().row.pseudonym
    assert usable(site) == 1
    refresh_exclusions(site.workspace)
    assert usable(site) == 0
    override(site.workspace, idle, False, "I watched them read")
    refresh_exclusions(site.workspace)
    assert site.tables()["overrides"].values.tolist() == [[idle, False, "I watched them read"]]
    assert usable(site) == 1 and not screen(read_tables(site.workspace.folder / "tables")).excluded.any()
    override(site.workspace, idle, None, "")
    assert usable(site) == 0


@pytest.mark.parametrize("there", [None, {"name": "practice", "mode": "live", "pilot": False}])
def test_an_export_does_not_replace_tables_that_it_cannot_make_again(site, tmp_path, there):
    (tmp_path / "participants.csv").write_text("precious")
    if there:
        (tmp_path / "study.json").write_text(json.dumps(there))
    with pytest.raises(UserError, match="Choose another folder"):
        export(site.workspace, tmp_path, 0)
    assert (tmp_path / "participants.csv").read_text() == "precious"


def test_an_export_replaces_its_own_overrides_but_not_those_edited_by_hand(site, tmp_path):
    idle, out = site.started().finish().row.pseudonym, tmp_path / "out"
    export(site.workspace, out, 0)
    override(site.workspace, idle, False, "I watched them read")
    export(site.workspace, out, 0)
    overrides = out / "overrides.csv"
    edited = overrides.read_bytes().replace(b"I watched them read", b"They wrote to me")
    overrides.write_bytes(edited)
    with pytest.raises(UserError, match="edited by hand"):
        export(site.workspace, out, 0)
    assert overrides.read_bytes() == edited
    overrides.unlink()
    export(site.workspace, out, 0)
    assert b"I watched them read" in overrides.read_bytes()
