"""The researcher's preview in Chromium."""

import threading
import time

from playwright.sync_api import expect

from crowdtrial.study.web import server
from crowdtrial.study.web.preview import preview_app
from crowdtrial.study.workspace import open_workspace
from tests.support.labelling import documents, write_labelling
from tests.support.questionnaires import ABOUT_YOU


def test_it_opens_on_one_item_in_every_condition_and_follows_the_file(page, tmp_path):
    conditions = [{"name": "alone"}, {"name": "helped", "suggestions": "before"}]
    task = {"order": "shuffled", "sample": 5, "question": "First wording?"}
    settings = {"design": {"within": ["conditions"], "practice": {}}, "questionnaires": [ABOUT_YOU]}
    file = write_labelling(tmp_path, rows=documents(15), task=task, conditions=conditions, **settings) / "study.toml"
    with (
        open_workspace(tmp_path) as workspace,
        preview_app(workspace, time.time) as app,
        server.listening("127.0.0.1", 0) as listener,
    ):
        running = server.server_for(app)
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            page.set_viewport_size({"width": 1100, "height": 1800})
            page.goto(f"{server.url_of(listener)}/preview")
            alone, helped = (page.frame_locator(f"[title$={name}]") for name in ("alone", "helped"))
            expect(helped.locator("#suggestion")).to_have_text("The model suggests: Good")
            expect(alone.locator("#text")).to_have_text(helped.locator("#text").inner_text())
            expect(alone.locator("#help")).to_be_hidden()

            text = file.read_text()
            file.write_text(text.replace("sample = 5", "sampel = 5"))
            expect(page.get_by_role("alert")).to_contain_text("sampel")
            file.write_text(text.replace("First wording?", "Second wording?"))
            expect(alone.locator(".wording")).to_have_text("Second wording?")
            with page.expect_popup() as opened:
                page.get_by_role("link", name="helped+alone").click()
            expect(opened.value.locator("[value=consent]")).to_be_visible()
        finally:
            running.should_exit = True
            thread.join()
