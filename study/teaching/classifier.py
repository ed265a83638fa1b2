"""A participant's final classifier as a JSON file, which holds data and no code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from crowdtrial.config.corpus import LANGUAGE_TAG
from crowdtrial.config.errors import UserError
from crowdtrial.config.schema import nearest
from crowdtrial.files.atomic import write_atomically
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.teaching.learning.arithmetic import most_probable
from crowdtrial.study.teaching.learning.features import count_words
from crowdtrial.study.teaching.learning.linear import LinearModel
from crowdtrial.study.teaching.learning.plugins import failures_named, find_learner, posteriors
from crowdtrial.study.teaching.learning.presence import Presence, PresenceModel
from crowdtrial.study.teaching.learning.protocol import Documents, Lesson, Model, Pool
from crowdtrial.study.teaching.learning.trainer import Trainer
from crowdtrial.study.teaching.recorded_trials import Recording

MAX_BYTES = 1_000_000_000


class _Saved(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class _Weights(_Saved):
    """A linear model over word counts or, with `presence`, over unit-length vectors of these weights."""

    form: Literal["weights"] = "weights"
    weights: list[list[float]]
    bias: list[float]
    presence: list[PositiveFloat] | None = None

    def fits(self, n_classes: int, n_words: int) -> bool:
        width = n_words if self.presence is None else min(len(self.presence), n_words)
        shape = [len(row) for row in self.weights]
        return len(self.bias) == n_classes and shape == [width] * n_classes and len(self.presence or ()) <= n_words

    def build(self, saved: "Classifier") -> Model:
        linear = LinearModel(np.array(self.weights), np.array(self.bias))
        return linear if self.presence is None else PresenceModel(Presence(np.array(self.presence)), linear)


class _Recipe(_Saved):
    """All that a learner was given, for a plug-in whose model has a form of its own. It is trained again on use."""

    form: Literal["recipe"] = "recipe"
    texts: tuple[str, ...]
    shares: list[PositiveFloat]
    documents: list[tuple[NonNegativeInt, NonNegativeInt]]
    words: list[tuple[NonNegativeInt, NonNegativeInt]]

    def fits(self, n_classes: int, n_words: int) -> bool:
        limits = (self.documents, len(self.texts)), (self.words, n_words)
        in_range = all(item < limit and label < n_classes for pairs, limit in limits for item, label in pairs)
        return in_range and len(self.shares) == n_classes

    def build(self, saved: "Classifier") -> Model:
        counts = count_words(self.texts, saved.vocabulary, saved.language)
        pool = Pool(self.texts, counts, saved.vocabulary, saved.classes, np.array(self.shares))
        return find_learner(saved.learner, saved.learner_options)(pool, Lesson.of(self.documents, self.words))


class Classifier(_Saved):
    format: Literal["crowdtrial classifier 1"]
    study: str
    participant: str
    simulated: bool
    learner: str
    learner_options: dict[str, JsonValue] | None = None
    accuracy: float
    """It was measured on the study's test documents."""
    language: str | None = Field(None, pattern=LANGUAGE_TAG)
    segmenter: str | None = None
    """The version of the rules that cut the training texts into words, if they have a `language`."""
    classes: tuple[str, ...] = Field(min_length=2)
    vocabulary: tuple[str, ...] = Field(min_length=1)
    model: Annotated[_Weights | _Recipe, Field(discriminator="form")]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        distinct = all(len(set(names)) == len(names) for names in (self.classes, self.vocabulary))
        if not distinct or not self.model.fits(len(self.classes), len(self.vocabulary)):
            raise ValueError("the model does not fit the classes and the vocabulary")
        return self

    @property
    def segmenter_changed(self) -> bool:
        """Return whether this installation may cut a text into other words than the one that trained it."""
        return self.segmenter != word_rules(self.language).version

    def classify(self, texts: Sequence[str]) -> pd.DataFrame:
        """Return a row for each text: its `label`, its number of `known_words`, and each probability, `p_CLASS`."""
        documents = Documents(tuple(texts), count_words(texts, self.vocabulary, self.language))
        with failures_named(self.learner):
            probabilities = posteriors(self.learner, self.model.build(self), documents, len(self.classes))
        return pd.DataFrame(
            {
                "label": [self.classes[number] for number in most_probable(probabilities)],
                "known_words": documents.counts.sum(axis=1).astype(int),
                **{f"p_{name}": column for name, column in zip(self.classes, probabilities.T, strict=True)},
            }
        )

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path.resolve(), self.model_dump_json(exclude_none=True).encode() + b"\n")


def load_classifier(path: Path) -> Classifier:
    remedy = "Make one with `crowdtrial save-classifier`."
    if not path.is_file():
        raise UserError(f"There is no classifier file {path}. {remedy}")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6:,} MB for a classifier.")
    try:
        return Classifier.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeError) as error:
        raise UserError(f"{path} is not a saved classifier, or it is damaged. {remedy}") from error


def final_classifier(recording: Recording, participant: str, block: int | None = None) -> Classifier:
    """Return the classifier that a trial's final labels make. `block` is needed if the person had several."""
    people = recording.tables["participants"]
    if participant not in set(people["participant"]):
        source = recording.tables.sources["participants"]
        near = nearest(participant, people["participant"])
        raise UserError(f"{source} has no such participant in {people['task'].iloc[0]!r}. Did you mean {near!r}?")
    own = {
        trial.block: (variant, trial)
        for variant in recording.variants
        for trial in variant.trials
        if trial.participant == participant
    }
    if not own:
        raise UserError(f"{participant} has no trial, so there is no classifier to save. Pick someone else.")
    if block not in own and (block or len(own) > 1):
        raise UserError(f"Choose one of the blocks of {participant} with --block: {', '.join(map(str, sorted(own)))}.")
    variant, trial = own[block or min(own)]
    trainer = Trainer(variant.study, variant.corpus)
    condition = trial.condition
    labels = trial.labels()
    if not labels.documents and not labels.words:
        raise UserError(f"{participant} ended with no labels, so there is no classifier to save. Pick someone else.")
    with failures_named(condition.learner):
        model = trainer.train(condition.learner, labels, condition.learner_options)
        accuracy = trainer.score(condition.learner, model).accuracy
    return Classifier(
        format="crowdtrial classifier 1",
        study=variant.study.name,
        participant=participant,
        simulated=recording.tables.simulated,
        learner=condition.learner,
        learner_options=condition.learner_options or None,
        accuracy=accuracy,
        language=trainer.tokeniser.language,
        segmenter=trainer.tokeniser.rules.version,
        classes=trainer.pool.classes,
        vocabulary=trainer.pool.vocabulary,
        model=_stored(model, trainer.pool, trainer.lesson(labels)),
    )


def _stored(model: Model, pool: Pool, lesson: Lesson) -> _Weights | _Recipe:
    """Return a model as it is saved. Only an exact type is saved as weights, since a subclass may score otherwise."""
    if type(model) is LinearModel and np.isfinite(model.bias).all():
        return _Weights(weights=model.weights.tolist(), bias=model.bias.tolist())
    if type(model) is PresenceModel:
        linear = model.linear
        return _Weights(
            weights=linear.weights.tolist(), bias=linear.bias.tolist(), presence=model.presence.weights.tolist()
        )
    return _Recipe(
        texts=pool.texts,
        shares=pool.shares.tolist(),
        documents=np.column_stack([lesson.documents, lesson.document_classes]).tolist(),
        words=np.column_stack([lesson.words, lesson.word_classes]).tolist(),
    )
