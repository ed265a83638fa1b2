"""Repeat a failed call to any marketplace where that is safe, and otherwise say what kind of failure it was."""

from collections.abc import Callable
from typing import TypeVar

from crowdtrial.hits.marketplace import NotYet, OutcomeUnknown

CONNECT_SECONDS = 10
READ_SECONDS = 60
_THROTTLED_PAUSES = (0.5, 1, 2, 4, 8, 16, 32)
_FAILED_PAUSES = (0.2, 1)

Result = TypeVar("Result")


class Throttled(Exception):
    """The marketplace turned the call away for coming too soon."""


class Unsent(Exception):
    """No connection was made. The message is for the researcher."""


class Unanswered(Exception):
    """The call may have arrived, and got no answer or a server's error. The message is for the researcher."""


def with_retries(
    attempt: Callable[[], Result], name: str, sleep: Callable[[float], None], *, at_most_once: bool
) -> Result:
    """Call `attempt` until it works. With `at_most_once`, repeat it only if it certainly had no effect."""
    throttled = iter(_THROTTLED_PAUSES)
    failed = iter(_FAILED_PAUSES)
    while True:
        try:
            return attempt()
        except Throttled:
            pause = next(throttled, None)
            problem = f"{name} is limiting this account's calls. Try again in a while."
        except (Unsent, Unanswered) as error:
            if at_most_once and isinstance(error, Unanswered):
                raise OutcomeUnknown(str(error)) from None
            pause = next(failed, None)
            problem = str(error)
        if pause is None:
            raise NotYet(problem)
        sleep(pause)
