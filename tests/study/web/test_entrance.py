"""Prolific's signed links and its Preview button, through the server's own route."""

from urllib.parse import urlsplit

from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.simulation.virtual_clock import VirtualClock
from tests.support.site import open_site


def test_a_signed_link_lets_its_owner_in_and_back_and_nobody_else(make_world):
    world = make_world("prolific", recruitment={"prolific": {"signed_links": True, "workspace": "d" * 24}})
    launch(world.market)
    prompt, late, clock = world.accept(1), world.accept(2), VirtualClock()
    clock.now = world.now
    with open_site(world.folder, clock) as site:

        def status(url):
            return site.browser.request("GET", f"/join?{urlsplit(url).query}", follow_redirects=False).status_code

        unsigned = prompt.url.partition("&prolific_token")[0]
        assert status(unsigned) == status(prompt.url.replace(prompt.worker, late.worker)) == 400
        assert status(unsigned.replace(prompt.assignment, "0u7k2x9qzp4m")) == 200
        assert world.market.snapshot().people == []
        assert status(prompt.url) == 303
        clock.sleep(600)
        assert (status(prompt.url), status(late.url)) == (303, 400)
        assert len(world.market.snapshot().people) == 1
