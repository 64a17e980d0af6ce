"""Trades the token for a sign-in, whose key the page's script keeps."""

import base64
import hashlib
import re
from html import escape
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ace_hitl.model.errors import HitlError
from ace_hitl.people.web.replies import refusal
from ace_hitl.server.http.service import Service, SignIn

PATH = "/sign-in"
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { margin: 0; min-height: 90dvh; display: grid; place-items: center }
main { box-sizing: border-box; width: min(26rem, 100vw); padding: 1.5rem }
h1 { font-size: 1.4rem; margin: 0 }
label { font-weight: 600 }
input, button { box-sizing: border-box; width: 100%; min-height: 3rem; margin-top: .5rem;
  padding: 0 .75rem; font: inherit; border: 1px solid GrayText; border-radius: .5rem }
button { border: 0; font-weight: 600; cursor: pointer;
  background: light-dark(#0b6e6b, #5fd0c5); color: light-dark(#fff, #07211f) }
[role=alert] { color: light-dark(#b3261e, #ffb4ab) }
"""
_POLICY = (
    "default-src 'none'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "script-src 'self'; connect-src 'self'; "
    f"style-src 'sha256-{base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'"
)
_ON_FILES = (
    "Open the link that <code>ace-hitl serve</code> printed, or paste the token from that link."
)
_IN_A_TEAM = (
    "Paste your token, an operator's or an admin's. "
    "An admin makes one with <code>ace-hitl token create</code>."
)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in · ace-hitl</title>
<style>{style}</style>
<script type="module" src="/page/static/scripts/signing-in.js"></script>
<main {data}>
<h1>Sign in to ace-hitl</h1>
<noscript><p role="alert">This needs JavaScript.</p></noscript>
{content}
</main>
</html>
"""
_FORM = """<p>{advice}</p>
{alert}
<form method="post" action="{path}">
<input type="hidden" name="next" value="{target}">
<label for="token">Token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
<button>Sign in</button>
</form>
"""


def form_of(request: Request, body: bytes) -> tuple[str, str]:
    """The token, and the path to go on to, which cannot lead to another site."""
    fields = dict(parse_qsl((body or request.scope["query_string"]).decode(errors="replace")))
    target, token = fields.get("next", ""), fields.get("token", "")
    is_ours = re.fullmatch(r"/(?!/)[!-\[\]-~]*", target)
    if pasted_link := re.fullmatch(rf"https?://\S*{PATH}\?(\S*)", token.strip()):
        token = dict(parse_qsl(pasted_link[1])).get("token", "")
    return token, target if is_ours else "/"


def form(service: Service, target: str, error: HitlError | None = None) -> Response:
    alert = f'<p role="alert">{escape(str(error))}</p>' if error else ""
    plain = refusal(error or HitlError("", code="unauthorized"))
    headers = {k: v for k, v in plain.headers.items() if not k.startswith("content-")}
    advice = _IN_A_TEAM if service.team else _ON_FILES
    content = _FORM.format(advice=advice, alert=alert, path=PATH, target=escape(target))
    return _page("data-allows-http" * service.allows_http, content, plain.status_code, headers)


def welcome(target: str, signed_in: SignIn) -> Response:
    """The key is in no address, which the browser's history would keep. This one has the token."""
    data = f'data-key="{signed_in.key}" data-next="{escape(target)}"'
    if member := signed_in.auth and signed_in.auth.member:
        data += f' data-project="{escape(member.project)}" data-name="{escape(member.name)}"'
    return _page(data, "", 200, {"Referrer-Policy": "no-referrer"})


def _page(data: str, content: str, status: int, headers: dict[str, str]) -> Response:
    text = _PAGE.format(style=_STYLE, data=data, content=content)
    return HTMLResponse(text, status, headers | {"Content-Security-Policy": _POLICY})
