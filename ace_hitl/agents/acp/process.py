"""The agent's process tree, and the pipes to it."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import SupportsIndex

from ace_hitl.model.text import MAX_JSON_LINE_BYTES, MIB
from ace_hitl.system.process_tree.child import Child, Program

_TAIL_BYTES = 1500
_OWN_EXIT_S = 1.0


class _Lines(asyncio.StreamReader):
    """The SDK gathers a line of any length. The buffer stays small, since it parses all that is
    there before anything else can run."""

    _line_length = 0

    def feed_data(self, data: Iterable[SupportsIndex]) -> None:
        _, newline, rest = bytes(data).rpartition(b"\n")
        self._line_length = len(rest) + (0 if newline else self._line_length)
        if self._line_length > MAX_JSON_LINE_BYTES:
            self.set_exception(ValueError(f"wrote a line of over {MAX_JSON_LINE_BYTES // MIB} MiB"))
        super().feed_data(data)


class AgentProcess:
    def __init__(
        self, child: Child, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, errors: int
    ):
        self.reader, self.writer = reader, writer
        self._child, self._tail = child, b""
        self.exited = asyncio.create_task(asyncio.to_thread(child.ended.wait))
        self._draining = asyncio.create_task(self._drain(errors))

    async def _drain(self, errors: int) -> None:
        """An agent would block on a pipe that nobody reads."""
        reader = await _reader(errors, asyncio.StreamReader())
        while chunk := await reader.read(65536):
            self._tail = (self._tail + chunk)[-_TAIL_BYTES:]

    @property
    def status(self) -> int | None:
        return self._child.status

    @property
    def is_gone(self) -> bool:
        """Whether it can no longer receive a prompt."""
        is_cut_off = self.reader.at_eof() or self.reader.exception() or self.writer.is_closing()
        return bool(self.exited.done() or is_cut_off)

    async def exit_reason(self) -> str:
        """Why the connection to the agent has ended."""
        await asyncio.wait([self.exited, self._draining], timeout=_OWN_EXIT_S)
        cause = self.reader.exception() or "closed its input or its output"
        return f"The agent {self._child.ending if self.exited.done() else cause}."

    def with_stderr(self, text: str) -> str:
        tail = self._tail.decode(errors="replace").replace("\0", "").strip()
        return f"{text} The end of its stderr:\n{tail}" if tail else text

    async def close_input(self) -> None:
        """Let it end by itself, as agents do at the end of their input."""
        self.writer.close()
        await asyncio.wait([self.exited], timeout=_OWN_EXIT_S)


@asynccontextmanager
async def started(program: Program) -> AsyncIterator[AgentProcess]:
    """No process of its tree outlives the block, or the runner."""
    (its_input, to_it), (from_it, its_output), (errors, its_errors) = (os.pipe() for _ in range(3))
    try:
        child = Child(program, stdin=its_input, stdout=its_output, stderr=its_errors)
    finally:
        for end in (its_input, its_output, its_errors):
            os.close(end)
    try:
        yield AgentProcess(child, await _reader(from_it, _Lines()), await _writer(to_it), errors)
    finally:
        with suppress(OSError):
            await asyncio.to_thread(child.stop)


async def _reader(fd: int, reader: asyncio.StreamReader) -> asyncio.StreamReader:
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(fd, "rb", 0)
    )
    return reader


async def _writer(fd: int) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), os.fdopen(fd, "wb", 0)
    )
    return asyncio.StreamWriter(transport, protocol, None, loop)
