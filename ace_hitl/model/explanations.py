"""Why a person is asked to permit an action, in the same words for every face.

An explanation only ever stands beside the whole command, never in place of any of it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ace_hitl.model.describe import labelled, seen
from ace_hitl.model.rules import PRESETS, SESSION_HOURS, rule_from
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import Concern, Event
from ace_hitl.model.verdicts import AlwaysAllowed

STAKE, WHY = "At stake", "Why it asks"
FROM_NOW_ON = "From now on, allow"
REACHES = {
    "session": f"in this session, for {SESSION_HOURS} hours",
    "repository": "in this repository",
    "everywhere": "everywhere, in all your repositories",
}
_MOST_STAKES, _MOST_REASONS = 6, 3
_STANDING_OUT, _PLAIN = "\x1b[1;7m", "\x1b[0m"


class Sentence(NamedTuple):
    """`text` goes on from the `subject`, if there is one: a command of the line, or a path.
    A stake `is_grave` unless it is routine."""

    label: str
    subject: str | None
    text: str
    is_grave: bool = False

    @property
    def spelled(self) -> str:
        return f"`{self.subject}` {self.text}" if self.subject else self.text


def sentences(event: Event) -> list[Sentence]:
    """The stakes come first. Once it is settled, only they are left."""
    if not (explanation := event.explanation):
        return []
    concerns = explanation.concerns
    stakes = [
        _about(event, each, STAKE, text)._replace(is_grave=event.open and not each.is_routine)
        for each in concerns
        if (text := _stake_of(each))
    ]
    if not event.open:
        return _at_most(_MOST_STAKES, stakes)
    reasons = [
        _about(event, each, WHY, each.reason, is_named=bool(stakes) and not explanation.reason)
        for each in concerns
        if each.reason and each.reason != each.stake
    ]
    general = [Sentence(WHY, None, one_line(explanation.reason))] if explanation.reason else []
    why = [*general, *_at_most(_MOST_REASONS, reasons)]
    if no_offer := one_line(explanation.no_offer or ""):
        # Beside one of several, it could be taken to be about that one.
        only = f"{why[0].text} {no_offer}" if len(why) == 1 else ""
        why = [why[0]._replace(text=only)] if only else [*why, Sentence(WHY, None, no_offer)]
    return [*_at_most(_MOST_STAKES, stakes), *why]


def _about(
    event: Event, concern: Concern, label: str, text: str, *, is_named: bool = False
) -> Sentence:
    """The only concern needs no name if it is the whole line, or `is_named` just before."""
    is_only = event.explanation and len(event.explanation.concerns) == 1
    if is_only and (is_named or _is_whole(event, concern)):
        return Sentence(label, None, f"It {one_line(text)}.")
    return Sentence(label, one_line(concern.subject), f"{one_line(text)}.")


def _at_most(most: int, found: list[Sentence]) -> list[Sentence]:
    found = [*dict.fromkeys(found)]
    if len(found) > most + 1:
        found[most:] = [found[most]._replace(subject=None, text="There are more such parts.")]
    return found


def _stake_of(concern: Concern) -> str | None:
    if not concern.reported:
        return concern.stake
    if not concern.stake:
        return f"{concern.reported}, says the asker's machine"
    return f"{concern.stake} (the asker's machine says: {concern.reported})"


def _is_whole(event: Event, concern: Concern) -> bool:
    command = event.action and event.action.command
    if not (command and concern.span):
        return concern.subject == command
    return not (command[: concern.span[0]] + command[concern.span[1] :]).strip()


def lines(event: Event) -> list[str]:
    return [f"{each.label}: {each.spelled}" for each in sentences(event)]


def command_pieces(event: Event) -> list[tuple[str, bool]]:
    """The whole command, cut so that each piece does or does not need the person. Where all of it
    does, none stands out."""
    command = (event.action and event.action.command) or ""
    concerns = event.explanation.concerns if event.explanation and event.open else ()
    pieces, at = [], 0
    for start, end in sorted(c.span for c in concerns if c.span and len(c.span) == 2):
        if (start := max(start, at)) < (end := min(end, len(command))):
            pieces += [(command[at:start], False), (command[start:end], True)]
            at = end
    pieces.append((command[at:], False))
    if not any(text.strip() for text, is_marked in pieces if not is_marked):
        pieces = [(command, False)]
    return [(seen(text), is_marked) for text, is_marked in pieces if text]


def for_terminal(texts: Sequence[str], event: Event, *, coloured: bool) -> str:
    """`texts` hold the event's terms. They are made safe to show, and its command is marked."""
    pieces = command_pieces(event) if coloured else []
    plain = labelled("Command", "".join(text for text, _ in pieces))
    marked = "".join(
        f"{_STANDING_OUT}{visible(text)}{_PLAIN}" if is_marked else visible(text)
        for text, is_marked in pieces
    )
    return "\n".join(
        labelled("Command", marked) if pieces and text == plain else visible(text) for text in texts
    )


def offers(event: Event) -> tuple[str, ...]:
    return event.explanation.offers if event.explanation and event.open else ()


def reaches(event: Event) -> dict[str, str]:
    """Those that its offers can have, in words."""
    return (
        {reach: REACHES[reach] for reach in event.explanation.reaches} if event.explanation else {}
    )


def rule_words(text: str) -> tuple[str, str, str]:
    """What an offer permits. The middle part is the rule's own text."""
    rule = rule_from(text)
    if rule.kind == "preset":
        return PRESETS.get(rule.text, rule.text), "", ""
    start, end = {
        "command": ("running ", ", just so" if rule.exact_in else ", with its usual arguments"),
        "tool": ("calling the tool ", ", with any arguments"),
        "read": ("reading ", " and all below it"),
        "write": ("writing anything to ", " and all below it"),
    }[rule.kind]
    return start, seen(rule.text), end


def spell_rule(text: str) -> str:
    start, name, end = rule_words(text)
    return f"{start}`{name}`{end}" if name else start


def spell_offers(event: Event) -> str:
    return "; ".join(map(spell_rule, offers(event)))


def always_allowed(result: AlwaysAllowed) -> str:
    if result.failure:
        return f"It is approved, but no rule was saved. {result.failure}"
    rules = "; ".join(map(spell_rule, result.rules))
    kept = f" It is in {result.file}" if result.file and result.reach != "session" else ""
    return f"Allowed {REACHES[result.reach]}: {rules}.{kept}"


def always_command(event: Event, reach: str) -> str:
    """For an event with offers. It names the rules, so that it saves just those."""
    import shlex

    rules = (word for text in offers(event) for word in ("--rule", text))
    return shlex.join(
        ("ace-hitl", "update", event.id, "--choice", "approve", "--always", reach, *rules)
    )
