"""A project's files grant nothing until the user has agreed, and their slips are named."""

import json

import pexpect
import pytest

from ace_hitl import Action, ConflictError, Hitl, InvalidInputError, NotPermittedError

from support.commands import COMMAND, TIMEOUT_S, Tree, rewrite
from support.hooks import Host
from support.policy import approved, decisions, write_policy
from support.terminal import spawn

RM = "rm -r build"
DIFF = "--- /dev/null\n+++ b/notes\n@@ -0,0 +1 @@\n+x\n"


def warnings_in(tree):
    Hitl(tree.path, on_warning=(received := []).append)
    return received


def test_a_clones_allow_rules_count_only_once_trusted_and_its_deny_rules_always(main, started):
    write_policy(main.path, "allow: [rm]\ndeny: [curl]\n")
    main.git("add", ".ace")
    main.git("commit", "-qm", "Policy")
    main.git("clone", "-q", ".", "../clone")
    clone = Tree(main.path.with_name("clone"), started)
    hitl, linked = Hitl(clone.path), Hitl(clone.worktree("side").path)
    assert decisions(hitl, RM, "curl x") == decisions(linked, RM, "curl x") == ["ask", "deny"]
    assert "command:rm  (not trusted)" in clone.run("policy", "show").out

    digest = Hitl(main.path).trust.review().digest
    assert "allow command:rm" in clone.run("trust", "--expect", digest).out
    assert decisions(hitl, RM, "curl x") == decisions(linked, RM, "curl x") == ["allow", "deny"]
    clone.run("trust", "--revoke")
    assert decisions(hitl, RM, "curl x") == ["ask", "deny"]
    steps = [step.name for step in hitl.log() if "trusted" in step.name]
    assert steps == ["hitl.policy.trusted", "hitl.policy.untrusted"]


def test_only_a_change_that_loosens_needs_trust_again(main, hitl):
    risky = Action("git log", risk="high")
    for text, trusted, expected in (
        ("allow: [git log, git push]\ndeny: [git push]\n", True, ["allow", "deny", "ask", "ask"]),
        (
            "# Ours\r\ndeny: [git push, curl]\r\nallow:\r\n- git log\r\n- git push",
            False,
            ["allow", "deny", "ask", "ask"],
        ),
        ("allow: [git log, git push, rm]\nmax_risk: high\n", False, ["allow", "ask", "ask", "ask"]),
        ("allow: [git log, git push, rm]\nmax_risk: high\n", True, ["allow"] * 4),
        ("allow: [git log, git push]\n", True, ["allow", "allow", "ask", "ask"]),
        ("allow: [git log, git push, rm]\n", False, ["allow", "allow", "ask", "ask"]),
    ):
        write_policy(main.path, text, trusted)
        assert decisions(hitl, "git log", "git push", RM, risky) == expected, text


def test_a_tightening_that_was_seen_cannot_be_undone_without_trust(main, hitl):
    write_policy(main.path, "allow: [git log, git push, rm]\n")
    main.configure("allow_self_answer: true\nanswer_on_save: true\n")
    write_policy(main.path, "allow: [git log, git push]\ndeny: [git push]\n", trusted=False)
    main.configure("answer_on_save: true\n", trusted=False)
    assert decisions(hitl, "git log", "git push", RM) == ["allow", "deny", "ask"]

    write_policy(main.path, "allow: [git log, git push, rm]\n", trusted=False)
    main.configure("allow_self_answer: true\nanswer_on_save: true\n", trusted=False)
    assert decisions(hitl, "git log", "git push", RM) == ["allow", "ask", "ask"]
    assert [grant.text for grant in hitl.trust.review().untrusted] == [
        *("allow command:rm", "deny command:git push", "allow_self_answer: true")
    ]


@pytest.mark.parametrize("broken", ["notify: [\n", "root_dir: .\n"])
def test_broken_settings_switch_off_no_deny_rule(main, broken):
    def hook(command):
        given = {"tool_name": "Bash", "tool_input": {"command": command}}
        return host("PreToolUse", "--approvals", **given)["hookSpecificOutput"]

    host = Host(main)
    write_policy(main.path, "allow: [ls]\ndeny: [curl]\n")
    main.configure(broken, trusted=False)
    assert hook("curl x")["permissionDecision"] == "deny"
    assert hook("ls")["permissionDecision"] == "ask"
    assert [step.name for step in host.hitl.log()][-1] == "hitl.policy.denied"


