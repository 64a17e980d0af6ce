"""One wrapper holds each verb to its role and to a server's flood limit, whichever face calls."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ace_hitl
from ace_hitl import NotPermittedError
from ace_hitl.model.floods import WRITES, FloodError, Limiters, Quota
from ace_hitl.server.http.verbs import all_verbs
from ace_hitl.workspace.workspace import Caller, Workspace

# Spelled out, so that a new verb is limited unless someone has decided otherwise.
READS = """
    apply.approved apply_state attachment change_mark checkpoint.state clipboard content counts diff
    duty edit errand.fetch hosted.by introduce latest log log.page may_answer overseer.pending
    pending policy.asking_days policy.decisions policy.suggest
    policy.offer policy.rules project.list sessions.checkpoints sessions.has_recovered
    sessions.list sessions.messages sessions.mode sessions.reports sessions.show
    sessions.show_report sessions.tasks sessions.whole_id show summaries threads.fetch threads.list
    threads.show token.list transfer.extent transfer.read waiting_times
"""
RECEIVES = """
    hosted.await_any hosted.left_open hosted.listen hosted.pass_on hosted.stand_by receipts
    sessions.await_mail sessions.news sessions.recover sessions.take_mail threads.wait_reply
    threads.watch wait
"""
SETTLES = """
    acknowledge answer apply.abandon apply.finish archive cancel errand.claim errand.finish
    errand.reopen errand.return hosted.end overseer.ack prune sessions.clear sessions.mark_read
    sessions.mark_seen sessions.tend sessions.withdraw threads.cancel threads.done threads.fail
    token.revoke withdraw
"""


def test_a_new_server_knows_each_verb():
    sources = "".join(path.read_text() for path in Path(ace_hitl.__file__).parent.rglob("*.py"))
    code = "from ace_hitl.server.http.verbs import all_verbs; print(*all_verbs())"
    known = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(known) == sorted(re.findall(r'@verb\(\s*"(.+?)"', sources))


def refusals(main, **caller):
    """Of each verb. One that is let through fails on its arguments, before it does anything."""
    workspace = Workspace(str(main.path), Caller("ann", "http", **caller), pytest.fail)
    found = {}
    for name, verb in all_verbs().items():
        with pytest.raises((TypeError, NotPermittedError, FloodError)) as refusal:
            verb.guarded(workspace, no_such_argument=1)
        found[name] = refusal.type
    return found


def test_each_verb_that_can_fill_the_store_is_limited_and_no_other(main):
    limiters = Limiters()
    for _ in range(WRITES.most):
        Quota(limiters, "ann", None, is_client=False).count_write()
    found = refusals(main, quota=Quota(limiters, "ann", None, is_client=False))
    unlimited = {name for name, kind in found.items() if kind is not FloodError}
    assert unlimited == {*READS.split(), *RECEIVES.split(), *SETTLES.split()}


@pytest.mark.parametrize(
    ("role", "above"), [("agent", {"operator", "admin"}), ("operator", {"admin"}), ("admin", ())]
)
def test_each_verb_refuses_a_lower_role_and_no_other(main, role, above):
    refused = {name for name, kind in refusals(main, role=role).items() if kind is not TypeError}
    assert refused == {name for name, verb in all_verbs().items() if verb.role in above}


def test_only_a_features_client_side_asks_whether_the_store_is_remote():
    """All else calls a verb, which runs wherever the store is."""
    root, asking = Path(ace_hitl.__file__).parent, set()
    for path in root.rglob("*.py"):
        name, text = str(path.relative_to(root)), path.read_text()
        if name.startswith(("workspace/", "api/policy.py", "install/")) or ".server" not in text:
            continue  # `install/` knows an agent's MCP server by that name.
        nodes = [*ast.walk(ast.parse(text))]
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        if any(getattr(node, "attr", "") == "server" and node not in called for node in nodes):
            asking.add(name)
    assert asking == {
        "effects/runner.py",
        "events/adding.py",
        "events/waiting.py",
        "policy/deciding.py",
        "proposals/proposing.py",
    }
