"""Presets and advice in the file, and rules that a person adds by their text."""

import os
from pathlib import Path

import pytest

from ace_hitl import Hitl, HitlError, NotPermittedError
from ace_hitl.model.rules import Rule, rule_from
from ace_hitl.model.values import Action
from ace_hitl.policy.document import Document
from ace_hitl.settings import trust_store

from support.hooks import Host, decision
from support.policy import asked, decisions, write_policy


def texts(rules):
    return [rule.as_text for rule in rules]


def test_a_rule_is_read_from_its_text_and_from_its_name():
    rules = {
        "mise run test": Rule("allow", "command", "mise run test"),
        "command:read:x": Rule("allow", "command", "read:x"),
        "exact:a && b": Rule("allow", "command", "a && b", "."),
        "command:rm a (exactly in src/b c)": Rule("allow", "command", "rm a", "src/b c"),
        "read:~/src/other": Rule("allow", "read", "~/src/other"),
        "write:logs/**": Rule("allow", "write", "logs/**"),
        "tool:mcp__docs__*": Rule("allow", "tool", "mcp__docs__*"),
        "preset:temp": Rule("allow", "preset", "temp"),
    }
    for text, rule in rules.items():
        assert (rule.as_text, rule_from(text), rule_from(rule.name)) == (text, rule, rule)


def test_presets_need_trust_and_are_explained(main, hitl):
    advised = "deny:\n  - {rule: pip install, advice: use uv add}\n"
    write_policy(main.path, f"presets: [read, temp]\n{advised}", trusted=False)
    assert texts(hitl.policy.show().untrusted) == ["preset:read", "preset:temp"]
    assert "in the temp folder" in hitl.trust.review().grants[1].meaning
    hitl.trust.agree()
    shown = main.run("policy", "show").out
    assert "preset:temp (reading and writing in the temp folder)\n" in shown
    assert "command:pip install (advice: use uv add)\n" in shown


@pytest.mark.parametrize(
    ("text", "fault", "denied"),
    [
        ("presets: [raed]", "Did you mean 'read'?", []),
        ("presets: read", "`presets` takes a list", []),
        ("allow: [{rule: ls, advice: no}]", "only a deny rule takes advice", []),
        ("deny: [{rule: pip, advice: use uv, not pip}]", "Quote advice", ["pip"]),
        ("deny: [{rule: pip, advise: use uv}]", "Did you mean 'advice'?", ["pip"]),
        ("tools: {deny: [{rule: WebFetch, advice: [a]}]}", "one piece of", ["tool:WebFetch"]),
    ],
)
def test_a_slip_in_a_preset_or_in_advice_is_named_and_a_deny_rule_holds(text, fault, denied):
    document = Document(text, "policy.yml")
    assert fault in document.faults[0]
    assert texts(rule for rule in document.rules if rule.decision == "deny") == denied


def test_an_allowed_rule_counts_at_once_and_holds_no_worktrees_path(main, hitl, home):
    other = main.worktree("other").path
    given = ["make test", f"write:{other}/logs", "preset:temp", "tool:WebFetch", "exact:rm a"]
    change = hitl.policy.allow(given)
    assert texts(change.added) == [given[0], "write:logs", *given[2:]]
    assert set(decisions(Hitl(other), "make test -j2", Action(writes=("logs/a",)))) == {"allow"}
    before = Path(change.file).read_text()
    assert len(hitl.policy.allow(given).present) == len(given)
    assert Path(change.file).read_text() == before
    assert f"{home}/.ace/hitl/policy.yml" in main.run("policy", "allow", "ls", "--user").out


def test_a_rule_that_cannot_be_kept_is_refused_with_the_others(main, hitl):
    path = write_policy(main.path, "deny: [git push]\npaths: {read: {deny: ['**/.env']}}\n")
    refused = {
        f"{main.path}/run.sh": "path of one worktree",
        "git push origin": "Denied by command:git push",
        "read:app/.env": "never take effect",
        "write:.git/hooks/**": "never take effect",
        "tool:Bash": "needs rules for its commands",
        "preset:tmp": "Did you mean 'temp'",
        "raed:src": "no kind of rule",
        "Bash(ls:*)": "no kind of rule",
        "a | b": "several commands",
        "read:": "blank",
        "mysql --password=hunter2hunter2": "credential",
    }
    before = path.read_text()
    for text, reason in refused.items():
        with pytest.raises(HitlError, match=reason):
            hitl.policy.allow(["ls", text])
    assert path.read_text() == before


