"""The `TaskRunner` of teaching. An export needs no learner and a restart no pandas, so their imports wait."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomlkit import TOMLDocument

from crowdtrial.config.teaching import TeachingStudy
from crowdtrial.study.task import PHONE_SCREEN, WIDE_SCREEN, Crowd, Task, TaskRunner, TrialLog

if TYPE_CHECKING:
    import pandas as pd

    from crowdtrial.study.teaching.task import TeachingTask

MAX_DOCUMENTS = 20_000


def _open_task(study: TeachingStudy, folder: Path) -> Task:
    from crowdtrial.study.teaching.task import TeachingTask

    return TeachingTask(study, folder)


def _tables(study: TeachingStudy, trials: Sequence[TrialLog]) -> Mapping[str, "pd.DataFrame"]:
    from crowdtrial.study.teaching.tables import teaching_tables

    return teaching_tables(study, trials)


def _crowd(task: "TeachingTask") -> Crowd:
    from crowdtrial.study.teaching.simulation import teaching_crowd

    return teaching_crowd(task)


def _adapt_preset(study_file: TOMLDocument, path: Path) -> Iterator[str]:
    """Fit a practice preset to the user's corpus and its classes. A paper's preset keeps its own classes."""
    from crowdtrial.config.corpus import CorpusSettings
    from crowdtrial.study.corpus.load import load_corpus
    from crowdtrial.study.corpus.recognition import first_class_names
    from crowdtrial.study.corpus.sizes import is_uneven

    settings: Any = study_file
    table = settings["corpus"]
    task = settings["task"]
    if not table.pop("builtin", None):
        return
    table["credit"] = ""
    settings["pages"]["content_warning"] = ""
    table["classes"].clear()
    if all(condition["learner"] != "balanced" for condition in settings["conditions"]):
        # The paper's learners suit the practice texts, and stay at chance on many others.
        for condition in settings["conditions"]:
            del condition["learner"]
    corpus_settings = CorpusSettings.model_validate(table.unwrap() | {"path": str(path)})
    corpus = load_corpus(corpus_settings, Path())
    table["classes"].update(first_class_names(corpus_settings, corpus))
    task["max_documents"] = MAX_DOCUMENTS
    task["max_documents"].comment("a larger pool or test set is sampled, so that rounds stay quick")
    if max(len(corpus.pool), len(corpus.test)) > MAX_DOCUMENTS:
        yield f"The pool and the test set are each cut to a seeded sample of {MAX_DOCUMENTS:,}: see task.max_documents."
    if not is_uneven(corpus):
        return
    counts = Counter(document.label for document in corpus.pool)
    shares = {name: counts[name] for name in corpus.classes}
    if "corpora" in settings:
        yield "The classes are uneven, so macro-F1 is logged beside accuracy."
    else:
        task["class_shares"] = shares
        yield "The classes are uneven, so macro-F1 is logged, and task.class_shares tells the learner their sizes."


def _min_width(study: TeachingStudy) -> int:
    """Return a wide window if any condition has columns of words, so that all conditions get the same people."""
    has_words = any(condition.word_queries or condition.volunteering for condition in study.conditions)
    return WIDE_SCREEN if has_words else PHONE_SCREEN


RUNNER = TaskRunner(
    open_task=_open_task,
    tables=_tables,
    crowd=_crowd,
    adapt=_adapt_preset,
    pages=Path(__file__).with_name("pages"),
    min_width=_min_width,
    corpus_text=("documents",),
)
