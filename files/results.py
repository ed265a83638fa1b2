"""A table that a command writes to `--out`."""

import re
from pathlib import Path

from crowdtrial.files.outputs import OutputFile

_LONGEST_HEADER = 100_000


def result_table(path: Path, command: str, header: str) -> OutputFile:
    """Refuses at once if `path` is not the command's to write. `header` is a pattern for the table's first line."""

    def has_header(file: Path) -> bool:
        with file.open(encoding="utf-8") as lines:
            return bool(re.fullmatch(header, lines.readline(_LONGEST_HEADER).rstrip("\n")))

    output = OutputFile(path, command, has_header)
    output.check()
    return output
