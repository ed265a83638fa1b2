"""Reading a study file, and saying what is wrong with one."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crowdtrial.config.design import Block, TaskOverrides
from crowdtrial.config.errors import UserError
from crowdtrial.config.schema import misspelt_setting, nearest, refuse_other_kinds, study_model, tables_of
from crowdtrial.config.study import Study
from crowdtrial.config.upgrade import TODAYS_DEFAULTS, KeptDefaults, kind_of, upgrade

STUDY_FILE = "study.toml"
MAX_BYTES = 1_000_000
_ENDLESS_KEY = r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){50}"""
_UNION_MEMBER = re.compile(r"(tuple|dict)\[.*\]")
"""How pydantic names, in a location, the type that it tried."""
_SYNTAX_HINTS = {
    r"^\s*```": "Remove the lines with ```, which come with text copied from a chat or a README.",
    r"Cannot (overwrite|declare)": "Something is set twice. Keep one, and start each entry of a list with [[name]].",
    r"=\s*[\u201c-\u201e\u2018\u2019]|[\u201d\u2019]\s*\n": "Replace the curly quotes with straight ones.",
    r"\\.*\n": "Put a path with backslashes in 'single quotes'.",
    r"\u00a0": "Replace the no-break space, which comes with text copied from the web, with a plain one.",
    r"=\s*\d+,\d": "Write decimals with a point, and no thousands marks.",
    r"(?i)=\s*(true|false|yes|no)\b": "Write true and false in lower case.",
    r"^[^=\n]*=\s*[^\W\d]": 'Put text in "quotes".',
}

Location = tuple[int | str, ...]


def load_study(folder: Path, kept: KeptDefaults = TODAYS_DEFAULTS) -> Study:
    """Read and validate a folder's study file. `study.store.study_folder` knows which defaults a study has kept."""
    settings = read_study_file(folder)
    with _naming(folder / STUDY_FILE):
        return parse_study(upgrade(settings, kept))


def parse_study_text(text: str, kept: KeptDefaults = TODAYS_DEFAULTS) -> Study:
    """Validate the text of a study file that has yet to be saved."""
    with _naming(Path(STUDY_FILE)):
        if len(text.encode()) > MAX_BYTES:
            raise UserError(f"it is over the limit of {MAX_BYTES // 10**6} MB for a study file.")
        return parse_study(upgrade(_parse_toml(text), kept))


def read_study_file(folder: Path) -> dict[str, Any]:
    """Return the settings of a folder's study file as they are written."""
    path = folder / STUDY_FILE
    if folder.is_file():
        raise UserError(f"{folder} is a file, and a study is a folder that holds {STUDY_FILE}. Give its folder.")
    if not path.is_file():
        raise UserError(f"{folder} is no study folder: it has no {STUDY_FILE}. Make one with `crowdtrial init`.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a study file.")
    with _naming(path):
        return _parse_toml(path.read_text(encoding="utf-8-sig"))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with a study file into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise UserError(f"{path} nests too deeply. No setting is more than four levels deep.") from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def parse_study(settings: Mapping[str, Any]) -> Study:
    """Validate the settings of a study file, and refuse the first mistake with its key and a remedy."""
    refuse_other_kinds(settings.get("plan"), kind_of(settings))
    study = parse_stored_study(settings)
    _check_overrides(study)
    _refuse_flags_for_numbers(settings, study.model_dump())
    if study.preset is not None and study.preset not in preset_names():
        suggestion = nearest(study.preset, preset_names())
        raise UserError(f"preset cannot be {study.preset[:60]!r}. Did you mean {suggestion!r}?")
    return study


def parse_stored_study(settings: Mapping[str, Any]) -> Study:
    """Validate settings against their schema alone. What was stored cannot be corrected, so nothing more is asked."""
    model = study_model(kind_of(settings))
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and the misspelling is the cause.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        written = [each for each in problems if "corpus" in settings or each["loc"][:1] != ("corpus",)]
        raise UserError(_explain((written or problems)[0], model)) from error


def preset_names() -> list[str]:
    return sorted(path.stem for path in Path(__file__).with_name("presets").glob("*.toml"))


def _check_overrides(study: Study) -> None:
    """Refuse a condition's or a block's own task settings unless they are valid among the rest."""
    blocks = {f"conditions[{n}]": Block(condition=each.name) for n, each in enumerate(study.conditions, 1)}
    for sequence in study.sequences:
        blocks |= {f"block {n} of {sequence.name!r}": b for n, b in enumerate(sequence.blocks, 1) if b.overrides}
    for where, block in blocks.items():
        try:
            if study.overrides_of(block).get("kind", study.task.kind) != study.task.kind:
                raise UserError("a study has one kind of task.")
            _refuse_flags_for_numbers(study.overrides_of(block), study.task_of(block).model_dump())
        except ValidationError as error:
            problem = error.errors()[0]
            problem["loc"] = ("task", *problem["loc"])
            raise UserError(f"In {where}, {_explain(problem, type(study))}") from error
        except UserError as error:
            raise UserError(f"In {where}, {error}") from error


