"""The labelling page's server: on loopback only, behind a token, for this machine's own browser."""

from __future__ import annotations

import asyncio
import os
import secrets
import sqlite3
import sys
import threading
import webbrowser
from collections.abc import Callable
from importlib import resources

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from jurat.errors import InputError
from jurat.labels.page.session import LabellingSession
from jurat.labels.question import is_allowed
from jurat.store.connection import explain

_FILES = {
    **dict.fromkeys(["", "page.css", "page.js", "item.css", "item.js"], "jurat.labels.page"),
    **dict.fromkeys(["texts.css", "texts.js"], "jurat.display"),
}
"""By name, the package that holds each file."""
_TYPES = {"": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _PostedLabel(BaseModel, strict=True):
    handle: str
    value: float | None
    note: str = ""


async def serve(session: LabellingSession, port: int, ready: Callable[[str], None]) -> None:
    """Call `ready` with the page's address, and return when the rater closes the session."""
    token, finished = secrets.token_urlsafe(24), asyncio.Event()
    runner = web.AppRunner(_application(session, token, finished), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used ({error.strerror}). Choose another --port."
            ) from error
        ready(f"http://127.0.0.1:{runner.addresses[0][1]}/{token}/")
        await finished.wait()
    finally:
        await runner.cleanup()


def open_browser(address: str) -> None:
    """Open the page, but only at a desktop: elsewhere a text browser would take over the terminal."""
    display = os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}
    if (display or sys.platform in ("darwin", "win32")) and sys.stderr.isatty():
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


def _application(session: LabellingSession, token: str, finished: asyncio.Event) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another host name means DNS rebinding by another site. Any port will do, for the sake of tunnels.
        if request.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            raise web.HTTPForbidden(text="Open this page at 127.0.0.1 or localhost.")
        given = request.path[1:].partition("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(text="Open the whole address that `jurat label` printed.")
        try:
            response = await handler(request)
        except sqlite3.Error as error:
            cause = explain(error, session.batch.book.store.path) or error
            raise web.HTTPServiceUnavailable(text=str(cause)) from error
        response.headers.update(_HEADERS)
        return response

    async def file(request: web.Request) -> web.Response:
        name = request.path.rpartition("/")[2]
        source = resources.files(_FILES[name]) / (name or "index.html")
        return web.Response(
            text=source.read_text(encoding="utf-8"), content_type=_TYPES[name.partition(".")[2]]
        )

    async def state(request: web.Request) -> web.Response:
        return web.json_response(session.state())

    async def answer(request: web.Request) -> web.Response:
        try:
            given = _PostedLabel.model_validate_json(await request.read())
        except ValidationError:
            raise web.HTTPBadRequest(text="That is not a label.") from None
        if given.value is not None and not is_allowed(session.batch.info, given.value):
            raise web.HTTPBadRequest(text="That value is not on the scale.")
        saved = session.answer(given.handle, given.value, given.note.strip())
        return web.json_response(session.state(), status=200 if saved else 409)

    async def undo(request: web.Request) -> web.Response:
        return web.json_response(session.state(session.undo()))

    async def revisit(request: web.Request) -> web.Response:
        session.revisit()
        return web.json_response(session.state())

    async def finish(request: web.Request) -> web.Response:
        finished.set()
        return web.json_response(None)

    application = web.Application(middlewares=[guard])
    application.add_routes([web.get(f"/{token}/{name}", file) for name in _FILES])
    application.add_routes([web.get(f"/{token}/state", state)])
    application.add_routes(
        web.post(f"/{token}/{act.__name__}", act) for act in (answer, undo, revisit, finish)
    )
    return application
