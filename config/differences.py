"""Comparing two sets of settings. Both must be in today's shape, with every setting written out."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

_SHOWN_CHARACTERS = 80
_CHARACTERS_BEFORE_A_CHANGE = 20
_BLANKS: tuple[object, ...] = (None, "", [])


@dataclass(frozen=True)
class Difference:
    """A setting that changed, with both of its values as text."""

    setting: str
    before: str
    after: str


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Difference]:
    """Return the settings whose values differ. A setting that one side lacks counts as not set there."""
    old, new = flat_settings(before), flat_settings(after)
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    # Its list reports a table that was added or removed, so the settings that it leaves empty need no line.
    one_sided = tuple(f"{key}.{name}." for key in changed for name in _names(old.get(key)) ^ _names(new.get(key)))
    blank = {key for key in changed if old.get(key) in _BLANKS and new.get(key) in _BLANKS}
    listed = [key for key in changed if key not in blank or not key.startswith(one_sided)]
    return [Difference(key, *_excerpts(old.get(key), new.get(key))) for key in listed]


def flat_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return each setting under its path. A list of named tables becomes its names, and a path for each table."""
    return {path: value for name, part in settings.items() for path, value in _entries(name, part)}


def setting_text(value: object) -> str:
    """Return a setting's value as a message or a table shows it."""
    if value in (None, ""):
        return "not set"
    if value == []:
        return "empty"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _entries(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from _entries(f"{path}.{name}", part)
    elif _is_list_of_named_tables(value):
        yield path, [table["name"] for table in value]
        for table in value:
            unnamed = {key: part for key, part in table.items() if key != "name"}
            yield from _entries(f"{path}.{table['name']}", unnamed)
    else:
        yield path, value


def _names(value: object) -> set[str]:
    return set(map(str, value)) if isinstance(value, list) else set()


def _is_list_of_named_tables(value: object) -> bool:
    if not isinstance(value, list):
        return False
    return all(isinstance(table, Mapping) and isinstance(table.get("name"), str) for table in value)


def _excerpts(before: object, after: object) -> tuple[str, str]:
    """Return both values as text. Long ones are cut to the place where they begin to differ."""
    texts = [setting_text(before), setting_text(after)]
    start = 0
    if max(map(len, texts)) > _SHOWN_CHARACTERS:
        alike = list(takewhile(lambda pair: pair[0] == pair[1], zip(*texts, strict=False)))
        start = max(len(alike) - _CHARACTERS_BEFORE_A_CHANGE, 0)
    end = start + _SHOWN_CHARACTERS
    first, second = (("…" if start else "") + text[start:end] + ("…" if text[end:] else "") for text in texts)
    return first, second
