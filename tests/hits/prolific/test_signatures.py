"""Signed links. The tokens here are written out as Prolific's API description shows them."""

from dataclasses import replace

import jwt
import pytest
from pydantic import ValidationError

from crowdtrial.config.modes import Mode
from crowdtrial.config.recruitment import ProlificSettings, RecruitmentSettings
from crowdtrial.hits.arrival import Arrival, BadArrival, Entrance
from crowdtrial.hits.marketplace import Refused
from crowdtrial.hits.policy import policy_for
from crowdtrial.hits.standins.prolific.signing import key_set, new_key
from crowdtrial.hits.standins.wire import Reply, json_reply
from tests.hits.rig import DAY, SECRET, lose_request, query_of

WORKSPACE, KEYS = "d" * 24, "GET /.well-known/study/jwks.json"
IDS = {"PROLIFIC_PID": "a" * 24, "SESSION_ID": "b" * 24, "STUDY_ID": "c" * 24}
ARRIVAL = Arrival(*IDS.values())


@pytest.fixture(scope="module")
def keys():
    return new_key(), new_key()


class Door:
    """A live server's policy, with the stand-in on loopback as Prolific's key server and no API token."""

    def __init__(self, rig, key):
        self.rig, self.key, self.fetches, self.is_down = rig, key, 0, False
        rig.standin.hook = self._serve
        settings = RecruitmentSettings(
            marketplace="prolific", public_url="https://study.example/lab", prolific=rig.settings.prolific
        )
        self.policy, self.entrance = policy_for(settings), Entrance(Mode.LIVE, SECRET, clock=lambda: rig.now)

    def _serve(self, call, deliver):
        self.fetches += 1
        return Reply(503) if self.is_down else json_reply(200, key_set(self.key))

    def token(self, signer=None, algorithm="RS256", **changes):
        claims = {
            "iss": "https://www.prolific.com",
            "iat": int(self.rig.now),
            "exp": int(self.rig.now) + 120,
            "aud": "https://study.example/lab/join?STUDY_ID={{%STUDY_ID%}}",
            "sub": IDS["SESSION_ID"],
            "prolific": IDS | {"workspace_id": WORKSPACE},
        }
        kid = key_set(self.key)["keys"][0]["kid"]
        return jwt.encode(claims | changes, self.key if signer is None else signer, algorithm, {"kid": kid})

    def enter(self, token):
        return self.policy.read_arrival(IDS | {"prolific_token": token}, self.entrance)


@pytest.fixture
def rig(make_rig):
    return make_rig("prolific", signed_links=True, workspace=WORKSPACE)


@pytest.fixture
def door(rig, keys, monkeypatch):
    monkeypatch.delenv("PROLIFIC_API_TOKEN", raising=False)
    with rig.standin.serving():
        monkeypatch.setenv("PROLIFIC_API_URL", rig.standin.url)
        yield Door(rig, keys[0])


def test_only_prolifics_signature_for_these_ids_and_this_server_lets_someone_in(door, keys):
    assert door.enter(door.token()) == ARRIVAL
    wrong = [
        "",
        "not.a.token",
        door.token()[:-9],
        door.token(keys[1]),
        door.token("a shared secret of thirty-two letters", "HS256"),
        door.token("", "none"),
        door.token(iss="https://elsewhere.example"),
        door.token(aud="https://study.example.org/lab/join"),
        door.token(exp=None),
        door.token(prolific=None),
        *(door.token(prolific=IDS | {"workspace_id": WORKSPACE, name: "e" * 24}) for name in (*IDS, "workspace_id")),
    ]
    for token in wrong:
        with pytest.raises(BadArrival, match="signature"):
            door.enter(token)
    assert door.fetches == 1


def test_an_expired_link_only_takes_someone_back(door):
    token = door.token()
    door.rig.now += 180
    assert door.enter(token) == ARRIVAL
    door.rig.now += 1
    with pytest.raises(BadArrival, match="expired"):
        door.enter(token)
    door.entrance = replace(door.entrance, has_visited=lambda arrival: arrival == ARRIVAL)
    assert door.enter(token) == ARRIVAL


def test_a_new_key_is_fetched_and_the_old_one_dropped(door, keys):
    old = door.token()
    door.enter(old)
    door.key = keys[1]
    door.rig.now += 10
    assert door.enter(door.token()) == ARRIVAL
    for _ in range(3):
        with pytest.raises(BadArrival, match="signature"):
            door.enter(old)
    assert door.fetches == 2


def test_known_keys_outlast_an_outage_and_without_any_nobody_is_let_in(door, caplog):
    door.is_down = True
    for _ in range(2):
        with pytest.raises(BadArrival, match="Wait a minute"):
            door.enter(door.token())
    assert door.fetches == 1 and "cannot be fetched" in caplog.text
    for door.is_down in (False, True):
        door.rig.now += DAY
        assert door.enter(door.token()) == ARRIVAL
    assert door.fetches == 3


def test_in_rehearsal_the_stand_in_signs_and_serves_the_keys(rig):
    assert rig.publish(entry_url="http://127.0.0.1:8000/join").signs_links
    place, entrance = rig.accept(), Entrance(Mode.REHEARSAL, SECRET, standin=rig.standin, clock=lambda: rig.now)
    rig.intercept(KEYS, lose_request)
    with pytest.raises(BadArrival, match="Wait a minute"):
        rig.policy.read_arrival(query_of(place.url), entrance)
    rig.now += 60
    assert rig.policy.read_arrival(query_of(place.url), entrance).worker == place.worker


def test_a_workspace_without_signed_links_publishes_nothing(rig):
    rig.standin.terms.signs_links = False
    with pytest.raises(Refused, match="nobody could enter"):
        rig.publish()
    assert not rig.accept()


def test_signed_links_need_the_workspace():
    with pytest.raises(ValidationError, match="needs workspace"):
        ProlificSettings(signed_links=True)
