"""Rules that come from an approval, or from agent-intercom's settings."""

import json

import pytest

from ace_hitl import Hitl, HitlError
from ace_hitl.model.values import Action

from support.commands import rewrite
from support.policy import approved, asked, decisions, write_policy

WITH_REDIRECTIONS = r"^git (status|log)(\s[^;|&`]*)?( (>|\| (tee|less)) \w+)*$"


def test_a_saved_rule_allows_just_what_was_approved(main, hitl):
    agent = Hitl(main.worktree("agent").below("src").path, session="agent")
    event = asked(agent, "rm a.txt")
    rule = "command:rm a.txt (exactly in src)"
    offered = main.run("update", event.id, "--answer", "approve").out
    reach = "in this repository, for every agent"
    assert f"To allow {rule} from now on, {reach}: ace-hitl policy save {event.id}" in offered
    assert decisions(agent, "rm a.txt") == ["ask"]
    assert rule in main.run("policy", "save", event.id).out
    assert decisions(agent, "rm  'a.txt'", "rm a.txt; rm a.txt") == ["allow", "allow"]
    others = "rm b.txt", "rm a.txt b.txt", "rm", Action("rm a.txt", cwd="..")
    assert set(decisions(agent, *others)) == {"ask"}
    assert hitl.policy.offer(event.id) is None
    assert hitl.policy.save(event.id).added == ()
    assert [step.id for step in hitl.log() if step.name == "hitl.policy.saved"] == [event.id]


def test_a_line_with_a_newline_in_quotes_is_saved_as_it_is(hitl):
    line = "git commit -m 'a\\.b\n\nc'"
    hitl.policy.save(approved(hitl, line))
    assert decisions(hitl, line, line.replace("\n\n", " ")) == ["allow", "ask"]


def test_a_chain_is_saved_whole_and_a_prefix_only_on_purpose(main, hitl, home):
    hitl.policy.save(approved(hitl, "cd build && rm -r out"))
    lines = "cd build && rm -r out", "rm -r out", "cd build; rm -r out"
    assert decisions(hitl, *lines) == ["allow", "ask", "ask"]
    event_id = approved(hitl, "git status -s")
    with pytest.raises(HitlError, match="starts no command"):
        hitl.policy.save(event_id, prefix="git stat")
    change = hitl.policy.save(event_id, prefix="git status", user=True)
    assert change.file == f"{home}/.ace/hitl/policy.yml"
    assert decisions(hitl, "git status --long") == ["allow"]
    with pytest.raises(HitlError, match="would not hold"):
        hitl.policy.save(approved(hitl, "sudo ls"), prefix="sudo")


def test_a_tool_with_a_path_is_saved_as_that_path(hitl):
    hitl.policy.save(approved(hitl, Action(tool="Write", writes=("app/[id].ts",))))
    writes = [Action(tool="Write", writes=(path,)) for path in ("app/[id].ts", "app/i.ts")]
    assert decisions(hitl, *writes) == ["allow", "ask"]


def test_a_whole_tool_is_saved_only_on_purpose(main, hitl):
    event_id = approved(hitl, Action(tool="WebFetch"))
    assert hitl.policy.offer(event_id) is None
    with pytest.raises(HitlError, match=r"every call.*--prefix WebFetch"):
        hitl.policy.save(event_id)
    assert "every call" in main.run("policy", "save", event_id, "--prefix", "WebFetch").out
    assert decisions(hitl, Action(tool="WebFetch")) == ["allow"]


def test_a_write_rule_says_what_it_covers_and_removes_no_file(main, hitl):
    (main.path / "a").write_text("old\n")
    edit = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n"
    emptying = "--- a/a\n+++ b/a\n@@ -1 +0,0 @@\n-old\n"
    deletion = emptying.replace("b/a", "/dev/null")
    assert hitl.policy.offer(hitl.answer(hitl.propose(deletion).id, "approve").id) is None
    event_id = hitl.answer(hitl.propose(edit).id, "approve").id
    assert hitl.policy.offer(event_id).startswith("path:write:a (any new content")
    hitl.policy.save(event_id)
    assert [hitl.propose(diff).open for diff in (edit, emptying, deletion)] == [False, True, True]


def test_only_a_persons_approval_of_what_a_rule_can_allow_is_saved(main, hitl):
    main.configure("allow_self_answer: true")
    agent = Hitl(main.path, session="agent")
    changed = hitl.show(approved(hitl, "rm small"))
    rewrite(changed.path, "rm small", "rm large")
    refused = {
        "still open": asked(hitl, "make").id,
        "rejected": hitl.answer(asked(hitl, "make").id, "no").id,
        "cancelled": hitl.cancel(asked(hitl, "make").id).id,
        "Critical": approved(hitl, Action("make", risk="critical")),
        "max_risk": approved(hitl, Action("make", risk="high")),
        "own session": approved(agent, "make"),
        "uses .A": approved(hitl, "rm $A"),
        "part of git": approved(hitl, Action(writes=(".git/config",))),
        "overwrites .ace": approved(hitl, "cp mine.yml .ace/hitl/policy.yml"),
        "a glob": approved(hitl, Action(writes=("*",))),
        "no command": hitl.answer(hitl.ask("Go?", confirm=True, provider="local").id, "yes").id,
        "not what was settled": changed.id,
    }
    for cause, event_id in refused.items():
        assert hitl.policy.offer(event_id) is None
        with pytest.raises(HitlError, match=cause):
            hitl.policy.save(event_id)
    with pytest.raises(HitlError, match="session that asked"):
        agent.policy.save(hitl.answer(asked(agent, "make").id, "approve").id)
    assert hitl.policy.show().files == ()


