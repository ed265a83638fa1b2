"""Draft, publish, grow, pause and stop studies. With `work`, this makes Prolific a `Marketplace`."""

import math
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from crowdtrial.hits.addresses import PROLIFIC_SITE, PROLIFIC_STUDY_PATH
from crowdtrial.hits.context import ClientContext, key_of
from crowdtrial.hits.marketplace import (
    Account,
    Batch,
    BatchState,
    Charges,
    Filter,
    NotYet,
    Offer,
    OutcomeUnknown,
    Refused,
    SubmissionStatus,
)
from crowdtrial.hits.prolific import reports
from crowdtrial.hits.prolific.account import ProlificAccount
from crowdtrial.hits.prolific.api import BadRequest, Json, NotFound
from crowdtrial.hits.prolific.drafts import CLEARED, GROUP_BLOCKLIST, draft
from crowdtrial.hits.prolific.states import awaits_start, is_draft, is_processing, places_of, shown_state, true_state
from crowdtrial.hits.prolific.work import ProlificWork
from crowdtrial.hits.statefile import Notes, StateFile

if TYPE_CHECKING:
    from crowdtrial.hits.exports import ExportRow

_FREED = (SubmissionStatus.RETURNED, SubmissionStatus.TIMED_OUT, SubmissionStatus.REJECTED)


