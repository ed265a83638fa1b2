"""Finding what installed packages add, crowdtrial's own kinds of task and marketplaces among them."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any, Literal

from crowdtrial.config.errors import UserError

TASKS = "crowdtrial.tasks"
MARKETPLACES = "crowdtrial.marketplaces"


def installed(group: str) -> list[str]:
    """Return the names of the plug-ins in an entry point group."""
    names = sorted(_entry_points(group, tuple(sys.path)).names)
    if not names:
        raise UserError(f"Nothing is installed under {group}. Install crowdtrial again, with pip.")
    return names


def load_plugin(what: str, name: str, group: str, built_in: Mapping[str, Any] | None = None) -> Any:
    """Import a plug-in, which messages call `what`. A built-in name comes first, so that no package can replace it."""
    built_in = built_in or {}
    if name in built_in:
        return built_in[name]
    path = tuple(sys.path)
    sources = _sources(group, name, path)
    if not sources:
        known = ", ".join([*built_in, *sorted(_entry_points(group, path).names - set(built_in))])
        raise UserError(f"There is no {what} named {name!r}. Use one of {known}, or install the package that has it.")
    if len(sources) > 1:
        places = " and ".join(sources)
        raise UserError(f"The {what} {name!r} is installed more than once, as {places}. Uninstall or rename one.")
    return _load(what, name, sources[0])


def task_part(kind: str, part: Literal["settings", "runner", "analysis"]) -> Any:
    """Import a kind of task's subclass of `Study`, its `TaskRunner` or its `TaskAnalysis`.

    Its entry point is a dict of three `module:attribute` names, so each part is imported only when needed.
    """
    return _load("kind of task", kind, load_plugin("kind of task", kind, TASKS)[part])


def _load(what: str, name: str, source: str) -> Any:
    try:
        return EntryPoint(name, source, "").load()
    except Exception as error:
        raise UserError(
            f"Cannot load the {what} {name!r} from {source}: {error!r}. Fix its package, or install it again."
        ) from error


@cache
def _sources(group: str, name: str, path: tuple[str, ...]) -> list[str]:
    return sorted({point.value for point in _entry_points(group, path).select(name=name)})


@cache
def _entry_points(group: str, path: tuple[str, ...]) -> EntryPoints:
    """Return a group's entry points. The search is slow, and finds the same until the import path changes."""
    return entry_points(group=group)
