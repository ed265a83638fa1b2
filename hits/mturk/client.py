"""Publish, grow, expire and delete HITs. With `work`, this makes MTurk a `Marketplace`."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime

from crowdtrial.config.modes import Mode
from crowdtrial.hits import aws
from crowdtrial.hits.addresses import MTURK_SITES
from crowdtrial.hits.context import ClientContext, key_of
from crowdtrial.hits.marketplace import Account, Batch, BatchState, Marketplace, NotYet, Offer, OutcomeUnknown, Refused
from crowdtrial.hits.money import to_cents, to_decimal
from crowdtrial.hits.mturk import questions
from crowdtrial.hits.mturk.api import Json, RequestError
from crowdtrial.hits.mturk.qualifications import WorkerGroups, requirement, requirements
from crowdtrial.hits.mturk.work import MTurkWork
from crowdtrial.hits.statefile import Notes, StateFile

_DAY = 86_400
_COMPENSATION_DAYS = 30
_TEXT_LIMITS = {"Title": 128, "Description": 2000}
_MAX_QUESTION_BYTES = 65_535


class MTurk(MTurkWork, Marketplace):
    def __init__(self, context: ClientContext) -> None:
        super().__init__(context)
        self._settings = context.settings.mturk
        self._notes = StateFile(context.notes, Notes)
        self._groups = WorkerGroups(context, self._api, self._notes)
        self._site = MTURK_SITES[context.mode][0] if context.mode in MTURK_SITES else ""

    def account(self) -> Account:
        balance = self._api.call("GetAccountBalance")["AvailableBalance"]
        rehearsal = self._context.mode is Mode.REHEARSAL
        name = "the rehearsal marketplace" if rehearsal else aws.identity(self._settings.profile)
        return Account(name, "USD", -to_cents(balance[1:]) if balance.startswith("-") else to_cents(balance))

    def publish(self, key: str, offer: Offer, places: int) -> Batch:
        self._context.check_offer(offer, places)
        text = offer.description + (f"\n\nContent warning: {offer.content_warning}" if offer.content_warning else "")
        if self._settings.hit == "framed":
            question = questions.framed(offer.entry_url)
        else:
            question = questions.hosted(offer.title, text, self._site, offer.entry_url)
        hit = self._hit_parameters(offer.title, text, question, offer.reward_cents, places)
        existing = self._find(key)
        if existing:
            return existing
        newcomer = requirement(self._participants_qualification(), "DoesNotExist")
        return self._create(
            key,
            **hit,
            Keywords=self._settings.keywords,
            LifetimeInSeconds=round(self._settings.lifetime_hours * 3600),
            AssignmentDurationInSeconds=offer.allowed_minutes * 60,
            QualificationRequirements=[*requirements(self._settings, self._context.mode), newcomer],
        )

    def publish_compensation(self, key: str, workers: Collection[str], reward_cents: int, message: str) -> Batch:
        """Invite the workers by the qualification's own e-mail, since NotifyWorkers needs decided work."""
        title = f"Payment for a study that you took part in ({self._context.digest(f'title {key}')[:8]})"
        question = questions.hosted(title, message, self._site, None)
        hit = self._hit_parameters(title, message, question, reward_cents, len(set(workers)))
        existing = self._find(key)
        if existing:
            return existing
        invited = self._groups.type_id(key, "payment", f'To be paid, search for the HIT "{title}" and submit it.')
        self._groups.add(invited, workers, notify=True)
        return self._create(
            key,
            **hit,
            Keywords="compensation",
            LifetimeInSeconds=_COMPENSATION_DAYS * _DAY,
            AssignmentDurationInSeconds=3600,
            QualificationRequirements=[requirement(invited, "Exists", guarded="DiscoverPreviewAndAccept")],
        )

    def batches(self) -> list[Batch]:
        listed = self._api.listing("ListHITs", "HITs")
        hits = {hit["HITId"]: hit for hit in listed if self._context.owns(hit.get("RequesterAnnotation", ""))}
        for unlisted in set(self._notes.read().batches.values()) - hits.keys():
            hit = self._undeleted(unlisted)
            if hit:
                hits[unlisted] = hit
        return [self._batch(hit) for hit in sorted(hits.values(), key=lambda hit: hit["CreationTime"])]

    def batch(self, batch_id: str) -> Batch:
        return self._batch(self._api.call("GetHIT", HITId=batch_id)["HIT"])

    def set_places(self, batch_id: str, total: int) -> Batch:
        batch = self.batch(batch_id)
        if batch.places >= total:
            return batch
        if batch.state is BatchState.CLOSED:
            raise Refused("This HIT has expired. Publish another.")
        self._check_size(total)
        try:
            self._api.call_once(
                "CreateAdditionalAssignmentsForHIT",
                HITId=batch_id,
                NumberOfAdditionalAssignments=total - batch.places,
                UniqueRequestToken=self._context.digest(f"places {batch_id} from {batch.places}"),
            )
        except RequestError:
            if self.batch(batch_id).places == batch.places:
                raise
            return self.set_places(batch_id, total)
        added = total - batch.places
        return replace(batch, places=total, open_places=batch.open_places + added)

    def pause(self, batch_id: str) -> None:
        self.close(batch_id)

    def resume(self, batch_id: str) -> None:
        if self.batch(batch_id).state is BatchState.CLOSED:
            raise Refused("This HIT has expired. Publish another.")

    def close(self, batch_id: str) -> None:
        if self.batch(batch_id).state is BatchState.CLOSED:
            return
        past = datetime.fromtimestamp(max(0, int(self._context.clock()) - _DAY), UTC)
        try:
            self._api.call("UpdateExpirationForHIT", HITId=batch_id, ExpireAt=past)
        except RequestError as error:
            if not error.is_repeat and self.batch(batch_id).state is not BatchState.CLOSED:
                raise

    def delete(self, batch_id: str) -> None:
        hit = self._undeleted(batch_id)
        if not hit:
            return
        if self._batch(hit).state is not BatchState.CLOSED:
            raise NotYet("This HIT is still on offer. Stop recruitment first.")
        try:
            self._api.call("DeleteHIT", HITId=batch_id)
        except RequestError:
            if self._undeleted(batch_id):
                raise NotYet("This HIT has work that is unfinished or undecided. Run `pay` first.") from None

    def bar(self, workers: Collection[str]) -> None:
        if workers:
            self._groups.add(self._participants_qualification(), workers, notify=False)

    def _participants_qualification(self) -> str:
        return self._groups.type_id("study", "participants", "Has taken part in this study or an earlier one like it.")

    def _check_size(self, places: int) -> None:
        if not 1 <= places <= self._settings.batch_size:
            raise Refused(f"A HIT has 1 to {self._settings.batch_size} places (recruitment.mturk.batch_size).")

    def _hit_parameters(self, title: str, text: str, question: str, cents: int, places: int) -> Json:
        """Return what every HIT needs, after checking the limits that boto3's service model leaves out."""
        self._check_size(places)
        texts = {"Title": title, "Description": text}
        for name, limit in _TEXT_LIMITS.items():
            if not 0 < len(texts[name]) <= limit:
                raise Refused(f"MTurk takes a {name.lower()} of 1 to {limit:,} characters, not {len(texts[name]):,}.")
        if len(question.encode()) > _MAX_QUESTION_BYTES:
            raise Refused(f"The HIT's page is over MTurk's {_MAX_QUESTION_BYTES:,} bytes. Shorten the public address.")
        return texts | {"Question": question, "Reward": to_decimal(cents), "MaxAssignments": places}

    def _find(self, key: str) -> Batch | None:
        noted = self._notes.read().batches.get(key)
        if noted:
            return self.batch(noted)
        label = self._context.label(key)
        listed = self._api.listing("ListHITs", "HITs")
        return next((self._note(hit) for hit in listed if hit.get("RequesterAnnotation") == label), None)

    def _create(self, key: str, **hit: object) -> Batch:
        try:
            created = self._api.call_once(
                "CreateHIT",
                **hit,
                AutoApprovalDelayInSeconds=round(self._settings.auto_approve_days * _DAY),
                RequesterAnnotation=self._context.label(key),
                UniqueRequestToken=self._context.digest(f"hit {key}"),
            )
        except RequestError as error:
            if not error.is_repeat:
                raise
            named = re.search(r"\b[A-Z0-9]{30}\b", str(error))
            if named:
                return self._note(self._api.call("GetHIT", HITId=named[0])["HIT"])
            existing = self._find(key)
            if existing:
                return existing
            raise OutcomeUnknown("MTurk has this HIT but does not list it yet. Run the command again soon.") from None
        return self._note(created["HIT"])

    def _note(self, hit: Json) -> Batch:
        batch = self._batch(hit)
        with self._notes.edit() as notes:
            notes.batches[batch.key] = batch.id
        return batch

    def _undeleted(self, hit_id: str) -> Json | None:
        try:
            hit: Json = self._api.call("GetHIT", HITId=hit_id)["HIT"]
        except RequestError:
            return None
        return None if hit["HITStatus"] == "Disposed" else hit

    def _batch(self, hit: Json) -> Batch:
        available = hit.get("NumberOfAssignmentsAvailable", 0)
        closed = hit["HITStatus"] == "Disposed" or hit["Expiration"].timestamp() <= self._context.clock()
        return Batch(
            hit["HITId"],
            key_of(hit.get("RequesterAnnotation", "")),
            BatchState.CLOSED if closed else BatchState.OPEN,
            to_cents(hit["Reward"]),
            hit["MaxAssignments"],
            open_places=0 if closed else available,
            working=hit.get("NumberOfAssignmentsPending", 0),
        )
