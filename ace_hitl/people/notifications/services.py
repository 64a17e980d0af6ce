"""Fits a message to the service that a URL names, and hands it to Apprise."""

import html
import json
import re
from bisect import bisect
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote, urlencode
from urllib.request import getproxies, proxy_bypass

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.conversion import convert_between

from ace_hitl.model import plain_http
from ace_hitl.model.alerts import Notice
from ace_hitl.people.notifications import wording

_MOST_BYTES = 4000  # ntfy makes an attachment of 4,096.
_MOST_JSON = 7000  # Apprise does the same at 8,000, for the whole request.
_CUT = "… (cut)"
_NTFY = "NotifyNtfy"
_NTFY_PRIORITIES = {"low": "low", "normal": "default", "high": "high", "urgent": "max"}
_PRIORITIES = {"low": "low", "high": "high", "urgent": "high"}  # An `emergency` rings on and on.
# These render markup in what Apprise takes for plain text.
_CHATS = ("Discord", "Fluxer", "Guilded", "Mattermost", "Revolt", "Zulip")
_RENDER_MARKDOWN = {f"Notify{name}" for name in _CHATS}
_RENDER_HTML = {f"Notify{name}" for name in ("DBus", "GLib", "Gnome")}
_SHOW_AS_IS = {_NTFY, "NotifyEmail"}
_PING_OR_LINK = re.compile(r"@(?=\S)|<(?=[!@#]|\w+:|at\s|users/)|\](?=\()")
_PUSH_BYTES = 4000
_PREVIEW_BYTES = 100
_FIXED_BYTES = 700
"""The fields' names, the ids and times, and what later servers add for an urgent alert on iOS."""
_ACTION_ID = "x" * 10
_OPTION_BYTES = 130
"""The names of the fields that an option can add."""


def deliver(url: str, notice: Notice) -> str | None:
    asset = AppriseAsset(
        app_id="ace-hitl",
        # Or a phone would fetch Apprise's icon from GitHub.
        image_url_mask="",
        image_url_logo="",
        # The caller keeps the time. Apprise would use threads that a process cannot leave behind.
        async_mode=False,
        service_timeout=0,
    )
    service: Any = Apprise.instantiate(url, asset=asset)
    if service is None:
        return "Apprise cannot use this URL: it is misspelt, or its service lacks a package here."
    title, (body, is_whole) = wording.title(notice), _body(service, url, notice)
    options = {"overflow": "truncate", "emojis": "no"}
    if not notice.allows_http and _is_self_hosted(service):
        if _is_exposed(service):
            if _has_credentials(service):
                way_out = "Use the scheme with TLS, such as ntfys://, or see to no_proxy."
                return str(plain_http.refusal("This target", way_out))
            notice = notice._replace(buttons=())
        sends_secret = _has_credentials(service) or (notice.buttons and _name(service) == _NTFY)
        if sends_secret and not re.search(r"(?i)[?&;]redirect=", url):
            options["redirect"] = "no"  # It could lead to plain HTTP, with our headers.
    if not re.search(r"(?i)[?&;]priority=", url):
        options |= _priority(service, wording.priority(notice))
    if _name(service) == _NTFY:
        options |= {"format": "text"} | ({"click": notice.link} if notice.link else {})
        actions = _ntfy_actions(notice) if is_whole else []
        if actions and _fits_a_push(service, url, notice, body, actions):
            options["actions"] = json.dumps(actions)
    notifier = Apprise(asset=asset)
    address = f"{url}{'&' if '?' in url else '?'}{urlencode(options, quote_via=quote)}"
    notifier.add(Apprise.instantiate(address, asset=asset) or [])
    kind = NotifyType.FAILURE if wording.is_alarming(notice) else NotifyType.INFO
    with notifier.notify(body, title, kind, body_format=NotifyFormat.TEXT) as result:
        if result:
            return None
        said = [entry.message for entry in result.logs() if entry.level in ("WARNING", "ERROR")]
    return _without(url, said[0])[:300] if said else "The service did not take it."


def _name(service: Any) -> str:
    return type(service).__name__


def _is_self_hosted(service: Any) -> bool:
    """Whether its URL names an HTTP server, with one scheme for TLS and one for none."""
    is_cloud = _name(service) == "NotifyEmail" or getattr(service, "mode", None) == "cloud"
    return bool(service.protocol and service.secure_protocol and service.host and not is_cloud)


def _is_exposed(service: Any) -> bool:
    proxies = {} if proxy_bypass(service.host) else getproxies()
    address = f"http{'s' * bool(service.secure)}://{service.host}"
    return plain_http.is_exposed(address, proxies.get("http") or proxies.get("all"))


