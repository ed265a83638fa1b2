"""A design's settings as they can be published, and how two sets of them differ."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import Any

from crowdtrial.hits.policy import policy_for
from crowdtrial.study.designs.design import Design
from crowdtrial.study.store.models import Json

WITHHELD = "[withheld]"
_SHOWN_CHARACTERS = 80
_CREDENTIAL = re.compile(r"(.*_)?(api_?key|token|secret|password)")
_NAMED_FREELY = ("classes", "factors")
"""Tables whose keys are no settings: a class may be called `reset_password`."""


@dataclass(frozen=True)
class Difference:
    setting: str
    before: str
    after: str


@dataclass(frozen=True)
class Settings:
    """What a participant sees, does and is promised. It comes from the schema, so a setting added later is in it."""

    full: Json
    chosen: Json
    """Without the defaults, so that it is the same in a later version."""

    def differences(self, later: "Settings") -> list[Difference]:
        """A setting that only one version knows makes no difference while it has its default."""
        before, after = _flat(self.full), _flat(later.full)
        chosen = _flat(self.chosen).keys() | _flat(later.chosen).keys()
        changed = [key for key in before | after if key in chosen and before.get(key) != after.get(key)]
        return [Difference(key, *_excerpts(before.get(key), after.get(key))) for key in changed]


def settings_of(design: Design) -> Settings:
    recruitment = design.study.recruitment
    facts = {"marketplace": recruitment.marketplace, "currency": policy_for(recruitment).currency}
    facts["corpus_fingerprint"] = design.fingerprint
    full, chosen = (_in_order(portable(design.seen(defaults=each))) | facts for each in (True, False))
    if design.study.corpora:
        del full["corpus"], chosen["corpus"]
    return Settings(full, chosen)


def portable(value: Any, key: str = "") -> Any:
    """Without what belongs to one computer or account: a path is cut to its last part, and a credential is hidden."""
    last = key.rpartition(".")[2].lower()
    if isinstance(value, Mapping):
        is_named_freely = last in _NAMED_FREELY and all(isinstance(part, str) for part in value.values())
        return {name: part if is_named_freely else portable(part, name) for name, part in value.items()}
    if isinstance(value, list):
        return [portable(part, key) for part in value]
    if isinstance(value, str) and _CREDENTIAL.fullmatch(last):
        return WITHHELD
    if isinstance(value, str) and last.rpartition("_")[2] in ("path", "file", "folder", "dir"):
        return PureWindowsPath(value).name
    if isinstance(value, str) and last.rpartition("_")[2] == "url":
        return re.sub(r"(?<=//)[^/]*@|[?#].*", "", value)
    return value


def _in_order(value: Any, key: str = "") -> Any:
    """The order of a table's keys counts only for the classes, where it is that of the buttons."""
    if not isinstance(value, Mapping):
        return value
    if key == "classes" and all(isinstance(part, str) for part in value.values()):
        return [f"{name} = {shown}" for name, shown in value.items()]
    return {name: _in_order(part, name) for name, part in value.items()}


def _flat(settings: Json) -> Json:
    def entries(key: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, Mapping):
            for name, part in value.items():
                yield from entries(f"{key}.{name}", part)
        elif isinstance(value, list) and value and all(isinstance(p, Mapping) and "name" in p for p in value):
            yield key, [part["name"] for part in value]
            for part in value:
                yield from entries(f"{key}.{part['name']}", {name: part[name] for name in part if name != "name"})
        else:
            yield key, value

    return {key: value for name, part in settings.items() for key, value in entries(name, part)}


def _excerpts(before: object, after: object) -> tuple[str, str]:
    """Long texts are shown from just before the place where they part."""
    texts = [setting_text(before), setting_text(after)]
    alike = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(*texts, strict=False)))
    start = max(alike - 20, 0) if max(map(len, texts)) > _SHOWN_CHARACTERS else 0
    end = start + _SHOWN_CHARACTERS
    first, second = (("…" if start else "") + text[start:end] + ("…" if text[end:] else "") for text in texts)
    return first, second


def setting_text(value: object) -> str:
    if value in (None, "", []):
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
