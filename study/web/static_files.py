"""Scripts and styles, from memory. A browser always asks if its copy is current, so an upgrade shows at once."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}


def static_route(paths: Mapping[str, Path]) -> Route:
    contents = {name: path.read_bytes() for name, path in paths.items()}
    tags = {name: f'"{sha256(content).hexdigest()[:16]}"' for name, content in contents.items()}

    async def static(request: Request) -> Response:
        if (name := request.path_params["name"]) not in paths:
            raise HTTPException(404)
        headers = {"Cache-Control": "no-cache", "ETag": tags[name]}
        if tags[name] in request.headers.get("If-None-Match", ""):
            return Response(status_code=304, headers=headers)
        return Response(contents[name], media_type=_MEDIA_TYPES[paths[name].suffix], headers=headers)

    return Route("/static/{name}", static)
