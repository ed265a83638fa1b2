"""The `[recruitment]` table of the study file, and its table for each marketplace."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator
from pydantic_core import PydanticKnownError

from crowdtrial.config.plugins import MARKETPLACES, installed
from crowdtrial.config.section import Section

_Locale = Annotated[str, Field(pattern=r"^[A-Z]{2}(-[A-Z0-9]{1,3})?$")]
_ProlificId = Annotated[str, Field(pattern=r"^[0-9a-f]{24}$")]
_MAX_REQUIREMENTS = 10


class Qualification(Section):
    """A requirement on one of MTurk's qualification types."""

    id: str = Field(pattern=r"^[A-Z0-9]{1,64}$")
    """The qualification type's ID."""
    comparator: Literal[
        "Exists",
        "DoesNotExist",
        "EqualTo",
        "NotEqualTo",
        "LessThan",
        "LessThanOrEqualTo",
        "GreaterThan",
        "GreaterThanOrEqualTo",
        "In",
        "NotIn",
    ] = "Exists"
    """How a worker's score is compared with `values`."""
    values: tuple[int, ...] = ()
    """None for `Exists` and `DoesNotExist`, up to 15 for `In` and `NotIn`, otherwise one."""

    @model_validator(mode="after")
    def _values_suit_the_comparator(self) -> Self:
        most = {"Exists": 0, "DoesNotExist": 0, "In": 15, "NotIn": 15}.get(self.comparator, 1)
        if not min(most, 1) <= len(self.values) <= most:
            wanted = {0: "no values", 1: "one value", 15: "1 to 15 values"}[most]
            raise ValueError(f"the comparator {self.comparator} takes {wanted}")
        return self


class MTurkSettings(Section):
    """Used when `marketplace = "mturk"`. Credentials come from the environment or an AWS profile."""

    hit: Literal["framed", "link-and-code"] = "framed"
    """`framed` shows the study inside MTurk's page. `link-and-code` links to it and asks for the completion code."""
    profile: str | None = None
    """The AWS profile to use. Without it, boto3's usual search for credentials applies."""
    keywords: str = Field("research, study, text", max_length=1000)
    """Search terms for workers, separated by commas."""
    locales: tuple[_Locale, ...] = Field((), max_length=30)
    """Where workers must live, as ISO 3166 codes such as `US` or `US-PA`. Empty means anywhere."""
    min_approval_percent: int = Field(0, ge=0, le=100)
    """The lowest approval rate that a worker may have."""
    min_approved_hits: int = Field(0, ge=0)
    """The fewest approved HITs that a worker may have. Set it with the rate, which says little about a newcomer."""
    adults_only: bool = False
    """Requires workers to have agreed to see adult content."""
    masters: bool = False
    """Requires MTurk's Masters qualification, which adds 5% of the reward to the fee."""
    qualifications: tuple[Qualification, ...] = ()
    """Further requirements."""
    batch_size: int = Field(9, ge=1, le=100_000)
    """The most places in one HIT. From 10, MTurk's fee on rewards doubles."""
    lifetime_hours: float = Field(72, ge=0.01, le=8760)
    """How long a HIT stays on offer."""
    auto_approve_days: float = Field(7, ge=0, le=30)
    """When MTurk approves work that you have not reviewed. After that it cannot be rejected."""

    @model_validator(mode="after")
    def _requirements_fit(self) -> Self:
        built_in = [self.locales, self.min_approval_percent, self.min_approved_hits, self.adults_only, self.masters]
        if sum(map(bool, built_in)) + len(self.qualifications) >= _MAX_REQUIREMENTS:
            raise ValueError("MTurk allows 10 requirements and one keeps earlier participants out; set at most 9")
        return self


class ProlificSettings(Section):
    """Used when `marketplace = "prolific"`. The token comes from `PROLIFIC_API_TOKEN`."""

    workspace: _ProlificId | None = None
    """The workspace that pays. Needed when the account has several."""
    project: _ProlificId | None = None
    """The project, in that workspace, that holds the study."""
    currency: Literal["USD", "GBP"] = "USD"
    """The workspace's currency. Nothing is published if Prolific reports another."""
    fee_percent: float = Field(33.34, ge=0, le=100)
    """Prolific's fee on rewards and bonuses. Nothing is published or paid if Prolific quotes more."""
    vat_percent: float = Field(20, ge=0, le=100)
    """The tax on that fee."""
    devices: tuple[Literal["desktop", "tablet", "mobile"], ...] = Field(("desktop",), min_length=1)
    """The devices that participants are told they may use."""
    filters: dict[str, tuple[str, ...] | dict[Literal["lower", "upper"], JsonValue]] = Field(default_factory=dict)
    """Prolific's filters by ID: a list of choices, or a range such as `approval_rate = {lower = 95, upper = 100}`."""
    exclude_studies: tuple[_ProlificId, ...] = ()
    """IDs of Prolific studies whose participants may not take part."""
    max_concurrent: int | None = Field(None, ge=1)
    """The most people who may work at once."""
    signed_links: bool = False
    """Lets in only those whose link Prolific has signed. Prolific enables this for some workspaces."""

    @model_validator(mode="after")
    def _signatures_name_a_workspace(self) -> Self:
        if self.signed_links and not self.workspace:
            raise ValueError("signed_links needs workspace, to tell your links from those of other researchers")
        return self


class LinkSettings(Section):
    """Used when `marketplace = "link"`: you hand out the links, and pay from the payout sheet."""

    single_use: bool = False
    """Makes one link per place, each good for one person. Otherwise everyone uses the same link."""
    id_parameter: str = Field("id", pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,39}$")
    """The query parameter in which a panel or class list adds a person's ID to the open link."""
    require_id: bool = False
    """Turns away anyone who opens the open link without an ID."""
    return_url: str | None = Field(None, pattern=r"^https://[^\s/]+\S*$")
    """Where people go when they finish. `{id}` and `{code}` are replaced with their ID and completion code."""
    currency: str = Field("USD", pattern=r"^[A-Z]{3}$")
    """The currency that you pay in."""

    @model_validator(mode="after")
    def _id_parameter_is_free(self) -> Self:
        if self.id_parameter in ("batch", "link"):
            raise ValueError(f"the links use {self.id_parameter!r} themselves; choose another id_parameter")
        return self


class RecruitmentSettings(Section):
    """Where participants come from, and how many."""

    marketplace: str = "prolific"
    """Where the study is published: `prolific`, `link`, `mturk`, or a marketplace that you installed."""
    per_condition: int = Field(25, ge=1, le=100_000)
    """The quota of usable participants in each condition or, where people do several blocks, in each sequence."""
    public_url: str | None = None
    """The HTTPS address at which participants reach `crowdtrial serve`. Needed outside rehearsal."""
    bar_studies: tuple[str, ...] = ()
    """Earlier studies whose workers may not take part: each a study folder, or a CSV file with a `worker` column."""
    mturk: MTurkSettings = MTurkSettings()
    prolific: ProlificSettings = ProlificSettings()
    link: LinkSettings = LinkSettings()
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """The settings of a marketplace that you installed."""

    @field_validator("marketplace")
    @classmethod
    def _is_installed(cls, name: str) -> str:
        known = installed(MARKETPLACES)
        if name not in known:
            raise PydanticKnownError("literal_error", {"expected": " or ".join(map(repr, known))})
        return name
