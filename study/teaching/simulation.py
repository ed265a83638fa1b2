"""Simulated participants who teach a classifier. The numbers here are assumptions, fitted to no study's results."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player, Step
from crowdtrial.study.teaching.actions import SUBMIT
from crowdtrial.study.teaching.simulated_knowledge import Knowledge
from crowdtrial.study.teaching.task import TeachingTask

NEVER_VOLUNTEER = 1 / 3
SKIP_RATE = 0.02
NOTICED_MISTAKES = 0.15
TYPO_RATE = 0.03
STRAY_CLICK_RATE = 0.005
SWAYED_RATE = 0.15
"""How often someone who disagrees with a suggestion takes it all the same."""
_LONGEST_READ_WORDS = 1500


class Spam(StrEnum):
    GUESSER = "guesser"
    """Picks at random after a glance."""
    RUSHER = "rusher"
    """Picks at random, faster than anyone can read."""
    ONE_BUTTON = "one-button"
    """Gives everything the same class."""
    IDLER = "idler"
    """Picks at random, as slowly as someone who reads."""


_SPAM_SECONDS = {Spam.GUESSER: 2.5, Spam.RUSHER: 0.5, Spam.ONE_BUTTON: 1.5, Spam.IDLER: 10.0}


@dataclass(frozen=True)
class Move:
    """One action, `pause` seconds after the last. `document` is a position among the round's documents."""

    pause: float
    action: str
    document: int | None = None
    word: str | None = None
    label: str = ""


@dataclass(frozen=True)
class TeacherHabits:
    slowness: float
    """Multiplies every duration."""
    error_rate: float
    attention: float
    """The mean number of new words read in a column in a round."""
    strictness: float
    """The share of a word's documents that a class needs for an even chance of a click."""
    appetite: float
    """The mean number of words volunteered in a round."""
    compliance: float
    """The chance of following a coaching prompt."""
    leaning: tuple[float, ...]
    """How the attention to words is shared among the classes."""
    spam: Spam | None

    @classmethod
    def draw(cls, rng: np.random.Generator, n_classes: int, *, spammer: bool) -> "TeacherHabits":
        """Draw one participant's habits at random."""
        return cls(
            slowness=rng.lognormal(0, 0.35),
            error_rate=rng.beta(2, 16),
            attention=rng.lognormal(math.log(5), 0.6),
            strictness=rng.normal(0.65, 0.05),
            appetite=0.0 if rng.random() < NEVER_VOLUNTEER else rng.lognormal(math.log(0.7), 1.2),
            compliance=rng.beta(2, 2),
            leaning=tuple(rng.dirichlet([rng.lognormal(math.log(3), 0.8)] * n_classes).tolist()),
            spam=list(Spam)[rng.integers(len(Spam))] if spammer else None,
        )


