"""Any report can be read on a phone and on paper."""

import multiprocessing
import subprocess
from itertools import combinations

import pandas as pd
import pytest
from matplotlib.figure import Figure as Canvas

from crowdtrial.analysis.report.drawing import draw
from crowdtrial.analysis.report.mobile_figures import WIDTH, stack
from crowdtrial.analysis.report.model import Figure, Finding, Report, ReportColumn, ReportSection, Table
from crowdtrial.analysis.report.page import page as page_of
from crowdtrial.analysis.report.parallel_drawing import draw_in_parallel
from tests.support.browser import IN_FIREFOX
from tests.support.legible import PHONE, check_in_print, check_on_a_phone
from tests.support.needs import program


def awkward(canvas):
    """Shared axes, a twin, a colour bar, a long title, and legends beside a panel and over the figure."""
    (first, second), (third, fourth) = canvas.subplots(2, 2, sharex=True, sharey="row")
    for at in range(5):
        first.plot([0, at], label=f"a rather long name {at}")
    first.set(title="A title that is much too long for one line of a phone's screen", ylabel="Accuracy")
    second.plot([0, 1], label="beside")
    second.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    third.twinx().plot([5, 6])
    third.set_xlabel("Seconds")
    canvas.colorbar(fourth.scatter([0, 1], [0, 1], c=[0, 1]), ax=fourth)
    canvas.legend(*first.get_legend_handles_labels(), ncols=5, loc="outside lower center")


def table(name, shown, **options):
    return Table(name, f"The table {name}.", shown, [ReportColumn(key, "", key) for key in shown], **options)


@pytest.fixture(scope="module")
def html():
    wide = pd.DataFrame({"Name": ["first row", "x" * 70], **{f"Measure {at}": "[−0.123, 0.456]" for at in range(9)}})
    figure = Figure("awkward", "A figure.", awkward, (9, 5))
    sections = [
        ReportSection("Details", [table("wide", wide), figure]),
        ReportSection("Nothing", [table("empty", wide.head(0))]),
        ReportSection("Folded", [table("folded", pd.DataFrame({"Word": ["zeugma", "y" * 200]}), folded=True)]),
        ReportSection("Answer", [table("gaps", pd.DataFrame({"Some": ["1", "–"], "None": "–"}))], leading=True),
    ]
    return page_of(Report("Title", "", False, [Finding("", "It rose.")], [], sections, {}), {"awkward": draw(figure)})


def test_the_answer_comes_first_and_empty_parts_are_left_out(html, page):
    page.set_content(html)

    assert page.locator("h2").all_inner_texts() == ["Findings", "Answer", "For look-up", "Details", "Folded"]
    assert page.locator(".leading th").all_inner_texts() == ["Some"]
    assert "A dash marks" in page.locator(".leading .foot").inner_text()


def test_on_a_phone_nothing_is_cut_off_and_each_cell_has_its_heading(html, page):
    page.set_viewport_size(PHONE)
    page.set_content(html)
    assert not page.get_by_text("zeugma").is_visible()

    page.get_by_text("The table folded.").click()

    assert page.get_by_text("zeugma").is_visible()
    check_on_a_phone(page)
    heading = page.locator(".broad td").last.evaluate("cell => getComputedStyle(cell, '::before').content")
    assert heading in ('"Measure 8"', "attr(data-heading)")


@pytest.mark.skipif(IN_FIREFOX, reason="Its driver cannot print.")
def test_a_folded_table_is_printed(html, page):
    page.set_content(html)

    text = subprocess.run([program("pdftotext"), "-", "-"], input=page.pdf(format="A4"), capture_output=True).stdout

    assert b"zeugma" in text
    assert text.count(b"0.456]") == 18
    check_in_print(page)


def test_figures_drawn_by_other_processes_are_the_same_and_in_order():
    figures = [Figure(name, "", lambda canvas, name=name: canvas.text(0, 0, name), (1, 1)) for name in "abc"]

    with draw_in_parallel(figures, "") as pictures:
        assert list(pictures) == [draw(figure) for figure in figures]

    assert multiprocessing.active_children() == []


def test_stacked_panels_keep_their_labels_and_do_not_collide():
    canvas = Canvas((9, 5), layout="constrained")
    awkward(canvas)
    canvas.draw_without_rendering()
    panels = canvas.axes[:4]

    stack(canvas)
    canvas.draw_without_rendering()

    boxes = [part.get_tightbbox() for part in [*panels, *canvas.legends]]
    assert canvas.get_figwidth() == WIDTH
    assert all(box.x0 >= -1 and box.x1 <= canvas.bbox.x1 + 1 and box.y0 >= -1 for box in boxes)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert [axes.get_xlabel() for axes in panels] == ["Seconds"] * 4
    assert panels[1].get_ylabel() == "Accuracy"
    assert all(axes.get_xticklabels() and axes.get_yticklabels() for axes in panels)
