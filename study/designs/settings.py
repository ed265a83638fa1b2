"""A design's settings as they can be published, in a registration or a deposit."""

import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from crowdtrial.hits.policy import policy_for
from crowdtrial.study.designs.design import Design, seen_settings
from crowdtrial.study.store.models import Json

WITHHELD = "[withheld]"
_CREDENTIAL = re.compile(r"(.*_)?(api_?key|token|secret|password)")
_USER_OR_QUERY_OF_URL = re.compile(r"(?<=//)[^/]*@|[?#].*")
_NAMED_FREELY = ("classes", "factors")
"""The keys of these tables are no settings: a class may be called `reset_password`."""


def published_settings(design: Design) -> Json:
    """Return every setting that decides what a participant sees, does and is promised."""
    recruitment = design.study.recruitment
    return published(design.study.model_dump(mode="json")) | {
        "marketplace": recruitment.marketplace,
        "currency": policy_for(recruitment).currency,
        "corpus_fingerprint": design.fingerprint,
    }


def published(settings: Json) -> Json:
    """Return the part of a study's settings that a registration holds."""
    shown: Json = _with_ordered_classes(portable(seen_settings(settings)))
    if shown["corpora"]:
        shown.pop("corpus", None)
    return shown


def portable(value: Any, key: str = "") -> Any:
    """Remove what belongs to one computer or account: cut a path to its last part, and hide a credential."""
    name = key.rpartition(".")[2].lower()
    if isinstance(value, Mapping):
        if name in _NAMED_FREELY and _holds_only_text(value):
            return dict(value)
        return {inner_key: portable(part, inner_key) for inner_key, part in value.items()}
    if isinstance(value, list):
        return [portable(part, key) for part in value]
    if not isinstance(value, str):
        return value
    if _CREDENTIAL.fullmatch(name):
        return WITHHELD
    if names_a_file(name):
        return PureWindowsPath(value).name
    if name.rpartition("_")[2] == "url":
        return _USER_OR_QUERY_OF_URL.sub("", value)
    return value


def names_a_file(setting: str) -> bool:
    """Return whether a setting of this name holds the path of a file or a folder."""
    return setting.lower().rpartition("_")[2] in ("path", "file", "folder", "dir")


def _with_ordered_classes(value: Any, key: str = "") -> Any:
    """Turn each table of classes into a list, since its order is that of the buttons."""
    if not isinstance(value, Mapping):
        return value
    if key == "classes" and _holds_only_text(value):
        return [f"{name} = {shown}" for name, shown in value.items()]
    return {name: _with_ordered_classes(part, name) for name, part in value.items()}


def _holds_only_text(table: Mapping[str, Any]) -> bool:
    return all(isinstance(value, str) for value in table.values())
