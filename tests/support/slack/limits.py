"""What Slack refuses in a message or a dialog. The emulator accepts all of it.

The numbers are those of Slack's Block Kit reference and of the SDK's model classes. A block or an
element of a type that is not listed here is refused, so that none goes unchecked.
"""

from support.slack.reading import blocks_text

# Undocumented: users of Slack's SDKs report msg_blocks_too_long from about 13,200 characters.
BLOCKS_TEXT = 13_200


def string(most, least=1):
    def check(value, at):
        if not isinstance(value, str):
            yield f"must provide a string [json-pointer:{at}]"
        elif len(value) > most:
            yield f"must be less than {most + 1} characters [json-pointer:{at}]"
        elif len(value) < least:
            yield f"must be more than {least - 1} characters [json-pointer:{at}]"

    return check


def among(*allowed):
    def check(value, at):
        if value not in allowed:
            yield f"must be a valid enum value [json-pointer:{at}]"

    return check


def array(each, most, least=1, unique=None):
    def check(value, at):
        if not isinstance(value, list):
            yield f"must provide an array [json-pointer:{at}]"
            return
        if len(value) > most:
            yield f"no more than {most} items allowed [json-pointer:{at}]"
        if len(value) < least:
            yield f"must provide at least {least} items [json-pointer:{at}]"
        for index, item in enumerate(value):
            yield from each(item, f"{at}/{index}")
        names = [item[unique] for item in value if isinstance(item, dict) and unique in item]
        for name in {name for name in names if names.count(name) > 1}:
            yield f'`{unique}` "{name}" already exists [json-pointer:{at}]'

    return check


def shape(required="", **fields):
    """`required` has the keys that must be there. Of `a|b`, one will do."""

    def check(value, at):
        if not isinstance(value, dict):
            yield f"must provide an object [json-pointer:{at}]"
            return
        for keys in required.split():
            if not any(key in value for key in keys.split("|")):
                yield f"missing required field: {keys} [json-pointer:{at}]"
        for key, item in value.items():
            if key in fields:
                yield from fields[key](item, f"{at}/{key}")
            elif key != "type":
                yield f"invalid additional property: {key} [json-pointer:{at}]"

    return check


def typed(**shapes):
    def check(value, at):
        kind = value.get("type") if isinstance(value, dict) else None
        if kind in shapes:
            yield from shapes[kind](value, at)
        else:
            yield f"unsupported type: {kind} [json-pointer:{at}/type]"

    return check


FLAG, ID, URL = among(True, False), string(255), string(3000)


def _texts(most):
    return {
        "plain_text": shape("text", text=string(most), emoji=FLAG),
        "mrkdwn": shape("text", text=string(most), verbatim=FLAG),
    }


def text(most):
    return typed(**_texts(most))


def plain(most):
    return typed(plain_text=_texts(most)["plain_text"])


def _option(kind):
    return shape("text value", text=kind(75), value=string(150), description=kind(75))


CONFIRM = shape(
    "title text confirm deny",
    title=plain(100),
    text=text(300),
    confirm=plain(30),
    deny=plain(30),
    style=among("primary", "danger"),
)
BUTTON = shape(
    "text",
    text=plain(75),
    action_id=ID,
    url=URL,
    value=string(2000),
    style=among("primary", "danger"),
    confirm=CONFIRM,
    accessibility_label=string(75),
)
_FIELD = {"action_id": ID, "focus_on_load": FLAG}
_TYPED_IN = {**_FIELD, "placeholder": plain(150), "initial_value": string(3000, 0)}
_MENU = {**_FIELD, "confirm": CONFIRM, "placeholder": plain(150)}
_MENU["options"] = array(_option(plain), 100, unique="value")
_LIST = {**_FIELD, "confirm": CONFIRM, "options": array(_option(text), 10, unique="value")}
CHOOSERS = {
    "static_select": shape("options", **_MENU, initial_option=_option(plain)),
    "multi_static_select": shape("options", **_MENU, initial_options=_MENU["options"]),
    "radio_buttons": shape("options", **_LIST, initial_option=_option(text)),
    "checkboxes": shape("options", **_LIST, initial_options=_LIST["options"]),
}
INPUTS = typed(
    **CHOOSERS,
    plain_text_input=shape(
        **_TYPED_IN,
        multiline=FLAG,
        min_length=among(*range(3001)),
        max_length=among(*range(1, 3001)),
    ),
    number_input=shape(
        "is_decimal_allowed", **_TYPED_IN, is_decimal_allowed=FLAG, min_value=ID, max_value=ID
    ),
)
CONTROLS = typed(**CHOOSERS, button=BUTTON)
IMAGE = shape("image_url alt_text", image_url=URL, alt_text=string(2000))

