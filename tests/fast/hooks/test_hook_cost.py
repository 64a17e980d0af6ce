"""A hook runs after each tool call, so what it does is counted."""

import os

from ace_hitl import Hitl
from ace_hitl.api.agents import hook_session
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace


def test_passing_on_a_message_opens_the_store_a_few_times(main, hitl, monkeypatch):
    monkeypatch.setattr(Workspace, "host_process", lambda _: f"{os.getpid()}@1")
    Hitl(main.path, session="worker").sessions.ping()
    hitl.sessions.tell("worker", "Use the staging database")
    opened, delivered, open_store = [], [], StoreHandle.open
    monkeypatch.setattr(StoreHandle, "open", lambda own: opened.append(own) or open_store(own))

    session = hook_session(Hitl(main.path, face="hook", session="worker"))
    session.mid_turn(over="prompt/", idle=False, deliver=delivered.append)

    assert [each.text for news in delivered for each in news.messages] == [
        "Use the staging database"
    ]
    assert len(opened) <= 9 and len({*opened}) == 1
