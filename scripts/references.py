"""Write the references on commands, settings and columns from the code. `tests/docs` fails when they are stale."""

import ast
import inspect
import json
from collections import defaultdict
from collections.abc import Mapping
from enum import Enum
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.labelling.schemas import TASK_ANSWERS
from crowdtrial.analysis.tables.model import ANSWERS, AUTOMATION, OVERRIDES, PARTICIPANTS, TRIALS
from crowdtrial.analysis.tables.schema import Column
from crowdtrial.config.plugins import task_part
from crowdtrial.config.schema import tables_of
from crowdtrial.study.cli.main import app
from crowdtrial.study.sharing.codebook import EXPORTED_COLUMNS

KINDS = {kind: task_part(kind, "settings") for kind in ("teaching", "reading", "labelling")}

DOCS = Path(__file__).resolve().parents[1] / "docs"
_GENERATED = "<!-- Made by `make docs` from the code. Edit the help texts and docstrings there. -->"

_COMMANDS_INTRODUCTION = """\
An error is one or two lines on standard error, with a non-zero exit status. Commands work on the rehearsal's data
unless you give `--sandbox` or `--live`; once a study has been launched in either, you must name the mode.

| Environment variable | Use |
|---|---|
| `CROWDTRIAL_DATABASE_URL` | A PostgreSQL database, in place of the study folder's SQLite file |
| `CROWDTRIAL_DASHBOARD_PASSWORD` | The password of the [console](console.md). Without one, `serve` prints a link |
| `CROWDTRIAL_CACHE` | Where downloads and vectorised corpora are kept. Safe to delete |
| `PROLIFIC_API_TOKEN`, `AWS_*` | Credentials: see [marketplaces](marketplaces.md) |
| `PROLIFIC_API_URL`, `AWS_ENDPOINT_URL` | Another address for a marketplace's API or S3, on HTTPS or this computer |"""

_STUDY_FILE_INTRODUCTION = """\
A study is a folder with a `study.toml`, which `crowdtrial init` writes and `crowdtrial check` validates.
`[[name]]` tables can be repeated. The defaults here apply when a key is left out; a preset sets its own values. If you
miss a setting, see [what crowdtrial cannot do](limits.md)."""

_COLUMNS_INTRODUCTION = """\
These are the columns that the analysis reads from a [folder of tables](tables.md). A table needs those in **bold**.
Where people do [several blocks](designs.md), each table about their trials has `block` too. A column named
`survey_NAME` holds an answer to the exit survey, `demographic_NAME` a fact from the marketplace, and `judge_NAME` a
model's answer."""

_SAME_KEYS = {("corpora",): "For [several corpora](designs.md), write a `[corpora.NAME]` with the keys of `[corpus]`."}


def commands() -> str:
    """Return the text of docs/commands.md."""
    group: Any = typer.main.get_command(app)
    parts = ["# Commands", _GENERATED, _COMMANDS_INTRODUCTION]
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=f"crowdtrial {name}", terminal_width=110, max_content_width=110)
        parts += [f"## {name}", f"```text\n{command.get_help(context)}\n```"]
    return "\n\n".join(parts) + "\n"


def study_file() -> str:
    """Return the text of docs/study-file.md. A table's shared settings come first, then those of some kinds of task."""
    by_kind = {kind: dict(tables_of(model)) for kind, model in KINDS.items()}
    parts = ["# The study file", _GENERATED, _STUDY_FILE_INTRODUCTION]
    paths = list(dict.fromkeys(path for tables in by_kind.values() for path in tables))
    order = [path[:1] for path in paths]
    for path in sorted(paths, key=lambda path: order.index(path[:1])):
        models = {kind: tables[path] for kind, tables in by_kind.items() if path in tables}
        parts.append(f"## {_heading(path, by_kind[next(iter(models))])}")
        if path in _SAME_KEYS:
            parts.append(_SAME_KEYS[path])
        else:
            parts += _settings(models)
    return "\n\n".join(parts) + "\n"


