"""Time and peak memory of the retrieval benchmark and of one condition's fit, each in a process of its own.

A fit is both models on the paper's grid, with their regions and cross-validation, for 41 simulated readers. On the
paper's documents the fitting region is small. On the made-up ones nearly every pair reproduces the decisions, which is
the slowest case.
"""

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crowdtrial.analysis import tables_from
from crowdtrial.analysis.reading.schemas import answers_of
from devtools.corpora import ARCHIVES
from devtools.processes import COMMAND
from devtools.readers import own_task, papers_task, simulate

FIT = """
import pickle, sys
from crowdtrial.analysis.reading.model_fits import Fitter, fit_condition
with open(sys.argv[1], "rb") as file:
    evidence, priors, answers = pickle.load(file)
assert len(list(fit_condition(Fitter.of(evidence, priors), "accuracy", answers, None))) == 2
"""


def measure(name: str, target: str, *command: object) -> None:
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The {name} failed.")
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(
        f"{name:<32}{wall:5.1f} s ({cpu:4.1f} of CPU), {usage.ru_maxrss / 1024:4.0f} MB (target {target})", flush=True
    )


def main() -> None:
    with TemporaryDirectory() as scratch:
        corpus, problem = ARCHIVES["reading"], Path(scratch, "problem")
        measure("retrieval, with its report", "30 s", *COMMAND, "retrieval", "--corpus", corpus, "--out", scratch)
        for name, task in (("the paper's", papers_task(corpus)), ("made-up", own_task(Path(scratch, "own")))):
            answers = answers_of(tables_from(*simulate(task, 41))).query("condition == 'accuracy'")
            stimuli = task.materials.stimuli
            evidence = {stimulus.item.name: np.array(stimulus.evidence) for stimulus in stimuli}
            problem.write_bytes(pickle.dumps((evidence, {s.item.name: s.log_prior_odds for s in stimuli}, answers)))
            measure(f"fit on {name} documents", "10 s, 1 GB", sys.executable, "-c", FIT, problem)


if __name__ == "__main__":
    main()
