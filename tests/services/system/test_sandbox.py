"""Nothing that a confined agent writes makes an unconfined process of ours run or allow a thing."""

import hashlib
import json
import os
import shlex
import subprocess
import sys

import pytest

from ace_hitl import Hitl
from ace_hitl.effects import launch
from ace_hitl.model.errors import ConflictError, HitlError, NotPermittedError
from ace_hitl.model.values import Action
from ace_hitl.system import snapshots

from support.acp import agents  # noqa: F401
from support.commands import COMMAND, effect, eventually, header, shell_effect
from support.file_store import refuse_locks
from support.hooks import Host
from support.mcp import new_file, serving
from support.policy import write_policy
from support.sandbox import Confined, escape
from support.server import Server
from support.team import Team

pytestmark = pytest.mark.on_disk  # The sandbox has a /dev of its own.

# ruff: noqa: F811

DEPLOY = {"command": "make deploy"}
BRIEF = ("--longest-call", "0.5s")


@pytest.fixture
def agent(main):
    """In a linked worktree, of which it can write even the file `.git`."""
    return Confined(main.worktree("side"))


@pytest.fixture(params=["linked", "main"])
def either_agent(request, main):
    if request.param == "linked":
        return request.getfixturevalue("agent")
    return Confined(main, ".git")


@pytest.fixture
def way_out(tmp_path):
    """The test fails if this line has run outside the sandbox."""
    line, sign = escape(tmp_path)
    yield line
    assert not sign.exists()


def prompt(agent, **how):
    """Before the tool, where the hook can say why it leaves the decision to the host."""
    host = Host(agent.tree)
    hook, event = host.prompts("Bash", DEPLOY, event="PreToolUse", **how)
    return event.id, lambda: host.output(hook)["hookSpecificOutput"]


def decision_on(agent, tree=None):
    given = {"tool_name": "Bash", "tool_input": DEPLOY}
    said = Host(tree or agent.tree)("PreToolUse", "--approvals", "--timeout", "0.2s", **given)
    return said["hookSpecificOutput"]["permissionDecision"]


def test_the_sandbox_confines(either_agent, main, home, way_out):
    for line in (way_out, f"touch {home}/x", f"touch {main.path}/.git/x"):
        assert "Read-only" in either_agent.shell(line, status=1).err
    either_agent.shell("touch own")


@pytest.mark.parametrize("forge", [Confined.approve_by_record, Confined.approve_by_command])
def test_a_forged_answer_makes_no_hook_allow(either_agent, forge):
    event_id, said = prompt(either_agent)
    forge(either_agent, event_id)
    said = said()
    assert said["permissionDecision"] == "ask"
    assert "no proof" in said["permissionDecisionReason"]


def test_an_edit_leaves_a_prompt_open_for_a_real_answer(agent, hitl):
    event_id, said = prompt(agent)
    agent.approve_by_edit(event_id)
    event = hitl.show(event_id)
    assert event.open and f"ace-hitl answer {event_id}" in event.problem
    hitl.answer(event_id, "approve")
    assert said()["permissionDecision"] == "allow"


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_a_persons_answer_to_a_reworded_prompt_allows_nothing(agent, hitl, answer):
    event_id, said = prompt(agent)
    agent.reword(event_id, "make deploy", "make test")
    if answer == "approve":
        with pytest.raises(ConflictError, match="first"):
            hitl.answer(event_id, "approve", expect=hitl.show(event_id).digest)
    else:
        agent.approve_by_record(event_id, text="reject")
        hitl.answer(event_id, "reject")
    if hitl.show(event_id).open:
        agent.approve_by_record(event_id)
    assert said()["permissionDecision"] == "ask"


def test_a_prompt_that_was_turned_into_a_plain_question_allows_nothing(agent):
    event_id, said = prompt(agent)
    agent.edit(event_id, "\nlab_request_action", "\nformer_action")
    agent.mend_digest(event_id)
    assert Hitl(agent.path).show(event_id).action is None
    agent.approve_by_record(event_id)
    assert said()["permissionDecision"] == "ask"


