"""A policy says how a marketplace works, so that no code outside `hits` has to ask which one it has.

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
    from crowdtrial.hits.context import ClientContext
    from crowdtrial.hits.standins.base import StandIn


class Policy(ABC):
    """A subclass states where it differs from these defaults, in `__init__` if that depends on its settings."""

    name: str
    """Messages call the marketplace by this name."""
    notice = ""
    """`check` and `launch` tell the researcher this about it."""
    has_sandbox = False
    secret_variables: tuple[str, ...] = ()
    """These environment variables hold the credentials of a live study. A deployment asks for each."""

    currency = "USD"
    """This is the ISO 4217 code of every amount."""
    fees: Fees = PercentFees()
    hourly_floor_cents = 0
    """It allows no less pay than this for an hour of median time."""
    times_work = False
    """That median is taken on its clock. Otherwise it runs from arrival to the end of the trial."""

    tracks_places = True
    """It counts the places that are held. Otherwise only the trial server does, and must keep admission to the cap."""
    identifies_people = True
    """It says who each visitor is. Otherwise every visit is a new person, who cannot be paid for being turned away."""
    one_link_each = False
    """A place is a link, which is spent by being opened."""
    links_are_secret = False
    """A person's link holds something that nobody can guess. Otherwise it resumes only in their own browser."""
    id_parameter = ""
    """A third party names people in this query parameter, and in this column of a result file."""
    largest_batch: int | None = None
    """A batch has at most this many places. If it is None, the study keeps one batch and lets it grow."""
    disposal_seconds: float = 120 * 86_400
    """A batch that it has not listed for this long is taken to be deleted."""
    can_delete_batches = False
    can_draft = False
    """A batch can be saved for the researcher to look at before it is published."""
    has_filters = False
    """It lists the filters that choose an audience, and counts who passes them."""
    least_audience_shown = 1
    """It counts a smaller audience as 0."""
    needs_signed_links = False
    """`read_arrival` lets in only those whose link the marketplace has signed."""
    how_to_join: str = phrase("To take part, open the link that you were sent.")
    """The preview page shows this sentence."""
    how_to_share = ""
    """The researcher is told this with an open link."""

    code_is_personal = True
    """`Submission.code` is the participant's own code. Otherwise everyone has the same, and it proves nothing."""
    lists_unsubmitted = False
    """Everyone who took a place has a submission, even while working or after giving it back."""
    reason_lengths = (1, 5000)
    """These are the fewest and the most characters in the reason for a rejection."""
    can_request_return = False
    least_comprehension_attempts = 1
    """Its rules give people at least this many tries at a comprehension check."""
    auto_approve_days: float | None = None
    """After this long it approves undecided work, even that of someone who declined and was asked to return."""
    has_demographics = False
    can_message = False

    moves_money = True
    """It pays people. Otherwise approvals and bonuses are only a record of what the researcher has to pay."""
    bonus_is_repeatable = True
    """`send_bonus` pays a token at most once, however often and late it is called."""
    bonus_is_queued = False
    """A bonus is only accepted when `send_bonus` returns. It is paid once `bonuses` shows it, if ever."""
    reports_charges = False
    """It quotes the account's own fees, and says what a batch has cost."""
    compensation_places = 0
    """A compensation batch has at most this many places. Above 0, that is how people with no submission are paid."""

    def __init__(self, settings: RecruitmentSettings) -> None:
        self.settings = settings

    @property
    def is_open_link(self) -> bool:
        """Return whether anyone who has the study's address can come, as often as they make up a new ID."""
        return not (self.tracks_places or self.one_link_each)

    @property
    def hides_who_holds_places(self) -> bool:
        """Return whether it counts the places that are held, and says whose they are only once they are submitted."""
        return self.tracks_places and not self.lists_unsubmitted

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
    def client(self, context: "ClientContext") -> Marketplace:
        """Return a client, which has made no call yet and needs no closing."""

    @abstractmethod
    def stand_in(self, state: Path, clock: Callable[[], float], balance_cents: int) -> "StandIn":
        """Return a stand-in that keeps what it knows in the file `state`."""


def policy_for(settings: RecruitmentSettings) -> Policy:
    policy: Policy = load_plugin("marketplace", settings.marketplace, MARKETPLACES)(settings)
    return policy
