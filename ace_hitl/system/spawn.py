"""How this program starts a part of itself as another process, and the table of those parts.

No tool checks a module's path in a string, so a test imports each of these.
"""

import json
import os
import sys

ENTRY_POINTS = {
    "effect-runner": ("ace_hitl.effects.runner:main",),
    "session-runner": ("ace_hitl.agents.acp.entry:main",),
    # The wording is a face's, and is joined to the loop only in the new process.
    "alert-sender": ("ace_hitl.alerts.sender:main", "ace_hitl.people.notifications:send"),
    "watcher": (
        "ace_hitl.people.shared.parent_connection:main",
        "ace_hitl.people.shared.watcher:serve",
    ),
    "worker": (
        "ace_hitl.people.shared.parent_connection:main",
        "ace_hitl.people.inbox.worker:serve",
    ),
    "page-reader": ("ace_hitl.drills.page_reader:main",),
    "keeper": ("ace_hitl.system.process_tree.keeper:main",),
}
"""The first function is called, with the others as its first arguments."""

NOT_PRELOADED = ("__main__", "people", "agents", "drills")
"""Root loads all else before it takes on another user's rights. That includes `cli`, whose
callbacks print while a store is open."""

_PACKAGE_PARENT = os.path.abspath(f"{__file__}/../../..")


def command(entry: str, /, *words: str, **job: object) -> list[str]:
    """The entry point gets `words` as they are, or else `job` by way of JSON. Others can read both.

    It imports from where we did, and so never from the folder that it happens to be in.
    """
    if entry == "keeper":  # One starts for each step of a drill. It needs no other library.
        flags, path = ["-I", "-S"], f"[*sys.path, {_PACKAGE_PARENT!a}]"
    else:
        ours = dict.fromkeys((*map(os.path.abspath, sys.path), _PACKAGE_PARENT))
        flags, path = ["-I"], ascii([*ours])
    targets = [each.split(":") for each in ENTRY_POINTS[entry]]
    main, *others = (function for _, function in targets)
    arguments = "**json.loads(sys.argv[1])" if job else "*sys.argv[1:]"
    boot = (
        f"import sys{', json' * bool(job)}; sys.path[:] = {path}",
        *(f"from {module} import {function}" for module, function in targets),
        f"{main}({', '.join((*others, arguments))})",
    )
    return [sys.executable, *flags, "-c", "; ".join(boot), *([json.dumps(job)] if job else words)]


def module_of(entry: str) -> str:
    """Which its process has in its command line."""
    return ENTRY_POINTS[entry][0].partition(":")[0]
