"""What goes wrong between a participant's browser and the server."""

import subprocess

import pytest
from playwright.sync_api import expect

from crowdtrial.analysis import read_tables, screen
from devtools.processes import answers, free_port, wait_until
from devtools.studies import write_study
from tests.support.clicking import (
    label,
    pass_time,
    press,
    read_code,
    run_out_the_clock,
    saved,
    set_hidden,
    start_trial,
    submit,
    type_word,
)
from tests.support.needs import program
from tests.support.servers import served
from tests.support.site import FULL, exported_for

NGINX = """daemon off; master_process off; pid {folder}/pid; events {{}}
http {{
  access_log off; client_body_temp_path {folder}; proxy_temp_path {folder};
  fastcgi_temp_path {folder}; uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{ listen 127.0.0.1:{port}; location /lab/one/ {{ proxy_pass {upstream}; }} }}
}}"""


def test_consent_and_start_wait_for_the_connection_and_a_failed_check_is_asked_again(tmp_path, page):
    def press_offline(name):
        page.wait_for_load_state()
        page.context.set_offline(True)
        press(page, name)
        expect(page.get_by_text("There is no connection. The next page")).to_be_visible()
        page.context.set_offline(False)

    check = {"question": "Ready?", "options": ["Yes", "Not yet"], "answer": "Yes"}
    pages = {"comprehension": [check], "comprehension_attempts": 3}
    with served(write_study(tmp_path, conditions=[FULL], pages=pages)) as site:
        page.goto(f"{site.url}/join")
        press_offline("I agree to take part")
        for next_attempt in (2, 3):
            page.get_by_label("Not yet").check()
            press_offline("Start the task")
            expect(page.get_by_text(f"Attempt {next_attempt} of 3")).to_be_visible()
            expect(page.get_by_role("alert")).to_contain_text("At least one answer was wrong")
        page.get_by_label("Yes").check()
        press_offline("Start the task")
        saved(page)


def test_reload_back_a_second_tab_and_the_link_resume_the_same_trial_on_the_same_clock(site, page):
    label(page, 0, "Travel")
    saved(page)
    texts = page.locator(".text").all_inner_texts()
    site.ahead += 125
    second = page.context.new_page()
    ways = [(page, page.reload), (page, page.go_back), (second, lambda: second.goto(site.link))]
    for tab, come_back in ways:
        come_back()
        expect(tab.locator(".document [aria-pressed=true]")).to_contain_text("Travel")
        assert tab.locator(".text").all_inner_texts() == texts and tab.locator("#timer").inner_text().startswith("0:")
    submit(second)
    label(page, 1, "Music")  # This tab still shows the earlier round.
    expect(page.locator(".text").first).to_have_text(second.locator(".text").first.inner_text())
    second.close()
    run_out_the_clock(page, site)
    code = read_code(page)
    page.goto(site.link)
    expect(page.locator("#code")).to_have_text(code)
    tables = exported_for(site.workspace, page.url)
    assert tables["actions"][["label", "round"]].values.tolist() == [["travel", 0], ["music", 0]]


def test_time_offline_queues_actions_that_arrive_once_with_their_times(site, page):
    page.context.set_offline(True)
    label(page, 0, "Music")
    expect(page.get_by_role("alert")).to_contain_text("offline")
    pass_time(site, 30, page)
    type_word(page, "Cooking", "oven")
    press(page, "Submit and get more")
    pass_time(site, 70, page)
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#submit")).to_be_enabled()
    saved(page)
    tables = exported_for(site.workspace, page.url)
    actions, [offline] = tables["actions"], tables["events"].query("event == 'offline'").value
    assert list(actions.action) == ["label_doc", "volunteer_word"] and float(offline) >= 100
    assert 30 <= actions.seconds.diff()[1] < 50
    assert ((actions.received_seconds - actions.seconds) >= [100, 70]).all()


def test_an_action_whose_acknowledgement_is_lost_is_stored_once(site, page):
    page.route("**/sync", lambda route: (route.fetch(), route.abort()), times=2)
    label(page, 0, "Music")
    expect(page.get_by_role("alert")).to_be_visible()
    saved(page)
    assert list(exported_for(site.workspace, page.url)["actions"].label) == ["music"]


def test_unsent_actions_outlive_a_reload(site, page):
    page.on("dialog", lambda dialog: dialog.accept())
    page.evaluate("() => { window.fetch = async () => new Response('', { status: 503 }) }")
    label(page, 0, "Music")
    expect(page.get_by_role("alert")).to_be_visible()
    assert exported_for(site.workspace, page.url)["actions"].empty
    page.reload()
    saved(page)
    assert list(exported_for(site.workspace, page.url)["actions"].label) == ["music"]


