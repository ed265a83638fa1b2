"""Write study folders from the presets."""

import tomllib

import tomlkit

from crowdtrial.config.presets import preset_text
from devtools.corpora import ARCHIVES


def write_study(folder, preset="practice", **changes):
    """Write a preset on the link marketplace, with changes such as `task={"minutes": 1}` merged into its tables."""
    settings = tomllib.loads(preset_text(preset))
    settings["recruitment"]["marketplace"] = "link"
    for key, value in changes.items():
        settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
    return folder


def write_real_study(folder, preset, **changes):
    """Write a preset as `write_study` does, on the local copy of its corpus."""
    return write_study(folder, preset, corpus={"path": str(ARCHIVES[preset])}, **changes)
