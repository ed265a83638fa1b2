"""The registrations that a study remembers. They are in a file beside the study file, since they belong to no mode."""

import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from crowdtrial.config.errors import UserError
from crowdtrial.files.atomic import write_atomically
from crowdtrial.study.designs.design import Design
from crowdtrial.study.designs.settings import Difference, Settings, settings_of
from crowdtrial.study.store.models import Json

REGISTRATIONS_FILE = "registrations.json"
MAX_BYTES = 100_000_000


class Registration(BaseModel, frozen=True):
    hash: str
    """The SHA-256 of `text`."""
    at: AwareDatetime
    people: dict[str, int]
    """How many had taken part by then: in `live`, `sandbox` and `rehearsal` mode, and in the live `pilot`."""
    design: Settings
    plan: Settings
    quotas: dict[str, int]
    document: str = ""
    """The preregistration, as it was written."""

    @property
    def text(self) -> str:
        """What the hash covers."""
        covered = {"design": self.design.chosen, "plan": self.plan.chosen, "quotas": self.quotas}
        return json.dumps(covered, indent=1, sort_keys=True) + "\n"

    def differences(self, later: "Registration") -> list[Difference]:
        def rest(each: Registration) -> Settings:
            return Settings(*({"plan": plan, "quota": each.quotas} for plan in (each.plan.full, each.plan.chosen)))

        return [*self.design.differences(later.design), *rest(self).differences(rest(later))]


_LIST = TypeAdapter(list[Registration])


def registration_of(design: Design, people: dict[str, int], now: float) -> Registration:
    """`design` is today's, and so has today's plan and quotas."""
    study = design.study
    plans: list[Json] = [study.plan.model_dump(mode="json", exclude_defaults=each) for each in (False, True)]
    unhashed = Registration(
        hash="",
        at=datetime.fromtimestamp(now, UTC),
        people=people,
        design=settings_of(design),
        plan=Settings(*plans),
        quotas=study.quotas,
    )
    return unhashed.model_copy(update={"hash": _sha256(unhashed.text)})


def read_registrations(folder: Path) -> list[Registration]:
    """The earliest first."""
    path = folder / REGISTRATIONS_FILE
    if not path.exists():
        return []
    remedy = "Put back the file that `crowdtrial register` wrote, or move it away to leave the study unregistered."
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. {remedy}")
    try:
        found = _LIST.validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise UserError(f"{path} is damaged. {remedy}") from error
    if any(each.hash != _sha256(each.text) or not _agrees(each.design) or not _agrees(each.plan) for each in found):
        raise UserError(f"{path} was edited, and no longer has the settings that its hashes stand for. {remedy}")
    return found


def write_registrations(folder: Path, registrations: list[Registration]) -> None:
    write_atomically(folder / REGISTRATIONS_FILE, _LIST.dump_json(registrations, indent=1) + b"\n", durable=True)


def _agrees(settings: Settings) -> bool:
    def within(part: object, whole: object) -> bool:
        if isinstance(part, dict) and isinstance(whole, dict):
            return all(within(value, whole.get(key)) for key, value in part.items())
        if isinstance(part, list) and isinstance(whole, list):
            return len(part) == len(whole) and all(map(within, part, whole))
        return part == whole

    return within(settings.chosen, settings.full)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
