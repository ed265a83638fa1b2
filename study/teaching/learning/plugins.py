"""Finds learners and query strategies by name: the built-in ones, and those of installed packages.

Also checks what they return.
"""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.metadata import entry_points
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_json

from crowdtrial.config.errors import UserError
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

_Part = TypeVar("_Part")


def find_learner(name: str, options: Mapping[str, object] | None = None) -> Learner:
    return with_options(name, _find("learner", name, LEARNERS, LEARNER_GROUP), options or {})


def find_strategy(name: str) -> QueryStrategy:
    return _find("query strategy", name, STRATEGIES, STRATEGY_GROUP)


@contextmanager
def failures_named(learner: str) -> Iterator[None]:
    """A plug-in can raise anything. This makes it a `UserError`, which can also be sent between processes."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The learner {learner!r} raised {type(error).__name__}: {error}") from error


def posteriors(learner: str, model: Model, documents: Documents, n_classes: int) -> Floats:
    """The model's probabilities. A plug-in's mistake stops here, before it can be logged as a result."""
    scores, shape = model.scores(documents), (len(documents), n_classes)
    if np.shape(scores) != shape:
        raise UserError(f"The learner {learner!r} gave scores of shape {np.shape(scores)}, not {shape}. Fix it.")
    with np.errstate(invalid="ignore"):
        probabilities = softmax(scores)
    if np.isnan(probabilities.sum()):
        raise UserError(f"The learner {learner!r} gave a document a score of NaN or +inf, or only -inf. Fix it.")
    return probabilities


def checked_priorities(strategy: str, priorities: Floats, n_documents: int) -> Floats:
    if np.shape(priorities) != (n_documents,) or np.isnan(priorities).any():
        raise UserError(f"The query strategy {strategy!r} must give {n_documents:,} priorities and no NaN. Fix it.")
    return priorities


def _find(kind: str, name: str, built_in: Mapping[str, _Part], group: str) -> _Part:
    """A built-in name always means the built-in part, so that no installed package can change a study unasked."""
    if name in built_in:
        return built_in[name]
    installed = entry_points(group=group)
    matches = sorted(installed.select(name=name), key=lambda point: point.value)
    if not matches:
        known = ", ".join([*built_in, *sorted(installed.names - set(built_in))])
        raise UserError(f"There is no {kind} named {name!r}. Use one of {known}, or install the package that has it.")
    if len(matches) > 1:
        sources = " and ".join(point.value for point in matches)
        raise UserError(f"The {kind} {name!r} is installed more than once, as {sources}. Uninstall or rename one.")
    try:
        return cast(_Part, matches[0].load())
    except Exception as error:
        raise UserError(
            f"Cannot load the {kind} {name!r} from {matches[0].value}: {error!r}. Fix its package."
        ) from error


def with_options(name: str, learner: Learner, options: Mapping[str, object]) -> Learner:
    """The learner with its options filled in, each checked against its parameter's annotation."""
    parameters = _parameters(learner)
    named = {p.name: p for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    if not takes_any and (unknown := [key for key in options if key not in named]):
        has = f"It has {', '.join(named)}." if named else "It takes none."
        raise UserError(f"The learner {name!r} has no option {unknown[0]!r}. {has}")
    if missing := [key for key, p in named.items() if p.default is p.empty and key not in options]:
        raise UserError(f"The learner {name!r} needs the option {missing[0]!r}. Set it under learner_options.")
    checked = {key: _checked(name, named[key], value) if key in named else value for key, value in options.items()}
    return partial(learner, **checked) if checked else learner


def _parameters(learner: Learner) -> list[inspect.Parameter]:
    """An annotation that cannot be evaluated stays a string, and a compiled learner may have no signature."""
    for evaluate in (True, False):
        try:
            return list(inspect.signature(learner, eval_str=evaluate).parameters.values())[2:]
        except (NameError, AttributeError, TypeError, ValueError):
            continue
    return []


def _checked(name: str, parameter: inspect.Parameter, value: object) -> Any:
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
