"""Sandbox and live, aimed at servers on loopback: credentials, STS, S3, and endpoints that refuse or are silent."""

import socket
import threading
from contextlib import ExitStack

import boto3
import pytest
from botocore.config import Config
from moto.server import ThreadedMotoServer

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits import aws
from crowdtrial.hits.addresses import MTURK_API
from crowdtrial.hits.marketplace import MTURK_CLOSURE, NotYet, Refused
from crowdtrial.hits.mturk.api import _rehearsal_session
from crowdtrial.hits.s3 import S3Folder
from crowdtrial.hits.standins.loopback import serve
from crowdtrial.hits.standins.wire import Reply, json_reply
from tests.hits.rig import OFFER, bonus_for

VARIABLES = {"mturk": "AWS_ENDPOINT_URL", "prolific": "PROLIFIC_API_URL"}
PAGE = {"content-type": "text/html"}


@pytest.fixture(scope="module")
def moto():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def server():
    with ExitStack() as servers:
        yield lambda respond: servers.enter_context(serve(respond, 0))


@pytest.fixture
def deaf_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def spy(seen, respond):
    return lambda request: seen.append(request) or respond(request)


@pytest.mark.parametrize(("name", "mode"), [("mturk", Mode.SANDBOX), ("mturk", Mode.LIVE), ("prolific", Mode.LIVE)])
def test_real_modes_recruit_and_pay_with_the_environments_credentials(make_rig, server, monkeypatch, name, mode):
    rig, seen = make_rig(name), []
    monkeypatch.setenv(VARIABLES[name], server(spy(seen, rig.standin.respond)))
    rig.market = rig.open(mode)
    rig.publish()
    work = rig.work()
    rig.market.approve(work), rig.pay(bonus_for(work))
    assert rig.payments() == [("reward", work.worker, 150), ("bonus", work.worker, 125)]
    assert all("dummy" in request.headers["authorization"] for request in seen)
    assert rig.open().batches() == []


@pytest.mark.parametrize("name", VARIABLES)
def test_a_rehearsal_ignores_credentials_endpoints_and_proxies(make_rig, server, monkeypatch, name):
    _rehearsal_session.cache_clear()
    strayed, seen = [], []
    elsewhere = server(spy(strayed, lambda request: Reply(500)))
    for variable in (*VARIABLES.values(), "AWS_ENDPOINT_URL_MTURK", "AWS_ENDPOINT_URL_STS", "http_proxy", "all_proxy"):
        monkeypatch.setenv(variable, elsewhere)
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("AWS_PROFILE", "absent"), monkeypatch.setenv("AWS_SESSION_TOKEN", "dummy")
    rig = make_rig(name, **({"profile": "absent"} if name == "mturk" else {}))
    rig.route = server(spy(seen, rig.standin.respond))
    assert rig.open().account().balance_cents == 1_000_000
    assert rig.open().publish("first", OFFER, 1)
    assert (strayed, "dummy" in repr(seen)) == ([], False)


def test_the_account_is_named_by_sts_under_the_profile(make_rig, server, moto, monkeypatch, tmp_path):
    (tmp_path / "credentials").write_text("[lab]\naws_access_key_id = dummy-lab\naws_secret_access_key = dummy\n")
    rig, seen = make_rig("mturk", profile="lab"), []
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto)
    monkeypatch.setenv("AWS_ENDPOINT_URL_MTURK", server(spy(seen, rig.standin.respond)))
    account = rig.open(Mode.LIVE).account()
    assert (account.name, account.balance_cents) == ("AWS account 123456789012 (user/moto)", 1_000_000)
    assert "Credential=dummy-lab/" in seen[0].headers["authorization"]


def test_mturk_is_usable_when_sts_is_not(deaf_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", deaf_url)
    assert "did not identify" in aws.identity(None)


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        (json_reply(403, {"__type": "AccessDeniedException"}), Refused, "AccessDeniedException.*credentials"),
        (json_reply(400, {"__type": "RequestError", "Message": "Link your account."}), Refused, "Link your account"),
        (Reply(410, b"<h1>Gone</h1>", PAGE), Refused, "HTTP 410"),
        (Reply(503, b"<h1>Unavailable</h1>", PAGE), NotYet, "HTTP 503"),
        (Reply(200, b"<h1>Goodbye</h1>", PAGE), NotYet, "with a page"),
        (None, NotYet, "cannot be reached"),
    ],
)
def test_an_mturk_that_refuses_is_explained_with_its_closure(
    make_rig, server, deaf_url, monkeypatch, reply, kind, message
):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server(lambda request: reply) if reply else deaf_url)
    with pytest.raises(kind, match=message) as caught:
        make_rig("mturk").open(Mode.LIVE).account()
    assert str(caught.value).splitlines()[1:] == [MTURK_CLOSURE]