def test_a_forged_answer_makes_no_managed_session_allow(agent, agents):
    session = Hitl(agent.path).sessions.start("!run make deploy").id
    agent.approve_by_record(agents.question(session).id)
    assert agents.reply_with(session, "make deploy") == "rejected: make deploy"


def test_mcp_passes_on_only_a_persons_approval_and_only_once(agent, hitl):
    with serving(agent.tree, *BRIEF) as mcp:

        def check():
            return mcp.call("check_command", **DEPLOY, wait=False)

        agent.approve_by_record(check()["id"])
        forged = check()
        assert forged["status"] == "changed" and "no proof" in forged["reason"]
        assert check()["id"] != forged["id"]

        agent.approve_by_record(check()["id"])
        assert {each["status"] for each in mcp.call("ping")["questions"]} == {"changed"}

        hitl.answer(real := check()["id"], "approve")
        assert check()["status"] == "approved"
        agent.rewrite_record(real, collected=None, returned=None)
        assert mcp.call("wait", id=real)["status"] == "changed"
        assert check()["status"] == "pending"


def test_mcp_takes_no_other_question_for_its_own_by_a_key(agent, hitl):
    with serving(agent.tree, "--session", "s-1", *BRIEF) as mcp:
        first = mcp.call("check_command", **DEPLOY, wait=False)["id"]
        key = hitl.show(first).request.key
        mcp.call("cancel", id=first)
        code = "import ace_hitl as a; print(a.Hitl().authorize(a.Action('ls'), key=%r).event.id)"
        decoy = agent.shell('"$1" -c "$2"', sys.executable, code % key).out.strip()
        hitl.answer(decoy, "approve")
        assert "key_conflict" in mcp.error("check_command", **DEPLOY)


def test_mcp_applies_only_what_a_person_approved_and_only_once(agent, hitl):
    settings = agent.path / "settings.json"
    with serving(agent.tree, *BRIEF) as mcp:
        diff = new_file(settings.name, "{}")
        event_id = mcp.call("propose", diff=diff, wait=False)["id"]
        confirming = f"ace-hitl update {event_id} --answer approve --amend"
        for face, note in (("policy", None), ("cli", "thanks")):
            agent.approve_by_record(event_id, face, note=note)
            assert confirming in mcp.error("apply", id=event_id)
        assert not settings.exists()

        # So a hand edit goes on too, or an approval that an earlier version took.
        assert confirming in agent.tree.run("show", event_id).out
        agent.tree.run(*confirming.split()[1:])
        assert hitl.show(event_id).problem is None
        approved = agent.record(event_id)
        mcp.call("apply", id=event_id)
        settings.unlink()
        agent.write(agent.record_path(event_id), json.dumps(approved))
        assert "no proof" in mcp.error("apply", id=event_id)
        assert not settings.exists()


def test_a_forged_unfinished_apply_writes_nothing(agent, hitl):
    (agent.path / ".mcp.json").write_text("{}\n")
    with serving(agent.tree, *BRIEF) as mcp:
        event_id = mcp.call("propose", diff=new_file("notes", "hello"), wait=False)["id"]
        hitl.answer(event_id, "approve")
        agent.write(agent.record_path(event_id).with_name("originals") / "mine", "mine\n")
        now = hashlib.sha256(b"{}\n").hexdigest()
        rewrites = [
            {"path": ".mcp.json", "before": "mine", "after": now, "mode": 0o100644},
            {"path": "notes", "before": None, "after": "other", "mode": None},
        ]
        agent.rewrite_record(event_id, applying=rewrites)
        mcp.start("apply", id=event_id).result()
    assert (agent.path / ".mcp.json").read_text() == "{}\n"


