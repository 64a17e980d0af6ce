"""`init --agent` and `hook install`, on the settings that people really have."""

import json
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ace_hitl import Hitl, InvalidInputError

from support.commands import COMMAND, rewrite

HOOKS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
THEIRS = {"type": "command", "command": "say done && ace-hitl hook claude"}


def save(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def files(folder):
    found = (path for path in folder.rglob("*") if ".git" not in path.relative_to(folder).parts)
    return {path: path.is_file() and path.read_bytes() for path in found}


def lines(path):
    """Each hook as (event, command, limit)."""
    return [
        (event, handler["command"], handler.get("timeout"))
        for event, groups in json.loads(path.read_bytes())["hooks"].items()
        for group in groups
        for handler in group["hooks"]
    ]


def test_one_command_plugs_each_agent_in_and_one_takes_it_out(main):
    agents = ("--agent", "claude", "--agent", "codex,gemini")
    said = main.below("src").run("init", *agents).out
    (main.path / "src").rmdir()

    assert f"Created: {main.path}/.mcp.json" in said
    assert f"git -C {main.path} add .ace/hitl/config.yml .agents/" in said
    assert "Hooks need review" in said and "ace-hitl is not on PATH" in said
    claude, gemini = (json.loads((main.path / HOOKS[h]).read_text()) for h in ("claude", "gemini"))
    servers = [
        json.loads((main.path / ".mcp.json").read_text())["mcpServers"]["ace-hitl"],
        tomllib.loads((main.path / ".codex/config.toml").read_text())["mcp_servers"]["ace-hitl"],
        gemini["mcpServers"]["ace-hitl"],
    ]
    assert [(server["command"], server["args"]) for server in servers] == [
        ("ace-hitl", ["mcp"])
    ] * 3
    assert "ACE_SESSION_ID" in servers[1]["env_vars"] and servers[2]["trust"] is True
    assert claude["permissions"] == {"allow": ["mcp__ace-hitl"]}
    assert claude["enabledMcpjsonServers"] == ["ace-hitl"]
    assert ("Stop", "ace-hitl hook claude --wake", 86400) in lines(main.path / HOOKS["claude"])
    assert ("Stop", "ace-hitl hook codex", 5) in lines(main.path / HOOKS["codex"])
    assert ("SessionEnd", "ace-hitl hook codex", 3) in lines(main.path / HOOKS["codex"])
    assert ("AfterAgent", "ace-hitl hook gemini || true", 5000) in lines(
        main.path / HOOKS["gemini"]
    )

    inodes = {path: path.stat().st_ino for path in files(main.path)}
    assert {step["action"] for step in main.json("init", *agents)["steps"]} == {"unchanged"}
    assert inodes == {path: path.stat().st_ino for path in files(main.path)}

    assert "Removed: " in main.run("init", *agents, "--undo").out
    assert files(main.path) == {}


def test_a_server_that_cannot_start_is_mentioned(hitl, bin_dir, monkeypatch):
    (bin_dir / "ace-hitl").symlink_to(COMMAND)
    assert len(hitl.plug_in("claude").notes) == 1

    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "pipx inject ace-hitl mcp" in hitl.plug_in("claude").notes[0]


def test_status_tells_the_three_states_apart(main, hitl):
    assert main.json("hook", "status", "codex", code=3)["status"] == "not-installed"
    main.run("hook", "install", "codex")
    assert main.run("hook", "status", "codex").out.startswith("installed: ")
    rewrite(main.path / HOOKS["codex"], '"timeout": 5', '"timeout": 6')
    assert main.json("hook", "status", "codex", code=1)["status"] == "outdated"
    main.run("hook", "uninstall", "codex")
    assert files(main.path) == {}


def test_old_entries_are_healed_among_other_peoples(main, hitl):
    old = [
        {"type": "command", "command": "'/old place/ace-hitl' hook claude --gone", "timeout": 9},
        {"type": "command", "command": "python3 -m ace_hitl hook claude"},
        {"type": "command", "command": "ace-hitl", "args": ["hook", "claude"]},
    ]
    hooks = {"Stop": [{"hooks": [old[0], THEIRS, old[1]]}], "PreCompact": [{"hooks": old[2:]}]}
    path = save(main.path, HOOKS["claude"], json.dumps({"hooks": hooks, "model": "x"}))
    server = {"command": "/old/ace-hitl", "args": ["mcp", "--tools", "operator"], "env": {"A": "1"}}
    servers = save(main.path, ".mcp.json", json.dumps({"mcpServers": {"ace-hitl": server}}))
    assert hitl.hook_status("claude").status == "outdated"

    hitl.plug_in("claude")

    assert hitl.hook_status("claude").status == "installed"
    assert [line[1] for line in lines(path) if line[0] in ("Stop", "PreCompact")] == [
        "ace-hitl hook claude",
        THEIRS["command"],
        "ace-hitl hook claude --wake",
    ]
    healed = server | {"command": "ace-hitl", "args": ["mcp"]}
    assert json.loads(servers.read_text())["mcpServers"]["ace-hitl"] == healed
    hitl.unplug("claude")
    assert path.read_text() == json.dumps({"hooks": {"Stop": [{"hooks": [THEIRS]}]}, "model": "x"})


def test_approvals_stay_as_they_are_until_taken_off(main, hitl):
    path = main.path / HOOKS["gemini"]
    hitl.plug_in("gemini", approvals=True)
    assert ("BeforeTool", "ace-hitl hook gemini --approvals", 600_000) in lines(path)
    matcher = json.loads(path.read_text())["hooks"]["BeforeTool"][0]["matcher"]
    tools = ("run_shell_command", "mcp_other_x", "mcp_ace-hitl_ask", "read_file")
    assert [bool(re.search(matcher, tool)) for tool in tools] == [True, True, False, False]

    main.run("hook", "install", "gemini", "--approvals", "--timeout", "30m")
    hitl.plug_in("gemini")
    asking = [line[1:] for line in lines(path) if line[0] == "BeforeTool"]
    assert asking == [("ace-hitl hook gemini --approvals --timeout 30m", 1_860_000)]

    main.run("init", "--agent", "gemini", "--without-approvals")
    assert hitl.hook_status("gemini")[1::2] == ("installed", False)
    assert "BeforeTool" not in path.read_text()


VALUES = st.recursive(
    st.sampled_from([1.50, None, "é // no comment", 'a"}', "\\"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab/"), inner, max_size=2),
    max_leaves=4,
)
SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "other": VALUES,
        "hooks": st.sampled_from([{}, {"Stop": []}, {"Stop": [{"hooks": [THEIRS]}], "x": 1}]),
        "permissions": st.sampled_from([{}, {"allow": [], "deny": []}, {"allow": ["Read"]}]),
    },
)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    SETTINGS,
    st.sampled_from([None, 2, 4, "\t"]),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\n"]),
)
def test_undoing_gives_back_any_settings_byte_for_byte(main, value, indent, bom, newline, end):
    text = bom + (json.dumps(value, indent=indent, ensure_ascii=False) + end).replace("\n", newline)
    path = save(main.path, HOOKS["claude"], text)
    hitl = Hitl(main.path)

    hitl.plug_in("claude", approvals=True)
    written = path.read_bytes().decode()
    after = json.loads(written.removeprefix(bom))
    assert list(after)[: len(value)] == list(value) and after.get("other") == value.get("other")
    assert written.startswith(bom + "{") and hitl.hook_status("claude").status == "installed"
    if value and indent:
        canonical = json.dumps(after, indent=indent, ensure_ascii=False) + end
        assert written == bom + canonical.replace("\n", newline)

    hitl.unplug("claude")
    assert path.read_bytes().decode() == text


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("gemini", HOOKS["gemini"], '// Top\n{\n  "a": 1, /* one */\n  "b": "x" // last\n}\n'),
        ("gemini", HOOKS["gemini"], '{\n  "hooks": {\n    // None yet\n  }\n}'),
        ("gemini", HOOKS["gemini"], '{"a": 1 // one\n}'),
        ("codex", ".codex/config.toml", '\ufeffmodel = "x"  # Mine\r\n[mcp_servers.a]\r\nb = 1'),
        ("codex", ".codex/config.toml", 'a = """\n[mcp_servers.ace-hitl]\n"""\n\n[mcp_servers]\n'),
        ("codex", ".codex/config.toml", ""),
        ("claude", ".ace/hitl/config.yml", "# Mine\r\ndefault_kind: decision\r\n"),
    ],
)
def test_comments_and_habits_survive(main, hitl, host, name, text):
    path = save(main.path, name, text)
    before = files(main.path)

    hitl.plug_in(host)
    assert b"ace-hitl" in path.read_bytes() != text.encode()
    assert {step.action for step in hitl.plug_in(host).steps} == {"unchanged"}

    hitl.unplug(host)
    assert files(main.path) == before


