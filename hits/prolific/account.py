"""Ask the Prolific workspace that pays for a study about its balance, project and audience, and bar people there."""

import re
from collections.abc import Collection
from functools import cached_property

from crowdtrial.hits.addresses import PROLIFIC_ID
from crowdtrial.hits.context import ClientContext
from crowdtrial.hits.marketplace import Account, Filter, Refused
from crowdtrial.hits.prolific.api import Api, BadRequest, Json
from crowdtrial.hits.prolific.drafts import selected_filters
from crowdtrial.hits.statefile import Notes, StateFile


class ProlificAccount:
    def __init__(self, context: ClientContext, api: Api, notes: StateFile[Notes]) -> None:
        self._context = context
        self._api = api
        self._notes = notes
        self._settings = context.settings.prolific

    def account(self) -> Account:
        balance = self._api.call("GET", f"/workspaces/{self._workspace['id']}/balance/")
        currency = balance["currency_code"]
        if currency != self._settings.currency:
            raise Refused(
                f"The Prolific workspace pays in {currency}, not {self._settings.currency}. "
                "Set recruitment.prolific.currency, and check the study's amounts."
            )
        return Account(self._workspace["title"], currency, round(balance["available_balance"]))

    def project(self) -> str:
        """Return the project's ID. Given none, Prolific would use one that another workspace may pay for."""
        ids = [project["id"] for project in self._api.listing(f"/workspaces/{self._workspace['id']}/projects/")]
        if not ids or self._settings.project not in (None, *ids):
            raise Refused("The Prolific workspace has no such project. Create one; set recruitment.prolific.project.")
        return self._settings.project or str(ids[0])

    def filters(self) -> list[Filter]:
        return [_filter(row) for row in self._api.listing("/filters/", "filter_id", workspace_id=self._workspace["id"])]

    def audience(self) -> int:
        wanted = selected_filters(self._settings, None)
        counted = self._api.call("POST", "/eligibility-count/", filters=wanted, workspace_id=self._workspace["id"])
        return int(counted["count"])

    def barred_group(self) -> str | None:
        """Return the ID of the group that is kept out of the study, or None if the account may not have groups."""
        name = f"{self._context.label('study')} participants"
        known = self._notes.read().groups.get(name)
        if known:
            return known
        place = {"workspace_id": self._workspace["id"]}
        try:
            listed = self._api.listing("/participant-groups/", active="true", **place)
            group = next((each for each in listed if each["name"] == name), None)
            group = group or self._api.call("POST", "/participant-groups/", name=name, **place)
        except BadRequest:
            return None
        with self._notes.edit() as notes:
            return notes.groups.setdefault(name, group["id"])

    def bar(self, workers: Collection[str]) -> None:
        known = self._notes.read().members
        new = sorted({w for w in workers if re.fullmatch(PROLIFIC_ID, w) and self._context.digest(w) not in known})
        group = self.barred_group() if new else None
        if group:
            self._add(group, new)

    def _add(self, group: str, workers: list[str]) -> None:
        """Add workers to a group. One made-up ID spoils a call, so a list that is refused is tried in halves."""
        try:
            self._api.call("POST", f"/participant-groups/{group}/participants/", participant_ids=workers)
        except BadRequest:
            half = len(workers) // 2
            if half:
                self._add(group, workers[:half])
                self._add(group, workers[half:])
            return
        with self._notes.edit() as notes:
            notes.members.update(map(self._context.digest, workers))

    @cached_property
    def _workspace(self) -> Json:
        listed = self._api.listing("/workspaces/")
        fitting = [each for each in listed if self._settings.workspace in (None, each["id"])]
        if len(fitting) != 1:
            choices = ", ".join(f"{each['id']} ({each['title']})" for each in listed) or "the account has none"
            raise Refused(f"Set recruitment.prolific.workspace to the workspace that pays: {choices}.")
        return fitting[0]


def _filter(row: Json) -> Filter:
    """Return a filter, without any choices that are people."""
    choices = {} if row.get("data_type") == "ParticipantID" else row.get("choices") or {}
    return Filter(
        row["filter_id"],
        row.get("title") or "",
        row.get("question") or row.get("description") or "",
        {name: str(meaning) for name, meaning in choices.items()},
        (row.get("min"), row.get("max")) if row.get("type") == "range" else None,
    )
