"""The web server: the page's files and the API, behind the guard."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fewcall.errors import FewcallError
from fewcall.workbench.api import Api, Download
from fewcall.workbench.guard import Guard
from fewcall.workbench.parameters import Parameters
from fewcall.workbench.workspace import Workspace

_STATIC = Path(__file__).with_name("static")
# Not from the system: Windows often calls .js plain text, which browsers refuse to run.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_Endpoint = Callable[[Request], Awaitable[Response]]


def serve(workspace: Workspace, listener: socket.socket, token: str, *, ticket: str | None = None) -> None:
    """Answer on `listener` until interrupted."""
    api = Api(workspace)
    config = uvicorn.Config(
        make_app(api, token, ticket),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    try:
        uvicorn.Server(config).run([listener])
    finally:
        api.finder.cancel()


def make_app(api: Api, token: str, ticket: str | None = None) -> ASGIApp:
    endpoints = {(method, f"api/{path}"): _endpoint(answer) for method, path, answer in api.routes()}
    files = {one.relative_to(_STATIC).as_posix(): one for one in sorted(_STATIC.rglob("*"))}
    endpoints |= {("GET", name): _file(path) for name, path in files.items() if path.suffix in _MEDIA_TYPES}
    # Else the browser learns of each script only from the one that imports it.
    scripts = ", ".join(f"<{name}>; rel=modulepreload" for name in files if name.endswith(".js"))
    endpoints["GET", ""] = _file(files["index.html"], link=scripts)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == f"/{token}":
            response: Response = RedirectResponse(f"/{token}/")
        elif endpoint := endpoints.get((scope["method"], scope["path"].removeprefix(f"/{token}/"))):
            response = await endpoint(Request(scope, receive))
        else:
            response = PlainTextResponse("The workbench has no such address.", 404)
        await response(scope, receive, send)

    return Guard(app, token, ticket)


def _file(path: Path, **headers: str) -> _Endpoint:
    async def respond(_: Request) -> Response:
        return Response(path.read_bytes(), headers=headers, media_type=_MEDIA_TYPES[path.suffix])

    return respond


def _endpoint(answer: Callable[[Parameters], Any]) -> _Endpoint:
    async def respond(request: Request) -> Response:
        try:
            result = await asyncio.to_thread(answer, Parameters(request.query_params, await request.body()))
        except (FewcallError, OSError, ClientDisconnect) as error:
            return PlainTextResponse(str(error).encode(errors="replace"), 400)
        if isinstance(result, Download):
            disposition = f"attachment; filename*=utf-8''{quote(result.name, safe='')}"
            return Response(
                result.content, 200, {"content-disposition": disposition}, "application/octet-stream"
            )
        if isinstance(result, bytes):
            return Response(result, media_type="application/octet-stream")
        return JSONResponse(result)

    return respond
