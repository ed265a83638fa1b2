"""The options of `import`, and the notes, warnings and refusals that it answers with."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten

from crowdtrial.config.errors import UserError

USUAL_ENCODING = "utf-8-sig"
_MOST_NAMES_SHOWN = 12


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
        """Return the command line that was given, with these columns set and these words added."""
        words = ["crowdtrial", "import", str(self.file), "--out", str(self.out)]
        for ours, theirs in {**self.columns, **columns}.items():
            words += ["--column", f"{ours}={theirs}"]
        for value, name in self.same.items():
            words += ["--same", f"{value}={name}"]
        for name in self.unaided:
            words += ["--unaided", name]
        if self.keep_rejected:
            words.append("--keep-rejected")
        if not self.header:
            words.append("--no-header")
        if self.encoding != USUAL_ENCODING:
            words += ["--encoding", self.encoding]
        if self.key is not None:
            words += ["--key", str(self.key)]
        return shlex.join([*words, *more])

    def refusal(self, problem: str, *remedies: tuple[str, str]) -> UserError:
        """Return an error about the file. Each remedy is a sentence, and the command that carries it out."""
        lines = [f"{sentence}:\n  {command}" for sentence, command in remedies]
        return UserError("\n".join([f"{self.file}: {problem}", *lines]))


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)
    """How something was read."""
    warnings: list[str] = field(default_factory=list)
    """What may be wrong, or may bias the results."""


def first_few(names: Iterable[str], most: int = _MOST_NAMES_SHOWN) -> str:
    """Return the first few names for a message, each cut short."""
    texts = [shorten(name, 60, placeholder="") or name[:60] for name in names]
    shown = ", ".join(texts[:most])
    if len(texts) > most:
        return f"{shown} and {len(texts) - most:,} more"
    return shown
