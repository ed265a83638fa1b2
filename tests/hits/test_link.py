"""What is particular to links."""

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from tests.hits.rig import OFFER


def test_an_open_link_is_one_link_for_everyone(make_rig):
    batch = make_rig("link").publish(30)
    assert batch.links == (f"https://study.example/join?batch={batch.id}",)


def test_adding_places_keeps_the_single_use_links_that_were_handed_out(make_rig):
    rig = make_rig("link", single_use=True)
    batch = rig.publish(2)
    grown = rig.market.set_places(batch.id, 5)
    assert (grown.links[:2], len(set(grown.links))) == (batch.links, 5)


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