def _has_credentials(service: Any) -> bool:
    tokens = service.template_tokens.items()
    private = (token.get("map_to", name) for name, token in tokens if token.get("private"))
    headers = "\n".join(getattr(service, "headers", None) or ())
    return any(getattr(service, name, None) for name in private) or bool(
        re.search(r"(?i)auth|token|key|secret", headers)
    )


def _body(service: Any, url: str, notice: Notice) -> tuple[str, bool]:
    """And whether nothing was cut. The link always stays."""
    text, ending = wording.body(notice), f"\n{notice.link}" if notice.link else ""
    room = service.body_maxlen - len(wording.title(notice)) - 16
    sent_as = NotifyFormat.TEXT if _name(service) == _NTFY else service.resolve_format("text")
    as_text = _escaper(_name(service), sent_as)

    def is_over(body: str) -> bool:
        is_long = len(_converted(body, sent_as)) > room
        if _is_public_ntfy(service):  # Its own cut has no mark, and can leave next to nothing.
            is_long |= not _fits_a_push(service, url, notice, body, [])
        return is_long or len(body.encode()) > _MOST_BYTES or len(json.dumps(body)) > _MOST_JSON

    def cut(length: int) -> str:
        return as_text(text[:length] + _CUT) + ending

    if not is_over(whole := as_text(text) + ending):
        return whole, True
    too_long = bisect(range(len(text)), False, key=lambda length: is_over(cut(length)))
    return cut(max(0, too_long - 1)), False


def _converted(text: str, to: NotifyFormat) -> str:
    return str(convert_between(NotifyFormat.TEXT, to, text))  # type: ignore[no-untyped-call]


def _escaper(name: str, sent_as: NotifyFormat) -> Callable[[str], str]:
    """What is left to do beside Apprise's own escaping, which stops no ping."""

    def as_text(text: str) -> str:
        if name not in _SHOW_AS_IS:
            text = _PING_OR_LINK.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
        if sent_as == NotifyFormat.TEXT and name in _RENDER_MARKDOWN:
            return _converted(text, NotifyFormat.MARKDOWN)
        return html.escape(text, quote=False) if name in _RENDER_HTML else text

    return as_text


def _priority(service: Any, priority: str) -> dict[str, str]:
    if _name(service) == _NTFY:
        return {"priority": _NTFY_PRIORITIES[priority]}
    known = service.template_args.get("priority", {}).get("values", ())
    word = _PRIORITIES.get(priority)
    is_known = word in (known.values() if isinstance(known, dict) else known)
    return {"priority": word} if word and is_known else {}


def _is_public_ntfy(service: Any) -> bool:
    return _name(service) == _NTFY and (service.mode == "cloud" or service.host == "ntfy.sh")


def _ntfy_actions(notice: Notice) -> list[object]:
    return [
        {"action": "http", "method": "POST", "label": name.title(), "url": url, "clear": True}
        for name, url in notice.buttons
    ]


def _without(url: str, text: str) -> str:
    """Any part of a URL may be a credential: a host, a topic, a user's name."""
    rest = re.sub(r"[?&;][\w+:-]+=", "/", url.partition("://")[2])
    parts = {*re.split(r"[/:@?&=;,#\s]+", f"{rest} {unquote(rest)}")} - {""}
    for part in sorted(parts, key=len, reverse=True):
        edge = r"\b" if len(part) < 6 and part.isalnum() else ""
        text = re.sub(f"(?i){edge}{re.escape(part)}{edge}", "****", text)
    return text


def _fits_a_push(service: Any, url: str, notice: Notice, body: str, actions: list[object]) -> bool:
    """Whether ntfy's push to a phone holds the message whole.

    A server that pushes through Firebase, as ntfy.sh does, allows 4,000 bytes for the JSON of the
    whole push. It takes any excess off the end of the text, and keeps the buttons. That JSON has
    every field twice, for Android and for iOS. Nothing tells us whether a server pushes this way.
    """
    topic, title = max(service.topics, key=len, default=""), wording.title(notice)
    numbered = [_go_json(action) + _go_json({"id": _ACTION_ID}) for action in actions]
    options = re.findall(r"(?i)[?&;](?:x?tags|avatar_url|attach|filename)=([^&]*)", url)
    fields = [topic, title, body, notice.link or "", *numbered, *map(unquote, options)]
    preview = body.encode()[:_PREVIEW_BYTES].decode(errors="ignore")
    size = len(_go_json([*fields, *fields, topic, title, preview]).encode())
    return size + _FIXED_BYTES + 2 * _OPTION_BYTES * bool(options) <= _PUSH_BYTES


def _go_json(value: object) -> str:
    """As long as Go writes it."""
    written = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return re.sub("[<>&\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", written)
