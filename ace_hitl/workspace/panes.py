"""Which panes belong to a store's askers.

A header can name any pane, where our Enter might accept another agent's prompt. So only one is
typed into whose address was noted, by the asker or its hook, from outside any sandbox.
"""

from ace_hitl.model.ids import hex_of
from ace_hitl.model.plain import to_json
from ace_hitl.model.values import Ref
from ace_hitl.workspace.store_handle import StoreHandle


def note(handle: StoreHandle, provider: str, ref: Ref) -> None:
    """`ref` is the caller's own, and was not read from a store."""
    is_remote = handle.workspace.server or handle.workspace.caller.origin
    if handle.proof_store and _is_address(ref) and not is_remote:
        with handle.as_owner():
            handle.proof_store.put(_name(handle, provider, ref), "")


def is_noted(handle: StoreHandle, provider: str, ref: Ref) -> bool:
    if not (handle.proof_store and _is_address(ref)):
        return True
    with handle.as_owner():
        return handle.proof_store.get(_name(handle, provider, ref)) is not None


def _is_address(ref: Ref) -> bool:
    return bool(ref.session or ref.pane or ref.socket)


def _name(handle: StoreHandle, provider: str, ref: Ref) -> str:
    return f"{hex_of(to_json([handle.root, provider, ref]))[:32]}.pane"
