"""A learner's options are its parameters after the pool and the lesson, so its signature is their schema."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_json

from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching.learning.protocol import Learner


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