def test_saving_keeps_the_files_layout(main, hitl):
    event_id = approved(hitl, "make")
    layouts = {
        "# é\nallow:\n- ls  # é\n\n#\ndeny: []": "# é\nallow:\n- ls  # é\n- make\n\n#\ndeny: []",
        "\ufeffallow:\r\n    - ls": "\ufeffallow:\r\n    - ls\r\n    - make\r\n",
        "allow: [\"'é😀'\", ]  # Mine\n": "allow: [\"'é😀'\", make, ]  # Mine\n",
        "allow: # None\ndeny: []\n": "allow: # None\n  - make\ndeny: []\n",
        "deny:\n  - rm\n# End\n": "deny:\n  - rm\nallow:\n  - make\n# End\n",
        '{"deny": []}': '{"deny": [], allow: [make]}',
        "---\n# Empty": "---\n# Empty\nallow:\n  - make\n",
    }
    for before, after in layouts.items():
        path = write_policy(main.path, before)
        hitl.policy.save(event_id, prefix="make")
        assert path.read_bytes().decode() == after
    write_policy(main.path, "allow: [ls")
    with pytest.raises(HitlError, match=r"policy\.yml:1"):
        hitl.policy.save(event_id)
    assert path.read_text() == "allow: [ls"


def import_settings(main, hitl, settings):
    (main.below(".intercom").path / "settings.json").write_text(json.dumps(settings))
    return hitl.policy.import_intercom()


def test_an_import_takes_what_is_safe_and_lists_the_rest(main, hitl):
    unsafe = ["cat", "^ls|rm", "^npm .*test$", r"^(sh|env)(\s.*)?$", "^ls -l?$", "^cp [ab]$"]
    settings = {
        "enabled": True,
        "chat.tools.terminal.autoApprove": {
            WITH_REDIRECTIONS: {"approve": True},
            r"^make\s+test$": True,
            r"^docker\b": True,
            "docker.*--privileged": False,
            "rm": False,
            **dict.fromkeys(unsafe, True),
        },
        "tools": ["ping", "check_diff"],
        "file_patterns": {"read": ["**"], "write": ["logs/**", "../up"]},
        "risk_level_threshold": "high",
    }
    change = import_settings(main, hitl, settings)
    assert [f"{rule.decision} {rule.name}" for rule in change.added] == [
        "allow command:git status",
        "allow command:git log",
        "allow command:make test (exactly)",
        "deny command:rm",
        "allow tool:ping",
        "allow path:read:**",
        "allow path:write:logs/**",
    ]
    assert {skipped.setting for skipped in change.skipped} == {
        *unsafe,
        WITH_REDIRECTIONS,
        *("docker.*--privileged", "command:docker"),
        *("tools: check_diff", "file_patterns.write: ../up"),
    }
    actions = Action("git log -1", risk="high"), "make test all", "rm a", Action(writes=("a",))
    assert decisions(hitl, *actions) == ["allow", "ask", "deny", "ask"]
    path = main.path / ".ace/hitl/policy.yml"
    once = path.read_bytes()
    again = hitl.policy.import_intercom()
    assert (path.read_bytes(), again.added, again.skipped) == (once, (), change.skipped)
    path.unlink()
    shown = main.run("policy", "import", "--dry-run").out
    assert "Would add" in shown and "with no ^ it matches anywhere" in shown
    assert not path.exists()


def test_an_import_widens_nothing_that_was_off_or_is_ours(main, hitl):
    change = import_settings(main, hitl, {"commands": {"^ls$": True, "^rm": False}})
    assert [rule.name for rule in change.added] == ["command:rm"]
    assert "enabled" in change.skipped[0].reason
    change = import_settings(main, hitl, {"enabled": True, "commands": {"/^ls$/": True}})
    assert "slashes" in change.skipped[0].reason
    main.below("src")
    change = import_settings(main, hitl, {"enabled": True, "file_patterns": {"write": ["src"]}})
    assert not change.added and "a folder" in change.skipped[0].reason
    write_policy(main.path, "allow: [make]\n")
    change = import_settings(main, hitl, {"enabled": True, "risk_level_threshold": "high"})
    assert change.skipped[0].setting == "risk_level_threshold"
    assert hitl.policy.show().max_risk == "low"
    (main.path / "bad.json").write_text('{\n"tools": [,]}')
    with pytest.raises(HitlError, match=r"bad\.json:2: invalid JSON"):
        hitl.policy.import_intercom("bad.json")


def test_a_saved_line_holds_in_every_worktree_or_is_refused(main, hitl):
    other = main.worktree("other")
    [rule] = hitl.policy.save(approved(hitl, f"frob '{main.path}/a' {main.path}")).added
    assert rule.text == "frob '$WORKTREE/a' $WORKTREE"
    assert decisions(Hitl(other.path), f"frob '{other.path}/a' {other.path}") == ["allow"]
    for line in (f"frob {other.path}/a", "frob '$WORKTREE/b'"):
        with pytest.raises(HitlError, match="worktree"):
            hitl.policy.save(approved(hitl, line))
