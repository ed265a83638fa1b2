from types import SimpleNamespace

from crowdtrial.study.store.models import JUST_ENDED, Trial
from crowdtrial.study.summaries import unscored_lines


def test_hundreds_of_trials_that_wait_for_a_busy_server_take_one_line():
    waiting = {f"p{number:04}": Trial(unscored=JUST_ENDED).why_unscored for number in range(1, 301)}
    busy, broken = unscored_lines(SimpleNamespace(unscored=waiting | {"p0301": "The corpus is missing."}))
    assert "p0006" in busy and "p0007" not in busy and "294" in busy
    assert "The server scores finished trials when it is not busy" in busy
    assert broken == "No score yet for p0301. The corpus is missing."
