"""What other programs can see of crowdtrial, as lists of plain facts by name.

A fact that starts with `requires` is a demand on the caller. Every other fact is a promise to the caller.
"""

import ast
import dataclasses
import enum
import inspect
import pkgutil
import typing

from typer.main import get_command

from crowdtrial.study.cli.main import app


def broken(released, found):
    """Each released promise that is gone, and each demand that is new."""
    problems = []
    for name, facts in released.items():
        if name not in found:
            problems.append(f"{name} is gone")
            continue
        problems += [f"{name} lost: {fact}" for fact in facts if fact not in found[name] and not _is_demand(fact)]
        problems += [f"{name} now {fact}" for fact in found[name] if fact not in facts and _is_demand(fact)]
    return problems


def _is_demand(fact):
    return fact.startswith("requires ")


def commands():
    group = get_command(app)
    return {name: list(_command(command)) for name, command in {"crowdtrial": group, **group.commands}.items()}


def _command(command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        names = [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts
        is_flag = getattr(each, "is_flag", False)
        for name in names:
            yield name if is_flag or each in arguments else f"{name} VALUE"
            yield f"requires {name}" if each.required else f"{name} defaults to {each.default}"
            if each.multiple or each.nargs == -1:
                yield f"{name} repeats"
            yield from (f"{name} accepts {choice}" for choice in _choices(each.type_descriptor.annotation))
        yield from each.secondary_opts


def _choices(annotation):
    kinds = (annotation, *typing.get_args(annotation))
    return [member.value for kind in kinds if isinstance(kind, enum.EnumType) for member in kind]


def keys(value, path=""):
    """Every key of parsed JSON, with the way to it, as in `.people[].result`."""
    if isinstance(value, dict):
        inner = [[f"{path}.{key}", *keys(item, f"{path}.{key}")] for key, item in value.items()]
    else:
        inner = [keys(item, f"{path}[]") for item in value] if isinstance(value, list) else []
    return sorted(set().union(*inner))


def python_names(released):
    """Of the released names that can be imported: how each is called, and its members or those of its result."""
    found = {}
    for name, facts in released.items():
        try:
            thing = pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            continue
        if inspect.isclass(thing):
            made_by_callers = any(fact.startswith("takes ") for fact in facts)
            found[name] = [*(_signature(thing) if made_by_callers else ()), *(f"has {m}" for m in _members(thing))]
        elif inspect.isroutine(thing):
            records = _result_types(thing) if any(fact.startswith("result ") for fact in facts) else []
            found[name] = [*_signature(thing), *(f"result has {m}" for kind in records for m in _members(kind))]
        else:
            found[name] = []
    return found


def _result_types(function):
    """Return the dataclasses that a function returns, alone or in a list."""
    result = typing.get_type_hints(function, localns=_imported_for_typing(inspect.getmodule(function)))["return"]
    return [kind for kind in (result, *typing.get_args(result)) if dataclasses.is_dataclass(kind)]


def _imported_for_typing(module):
    """Return the names that a module imports only under `if TYPE_CHECKING`."""
    names = {}
    for block in ast.parse(inspect.getsource(module)).body:
        if isinstance(block, ast.If) and ast.unparse(block.test) == "TYPE_CHECKING":
            exec(compile(ast.Module(block.body, []), module.__file__, "exec"), names)
    return names


def _members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    names = {*fields, *dir(kind), *getattr(kind, "__members__", ())}
    return sorted(name for name in names if not name.startswith("_") or name in ("__getitem__", "__len__"))


def _signature(function):
    for place, each in enumerate(inspect.signature(function).parameters.values(), 1):
        if each.name == "self" or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield f"takes {each.name} in place {place}"
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"takes {each.name} by name"
        if each.default is each.empty:
            yield f"requires {each.name}"
        elif isinstance(each.default, int | float | str | None):
            yield f"{each.name} defaults to {each.default}"
        else:
            yield f"{each.name} has a default"