_STYLE = shape(bold=FLAG, italic=FLAG, strike=FLAG, code=FLAG)
_SPANS = array(
    typed(
        text=shape("text", text=string(BLOCKS_TEXT), style=_STYLE),
        link=shape("url", url=URL, text=string(BLOCKS_TEXT), style=_STYLE, unsafe=FLAG),
        emoji=shape("name", name=ID, unicode=ID),
        user=shape("user_id", user_id=ID, style=_STYLE),
        channel=shape("channel_id", channel_id=ID, style=_STYLE),
        broadcast=shape("range", range=among("here", "channel", "everyone")),
    ),
    BLOCKS_TEXT,
)
_PARAGRAPH = shape("elements", elements=_SPANS)
_FRAMED = {"elements": _SPANS, "border": among(0, 1)}
_RICH = typed(
    rich_text_section=_PARAGRAPH,
    rich_text_preformatted=shape("elements", **_FRAMED, language=ID),
    rich_text_quote=shape("elements", **_FRAMED),
    rich_text_list=shape(
        "style elements",
        style=among("bullet", "ordered"),
        elements=array(typed(rich_text_section=_PARAGRAPH), BLOCKS_TEXT),
        indent=among(*range(9)),
    ),
)
_BLOCKS = {
    "section": shape(
        "text|fields",
        block_id=ID,
        text=text(3000),
        fields=array(text(2000), 10),
        accessory=CONTROLS,
        expand=FLAG,
    ),
    "header": shape("text", block_id=ID, text=plain(150)),
    "divider": shape(block_id=ID),
    "context": shape(
        "elements", block_id=ID, elements=array(typed(**_texts(3000), image=IMAGE), 10)
    ),
    "actions": shape("elements", block_id=ID, elements=array(CONTROLS, 25, unique="action_id")),
    "rich_text": shape("elements", block_id=ID, elements=array(_RICH, BLOCKS_TEXT)),
    "input": shape(
        "label element",
        block_id=ID,
        label=plain(2000),
        hint=plain(2000),
        element=INPUTS,
        optional=FLAG,
        dispatch_action=FLAG,
    ),
}
_MARKDOWN = shape("text", block_id=ID, text=string(12_000))
_IN_MESSAGE = array(typed(**_BLOCKS, markdown=_MARKDOWN), 50, 0, unique="block_id")
_VIEW = typed(
    modal=shape(
        "title blocks",
        title=plain(24),
        submit=plain(24),
        close=plain(24),
        blocks=array(typed(**_BLOCKS), 100, 0, unique="block_id"),
        private_metadata=string(3000, 0),
        callback_id=string(255, 0),
        external_id=string(255, 0),
        clear_on_close=FLAG,
        notify_on_close=FLAG,
        submit_disabled=FLAG,
    )
)


def in_message(message, *, is_update=False):
    """Slack's error and its details, or None."""
    blocks, attachments = message.get("blocks") or [], message.get("attachments") or []
    faults = list(_IN_MESSAGE(blocks, "/blocks"))
    if faults:
        return "invalid_blocks", faults
    for index, attachment in enumerate(attachments):
        faults += _IN_MESSAGE(attachment.get("blocks", []), f"/attachments/{index}/blocks")
    if faults:
        return "invalid_attachments", faults
    if len(attachments) > 100:
        return "too_many_attachments", []
    if len(blocks_text(blocks)) > BLOCKS_TEXT:
        return "msg_blocks_too_long", []
    if len(message.get("text") or "") > (4000 if is_update else 40_000):
        return "msg_too_long", []
    if "metadata" in message and not {"event_type", "event_payload"} <= {*message["metadata"]}:
        return "invalid_metadata_schema", []
    return None


def in_view(view):
    faults = list(_VIEW(view, "/view"))
    if not faults and "submit" not in view and any(b["type"] == "input" for b in view["blocks"]):
        faults = ["must define `submit` to use an input block in modals [json-pointer:/view]"]
    return ("invalid_arguments", faults) if faults else None