def test_a_broken_policy_is_not_trusted_and_costs_no_trust(main, hitl):
    write_policy(main.path, "allow: [ls]\n")
    write_policy(main.path, "allow: [ls\n", trusted=False)
    for step in (hitl.trust.review, hitl.trust.agree):
        with pytest.raises(InvalidInputError, match=r"policy\.yml:1: invalid YAML"):
            step()
    write_policy(main.path, "allow: [ls]\n", trusted=False)
    assert decisions(hitl, "ls") == ["allow"]


def test_a_removed_limit_is_shown_and_outlives_a_revoke(main, hitl, home):
    write_policy(home, "allow: [git log, git push]\nmax_risk: high\n")
    path = write_policy(main.path, "deny: [git push]\nmax_risk: low\n", trusted=False)
    hitl.trust.agree()
    path.unlink()
    actions = "git push", Action("git log", risk="high")
    removed = [grant.text for grant in hitl.trust.revoke().untrusted]
    assert removed == ["deny command:git push", "max_risk: low"]
    assert decisions(hitl, *actions) == ["ask", "ask"]
    assert "was removed" in hitl.policy.check("git push").reason
    hitl.trust.agree()
    assert decisions(hitl, *actions) == ["allow", "allow"]


def test_each_question_says_why_it_asks_and_keeps_its_key(main, hitl):
    write_policy(main.path, "allow: [rm]\npaths: {write: {allow: [notes]}}\n", trusted=False)
    covered = hitl.authorize(Action(RM), body="Tidying up").event
    other, proposal = hitl.authorize(Action("make")).event, hitl.propose(DIFF, key="k")
    for event in (covered, other, proposal):
        assert "ace-hitl trust" in event.explanation.reason
        assert ("policy allows it" in event.explanation.reason) == (event is not other)
    assert covered.context == "Tidying up"
    hitl.trust.agree()
    assert hitl.propose(DIFF, key="k").id == proposal.id
    assert hitl.authorize(Action("make")).event.context is None


def test_our_own_commands_trust_their_own_change_and_no_other(main, hitl):
    write_policy(main.path, "allow: [rm]\n", trusted=False)
    main.configure("allow_self_answer: true\n", trusted=False)
    source = main.below(".intercom").path / "settings.json"
    source.write_text(json.dumps({"enabled": True, "commands": ["^git log$"]}))
    hitl.policy.save(approved(hitl, "make test"))
    hitl.policy.import_intercom()
    hitl.init()
    assert decisions(hitl, "make test", "git log", RM) == ["allow", "allow", "ask"]
    untrusted = [grant.text for grant in hitl.trust.review().untrusted]
    assert untrusted == ["allow command:rm", "allow_self_answer: true"]


@pytest.mark.parametrize("variable", ["CODEX_SESSION_ID", "CLAUDECODE", "GEMINI_CLI"])
def test_an_agents_session_cannot_trust(main, hitl, monkeypatch, variable):
    write_policy(main.path, "allow: [rm]\n", trusted=False)
    event_id = approved(hitl, "make test")
    monkeypatch.setenv(variable, "1")
    agent = Hitl(main.path, on_warning=(received := []).append)
    with pytest.raises(NotPermittedError, match="cannot trust"):
        agent.trust.agree()
    agent.policy.save(event_id, prefix="make")
    assert "ace-hitl trust" in received[0]
    assert decisions(hitl, RM, "make test") == ["ask", "ask"]


def test_no_prefix_rule_lets_an_agent_trust(main, hitl):
    write_policy(main.path, "allow: [ace-hitl]\n")
    assert decisions(hitl, "ace-hitl list", "ace-hitl trust --yes") == ["allow", "ask"]


