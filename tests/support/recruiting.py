"""A study on a stand-in marketplace and a virtual clock, with workers who do as they are told.

Workers arrive and consent through the real admission code. Their trials are written straight to the store.
"""

import csv
import json
import ssl
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import tomlkit
from sqlalchemy import update

from crowdtrial.config.modes import Mode
from crowdtrial.hits.arrival import Entrance
from crowdtrial.hits.connect import open_standin
from crowdtrial.hits.standins.base import AcceptedPlace
from crowdtrial.study.designs.protocol import protocol_hash
from crowdtrial.study.participants.withdrawal import withdraw
from crowdtrial.study.payment.pay import pay
from crowdtrial.study.payment.rules.statements import pay_statements
from crowdtrial.study.recruitment.admission_refresh import open_admission
from crowdtrial.study.recruitment.launch import links
from crowdtrial.study.recruitment.market_session import open_market_session
from crowdtrial.study.store.models import Participant, ParticipantStatus, Trial, TrialStatus
from crowdtrial.study.trials.closing import close_trial
from crowdtrial.study.trials.lookup import by_token
from crowdtrial.study.workspace import open_workspace
from tests.support.needs import program

MARKETPLACES = ["mturk", "prolific", "link"]
START = 1_780_000_000.0
HOUR, DAY = 3600, 86_400
LONG_REASON = (
    "You handed in a submission without opening the study, so we have no record of any work of yours to pay for."
)