def test_the_trial_ends_by_itself_and_waits_for_a_lost_connection(site, page):
    page.context.set_offline(True)
    page.keyboard.press("2")
    pass_time(site, 180, page)
    expect(page.get_by_role("alert")).to_contain_text("Time is up")
    page.keyboard.press("3")
    page.context.set_offline(False)
    assert read_code(page)
    assert list(exported_for(site.workspace, page.url)["actions"].label) == ["gardening"]


def test_work_that_comes_long_after_the_deadline_is_kept_and_earns_a_code(site, page):
    page.context.set_offline(True)
    label(page, 0, "Music")
    words = [f"word{number}" for number in range(60)]  # More than one request holds.
    for some in (words[:20], words[20:40], words[40:]):
        type_word(page, "Travel", " ".join(some))
    pass_time(site, 600, page)
    expect(page.get_by_role("alert")).to_contain_text("Time is up")
    page.context.set_offline(False)
    assert read_code(page)
    tables = exported_for(site.workspace, page.url)
    assert tables["actions"].empty and list(tables["late_actions"].item[1:]) == words


def test_work_left_in_a_tab_that_was_closed_offline_is_sent_when_the_link_is_opened_again(site, page):
    page.context.set_offline(True)
    label(page, 0, "Music")
    again = page.context.new_page()
    page.close()
    site.ahead += 600
    again.context.set_offline(False)
    again.goto(site.link)
    expect(again.get_by_text("The task closed before you had done all of it")).to_be_visible()
    assert list(exported_for(site.workspace, again.url)["late_actions"].label) == ["music"]


def test_a_word_still_in_its_box_at_the_deadline_counts(site, page):
    page.get_by_label("Type a word for Cooking").fill("oven, pan")
    run_out_the_clock(page, site)
    read_code(page)
    assert list(exported_for(site.workspace, page.url)["actions"].item) == ["oven", "pan"]


def test_an_action_that_the_server_refuses_is_shown_even_at_the_end(site, page):
    page.route("**/sync", lambda r: r.continue_(post_data=r.request.post_data.replace('"position":0', '"position":9')))
    label(page, 0, "Music")
    expect(page.get_by_role("alert")).to_contain_text("That text was not shown.")
    expect(page.locator(".document [aria-pressed=true]")).to_have_count(0)
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_be_hidden()
    site.ahead += 600
    label(page, 0, "Music")
    expect(page.get_by_role("alert")).to_contain_text("That text was not shown.")
    press(page, "Continue")
    expect(page.get_by_role("heading", name="Your time has run out")).to_be_visible()


def test_time_away_is_time_in_which_no_tab_is_in_view(site, page):
    second = page.context.new_page()
    second.goto(page.url)
    saved(second)
    for hidden, seconds in [((False, True), 50), ((True, True), 20), ((True, False), 40)]:
        for tab, is_hidden in zip((page, second), hidden, strict=True):
            set_hidden(tab, is_hidden)
            tab.wait_for_timeout(100)
        pass_time(site, seconds, page, second)
    set_hidden(page, False)
    label(page, 0, "Music")
    label(second, 1, "Music")
    saved(page), saved(second)
    assert 20 <= exported_for(site.workspace, page.url)["participants"].away_seconds[0] < 35


def test_time_away_and_pasted_words_are_logged(site, page):
    set_hidden(page, True)
    pass_time(site, 1, page)
    set_hidden(page, False)
    type_word(page, "Music", "guitar")
    box = page.get_by_label("Type a word for Travel")
    box.fill("train")
    for key in ("Control+a", "Control+x", "Control+v", "Enter"):
        box.press(key)
    saved(page)
    tables = exported_for(site.workspace, page.url)
    assert tables["actions"][["item", "pasted"]].values.tolist() == [["guitar", False], ["train", True]]
    assert tables["participants"].away_seconds[0] >= 0.9


def test_an_open_link_leads_back_to_the_same_trial_and_another_browser_to_a_new_one(server, page):
    page.goto(f"{server.url}/join")
    start_trial(page)
    own = page.url
    page.goto(f"{server.url}/join")
    assert page.url == own
    assert "possible_repeat" not in list(exported_for(server.workspace, own)["events"].event)
    page.context.clear_cookies()
    page.goto(f"{server.url}/join")
    assert page.url != own


def test_an_open_link_without_cookies_works_and_is_flagged(server, page):
    page.goto(f"{server.url}/join")
    page.context.clear_cookies()
    start_trial(page)
    exported_for(server.workspace, page.url)
    assert screen(read_tables(server.workspace.folder / "tables")).possible_repeat.iloc[-1]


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
                page.goto(f"http://127.0.0.1:{port}/lab/one/join")
                label(page, 0, "Music")
                submit(page)
                run_out_the_clock(page, site)
                assert read_code(page) and not failed and page.url.startswith(f"http://127.0.0.1:{port}/lab/one/t/")
            finally:
                proxy.terminate()
