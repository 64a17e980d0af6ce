"""A message as a person sees it, and typed text as Slack sends it."""

import re

_CONTROL = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_EVERYONE = re.compile(r"(?<!\w)@(channel|here|everyone)\b")
_ADDRESS = re.compile(r"https?://[^\s<>]*[^\s<>.,!?)]|(?<![\w/.@-])[\w-]+\.(?:com|org|io)\b")


def encoded(typed):
    """Slack escapes three characters, and wraps what looks like an address."""

    def link(found):
        return f"<{found[0]}>" if "://" in found[0] else f"<http://{found[0]}|{found[0]}>"

    escaped = typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _ADDRESS.sub(link, escaped)


def _decoded(mrkdwn):
    shown = _CONTROL.sub(lambda found: found[2] or re.sub("^!", "@", found[1]), mrkdwn)
    return shown.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def parts(tree, *types):
    """Every object of these types, at any depth, in order."""
    if isinstance(tree, dict) and tree.get("type") in types:
        yield tree
    elif isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from parts(child, *types)


def _span(span):
    if span["type"] in ("text", "link"):
        return span.get("text") or span["url"]
    if span["type"] == "emoji":
        return f":{span['name']}:"
    return f"#{span['channel_id']}" if "channel_id" in span else f"@{_target(span)}"


def _target(span):
    return span.get("user_id") or span["range"]


def blocks_text(blocks):
    """Without the labels of buttons. Marks such as `*` stay as they were written."""
    lines = []
    paragraphs = ("rich_text_section", "rich_text_preformatted", "rich_text_quote")
    for part in parts(blocks, "plain_text", "mrkdwn", "markdown", "button", *paragraphs):
        if part["type"] in paragraphs:
            lines.append("".join(map(_span, part["elements"])))
        elif part["type"] != "button":
            lines.append(_decoded(part["text"]) if part["type"] == "mrkdwn" else part["text"])
    return "\n".join(lines)


class Message:
    """One look at a message. `now()` takes another. `raw` is the message as the API gives it."""

    def __init__(self, slack, channel, raw):
        self._slack, self.channel, self.raw = slack, channel, raw
        self.ts, self.user = raw["ts"], raw.get("user")
        self.is_ephemeral = "only_for" in raw
        # The parent's, and None at the top level.
        self.thread_ts = raw.get("thread_ts") if raw.get("thread_ts") != self.ts else None
        attached = [b for each in raw.get("attachments", []) for b in each.get("blocks", [])]
        self.blocks = [*raw.get("blocks", []), *attached]

    def __repr__(self):
        return f"<{self.ts} in {self.thread_ts or self.channel}: {self.text!r} {self.buttons}>"

    @property
    def text(self):
        """With blocks, the field `text` is only for notifications, and is not shown."""
        own = "" if self.raw.get("blocks") else _decoded(self.raw.get("text", ""))
        names = [f"[file {file['name']}: {file['title']}]" for file in self.raw.get("files", [])]
        return "\n".join(filter(None, [own, blocks_text(self.blocks), *names]))

    @property
    def buttons(self):
        return [button["text"]["text"] for button in parts(self.blocks, "button")]

    @property
    def code(self):
        """The passages that are set apart in a fixed-width font."""
        marked = "\n".join(part["text"] for part in parts(self.blocks, "mrkdwn", "markdown"))
        fenced = re.findall("```(.*?)```", marked or self.raw.get("text", ""), re.DOTALL)
        framed = parts(self.blocks, "rich_text_preformatted")
        return [*map(_decoded, fenced), *map(blocks_text, framed)]

    @property
    def files(self):
        """Each file's bytes, by name."""
        return {file["name"]: self._slack.download(file) for file in self.raw.get("files", [])}

    @property
    def pings(self):
        """Whom it notifies: members' ids, `channel`, `here`, `everyone`."""
        found = {to[1:] for to, _ in self._controls() if to[0] in "@!" and to[:5] != "!date"}
        parsed = [part["text"] for part in parts(self.blocks, "mrkdwn") if not part.get("verbatim")]
        if self.raw.get("link_names") or self.raw.get("parse") == "full":
            parsed.append(self.raw.get("text", ""))
        found.update(_EVERYONE.findall("\n".join(parsed)))
        return found | set(map(_target, parts(self.blocks, "user", "broadcast")))

    @property
    def links(self):
        """The (address, label) of each link whose label can differ from where it leads."""
        found = [(to, label) for to, label in self._controls() if label and to[0] not in "@!#"]
        found += [(s["url"], s["text"]) for s in parts(self.blocks, "link") if "text" in s]
        for part in parts(self.blocks, "markdown"):
            found += [(to, label) for label, to in re.findall(r"\[(.*?)]\((.*?)\)", part["text"])]
        buttons = parts(self.blocks, "button")
        return found + [(each["url"], each["text"]["text"]) for each in buttons if "url" in each]

    def _controls(self):
        marked = [part["text"] for part in parts(self.blocks, "mrkdwn", "markdown")]
        return [c for text in [self.raw.get("text", ""), *marked] for c in _CONTROL.findall(text)]

    def now(self):
        """None if it was deleted."""
        return self._slack.message(self.channel, self.ts)

    def replies(self):
        return [each for each in self._slack.everything(self.channel) if each.thread_ts == self.ts]

    def until(self, holds):
        """Waits for an edit, such as `card.until(lambda now: not now.buttons)`."""
        return self._slack.until(lambda: (now := self.now()) and holds(now) and now)
