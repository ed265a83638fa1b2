import re

import pytest

from crowdtrial.config.plugins import TASKS, installed, task_part
from crowdtrial.config.schema import tables_of
from scripts.references import DOCS, REFERENCES

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


@pytest.mark.parametrize("path", REFERENCES, ids=lambda path: path.name)
def test_a_generated_reference_is_current(path):
    assert path.read_text(encoding="utf-8") == REFERENCES[path](), "Run `make docs`."


def test_every_setting_is_described():
    for model in (task_part(kind, "settings") for kind in installed(TASKS)):
        tables = dict(tables_of(model))
        for path, table in tables.items():
            assert [n for n, f in table.model_fields.items() if not f.description and (*path, n) not in tables] == []


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text(encoding="utf-8")) for page in PAGES}
    assert [(page.name, link) for page in PAGES for link in links[page] if not (page.parent / link).exists()] == []
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links[PAGES[0]])
