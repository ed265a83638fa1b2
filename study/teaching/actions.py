"""The actions that a teaching participant's browser may send, checked against their condition and what was shown.

The browser knows a class by its number and a document by its round and position, so it learns no document's ID.
"""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import regex
from pydantic import BaseModel, NonNegativeInt

from crowdtrial.config.phrases import phrase
from crowdtrial.config.teaching import TeachingCondition
from crowdtrial.study.corpus.words import Segmenter
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import RefusedAction, TrialLog
from crowdtrial.study.teaching.learning.features import Tokeniser
from crowdtrial.study.teaching.learning.labels import Labels, current_labels

MAX_WORD_LENGTH = 40
SUBMIT = "submit"
_AROUND_A_WORD = regex.compile(r"^[\p{P}\p{S}]+|[\p{P}\p{S}]+$")


class _SentAction(BaseModel):
    round: NonNegativeInt
    position: NonNegativeInt | None = None
    word: str = ""
    label: NonNegativeInt | None = None
    pasted: bool = False


def labels_of(actions: Sequence[LogEntry]) -> Labels:
    """Return the labels that are left after these logged actions."""
    return current_labels((a.name, a.data.get("item", ""), a.data.get("label", "")) for a in actions)


@dataclass(frozen=True)
class ActionRules:
    """Decides which actions are allowed. `gold` has each document's class, and `knows` tests for a pool word."""

    classes: Sequence[str]
    gold: Mapping[str, str]
    knows: Callable[[str], bool]
    tokeniser: Tokeniser
    budget: int | None

    def is_budget_spent(self, trial: TrialLog) -> bool:
        """Return whether the participant has given as many labels as `task.label_budget` allows."""
        if self.budget is None:
            return False
        labels = labels_of(trial.of(EntryKind.ACTION))
        return len(labels.documents) + len(labels.words) >= self.budget

    def accept(self, condition: TeachingCondition, trial: TrialLog, name: str, data: Json) -> Json:
        """Return the data to log for an action, or raise `RefusedAction`."""
        sent = _SentAction.model_validate(data)
        rounds = trial.of(EntryKind.ROUND)
        if sent.round >= len(rounds):
            raise RefusedAction(phrase("That round has not been shown."))
        if self.is_budget_spent(trial):
            raise RefusedAction(phrase("You have given all your labels."))
        shown = rounds[sent.round].data
        match name:
            case "label_doc":
                logged = self._document(shown, sent) | {"label": self._class(sent)}
            case "unlabel_doc" | "skip_doc":
                logged = self._document(shown, sent)
            case "label_word" if condition.word_queries:
                if sent.word not in shown["words"].get(self._class(sent), ()):
                    raise RefusedAction(phrase("That word was not shown in that column."))
                logged = {"item": sent.word, "label": self._class(sent)}
            case "volunteer_word" if condition.volunteering:
                logged = self._volunteered_word(trial, sent)
            case "unlabel_word" if condition.word_queries or condition.volunteering:
                logged = self._removed_word(trial, sent)
            case "submit":
                if sent.round != sum(action.name == SUBMIT for action in trial.of(EntryKind.ACTION)):
                    raise RefusedAction(phrase("That round was submitted already."))
                logged = {}
            case _:
                raise RefusedAction(phrase("That action is not part of your task."))
        return logged | {"round": sent.round}

    def _class(self, sent: _SentAction) -> str:
        if sent.label is None or sent.label >= len(self.classes):
            raise RefusedAction(phrase("There is no such topic."))
        return self.classes[sent.label]

    def _document(self, shown: Json, sent: _SentAction) -> Json:
        if sent.position is None or sent.position >= len(shown["documents"]):
            raise RefusedAction(phrase("That text was not shown."))
        document = shown["documents"][sent.position]
        return {"item": document, "gold": self.gold[document]}

    def _volunteered_word(self, trial: TrialLog, sent: _SentAction) -> Json:
        word = self._spelling(sent.word)
        label = self._class(sent)
        if (word, label) in labels_of(trial.of(EntryKind.ACTION)).words:
            raise RefusedAction(phrase("That word is in that column already."))
        return {"item": word, "label": label, "pasted": sent.pasted, "in_corpus": self.knows(word)}

    def _removed_word(self, trial: TrialLog, sent: _SentAction) -> Json:
        labelled = labels_of(trial.of(EntryKind.ACTION)).words
        label = self._class(sent)
        word = sent.word if (sent.word, label) in labelled else self._spelling(sent.word)
        if (word, label) not in labelled:
            raise RefusedAction(phrase("That word is not in that column."))
        return {"item": word, "label": label}

    def _spelling(self, typed: str) -> str:
        """Return the word that a participant meant, as the learner spells it. One it cannot know stays as typed."""
        typed = typed.strip()
        not_a_word = RefusedAction(phrase("Type one word of at most {most} characters.", most=MAX_WORD_LENGTH))
        if not typed or len(typed) > MAX_WORD_LENGTH or " " in typed or "\0" in typed:
            raise not_a_word
        rules = self.tokeniser.rules
        if isinstance(rules, Segmenter) and (words := rules.split(typed)):
            # Alone, a word may be cut otherwise than in a sentence.
            whole = rules.spelling(typed)
            return whole if self.knows(whole) else self._only_word(words)
        word = unicodedata.normalize("NFC", typed.lower())
        if not word.isprintable():
            raise not_a_word
        has_letters = any(character.isalpha() for character in word)
        return str(_AROUND_A_WORD.sub("", word)) if has_letters else word

    def _only_word(self, words: Sequence[str]) -> str:
        """Return the word that was meant. A particle or an article may come with it, as in 好吃的 and l'homme."""
        meant = list(dict.fromkeys(word for word in words if word not in self.tokeniser.stop_words))
        if not meant:
            return words[0]
        if len(meant) > 1:
            raise RefusedAction(
                phrase(
                    "The computer reads that as several words. Add them one at a time: {words}", words=" ".join(meant)
                )
            )
        return meant[0]
