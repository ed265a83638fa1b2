"""Save the participant's pages as files that need no server. A simulated person gets them from the real routes."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import httpx
import numpy as np
from jinja2 import Environment, FileSystemLoader
from sqlalchemy import URL

from crowdtrial.config.design import BlockSequence
from crowdtrial.config.errors import UserError
from crowdtrial.config.study import Study
from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.simulation.browser import browser_for, code_on, element, has_button
from crowdtrial.study.simulation.virtual_clock import VirtualClock
from crowdtrial.study.simulation.worker import Simulation, WorkerHabits, block_finder, take_part
from crowdtrial.study.store.database import Database, Store
from crowdtrial.study.task import runner_of
from crowdtrial.study.trials.lookup import by_token
from crowdtrial.study.web.app import create_app
from crowdtrial.study.web.rendering import Templates
from crowdtrial.study.workspace import Workspace

_ATTEMPTS = 5
"""How often a sequence is tried, since a simulated person can miss a pass mark."""
_STEPS = {"consent": "consent", "start": "instructions", "survey": "questions"}
_STATIC = r"(?:\.\./)*static/\w+/([\w.-]+)"
_IMPORT = re.compile(r"""((?:from|import) ")\./([\w.-]+)(")""")
_STANDSTILL = """<script>
// This is a copy: its clock stands still, and nothing is sent or stored.
performance.now = () => 0;
fetch = () => new Promise(() => {});
for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, { value: null });
addEventListener("submit", (event) => { event.preventDefault(); event.stopImmediatePropagation(); }, true);
</script>"""


@dataclass(frozen=True)
class _Page:
    kind: str
    html: str


def static_pages(workspace: Workspace, study: Study, fingerprint: str, *, shows_corpus: bool) -> dict[str, str]:
    """Return the pages by file name, with an `index.html`.

    It works in a database of its own, and refuses if the corpus has changed.
    """
    with (
        TemporaryDirectory() as scratch,
        closing(Database(URL.create("sqlite", database=f"{scratch}/pages.sqlite"))) as database,
        database.expendable_writes(),
    ):
        own = Workspace(workspace.folder, study, Store(database, workspace.mode, study.name))
        own.store.set_run(secret="example")
        if fingerprint and own.design.fingerprint != fingerprint:
            raise UserError("The corpus has changed since the study ran. Put it back as it was.")
        walks = dict(_walks(own))
    static = Templates(own).static.paths
    hidden = () if shows_corpus else runner_of(study).corpus_text
    names: dict[_Page, str] = {}
    for page in (page for walk in walks.values() for page in walk):
        names.setdefault(page, f"{len(names) + 1:02}-{page.kind}.html")
    index = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)
    return {name: _self_contained(page.html, static, hidden) for page, name in names.items()} | {
        "index.html": index.get_template("pages.html").render(study=study, walks=walks, names=names, hidden=hidden)
    }


def _walks(workspace: Workspace) -> Iterator[tuple[str, list[_Page]]]:
    """Yield a sequence's name, and the pages that a simulated person met in it."""
    clock = VirtualClock()
    seen: list[httpx.Response] = []
    with browser_for(create_app(workspace, clock)) as browser:
        scene = Simulation(workspace.study, block_finder(workspace), replace(browser, on_response=seen.append), clock)
        for number, sequence in enumerate(_sequences_with_new_blocks(workspace.study.sequences)):
            walks = []
            for attempt in range(number * _ATTEMPTS, (number + 1) * _ATTEMPTS):
                token = Admission(workspace).preview(sequence.name, clock.now)
                with workspace.store.write() as session:  # The pseudonym seeds what is shown.
                    by_token(session, token, lock=True).pseudonym = f"example-{attempt}"
                seen.clear()
                for time in take_part(scene, f"/t/{token}", attempt, np.random.default_rng(attempt), WorkerHabits()):
                    clock.now = max(clock.now, time)
                walks.append(list(dict.fromkeys(_page(each) for each in seen if _is_page(each))))
                if code_on(seen[-1]):
                    break
            yield sequence.name, max(walks, key=len)


def _sequences_with_new_blocks(sequences: list[BlockSequence]) -> Iterator[BlockSequence]:
    """Yield the sequences that have a block which no earlier one has. The rest differ only in order."""
    met: set[str] = set()
    for sequence in sequences:
        blocks = {block.model_dump_json() for block in sequence.blocks}
        if not blocks <= met:
            yield sequence
        met |= blocks


def _is_page(response: httpx.Response) -> bool:
    return response.headers["content-type"].startswith("text/html") and not response.url.query


def _page(response: httpx.Response) -> _Page:
    if element(response, "trial-data"):
        return _Page("task", response.text)
    kind = next((kind for step, kind in _STEPS.items() if has_button(response, step)), "end")
    code = code_on(response)
    if code:
        return _Page(kind, response.text.replace(code, re.sub(r"\w", "X", code)))
    return _Page(kind, response.text)


def _self_contained(html: str, static: Mapping[str, Path], hidden: Collection[str]) -> str:
    """Put a page's styles and scripts inside it. A browser loads no module from a file, so they go in an import map."""
    modules: dict[str, str] = {}

    def imported(name: str) -> str:
        if name not in modules:
            modules[name] = ""
            source = _IMPORT.sub(lambda m: m[1] + imported(m[2]) + m[3], static[name].read_text(encoding="utf-8"))
            modules[name] = "data:text/javascript;charset=utf-8," + quote(source, safe=" !$&'()*+,/:;=?@[]{}`|")
        return name

    def data(found: re.Match[str]) -> str:
        given = json.loads(found[2])
        given["reply"] = _hiding(given["reply"], hidden)
        return found[1] + json.dumps(given).replace("<", "\\u003c")

    html = re.sub(r'(id="trial-data">)([^<]*)', data, html)
    html = re.sub(r'<link rel="modulepreload"[^>]*>\n?', "", html)
    html = re.sub(
        f'<link rel="stylesheet" href="{_STATIC}">',
        lambda found: f"<style>\n{static[found[1]].read_text(encoding='utf-8')}</style>",
        html,
    )
    html = re.sub(
        f'<script (?:type="module"|defer) src="{_STATIC}">',
        lambda found: f'<script type="module">import "{imported(found[1])}";',
        html,
    )
    imports = json.dumps({"imports": modules}, indent=0)
    return html.replace("</title>", f'</title>\n{_STANDSTILL}\n<script type="importmap">{imports}</script>', 1)


def _hiding(value: Any, keys: Collection[str], inside: bool = False) -> Any:
    """Replace each character of the texts under these keys with an x, so that the page keeps its shape."""
    if isinstance(value, dict):
        return {key: _hiding(part, keys, inside or key in keys) for key, part in value.items()}
    if isinstance(value, list):
        return [_hiding(part, keys, inside) for part in value]
    return re.sub(r"\S", "x", value) if inside and isinstance(value, str) else value
