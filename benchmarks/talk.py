"""What an agent with a session pays for each command, and what a long thread costs."""

import json
from itertools import count
from statistics import median

from benchmarks.commands import TARGET_F
from benchmarks.report import Row
from benchmarks.rig import WORKERS, Rig, require
from benchmarks.stores import Repository, Templates
from benchmarks.timing import Call, Calls, timed

# "The same", with room for the noise between two medians.
SAME = 1.1
_SESSION, _TEXT = "bench", "The second region"
_serial = count()


def measure_session(rig: Rig) -> list[Row]:
    templates, repository = Templates(rig), Repository(rig, "session")
    size = rig.scale.listed
    repository.add(templates.mixed, size)
    rig.env["ACE_SESSION_ID"] = _SESSION
    agent = _Agent(rig, repository)
    agent.run("session", "ping")
    for _ in range(rig.scale.threads):
        agent.new_thread()
    require(repository.settle() >= size, f"The store does not list {size} events")
    named: dict[str, Calls] = {
        "ask": agent.ask,
        "wait, for an answer that is there": agent.wait,
        "thread send": agent.send,
        "thread reply": agent.reply,
        "thread claim": agent.claim,
        f"thread claim --next, of {rig.scale.threads}": agent.claim_next,
        "thread done": agent.done,
        "session ping": agent.ping,
        "session inbox": agent.inbox,
        # Last, since every other command would warn of what it leaves unread.
        "tell": agent.tell,
    }
    return [
        timed(rig, repository.top, (rig.hitl,), calls, rig.scale.rounds).row(name, TARGET_F)
        for name, calls in named.items()
    ]


class _Agent:
    def __init__(self, rig: Rig, repository: Repository):
        self._rig, self._top = rig, repository.top

    def run(self, *args: str) -> str:
        """The id of what it printed."""
        output = self._rig.run(self._top, self._rig.hitl, *args, "--json").output
        return str(json.loads(output)["id"])

    def new_thread(self) -> str:
        return self.run(*self.send().args[:-1])

    def ask(self) -> Call:
        args = ("ask", f"Question {next(_serial)}?", "--provider", "local")
        return _giving(args, session=_SESSION)

    def wait(self) -> Call:
        event_id = self.run(*self.ask().args[:-1])
        # A session cannot answer its own question.
        person = ("env", "-u", "ACE_SESSION_ID", self._rig.hitl)
        self._rig.run(self._top, *person, "update", event_id, "--answer", _TEXT)
        return _giving(("wait", event_id), answer=_TEXT)

    def send(self) -> Call:
        return _giving(
            ("thread", "send", "--from", "lead", "--subject", "Move it"), message_count=1
        )

    def reply(self) -> Call:
        return _giving(("thread", "reply", self.new_thread(), "--summary", _TEXT), message_count=2)

    def claim(self) -> Call:
        return _giving(("thread", "claim", self.new_thread()), assigned_to=_SESSION)

    def claim_next(self) -> Call:
        return _giving(("thread", "claim", "--next"), assigned_to=_SESSION)

    def done(self) -> Call:
        return _giving(("thread", "done", self.run(*self.claim().args[:-1])), status="done")

    def ping(self) -> Call:
        doing = f"Step {next(_serial)}"
        return _giving(("session", "ping", doing), message=doing)

    def inbox(self) -> Call:
        self.run("tell", _SESSION, _TEXT)
        return Call(("session", "inbox"), lambda output: _TEXT in output)

    def tell(self) -> Call:
        return _giving(("tell", _SESSION, _TEXT), state="queued")


def _giving(args: tuple[str, ...], **fields: object) -> Call:
    return Call((*args, "--json"), lambda output: fields.items() <= json.loads(output).items())


def measure_append(rig: Rig) -> list[Row]:
    repository, scale = Repository(rig, "append"), rig.scale
    top, worker = repository.top, (rig.python, str(WORKERS / "hitl_append.py"))
    long_id = rig.run(top, *worker, "fill", str(scale.messages)).output.strip()
    repository.settle()
    times = json.loads(rig.run(top, *worker, "time", str(scale.wakes), long_id).output)
    long, new = (median(times[name]) * 1000 for name in ("long", "new"))
    name, target = f"to {scale.messages:,} messages, against a new thread", f"x{SAME}"
    cell = f"x{long / new:.2f} ({long:.1f} ms, {new:.1f} ms)"
    rows = [Row(f"in-process, {name}", cell, target, long / new <= SAME)]

    agent, numbers = _Agent(rig, repository), count(scale.messages + scale.wakes + 1)

    def to_long() -> Call:
        args = ("thread", "reply", long_id, "--summary", _TEXT)
        return _giving(args, message_count=next(numbers))

    # In turn, so that a drift in the machine's speed reaches both.
    pairs = [
        [timed(rig, top, (rig.hitl,), calls, 1).seconds * 1000 for calls in (to_long, agent.reply)]
        for _ in range(3 * scale.rounds)
    ]
    long, new = map(median, zip(*pairs, strict=True))
    cell = f"x{long / new:.2f} ({long:.0f} ms, {new:.0f} ms)"
    return [*rows, Row(f"thread reply, {name}", cell, target, long / new <= SAME)]
