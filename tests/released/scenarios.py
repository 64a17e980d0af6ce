"""What the release is made to do. Only `generate.py` imports this, in the release's own Python."""

from pathlib import Path
from time import sleep
from unittest.mock import patch

from ace_hitl import (
    Action,
    Choice,
    Clipboard,
    Content,
    DeclinedError,
    Effect,
    EscalatedError,
    Input,
    NoAnswerError,
    Step,
)

from .views import shown

CENTURY_S = 100 * 365 * 86400
POLICY = "allow:\n  - git status\ndeny:\n  - git push --force\n"
FORM = (
    Input("replicas", "How many?", "number", required=True),
    Input("ticket", pattern=r"OPS-\d+"),
    Input("notify", kind="boolean"),
    Input("why", kind="multiline"),
)


def shell(code, **how):
    """Its program and folder are in the digest, so they are ones that every machine has."""
    return Effect(("/bin/sh", "-c", code), cwd="/", **how)


COUNTED = 'echo ran >> "$HOME/runs"; echo done'


def adding(name):
    return f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+new\n"


def refused(kind, step, *arguments, **named):
    try:
        step(*arguments, **named)
    except kind:
        return
    raise AssertionError(f"no {kind.__name__}")


def first_events(agent, person):
    agent.create("Open free text", questions=["Which cache?", "Żółć: 012?"], tags=["a", "b"])
    made = agent.create("Answered free text", kind="decision", priority="high")
    person.answer(made.id, "Redis.\n\nWith two lines.")
    person.update(made.id, set={"ticket": "OPS-1"}, move_to="later")
    agent.ask("Open effect", effect=shell(COUNTED), body="All tests pass.")


def events(agent, person):
    def answered(title, text="", *, reply=None, **how):
        return person.answer(agent.ask(title, **how).id, text, **reply or {}).id

    top = Path(agent.worktree)
    old = answered("Archived", "Done with.")
    agent.consume(old)
    person.update(old, move_to="archive")
    agent.cancel(agent.ask("Cancelled", confirm=True).id, reason="Not needed.")
    agent.create("Open resume", kind="approval", resume="true")
    person.answer(agent.create("Answered resume", kind="approval", resume="true").id, "yes")

    offered = [Choice("blue", "Blue"), Choice("green", "Green"), Choice("wait", outcome="retry")]
    agent.ask("Open choices", choices=offered, recommend="green", priority="urgent")
    agent.wait(answered("Note after a choice", "approve after lunch", confirm=True))
    refused(DeclinedError, agent.wait, answered("Rejected", "reject too risky", confirm=True))
    several = {"choices": ["eu", "us"]}
    answered("Multiple", choices=["eu", "us", "asia"], multiple=True, reply=several)
    agent.ask("Open form", inputs=FORM)
    filled = {"inputs": {"replicas": 3, "ticket": "OPS-7", "notify": True, "why": "Load.\nMore."}}
    answered("Answered form", inputs=FORM, reply=filled)
    agent.ask("Open secret", secret=True, clipboard=Clipboard("Device code", "WXYZ-1234"))
    agent.consume(answered("Taken secret", "hunter2", secret=True))
    agent.ask("Open key", confirm=True, key="ship")
    with patch("ace_hitl.events.asking.LONGEST_S", CENTURY_S):  # So that no test lives to see it.
        agent.ask("Open deadline", confirm=True, expires=CENTURY_S)
    missed = agent.ask("Missed deadline", confirm=True, expires=0.01)
    while agent.show(missed.id).open:
        sleep(0.02)
    back = agent.ask("Asked back", confirm=True)
    person.threads.reply(back.id, "Which version?")
    agent.threads.reply(back.id, "Two.", agent="asker")

    (top / "plan.txt").write_text("Step one.\n")
    agent.ask("Open attachment", confirm=True, attachments=["plan.txt"])
    agent.ask("Open pin", confirm=True, pins=["plan.txt"])
    agent.consume(answered("Pinned", "approve", effect=shell("true"), pins=["plan.txt"]))
    agent.wait(answered("Succeeded effect", "approve", effect=shell(COUNTED, timeout_s=30.5)))
    failed = answered("Failed effect", "approve", effect=shell("echo no; exit 3", env=("CI",)))
    refused(EscalatedError, agent.wait, failed)
    answered("Skipped effect", "reject", effect=shell(COUNTED))

    agent.authorize(Action("make deploy", risk="high"), title="Open action")
    tool = Action(tool="Edit", reads=("a.txt",), writes=("b.txt",))
    person.answer(agent.authorize(tool, title="Approved action").event.id, "approve")
    agent.authorize(Action("git status"))
    agent.propose(adding("open.txt"), title="Open proposal")
    agent.apply(person.answer(agent.propose(adding("b.txt"), title="Applied").id, "approve").id)


