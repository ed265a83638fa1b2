"""Qualifications say who may take a HIT: by the study file's requirements, and by the study's groups of workers."""

import re
from collections.abc import Collection
from contextlib import suppress

from crowdtrial.config.modes import Mode
from crowdtrial.config.recruitment import MTurkSettings
from crowdtrial.hits.addresses import MTURK_WORKER
from crowdtrial.hits.context import ClientContext
from crowdtrial.hits.marketplace import NotYet
from crowdtrial.hits.mturk.api import Api, Json, RequestError
from crowdtrial.hits.statefile import Notes, StateFile

APPROVAL_RATE = "000000000000000000L0"
APPROVED_HITS = "00000000000000000040"
LOCALE = "00000000000000000071"
ADULT = "00000000000000000060"
MASTERS = "2F1QJWKUDD8XADTFD2Q0G6UTO95ALH"
SANDBOX_MASTERS = "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6"
_SPARE_NAMES = 20


def requirement(type_id: str, comparator: str, *values: int, guarded: str = "Accept") -> Json:
    wanted = {"IntegerValues": list(values)} if values else {}
    return {"QualificationTypeId": type_id, "Comparator": comparator, "ActionsGuarded": guarded, **wanted}


def requirements(settings: MTurkSettings, mode: Mode) -> list[Json]:
    found = [requirement(each.id, each.comparator, *each.values) for each in settings.qualifications]
    if settings.locales:
        places = [dict(zip(("Country", "Subdivision"), code.split("-"), strict=False)) for code in settings.locales]
        found.append(requirement(LOCALE, "In") | {"LocaleValues": places})
    if settings.min_approval_percent:
        found.append(requirement(APPROVAL_RATE, "GreaterThanOrEqualTo", settings.min_approval_percent))
    if settings.min_approved_hits:
        found.append(requirement(APPROVED_HITS, "GreaterThanOrEqualTo", settings.min_approved_hits))
    if settings.adults_only:
        found.append(requirement(ADULT, "EqualTo", 1, guarded="PreviewAndAccept"))
    if settings.masters:
        found.append(requirement(SANDBOX_MASTERS if mode is Mode.SANDBOX else MASTERS, "Exists"))
    return found


class WorkerGroups:
    """The study keeps its own groups of workers, each of which is a qualification type."""

    def __init__(self, context: ClientContext, api: Api, notes: StateFile[Notes]) -> None:
        self._context = context
        self._api = api
        self._notes = notes

    def type_id(self, key: str, purpose: str, description: str) -> str:
        name = f"{self._context.label(key)} {purpose}"
        known = self._notes.read().groups.get(name)
        if known:
            return known
        created = self._find_or_create(name, description)
        with self._notes.edit() as notes:
            return notes.groups.setdefault(name, created)

    def add(self, type_id: str, workers: Collection[str], *, notify: bool) -> None:
        """Grant the qualification. Skip anyone whom MTurk does not know, since an arrival's ID can be made up."""
        marks = {self._context.digest(f"{type_id} {w}"): w for w in workers if re.fullmatch(MTURK_WORKER, w)}
        granted = set()
        for mark in sorted(marks.keys() - self._notes.read().members):
            with suppress(RequestError):
                self._api.call(
                    "AssociateQualificationWithWorker",
                    QualificationTypeId=type_id,
                    WorkerId=marks[mark],
                    IntegerValue=1,
                    SendNotification=notify,
                )
                granted.add(mark)
        if granted:
            with self._notes.edit() as notes:
                notes.members |= granted

    def _find_or_create(self, stem: str, description: str) -> str:
        """Return the type's ID. A taken name that the search does not show yet was never used, so the next will do."""
        for number in range(1, _SPARE_NAMES + 1):
            name = f"{stem} {number}"
            try:
                created = self._api.call(
                    "CreateQualificationType", Name=name, Description=description, QualificationTypeStatus="Active"
                )
                return str(created["QualificationType"]["QualificationTypeId"])
            except RequestError as error:
                if "already" not in str(error):
                    raise
            search = {"Query": name, "MustBeRequestable": False, "MustBeOwnedByCaller": True}
            for found in self._api.listing("ListQualificationTypes", "QualificationTypes", **search):
                if found["Name"] == name:
                    return str(found["QualificationTypeId"])
        raise NotYet("MTurk does not list this study's qualification yet. Try again in a few minutes.")
