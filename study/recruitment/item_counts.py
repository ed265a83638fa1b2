"""Count the items that lack raters, and add places for them once a quota is met, as a time limit makes necessary."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.study.designs.variants import digest, variant_of
from crowdtrial.study.participants.quotas import ItemCount, item_counts
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role
from crowdtrial.study.task import runner_of
from crowdtrial.study.trials.lookup import peer_trials
from crowdtrial.study.workspace import Workspace

_USABLE = (
    select(Participant.id, Participant.sequence, Participant.seat)
    .filter_by(role=Role.MAIN, status=ParticipantStatus.COMPLETE, excluded=False)
    .order_by(Participant.id)
)


def refresh_item_counts(workspace: Workspace) -> None:
    """Count the usable people's answers by item, and store the result, unless the same people were counted before.

    Paying and looking must not depend on the corpus, so if that cannot be loaded, the last count stands.
    """
    with suppress(UserError):
        _count_and_store(workspace)


def _count_and_store(workspace: Workspace) -> None:
    study = workspace.study
    counts = {}
    with workspace.store.read() as session:
        run = workspace.store.run(session)
        usable = session.execute(_USABLE).all()
        basis = digest([[person.id for person in usable], study.model_dump(mode="json")])
        if run.item_counts and run.item_counts["basis"] == basis:
            return
        earlier = item_counts(run)
        for sequence in study.sequences:
            name = sequence.name
            finished_trials = partial(peer_trials, session, Role.MAIN, name, now=math.inf)
            lacking = runner_of(study).shortfall(
                study, sequence, lambda block: workspace.tasks[variant_of(study, block)], finished_trials
            )
            if lacking.items:
                seats = [person.seat for person in usable if person.sequence == name]
                extra = _extra_places(study.quotas[name], seats, lacking.people)
                most = max(extra, earlier[name].most_extra_places if name in earlier else 0)
                counts[name] = asdict(ItemCount(lacking.items, lacking.short, extra, most, lacking.counted))
    if counts or run.item_counts:
        workspace.store.set_run(item_counts={"basis": basis, "sequences": counts})


def _extra_places(quota: int, seats: Sequence[int | None], people: int) -> int:
    """Return by how much to raise a quota so that `people` more can come, given the usable people's seats.

    Only a quota that is met is raised, since its own people may yet answer the items. It is at most doubled.
    """
    held = set(seats)
    if not people or not held.issuperset(range(quota)):
        return 0
    free = (seat for seat in itertools.count(quota) if seat not in held)
    *_, last = itertools.islice(free, people)
    return min(last + 1 - quota, quota)