def columns() -> str:
    """Return the text of docs/columns.md: the tables of every study, those of each kind, and what an export adds."""
    tables = {f"`{schema.name}.csv`": schema for schema in (PARTICIPANTS, TRIALS, ANSWERS, OVERRIDES, AUTOMATION)}
    tables["`answers.csv` in a labelling study"] = TASK_ANSWERS
    for kind in sorted(KINDS):
        tables |= {f"`{schema.name}.csv` in a {kind} study": schema for schema in kind_named(kind).schemas}
    parts = ["# Columns", _GENERATED, _COLUMNS_INTRODUCTION]
    for heading, schema in tables.items():
        parts += [f"## {heading}", _column_table([_column_row(column) for column in schema.columns])]

    listed = {(column.name, column.meaning) for schema in tables.values() for column in schema.columns}
    added = [f"| `{name}` | {text} |" for name, text in EXPORTED_COLUMNS.items() if (name, text) not in listed]
    parts += ["## Other columns of an export", _column_table(added)]
    return "\n\n".join(parts) + "\n"


def _column_table(rows: list[str]) -> str:
    return "\n".join(["| Column | Meaning |", "|---|---|", *rows])


def _column_row(column: Column) -> str:
    name = f"**`{column.name}`**" if column.required else f"`{column.name}`"
    return f"| {name} | {_one_line(column.meaning)} |"


def _heading(path: tuple[str, ...], tables: Mapping[tuple[str, ...], type[BaseModel]]) -> str:
    if not path:
        return "Above the first table"
    repeats = get_origin(tables[path[:-1]].model_fields[path[-1]].annotation) is tuple
    return f"`[[{'.'.join(path)}]]`" if repeats else f"`[{'.'.join(path)}]`"


def _settings(models: Mapping[str, type[BaseModel]]) -> list[str]:
    """Return the paragraphs on one table, with each setting once, under the kinds of task that have it."""
    kinds_by_row: dict[str, list[str]] = defaultdict(list)
    for kind, model in models.items():
        for row in _rows(model):
            kinds_by_row[row].append(kind)
    rows_by_kinds: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for row, kinds in kinds_by_row.items():
        rows_by_kinds[tuple(kinds)].append(row)
    summaries = {_one_line(model.__doc__ or "") for model in models.values()}
    parts = list(summaries) if len(summaries) == 1 else []
    for kinds in sorted(rows_by_kinds, key=len, reverse=True):
        if len(kinds) < len(KINDS):
            parts.append(f"In a {' or '.join(kinds)} study:")
        parts.append("\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows_by_kinds[kinds]]))
    return [part for part in parts if part]


def _rows(model: type[BaseModel]) -> list[str]:
    nested = {path[0] for path, _ in tables_of(model) if path}
    meanings = field_docstrings(model)
    return [
        f"| `{name}` | {_default(field)} | {_one_line(meanings[name])}{_choices(field, meanings[name])} |"
        for name, field in model.model_fields.items()
        if name not in nested
    ]


@cache
def field_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Return each field's docstring, inherited ones too. Pydantic could read them, but at every start of a command."""
    found = {}
    for base in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                    found[name] = docstring
    return found


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = to_jsonable_python(field.get_default(call_default_factory=True))
    if value in (None, "", [], {}):
        return "none"
    text = json.dumps(value)
    return "a placeholder" if "REPLACE ME" in text else f"`{text}`"


def _choices(field: FieldInfo, meaning: str) -> str:
    """Return a sentence with the allowed values, unless the meaning names them."""
    kind = field.annotation
    if isinstance(kind, type) and issubclass(kind, Enum):
        values = [member.value for member in kind]
    else:
        values = list(get_args(kind)) if get_origin(kind) is Literal else []
    if len(values) < 2 or all(f"`{value}`" in meaning for value in values):
        return ""
    return f" One of {', '.join(f'`{value}`' for value in values)}."


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


REFERENCES = {DOCS / "commands.md": commands, DOCS / "study-file.md": study_file, DOCS / "columns.md": columns}

if __name__ == "__main__":
    for path, make in REFERENCES.items():
        path.write_text(make(), encoding="utf-8")
