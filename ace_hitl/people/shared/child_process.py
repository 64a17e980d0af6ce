"""A child process that owns a `Hitl`, and the socket to it.

The screen's process never touches a store. A long listing would hold the GIL against the
keyboard, and root, using another user's store, becomes that user in all of its threads.
Each child has one thread, and ends when its socket closes.
"""

import asyncio
import pickle
import select
import socket
import subprocess
from contextlib import suppress
from typing import Any

from ace_hitl.model.errors import HitlError
from ace_hitl.people.shared.parent_connection import HEADER_BYTES, packed
from ace_hitl.system import spawn


class ChildProcess:
    def __init__(self, role: str, **arguments: object):
        """`role` is an entry point of `system.spawn`. It gets a connection and the arguments."""
        self._role = role
        self._socket, theirs = socket.socketpair()
        with theirs:
            # It keeps our terminal, which an editor will need.
            self._process = subprocess.Popen(
                spawn.command(role, fd=theirs.fileno(), **arguments),
                pass_fds=[theirs.fileno()],
            )
        self._socket.setblocking(False)

    async def send(self, value: object) -> None:
        with suppress(ConnectionError):  # The next `receive` reports it.
            await asyncio.get_running_loop().sock_sendall(self._socket, packed(value))

    async def receive(self) -> Any:
        size = int.from_bytes(await self._read(HEADER_BYTES))
        return pickle.loads(await self._read(size))

    def block_until_reply(self) -> None:
        select.select([self._socket], [], [])

    async def _read(self, size: int) -> bytearray:
        data, loop = bytearray(), asyncio.get_running_loop()
        while len(data) < size:
            try:
                chunk = await loop.sock_recv(self._socket, size - len(data))
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise HitlError(f"The inbox's {self._role} process ended. Start the inbox again.")
            data += chunk
        return data

    def close(self, timeout_s: float = 0) -> None:
        """`timeout_s` is how long the child may take to finish what it is doing."""
        self._socket.close()
        try:
            self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