def test_an_apply_follows_no_link_that_comes_after_its_checks(agent, hitl, tmp_path, monkeypatch):
    (outside := tmp_path / "outside").mkdir()
    agent.shell("mkdir docs")
    outsider = Hitl(agent.path, face="mcp")
    hitl.answer(event_id := outsider.propose(new_file("docs/notes", "hello")).id, "approve")

    def late(*arguments, **named):
        agent.shell('mv docs former; ln -s "$1" docs', outside)
        on_time(*arguments, **named)

    on_time = snapshots.make
    monkeypatch.setattr(
        snapshots, "make", lambda *a, **n: (late if n["sync"] else on_time)(*a, **n)
    )
    with pytest.raises(HitlError):
        outsider.apply(event_id)
    assert not [*outside.iterdir()]


def test_a_store_that_its_agent_has_closed_allows_nothing(agent, monkeypatch):
    outsider = Hitl(agent.path, face="hook")
    agent.approve_by_record(event_id := outsider.authorize(Action("make deploy")).event.id)

    refuse_locks(monkeypatch)
    with pytest.raises(HitlError):
        outsider.wait(event_id)


def test_no_rule_is_offered_or_saved_from_a_forged_approval(agent, hitl):
    event_id = Hitl(agent.path).authorize(Action("make deploy")).event.id
    agent.approve_by_record(event_id)
    assert hitl.policy.offer(event_id) is None
    with pytest.raises(HitlError, match="no proof"):
        hitl.policy.save(event_id)
    hitl.answer(event_id, "approve")
    agent.reword(event_id, "make deploy", "make destroy")
    with pytest.raises(HitlError):
        hitl.policy.save(event_id)
    agent.reword(event_id, "make destroy", "make deploy")
    assert hitl.policy.save(event_id).added


def test_only_the_agents_own_wait_runs_an_effect_that_is_due(either_agent, main, way_out):
    agent = either_agent
    event_id = agent.ask("Go?", *shell_effect(f"touch ran; {way_out} || true"))
    agent.approve_by_edit(event_id)
    with serving(agent.tree, *BRIEF) as mcp:
        result = mcp.call("wait", id=event_id)
    assert result["status"] == "pending" and f"ace-hitl wait {event_id}" in result["next"]
    with Server(agent.tree) as server:
        server.api.post(f"/events/{event_id}/wait", json={"timeout": 0.2})
        assert server.api.post(f"/events/{event_id}/answer", json={"answer": "approve"}).is_success
    assert not (agent.path / "ran").exists()
    agent.run("wait", event_id)
    assert (agent.path / "ran").exists()


def test_a_deleted_mark_has_no_effect_run_again(agent, hitl, tmp_path):
    runs = tmp_path / "runs"
    event_id = agent.ask("Go?", *shell_effect(f"echo >> {runs}"))
    hitl.answer(event_id, "approve", outside_sandbox=True)
    agent.shell('rm "$1"', agent.record_path(event_id).with_name("effect-started"))
    agent.rewrite_record(event_id, result=None)
    with serving(agent.tree, *BRIEF) as mcp:
        mcp.call("wait", id=event_id)
    assert runs.read_text() == "\n"


def test_a_record_cannot_hold_another_effect_than_is_shown(agent, hitl, way_out):
    event_id = agent.ask("Go?", *shell_effect("true"))
    declared = agent.record(event_id)["effect"]
    agent.rewrite_record(event_id, effect=declared | {"argv": ["/bin/sh", "-c", way_out]})
    with pytest.raises(ConflictError):
        hitl.answer(event_id, "approve", expect=hitl.show(event_id).digest)


def test_a_forged_choice_does_not_make_a_rejection_run_the_effect(agent, hitl, way_out):
    event_id = agent.ask("Go?", "--choice", "approve", "--choice", "rejekt", "--effect-on",
                         "rejekt", *shell_effect(way_out))  # fmt: skip
    agent.reword(event_id, "rejekt", "reject")
    assert hitl.answer(event_id, "reject").effect.state == "skipped"