def test_a_sessions_rule_counts_for_it_alone_and_for_a_day(main, hitl):
    worktree = main.worktree("agent").path
    agent, other = Hitl(worktree, session="one"), Hitl(worktree, session="two")
    change = hitl.policy.allow("make test", session="one", ref=asked(agent, "make test").id)
    assert [decisions(each, "make test") for each in (agent, other, hitl)] == [
        ["allow"],
        ["ask"],
        ["ask"],
    ]
    assert not (main.path / ".ace/hitl/policy.yml").exists()
    assert os.stat(change.file).st_mode & 0o077 == 0
    assert (
        "Only for the session one:\n        allow  command:make" in main.run("policy", "show").out
    )
    assert other.policy.show().of_sessions == ()
    kept = Path(change.file)
    kept.write_text(kept.read_text().replace(f'"until": "{change.until.year}', '"until": "2001'))
    assert decisions(agent, "make test") == ["ask"]


def test_a_hook_goes_by_its_own_sessions_rules(main, hitl):
    hitl.policy.allow("git fetch", session="one")
    call = {"tool_name": "Bash", "tool_input": {"command": "git fetch"}}
    hosts = (Host(main, session=session) for session in ("one", "two"))
    said = (host("PermissionRequest", "--approvals", "--timeout=0.01", **call) for host in hosts)
    assert [decision(each)[0] == "allow" for each in said] == [True, False]


def test_an_agents_session_grants_itself_nothing(main, home):
    agent = Hitl(main.path, session="one")
    for reach in ({}, {"user": True}, {"session": "one"}):
        with pytest.raises(NotPermittedError, match="ace-hitl policy allow 'make test'"):
            agent.policy.allow("make test", **reach)
    (main.path / "old.json").write_text('{"enabled": true, "commands": ["^make test"]}')
    with pytest.raises(NotPermittedError):
        agent.policy.import_intercom("old.json", user=True)
    agent.policy.import_intercom("old.json")
    assert decisions(agent, "make test") == ["ask"]


def test_a_removal_leaves_every_other_byte(main, hitl):
    layouts = {
        "# é\nallow:\n- ls\n# Why\n- make  # Mine\n- cat\n": "# é\nallow:\n- ls\n# Why\n- cat\n",
        "\ufeffallow:\r\n  - ls\r\n  - 'make'": "\ufeffallow:\r\n  - ls\r\n",
        "allow:\n  -\n    make\n# End\n": "allow:\n# End\n",
        "allow: [make, ls, make]  # a, b\n": "allow: [ls]  # a, b\n",
        "allow: [a 'é😀', make, ls]\n": "allow: [a 'é😀', ls]\n",
        "allow: [ls, make, ]\n": "allow: [ls,]\n",
        "allow: [\n  ls,  # One\n  make,  # Two\n]\n": "allow: [\n  ls,  # One\n]\n",
        "allow: [ls, make,\n  cat]\n": "allow: [ls,\n  cat]\n",
        '{"allow": ["make"], "deny": ["rm"]}': '{"allow": [], "deny": ["rm"]}',
        "deny:\n- rule: make\n  advice: |\n    - no\n- rm\n": "deny:\n- rm\n",
    }
    for before, after in layouts.items():
        path = write_policy(main.path, before, trusted=False)
        hitl.policy.remove("make")
        assert path.read_bytes().decode() == after


def test_a_rule_is_removed_wherever_it_stands_and_a_deny_rule_only_by_a_person(main, hitl):
    write_policy(main.path, "allow: [ls, git push]\ndeny: [git push, rm]\n")
    agent = Hitl(main.path, session="one")
    for reach in ({}, {"user": True}, {"session": "one"}, {"session": "two"}):
        hitl.policy.allow("make test", **reach)
    assert len(hitl.policy.remove("make test", session="two").removed) == 1
    assert main.run("policy", "remove", "command:make  test").out.count("Removed from") == 3
    assert "make test" not in texts(agent.policy.show().rules)
    with pytest.raises(HitlError, match="Did you mean 'git push'"):
        hitl.policy.remove("git psuh")
    with pytest.raises(HitlError, match="both allowed and denied"):
        hitl.policy.remove("git push")
    with pytest.raises(NotPermittedError):
        agent.policy.remove("rm")
    agent.policy.remove("allow git push")
    hitl.policy.remove("rm")
    policy = hitl.policy.show()
    assert (texts(policy.rules), policy.untrusted) == (["ls", "git push"], ())