def _explain(problem: ErrorDetails, model: type[Study]) -> str:
    key = _key(tuple(part for part in problem["loc"] if not _UNION_MEMBER.fullmatch(str(part))))
    given = problem["input"]
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    match problem["type"]:
        case "extra_forbidden":
            return f"{key} is not a setting. {_suggest_key(problem['loc'], model)}"
        case "missing":
            return f"{key} is missing. Add it."
        case "literal_error" | "enum" if options := re.findall(r"'([^']*)'", problem["ctx"]["expected"]):
            return f"{key} cannot be {str(given)[:60]!r}. Did you mean {nearest(str(given), options)!r}?"
        case "value_error":
            return f"{key}: {message}." if key else f"{message}."
        case "int_type" | "int_from_float" if key.endswith("_cents"):
            return f"{key} is {str(given)[:60]!r}. Write whole cents, such as 150 for 1.50, without quotes."
        case _ if problem["loc"][:2] == ("plan", "contrasts"):
            return f'{key} is {repr(given)[:60]}. Write a list of pairs or weights: [["a", "b"], {{a = 1, c = -1}}].'
        case "tuple_type" if (path := tuple(p for p in problem["loc"] if isinstance(p, str))) in dict(tables_of(model)):
            return f"{key} must be a list: [a, b], or one [[{'.'.join(path)}]] table for each entry."
        case "tuple_type":
            return f"{key} must be a list: [a, b]."
        case "model_type" if problem["loc"][0] == "corpora":
            return f"{key} must be under a corpus's name: a line such as [corpora.reviews] with its settings below it."
        case "model_type" if "blocks" in problem["loc"]:
            return f'{key} must be a table, such as {{condition = "NAME"}}.'
        case "model_type" | "dict_type":
            return f"{key} must be one table: a line [{key}] with its settings below it."
        case "string_type" | "float_type" if isinstance(given, dict) and given:
            return f'{key} is a table. Put a name with a dot in quotes: "{problem["loc"][-1]}.{next(iter(given))}".'
    return f"{key} is {repr(given)[:60]}: {message[0].lower()}{message[1:]}."


def _suggest_key(location: Location, model: type[Study]) -> str:
    *table, name = (part for part in location if isinstance(part, str))
    tables = dict(tables_of(model))
    if table[:1] == ["corpora"]:
        return _misspelling_or_limits(table, name, tables[("corpus",)].model_fields)
    for path, section in tables.items():
        if name in section.model_fields and (table or f"{name}s" not in model.model_fields):
            if not path:
                return "It belongs above the first table."
            repeated = get_origin(tables[path[:-1]].model_fields[path[-1]].annotation) is tuple
            return f"It belongs under [[{'.'.join(path)}]]." if repeated else f"It belongs under [{'.'.join(path)}]."
    known = [*tables[tuple(table)].model_fields]
    if issubclass(tables[tuple(table)], TaskOverrides):
        known += tables[("task",)].model_fields
    return _misspelling_or_limits(table, name, known)


def _misspelling_or_limits(table: list[str], name: str, known: Iterable[str]) -> str:
    meant = misspelt_setting(name, known)
    if meant:
        return f"Did you mean {'.'.join([*table, meant])}?"
    return "docs/limits.md says what crowdtrial cannot do, and docs/study-file.md lists the settings."


def _parse_toml(text: str) -> dict[str, Any]:
    if re.search(_ENDLESS_KEY, text):
        raise RecursionError  # tomllib takes quadratic time over such a key.
    try:
        return tomllib.loads(text)
    except ValueError as error:
        found = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1] if found else text.rpartition("\n")[2]
        hints = (hint for pattern, hint in _SYNTAX_HINTS.items() if re.search(pattern, f"{line[:1000]}\n{error}"))
        raise UserError(f"not valid TOML: {str(error)[:200]}. {next(hints, 'Correct that line.')}") from error


def _refuse_flags_for_numbers(given: object, taken: Any, location: Location = ()) -> None:
    """Refuse `true` where a number belongs, which pydantic would take for 1."""
    if isinstance(given, bool) and not isinstance(taken, bool | str):
        raise UserError(f"{_key(location)} is {str(given).lower()}. Write a number.")
    if isinstance(given, Mapping) and isinstance(taken, Mapping):
        for name in given.keys() & taken.keys():
            _refuse_flags_for_numbers(given[name], taken[name], (*location, name))
    if isinstance(given, list) and isinstance(taken, tuple | list):
        for position, pair in enumerate(zip(given, taken, strict=False)):
            _refuse_flags_for_numbers(*pair, (*location, position))


def _key(location: Location) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part[:100]}" for part in location).lstrip(".")