@pytest.mark.parametrize("name", VARIABLES)
def test_an_endpoint_that_never_answers_times_out(make_rig, server, monkeypatch, name):
    over = threading.Event()
    monkeypatch.setenv(VARIABLES[name], server(lambda request: over.wait(30) and Reply(500)))
    monkeypatch.setattr(aws, "ONE_ATTEMPT", aws.ONE_ATTEMPT.merge(Config(read_timeout=0.05)))
    monkeypatch.setattr("crowdtrial.hits.prolific.api.READ_SECONDS", 0.05)
    with pytest.raises(NotYet, match="did not answer"):
        make_rig(name).open(Mode.LIVE).account()
    over.set()


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        (json_reply(401, {}), Refused, "PROLIFIC_API_TOKEN"),
        (Reply(403, b"<h1>Blocked</h1>", PAGE), Refused, "HTTP 403"),
        (Reply(200, b"<h1>Log in</h1>", PAGE), NotYet, "no usable answer"),
        (None, NotYet, "cannot be reached"),
    ],
)
def test_a_prolific_that_refuses_is_explained(make_rig, server, deaf_url, monkeypatch, reply, kind, message):
    monkeypatch.setenv("PROLIFIC_API_URL", server(lambda request: reply) if reply else deaf_url)
    with pytest.raises(kind, match=message):
        make_rig("prolific").open(Mode.LIVE).account()


@pytest.mark.parametrize(
    ("name", "variable", "value", "message"),
    [
        ("mturk", "AWS_ACCESS_KEY_ID", "", "No AWS credentials"),
        ("mturk", "AWS_PROFILE", "absent", "absent"),
        ("prolific", "PROLIFIC_API_TOKEN", "", "not set"),
        ("prolific", "PROLIFIC_API_TOKEN", "Token dummy", "not a token"),
    ],
)
def test_missing_credentials_are_named(make_rig, deaf_url, monkeypatch, name, variable, value, message):
    monkeypatch.setenv(VARIABLES[name], deaf_url), monkeypatch.setenv(variable, value)
    with pytest.raises(Refused, match=message):
        make_rig(name).open(Mode.LIVE).account()


@pytest.mark.parametrize("name", VARIABLES)
def test_credentials_need_https_or_loopback(make_rig, deaf_url, monkeypatch, name):
    monkeypatch.setenv(VARIABLES[name], deaf_url.replace("http:", "ftp:"))
    with pytest.raises(Refused, match="must use HTTPS"):
        make_rig(name).open(Mode.LIVE).account()


def test_the_sandbox_cannot_be_pointed_at_live(make_rig, deaf_url, monkeypatch):
    monkeypatch.setitem(MTURK_API, Mode.LIVE, deaf_url)
    monkeypatch.setenv("AWS_ENDPOINT_URL_MTURK", f"{deaf_url}/")
    with pytest.raises(Refused, match="wrong MTurk for --sandbox"):
        make_rig("mturk").open(Mode.SANDBOX).account()


def test_only_mturk_has_a_sandbox(make_rig):
    with pytest.raises(UserError, match="Only MTurk"):
        make_rig("prolific").open(Mode.SANDBOX)


@pytest.fixture
def tables(tmp_path, moto, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", moto)
    (tmp_path / "more").mkdir()
    (tmp_path / "actions.csv").write_text("item\ncafé\n", encoding="utf-8")
    (tmp_path / "more" / "a b.json").write_text("{}")
    return tmp_path


@pytest.mark.parametrize(("address", "prefix"), [("s3://lab", ""), ("s3://lab/2026//pilot/", "2026/pilot/")])
def test_a_folder_is_uploaded_whole(tables, address, prefix):
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="lab")
    assert S3Folder(address).upload(tables, ["actions.csv", "more/a b.json"]) == [
        f"s3://lab/{prefix}actions.csv",
        f"s3://lab/{prefix}more/a b.json",
    ]
    stored = s3.get_object(Bucket="lab", Key=f"{prefix}actions.csv")
    assert (stored["Body"].read().decode(), stored["ContentType"]) == ("item\ncafé\n", "text/csv")


@pytest.mark.parametrize(("address", "message"), [("s3://absent/x", "NoSuchBucket"), ("s3:/lab", "not an S3 address")])
def test_a_bad_destination_is_explained(tables, address, message):
    with pytest.raises(UserError, match=message):
        S3Folder(address).upload(tables, ["actions.csv"])
