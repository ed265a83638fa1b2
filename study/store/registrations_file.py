"""The file in which a study remembers its registrations. It is beside the study file, since they belong to no mode."""

import hashlib
import json
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from crowdtrial.config.errors import UserError
from crowdtrial.config.upgrade import registration_parts
from crowdtrial.files.atomic import write_atomically
from crowdtrial.study.store.models import Json

REGISTRATIONS_FILE = "registrations.json"
MAX_BYTES = 100_000_000
_REMEDY = "Put back the file that `crowdtrial register` wrote, or move it away to leave the study unregistered."


class _Record(BaseModel):
    hash: str
    at: AwareDatetime
    people: dict[str, int]
    design: Json
    plan: Json
    quotas: dict[str, int]
    document: str = ""


def read_registration_records(folder: Path) -> list[Json]:
    """Return the records as they were stored, the earliest first. Refuse any that its hash does not stand for."""
    path = folder / REGISTRATIONS_FILE
    if not path.exists():
        return []
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. {_REMEDY}")
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    try:
        TypeAdapter(list[_Record]).validate_json(content)
    except ValidationError as error:
        raise UserError(f"{path} is damaged. {_REMEDY}") from error
    records: list[Json] = json.loads(content)
    if not all(map(_has_its_hash, records)):
        raise UserError(f"{path} was edited, and no longer has the settings that its hashes stand for. {_REMEDY}")
    return records


def add_registration_record(folder: Path, record: Json) -> None:
    """Append a record, and leave the earlier ones as they are."""
    records = [*read_registration_records(folder), record]
    text = json.dumps(records, indent=1, ensure_ascii=False) + "\n"
    write_atomically(folder / REGISTRATIONS_FILE, text.encode(), durable=True)


def hashed_text(record: Json) -> str:
    """Return the text whose SHA-256 is the registration's hash."""
    hashed, _ = registration_parts(record)
    return json.dumps(hashed, indent=1, sort_keys=True) + "\n"


def registration_hash(record: Json) -> str:
    return hashlib.sha256(hashed_text(record).encode()).hexdigest()


def _has_its_hash(record: Json) -> bool:
    try:
        return bool(record["hash"] == registration_hash(record))
    except (KeyError, ValueError):
        return False