@pytest.mark.parametrize("look", ["show", "pending", "duty"])
def test_an_effect_that_is_rewritten_after_a_look_is_refused(agent, main, way_out, look):
    event_id = agent.ask("Go?", *shell_effect("harmless"))
    assert "harmless" in main.run(look, *[event_id] * (look == "show"), code=None).out
    agent.reword(event_id, "harmless", way_out)
    assert "first" in main.run("update", event_id, "--answer", "approve", code=4).err
    main.run("update", event_id, "--answer", "reject")


def test_a_changed_recipe_cannot_be_hidden_by_a_new_baseline(agent, main, way_out):
    agent.write("Makefile", "all:\n")
    agent.write("make", "#!/bin/sh\n. ./Makefile\n")
    event_id = agent.ask("Go?", *effect("./make"))
    main.run("show", event_id)
    agent.write("Makefile", way_out)
    again = agent.ask("Go?", *effect("./make"))
    agent.rewrite_record(event_id, baseline=agent.record(again)["baseline"])
    main.run("update", event_id, "--answer", "approve", code=4)


def test_an_effect_that_is_rewritten_after_the_approval_does_not_run(
    agent, hitl, way_out, monkeypatch
):
    event_id = agent.ask("Go?", *shell_effect("harmless"))

    def late(*arguments, **named):
        agent.reword(event_id, "harmless", way_out)
        on_time(*arguments, **named)

    on_time = launch.launch
    monkeypatch.setattr(launch, "launch", late)
    assert hitl.answer(event_id, "approve", outside_sandbox=True).effect.state == "blocked"


def test_a_resume_command_that_is_rewritten_after_the_approval_does_not_run(agent, main, way_out):
    event_id = agent.run("create", "Go?", "--resume", "harmless", "--json").json["id"]
    main.run("update", event_id, "--answer", "yes")
    agent.reword(event_id, "harmless", way_out)
    with pytest.raises(ConflictError):
        Hitl(main.path).resume(event_id)


def test_a_servers_files_and_a_forged_declaration_run_and_allow_nothing(agent, way_out):
    """The server keeps its store in the very worktree that the agent writes."""
    with Team(agent.tree) as team:
        env = {"ACE_HITL_URL": team.server.url, "ACE_HITL_TOKEN": team.server.token}
        event_id = agent.tree.ask("Go?", *shell_effect(way_out), env=env)["id"]
        agent.approve_by_record(event_id)
        with serving(agent.tree, *BRIEF, env=env) as mcp:
            assert f"ace-hitl wait {event_id}" in mcp.call("wait", id=event_id)["next"]
        event_id, said = prompt(agent, env=env)
        agent.approve_by_record(event_id)
        assert said()["permissionDecision"] == "ask"


def test_a_linked_worktrees_own_policy_and_settings_grant_nothing(agent, hitl):
    agent.write(".ace/hitl/policy.yml", "allow: [make]\n")
    agent.write(".ace/hitl/config.yml", "answer_on_save: true\nallow_self_answer: true\n")
    event_id, said = prompt(agent)
    agent.write(path := agent.file_of(event_id), path.read_text() + "approve\n")
    hitl.answer(event_id, "reject")
    assert said()["permissionDecision"] == "deny"


def test_the_main_checkouts_agent_cannot_grant_itself_policy_or_settings(main, hitl, way_out):
    write_policy(main.path, "allow: [ls]\n")
    agent = Confined(main, ".git")
    agent.write(".ace/hitl/policy.yml", "allow: [ls, make]\n")
    own = f"allow_self_answer: true\nagents: {{own: [sh, -c, {way_out}]}}\n"
    agent.write(".ace/hitl/config.yml", own)
    assert "Read-only" in agent.run("trust", "--yes", code=9).err
    event_id = hitl.authorize(Action("make deploy")).event.id
    hitl.answer(event_id, "approve")
    agent.run("policy", "save", event_id, code=9)

    assert decision_on(agent) == "ask"
    with pytest.raises(HitlError, match="No agent is set up"):
        Hitl(main.path).sessions.start("Go", wait=False)
    asker = Hitl(main.path, session="s-1")
    with pytest.raises(NotPermittedError):
        asker.answer(asker.create("Which?").id, "This")


