"""Who may run the effect of an event that lies both in files and on a server.

Only the worktree that asked may. There the runner of either side makes the same mark, the one in
the event's state folder (see `Declared.mark`), so the effect starts once wherever it is answered.
Any other copy keeps `MACHINE:PATH` as its worktree, and nothing runs from such an event.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ace_hitl.effects.remote_declarations import Declaration, Declared
from ace_hitl.lifecycle.hand_edits import Reading
from ace_hitl.lifecycle.view import effect_of
from ace_hitl.model.bundles import EventBundle
from ace_hitl.store.codec import parsed
from ace_hitl.workspace.store_handle import StoreHandle


def declare(handle: StoreHandle, reading: Reading) -> None:
    """Let a wait on a server run an effect that was asked for in these files."""
    stored, record, _ = reading
    effect = effect_of(stored, record)
    if not (effect and record.effect and stored.record) or stored.effect_start:
        return
    may_be_amended = effect.state == "skipped" and record.answer and not record.returned
    if effect.state not in ("declared", "due") and not may_be_amended:
        return
    if reason := handle.store.exposure(stored.id):
        handle.workspace.warn(f"The effect of {stored.id} will not run from the server: {reason}.")
        return
    declared = Declared(handle, stored.id)
    declaration = Declaration(
        record.effect, record.pins, stored.question.choices, record.sensitive, record.baseline
    )
    if declared.declaration() != declaration:
        declared.save(declaration)


def resumption_in(bundle: EventBundle) -> tuple[str | None, ...]:
    """What `update --resume` would run."""
    document = parsed(bundle.text, bundle.id)[0]
    said = ("resume_instructions", "requester_provider", "requester_session_id")
    return tuple(map(document.string, said))


@contextmanager
def adopted(handle: StoreHandle, bundle: EventBundle) -> Iterator[EventBundle]:
    """Make an event that says it was asked in this worktree its own, if that lets nothing run but
    what was declared here. Any agent can name any worktree."""
    record = bundle.record
    own = bundle._replace(record=record._replace(worktree=handle.checkout.top))
    if any(resumption_in(bundle)[:2]) or record.applying:
        yield bundle
    elif not record.effect or bundle.mark or (record.cancellation and not record.answer):
        yield own
    elif not (declared := Declared(handle, bundle.id)).declaration():
        yield bundle
    else:
        with declared.locked():  # No runner starts until it can see the event's state folder.
            declaration = declared.declaration()
            asked = (record.effect, record.pins, parsed(bundle.text, bundle.id)[1].choices)
            is_same = declaration and declaration[:3] == asked and not declared.exposure()
            if declaration and is_same:
                record = own.record._replace(baseline=declaration.baseline)
                yield own._replace(record=record, mark=declared.start())
            else:
                yield bundle
