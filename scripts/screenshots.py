"""Make the manual's pictures from the practice preset, with Chromium."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from devtools.processes import COMMAND, ServerProcess
from devtools.studies import write_study
from scripts.references import DOCS
from tests.support.browser import chromium
from tests.support.clicking import label, saved, start_trial, submit, type_word
from tests.support.console import sign_in_link
from tests.support.servers import served
from tests.support.site import FULL

WORDS = {"Cooking": "oven butter", "Gardening": "soil seeds", "Travel": "train hotel", "Music": "guitar song"}


def main() -> None:
    with TemporaryDirectory() as scratch, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 640})
        with served(write_study(Path(scratch, "trial"), conditions=[FULL])) as site:
            page.goto(f"{site.url}/join")
            start_trial(page)
            for topic, words in WORDS.items():
                type_word(page, topic, words)
            submit(page)
            text = page.locator(".text").first.inner_text()
            label(page, 0, next(d.label for d in site.workspace.task.corpus.pool if d.text == text).title())
            page.locator(".suggested button").first.click()
            saved(page)
            page.screenshot(path=DOCS / "images/trial.png")
        subprocess.run([*COMMAND, "demo"], cwd=scratch, check=True)
        page.set_viewport_size({"width": 1280, "height": 1100})
        page.goto(Path(scratch, "demo-practice/report/report.html").as_uri())
        page.screenshot(path=DOCS / "images/report.png")
        with ServerProcess(Path(scratch, "demo-practice")) as server:
            page.set_viewport_size({"width": 1100, "height": 860})
            page.goto(sign_in_link(server))
            page.screenshot(path=DOCS / "images/console.png")


if __name__ == "__main__":
    main()
