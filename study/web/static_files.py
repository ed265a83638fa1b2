"""Serve the pages' scripts and styles from memory.

Their addresses hold a hash of them all. So a browser fetches each only once, and yet an upgrade shows at once.
"""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
_KEEP_FOR_A_YEAR = "max-age=31536000, immutable"


class StaticFiles:
    """The scripts and styles in some folders, by file name. Pages link to them under `folder`."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.paths = {path.name: path for folder in folders for path in folder.iterdir() if path.suffix in _MEDIA_TYPES}
        self._contents = {name: path.read_bytes() for name, path in sorted(self.paths.items())}
        self._version = sha256(repr(self._contents).encode()).hexdigest()[:12]
        self.folder = f"static/{self._version}"
        self.route = Route("/static/{version}/{name}", self._serve)

    async def _serve(self, request: Request) -> Response:
        """Send a file. A page from another version gets today's too, but may not keep it under that address."""
        name = request.path_params["name"]
        if name not in self.paths:
            raise HTTPException(404)
        is_current = request.path_params["version"] == self._version
        headers = {"Cache-Control": _KEEP_FOR_A_YEAR} if is_current else None
        return Response(self._contents[name], media_type=_MEDIA_TYPES[self.paths[name].suffix], headers=headers)
