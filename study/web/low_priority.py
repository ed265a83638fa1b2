"""Set up a process that works beside the server, so that it takes little from the participants."""

import gc
import os
import signal
import sys

_NICENESS = 10
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run_at_low_priority() -> None:
    """Lower this process's priority, collect its garbage seldom, and leave Ctrl+C to the server, which gets it too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # Records are loaded by the thousand, and few are garbage.
