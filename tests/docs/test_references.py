import re

import pytest

from crowdtrial.config.plugins import TASKS, installed, task_part
from crowdtrial.config.schema import tables_of
from scripts.references import DOCS, REFERENCES, field_docstrings

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
CHANGELOG = DOCS.parent / "CHANGELOG.md"


@pytest.mark.parametrize("path", REFERENCES, ids=lambda path: path.name)
def test_a_generated_reference_is_current(path):
    assert path.read_text(encoding="utf-8") == REFERENCES[path](), "Run `make docs`."


def test_every_setting_is_described():
    for model in (task_part(kind, "settings") for kind in installed(TASKS)):
        tables = dict(tables_of(model))
        for path, table in tables.items():
            assert [
                n for n in table.model_fields if n not in field_docstrings(table) and (*path, n) not in tables
            ] == []


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_to_a_section_finds_its_heading():
    broken = [
        (page.name, target, anchor)
        for page in (*PAGES, CHANGELOG)
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#([^)]+)\)", page.read_text(encoding="utf-8"))
        if anchor not in anchors(page.parent / (target or page.name))
    ]
    assert broken == []


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    pages = [*PAGES, CHANGELOG]
    links = {page: re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text(encoding="utf-8")) for page in pages}
    assert [(page.name, link) for page in pages for link in links[page] if not (page.parent / link).exists()] == []
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links[PAGES[0]])
