"""Reading a study file, and saying what is wrong with one."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from crowdtrial.config.errors import UserError
from crowdtrial.config.reading import ReadingStudy
from crowdtrial.config.study import Study
from crowdtrial.config.teaching import TeachingStudy

STUDY_FILE = "study.toml"
MAX_BYTES = 1_000_000
KINDS: dict[str, type[Study]] = {"teaching": TeachingStudy, "reading": ReadingStudy}


def load_study(folder: Path) -> Study:
    path = folder / STUDY_FILE
    if not path.is_file():
        raise UserError(f"{folder} is no study folder: it has no {STUDY_FILE}. Make one with `crowdtrial init`.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a study file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return parse_study(tomllib.loads(text))
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}.{_syntax_hint(text, str(error))}") from error
    except RecursionError as error:
        raise UserError(f"{path} nests too deeply. No setting is more than four levels deep.") from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def parse_study(settings: Mapping[str, Any]) -> Study:
    task = settings.get("task")
    kind = str(task.get("kind", "teaching")) if isinstance(task, Mapping) else "teaching"
    if kind not in KINDS:
        raise UserError(f"task.kind cannot be {kind!r}. Did you mean {nearest(kind, KINDS)!r}?")
    try:
        return KINDS[kind].model_validate(settings)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and the misspelling is the cause.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise UserError(_explain(problems[0], KINDS[kind])) from error


def nearest(word: str, known: Iterable[str]) -> str:
    return max(known, key=lambda other: difflib.SequenceMatcher(None, word[:200].lower(), other.lower()).ratio())


def tables_of(model: type[BaseModel], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], type[BaseModel]]]:
    """Every table of a study file, the top one first, each with its path."""
    yield path, model
    for name, field in model.model_fields.items():
        for candidate in (field.annotation, *get_args(field.annotation)):
            if isinstance(candidate, type) and issubclass(candidate, BaseModel):
                yield from tables_of(candidate, (*path, name))


def _explain(problem: ErrorDetails, model: type[Study]) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    match problem["type"]:
        case "extra_forbidden":
            return f"{key} is not a setting. {_suggest_key(problem['loc'], model)}"
        case "missing":
            return f"{key} is missing. Add it."
        case "literal_error":
            options = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
            return f"{key} cannot be {problem['input']!r}. Did you mean {nearest(str(problem['input']), options)!r}?"
        case "value_error":
            return f"{key}: {message}." if key else f"{message}."
        case "int_type" | "int_from_float" if key.endswith("_cents"):
            return f"{key} is {problem['input']!r}. Write whole cents, such as 150 for 1.50."
        case "tuple_type":
            return f"{key} must be a list: [a, b], or one [[{key}]] table for each entry."
    return f"{key} is {str(problem['input'])[:60]!r}: {message[0].lower()}{message[1:]}."


def _suggest_key(location: tuple[int | str, ...], model: type[Study]) -> str:
    *table, name = (part for part in location if isinstance(part, str))
    tables = dict(tables_of(model))
    for path, section in tables.items():
        if name in section.model_fields:
            return f"It belongs under [{'.'.join(path)}]." if path else "It belongs above the first table."
    return f"Did you mean {'.'.join([*table, nearest(name, tables[tuple(table)].model_fields)])}?"


def _syntax_hint(text: str, message: str) -> str:
    found = re.search(r"line (\d+)", message)
    line = text.split("\n")[int(found[1]) - 1] if found else ""
    if re.search("[\u201c\u201d\u2018\u2019]", line):
        return " Replace the curly quotes with straight ones."
    if "\\" in line:
        return " Put a path with backslashes in 'single quotes'."
    return " Write decimals with a point." if re.search(r"=\s*\d+,\d", line) else ""
