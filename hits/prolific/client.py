"""Prolific as a `Marketplace`: drafting, publishing, growing, pausing and stopping studies."""

from collections.abc import Collection
from contextlib import suppress

from crowdtrial.hits.context import Context, key_of
from crowdtrial.hits.marketplace import (
    Account,
    Batch,
    BatchState,
    NotYet,
    Offer,
    OutcomeUnknown,
    Refused,
    SubmissionStatus,
)
from crowdtrial.hits.notes import Notes
from crowdtrial.hits.prolific.account import ProlificAccount
from crowdtrial.hits.prolific.api import BadRequest, Json, NotFound
from crowdtrial.hits.prolific.drafts import GROUP_BLOCKLIST, draft
from crowdtrial.hits.prolific.work import ProlificWork
from crowdtrial.hits.statefile import StateFile

_STATES = {
    "UNPUBLISHED": BatchState.DRAFT,
    "PAUSED": BatchState.PAUSED,
    "AWAITING REVIEW": BatchState.CLOSED,
    "COMPLETED": BatchState.CLOSED,
}
_FREED = (SubmissionStatus.RETURNED, SubmissionStatus.TIMED_OUT, SubmissionStatus.REJECTED)


class Prolific(ProlificWork):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._notes = StateFile(context.notes, Notes)
        self._account = ProlificAccount(context, self._api, self._notes)

    def account(self) -> Account:
        return self._account.account()

    def publish(self, key: str, offer: Offer, places: int) -> Batch:
        self._context.check_offer(offer, places)
        label = self._context.label(key)
        study = self._choose(key, [each for each in self._studies() if each["internal_name"] == label])
        if study and _state(study) is not BatchState.DRAFT:
            return self._batch(study)
        self._account.account()
        self._check_cost(offer.reward_cents, places)
        try:
            study = self._save(study, key, offer, places)
            if _state(study) is BatchState.DRAFT:
                study = self._api.decide("POST", f"/studies/{study['id']}/transition/", action="PUBLISH")
                return self._batch(study, untaken=True)
        except BadRequest:
            if not study or _state(study := self._study(study["id"])) is BatchState.DRAFT:
                raise
        return self._batch(study)

    def publish_compensation(self, key: str, workers: Collection[str], reward_cents: int, message: str) -> Batch:
        raise Refused("Prolific needs no compensation study: anyone who arrived can be sent a bonus.")

    def batches(self) -> list[Batch]:
        """One for each key, even if two commands at once each left a draft."""
        noted, by_key = self._notes.read().batches.values(), {}
        studies = self._studies()
        for study in sorted(studies, key=lambda each: (_state(each) is not BatchState.DRAFT, each["id"] in noted)):
            by_key[study["internal_name"]] = study
        kept = [each for each in studies if _state(each) is not BatchState.DRAFT or each in by_key.values()]
        return [self._batch(study) for study in kept]

    def batch(self, batch_id: str) -> Batch:
        return self._batch(self._study(batch_id))

    def set_places(self, batch_id: str, total: int) -> Batch:
        before = self.batch(batch_id)
        if before.places >= total:
            return before
        self._check_cost(before.reward_cents, total - before.places)
        try:
            study = self._api.decide("PATCH", f"/studies/{batch_id}/", total_available_places=total)
        except BadRequest:
            if (study := self._study(batch_id))["total_available_places"] < total:
                raise
        try:
            return self._batch(study)
        except NotYet as error:
            raise OutcomeUnknown(str(error)) from None

    def pause(self, batch_id: str) -> None:
        self._move(batch_id, "PAUSE", BatchState.OPEN)

    def resume(self, batch_id: str) -> None:
        if _state(self._study(batch_id)) is BatchState.CLOSED:
            raise Refused("This study is stopped or full. Add places to reopen it.")
        self._move(batch_id, "START", BatchState.PAUSED)

    def close(self, batch_id: str) -> None:
        self._move(batch_id, "STOP", BatchState.OPEN, BatchState.PAUSED)

    def delete(self, batch_id: str) -> None:
        with suppress(NotFound):
            if _state(self._study(batch_id)) is BatchState.DRAFT:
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
        """Prolific lets names repeat, so the first study to be noted under a key is the one, and other drafts go."""
        if not rivals:
            return None
        published = next((each for each in rivals if _state(each) is not BatchState.DRAFT), None)
        with self._notes.edit() as notes:
            if published or key not in notes.batches:
                notes.batches[key] = (published or rivals[0])["id"]
            chosen = notes.batches[key]
        for rival in rivals:
            if rival["id"] != chosen:
                self.delete(rival["id"])
        return next((each for each in rivals if each["id"] == chosen), None) or self._study(chosen)

    def _save(self, study: Json | None, key: str, offer: Offer, places: int) -> Json:
        """Creates the draft, or brings one from an earlier attempt up to date."""
        project, group = self._account.project(), self._account.barred_group()
        method, path = ("PATCH", f"/studies/{study['id']}/") if study else ("POST", "/studies/")
        try:
            saved = self._api.decide(method, path, **draft(self._context, key, offer, places, project, group))
        except BadRequest as error:
            if GROUP_BLOCKLIST not in str(error):
                raise
            saved = self._api.decide(method, path, **draft(self._context, key, offer, places, project, None))
        return self._choose(key, [saved]) or saved

    def _check_cost(self, reward_cents: int, places: int) -> None:
        quote = self._api.call("POST", "/study-cost-calculator/", reward=reward_cents, total_available_places=places)
        self._check_quote(quote["total_cost"], places * self._fees.reward_cost(reward_cents))

    def _move(self, study_id: str, action: str, *sources: BatchState) -> None:
        if _state(self._study(study_id)) not in sources:
            return
        try:
            self._api.decide("POST", f"/studies/{study_id}/transition/", action=action)
        except BadRequest:
            study = self._study(study_id)
            if study["status"] not in ("ACTIVE", *_STATES):
                raise NotYet("Prolific is still processing this study. Try again in a minute.") from None
            if _state(study) in sources:
                raise

    def _batch(self, study: Json, *, untaken: bool = False) -> Batch:
        state, places = _state(study), round(study["total_available_places"])
        untaken = untaken or state is BatchState.DRAFT
        statuses = [] if untaken else [each.status for each in self.submissions(study["id"])]
        free = max(0, places - sum(status not in _FREED for status in statuses))
        return Batch(
            study["id"],
            key_of(study.get("internal_name") or ""),
            state,
            round(study["reward"]),
            places,
            open_places=free if state is BatchState.OPEN else 0,
            working=statuses.count(SubmissionStatus.WORKING),
        )


def _state(study: Json) -> BatchState:
    """A passing or unknown status counts as open, so that nothing is published in its place."""
    return _STATES.get(study["status"], BatchState.OPEN)
