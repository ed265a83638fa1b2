"""Time a round of the learner, its growth with the corpus, a restart and a replay.

A round is retraining, document and word queries, and test accuracy. It is timed in CPU seconds, over the labels of the
reference study's full condition once past the cold start.
"""

import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.measuring import cpu_seconds, run_measured
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.teaching.learning.document_queries import is_cold
from crowdtrial.study.teaching.learning.features import DEFAULT_TOKENISER
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from devtools.corpora import SHARED
from devtools.reference import FULL, TASKS, corpus_of, reference_labels, study_of
from devtools.studies import write_real_study

GROWTH = 10
RESTART = """
import sys
from pathlib import Path
from crowdtrial.config.load import load_study
from crowdtrial.study.corpus.load import load_corpus
from crowdtrial.study.teaching.learning.trainer import Trainer
study = load_study(Path(sys.argv[1]))
Trainer(study, load_corpus(study.corpus, Path(sys.argv[1])))
"""


def wall_seconds(*arguments: object) -> float:
    return run_measured(sys.executable, *arguments, stderr=subprocess.DEVNULL).seconds


def warm_labels(trainer: Trainer, task: str) -> list[Labels]:
    everything = [labels for part in (0.25, 0.5, 0.75, 1) for labels in reference_labels(task, part=part)]
    return [labels for labels in everything if not is_cold(trainer.pool, trainer.lesson(labels))]


def round_speed(task: str, corpus: Corpus) -> None:
    trainer = Trainer(study_of(task), corpus)
    rng = np.random.default_rng(0)
    labelled = warm_labels(trainer, task)
    for learner, condition in FULL.items():
        trainer.warm_up(condition)
        times = [cpu_seconds(partial(trainer.next_queries, condition, labels, (), rng)) for labels in labelled]
        print(f"{task:<8} a {learner} round: {1000 * np.median(times):.1f} ms")


def grown(corpus: Corpus) -> Corpus:
    """Return ten copies of a corpus. Each renames the words that only one document has, so the vocabulary grows."""
    documents = [(d, DEFAULT_TOKENISER(d.text)) for d in corpus.pool]
    words, held = np.unique([word for _, words in documents for word in set(words)], return_counts=True)
    rare = set(words[held == 1].tolist())
    copies = [
        replace(d, id=f"~{mark}{d.id}", text=" ".join(word + "q" + mark if word in rare else word for word in words))
        for mark in "abcdefghijklmnopqrstuvwxyz"[: GROWTH - 1]
        for d, words in documents
    ]
    return replace(corpus, pool=(*corpus.pool, *copies), test=corpus.test * GROWTH)


def growth(task: str, corpus: Corpus) -> None:
    """Print how time and memory grow with the corpus.

    Memory is the peak that Python and NumPy allocate for a restart and a round under each learner.
    """
    study = study_of(task)
    rng = np.random.default_rng(0)
    trainers = []
    starts = []
    peaks = []
    for sized in (corpus, grown(corpus)):
        with TemporaryDirectory() as cache:
            os.environ["CROWDTRIAL_CACHE"] = cache
            starts.append(cpu_seconds(partial(Trainer, study, sized)))
            tracemalloc.start()
            trainers.append(Trainer(study, sized))
            for condition in FULL.values():
                trainers[-1].next_queries(condition, reference_labels(task)[0], (), rng)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
    ratios = {"vectorising": starts[1] / starts[0], f"memory ({peaks[0]:.0f} MB)": peaks[1] / peaks[0]}
    for learner in ("dualist", "balanced"):
        rounds = [
            [cpu_seconds(partial(trainer.next_queries, FULL[learner], labels, (), rng)) for trainer in trainers]
            for labels in warm_labels(trainers[0], task)[::4]
        ]
        ratios[f"{learner} round"] = np.divide(*np.median(rounds, axis=0)[::-1])
    figures = ", ".join(f"{name} {ratio:.1f} ×" for name, ratio in ratios.items())
    print(f"{task:<8} at {GROWTH} times the corpus: {figures} (target about {GROWTH} at most)")


def commands(task: str, scratch: Path) -> None:
    folder = write_real_study(scratch / task, task)
    print(f"{task:<8} corpus and trainer in a new process: {wall_seconds('-c', RESTART, folder):.1f} s (target 3)")
    for options in ([], ["--learner", "balanced"]):
        replay = ["replay", folder, "--tables", SHARED / "reference/study", "--out", scratch / "replayed", *options]
        seconds = wall_seconds("-m", "crowdtrial.study", *replay)
        print(f"{task:<8} {' '.join(['replay', *options])}: {seconds:.1f} s (target 30)")


def main() -> None:
    for task in TASKS:
        with TemporaryDirectory() as scratch:
            os.environ["CROWDTRIAL_CACHE"] = scratch
            corpus = corpus_of(task)
            round_speed(task, corpus)
            commands(task, Path(scratch))
            growth(task, corpus)
    seconds = min(wall_seconds("-m", "crowdtrial.study", "--help") for _ in range(3))
    print(f"crowdtrial --help: {seconds:.2f} s (target 0.4)")


if __name__ == "__main__":
    main()