class SimulatedTeacher:
    """One participant, who remembers the words seen in earlier rounds. With `volunteering` they can type."""

    def __init__(
        self,
        knowledge: Knowledge,
        rng: np.random.Generator,
        *,
        spammer: bool,
        volunteering: bool,
        words_alone: bool = False,
    ) -> None:
        self.habits = TeacherHabits.draw(rng, len(knowledge.classes), spammer=spammer)
        if words_alone:  # With no text to label, everyone who can type does.
            self.habits = replace(self.habits, appetite=self.habits.appetite + 1)
        self._knowledge = knowledge
        self._rng = rng
        self._volunteering = volunteering
        self._leaning = dict(zip(knowledge.classes, self.habits.leaning, strict=True))
        self._read: set[tuple[str, str]] = set()
        self._taught: set[tuple[str, str]] = set()
        self._pause = 0.0

    def round(
        self,
        documents: Sequence[str],
        words: Mapping[str, Sequence[str]],
        prompt: str | None,
        guesses: Sequence[str | None] = (),
    ) -> list[Move]:
        """Return what this person does before submitting.

        `words` has each class's suggestions. `prompt` is the class that a coaching prompt names, or "" if it asks for
        any first word. `guesses` are the labels shown with the documents. Time spent after a round's last move is added
        to the next round's first.
        """
        if self.habits.spam:
            return list(self._spam(self.habits.spam, len(documents), words))
        moves: list[Move] = []
        for position, text in enumerate(documents):
            guess = guesses[position] if guesses else None
            moves += self._label_document(position, text, guess)
        for label, column in words.items():
            moves += self._label_words(label, column)
        if self._volunteering:
            for label in self._classes_to_volunteer_for(prompt):
                moves += self._volunteer(label)
        return moves

    def _label_document(self, position: int, text: str, guess: str | None) -> Iterator[Move]:
        # People skim: the time grows with the square root of the length.
        length = len(self._knowledge.tokeniser.rules.shown(text))
        self._spend(2 + 0.75 * math.sqrt(min(length, _LONGEST_READ_WORDS)))
        if self._chance(SKIP_RATE):
            yield self._make_move("skip_doc", document=position)
            return
        right, tempting, *_ = self._knowledge.likely_classes(text)
        mistaken = self._chance(self.habits.error_rate)
        if guess and guess != (tempting if mistaken else right) and self._chance(SWAYED_RATE):
            mistaken = guess != right
            tempting = guess
        yield self._make_move("label_doc", tempting if mistaken else right, document=position)
        if mistaken and self._chance(NOTICED_MISTAKES):
            self._spend(2)
            yield self._make_move("unlabel_doc", tempting, document=position)
            self._spend(1)
            yield self._make_move("label_doc", right, document=position)

    def _label_words(self, label: str, column: Sequence[str]) -> Iterator[Move]:
        count = self._rng.poisson(self.habits.attention * self._leaning[label] * len(self._leaning))
        unread = [word for word in column if (word, label) not in self._read]
        for word in unread[:count]:
            self._read.add((word, label))
            self._spend(0.4)
            fits = self._knowledge.share(word, label) + self._rng.logistic(0, 0.04) > self.habits.strictness
            if not fits and not self._chance(STRAY_CLICK_RATE):
                continue
            self._spend(0.9)
            yield self._teach("label_word", word, label)
            if not fits and self._chance(0.5):
                self._spend(1.5)
                self._taught.remove((word, label))
                yield self._make_move("unlabel_word", label, word=word)

    def _classes_to_volunteer_for(self, prompt: str | None) -> list[str]:
        labels = [self._favoured_class() for _ in range(self._rng.poisson(self.habits.appetite))]
        if prompt is not None and self._chance(self.habits.compliance):
            return [prompt or self._favoured_class(), *labels]
        return labels

    def _volunteer(self, label: str) -> Iterator[Move]:
        left = [word for word in self._knowledge.recallable(label) if (word, label) not in self._taught]
        if not left:
            return
        weights = 1 / (np.arange(len(left)) + 5)
        word = left[self._rng.choice(len(left), p=weights / weights.sum())]
        if self._chance(TYPO_RATE):
            doubled = self._rng.integers(len(word))
            typo = word[: doubled + 1] + word[doubled:]
            # A doubled Chinese character or emoji is two words, not a slip of the finger.
            word = typo if self._knowledge.tokeniser.rules.split(typo) == [typo] else word
        # Each further word for a class takes longer to think of.
        self._spend(2.5 + 0.15 * sum(other == label for _, other in self._taught) + 0.25 * len(word))
        if (word, label) not in self._taught:
            yield self._teach("volunteer_word", word, label)

    def _spam(self, kind: Spam, n_documents: int, words: Mapping[str, Sequence[str]]) -> Iterator[Move]:
        def pick() -> str:
            if kind is Spam.ONE_BUTTON:
                return max(self._leaning, key=lambda label: self._leaning[label])
            return self._knowledge.classes[self._rng.integers(len(self._leaning))]

        if self._chance(0.15):
            self._spend(30)  # Away in another tab.
        for position in range(n_documents):
            self._spend(_SPAM_SECONDS[kind])
            yield self._make_move("label_doc", pick(), document=position)
        for _ in range(self._rng.poisson(self.habits.attention / 2)):
            label = pick()
            left = [word for word in words.get(label, ()) if (word, label) not in self._taught]
            if left:
                self._spend(_SPAM_SECONDS[kind] / 4)
                yield self._teach("label_word", left[self._rng.integers(len(left))], label)
        if self._volunteering and self._chance(self.habits.appetite / 10):
            self._spend(2)
            yield self._teach("volunteer_word", "".join(self._rng.choice(list("asdfghjkl"), 6)), pick())

    def _favoured_class(self) -> str:
        return self._knowledge.classes[self._rng.choice(len(self._leaning), p=self.habits.leaning)]

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _spend(self, typical_seconds: float) -> None:
        """Let about this much time pass before the next move."""
        self._pause += typical_seconds * self.habits.slowness * self._rng.lognormal(0, 0.35)

    def _teach(self, action: str, word: str, label: str) -> Move:
        self._read.add((word, label))
        self._taught.add((word, label))
        return self._make_move(action, label, word=word)

    def _make_move(self, action: str, label: str = "", *, document: int | None = None, word: str | None = None) -> Move:
        pause = self._pause
        self._pause = 0.0
        return Move(pause, action, document, word, label)


_SUBMIT_SECONDS = (0.6, 2.0)
_LABELS_ADDED = {"skip_doc": 0, "unlabel_doc": -1, "unlabel_word": -1}
_PATIENCE = 5
"""Teaching by words alone, someone stops after this many rounds in a row with nothing to teach."""


def teaching_crowd(task: TeachingTask) -> Crowd:
    """Return a maker of simulated teachers, who read what a page shows and send a browser's actions."""
    knowledge = Knowledge(task.corpus, task.display, task.tokeniser)
    classes = task.corpus.classes

    def make_player(page: Json, rng: np.random.Generator, spammer: bool) -> Player:
        teacher = SimulatedTeacher(
            knowledge, rng, spammer=spammer, volunteering=page["volunteering"], words_alone=not page["documents"]
        )
        idle_rounds = 0

        def play(shown: Json, state: Json) -> list[Step]:
            nonlocal idle_rounds
            words = dict(zip(classes, shown["words"], strict=True)) if page["word_queries"] else {}
            prompt = None
            if shown["prompt"]:
                prompted_class = shown["prompt"]["label"]
                prompt = "" if prompted_class is None else classes[prompted_class]
            guesses = [classes[each["label"]] if each else None for each in shown.get("suggestions", ())]
            moves = teacher.round(shown["documents"], words, prompt, guesses)
            steps = []
            given = state["labelled"] + len(state["words"])
            for move in moves:
                label = classes.index(move.label) if move.label else None
                data = {"round": shown["round"], "position": move.document, "word": move.word or "", "label": label}
                steps.append(Step(move.pause, move.action, data))
                given += _LABELS_ADDED.get(move.action, 1)
                if given == page["budget"]:
                    return steps
            idle_rounds = 0 if steps else idle_rounds + 1
            if idle_rounds >= (1 if page["documents"] else _PATIENCE):
                return []
            return [*steps, Step(rng.uniform(*_SUBMIT_SECONDS), SUBMIT, {"round": shown["round"]})]

        return play

    return make_player
