"""What a client writes down in the study folder. Losing it costs extra calls, never money."""

from pydantic import BaseModel


class Notes(BaseModel):
    batches: dict[str, str] = {}
    """IDs by key, because a listing can lag behind a new batch and leaves out a deleted one."""
    groups: dict[str, str] = {}
    """IDs of qualification types or participant groups by key, because a search for a new one can lag."""
    members: set[str] = set()
    """Keyed hashes that stand for a worker in a group."""
