import pytest

from crowdtrial.analysis.report.folder import report_output
from crowdtrial.config.modes import Mode
from crowdtrial.study.export.erasure import erase_from_outputs
from crowdtrial.study.export.folder import export
from crowdtrial.study.forget import forget
from crowdtrial.study.workspace import open_workspace


@pytest.fixture
def folder(site):
    """A study with tables and a report, both of which name p0001 and p0002."""
    folder = site.workspace.folder
    for word in ("zebra", "quagga"):
        site.started(f"worker-{len(word)}").act("volunteer_word", word=word, label=0)
    export(site.workspace, folder / "tables", 0)
    with report_output(folder / "report", studies=[("practice", "rehearsal")]).replacing() as draft:
        for name in ("report.html", "results.json"):
            (draft / name).write_text("p0001, p0002")
    return folder


def erase(site):
    forget(site.workspace, "p0001", site.clock.now, unpaid=True)
    return "\n".join(erase_from_outputs(site.workspace, "p0001", site.clock.now))


def test_the_tables_are_made_again_without_them_and_the_report_goes(site, folder):
    erase(site)
    tables = "".join(path.read_text() for path in (folder / "tables").iterdir())
    assert "quagga" in tables and "zebra" not in tables and "p0001" not in tables
    assert not (folder / "report").exists()


def test_what_the_researcher_wrote_is_kept_and_named(site, folder):
    mine = [folder / "tables/overrides.csv", folder / "report/results.json", folder / "report/notes.txt"]
    for path in mine:
        path.write_text("p0001 wrote to me")
    said = erase(site)
    assert all(str(path) in said and path.read_text() == "p0001 wrote to me" for path in mine)


def test_outputs_with_no_record_are_kept_and_each_file_that_names_them_is_listed(site, folder):
    for record in folder.glob("*/.*.crowdtrial"):
        record.unlink()
    before = {path: path.read_text() for name in ("tables", "report") for path in (folder / name).iterdir()}
    said = erase(site)
    assert f"Could not erase them from {folder / 'tables'}: crowdtrial has no record" in said
    for path, text in before.items():
        assert path.read_text() == text
        assert (f"{path} still names them" in said) == ("p0001" in text)


def test_the_outputs_of_another_mode_stay(folder):
    with open_workspace(folder, Mode.LIVE) as live:
        assert erase_from_outputs(live, "p0001", 0) == []
    assert "zebra" in (folder / "tables/actions.csv").read_text() and (folder / "report/report.html").exists()