def test_a_server_table_is_mended_and_keeps_the_users_keys(main, hitl):
    table = (
        '[mcp_servers."ace-hitl"]\ncommand = "/old"\nargs = [\n  "serve",\n]\nenv_vars = ["A"]\n'
    )
    path = save(main.path, ".codex/config.toml", f"{table}tool_timeout_sec = 9\n\n# Next\n[z]\n")

    hitl.plug_in("codex")

    server = tomllib.loads(path.read_text())["mcp_servers"]["ace-hitl"]
    assert (server["command"], server["args"]) == ("ace-hitl", ["mcp"])
    assert (server["env_vars"][:2], server["tool_timeout_sec"]) == (["A", "ACE_HITL_PROVIDER"], 9)
    rewrite(path, '["mcp"]', '["mcp", "--longest-call", "9m"]')
    assert {step.action for step in hitl.plug_in("codex").steps} == {"unchanged"}
    assert "keys of yours: tool_timeout_sec, env_vars" in hitl.unplug("codex").notes[0]
    rewrite(path, "tool_timeout_sec = 9\n", "")
    rewrite(path, '"A", ', "")
    hitl.unplug("codex")
    assert path.read_text() == "\n# Next\n[z]\n"


def test_a_link_and_a_mode_survive(main, hitl, tmp_path):
    real = save(tmp_path, "dotfiles/settings.json", "{}\n")
    real.chmod(0o600)
    link = main.below(".claude").path / "settings.json"
    link.symlink_to(real)

    hitl.plug_in("claude", hooks_only=True)
    assert link.is_symlink() and lines(real) and real.stat().st_mode & 0o777 == 0o600
    hitl.unplug("claude", hooks_only=True)
    assert link.is_symlink() and real.read_text() == "{}\n"


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        (HOOKS["claude"], '{\n  "a": 1\n  "b": 2\n}', ":3: is not valid JSON"),
        (HOOKS["claude"], '{\n  // Mine\n  "a": 1\n}', ":2: has a comment"),
        (HOOKS["claude"], '{"a": [{\n"b": 1,\n"b": 2}]}', ":3: has the key b twice"),
        (HOOKS["claude"], '{\n"permissions": {"allow": "all"}}', ":2: permissions.allow must be"),
        (HOOKS["codex"], '{"hooks": {\n"Stop": [\n"x"]}}', ":3: hooks.Stop.0 must be"),
        (HOOKS["gemini"], '{\n"a": 1,\n}', ":2: is not valid JSON"),
        (HOOKS["gemini"], "\n[]", ":2: must be one JSON object"),
        (".mcp.json", b'{\n"caf\xe9": 1}', ":2: is not UTF-8"),
        (".codex/config.toml", "a = 1\na = 2\n", ":2: is not valid TOML"),
        (".codex/config.toml", "a = 1\nmcp_servers = 3\n", ":2: mcp_servers must be"),
        (".codex/config.toml", "\nmcp_servers = {a = {}}\n", ":2: each server needs a table"),
    ],
)
def test_bad_settings_are_refused_by_line_and_nothing_is_done(main, hitl, name, text, complaint):
    path = save(main.path, name, text)
    before = files(main.path)

    with pytest.raises(InvalidInputError, match=re.escape(f"{path}{complaint}")):
        hitl.plug_in(HOOKS)

    assert files(main.path) == before


