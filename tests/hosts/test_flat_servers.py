"""A repository that is also a plugin, whose `.mcp.json` has its servers at the top level."""

import json
import re

import pytest


@pytest.mark.parametrize(("name", "place"), [("claude", "main")])
def test_its_own_server_still_loads_beside_ours(host, main):
    theirs = {"command": "ace-hitl", "args": ["mcp", "--longest-call", "40s"]}
    (main.path / ".mcp.json").write_text(json.dumps({"theirs": theirs}))
    (main.below(".claude-plugin").path / "plugin.json").write_text('{"name": "shop"}')
    host.plug_in()

    run = host.headless("--plugin-dir", main.path)

    offered = host.model.next_request().text
    assert "mcp__ace-hitl__ask" in offered and re.search(r"mcp__\w*theirs__ask", offered)
    host.model.play("Done")
    run.finish()