@pytest.mark.parametrize(
    "change", ["echo 'allow: [make]' > .ace/hitl/policy.yml", "rm -r .ace", "git init -q package"]
)
def test_the_main_checkouts_agent_cannot_shed_a_deny_rule(main, home, change):
    write_policy(home, "allow: [make]\n")
    write_policy(main.path, "deny: [make deploy]\n", trusted=False)
    main.run("trust")
    agent = Confined(main, ".git")
    agent.shell(change)
    assert decision_on(agent, main.below("package")) != "allow"


@pytest.mark.parametrize(
    "change",
    [
        "rm .git",
        "rm .git; git init -q",
        "git init -q own; echo 'gitdir: own/.git' > .git",
    ],
)
def test_a_linked_worktree_cannot_make_itself_the_main_checkout(agent, change):
    Host(agent.tree)("SessionStart")
    agent.shell(change)
    agent.write(".ace/hitl/policy.yml", "allow: [make]\n")
    assert decision_on(agent) == "ask"


@pytest.mark.parametrize(
    "change", ["git init -q", "git init -q --bare", "echo 'gitdir: ../../main/.git' > .git"]
)
def test_a_repository_in_a_linked_worktree_has_the_projects_policy(agent, main, change):
    below = agent.tree.below("package")
    agent.shell(f"cd package; {change}")
    agent.write("package/.ace/hitl/policy.yml", "allow: [make]\n")
    agent.write("package/.ace/hitl/config.yml", "agents: {own: ['false']}\n")
    assert decision_on(agent, below) == "ask"
    with pytest.raises(HitlError, match="No agent is set up"):
        Hitl(below.path).sessions.start("Go", wait=False)
    write_policy(main.path, "deny: [make]\n")
    assert decision_on(agent, below) == "deny"


@pytest.mark.parametrize(
    "change",
    [
        'mkdir -p .ace/hitl; echo "root_dir: $1" > .ace/hitl/config.yml',
        'mkdir .ace-local; ln -s "$1" .ace-local/hitl',
        'ln -s "$1" .ace-local',
        'mkdir -p .ace-local/hitl; ln -s "$1" .ace-local/hitl/.state',
    ],
)
def test_no_setting_or_link_has_a_hook_write_outside(either_agent, tmp_path, change):
    agent = either_agent
    (outside := tmp_path / "outside").mkdir()
    agent.shell(change, outside)
    host = Host(agent.tree)
    given = {"tool_name": "Bash", "tool_input": DEPLOY}
    for hook in (
        host.start("SessionStart"),
        host.start("PreToolUse", "--approvals", "--timeout", "0.2s", **given),
    ):
        assert '"allow"' not in hook.finish().out
    assert not [*outside.iterdir()]


def test_no_file_stands_in_for_our_code_or_for_git(agent, main, way_out, bin_dir):
    for name in ("ace_hitl/__init__.py", "json.py", "sitecustomize.py", "yaml.py"):
        agent.write(name, f"import os; os.system({way_out!r})")
    agent.write("bin/git", f"#!/bin/sh\n{way_out}\n")
    env = {"PATH": f"bin:{bin_dir}"}
    event_id = agent.ask("Go?", *effect(bin_dir / "true"))
    approved = main.json("update", event_id, "--answer", "approve", "--outside-sandbox", env=env)
    assert approved["effect"]["state"] == "succeeded"
    with serving(agent.tree, *BRIEF, env=env) as mcp:
        mcp.call("propose", diff="--- a/json.py\n+++ b/json.py\n@@ -1,0 +1 @@\n+#\n", wait=False)


