"""Finds learners and query strategies by name, built in or installed, and checks their options and their results."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_json

from crowdtrial.config.errors import UserError
from crowdtrial.config.plugins import load_plugin
from crowdtrial.study.teaching.learning import document_queries, naive_bayes
from crowdtrial.study.teaching.learning.arithmetic import softmax
from crowdtrial.study.teaching.learning.balanced import balanced
from crowdtrial.study.teaching.learning.protocol import Documents, Floats, Learner, Model, QueryStrategy

LEARNER_GROUP = "crowdtrial.learners"
STRATEGY_GROUP = "crowdtrial.query_strategies"
LEARNERS: dict[str, Learner] = {
    "supervised": naive_bayes.supervised,
    "dualist": naive_bayes.dualist,
    "balanced": balanced,
}
STRATEGIES: dict[str, QueryStrategy] = {"random": document_queries.random, "uncertain": document_queries.uncertain}


def find_learner(name: str, options: Mapping[str, object] | None = None) -> Learner:
    """Return the learner of this name, with its options checked and filled in."""
    return with_options(name, load_plugin("learner", name, LEARNER_GROUP, LEARNERS), options or {})


def find_strategy(name: str) -> QueryStrategy:
    strategy: QueryStrategy = load_plugin("query strategy", name, STRATEGY_GROUP, STRATEGIES)
    return strategy


@contextmanager
def failures_named(learner: str) -> Iterator[None]:
    """Turn whatever a learner raises into a `UserError` that names it, and that can be sent between processes."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The learner {learner!r} raised {type(error).__name__}: {error}") from error


def posteriors(learner: str, model: Model, documents: Documents, n_classes: int) -> Floats:
    """Return the model's probabilities. A plug-in's mistake is refused here, before it can be logged as a result."""
    scores = model.scores(documents)
    shape = (len(documents), n_classes)
    if np.shape(scores) != shape:
        raise UserError(f"The learner {learner!r} gave scores of shape {np.shape(scores)}, not {shape}. Fix it.")
    with np.errstate(invalid="ignore"):
        probabilities = softmax(scores)
    if np.isnan(probabilities.sum()):
        raise UserError(f"The learner {learner!r} gave a document a score of NaN or +inf, or only -inf. Fix it.")
    return probabilities


def checked_priorities(strategy: str, priorities: Floats, n_documents: int) -> Floats:
    """Return a strategy's priorities, or raise `UserError` unless there is a number for each document."""
    if np.shape(priorities) != (n_documents,) or np.isnan(priorities).any():
        raise UserError(f"The query strategy {strategy!r} must give {n_documents:,} priorities and no NaN. Fix it.")
    return priorities


def with_options(name: str, learner: Learner, options: Mapping[str, object]) -> Learner:
    """Return the learner with its options filled in.

    A learner's options are its parameters after the pool and the lesson, so its signature is their schema.
    """
    parameters = _option_parameters(learner)
    named = {p.name: p for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    for key in options:
        if key not in named and not takes_any:
            known = f"It has {', '.join(named)}." if named else "It takes none."
            raise UserError(f"The learner {name!r} has no option {key!r}. {known}")
    for key, parameter in named.items():
        if parameter.default is parameter.empty and key not in options:
            raise UserError(f"The learner {name!r} needs the option {key!r}. Set it under learner_options.")
    checked = dict(options)
    for key, value in options.items():
        if key in named:
            checked[key] = _checked_option(name, named[key], value)
    return partial(learner, **checked) if checked else learner


def _option_parameters(learner: Learner) -> list[inspect.Parameter]:
    """Return the learner's parameters after the pool and the lesson.

    An annotation that cannot be evaluated stays a string, and a compiled learner may have no signature.
    """
    for evaluate in (True, False):
        try:
            return list(inspect.signature(learner, eval_str=evaluate).parameters.values())[2:]
        except (NameError, AttributeError, TypeError, ValueError):
            continue
    return []


def _checked_option(name: str, parameter: inspect.Parameter, value: object) -> Any:
    """Return the value as the parameter's annotation reads it, if pydantic can check that annotation."""
    if parameter.annotation is parameter.empty or isinstance(parameter.annotation, str):
        return value
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(parameter.annotation, config=ConfigDict(allow_inf_nan=False))
        return adapter.validate_json(to_json(value), strict=True)
    except PydanticUserError:
        return value
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise UserError(f"The learner {name!r} cannot take {parameter.name} = {value!r}. {problem}.") from error