class Prolific(ProlificWork):
    def __init__(self, context: ClientContext) -> None:
        super().__init__(context)
        self._notes = StateFile(context.notes, Notes)
        self._account = ProlificAccount(context, self._api, self._notes)

    def account(self) -> Account:
        return self._account.account()

    def filters(self) -> list[Filter]:
        return self._account.filters()

    def audience(self) -> int:
        return self._account.audience()

    def quote(self, reward_cents: int, places: int) -> int:
        quote = self._api.call("POST", "/study-cost-calculator/", reward=reward_cents, total_available_places=places)
        total: int = round(quote["total_cost"])
        return total

    def charges(self, batch_id: str) -> Charges:
        return reports.charges(self._api, batch_id)

    def demographics(self, batch_id: str) -> "list[ExportRow]":
        return reports.demographics(self._api, batch_id)

    def draft(self, key: str, offer: Offer, places: int) -> Batch:
        return self._batch(self._draft(key, offer, places))

    def publish(self, key: str, offer: Offer, places: int) -> Batch:
        study = self._draft(key, offer, places)
        if not is_draft(study):
            return self._batch(study)
        try:
            return self._batch(self._transition_study(study["id"], "PUBLISH"), untaken=True)
        except BadRequest:
            study = self._study(study["id"])
            if is_draft(study):
                raise
        return self._batch(study)

    def publish_compensation(self, key: str, workers: Collection[str], reward_cents: int, message: str) -> Batch:
        raise Refused("Prolific needs no compensation study: anyone who arrived can be sent a bonus.")

    def batches(self) -> list[Batch]:
        """Return one batch for each key, even if two commands at once each left a draft."""
        noted = self._notes.read().batches.values()
        by_key = {}
        studies = self._studies()
        for study in sorted(studies, key=lambda each: (not is_draft(each), each["id"] in noted)):
            by_key[study["internal_name"]] = study
        kept = [each for each in studies if not is_draft(each) or each in by_key.values()]
        return [self._batch(self._in_full(study)) for study in kept]

    def batch(self, batch_id: str) -> Batch:
        return self._batch(self._study(batch_id))

    def set_places(self, batch_id: str, total: int) -> Batch:
        study = self._study(batch_id)
        before = self._batch(study)
        if before.places >= total:
            return before
        if places_of(study) > total:
            self._note_stopped(batch_id)
            raise Refused("This study has more unopened places than are now wanted. Launch again to publish another.")
        self._check_cost(before.reward_cents, total - before.places)
        with self._notes.edit() as notes:
            notes.growing[batch_id] = before.places
        if places_of(study) < total:
            try:
                study = self._api.call_once("PATCH", f"/studies/{batch_id}/", total_available_places=total)
            except BadRequest:
                study = self._study(batch_id)
                if places_of(study) < total:
                    raise
        try:
            return self._batch(self._start_added_places(study))
        except NotYet as error:
            raise OutcomeUnknown(str(error)) from None

    def pause(self, batch_id: str) -> None:
        study = self._study(batch_id)
        if shown_state(study) is BatchState.OPEN:
            study = self._move(study, "PAUSE")
        if shown_state(study) is BatchState.CLOSED:
            self._stop(study)

    def resume(self, batch_id: str) -> None:
        study = self._study(batch_id)
        state = true_state(study, self._notes.read())
        if state is BatchState.CLOSED:
            raise Refused("This study is stopped. Add places to reopen it.")
        if state is BatchState.PAUSED:
            self._move(study, "START")

    def close(self, batch_id: str) -> None:
        self._stop(self._study(batch_id))

    def delete(self, batch_id: str) -> None:
        with suppress(NotFound):
            if is_draft(self._study(batch_id)):
                self._api.call("DELETE", f"/studies/{batch_id}/")

    def bar(self, workers: Collection[str]) -> None:
        self._account.bar(workers)

    def _study(self, study_id: str) -> Json:
        return self._api.call("GET", f"/studies/{study_id}/")

    def _studies(self) -> list[Json]:
        listed = self._api.listing("/studies/")
        studies = {each["id"]: each for each in listed if self._context.owns(each.get("internal_name") or "")}
        for key, study_id in self._notes.read().batches.items():
            try:  # A study that is renamed on the site keeps its key.
                study = studies.get(study_id) or self._study(study_id)
                studies[study_id] = study | {"internal_name": self._context.label(key)}
            except NotFound:
                with self._notes.edit() as notes:
                    notes.batches = {name: each for name, each in notes.batches.items() if each != study_id}
        return list(studies.values())

    def _choose(self, key: str, rivals: list[Json]) -> Json | None:
        """Return the first study that was noted under this key, and delete the other drafts of the same name."""
        if not rivals:
            return None
        published = next((each for each in rivals if not is_draft(each)), None)
        with self._notes.edit() as notes:
            if published or key not in notes.batches:
                notes.batches[key] = (published or rivals[0])["id"]
            chosen = notes.batches[key]
        for rival in rivals:
            if rival["id"] != chosen:
                self.delete(rival["id"])
        return next((each for each in rivals if each["id"] == chosen), None) or self._study(chosen)

    def _in_full(self, listed: Json) -> Json:
        """Fetch a listed study again, since a listing leaves out the time limit and whether the reward was raised."""
        return self._study(listed["id"]) | {"internal_name": listed["internal_name"]}

    def _draft(self, key: str, offer: Offer, places: int) -> Json:
        """Return the study with this key: as it is if it is published, and otherwise saved with today's offer."""
        self._context.check_offer(offer, places)
        label = self._context.label(key)
        study = self._choose(key, [each for each in self._studies() if each["internal_name"] == label])
        if study and not is_draft(study):
            return self._in_full(study)
        self._account.account()
        self._check_cost(offer.reward_cents, places)
        try:
            return self._save(study, key, offer, places)
        except BadRequest:
            if not study:
                raise
            study = self._in_full(study)
            if is_draft(study):
                raise
            return study

    def _save(self, study: Json | None, key: str, offer: Offer, places: int) -> Json:
        """Create the draft, or bring an earlier one up to date."""
        project = self._account.project()
        group = self._account.barred_group()
        method, path, base = ("PATCH", f"/studies/{study['id']}/", CLEARED) if study else ("POST", "/studies/", {})
        try:
            saved = self._api.call_once(method, path, **base | draft(self._context, key, offer, places, project, group))
        except BadRequest as error:
            if GROUP_BLOCKLIST not in str(error):
                raise
            saved = self._api.call_once(method, path, **base | draft(self._context, key, offer, places, project, None))
        saved = self._choose(key, [saved]) or saved
        if self._context.settings.prolific.signed_links and not saved.get("is_external_study_url_secure"):
            raise Refused(
                "Prolific does not sign this workspace's links, so nobody could enter. "
                "Ask Prolific to enable secure study URLs, or turn off recruitment.prolific.signed_links."
            )
        return saved

    def _check_cost(self, reward_cents: int, places: int) -> None:
        self._check_quote(self.quote(reward_cents, places), places * self._fees.reward_cost(reward_cents))

    def _start_added_places(self, study: Json) -> Json:
        if awaits_start(study, self._notes.read()):
            try:
                study = self._move(study, "START")
            except BadRequest as error:
                self._note_stopped(study["id"])
                raise Refused(f"{error} Launch again to publish the added places as another study.") from None
        self._note_started(study["id"])
        return study

    def _stop(self, study: Json) -> None:
        """Stop the study. Prolific may refuse to stop a full one, which is open again if it comes back on offer."""
        if true_state(study, self._notes.read()) not in (BatchState.OPEN, BatchState.PAUSED):
            return
        try:
            moved = self._move(study, "STOP")
            if shown_state(moved) is not BatchState.CLOSED:  # A place came free in between.
                self._move(moved, "STOP")
        except BadRequest:
            if shown_state(self._study(study["id"])) is not BatchState.CLOSED:
                raise
        self._note_stopped(study["id"])

    def _note_started(self, study_id: str) -> None:
        with self._notes.edit() as notes:
            notes.growing.pop(study_id, None)
            notes.stopped.discard(study_id)

    def _note_stopped(self, study_id: str) -> None:
        with self._notes.edit() as notes:
            notes.growing.pop(study_id, None)
            notes.stopped.add(study_id)

    def _move(self, study: Json, action: str) -> Json:
        """Return the study after the action. A refusal is no error if the study has left its state meanwhile."""
        try:
            return self._transition_study(study["id"], action)
        except BadRequest:
            after = self._study(study["id"])
            if is_processing(after):
                raise NotYet("Prolific is still processing this study. Try again in a minute.") from None
            if shown_state(after) is shown_state(study):
                raise
            return after

    def _transition_study(self, study_id: str, action: str) -> Json:
        return self._api.call_once("POST", f"/studies/{study_id}/transition/", action=action)

    def _batch(self, study: Json, *, untaken: bool = False) -> Batch:
        """Return the study as a batch, without places that wait for START, so that `set_places` is called again."""
        notes = self._notes.read()
        if notes.growing.get(study["id"], math.inf) < places_of(study) and not awaits_start(study, notes):
            self._note_started(study["id"])  # The reply to the raise, or to START, was lost.
            notes = self._notes.read()
        state = true_state(study, notes)
        places = notes.growing[study["id"]] if awaits_start(study, notes) else places_of(study)
        statuses = [] if untaken or is_draft(study) else [each.status for each in self.submissions(study["id"])]
        free = max(0, places - sum(status not in _FREED for status in statuses))
        minutes = study.get("maximum_allowed_time")
        is_live = self._context.standin is None
        return Batch(
            study["id"],
            key_of(study.get("internal_name") or ""),
            state,
            reports.present_reward(self._api, study, statuses.count(SubmissionStatus.APPROVED)),
            places,
            open_places=free if state is BatchState.OPEN else 0,
            working=statuses.count(SubmissionStatus.WORKING),
            allowed_minutes=math.ceil(minutes) if minutes else None,
            url=PROLIFIC_SITE + PROLIFIC_STUDY_PATH + study["id"] if is_live else "",
            signs_links=bool(study.get("is_external_study_url_secure")),
        )
