"""A Chinese and an Arabic study, from `init` through a trial in Chromium to the report."""

import pytest
import tomlkit
from playwright.sync_api import expect

from crowdtrial.config.catalogues import translations
from tests.support.clicking import label, press, serious_findings
from tests.support.commands import printed, run
from tests.support.needs import shared
from tests.support.servers import served
from tests.support.site import FULL, exported_for


@pytest.mark.soak
@pytest.mark.parametrize(
    ("language", "corpus", "food", "sport", "word", "counted"),
    [
        ("zh", "words-chinese.csv", "食物", "体育", "饺子", "1 个词"),
        ("ar", "words-arabic-vowel-marks.csv", "طعام", "رياضة", "الفريق", "كلمة واحدة"),
    ],
    ids=["zh", "ar"],
)
def test_from_init_to_the_report(page, tmp_path, language, corpus, food, sport, word, counted):
    """It leaves a picture of each page in its temporary folder."""
    folder, says = tmp_path / "study", translations(language)
    path = shared(f"data/corpora/shapes/{corpus}")
    assert "model-translated" in printed(
        "init", folder, "--corpus", path, "--language", language, "--marketplace", "link"
    )
    study = tomlkit.parse((folder / "study.toml").read_text(encoding="utf-8"))
    study["corpus"]["classes"] = {"food": food, "sport": sport}
    study["conditions"] = [FULL | {"name": food, "coaching": True}]
    (folder / "study.toml").write_text(tomlkit.dumps(study), encoding="utf-8")

    def look(name):
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    with served(folder) as site:
        page.goto(f"{site.url}/join?id=ann")
        look("consent")
        press(page, says["I agree to take part"])
        expect(page.locator(".picture")).to_be_visible()
        look("tutorial")
        press(page, says["Start the task"])
        label(page, 0, food)
        label(page, 1, sport)
        column = page.locator(".column").first
        column.locator("input").fill(word)
        column.locator("input").press("Enter")
        expect(column.locator(".coverage span")).to_have_text(counted)
        expect(page.locator("#saved")).to_have_text(says["Saved"])
        look("trial")
        texts, words = (panel.bounding_box()["x"] for panel in page.locator(".panel").all())
        assert (texts > words) == (language == "ar")
        assert not serious_findings(page)
        site.ahead += site.workspace.study.task.seconds
        page.evaluate("dispatchEvent(new Event('online'))")
        press(page, says["Continue to your code"])
        expect(page.get_by_text(says["Thank you for taking part."])).to_be_visible()
        look("code")
        actions = exported_for(site.workspace, page.url)["actions"]
        assert list(actions.query("action == 'volunteer_word'")["item"]) == [word]

    run("analyze", folder / "tables", "--keep-all", "--out", tmp_path / "report")
    page.goto((tmp_path / "report" / "report.html").as_uri())
    page.screenshot(path=tmp_path / "report.png", full_page=True)
    findings = page.locator("body").inner_text()
    assert "1 of 1 participant analysed" in findings
    assert food in findings
