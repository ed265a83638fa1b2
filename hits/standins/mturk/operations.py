"""Answer the calls that crowdtrial makes to MTurk. Where its behaviour is unknown, take the less convenient one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from xml.sax.saxutils import escape

from crowdtrial.hits.money import to_decimal
from crowdtrial.hits.standins.mturk import validation
from crowdtrial.hits.standins.mturk.records import (
    DAY,
    Assignment,
    GrantedBonus,
    Hit,
    QualificationType,
    Records,
    Refusal,
    new_id,
)

Json = dict[str, Any]
_SEARCH_LAG_SECONDS = 60
_ANSWERS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2005-10-01/QuestionFormAnswers.xsd"


@dataclass(frozen=True)
class Operation:
    """An operation is one call. A `Refusal` undoes whatever it had changed."""

    records: Records
    now: float
    opening_cents: int
    given: Json

    def get_account_balance(self) -> Json:
        held = sum(hit.held(self.now) for hit in self.records.hits.values())
        available = self.opening_cents - self.records.committed(self.now)
        return {"AvailableBalance": to_decimal(available), "OnHoldBalance": to_decimal(held)}

    def create_hit(self) -> Json:
        given: Json = {"MaxAssignments": 1, "AutoApprovalDelayInSeconds": 30 * DAY} | self.given
        validation.read_question(given["Question"])
        validation.check_requirements(given.get("QualificationRequirements", []))
        used = self.records.tokens.get(f"CreateHIT {given.get('UniqueRequestToken')}")
        if used:
            raise Refusal(f'The HIT with ID "{used[1]}" already exists.', "HitAlreadyExists")
        hit = Hit(
            id=new_id(f"hit {len(self.records.hits)}"),
            given=given,
            reward=validation.amount(given["Reward"]),
            places=given["MaxAssignments"],
            created=self.now,
            expires=self.now + given["LifetimeInSeconds"],
        )
        self.records.hits[hit.id] = hit
        self._use_token("CreateHIT", hit)
        self._check_funds()
        return {"HIT": self._show_hit(hit)}

    def get_hit(self) -> Json:
        return {"HIT": self._show_hit(self._hit(even_disposed=True))}

    def list_hits(self) -> Json:
        return self._page("HITs", [hit for hit in self.records.hits.values() if not hit.disposed], self._show_hit)

    def create_additional_assignments_for_hit(self) -> Json:
        hit = self._hit()
        self._use_token("CreateAdditionalAssignmentsForHIT", hit)
        total = hit.places + self.given["NumberOfAdditionalAssignments"]
        if hit.places < 10 <= total:
            raise Refusal("A HIT with under 10 assignments cannot reach 10.", "InvalidMaximumAssignmentsIncrease")
        hit.places = total
        self._check_funds()
        return {}

    def update_expiration_for_hit(self) -> Json:
        hit = self._hit()
        time = self.given["ExpireAt"]
        self._use_token("UpdateExpirationForHIT", hit, f"{hit.id}-{time}")
        hit.expires = time if time > self.now else min(hit.expires, int(self.now))
        self._check_funds()
        return {}

    def delete_hit(self) -> Json:
        hit = self._hit()
        if hit.status(self.now) != "Reviewable" or hit.count("Submitted"):
            raise self._wrong_state(hit)
        hit.disposed = True
        return {}

    def list_assignments_for_hit(self) -> Json:
        hit = self._hit()
        wanted = self.given.get("AssignmentStatuses", ("Submitted", "Approved", "Rejected"))
        ids = [each for each, assignment in hit.assignments.items() if assignment.status in wanted]
        return self._page("Assignments", ids, lambda each: _show_assignment(hit, each))

    def get_assignment(self) -> Json:
        hit, _ = self._assignment()
        return {"Assignment": _show_assignment(hit, self.given["AssignmentId"]), "HIT": self._show_hit(hit)}

    def approve_assignment(self) -> Json:
        _, assignment = self._assignment()
        reversible = self.given.get("OverrideRejection") and self.now < assignment.submitted + 30 * DAY
        if not (assignment.status == "Rejected" and reversible):
            _expect_undecided(assignment)
        assignment.status = "Approved"
        self._check_funds()
        return {}

    def reject_assignment(self) -> Json:
        _, assignment = self._assignment()
        _expect_undecided(assignment)
        if not self.given["RequesterFeedback"]:
            raise Refusal("A rejection needs feedback.")
        assignment.status = "Rejected"
        return {}

    def send_bonus(self) -> Json:
        hit, assignment = self._assignment()
        given = self.given
        cents = validation.amount(given["BonusAmount"])
        if assignment.worker != given["WorkerId"] or not cents:
            raise Refusal(f"Worker {given['WorkerId']} cannot be given that bonus for this assignment.")
        self._use_token("SendBonus", hit)
        self.records.bonuses.append(
            GrantedBonus(
                hit=hit.id,
                assignment=given["AssignmentId"],
                worker=assignment.worker,
                cents=cents,
                reason=given["Reason"],
                time=self.now,
            )
        )
        self._check_funds()
        return {}

    def list_bonus_payments(self) -> Json:
        if "AssignmentId" in self.given:
            self._assignment()
            paid = [bonus for bonus in self.records.bonuses if bonus.assignment == self.given["AssignmentId"]]
        else:
            hit = self._hit(even_disposed=True)
            paid = [bonus for bonus in self.records.bonuses if bonus.hit == hit.id]
        return self._page("BonusPayments", paid, _show_bonus)

    def create_qualification_type(self) -> Json:
        name = self.given["Name"]
        type_id = new_id(f"qualification {self.given['Name']}")
        if type_id in self.records.qualifications:
            raise Refusal("You have already created a QualificationType with this name.")
        self.records.qualifications[type_id] = QualificationType(name=name, created=self.now)
        return {"QualificationType": {"QualificationTypeId": type_id, "Name": name}}

    def list_qualification_types(self) -> Json:
        """Search as MTurk does, loosely and with a lag."""
        words = set(self.given.get("Query", "").split())
        found = [
            {"QualificationTypeId": type_id, "Name": each.name}
            for type_id, each in self.records.qualifications.items()
            if self.now >= each.created + _SEARCH_LAG_SECONDS and (not words or words & set(each.name.split()))
        ]
        return self._page("QualificationTypes", found, dict)

    def associate_qualification_with_worker(self) -> Json:
        qualification = self.records.qualifications.get(self.given["QualificationTypeId"])
        if not qualification:
            raise Refusal("That QualificationType does not exist.", "QualificationTypeDoesNotExist")
        qualification.scores[self.given["WorkerId"]] = self.given.get("IntegerValue", 1)
        if self.given.get("SendNotification", True):
            self.records.emailed.append(self.given["WorkerId"])
        return {}

    def _hit(self, *, even_disposed: bool = False) -> Hit:
        hit = self.records.hits.get(self.given["HITId"])
        if not hit:
            raise Refusal(f"Hit {self.given['HITId']} does not exist.", "HITDoesNotExist")
        if hit.disposed and not even_disposed:
            raise self._wrong_state(hit)
        return hit

    def _assignment(self) -> tuple[Hit, Assignment]:
        wanted = self.given["AssignmentId"]
        hit = self.records.hit_of(wanted)
        if not hit or hit.assignments[wanted].status == "Accepted":
            raise Refusal(f"Assignment {wanted} does not exist.", "AssignmentDoesNotExist")
        if hit.disposed:
            raise self._wrong_state(hit)
        return hit, hit.assignments[wanted]

    def _wrong_state(self, hit: Hit) -> Refusal:
        return Refusal(f"This HIT is currently in the state '{hit.status(self.now)}'.", "InvalidHITState")

    def _use_token(self, operation: str, hit: Hit, token: str | None = None) -> None:
        token = token or self.given.get("UniqueRequestToken")
        if token:
            if f"{operation} {token}" in self.records.tokens:
                raise Refusal(f"The idempotency token {token} has already been processed.", "DuplicateRequest")
            self.records.tokens[f"{operation} {token}"] = (self.now, hit.id)

    def _check_funds(self) -> None:
        if self.records.committed(self.now) > self.opening_cents:
            raise Refusal("This account has insufficient funds for the transaction.", "InsufficientFunds")

    def _page(self, field: str, items: list[Any], show: Callable[[Any], Json]) -> Json:
        """Return a page of a listing. Even the last page with anything on it has a token."""
        start = int(self.given.get("NextToken", 0))
        page = [show(item) for item in items[start : start + self.given.get("MaxResults", 10)]]
        return {field: page, "NumResults": len(page)} | ({"NextToken": str(start + len(page))} if page else {})

    def _show_hit(self, hit: Hit) -> Json:
        hidden = ("UniqueRequestToken", "LifetimeInSeconds")
        return {name: value for name, value in hit.given.items() if name not in hidden} | {
            "HITId": hit.id,
            "HITStatus": hit.status(self.now),
            "CreationTime": hit.created,
            "Expiration": hit.expires,
            "MaxAssignments": hit.places,
            "NumberOfAssignmentsAvailable": hit.available,
            "NumberOfAssignmentsPending": hit.count("Accepted"),
            "NumberOfAssignmentsCompleted": hit.count("Approved", "Rejected"),
        }


def _expect_undecided(assignment: Assignment) -> None:
    if assignment.status != "Submitted":
        raise Refusal("This operation needs an assignment with the status Submitted.", "InvalidAssignmentState")


def _show_assignment(hit: Hit, assignment_id: str) -> Json:
    assignment = hit.assignments[assignment_id]
    fields = "".join(
        f"<Answer><QuestionIdentifier>{escape(name)}</QuestionIdentifier><FreeText>{escape(text)}</FreeText></Answer>"
        for name, text in assignment.answers.items()
    )
    return {
        "AssignmentId": assignment_id,
        "WorkerId": assignment.worker,
        "HITId": hit.id,
        "AssignmentStatus": assignment.status,
        "AcceptTime": assignment.accepted,
        "SubmitTime": assignment.submitted,
        "Answer": f'<QuestionFormAnswers xmlns="{_ANSWERS}">{fields}</QuestionFormAnswers>',
    }


def _show_bonus(bonus: GrantedBonus) -> Json:
    return {
        "WorkerId": bonus.worker,
        "AssignmentId": bonus.assignment,
        "BonusAmount": to_decimal(bonus.cents),
        "Reason": bonus.reason,
        "GrantTime": bonus.time,
    }
