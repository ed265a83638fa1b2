"""What goes wrong between a participant's browser and the server."""

import subprocess
import time

import pytest
from playwright.sync_api import expect

from devtools.processes import answers, free_port, wait_until
from devtools.studies import write_study
from tests.support.clicking import label, press, read_code, run_out_the_clock, saved, start_trial, submit, type_word
from tests.support.needs import program
from tests.support.servers import served
from tests.support.site import FULL, exported

HIDE = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""
NGINX = """daemon off; master_process off; pid {folder}/pid; events {{}}
http {{
  access_log off; client_body_temp_path {folder}; proxy_temp_path {folder};
  fastcgi_temp_path {folder}; uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{ listen 127.0.0.1:{port}; location /lab/one/ {{ proxy_pass {upstream}; }} }}
}}"""


def test_reload_back_a_second_tab_and_the_link_resume_the_same_trial_on_the_same_clock(site, page):
    label(page, 0, "Travel")
    saved(page)
    texts = page.locator(".text").all_inner_texts()
    site.ahead += 125
    second = page.context.new_page()
    ways = [(page, page.reload), (page, page.go_back), (second, lambda: second.goto(f"{site.url}/join?id=ann"))]
    for tab, come_back in ways:
        come_back()
        expect(tab.locator(".document [aria-pressed=true]")).to_contain_text("Travel")
        assert tab.locator(".text").all_inner_texts() == texts and tab.locator("#timer").inner_text().startswith("0:")
    submit(second)
    label(page, 1, "Music")  # This tab still shows the earlier round.
    expect(page.locator(".text").first).to_have_text(second.locator(".text").first.inner_text())
    run_out_the_clock(page, site)
    code = read_code(page)
    second.reload()
    expect(second.locator("#code")).to_have_text(code)
    tables = exported(site.workspace)
    assert len(tables["participants"]) == 1
    assert tables["actions"][["label", "round"]].values.tolist() == [["travel", 0], ["music", 0]]


def test_ten_seconds_offline_queue_actions_that_arrive_once_with_their_times(site, page):
    page.context.set_offline(True)
    label(page, 0, "Music")
    first = time.monotonic()
    expect(page.get_by_role("alert")).to_contain_text("offline")
    page.wait_for_timeout(3000)
    type_word(page, "Cooking", "oven")
    gap = time.monotonic() - first
    press(page, "Submit and get more")
    page.wait_for_timeout(7000)
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#submit")).to_be_enabled()
    saved(page)
    tables = exported(site.workspace)
    actions, [offline] = tables["actions"], tables["events"].query("event == 'offline'").value
    assert list(actions.action) == ["label_doc", "volunteer_word"] and offline >= 10
    assert actions.seconds.diff()[1] == pytest.approx(gap, abs=1.5)
    assert ((actions.received_seconds - actions.seconds) >= [10, 7]).all()


def test_an_action_whose_acknowledgement_is_lost_is_stored_once(site, page):
    page.route("**/sync", lambda route: (route.fetch(), route.abort()), times=2)
    label(page, 0, "Music")
    expect(page.get_by_role("alert")).to_be_visible()
    saved(page)
    assert list(exported(site.workspace)["actions"].label) == ["music"]


def test_unsent_actions_outlive_a_reload(site, page):
    page.on("dialog", lambda dialog: dialog.accept())
    page.evaluate("() => { window.fetch = async () => new Response('', { status: 503 }) }")
    label(page, 0, "Music")
    expect(page.get_by_role("alert")).to_be_visible()
    assert exported(site.workspace)["actions"].empty
    page.reload()
    saved(page)
    assert list(exported(site.workspace)["actions"].label) == ["music"]


def test_the_trial_ends_by_itself_and_waits_for_a_lost_connection(tmp_path, page):
    with served(write_study(tmp_path, conditions=[FULL], task={"minutes": 0.1})) as site:
        page.goto(f"{site.url}/join")
        start_trial(page)
        page.context.set_offline(True)
        page.keyboard.press("2")
        expect(page.get_by_role("alert")).to_contain_text("Time is up")
        page.keyboard.press("3")
        page.context.set_offline(False)
        assert read_code(page)
        assert list(exported(site.workspace)["actions"].label) == ["gardening"]


def test_time_away_and_pasted_words_are_logged(site, page):
    page.evaluate(HIDE, True)
    page.wait_for_timeout(1000)
    page.evaluate(HIDE, False)
    type_word(page, "Music", "guitar")
    box = page.get_by_label("Type a word for Travel")
    box.fill("train")
    for key in ("Control+a", "Control+x", "Control+v", "Enter"):
        box.press(key)
    saved(page)
    tables = exported(site.workspace)
    assert tables["actions"][["item", "pasted"]].values.tolist() == [["guitar", False], ["train", True]]
    assert tables["participants"].away_seconds[0] >= 0.9


@pytest.mark.parametrize("strips_prefix", [True, False])
def test_a_trial_behind_nginx_under_a_path_prefix(tmp_path, page, strips_prefix):
    nginx, port = program("nginx", "/usr/sbin/nginx"), free_port()
    folder = write_study(
        tmp_path / "study", conditions=[FULL], recruitment={"public_url": "https://lab.example/lab/one"}
    )
    with served(folder) as site:
        upstream = site.url + ("/" if strips_prefix else "")
        (tmp_path / "nginx.conf").write_text(NGINX.format(folder=tmp_path, port=port, upstream=upstream))
        with subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as proxy:
            try:
                wait_until(lambda: answers(f"http://127.0.0.1:{port}/lab/one/health"))
                failed = []
                page.on("response", lambda response: response.status >= 400 and failed.append(response.url))
                page.goto(f"http://127.0.0.1:{port}/lab/one/join")
                start_trial(page)
                label(page, 0, "Music")
                submit(page)
                run_out_the_clock(page, site)
                assert read_code(page) and not failed and page.url.startswith(f"http://127.0.0.1:{port}/lab/one/t/")
            finally:
                proxy.terminate()
