"""Finding what installed packages add, crowdtrial's own kinds of task and marketplaces among them."""

import sys
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pkgutil import resolve_name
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


def load_plugin(group: str, name: str) -> Any:
    """Import a plug-in, whose `name` is one of `installed(group)`."""
    sources = _sources(group, name, tuple(sys.path))
    if len(sources) > 1:
        raise UserError(f"{name!r} is installed more than once, as {' and '.join(sources)}. Uninstall or rename one.")
    return _resolve(sources[0])


def task_part(kind: str, part: Literal["settings", "runner", "analysis"]) -> Any:
    """Import a kind of task's subclass of `Study`, its `TaskRunner` or its `TaskAnalysis`.

    Its entry point is a dict of three `module:attribute` names, so each part is imported only when needed.
    """
    return _resolve(load_plugin(TASKS, kind)[part])


def _resolve(source: str) -> Any:
    try:
        return resolve_name(source)
    except (ImportError, AttributeError) as error:
        raise UserError(f"Cannot load {source}: {error}. Fix its package, or install it again.") from error


@cache
def _sources(group: str, name: str, path: tuple[str, ...]) -> list[str]:
    return sorted({point.value for point in _entry_points(group, path).select(name=name)})


@cache
def _entry_points(group: str, path: tuple[str, ...]) -> EntryPoints:
    """Return a group's entry points. The search is slow, and finds the same until the import path changes."""
    return entry_points(group=group)