def test_undoing_spares_what_is_edited_shared_or_was_there_before(main, hitl):
    hitl.plug_in(["codex", "gemini"])
    skill = main.path / ".agents/skills/as-hitl/SKILL.md"
    hitl.unplug("codex")
    assert skill.exists() and "provider" in (main.path / ".ace/hitl/config.yml").read_text()

    skill.write_text("Mine")
    assert (str(skill), "kept") in hitl.unplug("gemini").steps
    assert [path for path, text in files(main.path).items() if text] == [skill]

    shutil.rmtree(main.path / ".agents")
    hitl.init(skills=True)
    before = files(main.path)
    hitl.plug_in(HOOKS)
    hitl.unplug(HOOKS)
    assert files(main.path) == before


def test_user_settings_go_where_each_host_looks(main, hitl, home, tmp_path, monkeypatch):
    def written():
        return {Path(step.path) for step in hitl.plug_in(HOOKS, user=True).steps}

    before = files(home)
    usual = (*HOOKS.values(), ".claude.json", ".codex/config.toml")
    assert written() > {home / name for name in usual}
    hitl.unplug(HOOKS, user=True)
    assert (files(home), files(main.path)) == (before, {})

    moved = tmp_path / "moved"
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(variable, str(moved))
    names = (
        "settings.json",
        ".claude.json",
        "skills/as-hitl/SKILL.md",
        "hooks.json",
        "config.toml",
    )
    assert written() > {moved / name for name in names}
    hitl.unplug(HOOKS, user=True)
    assert list(moved.iterdir()) == []


def test_doctor_names_a_broken_policy_and_settings_that_turn_us_off(main):
    off = save(main.path, HOOKS["claude"], '{"disableAllHooks": true}')
    main.run("init", "--agent", "claude")
    policy = save(main.path, ".ace/hitl/policy.yml", "allow: git\n")
    switch, fault = Hitl(main.path).doctor()
    assert switch.path == str(off) and "disableAllHooks" in switch.message
    assert (fault.kind, fault.path, fault.line) == ("broken", str(policy), 1)


def test_a_replaced_command_is_named_and_undo_keeps_the_users_keys(main):
    server = {"command": "uvx", "args": ["ace-hitl", "mcp"], "env": {"A": "1"}}
    path = save(main.path, ".mcp.json", json.dumps({"mcpServers": {"ace-hitl": server}}))
    allowing = '{"permissions": {"allow": ["mcp__ace-hitl"]}}'
    permissions = save(main.path, HOOKS["claude"], allowing)
    assert "It was: uvx ace-hitl mcp" in str(main.json("init", "--agent", "claude")["notes"])
    assert "keys of yours: env" in str(main.json("init", "--agent", "claude", "--undo")["notes"])
    assert json.loads(path.read_text())["mcpServers"]["ace-hitl"]["env"] == {"A": "1"}
    assert permissions.read_text() == allowing
