"""Keep the file of single-use links. It only grows, so the researcher's notes of who got which link are safe in it."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from crowdtrial.files.atomic import write_atomically
from crowdtrial.hits.arrival import BadArrival, Entrance
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.models import ParticipantStatus
from crowdtrial.study.workspace import Workspace

USED = "  # used"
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


def mark_used_links(workspace: Workspace, snapshot: PaymentSnapshot) -> None:
    """Mark each link whose holder has consented, declined or been turned away."""
    used = {
        person.worker_key for person in snapshot.people if person.participant.status is not ParticipantStatus.ARRIVED
    }
    entrance = Entrance(workspace.mode, snapshot.keys.secret)

    def marked(line: str) -> str:
        link = _LINK.search(line)
        if USED.strip() in line or not link:
            return line
        try:
            arrival = snapshot.policy.read_arrival(dict(parse_qsl(urlsplit(link[0]).query)), entrance)
        except (BadArrival, ValueError):
            return line
        return line + USED if arrival and snapshot.keys.worker(arrival.worker) in used else line

    lines = _read(workspace)
    marked_lines = [marked(line) for line in lines]
    if marked_lines != lines:
        _write(workspace, marked_lines)


def _read(workspace: Workspace) -> list[str]:
    """Return the file's lines, decoded so that notes in any encoding are written back as they were."""
    path = links_path(workspace)
    return path.read_text(encoding="utf-8", errors="surrogateescape").splitlines() if path.exists() else []


def _write(workspace: Workspace, lines: Sequence[str]) -> None:
    content = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
    write_atomically(links_path(workspace), content, private=True)
