"""Whatever an agent writes, Slack takes the message, and finds no ping and no link in it."""

import json
from random import Random

import pytest

from ace_hitl import Action, Attachment, Choice, Clipboard, Effect, Hitl, Input, Target
from ace_hitl.model import describe
from ace_hitl.model.text import visible
from ace_hitl.model.values import Changes
from ace_hitl.people.slack import cards, dialogs, notes, payloads
from ace_hitl.people.slack.card_content import content_of
from ace_hitl.people.slack.markup import typed

from support.slack import limits
from support.slack.reading import Message, blocks_text, encoded, parts

PIECES = [
    *(
        "<!channel>",
        "<@U123>",
        "@here ",
        "<https://evil.example|bank>",
        "[bank](https://e.example)",
    ),
    *("&", "<", "&amp;", "```", "*", '"', "\\", "\n", "\r\n", "\t", " ", "word", ":smile:"),
    *("\x1b[2J", "\u202e", "\udce9", "漢", "😀"),
]
PAGE = "https://desk.example.org"


def writer(seed):
    random = Random(seed)
    # At full size, every part presses on the message's total at once.
    sizes = random.choice([(1, 5, 40, 400, 3000), (3000,), (1, 20)])

    def text():
        unit = "".join(random.choices(PIECES, k=random.choice((1, 3, 10))))
        size = random.choice(sizes)
        return (unit * size)[: size + 30]

    return random, text


def wild(event, random, text):
    def some(make):
        return tuple(make(number) for number in range(random.choice((0, 0, 2, 5, 101))))

    def maybe(value):
        return random.choice((None, value, value))

    stem, short = random.choice(("c", "漢" * 12, "漢" * 77)), text()[:300]
    changes = Changes(tuple(text() for _ in range(5)), "0" * 12)
    kinds = ("text", "multiline", "number", "boolean")
    event = event._replace(
        title=text(),
        questions=(text(),),
        context=maybe(text()),
        requester=text(),
        session=maybe(text()),
        branch=maybe(text()),
        problem=random.choice((None, None, text())),
        changes=maybe(changes),
        priority="urgent",
        multiple=random.random() < 0.2,
        choices=some(lambda n: Choice(f"{stem}{n}", short, "approved")),
        inputs=some(lambda n: Input(f"i{n}", short, kinds[n % 4], pattern=short)),
        effect=maybe(Effect(("sh", text()), "/", state="failed", detail=text())),
        action=maybe(Action(text(), risk="critical", targets=some(lambda n: Target(f"f{n}")))),
        clipboard=maybe(Clipboard(text(), text(), False)),
        attachments=some(lambda n: Attachment(short, 1, "")),
    )
    ending = {"state": "answer-delivered", "answer": text(), "answered_by": text()}
    ending |= {"note": maybe(text()), "accepted_changes": maybe(changes)}
    return event._replace(**ending) if random.random() < 0.3 else event


def check(message):
    sent = message.arguments()
    assert limits.in_message(sent, is_update=True) is None
    assert len(json.dumps(sent["blocks"], ensure_ascii=False).encode()) < limits.BLOCKS_TEXT
    seen = Message(None, "C1", {"ts": "1", **sent})
    assert seen.pings <= {"UBOT"} and "<" not in sent["text"]
    assert all(address.startswith(f"{PAGE}/e/") for address, _ in seen.links)
    return seen


def test_cards_and_dialogs(hitl):
    asked = hitl.ask("Go?", provider="local", expires=600)
    payload = payloads.ActionPayload("12345678", "C0123456789", asked.id, asked.digest)
    outcomes = set()
    for seed in range(100):
        random, text = writer(seed)
        event = wild(asked, random, text)
        content = content_of(event, text() if event.is_proposal else None)
        barred = content.barred(uploaded=True)
        setting = cards.Placement("shop", PAGE, "UBOT", payload, seed % 4 == 0, (text(),))

        card = check(cards.card(content, barred, setting))
        view = dialogs.dialog(payloads.ANSWER, content, payload)

        assert limits.in_view(view) is None, seed
        outcomes.add(bool(barred))
        if event.effect and not barred:
            whole = visible(describe.command_line(event.effect))
            assert whole in card.text and whole in blocks_text(view["blocks"]), seed
        if barred:
            assert all(label.startswith(("Reject", "Ask")) for label in card.buttons), seed
        assert not any("evil" in part["text"] for part in parts(card.blocks, "mrkdwn"))
    assert outcomes == {True, False}


def test_other_messages(main):
    sessions = Hitl(main.path, session="s").sessions
    session, report = sessions.ping(), sessions.report("Done")
    for seed in range(25):
        _, text = writer(seed)
        long = text() * 20
        replies = notes.reply(text(), long) + notes.reply(long)
        assert len(notes.reply(long, long)) <= 5
        for message in (
            notes.opening(session._replace(id=text(), branch=text()), "shop", long, "UBOT", None),
            notes.report(report._replace(text=long, sender=text()), "shop"),
            notes.said(text(), "says", long),
            notes.change(text(), "crashed", long),
            notes.changed(
                Changes((long,), "0"), long, payloads.ActionPayload("1", "C1", "abc123", "0")
            ),
            cards.removed("abc123", long),
            *replies,
        ):
            check(message)


@pytest.mark.parametrize(
    "text",
    ["a < b && c > d", "&lt; stays", "see https://x.example/?a=1&b=2, or setup.io", "<!here>"],
)
def test_typed_text_comes_back_from_slacks_markup(text):
    assert typed(encoded(text)) == text


def test_angle_brackets_that_slack_left_unescaped_stay():
    text = "List<Item>, Vec<std::u8>, <!DOCTYPE html> and a < b | c > d"
    assert typed(text) == text


def test_a_link_keeps_its_label_and_its_address():
    said = "<https://x.example/1|the plan> by <mailto:a@x.example|a@x.example> in <#C1|ops>"
    assert typed(said) == "the plan (https://x.example/1) by a@x.example in #ops"