def test_a_broad_or_dangerous_rule_is_added_with_a_word_on_what_it_permits(hitl, home):
    said = {
        "rm": "destroy",
        "git push": "send your work elsewhere",
        "npm run": "may still ask",
        "bash": "runs whatever follows it",
        "write:~/notes": "cannot undo",
    }
    change = hitl.policy.allow([*said, "ls", f"read:{home}/src/other"])
    assert all(words in line for words, line in zip(said.values(), change.cautions, strict=True))
    assert change.added[-1].as_text == "read:~/src/other"


def test_a_command_that_lost_its_quotes_is_not_taken_for_several_rules(main):
    typed = Hitl(main.path, face="cli").policy
    for words in ("git status", "rm build", "make test"):
        with pytest.raises(HitlError, match="put its words in quotes"):
            typed.allow(words.split())
    assert texts(typed.allow(["ls", "cat", "command:rm"]).added) == ["ls", "cat", "rm"]


def test_a_usual_task_needs_no_caution(hitl):
    assert hitl.policy.allow(["make test", "just lint"]).cautions == ()


def test_a_session_is_named_as_the_inboxes_show_it(main):
    hitl = Hitl(main.path, on_warning=(warnings := []).append)
    ids = ("3f2a9c10-1111-2222-3333-444455556666", "3f2a0000-1111-2222-3333-444455557777", "a-10")
    agents = [Hitl(main.path, session=each) for each in ids]
    for agent in agents:
        asked(agent, "ls")
    hitl.policy.allow("git fetch", session="3f2a…6666")
    hitl.policy.allow("make test", session="3f2a0")
    assert not warnings
    hitl.policy.allow("make test", session="a-1")
    assert "No session 'a-1' has begun" in warnings[0]
    assert [decisions(each, "git fetch", "make test") for each in agents] == [
        ["allow", "ask"],
        ["ask", "allow"],
        ["ask", "ask"],
    ]
    with pytest.raises(HitlError, match="ambiguous"):
        hitl.policy.allow("ls", session="3f2a")
    assert hitl.policy.remove("git fetch", session="3f2a9").removed


@pytest.mark.parametrize("variable", ["CODEX_THREAD_ID", "GEMINI_CLI"])
def test_a_host_that_names_no_session_grants_nothing_by_any_face(main, hitl, monkeypatch, variable):
    event = asked(hitl, "git fetch")
    monkeypatch.setenv(variable, "1")
    for face in ("cli", "prompt", "inbox"):
        with pytest.raises(NotPermittedError):
            Hitl(main.path, face=face).policy.approve_always(event.id, "git fetch", "everywhere")


def test_a_clones_link_takes_no_rule_out_of_the_project(main, hitl, home):
    users, other = write_policy(home, "allow: [ls]\n", trusted=False), home / ".zshrc"
    other.write_text("")
    (link := main.path / ".ace/hitl/policy.yml").parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(users)
    with pytest.raises(HitlError, match="holds in every project"):
        hitl.policy.allow("make test")
    link.unlink()
    link.symlink_to(other)
    main.git("add", "-f", ".ace")
    for step in (hitl.policy.init, lambda: hitl.policy.allow("make test")):
        with pytest.raises(HitlError, match="came with the repository"):
            step()
    assert (users.read_text(), other.read_text()) == ("allow: [ls]\n", "")
    main.git("rm", "-q", "--cached", str(link))
    assert hitl.policy.allow("make test").added and "make test" in other.read_text()


def test_a_decision_that_meets_a_new_rule_does_not_take_its_trust(main, hitl, monkeypatch):
    hitl.policy.allow("ls")
    read = trust_store.read

    def overtaken(project):
        monkeypatch.setattr(trust_store, "read", read)
        hitl.policy.allow("git fetch")
        return read(project)

    monkeypatch.setattr(trust_store, "read", overtaken)
    assert decisions(hitl, "ls", "git fetch") == ["allow", "allow"]


def test_forgotten_quotes_get_the_whole_command_to_copy(main, hitl):
    for typed, meant in {
        "allow npm run build --user": 'allow "npm run build" --user',
        "allow rm -rf dist": 'allow "rm -rf dist"',
        "allow pytest -q": 'allow "pytest -q"',
        "check --risk high rm -rf $OUT": """check 'rm -rf '"'"'$OUT'"'"'' --risk high""",
        "remove git push": 'remove "git push"',
    }.items():
        assert f"\n  ace-hitl policy {meant}\n" in main.run("policy", *typed.split(), code=2).err
    assert hitl.policy.show().rules == ()
