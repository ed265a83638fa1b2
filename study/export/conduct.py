"""Describe for `study.json` how a study was conducted: when, for what pay, and under which registration."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from statistics import mean, median

from sqlalchemy.orm import Session

from crowdtrial.config.differences import Difference
from crowdtrial.config.modes import Mode
from crowdtrial.study.designs.protocol import frozen_quotas
from crowdtrial.study.designs.registrations import Registration, read_registrations
from crowdtrial.study.participants.looks import interim_looks
from crowdtrial.study.participants.quotas import item_counts
from crowdtrial.study.participants.standing import Standing
from crowdtrial.study.payment.rules.dues import seconds_taken
from crowdtrial.study.payment.rules.matching import match_submissions
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.state import participant_states
from crowdtrial.study.store.models import Json, Participant, Role
from crowdtrial.study.store.money import BatchStage
from crowdtrial.study.workspace import Workspace


def conduct_facts(
    session: Session, workspace: Workspace, snapshot: PaymentSnapshot, people: Sequence[Participant]
) -> Json:
    """Return the dates, pay, recruitment and registration of one folder's people. What is not known is left out."""
    found = {
        "dates": _dates(people),
        "pay": _pay(snapshot, people),
        "recruitment": _recruitment(session, workspace, snapshot, people),
        "extra_places": _extra_places(snapshot),
        "registration": _registration(workspace, snapshot, people),
    }
    return {key: part for key, part in found.items() if part}


def _day(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}"


def _dates(people: Sequence[Participant]) -> Json:
    consents = [person.consented_at for person in people]
    finishes = [person.ended_at for person in people if person.code]
    days = [_day(time) for time in (*consents, *finishes) if time]
    return {"first": min(days), "last": max(days)} if days else {}


def _pay(snapshot: PaymentSnapshot, people: Sequence[Participant]) -> Json:
    """Summarise the pay of those who finished, timed as for the floor on hourly pay. No one's own amount is given."""
    exported = {person.id for person in people}
    states = participant_states(snapshot, match_submissions(snapshot))
    finishers = {
        state.person: state
        for state in states
        if state.standing is Standing.COMPLETE and state.person.participant.id in exported
    }
    if not finishers:
        return {}
    seconds = {person: seconds_taken(snapshot, person, state.matches) for person, state in finishers.items()}
    hours = {person: max(taken, 1) / 3600 for person, taken in seconds.items()}
    paid = {person: state.paid_cents for person, state in finishers.items() if state.paid_cents}
    pay: Json = {
        "currency": snapshot.currency,
        "rewards_cents": sorted({person.terms.reward_cents for person in finishers}),
        "finished": len(finishers),
        "median_minutes": round(60 * median(hours.values()), 2),
        "reward_hourly_cents": round(median(person.terms.reward_cents / hours[person] for person in finishers)),
        "paid": len(paid),
    }
    if paid:
        pay["mean_paid_cents"] = round(mean(paid.values()))
        pay["paid_hourly_cents"] = round(median(cents / hours[person] for person, cents in paid.items()))
    return pay


def _recruitment(
    session: Session, workspace: Workspace, snapshot: PaymentSnapshot, people: Sequence[Participant]
) -> Json:
    """Return a live study's quotas, whether more people can come, and the earlier looks at its outcomes."""
    run = workspace.store.run(session)
    if not run.frozen or not people or any(person.role is Role.PILOT for person in people):
        return {}
    looks = [
        {"date": _day(look["at"]), "how": look["how"], "finished": look["finished"]}
        for look in interim_looks(session, run)
    ]
    return {
        "quotas": frozen_quotas(run.frozen),
        "is_open": run.admitting or any(batch.stage is BatchStage.PAUSED for batch in snapshot.batches),
        "interim_looks": looks,
    }


def _extra_places(snapshot: PaymentSnapshot) -> dict[str, int]:
    """Return the most places that each sequence has had beyond its quota, for items that lacked raters."""
    counts = item_counts(snapshot.run)
    return {name: count.most_extra_places for name, count in counts.items() if count.most_extra_places}


def _quotas_run(workspace: Workspace, people: Sequence[Participant]) -> dict[str, int]:
    """Return each sequence's highest quota on record, since one that was raised may have been put back."""
    frozen = workspace.store.current_run().frozen
    on_record = [workspace.study_of(name).quotas for name in {person.design for person in people}]
    on_record.append(frozen_quotas(frozen) if frozen else {})
    todays = workspace.study.quotas
    return {name: max(quota, *(quotas.get(name, 0) for quotas in on_record)) for name, quota in todays.items()}


def _registration(workspace: Workspace, snapshot: PaymentSnapshot, people: Sequence[Participant]) -> Json:
    """Describe the binding registration: the last before anyone took part, or else the first. None binds a pilot."""
    if any(person.role is Role.PILOT for person in people):
        return {}
    registrations = read_registrations(workspace.folder)
    if not registrations:
        return {}
    before = [_people_before(each, snapshot) for each in registrations]
    number = max((number for number, count in enumerate(before) if not count), default=0)
    binding = registrations[number]
    differences: Counter[Difference] = Counter()
    for name, count in Counter(person.design for person in people).items():
        differences.update(dict.fromkeys(binding.design_differences(workspace.design_named(name)), count))
    history = [
        {"hash": each.hash, "date": f"{each.at:%Y-%m-%d}", "people_before": count}
        for each, count in zip(registrations, before, strict=True)
    ]
    return history[number] | {
        "pilot_before": binding.people.get("pilot", 0) if workspace.mode is Mode.LIVE else 0,
        "replaced": number,
        "plan": binding.plan,
        "quotas": binding.quotas,
        "quotas_run": _quotas_run(workspace, people),
        "differences": [asdict(each) | {"people": count} for each, count in differences.items()],
        "later": history[number + 1 :],
    }


def _people_before(registration: Registration, snapshot: PaymentSnapshot) -> int:
    """Count the people who had consented before a registration.

    It is the greater of two counts: the database's, which `register` may not have had, and the registration's own,
    which outlasts `forget`.
    """
    if snapshot.run.simulated:
        return 0
    everyone = (person.participant for person in snapshot.people)
    times = (each.consented_at for each in everyone if each.role is Role.MAIN and each.consented_at)
    counted = sum(time < registration.at.timestamp() for time in times)
    if snapshot.run.mode is not Mode.LIVE:
        return counted
    return max(counted, registration.people.get("live", 0))
