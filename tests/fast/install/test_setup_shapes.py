"""`init --agent` beside what a repository already has, and `doctor` on the provider it sets."""

import json

import pytest

from support.commands import rewrite

FLAT = """{
  "$schema": "servers.json",
  "docs": {
    "command": "docs-server",
    "args": ["--port", "0"]
  },
  "tracker": {"type": "http", "url": "https://tracker.invalid/mcp"}
}
"""


@pytest.mark.parametrize(
    "text",
    [FLAT, FLAT.replace("\n", "\r\n"), json.dumps(json.loads(FLAT))],
    ids=["lines", "crlf", "one line"],
)
def test_a_flat_list_of_servers_gets_one_shape_and_then_its_own_back(main, hitl, text):
    (path := main.path / ".mcp.json").write_bytes(text.encode())

    assert "Moved docs, tracker under mcpServers" in " ".join(hitl.plug_in("claude").notes)

    now, before = json.loads(path.read_text()), json.loads(text)
    assert [*now] == ["$schema", "mcpServers"] and now["mcpServers"].pop("ace-hitl")
    assert {"$schema": now["$schema"]} | now["mcpServers"] == before
    hitl.unplug("claude")
    assert path.read_bytes() == text.encode()


def test_a_file_of_both_shapes_is_mended_and_a_later_server_keeps_it_nested(main, hitl):
    ours = {"mcpServers": {"ace-hitl": {"command": "ace-hitl", "args": ["mcp"]}}}
    (path := main.path / ".mcp.json").write_text(json.dumps(json.loads(FLAT) | ours))
    hitl.plug_in("claude")
    rewrite(path, '"docs":', '"later": {"command": "later"}, "docs":')

    hitl.unplug("claude")

    assert [*json.loads(path.read_text())["mcpServers"]] == ["later", "docs", "tracker"]


def test_undoing_leaves_what_a_linked_worktree_has_committed_to_a_merge(main, hitl):
    hitl.plug_in(["claude", "gemini"])
    main.git("add", "-A")
    main.git("commit", "-qm", "Plug agents in")
    removed, merged, own = map(main.worktree, ("removed", "merged", "own"))
    hitl.plug_in("claude", approvals=True)
    undo = ("init", "--agent", "claude,gemini", "--undo")

    assert f"committed in {merged.path}, {own.path}, {removed.path}" in removed.run(*undo).out

    main.git("worktree", "remove", "../removed")
    main.git("commit", "-qam", "Unplug them")
    assert main.json("doctor", "--fix") == []
    own.run(*undo)
    merged.git("merge", "-q", "main")
    for tree in (main, merged, own):
        assert {path.name for path in tree.path.iterdir()} <= {".git", ".ace"}


def test_doctor_names_an_unknown_provider(main):
    main.configure("max_nudges: 2\nprovider: tmxu\n")
    [finding] = main.json("doctor", code=1)
    assert (finding["kind"], finding["line"]) == ("broken", 2)
    assert "Unknown provider 'tmxu'. Available: auto, lab, tmux" in finding["message"]
