"""How the `balanced` learner's accuracy moves with each setting, measured without a test document.

A quarter of each class's pool documents is held out: the last by ID for half of the trials, the first for the others.
"""

from dataclasses import replace

import numpy as np

from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.learning.plugins import find_learner
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from devtools.reference import TASKS, corpus_of, lopsided, predictions, reference_labels, study_of

ALTERNATIVES = {
    "idf_power": (1.0, 2.25),
    "document_weight": (0.1, 1.0),
    "rounds": (1, 3),
    "sharpness": (1.5, 10.0),
    "anchor": (0.0, 0.5),
}


def within_pool(corpus: Corpus, fold: int, labelled: set[str]) -> Corpus:
    held: set[str] = set()
    for name in corpus.classes:
        ids = [document.id for document in corpus.pool if document.label == name][:: 1 if fold else -1]
        held |= set(ids[: len(ids) // 4]) - labelled
    pool, test = (tuple(d for d in corpus.pool if (d.id in held) == side) for side in (False, True))
    return replace(corpus, pool=pool, test=test)


def trials() -> dict[str, list[tuple[Trainer, Labels]]]:
    columns: dict[str, list[tuple[Trainer, Labels]]] = {}
    for task in TASKS:
        corpus, full = corpus_of(task), reference_labels(task)
        kinds = {
            "full": full,
            "documents": reference_labels(task, "passive-doc")[:8],
            "lopsided": [lopsided(labels, corpus.classes[n % len(corpus.classes)]) for n, labels in enumerate(full)],
        }
        for fold in (0, 1):
            labelled = {name for kind in kinds.values() for labels in kind[fold::2] for name in labels.documents}
            trainer = Trainer(study_of(task), within_pool(corpus, fold, labelled))
            for name, kind in kinds.items():
                columns.setdefault(f"{task} {name}", []).extend((trainer, labels) for labels in kind[fold::2])
    return columns


def main() -> None:
    columns = trials()
    print(" " * 22 + "".join(f"{name:>19}" for name in columns))
    changes = [{}, *({name: value} for name, values in ALTERNATIVES.items() for value in values)]
    for change in changes:
        learner = find_learner("balanced", change)
        means = [
            np.mean([np.mean(predictions(trainer, learner, labels) == trainer.gold) for trainer, labels in column])
            for column in columns.values()
        ]
        name = "".join(f"{name} = {value}" for name, value in change.items()) or "defaults"
        print(f"{name:<22}" + "".join(f"{mean:>19.3f}" for mean in means))


if __name__ == "__main__":
    main()
