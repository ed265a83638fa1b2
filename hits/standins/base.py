"""Every stand-in has methods for simulated workers, a record of what really happened, and a server on loopback."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Self
from urllib.parse import urlsplit

from crowdtrial.hits.addresses import origin
from crowdtrial.hits.standins.loopback import serve
from crowdtrial.hits.standins.wire import Call, Hook, Reply, Request

UNSERVED_URL = "http://stand-in.invalid"
OPENING_BALANCE_CENTS = 1_000_000


@dataclass(frozen=True)
class AcceptedPlace:
    """A worker has accepted this place."""

    worker: str
    assignment: str
    batch: str
    url: str | None
    """This is the study's entry URL with the marketplace's parameters. A compensation HIT has none."""


@dataclass(frozen=True)
class Payment:
    kind: Literal["reward", "bonus"]
    worker: str
    assignment: str
    cents: int
    fee_cents: int


@dataclass(frozen=True)
class TrueBatch:
    id: str
    key: str
    places: int
    published: bool
    """This is false only for a draft. Closed and deleted batches were published."""


@dataclass(frozen=True)
class Truth:
    """This is what really happened, whatever any client was told."""

    batches: tuple[TrueBatch, ...]
    payments: tuple[Payment, ...]
    """These include the Prolific bonuses that its records do not show yet."""

    @property
    def charged_cents(self) -> int:
        return sum(payment.cents + payment.fee_cents for payment in self.payments)


class WorkerRefused(Exception):
    """The marketplace does not let the worker do that, for example hand in a place whose time ran out."""


class StandIn(ABC):
    """A stand-in keeps its state in a file, so that several processes can each run one and agree."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self.url = UNSERVED_URL
        """This is `Entrance.standin_url`. It is a loopback address while `serving`."""
        self.hook: Hook | None = None
        self.trial_url: str | None = None
        """If set, workers are sent to this server, whichever one the batch was published with."""

    @abstractmethod
    def worker_id(self, number: int) -> str:
        """Return an ID of this marketplace's form for simulated worker `number`."""

    @abstractmethod
    def accept(self, worker: str, batch: str | None = None) -> AcceptedPlace | None:
        """Take a place in `batch`, or in the oldest batch that has one for this worker. Return None if none has."""

    @abstractmethod
    def hand_in(self, place: AcceptedPlace, code: str) -> None:
        """Submit the trial's completion code. On Prolific, follow the completion link instead."""

    @abstractmethod
    def give_back(self, place: AcceptedPlace) -> None:
        """Give the place back. One that is neither handed in nor returned lapses when its time runs out."""

    @abstractmethod
    def truth(self) -> Truth: ...

    @abstractmethod
    def respond(self, request: Request) -> Reply:
        """Answer a call of the API, or a request for a worker's page."""

    @contextmanager
    def serving(self, port: int = 0) -> Iterator[Self]:
        """Serve the API and the worker's pages at `self.url`, from a thread. Port 0 is any free port."""
        with serve(self.respond, port) as self.url:
            try:
                yield self
            finally:
                self.url = UNSERVED_URL

    def _through_hook(self, call: Call, deliver: Callable[[], Reply]) -> Reply:
        return self.hook(call, deliver) if self.hook else deliver()

    def _entry(self, url: str) -> str:
        if self.trial_url is None:
            return url
        return origin(self.trial_url) + urlsplit(url)._replace(scheme="", netloc="").geturl()
