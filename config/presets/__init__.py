"""Ready-made study files, and new ones made from them."""

import tomllib
from importlib.resources import files

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import parse_study, preset_names
from crowdtrial.config.schema import nearest
from crowdtrial.config.study import Study

__all__ = ["preset_names", "preset_study", "preset_text"]


def preset_text(name: str) -> str:
    names = preset_names()
    if name not in names:
        raise UserError(f"There is no preset {name!r}. Did you mean {nearest(name, names)!r}? All: {', '.join(names)}.")
    return (files(__name__) / f"{name}.toml").read_text(encoding="utf-8")


def preset_study(name: str) -> Study:
    return parse_study(tomllib.loads(preset_text(name)))