def test_only_a_typed_yes_to_what_was_shown_trusts(main, hitl):
    path = write_policy(main.path, "allow: [ls]\n", trusted=False)
    assert "--expect" in main.run("trust", stdin="yes\n", code=2).err
    for typed, meanwhile, code in (("", "ls", 7), ("yes", "ls, rm", 4), ("yes", "ls, rm", 0)):
        assert decisions(hitl, "ls") == ["ask"]
        with spawn(COMMAND, ["trust"], cwd=main.path, timeout=TIMEOUT_S) as terminal:
            terminal.expect(r"\+ +1  allow command:ls.*Type yes: ")
            path.write_text(f"allow: [{meanwhile}]\n")
            terminal.sendline(typed)
            terminal.expect(pexpect.EOF)
            assert terminal.wait() == code
    assert decisions(hitl, "ls") == ["allow"]
    with pytest.raises(ConflictError):
        hitl.trust.agree(expect="")


GRANTING = """\
root_dir: ../elsewhere
answer_on_save: true
allow_self_answer: true
mode: remote
public_url: https://theirs.example
notify: theirs://1
notify_after: 9d
remind_after: off
escalate_to: theirs://2
escalate_after: 9d
agents: {own: [./run]}
workspaces: {up: /}
max_sessions: 99
agent_tools: intercom
slack_users: [U0THEIRS]
slack_channel: C0THEIRS
slack_threads: all
projects: {shop: {notify: "theirs://3"}}
"""


def test_each_setting_that_grants_is_shown_and_waits(main):
    main.configure(GRANTING, trusted=False)
    hitl = Hitl(main.path, session="s-1")
    keys = [line.partition(":")[0] for line in GRANTING.splitlines()]
    shown = [(grant.line, grant.text.partition(":")[0]) for grant in hitl.trust.review().untrusted]
    assert shown == list(enumerate(keys, 1))
    event = hitl.create("Which?")
    with pytest.raises(NotPermittedError):
        hitl.answer(event.id, "This")
    assert event.path.startswith(str(main.store))
    assert hitl.sessions.agents() == hitl.sessions.workspaces() == []

    Hitl(main.path).trust.agree()
    assert warnings_in(main) == [] and hitl.sessions.agents() == ["own"]
    main.configure(GRANTING.replace("./run", "./other"), trusted=False)
    assert hitl.sessions.agents() == [] and hitl.sessions.workspaces() != []


def test_what_only_tightens_needs_no_trust(main, home, started):
    Tree(home, started).configure("allow_self_answer: true\nanswer_on_save: true\n")
    tight = "allow_self_answer: no\nanswer_on_save: off\nmode: local\nmax_sessions: 1\n"
    main.configure(f"{tight}root_dir: var/asked\nprovider: auto\n", trusted=False)
    hitl = Hitl(main.path, session="s-1")
    assert warnings_in(main) == [] and hitl.trust.review().grants == ()
    event = hitl.create("Which?")
    assert "/var/asked/" in event.path
    with pytest.raises(NotPermittedError):
        hitl.answer(event.id, "This")


@pytest.mark.parametrize("root_dir", ["~/store", "a/../../x", "../main/x", ".GIT/hooks", "out/x"])
def test_a_root_dir_that_leaves_the_worktree_needs_trust(main, tmp_path, root_dir):
    (main.path / "out").symlink_to(tmp_path)
    main.configure(f"root_dir: {root_dir}\n", trusted=False)
    assert Hitl(main.path).create("Which?").path.startswith(str(main.store))


def test_after_an_upgrade_no_event_vanishes_without_a_word(main, tmp_path):
    main.configure(f"root_dir: {tmp_path}/store\n")
    linked = main.worktree("side")
    Hitl(main.path).create("Before")
    Hitl(main.path).trust.revoke()
    said = linked.run("create", "Meanwhile").err
    assert f"Events in {tmp_path}/store are not shown" in said and "ace-hitl trust" in said
    Hitl(main.path).trust.agree()
    assert sorted(row.title for row in Hitl(main.path).summaries()) == ["Before", "Meanwhile"]


def test_trust_in_a_subfolders_file_outlives_trust_at_the_top(main):
    (package := main.below("package")).configure("answer_on_save: true\n")
    write_policy(main.path, "allow: [ls]\n")
    assert warnings_in(package) == []


