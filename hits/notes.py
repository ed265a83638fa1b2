"""What a client writes down in the study folder. Losing it costs extra calls, never money."""

from pydantic import BaseModel


class Notes(BaseModel):
    batches: dict[str, str] = {}
    """IDs by key, because a listing can lag behind a new batch and leaves out a deleted one."""
    groups: dict[str, str] = {}
    """IDs of qualification types or participant groups by key, because a search for a new one can lag."""
    members: set[str] = set()
    """Keyed hashes that stand for a worker in a group."""
    stopped: set[str] = set()
    """IDs of batches that were stopped, because a stopped one that is full looks like one that is merely full."""
    growing: dict[str, int] = {}
    """By ID, the places of a batch before a raise that is not yet known to be on offer."""
