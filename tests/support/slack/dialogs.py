"""A dialog that is open before a person. It refuses what Slack's own client would."""

from support.slack import limits
from support.slack.reading import blocks_text
from support.slack.web_api import name_parts

_SEVERAL = ("checkboxes", "multi_static_select")


class Dialog:
    """`envelope` is what the last `submit` sent, for `slack.redeliver`."""

    def __init__(self, slack, person):
        self._slack, self._person = slack, person
        self._stack = slack.api.views[person.id]
        self.envelope = None

    @property
    def raw(self):
        assert self._stack, "The dialog has closed."
        return self._stack[-1]

    @property
    def text(self):
        return blocks_text([self.raw["title"], self.raw["blocks"]])

    @property
    def fields(self):
        """The input blocks, by label."""
        return {b["label"]["text"]: b for b in self.raw["blocks"] if b["type"] == "input"}

    def submit(self, filled=None):
        """`filled` maps a part of each label to text, an option's label, or a list of those. Plain
        text goes in the only text field. Gives the app's errors by label: with any, it stays open.
        """
        view, fields = self.raw, self.fields
        assert view.get("submit"), "The dialog has no submit button."
        if isinstance(filled, str):
            [label] = [k for k, block in fields.items() if "options" not in block["element"]]
            filled = {label: filled}
        given = {_one(fields, part): value for part, value in (filled or {}).items()}
        values = {
            block["block_id"]: {block["element"]["action_id"]: _state(block, given.get(label))}
            for label, block in fields.items()
        }
        sent = view | {"state": {"values": values}}
        self.envelope = self._person.interact("view_submission", view=sent, response_urls=[])
        reply = self.envelope.reply or {}
        if reply.get("response_action") == "errors":
            labels = {block["block_id"]: label for label, block in fields.items()}
            assert {*reply["errors"]} <= {*labels}, f"Slack cannot show these errors: {reply}"
            return {labels[block]: error for block, error in reply["errors"].items()}
        self._follow(view, reply)
        return {}

    def _follow(self, view, reply):
        action = reply.get("response_action")
        if action != "push":
            self._stack[:] = [v for v in self._stack if v["id"] != view["id"] and action != "clear"]
        if action in ("update", "push"):
            assert not (broken := limits.in_view(reply["view"])), broken
            name_parts(reply["view"]["blocks"])
            blank = {"submit": None, "callback_id": "", "private_metadata": ""}
            self._stack.append(view | blank | reply["view"])

    def close(self):
        """Slack tells the app only if the dialog asked for that."""
        view = self._stack.pop()
        if view.get("notify_on_close"):
            self._person.interact("view_closed", view=view, is_cleared=False)


def _one(labels, part):
    found = [label for label in labels if part.casefold() in label.casefold()]
    assert part in found or len(found) == 1, f"No one '{part}' among {list(labels)}"
    return part if part in found else found[0]


def _state(block, given):
    element = block["element"]
    options = {option["text"]["text"]: option for option in element.get("options", [])}
    if element["type"] in _SEVERAL:
        key, value = "selected_options", element.get("initial_options", [])
        value = value if given is None else [options[_one(options, part)] for part in given]
    elif options:
        key, value = "selected_option", element.get("initial_option")
        value = value if given is None else options[_one(options, given)]
    else:
        key, value = "value", (element.get("initial_value") if given is None else given) or None
        assert len(value or "") <= element.get("max_length", 3000), "Slack takes no more text."
        assert element.get("multiline") or "\n" not in (value or ""), "The field has one line."
    assert value or block.get("optional"), f"Slack requires '{block['label']['text']}'."
    return {"type": element["type"], key: value}