def write_study(folder, marketplace="mturk", *, per_condition=2, recruitment=None, payment=None, **top):
    """Two conditions, five expected minutes and a reward of 100 cents."""
    settings = {
        "name": "small",
        "title": "Sort short texts",
        "description": "Teach a computer.",
        "task": {"kind": "teaching", "minutes": 3},
        "corpus": {"builtin": "practice"},
        "conditions": [{"name": "a"}, {"name": "b", "documents": "random"}],
        "recruitment": {"marketplace": marketplace, "per_condition": per_condition, **(recruitment or {})},
        "payment": {"reward_cents": 100, **(payment or {})},
        "pages": {"consent": "You may stop at any time.", "contact": "lab@example.org"},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.toml").write_text(tomlkit.dumps(settings | top))
    return folder


def edit_study(folder, key, value):
    path = folder / "study.toml"
    document = table = tomlkit.parse(path.read_text())
    *tables, name = key.split(".")
    for part in tables:
        table = table[int(part)] if part.isdigit() else table.setdefault(part, {})
    table[name] = value
    path.write_text(tomlkit.dumps(document))


@dataclass
class Visitor:
    place: AcceptedPlace
    token: str | None
    name: str = ""
    condition: str | None = None
    code: str = ""

    @property
    def worker(self):
        return self.place.worker


class World:
    def __init__(self, folder, now=START, **standin):
        self.folder, self.now, self._live, self._standin_options = folder, now, False, standin
        self._stack = ExitStack()
        self.reopen()

    def reopen(self):
        """As a new process would, reading the study file again."""
        self.close()
        mode = Mode.LIVE if self._live else Mode.REHEARSAL
        self.workspace = self._stack.enter_context(open_workspace(self.folder, mode))
        self.standin = open_standin(self.workspace.study.recruitment, self.folder, self.clock, **self._standin_options)
        self.market = self.new_market()

    def go_live(self):
        self._live = True
        self.reopen()
        self.health = {"study": self.workspace.store.keys.identity, "design": protocol_hash(self.workspace.study)}

    def new_market(self):
        return replace(
            open_market_session(self.workspace, self.clock, self.standin, sleep=lambda seconds: None), patience=0
        )

    def close(self):
        self._stack.close()

    def edit(self, key, value):
        edit_study(self.folder, key, value)
        self.reopen()

    def clock(self):
        return self.now

    def wait(self, seconds):
        self.now += seconds

    def accept(self, number, batch=None):
        return self.standin.accept(self.standin.worker_id(number), batch)

    def arrive(self, place, *, consent=True):
        workspace, query = self.workspace, dict(parse_qsl(urlsplit(place.url).query))
        query.pop("turkSubmitTo", None)  # A live study accepts only MTurk's own site there.
        entrance = Entrance(workspace.mode, workspace.store.keys.secret, self.standin.url)
        arrival = workspace.policy.read_arrival(query, entrance)
        visitor = Visitor(place, open_admission(workspace).arrive(arrival, self.now))
        if visitor.token:
            if consent:
                open_admission(workspace).consent(visitor.token, self.now)
            participant = self.participant(visitor)
            visitor.name, visitor.condition = participant.pseudonym, participant.sequence
        return visitor

    def follow_link(self, worker):
        """Takes the link that `launch` prints, in any mode."""
        return self.arrive(AcceptedPlace(worker, "", "", f"{links(self.market)[-1]}&id={worker}"))

    def participant(self, visitor):
        with self.workspace.store.read() as session:
            return by_token(session, visitor.token)

    def set(self, visitor, **values):
        with self.workspace.store.write() as session:
            session.execute(update(Participant).filter_by(token=visitor.token).values(values))

    def set_trial(self, visitor, **values):
        with self.workspace.store.write() as session:
            session.execute(update(Trial).filter_by(participant_id=by_token(session, visitor.token).id).values(values))

    def finish(self, visitor, score=0.5, *, excluded=False, seconds=300):
        """The override keeps the screening from excluding a trial that has no actions."""
        self.wait(seconds)
        visitor.code = f"CODE{visitor.token[-8:].upper()}"
        times = {"started_at": self.now - 180, "deadline": self.now, "ended_at": self.now}
        verdict = {"excluded": excluded, "override": excluded, "override_reason": "Set by the test"}
        self.set_trial(visitor, status=TrialStatus.COMPLETE, score=score, **times)
        self.set(visitor, status=ParticipantStatus.COMPLETE, code=visitor.code, ended_at=self.now, **verdict)
        return visitor

    def work(self, number, score=0.5, *, hand_in=True, **how):
        visitor = self.finish(self.arrive(self.accept(number)), score, **how)
        if hand_in:
            self.standin.hand_in(visitor.place, visitor.code)
        return visitor

    def withdraw(self, number, after=150):
        visitor = self.arrive(self.accept(number))
        self.wait(after)
        withdraw(self.workspace.store, visitor.token, self.now)
        self.standin.give_back(visitor.place)
        return visitor

    def leave_after_a_block(self, number):
        visitor = self.arrive(self.accept(number))
        self.wait(150)
        with self.workspace.store.write() as session:
            close_trial(by_token(session, visitor.token, lock=True), self.now, done=True)
        self.standin.give_back(visitor.place)
        return visitor

    def take_compensation(self, *workers):
        for batch in self.standin.truth().batches:
            for worker in workers if batch.key.startswith("compensation") else ():
                if place := self.standin.accept(worker, batch.id):
                    self.standin.hand_in(place, "")

    def pay(self):
        """Each person's outcome, by pseudonym."""
        return {outcome.participant: outcome for outcome in pay_statements(pay(self.market).after)}

    def pay_and_confirm(self):
        """Prolific shows a bonus some minutes after it has accepted it."""
        self.pay()
        self.wait(600)
        return self.pay()

    def received(self):
        """What each worker really got: on the link, what the payout sheet told the researcher to pay."""
        totals, sheet = Counter(), self.folder / "payouts-rehearsal.csv"
        if not self.workspace.policy.moves_money and sheet.exists():
            for row in csv.DictReader(sheet.read_text(encoding="utf-8").splitlines()):
                if row["state"] == "for you to pay":
                    totals[row["worker"]] += round(100 * float(row["amount"]))
        for payment in self.standin.truth().payments:
            totals[payment.worker] += payment.cents
        return dict(totals)

    def places(self, kind="main"):
        return [b.places for b in self.standin.truth().batches if b.published and b.key.startswith(kind)]

    def run(self):
        return self.workspace.store.current_run()


def reference_in(outcome):
    return outcome.notes[0].partition("[")[2].partition("]")[0]


@pytest.fixture
def make_world(tmp_path, monkeypatch):
    """Opens worlds, and closes them after the test. `World.finish` sets each verdict, so screening is skipped."""
    monkeypatch.setattr("crowdtrial.study.recruitment.launch.refresh_exclusions", lambda *_, **__: None)
    with ExitStack() as stack:

        def make(marketplace="mturk", *, folder="study", now=START, standin=None, **settings):
            world = World(write_study(tmp_path / folder, marketplace, **settings), now, **(standin or {}))
            stack.callback(world.close)
            return world

        yield make


@pytest.fixture
def make_live_world(make_world, tmp_path, monkeypatch):
    """A live study whose marketplace is a stand-in on loopback, and whose address gives `world.health` over HTTPS.

    Its clock starts three hours ago, so that commands on the real clock come after whatever the workers did.
    """
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = ["req", "-x509", "-nodes", "-newkey", "ed25519", "-out", certificate, "-keyout", key]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *request, *names], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    with ExitStack() as stack:

        def make(marketplace, *, standin=None, **settings):
            class Health(BaseHTTPRequestHandler):
                def do_GET(self):
                    self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(world.health).encode())

            site = stack.enter_context(HTTPServer(("127.0.0.1", 0), Health))
            site.socket = tls.wrap_socket(site.socket, server_side=True)
            threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(site.shutdown)
            recruitment = {"public_url": f"https://127.0.0.1:{site.server_port}"}
            settings = {"recruitment": recruitment, "payment": {"budget_cents": 2000}} | settings
            world = make_world(marketplace, now=time.time() - 3 * HOUR, standin=standin, **settings)
            world.served = stack.enter_context(world.standin.serving())
            for variable in ("AWS_ENDPOINT_URL", "PROLIFIC_API_URL"):
                monkeypatch.setenv(variable, world.served.url)
            world.go_live()
            return world

        yield make