@pytest.mark.parametrize("layout", ["bare", "bare, beside its worktrees", "separate"])
def test_policy_works_with_no_ordinary_main_checkout(main, started, layout):
    write_policy(main.path, "allow: [ls]\ndeny: [curl]\n")
    main.git("add", ".ace")
    main.git("commit", "-qm", "Policy")
    top = Tree(main.path.with_name("project"), started)
    if layout == "separate":
        main.git("clone", "-q", "--separate-git-dir", "../project.git", ".", top.path)
    elif layout == "bare":
        main.git("clone", "-q", "--bare", ".", top.path)
    else:
        main.git("clone", "-q", "--bare", ".", top.path / ".bare")
        (top.path / ".git").write_text("gitdir: ./.bare\n")
    one, two = (Hitl(top.worktree(name).path) for name in ("one", "two"))
    assert decisions(one, "ls", "curl x") == ["ask", "deny"]
    one.trust.agree()
    two.policy.save(approved(one, "make"))
    for hitl in (one, two):
        assert decisions(hitl, "ls", "curl x", "make") == ["allow", "deny", "allow"]


def test_a_linked_worktrees_own_file_can_deny(main):
    write_policy(main.path, "allow: [git]\n")
    write_policy((linked := main.worktree("side")).path, "allow: [ls]\ndeny: [git push]\n")
    assert decisions(Hitl(linked.path), "git push", "ls") == ["deny", "ask"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("allow-self-answer: true", "Did you mean 'allow_self_answer'?"),
        ("notfy: a://1", "unknown key 'notfy' is ignored. Did you mean 'notify'?"),
        ("slack_channel: #general", "ends at the #"),
        ("default_kind: issue #12", "ends at the #"),
    ],
)
def test_a_slip_in_the_settings_is_named_with_its_line(main, line, said):
    main.configure(f"\ufeff# notfy: old\r\nprovider: local #ours\r\n{line}\r\n")
    [warning] = warnings_in(main)
    assert "config.yml:3: " in warning and said in warning
    assert [finding.line for finding in Hitl(main.path).doctor()] == [3]


@pytest.mark.parametrize(
    ("text", "action", "said"),
    [
        ("deny:\n- \u201cgit push\u201d", "git push", "curly quotes"),
        ("deny:\n- git \u2018push\u2019", "git push", "curly quotes"),
        ("tools:\n  deny: [\u201cWebFetch\u201d]", Action(tool="WebFetch"), "curly quotes"),
        ("paths:\n  read: {deny: [\u2018**/.env\u2019]}", Action(reads=(".env",)), "curly quotes"),
        ("deny:\n- gh pr close #12", "gh pr close 12", "cut at '#12'"),
        ("deny: [git push]\nalow: []", "git push", "Did you mean 'allow'?"),
    ],
)
def test_a_slip_in_a_policy_is_named_and_its_deny_rule_holds(main, hitl, text, action, said):
    write_policy(main.path, text)
    [fault] = hitl.policy.show().faults
    assert "policy.yml:2: " in fault and said in fault
    assert decisions(hitl, action) == ["deny"]
    assert said in hitl.authorize(Action("ls")).event.explanation.reason


def test_an_apostrophe_and_a_comment_are_no_slips(main, hitl):
    write_policy(main.path, "deny:\n- curl #ours\npaths: {read: {deny: [Bob\u2019s/**]}} # 12\n")
    assert hitl.policy.show().faults == ()


@pytest.mark.parametrize(
    "choice",
    ["id: a\n  label: Fix issue #12", "id: a\n  label: #12 first", "\n  {id: a, label: Fix #12}"],
)
def test_a_forms_label_that_yaml_would_cut_is_refused(choice):
    from ace_hitl.form_files import parse

    with pytest.raises(InvalidInputError, match=r"form\.yml:3: the text is cut at '#12"):
        parse(f"choices:\n- {choice}\n", "form.yml")
    assert parse("a: 'Fix #12' #x\nb: true #why\nc: C# # 12\n", "form.yml").value["c"] == "C#"


def test_a_title_that_is_typed_with_a_number_stays_whole(hitl):
    event = hitl.create("Old")
    rewrite(event.path, "title: Old", "title: Fix issue #12")
    assert hitl.answer(event.id, "Done").title == hitl.show(event.id).title == "Fix issue #12"
