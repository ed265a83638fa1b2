import re

import pytest

from crowdtrial.study.web.guards import MAX_BODY_BYTES
from crowdtrial.study.web.static_files import StaticFiles
from devtools.studies import write_study
from tests.support.site import FULL, open_site

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pages = {"consent": f"**Bold** {MARKUP} [link](javascript:alert(1))", "tutorial": "Our *own* tutorial."}
    folder = write_study(
        tmp_path_factory.mktemp("study"), conditions=[FULL | {"participants": 99}], title=MARKUP, pages=pages
    )
    with open_site(folder) as opened:
        yield opened


def test_a_trial_is_reached_only_by_its_token(site):
    person = site.started("owner")
    wrong = person.token[:-1] + ("0" if person.token[-1] != "0" else "1")
    for token in (wrong, person.row.pseudonym, str(person.row.id), "%00", "'--"):
        assert site.browser.request("GET", f"/t/{token}").status_code == 404
        assert site.browser.request("POST", f"/t/{token}/sync", json={}).status_code == 404
        assert site.browser.request("POST", f"/t/{token}", data={"step": "withdraw"}).status_code == 404
    assert len(person.token) == 40


@pytest.mark.parametrize(
    "path", ["/", "/join", "/health", "/static/any/trial.js", "/static/any/..%2Fapp.py", "/t/x", "/docs"]
)
def test_every_answer_has_the_strict_policy_and_only_consent_sets_a_cookie(site, path):
    response = site.browser.request("GET", path)
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert response.headers["referrer-policy"] == "no-referrer"
    assert ("set-cookie" in response.headers) == (path == "/join")
    assert response.status_code == (200 if path in ("/", "/join", "/health", "/static/any/trial.js") else 404)


def test_the_researchers_text_is_markdown_and_never_html(site):
    person = site.join("reader")
    assert "<strong>Bold</strong>" in person.page.text
    assert MARKUP not in person.page.text and 'href="javascript' not in person.page.text
    tutorial = person.press("consent").page.text
    assert "<em>own</em>" in tutorial and "<svg" in tutorial and "Label texts." not in tutorial


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"\xff", 400),
        (b"[" * 100_000, 400),
        (b'{"actions": [{"id": "a", "name": "submit", "seconds": NaN}]}', 400),
        (b'{"actions": [{"id": "a:b", "name": "submit", "seconds": 1}]}', 400),
        (b'{"actions": [%s]}' % b",".join([b'{"id": "a", "name": "submit", "seconds": 1}'] * 201), 400),
        (b" " * (MAX_BODY_BYTES + 1), 413),
    ],
    ids=["cut short", "no text", "nested", "no time", "bad id", "too many", "too long"],
)
def test_a_malformed_or_oversized_body_is_refused(site, body, status):
    person = site.started("sender")
    before = person.log
    assert site.browser.request("POST", f"{person.url}/sync", content=body).status_code == status
    assert person.log == before


def test_a_broken_character_costs_only_its_own_action(site):
    person = site.started("typist")
    body = rb"""{"actions": [
        {"id": "a", "name": "volunteer_word", "seconds": 0, "data": {"round": 0, "label": 0, "word": "\ud83d"}},
        {"id": "b", "name": "skip_doc", "seconds": 0, "data": {"round": 0, "position": 0}}]}"""
    reply = site.browser.request("POST", f"{person.url}/sync", content=body).json()
    assert (list(reply["refused"]), reply["stored"]) == (["a"], ["b"])


def test_a_flood_from_one_trial_is_slowed_and_others_are_not(site):
    flooder, other = site.started("flooder"), site.started("other")
    site.clock.sleep(10)
    statuses = [site.browser.request("POST", f"{flooder.url}/sync", content=b"{").status_code for _ in range(101)]
    assert statuses == [400] * 100 + [429]
    assert other.reload().status_code == 200
    site.clock.sleep(1)
    assert flooder.reload().status_code == 200


def test_health_names_this_study_and_mode(site):
    health = site.browser.request("GET", "/health").json()
    assert (health["status"], health["study"], health["mode"]) == (
        "ok",
        site.workspace.store.keys.identity,
        "rehearsal",
    )


def test_a_hit_is_submitted_only_to_the_known_marketplace(tmp_path):
    hit = {"workerId": "A1", "assignmentId": "ONE", "hitId": "H"}
    with open_site(write_study(tmp_path, recruitment={"marketplace": "mturk"}, pages={"survey": []})) as site:
        refused = site.join(**hit, turkSubmitTo="https://elsewhere.example").page
        assert refused.status_code == 400 and "elsewhere" not in refused.text
        page = site.join(**hit).press("consent").press("start").finish().page
    assert 'action="http://127.0.0.1:9/mturk/externalSubmit"' in page.text
    assert "form-action 'self' http://127.0.0.1:9;" in page.headers["content-security-policy"]


def test_a_browser_may_keep_only_the_scripts_of_the_servers_own_version(site):
    link = re.search(r'"\.\.(/static/\w+/pages\.css)"', site.join("stylish").page.text)[1]
    own, older = (site.browser.request("GET", path) for path in (link, "/static/older/pages.css"))
    assert "immutable" in own.headers["cache-control"] and older.headers["cache-control"] == "no-store"
    assert own.text == older.text


def test_any_change_to_a_script_gives_them_all_new_addresses(tmp_path):
    (tmp_path / "a.js").write_text("1")
    before = StaticFiles([tmp_path]).folder
    assert StaticFiles([tmp_path]).folder == before
    (tmp_path / "a.js").write_text("2")
    assert StaticFiles([tmp_path]).folder != before
