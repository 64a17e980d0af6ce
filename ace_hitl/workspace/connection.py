"""One try of one request, on a connection that is kept for the next."""

import atexit
import json
import os
import re
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import SplitResult, urlsplit

from ace_hitl.model import plain_http, wire
from ace_hitl.model.errors import HitlError, InvalidInputError, NotPermittedError
from ace_hitl.model.version import __version__

_CONNECT_S, _SILENCE_S = 5, 3 * wire.BEAT_S + 5
_ABANDON_CHECK_S = 0.1
_TRY_AGAIN = (429, 502, 503, 504)
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")

_idle: dict[SplitResult, list[HTTPConnection]] = {}
os.register_at_fork(after_in_child=_idle.clear)


class TransientError(Exception):
    """Another try may work. The server may have done what was asked."""


class Endpoint:
    """It follows no redirect, and gives a proxy only what is within TLS."""

    def __init__(self, url: str, token: str, *, allows_http: bool = False):
        self._url, self._token = _checked(url), token.strip()
        self.url = self._url.geturl()
        self._is_barred = plain_http.is_exposed(self.url) and not allows_http

    def post(self, verb: str, body: bytes, abandoned: Callable[[], bool] | None) -> Any:
        """The reply's JSON."""
        if self._is_barred:
            what = f"ACE_HITL_URL, {self.url},"
            raise plain_http.refusal(what, "Nothing was sent. Use its https:// address.")
        if not re.fullmatch(r"[!-~]+", self._token):
            fault = "is not one word of plain ASCII" if self._token else "is not set"
            raise NotPermittedError(
                f"ACE_HITL_URL names a server, and ACE_HITL_TOKEN {fault}. Set it to your token, "
                "or unset ACE_HITL_URL to use the files here.",
                code="unauthorized",
            )
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/json",
            "User-Agent": f"ace-hitl/{__version__}",
        }
        try:
            with self._connection() as connection, _cut_once(abandoned, connection.sock):
                connection.request("POST", self._url.path + wire.PATH + verb, body, headers)
                with connection.getresponse() as response:
                    status, text = response.status, response.read()
        except ssl.SSLCertVerificationError as error:
            raise HitlError(
                f"The certificate of {self.url} is not trusted: {error.verify_message}. For an "
                "authority of your own, set SSL_CERT_FILE to its certificate.",
                code="untrusted_server",
            ) from None
        except (OSError, HTTPException) as error:
            if isinstance(error, ssl.SSLError) and error.reason in _NOT_TLS:
                raise HitlError(
                    f"{self.url} does not speak TLS. Name its proxy's address in ACE_HITL_URL, or "
                    "on loopback use http://.",
                    code="not_a_server",
                ) from None
            raise TransientError(getattr(error, "strerror", None) or str(error)) from None
        return self._read(status, text)

    def _read(self, status: int, text: bytes) -> Any:
        try:
            reply = json.loads(text)
            fault = reply["error"] and (reply["error"]["code"], reply["error"]["message"])
        except (ValueError, KeyError, TypeError):
            reply, fault = None, None
        if status in _TRY_AGAIN or (fault and fault[0] in wire.PASSING):
            raise TransientError(fault[1].rstrip(".") if fault else f"HTTP {status}")
        if status == 200 and reply:
            return reply
        if status == 200 and not text.strip():
            raise TransientError("its reply was cut short")
        if not fault or status == 404:
            raise HitlError(
                f"{self.url} did not answer as an ace-hitl server does (HTTP {status}). Check "
                "ACE_HITL_URL, and any proxy on the way.",
                code="not_a_server",
            )
        kind = NotPermittedError if status in (401, 403) else HitlError
        way_out = " Check ACE_HITL_TOKEN, or ask its admin for a new one." * (status == 401)
        raise (InvalidInputError if status in (413, 422) else kind)(
            f"{self.url} refused the request: {fault[1]}{way_out}", code=fault[0]
        )

    @contextmanager
    def _connection(self) -> Iterator[HTTPConnection]:
        idle = _idle.setdefault(self._url, [])
        try:
            connection = idle.pop()
        except IndexError:
            connection = self._made()
        try:
            if not connection.sock:
                connection.connect()
                connection.sock.settimeout(_SILENCE_S)
            yield connection
        except BaseException:
            connection.close()
            _close_idle(self._url)  # They are as old as this one.
            raise
        idle.append(connection)

    def _made(self) -> HTTPConnection:
        host, port = str(self._url.hostname), self._url.port
        if self._url.scheme == "http":
            return HTTPConnection(host, port, _CONNECT_S)
        from urllib.request import getproxies, proxy_bypass

        if not (named := getproxies().get("https")) or proxy_bypass(host):
            return HTTPSConnection(host, port, timeout=_CONNECT_S)
        proxy = urlsplit(named if "//" in named else f"//{named}")
        connection = HTTPSConnection(str(proxy.hostname), proxy.port or 80, timeout=_CONNECT_S)
        connection.set_tunnel(host, port or 443)
        return connection


@atexit.register
def _close_idle(*urls: SplitResult) -> None:
    for url in urls or [*_idle]:
        with suppress(IndexError):
            while True:
                _idle[url].pop().close()


def _checked(url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        is_plain = re.fullmatch(r"[!-~]+", url.strip()) and not (parts.query or parts.username)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return parts._replace(path=parts.path.rstrip("/").removesuffix("/api/v1"), fragment="")
    raise InvalidInputError(
        "ACE_HITL_URL must be a server's address, such as https://hitl.example.org, with no "
        "password or query. The token goes in ACE_HITL_TOKEN."
    )


@contextmanager
def _cut_once(abandoned: Callable[[], bool] | None, line: socket.socket) -> Iterator[None]:
    """The server sees the line close, and its wait then collects nothing."""
    ended = threading.Event()

    def watch(is_over: Callable[[], bool]) -> None:
        while not ended.wait(_ABANDON_CHECK_S):
            if is_over():
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)
                return

    if abandoned:
        threading.Thread(target=watch, args=(abandoned,), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
