"""Keep the file of single-use links. The researcher's notes of who got which link are safe in it."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from crowdtrial.files.atomic import write_atomically
from crowdtrial.hits.arrival import BadArrival, Entrance
from crowdtrial.study.participants.standing import Standing
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.money import BatchKind
from crowdtrial.study.workspace import Workspace

USED = "  # used"
PILOT = "  # pilot, do not hand out"
_LINK = re.compile(r"https?://[^\s,;\"]+")


def links_path(workspace: Workspace) -> Path:
    return workspace.folder / f"links-{workspace.mode}.txt"


def add_links(workspace: Workspace, links: Sequence[str]) -> None:
    """Append the links that the file lacks."""
    lines = _read(workspace)
    known = set(_LINK.findall("\n".join(lines)))
    new = [link for link in links if link not in known]
    if new:
        _write(workspace, [*lines, *new])


def tidy_links(workspace: Workspace, snapshot: PaymentSnapshot) -> None:
    """Mark the links that have been used, and erase the notes on those whose holder was forgotten.

    Once the main study has begun, a pilot's unused links are taken out. One with a note is marked instead.
    """
    standings = {person.worker_key: person.standing for person in snapshot.people}
    past_pilots = set() if snapshot.run.piloting else {batch.id for batch in snapshot.of_kind(BatchKind.PILOT)}
    entrance = Entrance(workspace.mode, snapshot.keys.secret)

    def tidied(line: str) -> str | None:
        link = _LINK.search(line)
        try:
            arrival = link and snapshot.policy.read_arrival(dict(parse_qsl(urlsplit(link[0]).query)), entrance)
        except (BadArrival, ValueError):
            return line
        if not link or not arrival:
            return line
        standing = standings.get(snapshot.keys.worker(arrival.worker), Standing.UNDECIDED)
        if standing is Standing.FORGOTTEN:
            return link[0] + USED
        if standing is not Standing.UNDECIDED:
            return line if USED.strip() in line else line + USED
        if arrival.batch in past_pilots and PILOT.strip() not in line:
            return None if line.strip() == link[0] else line + PILOT
        return line

    lines = _read(workspace)
    kept = [line for line in map(tidied, lines) if line is not None]
    if kept != lines:
        _write(workspace, kept)


def _read(workspace: Workspace) -> list[str]:
    """Return the file's lines, decoded so that notes in any encoding are written back as they were."""
    path = links_path(workspace)
    return path.read_text(encoding="utf-8", errors="surrogateescape").splitlines() if path.exists() else []


def _write(workspace: Workspace, lines: Sequence[str]) -> None:
    content = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
    write_atomically(links_path(workspace), content, private=True)
