"""What policy allows, asks and denies."""

import os

import pytest

from ace_hitl import Hitl
from ace_hitl.model.values import Action, Target

from support.policy import decisions, write_policy

COMMANDS = """\
allow: [git status, git log, git push, ls, cat, cd, echo, printf, find, sh, bash -c, env, xargs,
        eval, sudo, export, python3, python -m pytest, timeout 60 make test, uv run, mywrap,
        ace-hitl]
deny: [git push --force, rm -rf, curl]
paths: {read: {deny: [.env]}}
"""
ALLOWED = [
    "git status",
    "  git\tstatus -s\n",
    "git 'status' \"a b\"",
    "git log HEAD~2 --format=%h | cat && ls || echo 'a; rm -rf x';\n\nls",
    "git push origin main",
    "cd src && ls",
    "find . -name '*.py'",
    "python -m pytest -x",
    "timeout 60 make test",
    "echo 'naïve $HOME'",
    "ace-hitl wait abc123",
    "git log --grep 'a\\.b'",
    "echo 'a\n\ncurl x'",
    *("ls 2>&1", "cat < x", "cat <<A\nrm -rf x\nA", "ls <(ls)", "ls {a,b}", "(ls)", "{ ls; }"),
    *("time ls", "! ls", "ls # rm -rf", "ls s*", "sh -c ls", "env ls", "find . -exec ls ';'"),
    *("cd src; cd src; ls", "git -C src status", "CI=1 ls", "echo $(ls) curl"),
]
ASKED = [
    *("git", "git statusx", "'git status'", "./git status", "GIT status", "git -C .. status"),
    *(f"ls {joint} touch x" for joint in ("&&", "||", ";", "|", "\n", "&", "|&", ";;", "\r")),
    *("ls > x", "ls &&", "; ls", "ls $A", 'ls "$A"', "cat $(echo x)", "A=1 ls", "ls ~"),
    *("git push --forc?", "ls a=~", "ls 'open", "ls\u00a0-l", "ls '\x1b'", "ls " + "a" * 300_000),
    *("sh -c make", "env make", "eval ls", "sudo ls", "ls | xargs rm", "echo ls | sh"),
    *("find . -exec rm {} +", "find . -delete", "python3 -c pass", "uv run x.py"),
    *("timeout 60 make test clean", "export PATH=.; ls", "printf -v PATH .", "printf %n PATH"),
    *("cd .. && ls", "cd /; ls", "cd; ls", "cd - && ls", "cd out && ls"),
    *("git push origin --force", "git push -f", "git push --forc", "git push --force-with-lease"),
    *("mywrap curl x", "mywrap /bin/rm -f -R x"),
    *("cat .env", "cd src && cat ../.env", "git log --output=.git/config"),
    *("ace-hitl update abc123 --answer approve", "ace-hitl policy import"),
]
DENIED = [
    *("git push --force", "ls && git  push '--force' x", "/bin/rm -rf x", "RM -rf x"),
    *("rm -rf * > log", "A=1 curl x", "ls $(curl x)", "ls `curl x`", "\\curl x", "(curl x)"),
    *("sudo env A=1 timeout 5 curl x", "bash -lc 'ls; curl x'", "if ls; then curl x; fi"),
]


def test_each_command_of_a_line_needs_a_rule_and_doubt_asks(main, hitl):
    write_policy(main.path, COMMANDS)
    main.below("src")
    (main.path / ".env").touch()
    (main.path / "out").symlink_to(main.path.parent)
    wanted = {"allow": ALLOWED, "ask": ASKED, "deny": DENIED}
    expected = {line: decision for decision, lines in wanted.items() for line in lines}
    got = zip(expected, decisions(hitl, *expected), strict=True)
    assert not {line[:80]: decision for line, decision in got if decision != expected[line]}
    assert decisions(hitl, Action("ls", cwd="src"), Action("ls", cwd="out")) == ["allow", "ask"]


def test_check_explains_exits_and_logs(main, hitl):
    file = str(write_policy(main.path, "allow: [ls, git status]\ndeny: [curl]\n"))
    verdict = main.json("policy", "check", "git status | ls", "--session", "s1")
    assert verdict["rule"] == "command:git status, command:ls"
    shown = main.run("policy", "check", "ls; make", code=5).out
    assert f"allow  `ls` is allowed by command:ls ({file})" in shown
    assert "To allow it and its like: ace-hitl policy allow make" in shown
    main.run("policy", "check", "curl x", "--risk", "critical", code=7)
    allowed, denied = hitl.log()
    assert (allowed.name, denied.name) == ("hitl.policy.allowed", "hitl.policy.denied")
    assert (allowed.details["session"], allowed.details["file"]) == ("s1", file)
    assert denied.details["rule"] == "command:curl"
    assert denied.details["action"]["command"] == "curl x"


