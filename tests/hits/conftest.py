from contextlib import ExitStack

import pytest

from tests.hits.rig import Rig


@pytest.fixture
def make_rig(tmp_path):
    """With `http`, the client reaches the stand-in through a socket on loopback."""
    with ExitStack() as servers:

        def make(marketplace, *, http=False, folder=tmp_path, **table):
            rig = Rig(folder, marketplace, **table)
            if http:
                rig.route = servers.enter_context(rig.standin.serving()).url
                rig.market = rig.open()
            return rig

        yield make
