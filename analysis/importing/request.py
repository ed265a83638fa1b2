"""What `import` was asked to do, and what it has to say."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten

from crowdtrial.config.errors import UserError

USUAL_ENCODING = "utf-8-sig"
_NAMED = 12


@dataclass(frozen=True)
class ImportOptions:
    file: Path
    out: Path
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's name for each of our columns. An empty name says that the file has no such column."""
    same: Mapping[str, str] = field(default_factory=dict)
    """Values to read as another class, or as none."""
    unaided: tuple[str, ...] = ()
    """The conditions that were shown no suggestions."""
    keep_rejected: bool = False
    header: bool = True
    encoding: str = USUAL_ENCODING
    key: Path | None = None
    """Where to write which worker has which pseudonym."""

    def command(self, *more: str, **columns: str) -> str:
        """The command line, with these columns set and these words added."""
        words = ["crowdtrial", "import", str(self.file), "--out", str(self.out)]
        for flag, pairs in (("--column", {**self.columns, **columns}), ("--same", self.same)):
            words += [word for pair in pairs.items() for word in (flag, "=".join(pair))]
        words += [word for name in self.unaided for word in ("--unaided", name)]
        flags = {
            ("--keep-rejected",): self.keep_rejected,
            ("--no-header",): not self.header,
            ("--encoding", self.encoding): self.encoding != USUAL_ENCODING,
            ("--key", str(self.key)): self.key is not None,
        }
        return shlex.join([*words, *(word for flag, given in flags.items() if given for word in flag), *more])

    def refusal(self, problem: str, *ways: tuple[str, str]) -> UserError:
        """Each way out is a sentence, and the command that takes it."""
        return UserError(f"{self.file}: {problem}" + "".join(f"\n{when}:\n  {command}" for when, command in ways))


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)
    """How something was read."""
    warnings: list[str] = field(default_factory=list)
    """What may be wrong, or may bias the results."""


def some(names: Iterable[str], most: int = _NAMED) -> str:
    """The first few, each cut short."""
    texts = [shorten(name, 60, placeholder="") or name[:60] for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
