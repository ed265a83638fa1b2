"""The teaching task: rounds of queries, and a retraining at every submit."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.files.emails import mask_emails
from crowdtrial.study.corpus import checks
from crowdtrial.study.corpus.load import load_capped
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Timing, TrialLog, shortened
from crowdtrial.study.teaching import warm_up
from crowdtrial.study.teaching.actions import MAX_WORD_LENGTH, SUBMIT, ActionRules, labels_of
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.trainer import Queries, Score, Suggestion, Trainer
from crowdtrial.study.teaching.offload import OffloadingTrainer
from crowdtrial.study.teaching.trainer_process import TrainerProcess

_ACTION, _ROUND = EntryKind.ACTION.value, EntryKind.ROUND.value  # Plain strings compare faster.


class TeachingTask:
    """The `Task` in which a participant labels documents and words to train a classifier."""

    def __init__(self, study: TeachingStudy, folder: Path) -> None:
        self.study = study
        self.corpus = load_capped(study.corpus, folder, study.task.max_documents, study.seed)
        self._trainer = Trainer(study, self.corpus)
        self._conditions = {condition.name: condition for condition in study.conditions}
        self._texts = {document.id: document.text for document in self.corpus.pool}
        self._class_numbers = {name: number for number, name in enumerate(self.corpus.classes)}
        self.tokeniser = self._trainer.tokeniser
        gold = {document.id: document.label for document in self.corpus.pool}
        self._rules = ActionRules(
            self.corpus.classes, gold, self._trainer.knows, self.tokeniser, study.task.label_budget
        )
        self._remote_trainers: dict[str, TrainerProcess | OffloadingTrainer] = {}

    def facts(self) -> Json:
        corpus = self.corpus
        digest = hashlib.sha256(self.tokeniser.identity + str(len(self.corpus.pool)).encode())
        for document in (*corpus.pool, *corpus.test):
            digest.update("\0".join([document.id, document.label, document.text, ""]).encode(errors="surrogatepass"))
        majority = max(Counter(document.label for document in corpus.test).values()) / len(corpus.test)
        sizes = {"pool": len(corpus.pool), "test": len(corpus.test), "majority_share": majority}
        return {
            "classes": list(corpus.classes),
            "class_names": list(corpus.names),
            "corpus": sizes | {"credit": self.study.corpus.credit},
            "fingerprint": digest.hexdigest()[:16],
            **self.tokeniser.rules.facts,
        }

    def summary(self) -> list[str]:
        corpus = self.corpus
        in_pool = Counter(document.label for document in corpus.pool)
        in_test = Counter(document.label for document in corpus.test)
        lines = [f"{len(corpus.pool):,} documents to teach from and {len(corpus.test):,} to test on"]
        for label, name in zip(corpus.classes, corpus.names, strict=True):
            lines.append(f"{name}: {in_pool[label]:,} and {in_test[label]:,}")
        lines += checks.left_out_lines(corpus.left_out)
        lines.append(checks.common_words_line(self._trainer.pool.vocabulary))
        return lines

    def corpora(self) -> list[checks.CorpusReport]:
        """Return the report on the corpus for `check`."""
        corpus = self.corpus
        pool = self._trainer.pool
        problems = list(checks.unnamed_classes(corpus.names))
        problems += checks.word_problems(self.study.corpus, pool.texts, pool.vocabulary)
        return [checks.CorpusReport.of(self.study, corpus, pool.vocabulary, problems)]

    def timings(self) -> list[Timing]:
        return list(warm_up.timings(self.study, self._trainer))

    @contextmanager
    def warmed_up(self) -> Iterator[None]:
        with warm_up.warmed_up(self.study, self.corpus, self._trainer) as self._remote_trainers:
            yield

    def page(self, condition: str) -> Json:
        settings = self._conditions[condition]
        return settings.model_dump(include={"word_queries", "volunteering", "coaching"}) | {
            "documents": settings.has_documents,
            "suggestions": settings.suggestions != "none",
            "budget": self.study.task.label_budget,
            "classes": list(self.corpus.names),
            "max_word_length": MAX_WORD_LENGTH,
        }

    def accept(self, trial: TrialLog, name: str, data: Json) -> Json:
        return self._rules.accept(self._conditions[trial.condition], trial, name, data)

    def respond(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """Retrain if a submit awaits an answer, and return its score and the next round.

        Round n follows the nth submit, and its accuracy is that of the labels at the time of that submit.
        """
        due = _due_round(trial)
        if due is None:
            return []
        condition = self._conditions[trial.condition]
        labels = labels_of(due.actions)
        avoid = [document for document, action in _last_actions(trial).items() if action != "unlabel_doc"]
        rng = trial.rng(self.study.seed, due.number)
        key = _job_key(trial, due.number, labels)
        queries: Queries = self._call_trainer(key, "next_queries", condition, labels, avoid, rng, due.number)

        shown = self._logged_queries(queries, condition)
        entries = [_score_entry(due.number, due.seconds, queries.score)]
        if condition.coaching and due.number > 0:
            words = Counter(label for _, label in labels.words)
            volunteered = sum(action.name == "volunteer_word" for action in due.actions)
            prompt = coaching_prompt({label: words[label] for label in self.corpus.classes}, volunteered)
            if prompt:
                kind, label = prompt
                shown["prompt"] = {"item": kind, "label": label}
                entry = LogEntry(f"prompt:{due.number}", EntryKind.EVENT, "prompt", seconds, shown["prompt"], seconds)
                entries.append(entry)
        entries.append(LogEntry(f"round:{due.number}", EntryKind.ROUND, "queries", seconds, shown, seconds))
        return entries

    def _call_trainer(self, key: Hashable, method: str, condition: TeachingCondition, *arguments: object) -> Any:
        """Call a method of `Trainer`, in another process if the condition has one. That may raise `StillWorking`."""
        remote = self._remote_trainers.get(condition.name)
        if remote:
            return remote.result(key, method, condition, *arguments)
        return getattr(self._trainer, method)(condition, *arguments)

    def _logged_queries(self, queries: Queries, condition: TeachingCondition) -> Json:
        logged: Json = {
            "documents": list(queries.documents),
            "words": {label: list(words) for label, words in queries.words.items()},
        }
        if queries.suggestions:
            logged["suggestions"] = [
                self._logged_suggestion(suggestion, document, condition.strongest_words) if suggestion else None
                for document, suggestion in zip(queries.documents, queries.suggestions, strict=True)
            ]
        return logged

    def _logged_suggestion(self, suggestion: Suggestion, document: str, most_words: int) -> Json:
        """Return a suggestion as it is logged, without words that the page hides, such as parts of an address."""
        logged: Json = {"label": suggestion.label, "confidence": round(suggestion.confidence, 6)}
        if suggestion.words:
            visible = set(self.tokeniser.rules.split(self.display(self._texts[document])))
            logged["words"] = [word for word in suggestion.words if word in visible][:most_words]
        return logged

    def shown(self, trial: TrialLog) -> Json:
        rounds = trial.of(EntryKind.ROUND)
        latest = rounds[-1].data
        prompt = latest.get("prompt")
        shown = {
            "round": len(rounds) - 1,
            "documents": [self.display(self._texts[document]) for document in latest["documents"]],
            "words": [latest["words"].get(name, []) for name in self.corpus.classes],
            "prompt": {"label": self._class_numbers.get(prompt["label"])} if prompt else None,
        }
        if self._conditions[trial.condition].suggestions != "none":
            shown["suggestions"] = [
                {"label": self._class_numbers[each["label"]], "words": each.get("words", [])} if each else None
                for each in latest.get("suggestions", ())
            ]
        return shown

    def display(self, text: str) -> str:
        """Return a document's text as participants see it."""
        text = shortened(text)
        return mask_emails(text) if self.study.task.mask_emails else text

    def state(self, trial: TrialLog) -> Json:
        """Return the participant's current labels. Every request asks for them, so it reads the log only once."""
        documents: dict[str, str] = {}
        skipped: set[str] = set()
        words: dict[tuple[str, str], LogEntry] = {}
        shown: Sequence[str] = ()
        for entry in trial.entries:
            if entry.kind == _ACTION:
                name, data = entry.name, entry.data
                if name == "label_doc":
                    documents[data["item"]] = data["label"]
                    skipped.discard(data["item"])
                elif name == "skip_doc":
                    skipped.add(data["item"])
                elif name == "unlabel_doc":
                    documents.pop(data["item"], None)
                    skipped.discard(data["item"])
                elif name != SUBMIT:
                    words[data["item"], data["label"]] = entry
            elif entry.kind == _ROUND:
                shown = entry.data["documents"]
        return {
            "documents": [
                {"label": self._class_numbers.get(documents.get(name, "")), "skipped": name in skipped}
                for name in shown
            ],
            "labelled": len(documents),
            "words": [
                {
                    "word": word,
                    "label": self._class_numbers[label],
                    "typed": last.name == "volunteer_word",
                    "known": last.data.get("in_corpus", True),
                }
                for (word, label), last in words.items()
                if last.name != "unlabel_word"
            ],
        }

    def is_done(self, trial: TrialLog) -> bool:
        return self._rules.is_budget_spent(trial)

    def conclude(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """Score the final labels, after those of any submit that got no answer."""
        actions = trial.of(EntryKind.ACTION)
        end = max(seconds, actions[-1].seconds) if actions else seconds  # Actions that came at once are spaced out.
        due = _due_round(trial)
        labels = [labels_of(due.actions)] if due else []
        labels.append(labels_of(actions))
        key = _job_key(trial, "last", *labels)
        scores: list[Score] = self._call_trainer(key, "scores", self._conditions[trial.condition], labels)
        entries = [_score_entry(due.number, due.seconds, scores[0])] if due else []
        entries.append(_score_entry("last", end, scores[-1]))
        return entries


def _job_key(trial: TrialLog, step: int | str, *labels: Labels) -> tuple[object, ...]:
    """Return the key that tells one retraining from another."""
    return trial.pseudonym, trial.block, step, *((frozenset(each.documents.items()), each.words) for each in labels)


class _DueRound(NamedTuple):
    """A round that has been asked for, at `seconds` and after `actions`, and not yet shown."""

    number: int
    seconds: float
    actions: list[LogEntry]


def _due_round(trial: TrialLog) -> _DueRound | None:
    """Return the round that the participant is waiting for, or None if they have the latest."""
    for entry in reversed(trial.entries):
        if entry.kind == _ROUND:
            return None
        if entry.kind == _ACTION and entry.name == SUBMIT:
            break
    actions = trial.of(EntryKind.ACTION)
    submits = [index for index, action in enumerate(actions) if action.name == SUBMIT]
    if not submits:
        return _DueRound(0, 0.0, [])
    last = submits[-1]
    return _DueRound(len(submits), actions[last].seconds, actions[:last])


def _last_actions(trial: TrialLog) -> dict[str, str]:
    """Return the name of the latest action on each document."""
    return {action.data["item"]: action.name for action in trial.of(EntryKind.ACTION) if action.name.endswith("_doc")}


def _score_entry(number: int | str, seconds: float, score: Score) -> LogEntry:
    data = {"value": score.accuracy}
    if score.macro_f1 is not None:
        data["macro_f1"] = score.macro_f1
    return LogEntry(f"score:{number}", EntryKind.SCORE, "accuracy", seconds, data, seconds)


NEGLECT_GAP = 2
"""A class is neglected when it has at most half the words of the best-served one, and at least this many fewer."""


def coaching_prompt(words: Mapping[str, int], volunteered: int) -> tuple[str, str] | None:
    """Return the kind of prompt and the class that it names, if the participant needs one.

    A prompt nudges them toward teaching every class, or toward words of their own. `words` counts each class's labelled
    words.
    """
    neglected = min(words, key=lambda label: words[label])
    fewest = words[neglected]
    most = max(words.values())
    if most >= 2 * fewest and most - fewest >= NEGLECT_GAP:
        return "neglected_class", neglected
    return None if volunteered else ("first_word", "")
