"""Claude Code's permissions, as rules that allow no more."""

import json

import pytest

from ace_hitl import Hitl, HitlError
from ace_hitl.model.values import Action
from ace_hitl.policy.imports.claude_code import ClaudePermissions

from support.policy import decisions


def converted(**permissions):
    found = ClaudePermissions(permissions, "/src/app", True)
    return [f"{rule.decision} {rule.as_text}" for rule in found.rules], found.skipped


def save(tree, name, **permissions):
    path = tree.below(".claude").path / name
    path.write_text(json.dumps({"permissions": permissions, "hooks": {}}))
    return path


def test_each_form_becomes_its_rule():
    allowed = {
        "Bash(npm run test:*)": "npm run test",
        "Bash(git diff *)": "git diff",
        "Bash(git log*)": "git log",
        "Bash(make test)": "exact:make test",
        r"Bash(echo '\(a\)')": "exact:echo '(a)'",
        "Edit(/docs/**)": "write:docs/**",
        "Edit(./logs/)": "write:logs/**",
        "Read(*.md)": "read:*.md",
        "Read(//opt/sdk/**)": "read:/opt/sdk/**",
        "Read(~/notes/)": "read:~/notes/**",
        "WebSearch": "tool:WebSearch",
        "mcp__docs": "tool:mcp__docs__*",
        "mcp__docs__find": "tool:mcp__docs__find",
    }
    denied = {
        "Bash(git push:*)": "git push",
        "Bash(rm -rf /)": "rm -rf /",
        "Edit(./.env)": "write:.env",
        "Edit(*.key)": "write:**/*.key",
        "Edit(//etc/shadow)": "write:/etc/shadow",
        "Write(~/.zshrc)": "write:~/.zshrc",
        "WebFetch": "tool:WebFetch",
    }
    for name, forms in (("allow", allowed), ("deny", denied)):
        assert converted(**{name: [*forms]}) == ([f"{name} {t}" for t in forms.values()], [])
    assert converted(deny=["Read(./.env)"])[0] == ["deny read:.env", "deny write:.env"]
    folders = converted(additionalDirectories=["../docs/", "~/lib"])[0]
    assert folders == ["allow read:/src/docs", "allow read:~/lib"]


def test_what_has_no_rule_as_narrow_is_left_behind():
    entries = [
        *("Bash", "Bash(*)", "Bash(git * main)", "Bash(./scripts/*)", "Bash(python3:*)"),
        *("WebFetch(domain:example.com)", "Write(src/**)", "Edit(a[bc])", "Edit(../x)", "*"),
        *("Bash(ls", "Bash(rm -r $WORKTREE/a)", "Bash(mysql --password=hunter2hunter2)"),
    ]
    rules, skipped = converted(allow=[*entries, 1], defaultMode="acceptEdits")
    assert (rules, len(skipped)) == ([], len(entries) + 2)
    assert "hunter2" not in str(skipped)


@pytest.mark.parametrize(
    ("name", "limit", "held", "kept"),
    [
        ("ask", "Bash(git push:*)", ["Bash(git:*)", "Bash(git push -n)"], ["Bash(git pushy:*)"]),
        ("ask", "Bash(make deploy)", ["Bash(make *)", "Bash(ls; make deploy)"], ["Bash(make)"]),
        ("ask", "Bash", ["Bash(ls:*)", "Bash(ls)"], ["Read"]),
        ("deny", "Bash(git * --force)", ["Bash(git push:*)"], ["Bash(git push)", "Bash(ls:*)"]),
        ("deny", "Bash(* --force)", ["Bash(ls:*)"], ["Bash(ls)"]),
        ("deny", "Bash(make deploy*)", ["Bash(make:*)"], ["Bash(make test:*)"]),
        ("ask", "Edit(/src/auth/**)", ["Edit(/src/**)", "Write"], ["Edit(docs/**)", "Read"]),
        ("deny", "Read(key[0-9])", ["Read(src/**)", "Grep", "Edit(a)"], ["WebSearch"]),
        ("deny", "Edit", ["Edit(src/**)", "Write"], ["Read"]),
        ("deny", "WebFetch(domain:example.com)", ["WebFetch"], ["WebSearch"]),
        ("ask", "mcp__db__drop", ["mcp__db", "mcp__db__*"], ["mcp__db__list", "mcp__dbx"]),
        ("deny", "Bash(rm -rf", ["Bash(ls:*)", "Read", "Edit(a)"], []),
        ("ask", ["Bash(rm:*)"], ["Bash(rm a)"], []),
    ],
)
def test_an_entry_that_is_lost_holds_back_what_it_narrowed(name, limit, held, kept):
    rules, skipped = converted(allow=[*held, *kept], **{name: [limit]})
    assert [each.setting for each in skipped if "would also allow" in each.reason] == held
    assert sum(rule.startswith("allow") for rule in rules) == len(kept)


def test_a_tracked_files_allow_rules_wait_for_trust(main, hitl):
    shared = save(main, "settings.json", allow=["Bash(make test:*)"], ask=["Bash(npm publish:*)"])
    main.git("add", ".claude")
    own = ["Bash(npm:*)", "Bash(cargo test:*)", f"Edit(/{main.path}/logs/**)", "mcp__ace-hitl"]
    save(main, "settings.local.json", allow=own, deny=["Bash(sudo:*)"])
    with pytest.raises(HitlError, match="came with the repository"):
        hitl.policy.import_settings(user=True)
    shown = main.run("policy", "import").out
    assert "path:write:logs/**" in shown and "once you agree: ace-hitl trust" in shown
    assert "mcp__" not in shown
    lines = "make test", "npm publish", "cargo test", "sudo ls", Action(writes=("logs/a",))
    assert decisions(hitl, *lines) == ["ask", "ask", "allow", "deny", "allow"]
    hitl.policy.import_settings(shared)
    assert decisions(hitl, "make test") == ["ask"]
    hitl.trust.agree()
    assert decisions(hitl, "make test") == ["allow"]


def test_an_agents_import_is_not_trusted_and_a_file_of_neither_kind_is_named(main, hitl):
    with pytest.raises(HitlError, match=r"settings\.local\.json not found"):
        hitl.policy.import_settings()
    save(main, "settings.local.json", allow=["Bash(make test:*)"])
    assert Hitl(main.path, session="one").policy.import_settings().added
    assert decisions(hitl, "make test") == ["ask"]
    (main.path / "other.json").write_text('{"name": "x"}')
    assert "neither" in hitl.policy.import_settings("other.json").skipped[0].reason


def test_the_other_file_narrows_one_only_where_its_deny_rule_is_not_taken(main, hitl):
    save(main, "settings.json", deny=["Bash(make deploy:*)"])
    own = save(main, "settings.local.json", allow=["Bash(make:*)", f"Edit(/{main.path}/**)"])
    alone = hitl.policy.import_settings(own, user=True)
    assert not alone.added
    assert "deny: Bash(make deploy:*)" in alone.skipped[0].reason
    assert "would hold in every other too" in alone.skipped[1].reason
    both = hitl.policy.import_settings()
    assert [rule.as_text for rule in both.added] == ["make deploy", "make", "write:**"]
