"""After an approval at a prompt: the offer to save it as a rule."""

from contextlib import suppress

from ace_hitl.api.hitl import Hitl
from ace_hitl.model.errors import HitlError
from ace_hitl.model.values import Event
from ace_hitl.people import cards
from ace_hitl.people.keyboard import Keyboard


def offer_rule(hitl: Hitl, keyboard: Keyboard, event: Event) -> None:
    """The answer stands, whatever happens here."""
    try:
        if not (event.action and (rule := hitl.policy.offer(event.id))):
            return
        if not keyboard.is_terminal:  # The next line was written for the next event.
            keyboard.say(cards.offer(event, rule))
            return
        keyboard.forget_typed_ahead()
        with suppress(EOFError):
            typed = keyboard.line(f"Allow {rule} from now on? [y/N] ", lambda: None)
            if typed.strip().lower() in ("y", "yes"):
                keyboard.say(cards.saved(hitl.policy.save(event.id)))
    except HitlError as error:
        keyboard.say(str(error))
