"""Each public method works against a server, or refuses clearly; and roles hold for each verb."""

import inspect
import json

import pytest

from ace_hitl import (
    Action,
    Hitl,
    NoAnswerError,
    NotFoundError,
    NotPermittedError,
    Policy,
    Sessions,
    Threads,
    UnsupportedOperationError,
)
from ace_hitl.model.plain import from_plain
from ace_hitl.model.wire import kinds_of
from ace_hitl.server.http.verbs import all_verbs

from support.commands import script
from support.proposals import adding
from support.retries import sent_twice  # noqa: F401

# Spelled out, so that a verb cannot fall to a lower role unnoticed.
NEEDS_MORE = {
    "operator": "acknowledge archive edit overseer.ack overseer.pending sessions.clear "
    "sessions.mark_read sessions.pause sessions.reports sessions.resume sessions.show_report "
    "sessions.tell sessions.tend "
    "sessions.withdraw sessions.mark_seen",
    "admin": "policy.allow policy.approve_always policy.init policy.remove "
    "policy.import policy.save project.list project.set prune token.create "
    "token.list token.revoke",
}


class Noting:
    """Notes which methods of a part are called."""

    def __init__(self, part, tried):
        self._part, self._tried = part, tried

    def __getattr__(self, name):
        self._tried.add(f"{type(self._part).__name__}.{name}")
        value = getattr(self._part, name)
        return Noting(value, self._tried) if name in ("sessions", "threads", "policy") else value


@pytest.mark.usefixtures("sent_twice")
def test_the_whole_api(team, monkeypatch):
    agent, admin, tried = team.machine("builder"), team.machine("release-manager", "admin"), set()
    own, hitl = Noting(agent.hitl(session="s-1"), tried), Noting(admin.hitl(), tried)
    monkeypatch.setenv("VISUAL", str(script(admin.path / "editor", 'echo approve >> "$1"')))
    (admin.path / "old.json").write_text(json.dumps({"enabled": True, "tools": ["Grep"]}))
    try_events(own, hitl)
    try_talk(own, hitl)
    try_set_up(own, hitl)
    try_managing(team, hitl, admin)

    verbs = {verb.function for verb in all_verbs().values()}
    unmarked = {
        f"{kind.__name__}.{name}"
        for kind in (Hitl, Sessions, Threads, Policy)
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if name[0] != "_" and inspect.unwrap(method) not in verbs
    }
    assert unmarked - tried == set()
    check_roles({"agent": agent, "operator": team.machine("on-call", "operator")})


def try_events(own, hitl):
    made, asked = own.create("Which?"), own.ask("Go?", confirm=True)
    assert [e.id for e in hitl.list()] == [e.id for e in hitl.states()] == [made.id, asked.id]
    assert own.sessions.owns(asked)
    assert list(hitl.iter_log()) == hitl.log()
    assert own.cancel(made.id).state == "cancelled"
    assert hitl.edit(asked.id).outcome == own.wait(asked.id).outcome == "approved"
    assert own.consume(asked.id).state == "consumed"
    secret = hitl.answer(own.ask("Code?", secret=True).id, "made-up")
    own.give_back(own.consume(secret.id))
    assert own.consume(secret.id).answer == "made-up"
    with pytest.raises(UnsupportedOperationError, match="Drop --resume"):
        hitl.resume(asked.id)
    proposed = hitl.answer(own.propose(adding("a")).id, "approve")
    assert [file.path for file in own.apply(proposed.id).files] == ["a"]
    hitl.policy.import_intercom("old.json")
    assert [rule.name for rule in own.policy.show().rules] == ["tool:Grep"]
    fetch = own.authorize(Action("git fetch")).event
    assert hitl.policy.approve_always(fetch.id, "git fetch", "repository").file
    assert hitl.policy.save(fetch.id, prefix="git fetch").present
    assert hitl.policy.import_settings("old.json").present == hitl.policy.init().present[:1]
    hitl.policy.allow("make")
    assert own.policy.check("make").decision == "allow"
    hitl.policy.remove("make")
    assert own.policy.check("make").decision == "ask"
    assert own.authorize(Action(tool="Grep")).decision == "allow"


def try_talk(own, hitl):
    assert own.sessions.ping("Working").message == "Working"
    hitl.sessions.withdraw("s-1", hitl.sessions.tell("s-1", "Not this").id)
    hitl.sessions.tell("s-1", "Go on")
    assert [message.text for message in own.sessions.inbox().messages] == ["Go on"]
    assert own.sessions.hosting() is None
    assert [own.sessions.set_mode("local") for _ in range(2)] == ["hybrid", "local"]
    [report] = hitl.sessions.reports()
    hitl.sessions.mark_read([report.id])
    assert hitl.sessions.show_report(report.id).read
    assert own.sessions.checkpoint().changed_files == 1
    assert own.sessions.changes() == []
    hitl.sessions.clear("s-1")
    assert hitl.acknowledge("s-1") == "s-1"

    message = own.overseer_send("Done")
    assert hitl.overseer_pending() == [message]
    hitl.overseer_ack(message.id)
    with pytest.raises(NotFoundError, match="acknowledged already"):
        hitl.overseer_ack(message.id)

    thread = own.threads.send("Review it", subject="Review", agent="lead", to="worker")
    with pytest.raises(NoAnswerError):
        own.threads.watch(agent="lead", timeout=0.01)
    hitl.threads.reply(thread.id, "Later", agent="worker")
    assert own.threads.wait_reply(thread.id, agent="lead").message.summary == "Later"


def try_set_up(own, hitl):
    assert own.init()
    own.plug_in(["claude"], hooks_only=True)
    assert own.hook_status("claude").status == "installed"
    own.unplug(["claude"], hooks_only=True)
    assert own.hook_status("claude").status == "not-installed"
    assert hitl.doctor() == []
    with hitl.retrying_for(1):
        assert hitl.pending() == []


def try_managing(team, hitl, admin):
    assert hitl.sessions.agents() == hitl.sessions.workspaces() == []
    for name in ("start", "stop", "restart"):
        with pytest.raises(UnsupportedOperationError, match="ACE_HITL_URL names"):
            getattr(hitl.sessions, name)("s-1")
    assert "ace-hitl doctor" in admin.run("drill", "selftest", code=None).err
    assert not admin.store.exists()

    headers = {"Authorization": f"Bearer {admin.variables['ACE_HITL_TOKEN']}"}
    rest = team.server.connect("/api/v1", headers=headers)
    for path, body in {"": {"prompt": "Go"}, "/s-1/stop": None, "/s-1/restart": None}.items():
        assert "team server" in rest.post(f"/sessions{path}", json=body).json()["error"]["message"]


def check_roles(machines):
    verbs = all_verbs()
    for role, names in NEEDS_MORE.items():
        assert {verbs[name].role for name in names.split()} == {role}
    for held, machine in machines.items():
        server = machine.hitl()._workspace.server
        for verb in (verb for verb in verbs.values() if verb.role not in ("agent", held)):
            _, *parameters = inspect.signature(verb.function).parameters.values()
            kinds = kinds_of(verb.function)
            needed = {p.name: example(kinds[p.name]) for p in parameters if p.default is p.empty}
            with pytest.raises(NotPermittedError, match=f"needs an {verb.role}'s"):
                server._call(verb, needed)


def example(kind):
    """Any value that the server can read as one of this kind."""
    for value in (None, "agent", 1, False, [], {}):
        try:
            from_plain(kind, value)
        except (TypeError, ValueError):
            continue
        return value
    raise AssertionError(f"no example of {kind}")
