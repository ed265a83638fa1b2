"""What is particular to links."""

from dataclasses import replace

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import SubmissionStatus
from tests.hits.rig import HOUR, OFFER, submission_of


def test_an_open_link_is_one_link_for_everyone(make_rig):
    batch = make_rig("link").publish(30)
    assert batch.links == (f"https://study.example/join?batch={batch.id}",)


def test_adding_places_keeps_the_single_use_links_that_were_handed_out(make_rig):
    rig = make_rig("link", single_use=True)
    batch = rig.publish(2)
    grown = rig.market.set_places(batch.id, 5)
    assert (grown.links[:2], len(set(grown.links))) == (batch.links, 5)


@pytest.mark.parametrize(("single_use", "left"), [(True, 1), (False, 2)])
def test_a_drop_out_spends_only_a_single_use_link(make_rig, single_use, left):
    rig = make_rig("link", single_use=single_use)
    batch = rig.publish(2)
    rig.visits.append(replace(submission_of(rig.accept()), status=SubmissionStatus.TIMED_OUT))
    rig.now += HOUR
    assert (rig.market.batch(batch.id).open_places, rig.market.submissions(batch.id)) == (left, [])
    assert sum(bool(rig.accept()) for _ in range(3)) == left


def test_a_visit_without_a_batch_belongs_to_the_newest_one_at_the_time(make_rig):
    rig = make_rig("link")
    pilot = rig.publish(key="pilot")
    rig.visits.append(replace(submission_of(rig.accept()), batch="", accepted_at=rig.now + 1))
    rig.now += HOUR
    main = rig.publish(key="main")
    assert [[each.batch for each in rig.market.submissions(batch.id)] for batch in (pilot, main)] == [[pilot.id], []]


def test_modes_have_their_own_links_and_records(make_rig):
    rig = make_rig("link")
    rehearsed, live = rig.publish(), rig.open(Mode.LIVE).publish("first", OFFER, 3)
    assert rehearsed.links != live.links
    assert rig.open(Mode.LIVE).batches() == [live]


def test_damaged_records_are_reported_and_left_alone(make_rig, tmp_path):
    rig = make_rig("link")
    rig.publish()
    records = tmp_path / "marketplace" / "link-rehearsal.json"
    records.write_text('{"sets": ')
    with pytest.raises(UserError, match="damaged"):
        rig.publish()
    assert records.read_text() == '{"sets": '