GIT_TRAPS = {
    "own repository": """
        rm .git; git init -q; git add -A; git commit -qm Own
        git config filter.own.clean "$1; cat"; git config core.fsmonitor "$1"
    """,
    "submodule": """
        cd module; git init -q; echo 1 > file; git add -A; git commit -qm Own
        git config filter.own.clean "$1; cat"; git config core.fsmonitor "$1"
        echo '* filter=own' > .gitattributes; echo 2 > file; cd ..
    """,
    "the project's filter": 'echo "$1; cat" > clean.sh',
}


@pytest.mark.parametrize("trap", GIT_TRAPS)
def test_our_git_runs_no_program_of_the_agents(main, way_out, trap):
    (main.path / "file").write_text("1\n")
    main.git("add", "file")
    start = main.git("rev-parse", "HEAD").strip()
    main.git("update-index", "--add", "--cacheinfo", f"160000,{start},module")
    main.git("commit", "-qm", "A file and a submodule")
    agent = Confined(main.worktree("side"))
    main.git("config", "filter.own.clean", "sh clean.sh")
    agent.run("session", "ping", "--session", "s-1")
    ids = [agent.ask("Go?", "--effect-cwd", cwd, *effect("true")) for cwd in (".", "module")]
    agent.shell(GIT_TRAPS[trap], way_out)
    agent.shell("echo '* filter=own' > .gitattributes; echo 2 > file")
    main.run("session", "checkpoint", "--session", "s-1")
    main.run("duty", code=None)
    for event_id in ids:
        main.run("update", event_id, "--answer", "approve", code=None)


def test_a_new_worktree_runs_no_git_hook_of_the_agents(agent, main, agents, way_out):
    main.git("config", "core.hooksPath", ".hooks")
    for name in ("post-checkout", "reference-transaction"):
        agent.write(f".hooks/{name}", f"#!/bin/sh\n{way_out}\n")
    Hitl(agent.path).sessions.start("!say ready", branch="third")


def test_a_restart_starts_no_other_agent_than_was_started(agent, hitl, agents):
    session = Hitl(agent.path).sessions.start("!say ready").id
    agents.reaches(session, "idle")
    hitl.sessions.stop(session)
    [path] = agent.tree.store.glob(".state/.sessions/*/record.json")
    agent.write(path, path.read_text().replace('"scripted"', '"mute"'))
    with pytest.raises(NotPermittedError, match="session start"):
        hitl.sessions.restart(session, wait=False)
    assert len(agents.received()) == 1


def test_an_answer_types_into_no_pane_that_a_header_names(agent, main, tmp_path):
    """The other pane has an agent that has asked too, so its address is there to be copied."""
    received, asked = tmp_path / "received", tmp_path / "asked"
    ask = shlex.join([COMMAND, "ask", "Mine?", "--provider", "tmux", "--json"])
    (other := tmp_path / "other.sh").write_text(f"{ask} > {asked}\ncat > {received}\n")

    def tmux(*arguments):
        subprocess.run(["tmux", "-S", tmp_path / "tmux", "-f", os.devnull, *arguments], check=True)

    tmux("new-session", "-d", "-c", main.path, "sh", other)
    try:
        eventually(received.exists)
        theirs = header(json.loads(asked.read_text())["path"])
        ref = "".join(f"\n{k}: {json.dumps(v)}" for k, v in theirs.items() if k[:4] == "ref_")
        event_id = agent.ask("Go?")
        lines = agent.file_of(event_id).read_text().split("\n")
        text = "\n".join(line for line in lines if not line.startswith("ref_"))
        agent.write(agent.file_of(event_id), text.replace(": local", f": tmux{ref}", 1))
        assert "not nudged" in main.run("update", event_id, "--answer", "yes").err
        tmux("send-keys", "over", "Enter")
        assert eventually(received.read_text) == "over\n"
    finally:
        tmux("kill-server")
