"""The options of `import`, and the notes, warnings and refusals that it answers with."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from crowdtrial.config.errors import UserError

USUAL_ENCODING = "utf-8-sig"
EVERY_QUESTION = ""


@dataclass(frozen=True)
class ImportOptions:
    file: Path
    out: Path
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's name for each of our columns. An empty name says that the file has no such column."""
    same: Mapping[str, str] = field(default_factory=dict)
    """Values to read as another answer, or as none."""
    types: Mapping[str, str] = field(default_factory=dict)
    """The type of each question that is named, or under `EVERY_QUESTION` of all the others."""
    separator: str = ""
    """What stands between the options of an answer that holds several."""
    questions: tuple[str, ...] = ()
    """The columns that each hold the answers to one question."""
    raters: tuple[str, ...] = ()
    """The columns that each hold one person's answers."""
    wide: str = ""
    """A pattern for the names of columns that hold answers, such as `{system}_{question}`."""
    judges: tuple[str, ...] = ()
    """The participants that are models. An empty name says that none is."""
    items: Path | None = None
    """A table with a row for each item or output."""
    revisions: bool = False
    """Whether a repeated row replaces the earlier one, even if another column tells them apart."""
    time_unit: str = ""
    """The unit of times that are numbers: `s` or `ms`."""
    unaided: tuple[str, ...] = ()
    """The conditions that were shown no suggestions."""
    keep_rejected: bool = False
    header: bool = True
    encoding: str = USUAL_ENCODING
    key: Path | None = None
    """Where to write which worker has which pseudonym."""

    def command(self, *more: str, **columns: str) -> str:
        """Return the command line that was given, with these columns set and these words added."""
        values = {
            "--column": [f"{ours}={theirs}" for ours, theirs in {**self.columns, **columns}.items()],
            "--same": [f"{value}={name}" for value, name in self.same.items()],
            "--type": [f"{name}={kind}" if name else kind for name, kind in self.types.items()],
            "--separator": [self.separator] if self.separator else [],
            "--questions": self.questions,
            "--raters": self.raters,
            "--wide": [self.wide] if self.wide else [],
            "--judge": self.judges,
            "--items": [str(self.items)] if self.items else [],
            "--time-unit": [self.time_unit] if self.time_unit else [],
            "--unaided": self.unaided,
            "--encoding": [self.encoding] if self.encoding != USUAL_ENCODING else [],
            "--key": [str(self.key)] if self.key else [],
        }
        flags = {"--revisions": self.revisions, "--keep-rejected": self.keep_rejected, "--no-header": not self.header}
        words = ["crowdtrial", "import", str(self.file), "--out", str(self.out)]
        for option, given in values.items():
            for value in given:
                words += [option, value]
        words += [flag for flag, is_set in flags.items() if is_set]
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
    """What was left out, and what may be wrong. The report repeats the first line of each."""


def each_as(option: str, values: Iterable[str]) -> list[str]:
    """Return the words that give an option once for each value."""
    return [word for value in values for word in (option, value)]
