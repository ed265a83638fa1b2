"""A whole marketplace, as another package would add it. It lives in memory, and is its own client and stand-in."""

from dataclasses import replace
from fractions import Fraction

from crowdtrial.hits.arrival import Arrival, only_told
from crowdtrial.hits.marketplace import Account, Batch, BatchState, Submission, SubmissionStatus
from crowdtrial.hits.money import PercentFees
from crowdtrial.hits.policy import Policy
from crowdtrial.hits.standins.base import AcceptedPlace, Payment, StandIn, Truth

PANELS = {}


class PanelPolicy(Policy):
    name = "the panel"
    currency = "EUR"
    lists_unsubmitted = True

    def __init__(self, settings):
        super().__init__(settings)
        self.fees = PercentFees(Fraction(settings.options["fee_percent"]))

    def read_arrival(self, query, entrance):
        return Arrival(query["member"], query["seat"], query["job"]) if "member" in query else None

    def way_back(self, arrival, code, entrance):
        return only_told("Go back to the panel.")

    def client(self, context):
        return context.standin

    def stand_in(self, state, clock, balance_cents):
        return PANELS.setdefault(state, Panel(clock, self.fees))


class Panel(StandIn):
    def __init__(self, clock, fees):
        super().__init__(clock)
        self.fees, self.jobs, self.seats, self.paid, self.entry_url = fees, {}, {}, {}, ""

    def account(self):
        return Account("the lab", "EUR", 10**6)

    def publish(self, key, offer, places):
        self.entry_url = offer.entry_url
        self.jobs.setdefault(key, Batch(key, key, BatchState.OPEN, offer.reward_cents, places, 0, 0))
        return self.batch(key)

    def batches(self):
        return [self.batch(key) for key in self.jobs]

    def batch(self, key):
        job, statuses = self.jobs[key], [seat.status for seat in self.submissions(key)]
        free = job.places - len(statuses) + statuses.count(SubmissionStatus.RETURNED)
        open_places = free if job.state is BatchState.OPEN else 0
        return replace(job, open_places=open_places, working=statuses.count(SubmissionStatus.WORKING))

    def set_places(self, key, total):
        self.jobs[key] = replace(self.jobs[key], places=total, state=BatchState.OPEN)
        return self.batch(key)

    def close(self, key):
        self.jobs[key] = replace(self.jobs[key], state=BatchState.CLOSED)

    def submissions(self, key):
        return [seat for seat in self.seats.values() if seat.batch == key]

    def approve(self, submission):
        self._set(submission, status=SubmissionStatus.APPROVED)
        self._pay(submission.assignment, "reward", submission, self.jobs[submission.batch].reward_cents)

    def prepare_bonus(self, bonus):
        return bonus.token

    def send_bonus(self, bonus, ticket):
        self._pay(ticket, "bonus", bonus, bonus.cents)

    def bar(self, workers):
        pass

    def worker_id(self, number):
        return f"member{number}"

    def accept(self, worker, batch=None):
        job = next((job for job in self.batches() if job.open_places), None)
        if not job or (seat := f"seat-of-{worker}") in self.seats:
            return None
        self.seats[seat] = Submission(worker, seat, job.id, SubmissionStatus.WORKING)
        return AcceptedPlace(worker, seat, job.id, f"{self.entry_url}?member={worker}&seat={seat}&job={job.id}")

    def hand_in(self, place, code):
        self._set(place, status=SubmissionStatus.SUBMITTED, code=code)

    def give_back(self, place):
        self._set(place, status=SubmissionStatus.RETURNED)

    def truth(self):
        return Truth((), tuple(self.paid.values()))

    def respond(self, request):
        raise NotImplementedError("The panel has no pages.")

    def _set(self, place, **changes):
        self.seats[place.assignment] = replace(self.seats[place.assignment], **changes)

    def _pay(self, token, kind, to, cents):
        self.paid[token] = Payment(kind, to.worker, to.assignment, cents, self.fees.bonus_cost(cents) - cents)
