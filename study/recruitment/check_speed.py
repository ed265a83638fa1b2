"""What `check` and a live `launch` say of how long participants will wait. It trains every learner."""

from crowdtrial.study.recruitment.check import CheckFinding, Level
from crowdtrial.study.slow_tasks import SlowTask, Timing
from crowdtrial.study.workspace import Workspace

NOTICEABLE_SECONDS = 0.2


def speed_findings(workspace: Workspace) -> list[CheckFinding]:
    """One for each learner that fails or is slow, or else one for them all."""
    timings = [timing for task in workspace.tasks.values() if isinstance(task, SlowTask) for timing in task.timings()]
    found = [_finding(timing) for timing in timings if timing.failure or timing.seconds > NOTICEABLE_SECONDS]
    if found or not timings:
        return found
    longest = max(timings, key=lambda timing: timing.seconds)
    text = f"A submit takes up to {max(1000 * longest.seconds, 1):.0f} ms here.{_warm_up(timings)}"
    return [CheckFinding("learner", Level.OK, text)]


def _finding(timing: Timing) -> CheckFinding:
    if timing.failure:
        return CheckFinding("learner", Level.PROBLEM, f"A trial run of {timing.what} failed. {timing.failure}")
    text = f"Participants will wait {timing.seconds:.1f} s for {timing.what} at each submit, with their clock running."
    return CheckFinding("learner", Level.NOTE, f"{text} {timing.remedy}{_warm_up([timing])}")


def _warm_up(timings: list[Timing]) -> str:
    seconds = max(timing.warm_up_seconds for timing in timings)
    return f" Warming up, which `serve` does first, took {seconds:.0f} s." if seconds >= 2 else ""
