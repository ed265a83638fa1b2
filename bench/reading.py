"""Measure the time and peak memory of the retrieval benchmark and of one condition's fit, each in its own process.

A fit is both models on the paper's grid, with their regions and cross-validation, for 41 simulated readers. On the
paper's documents the fitting region is small. On the made-up ones nearly every pair reproduces the decisions, which is
the slowest case.
"""

import pickle
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.measuring import run_measured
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
    print(f"{name:<32}{run_measured(*command)} (target {target})", flush=True)


def main() -> None:
    with TemporaryDirectory() as scratch:
        corpus = ARCHIVES["reading"]
        problem = Path(scratch, "problem")
        measure("retrieval, with its report", "30 s", *COMMAND, "retrieval", "--corpus", corpus, "--out", scratch)
        for name, task in (("the paper's", papers_task(corpus)), ("made-up", own_task(Path(scratch, "own")))):
            answers = answers_of(tables_from(*simulate(task, 41))).query("condition == 'accuracy'")
            stimuli = task.materials.stimuli
            evidence = {stimulus.item.name: np.array(stimulus.evidence) for stimulus in stimuli}
            problem.write_bytes(pickle.dumps((evidence, {s.item.name: s.log_prior_odds for s in stimuli}, answers)))
            measure(f"fit on {name} documents", "10 s, 1 GB", sys.executable, "-c", FIT, problem)


if __name__ == "__main__":
    main()
