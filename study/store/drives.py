"""Whether a folder is on a network drive, where SQLite's locks and write-ahead log cannot be relied on."""

from collections.abc import Iterable
from pathlib import Path

import psutil

_NETWORK_KINDS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "webdav", "davfs", "9p"),
    *("ceph", "glusterfs", "lustre", "gpfs", "beegfs", "sshfs", "rclone", "s3fs", "gcsfuse"),
}


def network_drive(path: Path, mounts: Iterable[tuple[str, str, str]] | None = None) -> str | None:
    """The kind of its file system, if that is remote. Each of `mounts` is a mount point, a kind and its options."""
    path = path.resolve()
    if path.drive.startswith("\\\\"):
        return "a Windows share"
    if mounts is None:
        mounts = [(each.mountpoint, each.fstype, each.opts) for each in psutil.disk_partitions(all=True)]
    above = sorted((mount for mount in mounts if path.is_relative_to(mount[0])), key=lambda mount: len(mount[0]))
    _, kind, options = above[-1] if above else ("", "", "")
    return kind if kind.removeprefix("fuse.") in _NETWORK_KINDS or "remote" in options.split(",") else None
