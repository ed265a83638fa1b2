"""Print the mean final test accuracy of each learner on the same labels, all from simulated participants."""

import numpy as np

from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.reading.corpus import Split, read_reuters
from crowdtrial.study.teaching.learning.labels import Labels, current_labels
from crowdtrial.study.teaching.learning.plugins import find_learner
from crowdtrial.study.teaching.learning.trainer import Trainer
from crowdtrial.study.teaching.simulated_knowledge import Knowledge
from crowdtrial.study.teaching.simulation import SimulatedTeacher
from devtools.corpora import SHARED
from devtools.reference import FULL, corpus_of, lopsided, predictions, reference_labels, study_of

TARGETS = {"science": 0.86, "movies": 0.71}
TOPICS = ("crude", "grain", "money-fx", "trade")
TEACHERS = 25
SECONDS = 360


def reuters() -> Corpus:
    """Return the ModApte articles that have exactly one of the topics."""
    sides: dict[Split, list[Document]] = {split: [] for split in Split}
    for article in read_reuters(SHARED / "data/corpora/reuters21578.tar.gz"):
        if len(topics := article.topics & set(TOPICS)) == 1:
            sides[article.split].append(Document(article.id.zfill(5), f"{article.title}\n{article.body}", *topics))
    return Corpus(TOPICS, TOPICS, tuple(sides[Split.TRAIN]), tuple(sides[Split.TEST]))


def eighty_twenty(corpus: Corpus, common: str, rare: str) -> Corpus:
    """Keep all of one class and every fourth document of another of the same size, in pool and test set alike."""

    def thinned(documents: tuple[Document, ...]) -> tuple[Document, ...]:
        kept = {d.id for d in [d for d in documents if d.label == rare][::4]}
        return tuple(d for d in documents if d.label == common or d.id in kept)

    return Corpus((common, rare), (common, rare), thinned(corpus.pool), thinned(corpus.test))


def trainer_of(corpus: Corpus, shares: dict[str, float] | None = None) -> Trainer:
    study = study_of("science")
    task = study.task.model_copy(update={"class_shares": shares or {}})
    return Trainer(study.model_copy(update={"task": task}), corpus)


def simulated_labels(corpus: Corpus) -> list[Labels]:
    """Return what honest simulated participants teach in six minutes of the paper's full condition."""
    trainer = trainer_of(corpus)
    knowledge = Knowledge(corpus)
    texts = {d.id: d.text for d in corpus.pool}
    trials = []
    for seed in range(TEACHERS):
        rng = np.random.default_rng(seed)
        teacher = SimulatedTeacher(knowledge, rng, spammer=False, volunteering=True)
        actions: list[tuple[str, str, str]] = []
        shown: list[str] = []
        seconds = 0.0
        while seconds < SECONDS:
            queries = trainer.next_queries(FULL["dualist"], current_labels(actions), shown, rng)
            shown += queries.documents
            for move in teacher.round([texts[name] for name in queries.documents], queries.words, None):
                seconds = seconds + move.pause
                if seconds < SECONDS:
                    actions.append((move.action, move.word or queries.documents[move.document or 0], move.label))
        trials.append(current_labels(actions))
    return trials


def scores(trainer: Trainer, learner: str, trials: list[Labels]) -> str:
    """Return plain accuracy, then balanced accuracy, which is the mean of the classes' recalls."""
    right = np.mean([predictions(trainer, find_learner(learner), labels) == trainer.gold for labels in trials], axis=0)
    return f"{right.mean():.3f} / {np.mean(np.bincount(trainer.gold, right) / np.bincount(trainer.gold)):.3f}"


def show(name: str, cells: list[str]) -> None:
    print(f"{name:<42}" + "".join(f"{cell:<17}" for cell in cells))


def main() -> None:
    show("plain / balanced accuracy", [*FULL, "with shares", "target"])
    corpora = {task: corpus_of(task) for task in TARGETS}
    for task, corpus in corpora.items():
        trainer = trainer_of(corpus)
        full = reference_labels(task)
        classes = corpus.classes
        show(f"{task}, full condition", [*(scores(trainer, name, full) for name in FULL), "", str(TARGETS[task])])
        for kind, trials in {
            "active-doc condition": reference_labels(task, "active-doc"),
            "lopsided words": [lopsided(labels, classes[n % len(classes)]) for n, labels in enumerate(full)],
        }.items():
            show(f"{task}, {kind}", [scores(trainer, name, trials) for name in FULL])
    for name, corpus in {
        "reuters, no part in tuning": reuters(),
        "sci.med 80, sci.electronics 20": eighty_twenty(corpora["science"], "sci.med", "sci.electronics"),
        "movies, pos 80, neg 20": eighty_twenty(corpora["movies"], "pos", "neg"),
    }.items():
        trials = simulated_labels(corpus)
        even = trainer_of(corpus)
        shares = {c: round(np.mean([d.label == c for d in corpus.pool]).item(), 2) for c in corpus.classes}
        informed = scores(trainer_of(corpus, shares), "balanced", trials)
        show(name, [*(scores(even, learner, trials) for learner in FULL), informed])
        print(f"  {len(corpus.pool):,} pool and {len(corpus.test):,} test documents; shares {shares}")


if __name__ == "__main__":
    main()
