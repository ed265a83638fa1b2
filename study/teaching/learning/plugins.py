"""Finds learners and query strategies by name: the built-in ones, and those of installed packages.

Also checks what they return.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import TypeVar, cast

import numpy as np

from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching.learning import bayes, document_queries
from crowdtrial.study.teaching.learning.arithmetic import softmax
from crowdtrial.study.teaching.learning.balanced import balanced
from crowdtrial.study.teaching.learning.options import with_options
from crowdtrial.study.teaching.learning.protocol import Documents, Floats, Learner, Model, QueryStrategy

LEARNER_GROUP = "crowdtrial.learners"
STRATEGY_GROUP = "crowdtrial.query_strategies"
LEARNERS: dict[str, Learner] = {"supervised": bayes.supervised, "dualist": bayes.dualist, "balanced": balanced}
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
