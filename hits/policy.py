"""How a marketplace works, so that no code outside `hits` has to ask which one it has.

A marketplace is one entry point in `crowdtrial.marketplaces`, which names its subclass of `Policy`. The trial server
imports that module, so the client and the stand-in are imported only when they are opened.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from crowdtrial.config.phrases import phrase
from crowdtrial.config.plugins import MARKETPLACES, load_plugin
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits.arrival import Arrival, Entrance, Exit, WayBack
from crowdtrial.hits.marketplace import Marketplace
from crowdtrial.hits.money import Fees, PercentFees

if TYPE_CHECKING:
    from crowdtrial.hits.context import Context
    from crowdtrial.hits.standins.base import StandIn


class Policy(ABC):
    """A subclass states where it differs from these defaults, in `__init__` if that depends on its settings."""

    name: str
    """Messages call the marketplace by this name."""
    notice = ""
    """What `check` and `launch` tell the researcher about it."""
    has_sandbox = False
    secret_variables: tuple[str, ...] = ()
    """The environment variables that hold the credentials of a live study. A deployment asks for each."""

    currency = "USD"
    """The ISO 4217 code of every amount."""
    fees: Fees = PercentFees()
    hourly_floor_cents = 0
    """The least pay that it allows for an hour of median time."""
    times_work = False
    """Whether that median is taken on its clock. Otherwise it runs from arrival to the end of the trial."""

    tracks_places = True
    """Whether it knows who holds a place. If not, only the trial server does, and must keep admission to the cap."""
    identifies_people = True
    """False if every visit is a new person, whom nobody can pay for being turned away."""
    one_link_each = False
    """Whether a place is a link that is spent by being opened."""
    links_are_secret = False
    """Whether a person's link holds something that nobody can guess. If not, it resumes only in their own browser."""
    id_parameter = ""
    """The query parameter, and column of a result file, in which a third party names people."""
    largest_batch: int | None = None
    """The most places in a batch. None: keep one batch and let it grow."""
    disposal_seconds: float = 120 * 86_400
    """A batch that it has not listed for this long is taken to be deleted."""
    can_delete_batches = False
    can_draft = False
    """Whether a batch can be saved for the researcher to look at before it is published."""
    has_filters = False
    """Whether it lists the filters that choose an audience, and counts who passes them."""
    least_audience_shown = 1
    """It counts a smaller audience as 0."""
    needs_signed_links = False
    """Whether `read_arrival` lets in only those whose link the marketplace has signed."""
    how_to_join: str = phrase("To take part, open the link that you were sent.")
    """A sentence on the preview page."""
    how_to_share = ""
    """What the researcher is told with an open link."""

    code_is_personal = True
    """Whether `Submission.code` is the trial's own code. If everyone has the same, it says nothing."""
    lists_unsubmitted = False
    """Whether everyone who took a place has a submission, even while working or after giving it back."""
    reason_lengths = (1, 5000)
    """The fewest and most characters in the reason for a rejection."""
    can_request_return = False
    least_comprehension_attempts = 1
    """Its rules give people at least this many tries at a comprehension check."""
    auto_approve_days: float | None = None
    """When it approves undecided work by itself, even that of someone who declined and was asked to return."""
    has_demographics = False
    can_message = False

    moves_money = True
    """If not, approvals and bonuses are only a record of what the researcher has to pay."""
    bonus_is_repeatable = True
    """Whether `send_bonus` pays a token at most once, however often and late it is called."""
    bonus_is_queued = False
    """Whether a bonus is only accepted when `send_bonus` returns. It is paid once `bonuses` shows it, if ever."""
    reports_charges = False
    """Whether it quotes the account's own fees, and says what a batch has cost."""
    compensation_places = 0
    """The most places in a compensation batch. Above 0, a bonus needs a submission, and others are paid that way."""

    def __init__(self, settings: RecruitmentSettings) -> None:
        self.settings = settings

    @property
    def is_open_link(self) -> bool:
        """Return whether anyone who has the study's address can come, as often as they make up a new ID."""
        return not (self.tracks_places or self.one_link_each)

    @abstractmethod
    def read_arrival(self, query: Mapping[str, str], entrance: Entrance) -> Arrival | None:
        """Return who opened `/join`, or None for a preview. Raise `BadArrival` for a link that cannot be right."""

    @abstractmethod
    def way_back(self, arrival: Arrival, code: str | None, entrance: Entrance) -> WayBack:
        """Return how someone hands in their code or, with None, how someone who has none leaves."""

    def way_out(self, arrival: Arrival, reason: Exit, entrance: Entrance) -> WayBack:
        """Return how someone without a code leaves, for a marketplace that tells them why."""
        return self.way_back(arrival, None, entrance)

    def frame_ancestors(self, entrance: Entrance) -> tuple[str, ...]:
        """Return the origins that may frame the study's pages and receive their forms."""
        return ()

    @abstractmethod
    def client(self, context: "Context") -> Marketplace:
        """Return a client, which has made no call yet and needs no closing."""

    @abstractmethod
    def stand_in(self, state: Path, clock: Callable[[], float], balance_cents: int) -> "StandIn":
        """Return a stand-in that keeps what it knows in the file `state`."""


def policy_for(settings: RecruitmentSettings) -> Policy:
    policy: Policy = load_plugin("marketplace", settings.marketplace, MARKETPLACES)(settings)
    return policy
