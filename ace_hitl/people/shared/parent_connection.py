"""The child's end of a `ChildProcess`: pickles, each after its length."""

import os
import pickle
import selectors
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

HEADER_BYTES = 8


def packed(value: object) -> bytes:
    data = pickle.dumps(value)
    return len(data).to_bytes(HEADER_BYTES) + data


class Connection:
    def __init__(self, fd: int):
        os.set_inheritable(fd, False)
        self._socket = socket.socket(fileno=fd)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)

    def send(self, value: object) -> None:
        self._socket.sendall(packed(value))

    def receive(self) -> Any:
        return pickle.loads(self._read(int.from_bytes(self._read(HEADER_BYTES))))

    def poll(self, within_s: float) -> bool:
        return bool(self._selector.select(within_s))

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (chunk := self._socket.recv(size - len(data))):
                raise ConnectionError
            data += chunk
        return data


def main(serve: Callable[..., None], fd: int, **arguments: object) -> None:
    # Ctrl-C belongs to the editor, which would inherit SIG_IGN but does not inherit a handler.
    signal.signal(signal.SIGINT, lambda *_: None)
    with suppress(ConnectionError):
        serve(Connection(fd), **arguments)
