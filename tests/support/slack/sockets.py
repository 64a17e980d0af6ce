"""Socket Mode: envelopes go down a WebSocket, and each must be acknowledged."""

import json
import logging
import threading
import uuid
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from support.slack.emulator import APP

_QUIET = logging.Logger("socket mode", logging.CRITICAL)


class Envelope:
    """`reply` is what came with the acknowledgement."""

    def __init__(self, kind, payload, attempt=0):
        self.kind, self.payload, self.attempt = kind, payload, attempt
        self.id, self.is_acknowledged, self.reply = str(uuid.uuid4()), False, None

    def frame(self):
        frame = {"envelope_id": self.id, "type": self.kind, "payload": self.payload}
        frame["accepts_response_payload"] = self.kind != "events_api"
        if self.kind == "events_api":
            frame |= {"retry_attempt": self.attempt, "retry_reason": "timeout" * bool(self.attempt)}
        return json.dumps(frame)


class Sockets:
    def __init__(self, changed):
        self._changed = changed
        self.open, self.sent, self.connections = [], {}, 0
        # While it is held, a new connection waits before its handshake.
        self.connecting = threading.Lock()
        how = {"ping_interval": None, "close_timeout": 0, "logger": _QUIET}
        self._server = serve(self._serve, "127.0.0.1", 0, process_request=self._admit, **how)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/link/?app_id={APP}"
        self._thread = threading.Thread(target=self._server.serve_forever)
        self._thread.start()

    def _admit(self, *_):
        with self.connecting:
            return

    def _serve(self, connection):
        hello = {"type": "hello", "num_connections": 1, "connection_info": {"app_id": APP}}
        with suppress(ConnectionClosed):
            connection.send(json.dumps(hello))
            self.open.append(connection)
            self.connections += 1
            self._changed()
            for frame in connection:
                acknowledgement = json.loads(frame)
                envelope = self.sent[acknowledgement["envelope_id"]]
                envelope.reply, envelope.is_acknowledged = acknowledgement.get("payload"), True
                self._changed()
        self._forget(connection)

    def _forget(self, connection):
        with suppress(ValueError):
            self.open.remove(connection)
        self._changed()

    def send(self, envelope):
        assert self.open, "No app is connected, so Slack would show the person an error."
        self.sent[envelope.id] = envelope
        self.open[-1].send(envelope.frame())

    def disconnect(self, *, warn):
        for connection in list(self.open):
            self._forget(connection)
            with suppress(ConnectionClosed):
                if warn:
                    frame = {"type": "disconnect", "reason": "refresh_requested"}
                    connection.send(json.dumps(frame))
                else:
                    connection.close()

    def close(self):
        self.disconnect(warn=False)
        self._server.shutdown()
        self._thread.join()
