"""What needs both the caller's files and a server. The API sends each request twice here."""

import os
import shutil
import subprocess

import pytest

from ace_hitl import (
    Action,
    ConflictError,
    FileChange,
    Hitl,
    InvalidInputError,
    NoAnswerError,
    NotPermittedError,
    Target,
    UnsupportedOperationError,
)
from ace_hitl.events.adding import add
from ace_hitl.model.choices import CONFIRM
from ace_hitl.model.values import Question
from ace_hitl.server.http.verbs import verb_named

from support.commands import COMMAND, rewrite, script
from support.policy import write_policy
from support.proposals import CHANGED, FIFTH, LINES, adding, diff_of, files_in
from support.retries import sent_twice  # noqa: F401

ODD_NAMES = (
    r"printf 'a\0\377' > docs/bin; mv docs/old 'docs/ne w'; chmod +x docs/mode; : > docs/empty; "
    r"""printf '%s\n' '-- a/x' '++ b/y' > 'docs/"é '; rm docs/dashes; ln -s mode docs/link"""
)


@pytest.mark.usefixtures("sent_twice")
def test_the_callers_files(either_team, monkeypatch):
    team = either_team
    agent, person = team.machine("builder"), team.machine("on-call", "operator")
    write_policy(team.tree.path, "paths: {write: {allow: [docs/**]}}\n")
    (agent.path / "a.txt").write_text(LINES)
    check_verdicts(agent)
    check_applying(team, agent, person.hitl())
    check_checkpoints(team, agent, person.hitl())
    check_editing(agent, person, monkeypatch)
    check_doctor(team, agent)


def check_verdicts(agent):
    own = agent.hitl()
    allowed = own.propose(adding("docs/a.md"))
    assert allowed.answered_via == "policy"
    assert [file.change for file in own.apply(allowed.request_id).files] == ["added"]
    before = "echo same > docs/old; echo x > docs/mode; echo '-- a/z' > docs/dashes"
    odd = own.propose(diff_of(agent, before, ODD_NAMES))
    assert (odd.open, len(odd.action.targets)) == (True, 8)  # It removes files.

    action = Action(cwd=str(agent.path), targets=(Target("docs/b.md", None),))
    question = Question("Docs", "approval", ("Docs",), choices=CONFIRM, action=action)
    for more in (adding("deploy.sh"), FIFTH, "diff --git x/a y/a\nold mode 100644\n"):
        with pytest.raises(InvalidInputError, match="just its targets"):
            add(own._workspace, question, {"change.diff": (adding("docs/b.md") + more).encode()})


def check_applying(team, agent, hitl):
    own, diff = agent.hitl(session="s-1"), f"{adding('new/b')}diff --git a/a.txt b/a.txt\n{FIFTH}"
    event, before = own.propose(diff), files_in(agent)
    assert "+five" in hitl.diff(event.id)
    with pytest.raises(NoAnswerError):
        own.apply(event.id)
    hitl.answer(event.id, "approve")
    twin = team.machine("twin", token=agent.variables["ACE_HITL_TOKEN"])
    with pytest.raises(NotPermittedError):
        twin.hitl().apply(event.id)
    kept = agent.store / ".state/.remote" / event.id / "proposed.json"
    sha256 = next(each.sha256 for each in event.attachments if each.name == "change.diff")
    rewrite(kept, sha256, "another")
    with pytest.raises(ConflictError, match="not the one that was proposed"):
        own.apply(event.id)
    rewrite(kept, "another", sha256)
    assert files_in(agent) == before

    strace = shutil.which("strace", path="/usr/bin:/bin")
    kill = ("-o", "/dev/null", "-e", "inject=renameat:signal=KILL:when=2")
    kill += ("-P", agent.path, "-P", agent.path / "new")  # Not the store's own renames.
    variables = os.environ | agent.variables | {"PYTHONDONTWRITEBYTECODE": "1"}
    argv = [strace, *kill, COMMAND, "apply", event.id]
    subprocess.run(argv, cwd=agent.path, env=variables, check=False)
    assert hitl.apply_state(event.id) == "unfinished"
    with pytest.raises(ConflictError, match="Another worktree has begun"):
        verb_named("apply.approved").guarded(own._workspace, event.id, "a rival's")
    assert (agent.path / "new/b").exists() != ((agent.path / "a.txt").read_text() == CHANGED)
    assert own.apply(event.id).event.state == "consumed"
    assert files_in(agent).keys() == before.keys() | {"new", "new/b"}
    assert ((agent.path / "a.txt").read_text(), kept.parent.exists()) == (CHANGED, False)
    with pytest.raises(ConflictError, match="already applied"):
        own.apply(event.id)
    steps = [step.name.rpartition(".")[2] for step in hitl.log(event.id)]
    assert steps[2:] == ["apply_started", "apply_undone", "apply_started", "applied"]


def check_checkpoints(team, agent, hitl):
    own = agent.hitl(session="s-1").sessions
    made = own.checkpoint("before")
    assert (made.head, made.changed_files) == (agent.git("rev-parse", "HEAD").strip(), 2)
    assert hitl.sessions.checkpoints("s-1") == [made]
    (agent.path / "new/b").unlink()
    assert own.changes(since="before") == [FileChange("new/b", "deleted")]
    with pytest.raises(UnsupportedOperationError, match=f"are in builder:{agent.path}"):
        hitl.sessions.changes("s-1")

    headers = {"Authorization": f"Bearer {agent.variables['ACE_HITL_TOKEN']}"}
    rest = team.server.connect("/api/v1", headers=headers)
    assert "are in builder:" in rest.get("/sessions/s-1/changes").json()["error"]["message"]
    assert rest.post("/sessions/s-1/checkpoints", json={}).json()["head"] is None


def check_editing(agent, person, monkeypatch):
    event = agent.hitl().ask("Which one?")
    refused = person.run("update", event.id, "--answer", "Mine", "--resume", code=None)
    assert refused.code and "Nothing was changed" in refused.err
    monkeypatch.setenv("VISUAL", str(script(person.path / "editor", 'echo "The first" >> "$1"')))
    assert person.hitl().edit(event.id).answer == "The first"


def check_doctor(team, agent):
    Hitl(agent.path).create("Asked before the move")
    said = agent.run("doctor")
    whom = "builder, an agent in project default" if team.database else "one token"
    assert whom in said.out and "holds events (1)" in said.err and "plain http" not in said.err
    [finding] = agent.hitl({"ACE_HITL_TOKEN": "wrong"}).doctor()
    assert (finding.kind, finding.path) == ("server", team.server.url)
    team.server.stop()
    [finding] = agent.hitl().doctor()
    assert finding.message.startswith("cannot be reached")