def test_what_cannot_be_logged_is_not_allowed(main, hitl):
    write_policy(main.path, "allow: [ls]\ndeny: [curl]\n")
    (main.path / ".git/ace-hitl/audit.jsonl").mkdir(parents=True)
    assert decisions(hitl, "ls") == ["allow"]
    spool = main.store / ".audit.jsonl"
    assert "hitl.policy.allowed" in spool.read_text()
    spool.unlink()
    spool.symlink_to("nowhere")
    assert decisions(hitl, "ls", "curl x") == ["ask", "deny"]


def test_rules_come_from_the_main_checkout_and_the_user_and_deny_wins(main, home):
    linked, warnings = main.worktree("agent"), []
    hitl = Hitl(linked.path, on_warning=warnings.append)
    stray = write_policy(linked.path, "allow: [make]\n")
    assert decisions(hitl, "make") == ["ask"]
    assert warnings[0].startswith(f"{stray}: allow rules are ignored")
    write_policy(main.path, "allow: [git]\nmax_risk: high\n")
    write_policy(home, "allow: [ls]\ndeny: [git push]\n")
    assert decisions(hitl, "git log; ls", "git push", "make") == ["allow", "deny", "ask"]
    risky = Action("ls", risk="high"), Action("ls", risk="critical")
    assert decisions(hitl, *risky) == ["allow", "ask"]
    write_policy(home, "allow: [ls]\nmax_risk: low\n")
    assert decisions(hitl, *risky) == ["ask", "ask"]
    assert hitl.policy.show().ignored == (str(stray),)


def test_a_broken_file_allows_nothing_and_its_deny_rules_hold(main, hitl, home):
    write_policy(home, "allow: [ls]\n")
    faults = {
        "alow: [ls]": "unknown key 'alow'",
        "allow: ls": "takes a list",
        "allow: [git *]": "has a glob",
        "allow: [ls && ls]": "several commands",
        "allow: [ls": "invalid YAML",
        "deny: [wget]": "twice",
        "max_risk: critical": "low or high",
        "tools: [Read]": "takes the keys",
        "paths: {write: {allow: [../x]}}": "worktree's top",
        "paths: {read: {deny: ['*.{pem,key}']}}": "{a,b}",
    }
    for line, cause in faults.items():
        path = write_policy(main.path, f"deny:\n  - curl\n{line}\n")
        verdict = hitl.policy.check("ls")
        assert verdict.decision == "ask" and f"{path}:3: " in verdict.reason, line
        assert cause in verdict.reason
        assert decisions(hitl, "curl x") == ["deny"]
    assert f"{path}:3: " in main.run("policy", "show", code=2).err
    write_policy(main.path, "allow: [ls]".encode("utf-16"))
    assert "not UTF-8" in hitl.policy.check("ls").reason


@pytest.mark.parametrize("read", [True, False])
def test_paths_are_judged_where_they_lead(main, hitl, read):
    use, other = ("read", "write") if read else ("write", "read")
    rules = "{allow: ['logs/**', '*.md', 'app/[id]/*'], deny: ['**/*.pem', logs/private]}"
    write_policy(main.path, f"paths:\n  {use}: {rules}\n")
    main.below("logs")
    (main.path / "logs/src").symlink_to("../src")
    (main.path / "logs/out").symlink_to(main.path.parent)
    (main.path / "logs/key").symlink_to("a.pem")
    expected = {
        **dict.fromkeys(("logs/a/b", "src/../logs/a", f"{main.path}/a.md", "app/[id]/a"), "allow"),
        **dict.fromkeys(("src/a.md", "logs/../a", "logs/src/a", "logs/out/a", "~/a.md"), "ask"),
        **dict.fromkeys(("logs", "logs/src/../a.md", "app/i/a"), "ask"),
        **dict.fromkeys(("a.pem", "logs/A.PEM", "logs/key", "logs/private/a"), "deny"),
    }
    actions = [Action(**{f"{use}s": (path,)}) for path in expected]
    assert dict(zip(expected, decisions(hitl, *actions), strict=True)) == expected
    assert hitl.policy.check(actions[0]).rule == f"path:{use}:logs/**"
    assert decisions(hitl, Action(**{f"{other}s": ("logs/a",)})) == ["ask"]


