import shutil

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.recruitment.market_session import refuse_if_records_are_lost


@pytest.mark.parametrize(("marketplace", "live"), [("link", True), ("mturk", False)])
def test_records_that_nobody_else_has_are_missed(make_world, make_live_world, marketplace, live):
    world = (make_live_world if live else make_world)(marketplace)
    refuse_if_records_are_lost(world.workspace)
    launch(world.market)
    refuse_if_records_are_lost(world.workspace)
    shutil.rmtree(world.workspace.folder / "marketplace")
    with pytest.raises(UserError, match="marketplace is missing"):
        refuse_if_records_are_lost(world.workspace)
