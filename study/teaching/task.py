"""The teaching task: rounds of queries, and a retraining at every submit."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from crowdtrial.config.teaching import TeachingStudy
from crowdtrial.study.corpus import checks
from crowdtrial.study.corpus.load import load_capped
from crowdtrial.study.corpus.sizes import is_uneven
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Timing, TrialLog, shortened
from crowdtrial.study.teaching import warm_up
from crowdtrial.study.teaching.actions import MAX_WORD_LENGTH, SUBMIT, Rules, labels_of
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.trainer import Queries, Score, Suggestion, Trainer
from crowdtrial.study.teaching.offload import OffloadingTrainer
from crowdtrial.study.teaching.trainer_process import TrainerProcess

_UNEVEN = "The classes are uneven, so accuracy flatters the largest. Set task.macro_f1 = true to log macro-F1 too."
_ACTION, _ROUND = EntryKind.ACTION.value, EntryKind.ROUND.value  # Plain strings compare faster.
_EMAIL = re.compile(r"(?<![\w.+%!=-])[\w.+%!=-]+@[\w-]+(?:\.[\w-]+)*")


class TeachingTask:
    def __init__(self, study: TeachingStudy, folder: Path) -> None:
        self.study = study
        self.corpus = load_capped(study.corpus, folder, study.task.max_documents, study.seed)
        self._trainer = Trainer(study, self.corpus)
        self._conditions = {condition.name: condition for condition in study.conditions}
        self._texts = {document.id: document.text for document in self.corpus.pool}
        self._numbers = {name: number for number, name in enumerate(self.corpus.classes)}
        self.tokeniser = self._trainer.tokeniser
        gold = {document.id: document.label for document in self.corpus.pool}
        self._rules = Rules(self.corpus.classes, gold, self._trainer.knows, self.tokeniser, study.task.label_budget)
        self._apart: dict[str, TrainerProcess | OffloadingTrainer] = {}

    def facts(self) -> Json:
        corpus, digest = self.corpus, hashlib.sha256(self.tokeniser.identity + str(len(self.corpus.pool)).encode())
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
        pool, test = (Counter(document.label for document in part) for part in (corpus.pool, corpus.test))
        return [
            f"{len(corpus.pool):,} documents to teach from and {len(corpus.test):,} to test on",
            *(f"{name}: {pool[c]:,} and {test[c]:,}" for c, name in zip(corpus.classes, corpus.names, strict=True)),
            *([_UNEVEN] if self.study.task.macro_f1 is None and is_uneven(corpus) else []),
            *checks.left_out_lines(corpus.left_out),
            checks.common_words_line(self._trainer.pool.vocabulary),
        ]

    def corpora(self) -> list[checks.CorpusReport]:
        corpus, pool, language = self.corpus, self._trainer.pool, self.tokeniser.language
        report = checks.CorpusReport(
            name=self.study.name,
            pool=len(corpus.pool),
            test=len(corpus.test),
            left_out=sum(corpus.left_out.values()),
            left_out_reasons=corpus.left_out,
            classes=list(corpus.classes),
            class_names=list(corpus.names),
            language=language,
            common_words=list(pool.vocabulary[: checks.COMMON_WORDS]),
            problems=[*checks.unnamed_classes(corpus.names), *(() if language else checks.mangled_words(pool.texts))],
        )
        return [report]

    def timings(self) -> list[Timing]:
        return list(warm_up.timings(self.study, self._trainer))

    @contextmanager
    def warmed_up(self) -> Iterator[None]:
        with warm_up.warmed_up(self.study, self.corpus, self._trainer) as self._apart:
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
        """Round n follows the nth submit, and its accuracy is that of the labels that stood then."""
        if (due := _due(trial)) is None:
            return []
        number, asked, taught = due
        condition, labels = self._conditions[trial.condition], labels_of(taught)
        avoid = [document for document, name in _last_actions(trial).items() if name != "unlabel_doc"]
        arguments = condition, labels, avoid, trial.rng(self.study.seed, number), number
        apart = self._apart.get(condition.name)
        queries: Queries = (
            apart.result(_job(trial, number, labels), "round", *arguments) if apart else self._trainer.round(*arguments)
        )
        shown: Json = {"documents": list(queries.documents), "words": {c: list(w) for c, w in queries.words.items()}}
        if queries.suggestions:
            shown["suggestions"] = [
                suggestion and self._logged(suggestion, document, condition.strongest_words)
                for document, suggestion in zip(queries.documents, queries.suggestions, strict=True)
            ]
        entries = [_score(number, asked, queries.score)]
        if condition.coaching and number:
            words = Counter(label for _, label in labels.words)
            volunteered = sum(action.name == "volunteer_word" for action in taught)
            if prompt := coaching_prompt({name: words[name] for name in self.corpus.classes}, volunteered):
                shown["prompt"] = {"item": prompt[0], "label": prompt[1]}
                entries.append(
                    LogEntry(f"prompt:{number}", EntryKind.EVENT, "prompt", seconds, shown["prompt"], seconds)
                )
        return [*entries, LogEntry(f"round:{number}", EntryKind.ROUND, "queries", seconds, shown, seconds)]

    def _logged(self, suggestion: Suggestion, document: str, most_words: int) -> Json:
        """A word that the participant cannot see, such as part of a masked address, explains nothing."""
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
            "prompt": prompt and {"label": self._numbers.get(prompt["label"])},
        }
        if self._conditions[trial.condition].suggestions != "none":
            shown["suggestions"] = [
                each and {"label": self._numbers[each["label"]], "words": each.get("words", [])}
                for each in latest.get("suggestions", ())
            ]
        return shown

    def display(self, text: str) -> str:
        """A document as participants see it."""
        text = shortened(text)
        if not self.study.task.mask_emails:
            return text
        return "\n".join(_EMAIL.sub("[e-mail address]", line) if "@" in line else line for line in text.split("\n"))

    def state(self, trial: TrialLog) -> Json:
        """Every request asks for it, so it is one pass over the log."""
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
                {"label": self._numbers.get(documents.get(name, "")), "skipped": name in skipped} for name in shown
            ],
            "labelled": len(documents),
            "words": [
                {
                    "word": word,
                    "label": self._numbers[label],
                    "typed": last.name == "volunteer_word",
                    "known": last.data.get("in_corpus", True),
                }
                for (word, label), last in words.items()
                if last.name != "unlabel_word"
            ],
        }

    def is_done(self, trial: TrialLog) -> bool:
        return self._rules.is_spent(trial)

    def conclude(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """The last retraining, after that of a submit which got no answer."""
        actions = trial.of(EntryKind.ACTION)
        end = max(seconds, actions[-1].seconds) if actions else seconds  # Actions that came at once are spaced out.
        retrainings: list[tuple[int | str, float, Sequence[LogEntry]]] = [("last", end, actions)]
        if due := _due(trial):
            retrainings.insert(0, due)
        condition, labels = self._conditions[trial.condition], [labels_of(taught) for *_, taught in retrainings]
        apart = self._apart.get(condition.name)
        scores: list[Score] = (
            apart.result(_job(trial, "last", *labels), "scores", condition, labels)
            if apart
            else self._trainer.scores(condition, labels)
        )
        return [_score(number, at, score) for (number, at, _), score in zip(retrainings, scores, strict=True)]


def _job(trial: TrialLog, step: int | str, *labels: Labels) -> tuple[object, ...]:
    """What tells one retraining from another."""
    return trial.pseudonym, trial.block, step, *((frozenset(each.documents.items()), each.words) for each in labels)


def _due(trial: TrialLog) -> tuple[int, float, list[LogEntry]] | None:
    """The number of the round that is owed, when it was asked for, and the actions until then."""
    for entry in reversed(trial.entries):
        if entry.kind == _ROUND:
            return None
        if entry.kind == _ACTION and entry.name == SUBMIT:
            break
    actions = trial.of(EntryKind.ACTION)
    submits = [place for place, action in enumerate(actions) if action.name == SUBMIT]
    return (len(submits), actions[submits[-1]].seconds, actions[: submits[-1]]) if submits else (0, 0.0, [])


def _last_actions(trial: TrialLog) -> dict[str, str]:
    return {action.data["item"]: action.name for action in trial.of(EntryKind.ACTION) if action.name.endswith("_doc")}


def _score(number: int | str, seconds: float, score: Score) -> LogEntry:
    data = {"value": score.accuracy} | ({} if score.macro_f1 is None else {"macro_f1": score.macro_f1})
    return LogEntry(f"score:{number}", EntryKind.SCORE, "accuracy", seconds, data, seconds)


LEAST_GAP = 2
"""A class is neglected when it has at most half the words of the best-served one, and at least this many fewer."""


def coaching_prompt(words: Mapping[str, int], volunteered: int) -> tuple[str, str] | None:
    """The kind of prompt and the class that it names, from each class's count of standing words."""
    neglected = min(words, key=words.__getitem__)
    fewest, most = words[neglected], max(words.values())
    if most >= 2 * fewest and most - fewest >= LEAST_GAP:
        return "neglected_class", neglected
    return None if volunteered else ("first_word", "")
