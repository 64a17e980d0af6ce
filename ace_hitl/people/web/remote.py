"""The route of our own clients. It is plain ASGI, as each verb checks its own arguments."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ace_hitl.model import wire
from ace_hitl.model.floods import FloodError
from ace_hitl.model.wire import Fault, Reply
from ace_hitl.people.web.polling import open_poll, stopping
from ace_hitl.people.web.replies import JSON
from ace_hitl.server.http.polls import AbandonedError, Poll
from ace_hitl.server.http.verbs import Request, verb_named

_pool = ThreadPoolExecutor(16, "verb")
_STREAMED = [(b"content-type", JSON.encode()), (b"x-accel-buffering", b"no")]


async def serve(scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
    state = scope["app"].state
    verb = verb_named(scope["path"].removeprefix(wire.PATH))
    auth, scope["state"]["route"] = scope["state"]["auth"], f"remote:{verb.name}"
    request = Request(verb, body, partial(state.service.open_for_client, auth))
    if not verb.waits:
        return await _reply_with_keepalive(
            asyncio.wrap_future(_pool.submit(request.do)), scope, receive, send
        )
    with open_poll(scope, Poll[bytes](), receive) as poll:
        return await _reply_with_keepalive(
            asyncio.create_task(_wait(poll, request)), scope, receive, send
        )


async def _wait(poll: Poll[bytes], request: Request) -> bytes:
    try:
        return await poll.run(request.waiting())
    except AbandonedError:
        return wire.spelled(Reply(error=Fault.of(stopping())))


async def _reply_with_keepalive(
    reply: asyncio.Future[bytes], scope: Scope, receive: Receive, send: Send
) -> None:
    """Blank lines before a slow reply keep proxies, and the client, from giving it up."""
    await asyncio.wait([reply], timeout=wire.BEAT_S)
    if reply.done():
        return await Response(reply.result(), media_type=JSON)(scope, receive, send)
    await send({"type": "http.response.start", "status": 200, "headers": _STREAMED})
    while not reply.done():
        await send({"type": "http.response.body", "body": b"\n", "more_body": True})
        await asyncio.wait([reply], timeout=wire.BEAT_S)
    try:
        body = reply.result()
    except FloodError:  # Too late for a 429. A client also tries again after an empty reply.
        body = b""
    return await send({"type": "http.response.body", "body": body})
