"""What a route gets of its request: the caller's `Hitl`, and the names in its path."""

import asyncio
from hashlib import sha256
from typing import Annotated

from fastapi import Depends, Header, Path, Request
from pydantic import AfterValidator

from ace_hitl.people.web.guard import SLASH
from ace_hitl.server.http.hitl import ServedHitl
from ace_hitl.server.http.service import Service

Name = Annotated[str, Path(), AfterValidator(lambda text: text.replace(SLASH, "/"))]
"""A segment of the path."""
_FINISHING_S = 2


async def open_for(request: Request, session: str | None) -> ServedHitl:
    state = request.app.state
    if state.finishing:
        # What an earlier response handed over is being marked as taken.
        await asyncio.wait(state.finishing, timeout=_FINISHING_S)
    service: Service = state.service
    key = request.headers.get("idempotency-key", "").strip() if request.method == "POST" else ""
    face, warn = request.state.face, request.state.warnings.append
    if key and face != "web":
        # Another request under the same key must not be given the first one's answer. The page
        # has a key for each request, and asks by that alone what became of one.
        digest = sha256(request.state.body).hexdigest()
        key = ascii((key, request.scope["raw_path"], session, digest))
    return service.open(face, session, warn, request.state.auth, key=key or None)


async def _caller(
    request: Request,
    ace_session: Annotated[str, Header(description="The calling agent's session.")] = "",
) -> ServedHitl:
    return await open_for(request, header_text(ace_session) or None)


async def _agent(request: Request, id: Name) -> ServedHitl:
    return await open_for(request, id)


def header_text(value: str) -> str:
    return value.encode("latin-1").decode(errors="replace").strip()


HitlDep = Annotated[ServedHitl, Depends(_caller)]
AgentDep = Annotated[ServedHitl, Depends(_agent)]
"""For the session that the path names."""
