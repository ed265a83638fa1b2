"""Names in other scripts than Latin. No test here needs a font that matplotlib does not bring."""

import base64
import io
import re
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from fontTools.ttLib import TTFont
from matplotlib.font_manager import fontManager
from matplotlib.image import imread

from crowdtrial.analysis.report import fonts
from crowdtrial.analysis.report.drawing import draw, font_warnings
from crowdtrial.analysis.report.model import Figure, Report, ReportColumn, ReportSection, Table
from crowdtrial.analysis.report.page import page as page_of
from crowdtrial.analysis.report.style import label

ACTIVE, PASSIVE = "تعلم نشط", "سلبي"


def titled(text):
    def only_text(canvas):
        canvas.add_subplot().set_axis_off()
        canvas.text(0.02, 0.3, label(text, 50), fontsize=14)

    return Figure("figure", "", only_text, (2.5, 0.4))


def ink(text):
    """The drawn pixels, without the margins."""
    dark = imread(io.BytesIO(draw(titled(text)).png))[..., 0] < 0.5
    rows, columns = np.nonzero(dark)
    return dark[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


@pytest.fixture
def installed(monkeypatch):
    """The paths of this computer's fonts: none at first."""
    paths = []
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(fontManager, "ttflist", list(fontManager.ttflist))
    forget_fonts()
    yield paths
    forget_fonts()


def forget_fonts():
    fonts.fallbacks.cache_clear()
    fonts._families.cache_clear()


def test_a_character_with_no_font_is_named_in_one_warning_and_left_to_the_browser(installed):
    pictures = [draw(titled(text)) for text in ("中 <b>", "👩\u200d🔬 中", "Tiếng Việt, Ж")]

    (warning,) = font_warnings(pictures)

    assert re.findall(r"U\+(\w+)", warning) == ["4E2D", "1F469", "1F52C"]
    assert "中 <b>" in ElementTree.fromstring(pictures[0].wide.content).itertext()
    assert (pictures[2].wide.media_type, font_warnings(pictures[2:])) == ("image/png", [])


def test_a_font_that_was_just_installed_draws_what_the_usual_one_lacks(installed, tmp_path):
    font = TTFont(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    for table in font["cmap"].tables:
        if table.isUnicode():
            table.cmap = {ord("中"): "H"}
    for record in font["name"].names:
        record.string = record.toUnicode().replace("DejaVu", "Madeup")
    font.save(tmp_path / "madeup.ttf")
    (tmp_path / "broken.ttf").write_text("not a font")
    installed += map(str, tmp_path.iterdir())

    assert font_warnings([draw(titled("中"))]) == []
    assert np.array_equal(ink("中"), ink("H"))


def test_arabic_is_joined_and_a_difference_keeps_its_order_in_a_figure():
    joined = "\ufeb3\ufee0\ufe92\ufef2"  # the initial, medial and final forms of its letters
    both, first = ink(f"{PASSIVE} − {ACTIVE}"), ink(PASSIVE)

    assert np.array_equal(first, ink(joined))
    assert np.corrcoef(both.sum(axis=0)[: first.shape[1]], first.sum(axis=0))[0, 1] > 0.9


def test_a_long_name_wraps_by_its_breadth_and_keeps_marks_with_their_letters():
    assert label("主动学习" * 3, 12) == "主动学习主动\n学习主动学习"
    assert label("ที่" * 9, 4, 2) == "ที่" * 4 + "\n…" + "ที่" * 3
    assert label("active-doc with words", 12) == "active-doc\nwith words"


def test_the_page_keeps_a_difference_in_order_and_draws_the_figures_text_itself(installed, page):
    shown = pd.DataFrame({"Comparison": [f"{ACTIVE} − {PASSIVE}", f"{PASSIVE} 2 − <i>"]})
    figure = titled("中文")
    section = ReportSection(
        "Differences", [Table("differences", "", shown, [ReportColumn(key, "", key) for key in shown]), figure]
    )
    report = Report("Title", "", False, [], [], [section], {})

    page.set_content(page_of(report, {figure.name: draw(figure)}))

    names = page.locator("td bdi")
    assert names.all_inner_texts() == [ACTIVE, PASSIVE, f"{PASSIVE} 2"]
    assert names.nth(0).bounding_box()["x"] < names.nth(1).bounding_box()["x"]
    assert page.locator("td").all_inner_texts() == shown["Comparison"].tolist()
    assert page.evaluate("document.images[0].naturalWidth") > 0
    assert ">中文</text>" in base64.b64decode(page.locator("img").get_attribute("src").partition(",")[2]).decode()
