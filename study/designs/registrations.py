"""A registration: the design, plan and quotas of a study as they stood when it was preregistered."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from crowdtrial.config.differences import Difference, differences
from crowdtrial.config.upgrade import KeptDefaults, registration_parts, upgrade_record
from crowdtrial.study.designs.design import Design
from crowdtrial.study.designs.settings import published, published_settings
from crowdtrial.study.store.models import Json
from crowdtrial.study.store.registrations_file import hashed_text, read_registration_records, registration_hash


@dataclass(frozen=True)
class Registration:
    hash: str
    text: str
    """The text whose SHA-256 is `hash`, as it was registered."""
    at: datetime
    people: dict[str, int]
    """How many had taken part by then: in `live`, `sandbox` and `rehearsal` mode, and in the live `pilot`."""
    design: Json
    """The design's published settings, in today's shape."""
    plan: Json
    """The analysis plan, in today's shape."""
    quotas: dict[str, int]
    document: str
    """The preregistration, as it was written."""

    def differences(self, later: "Registration") -> list[Difference]:
        """Return what a later registration changes, in the design, the plan and the quotas."""
        before, after = (each.design | {"plan": each.plan, "quota": each.quotas} for each in (self, later))
        return differences(before, after)

    def design_differences(self, design: Design) -> list[Difference]:
        """Return how a design that people met differs from the registered one."""
        return differences(self.design, published_settings(design))


def new_registration_record(design: Design, kept: KeptDefaults, people: dict[str, int], now: float) -> Json:
    """Return what is stored of a registration, but for its `document`. `design` must have today's plan and quotas."""
    study = design.study
    record = {
        "at": datetime.fromtimestamp(now, UTC).isoformat(),
        "people": people,
        "design": published_settings(design),
        "plan": study.plan.model_dump(mode="json"),
        "quotas": study.quotas,
        "defaults": kept.to_store(study.task.kind),
    }
    return {"hash": registration_hash(record), **record}


def registration_from(record: Json) -> Registration:
    _, stored = registration_parts(record)
    settings = upgrade_record(stored, complete=True)
    return Registration(
        hash=record["hash"],
        text=hashed_text(record),
        at=datetime.fromisoformat(record["at"]),
        people=record["people"],
        design=published(settings),
        plan=settings["plan"],
        quotas=record["quotas"],
        document=record.get("document", ""),
    )


def read_registrations(folder: Path) -> list[Registration]:
    """Return the study's registrations, the earliest first."""
    return [registration_from(record) for record in read_registration_records(folder)]
