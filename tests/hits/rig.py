"""A study folder with a stand-in, a virtual clock and a client, and ways to interfere with their calls."""

from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

from crowdtrial.config.modes import Mode
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits.connect import open_marketplace, open_standin
from crowdtrial.hits.marketplace import Bonus, Offer, Submission, SubmissionStatus
from crowdtrial.hits.policy import policy_for
from crowdtrial.hits.standins.wire import Lost

SECRET = "a secret for tests"
OFFER = Offer("Teach a computer", "Label some texts.", 150, 8, "https://study.example/join")
REASON = (
    "No document was labelled, and the same key was held down for the whole trial, so we cannot use any of this work."
)
HOUR, DAY = 3600, 86_400


class Rig:
    def __init__(self, folder, marketplace, balance_cents=1_000_000, **table):
        self.folder, self.now, self.pauses, self.visits, self.people = folder, 1_800_000_000.0, [], [], 0
        self.settings = RecruitmentSettings(marketplace=marketplace, **{marketplace: table})
        self.standin = open_standin(self.settings, folder, lambda: self.now, balance_cents=balance_cents)
        self.route, self.policy = self.standin, policy_for(self.settings)
        self.market = self.open()

    def open(self, mode=Mode.REHEARSAL, secret=SECRET, folder=None):
        """A client as a new command would have it."""
        return open_marketplace(
            self.settings,
            mode,
            secret,
            self.route,
            folder=folder or self.folder,
            finished=lambda: self.visits,
            clock=lambda: self.now,
            sleep=self.pauses.append,
        )

    def publish(self, places=3, key="first", **changes):
        return self.market.publish(key, replace(OFFER, **changes), places)

    def accept(self, batch=None):
        self.people += 1
        return self.standin.accept(self.standin.worker_id(self.people), batch and batch.id)

    def finish(self, place, code="K7PQ2M"):
        self.standin.hand_in(place, code)
        self.visits.append(submission_of(place, code))
        return self.visits[-1]

    def work(self, batch=None):
        return self.finish(self.accept(batch))

    def pay(self, bonus):
        self.market.send_bonus(bonus, self.market.prepare_bonus(bonus))

    def payments(self):
        return [(payment.kind, payment.worker, payment.cents) for payment in self.standin.truth().payments]

    def status(self, work):
        return {each.assignment: each.status for each in self.market.submissions(work.batch)}[work.assignment]

    def forget_notes(self):
        (self.folder / "marketplace" / f"{self.settings.marketplace}-rehearsal.json").unlink(missing_ok=True)

    def record(self):
        """The names of the calls from now on."""
        names = []
        self.standin.hook = lambda call, deliver: names.append(call.name) or deliver()
        return names

    def intercept(self, name, action, times=1):
        """Hands the next calls of that name to `action(deliver)`."""
        left = [times]

        def hook(call, deliver):
            if call.name != name or not left[0]:
                return deliver()
            left[0] -= 1
            return action(deliver)

        self.standin.hook = hook


def lose_request(deliver):
    raise Lost


def lose_reply(deliver):
    deliver()
    raise Lost


def submission_of(place, code=""):
    return Submission(place.worker, place.assignment, place.batch, SubmissionStatus.SUBMITTED, code)


def bonus_for(work, cents=125, token="best"):
    return Bonus(token, work.worker, work.assignment, work.batch, cents, "Yours was the best classifier.")


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))
