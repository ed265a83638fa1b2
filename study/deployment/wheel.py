"""Pack the installed crowdtrial as a wheel, and list the versions of its dependencies. Neither needs its source."""

import base64
import hashlib
import zipfile
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_NAME = "crowdtrial"
_PACKAGES = ("analysis", "config", "files", "hits", "study")
_WHEEL = "Wheel-Version: 1.0\nGenerator: crowdtrial\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    """Write the wheel in `folder`. The same code gives the same bytes, so Docker can reuse the layer."""
    # A checkout on the import path comes first with its `.egg-info`, which has no METADATA.
    installed = next(each for each in metadata.distributions(name=_NAME) if each.read_text("METADATA"))
    stem = f"{_NAME}-{installed.version}"
    files = dict(_package_files())
    for name in ("METADATA", "entry_points.txt"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record_name = f"{stem}.dist-info/RECORD"
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[record_name] = "".join([*record, f"{record_name},,\n"]).encode()

    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path


def _package_files() -> Iterator[tuple[str, bytes]]:
    for package in _PACKAGES:
        root = Path(import_module(f"{_NAME}.{package}").__path__[0])
        for path in sorted(root.rglob("*")):
            name = path.relative_to(root)
            is_litter = any(part.startswith((".", "__pycache__")) for part in name.parts)
            if path.is_file() and not is_litter:
                yield f"{_NAME}/{package}/{name.as_posix()}", path.read_bytes()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def pinned_dependencies() -> list[str]:
    """Return a pip constraint for each installed package that crowdtrial may need, directly or not.

    The server then cuts words and trains learners exactly as the rehearsal did.
    """
    installed = {canonicalize_name(each.name): each for each in reversed(list(metadata.distributions()))}
    pins = set()
    waiting = [(canonicalize_name(_NAME), "postgres")]
    seen = set(waiting)
    while waiting:
        name, extra = waiting.pop()
        for requirement in map(Requirement, installed[name].requires or ()):
            needed = canonicalize_name(requirement.name)
            if needed not in installed or (requirement.marker and not requirement.marker.evaluate({"extra": extra})):
                continue
            pins.add(f"{needed}=={installed[needed].version.partition('+')[0]}")
            new = {(needed, each) for each in ("", *requirement.extras)} - seen
            seen |= new
            waiting += new
    return sorted(pins)


def plugin_packages() -> list[str]:
    """Return the other installed packages that add something to crowdtrial."""
    adding = (each for each in metadata.distributions() if any(map(_is_ours, each.entry_points.groups)))
    return sorted({each.name for each in adding} - {_NAME})


def _is_ours(group: str) -> bool:
    return group.startswith(f"{_NAME}.")
