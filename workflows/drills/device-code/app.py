"""A small app that signs in with a device code. It is also its own sign-in service.

Usage: python3 app.py [PORT]. With no port it takes a free one. It listens only on loopback.
"""

import html
import secrets
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

CODE = "-".join("".join(secrets.choice("BCDFGHJKLMNPQRSTVWXZ") for _ in range(4)) for _ in range(2))
FORM = """
<form method="post">
  <p><label>Your name <input name="user" required autofocus></label>
  <p><label>Device code <input name="code" required autocomplete="off"></label>
  <p><button>Approve</button>
</form>"""


class Pages(BaseHTTPRequestHandler):
    user = None

    def do_GET(self):
        if self.path == "/device":
            self.reply(200, FORM)
        elif self.path == "/":
            status = f"Signed in as {html.escape(Pages.user)}" if Pages.user else "Signed out"
            self.reply(200, f'<p id="status">{status}</p>')
        else:
            self.reply(404, "<p>There is no such page.</p>")

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        user, code = (form.get(name, [""])[0].strip() for name in ("user", "code"))
        if not user or code.upper() != CODE:
            print("A wrong code was entered.", flush=True)
            self.reply(403, f"<p>That is not the code.</p>{FORM}")
            return
        Pages.user = user
        self.send_response(303)
        self.send_header("Location", "/")
        self.end_headers()
        print(f"Signed in as {user}.", flush=True)

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"<!doctype html><title>Example app</title>{body}".encode())

    def log_message(self, *_):
        """Keeps requests out of the output, which the drill shows to a person."""


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 0), Pages)
    print(f"Open http://127.0.0.1:{server.server_port}/device and enter the code {CODE}")
    print("Waiting for approval.", flush=True)
    server.serve_forever()