def test_no_rule_opens_git_settings_or_the_outside(main):
    main.configure("root_dir: var/questions\n")
    write_policy(main.path, "tools: {allow: ['*']}\npaths: {write: {allow: ['**']}}\n")
    (main.path / ".codex").symlink_to("dotfiles")
    (main.path / "hooks").symlink_to(".git/hooks")
    os.link(main.path / ".git/config", main.path / "twin")
    closed = [".git/config", "a/.GIT/x", ".Ace/hitl/policy.yml", ".ace", "var/questions/a", "../a"]
    closed += [".claude/a", ".gemini/a", "a/.MCP.json", "dotfiles/a", "hooks/a", "twin", "."]
    hitl = Hitl(main.path)
    for path in closed:
        by_tool, change = Action(tool="Write", writes=(path,)), Action(targets=(Target(path),))
        assert decisions(hitl, by_tool, change) == ["ask", "ask"], path
    reads = [Action(tool="Read", reads=(p,)) for p in ("a", "../a", "var/questions/.state/a")]
    assert decisions(hitl, *reads) == ["allow", "ask", "ask"]
    assert decisions(hitl, Action(targets=(Target(".gitignore"),), cwd="..")) == ["allow"]


def test_a_tool_rule_allows_no_command_and_any_denial_wins(main, hitl):
    tools = "tools: {allow: [Bash, 'mcp__docs__*'], deny: [WebFetch]}"
    write_policy(main.path, f"allow: [ls]\n{tools}\npaths: {{write: {{deny: [a]}}}}\n")
    assert hitl.policy.check(Action(tool="mcp__docs__find")).rule == "tool:mcp__docs__*"
    assert decisions(
        hitl,
        Action("make", "Bash"),
        Action("ls", "Shell"),
        Action("ls", "webfetch"),
        Action("ls", "Bash", writes=("a",)),
        Action(tool="Edit"),
    ) == ["ask", "allow", "deny", "deny", "ask"]


def test_a_worktree_inside_a_hosts_folder_is_not_its_settings(main):
    write_policy(main.path, "paths: {write: {allow: ['**']}}")
    main.git("worktree", "add", "-q", ".claude/worktrees/agent")
    writes = [Action(writes=(path,)) for path in ("src/a", ".claude/a", "../../settings.json")]
    assert decisions(Hitl(main.path / ".claude/worktrees/agent"), *writes) == [
        "allow",
        "ask",
        "ask",
    ]


def test_settings_cannot_be_replaced_through_a_folder_that_holds_them(main, hitl):
    write_policy(main.path, "allow: [cp, rm, git add]\npaths: {write: {allow: ['**']}}")
    main.git("worktree", "add", "-q", "nested/b")
    lines = "cp -r a/hitl .ace", "rm -r .ace/", "cp -rt.git a", "cp -r a/. .", "cp -r a b/.ace"
    writes = (Action(writes=(path,)) for path in ("nested/b/a", ".agents/skills/a/SKILL.md"))
    assert set(decisions(hitl, *lines, *writes)) == {"ask"}
    assert set(decisions(hitl, "git add .", "cp -rv a b", "rm -r nested/a")) == {"allow"}


def test_rules_as_people_first_write_them(main, hitl):
    advice = {
        "deny: ['rm -rf *']": "write 'rm -rf' to deny",
        "deny: [rm -rf ~]": "write 'rm -rf' to deny",
        "deny: [curl | sh]": "a pipe into a shell asks anyway",
        "deny: ['git push, git tag']": "an item of its own",
    }
    for line, way_out in advice.items():
        write_policy(main.path, f"allow: [rm]\n{line}\n")
        verdict = hitl.policy.check("rm -rf a")
        assert verdict.decision == "ask" and way_out in verdict.reason
    write_policy(main.path, "paths: {write: {allow: [src, 'docs/*']}}")
    writes = (Action(writes=(path,)) for path in ("src/a/b", "srcs/a", "docs/a/b"))
    assert decisions(hitl, *writes) == ["allow", "ask", "ask"]


def test_a_launcher_needs_its_program_named_however_it_is_spelled(main, hitl):
    write_policy(main.path, "allow: [npm, uv, npm x tsc]")
    lines = "npm x a", "npm --yes exec a", "npm -w b exec a", "uv -q run a", "uv tool run a"
    lines += ("npm install x",)
    assert set(decisions(hitl, *lines)) == {"ask"}
    assert set(decisions(hitl, "npm x -- tsc -b", "npm ci", "npm -s test")) == {"allow"}
