"""Small corpora and studies for the tests of learners, replay and saved classifiers."""

import csv
import tomllib

import numpy as np
import tomlkit

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.load import parse_study
from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.teaching.learning.labels import Labels, current_labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from tests.support.needs import ROOT

NO_LABELS = Labels({}, frozenset())


def study_of(*learners, documents="uncertain", **task):
    """A study with a full condition for each learner, named after it."""
    conditions = [
        {"name": name, "learner": name, "documents": documents, "word_queries": True, "volunteering": True}
        for name in learners
    ]
    settings = {"name": "test", "title": "Test", "description": "Test", "corpus": {"builtin": "practice"}}
    return parse_study(settings | {"task": {"minutes": 1, **task}, "conditions": conditions})


def accuracy_of(trainer, condition, labels):
    return trainer.scores(condition, [labels])[0].accuracy


def word(number):
    """A word that is no stop word."""
    return "zq" + "".join("abcdefghij"[int(digit)] for digit in str(number))


def topical_corpus(sizes, *, words=300, length=30, seed=0):
    """Class `c<i>` has `sizes[i]` documents on each side, and favours the words numbered i modulo the classes."""
    rng = np.random.default_rng(seed)
    classes = tuple(f"c{number}" for number in range(len(sizes)))
    sides = {"pool": [], "test": []}
    for side, documents in sides.items():
        for label in rng.permutation(np.repeat(range(len(sizes)), sizes)):
            odds = np.where(np.arange(words) % len(sizes) == label, 6, 1) / (10 + np.arange(words))
            text = " ".join(map(word, rng.choice(words, rng.integers(length // 2, 2 * length), p=odds / odds.sum())))
            documents.append(Document(f"{side}{len(documents):05}", text, classes[label]))
    return Corpus(classes, classes, tuple(sides["pool"]), tuple(sides["test"]))


def topical_words(*counts):
    """The `counts[i]` commonest words of each class of a `topical_corpus`."""
    n = len(counts)
    return frozenset((word(c + n * k), f"c{c}") for c, count in enumerate(counts) for k in range(count))


def install(folder, monkeypatch, name, entry_points):
    """Make a package with these entry points, {group: {name: target}}, look installed for one test."""
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    groups = [
        f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in points.items()) for group, points in entry_points.items()
    ]
    (info / "entry_points.txt").write_text("\n".join(groups))
    monkeypatch.syspath_prepend(folder)


def install_example(folder, monkeypatch, name="plugin"):
    example = ROOT / "examples" / name
    project = tomllib.loads((example / "pyproject.toml").read_text())["project"]
    install(folder, monkeypatch, "example", project["entry-points"])
    monkeypatch.syspath_prepend(example)


def write_study(folder, corpus, learners=("supervised", "dualist", "balanced")):
    """A study folder with a trial in each condition, and in `tables/` what a server would have logged.

    Returns each participant's final labels.
    """
    study = study_of(*learners).model_copy(update={"corpus": CorpusSettings(path="corpus.csv")})
    (folder / "tables").mkdir(parents=True)
    (folder / "study.toml").write_text(tomlkit.dumps(study.model_dump(mode="json", exclude_defaults=True)))
    documents = [(d.id, d.text, d.label, side) for side in ("pool", "test") for d in getattr(corpus, side)]
    _write(folder / "corpus.csv", "id text label split", documents)
    trainer, gold = Trainer(study, corpus), {d.id: d.label for d in corpus.pool}
    people, actions, accuracy, final = [], [], [], {}
    for number, condition in enumerate(study.conditions):
        name, rng, made = f"p{number}", np.random.default_rng(number), []
        people.append((name, study.name, condition.name, "complete"))
        for turn in range(5):
            final[name] = current_labels(made)
            queries = trainer.next_queries(condition, final[name], (), rng)
            accuracy.append((name, float(len(made)), queries.score.accuracy))
            if turn < 4:
                label = corpus.classes[turn % len(corpus.classes)]
                made += [("label_doc", item, gold[item]) for item in queries.documents]
                made += [("unlabel_doc", queries.documents[0], "")] * (turn == 1)
                made += [("label_word", queries.words[label][0], label), ("volunteer_word", word(turn), label)]
                made += [("unlabel_word", word(0), corpus.classes[0])] * (turn == 2)
        actions += [(name, float(at), *action, gold.get(action[1], "")) for at, action in enumerate(made, 1)]
    _write(folder / "tables/participants.csv", "participant task condition status", people)
    _write(folder / "tables/actions.csv", "participant seconds action item label gold", actions)
    _write(folder / "tables/accuracy.csv", "participant seconds accuracy", accuracy)
    return final


def _write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