def talk(agent, person):
    threads = agent.threads
    threads.send(
        Content("Look", "At the logs."), subject="Open thread", agent="planner", to="other"
    )
    work = threads.send("Fix it", subject="Done thread", agent="planner", to="worker", run="r1")
    threads.claim(work.id, agent="worker")
    threads.done(work.id, "Fixed", agent="worker")
    work = threads.send("Move it", subject="Blocked thread", agent="planner", to="worker")
    threads.claim(work.id, agent="worker")
    threads.update(work.id, "blocked", "Which way?", agent="worker", to="human")

    agent.sessions.ping("Testing", progress=[Step("Build", "done")])
    person.sessions.tell("s-1", "Stop at noon.")
    agent.sessions.inbox()
    agent.sessions.reply("Will do.")
    person.sessions.tell("s-1", "Still unread.")
    agent.sessions.report("Half way.")
    agent.sessions.checkpoint("before")
    agent.overseer_send("For the overseer.")


def views(hitl):
    """Each call with its result, but for what changes with the date alone."""
    listed = hitl.list(folder="all")
    calls = [("show", event.id) for event in listed]
    calls += [("threads.show", event.id) for event in listed if event.message_count]
    calls += [("attachment", event.id, item.name) for event in listed for item in event.attachments]
    calls += [("clipboard", event.id) for event in listed if event.clipboard]
    for proposal in (event for event in listed if event.is_proposal):
        calls += [("diff", proposal.id), ("apply_state", proposal.id)]
    calls += [(f"sessions.{name}", "s-1") for name in ("show", "messages", "checkpoints")]
    calls += [("sessions.reports",), ("overseer_pending",), ("counts",), ("log",)]
    for call, *arguments in calls:
        value = shown(hitl, call, *arguments)
        assert not (isinstance(value, dict) and "error" in value), (call, value)
        if call == "show" and value["title"] == "Open pin":
            del value["problem"]  # Its file is on no other machine.
        if call == "sessions.show":
            del value["status"]
        if call == "threads.show" and value["lease"]:
            del value["lease"]["expired"]
        yield call, arguments, value


def everyday_loop(agent, person):
    asked = agent.ask("Which cache?", key="cache")
    agent.ask("Which cache?", key="cache")
    refused(NoAnswerError, agent.wait, asked.id, timeout=0.01)
    person.pending()
    person.threads.reply(asked.id, "For what?")
    refused(NoAnswerError, agent.wait, asked.id, on_messages=lambda *_: None)
    person.answer(asked.id, "Redis.", expect=person.show(asked.id).digest)
    agent.consume(asked.id)

    asked = agent.ask("Deploy?", effect=shell("echo done"))
    for who, text in ((agent, "approve"), (person, "maybe"), (person, "approve"), (person, "no")):
        shown(who, "answer", asked.id, text)
    agent.wait(asked.id)

    asked = agent.ask("Drop it?", confirm=True)
    person.update(asked.id, answer="reject")
    refused(DeclinedError, agent.wait, asked.id)
    asked = agent.ask("Sign in", inputs=[Input("code", sensitive=True)])
    person.answer(asked.id, inputs={"code": "424242"})
    agent.consume(asked.id)
    asked = agent.authorize(Action("make deploy")).event
    agent.cancel(asked.id, reason="Not needed.")
    shown(agent, "wait", asked.id)
    shown(agent, "show", "zzzzzz")

    agent.sessions.ping("Testing")
    person.sessions.tell("s-1", "Stop at noon.")
    agent.sessions.inbox()
    agent.sessions.report("Half way.")
    person.counts()
