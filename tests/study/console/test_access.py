"""Who gets into the console, and who does not."""

import re

import pytest

from crowdtrial.study.console.access import PASSWORD_VARIABLE
from crowdtrial.study.simulation.virtual_clock import VirtualClock
from crowdtrial.study.workspace import open_workspace
from devtools.studies import write_study
from tests.support.console import PASSWORD, console_for, form_on

OPEN_TO_ALL = {"/dashboard/sign-in", "/dashboard/style.css"}
READ_BY_SCRIPTS = {"/dashboard", "/dashboard/", "/dashboard/trials/1"}
ELSEWHERE = "192.0.2.7"


@pytest.fixture
def workspace(tmp_path):
    with open_workspace(write_study(tmp_path, recruitment={"public_url": "https://lab.example/one"})) as opened:
        yield opened


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def researcher(workspace, clock):
    with console_for(workspace, clock) as opened:
        yield opened


def guarded_requests(console):
    found = [(method, re.sub(r"\{.*?\}", "1", route.path)) for route in console.routes for method in route.methods]
    assert len(found) > 40 and ("POST", "/dashboard/do/pay") in found
    return [(method, path) for method, path in found if path not in OPEN_TO_ALL]


def test_every_route_refuses_someone_who_is_not_signed_in(researcher, workspace):
    _, fields = form_on(researcher.sign_in(), "/sign-out")
    stranger, guesser = researcher.elsewhere(), researcher.elsewhere()
    guesser.client.cookies.set(next(iter(researcher.client.cookies)), "made-up")
    for method, path in guarded_requests(researcher.console):
        for who in (stranger, guesser):
            refused = who.request(method, path, data=fields)
            assert refused.status_code == 401 and workspace.study.name not in refused.text, path
    assert researcher.open("/history").text.count("/history/") == 1


def test_the_password_alone_reads_the_overview_and_does_nothing_else(researcher):
    script = researcher.elsewhere(headers={"Accept": "*/*"})
    for method, path in guarded_requests(researcher.console):
        status = script.request(method, path, auth=("anyone", PASSWORD)).status_code
        assert (status != 401) == (path in READ_BY_SCRIPTS), path
    assert script.request("GET", "/dashboard", auth=("", PASSWORD)).status_code == 200
    for wrong in (None, ("anyone", "wrong"), ("anyone", "wröng")):
        assert script.request("GET", "/dashboard", auth=wrong).headers["www-authenticate"].startswith("Basic")
    assert "www-authenticate" not in researcher.open().headers


def test_every_form_needs_its_own_sessions_token_and_this_site(researcher):
    _, own = form_on(researcher.sign_in(), "/sign-out")
    _, anothers = form_on(researcher.elsewhere().sign_in(), "/sign-out")
    for method, path in guarded_requests(researcher.console):
        if method == "POST":
            for fields, site in (
                ({}, "same-origin"),
                (anothers, "same-origin"),
                (own, "cross-site"),
                (own, "same-site"),
            ):
                assert (
                    researcher.request(method, path, data=fields, headers={"Sec-Fetch-Site": site}).status_code == 403
                )


def test_a_session_ends_with_time_with_signing_out_and_with_a_new_password(researcher, workspace, clock, monkeypatch):
    def is_signed_in(cookies):
        with console_for(workspace, clock) as after_a_restart:
            after_a_restart.client.cookies = cookies
            return after_a_restart.open("/history").status_code == 200

    def new_session():
        researcher.sign_in()
        return dict(researcher.client.cookies)

    cookies = new_session()
    clock.sleep(11 * 3600)
    assert is_signed_in(cookies)
    clock.sleep(3601)
    assert not is_signed_in(cookies)
    cookies = new_session()
    researcher.send(form_on(researcher.open("/history"), "/sign-out"))
    assert not is_signed_in(cookies)
    cookies = new_session()
    monkeypatch.setenv(PASSWORD_VARIABLE, "another")
    assert not is_signed_in(cookies)


def test_past_the_limit_a_right_guess_looks_like_a_wrong_one(researcher, clock):
    def from_address(number):
        return researcher.elsewhere(url="https://lab.example", address=f"192.0.2.{number}")

    researcher.sign_in()
    guesser = from_address(1)
    assert [guesser.sign_in(word).status_code for word in [*["wrong"] * 11, PASSWORD]] == [401] * 10 + [429, 429]
    assert guesser.request("GET", "/dashboard", auth=("", PASSWORD)).status_code == 429
    assert from_address(2).sign_in().status_code == 200
    for number in range(10, 100):
        from_address(number).sign_in("wrong")
    assert from_address(3).sign_in().status_code == 429
    assert researcher.open("/history").status_code == 200
    clock.sleep(61)
    assert guesser.sign_in().status_code == 200


@pytest.mark.parametrize(
    ("url", "address", "headers", "is_let_in"),
    [
        ("http://localhost:8000", "127.0.0.1", {}, True),
        ("https://lab.example", ELSEWHERE, {}, True),
        ("http://lab.example", ELSEWHERE, {"X-Forwarded-Proto": "https"}, True),
        ("http://127.0.0.1:8000", ELSEWHERE, {"X-Forwarded-For": ELSEWHERE}, True),  # The manual's nginx.
        ("http://127.0.0.1:8000", ELSEWHERE, {"X-Forwarded-For": ELSEWHERE, "Origin": "http://lab.example"}, False),
        ("http://lab.example", "127.0.0.1", {"X-Forwarded-Proto": "http"}, False),
        ("http://lab.example", ELSEWHERE, {}, False),
        ("http://localhost", ELSEWHERE, {}, False),
        ("http://rebound.example", "127.0.0.1", {}, False),
    ],
)
def test_only_https_and_this_computer_are_answered(researcher, url, address, headers, is_let_in):
    visitor = researcher.elsewhere(url=url, address=address, headers=headers)
    reply = visitor.request("POST", "/one/dashboard/sign-in", data={"password": PASSWORD}, follow_redirects=False)
    assert reply.status_code == (303 if is_let_in else 403)
    if is_let_in:
        cookie = reply.headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and ("Secure" in cookie) == (address == ELSEWHERE)


def test_without_a_password_a_link_works_once_and_only_on_this_computer(workspace, clock, monkeypatch):
    monkeypatch.delenv(PASSWORD_VARIABLE)
    links = []
    with console_for(workspace, clock, links.append) as researcher:
        researcher.console.announce_link()
        tunnel = researcher.elsewhere(headers={"X-Forwarded-For": ELSEWHERE, "X-Forwarded-Proto": "https"})
        assert [tunnel.request("GET", path).status_code for path in ("/dashboard", links[0])] == [404, 404]
        assert researcher.request("GET", "/dashboard", auth=("", "")).status_code == 401
        assert researcher.request("GET", links[0]).status_code == 200
        late = researcher.elsewhere()
        assert late.request("GET", links[0]).status_code == 401
        for _ in range(2):
            assert "has been printed" in late.sign_in("").text
        assert late.request("GET", links[1]).status_code == 200
        clock.sleep(3601)
        assert researcher.elsewhere().request("GET", links[2]).status_code == 401
