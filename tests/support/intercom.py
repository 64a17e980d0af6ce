"""One repository, channel and bridge for a whole file of agent-intercom's scenarios.

A bridge and an MCP server each take a second to start. So the scenarios follow one another in one
channel, as the originals do, and each looks only at what was posted since it began.
"""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from ace_hitl import Hitl

from support.commands import Tree
from support.slack.workspace import workspace

OLD, NEW = "one\ntwo\nthe rest\n", "one\n2\nthe rest\n"
EDIT = "--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n the rest\n"
TYPED = 'Use  "v2" & <b>, not  012345: $HOME \\n https://a.invalid/?x=1&y=2\n\n  - and this line'
_TOOLS = {name: shutil.which(name) for name in ("git", "sh")}


def deletion(name, line):
    return f"--- a/{name}\n+++ /dev/null\n@@ -1 +0,0 @@\n-{line}\n"


class Stage:
    """`main` is the workspace `shop`. In `strict`, any silence is a stall."""

    def __init__(self, top, slack):
        self.top, self.slack, self.operator = top, slack, slack.owner
        self._started, self.channels = [], {}
        self.main, self.strict = self.workspace("shop", slack.channel), self.workspace("strict")
        self.strict.configure("stall_after: 0.001\n")
        self.hitl = Hitl(self.main.path)

    def workspace(self, name, channel=None):
        (self.top / name).mkdir()
        tree = Tree(self.top / name, self._started)
        tree.git("init", "-q", "--template=", "-b", "main")
        tree.git("commit", "-q", "--allow-empty", "-m", "Start")
        self.channels[tree] = channel or self.slack.new_channel()
        return tree

    def start_bridge(self, **settings):
        named = {
            tree.path.name: {"path": str(tree.path), "channel": channel}
            for tree, channel in self.channels.items()
        }
        self.slack.start_bridge(self.main, slack_channel=None, workspaces=named, **settings)

    @contextmanager
    def scenario(self):
        """Afterwards, no question is open and the files are as they were."""
        (self.main.path / "a.txt").write_text(OLD)
        self.slack.scroll_past()
        with _at_home(self.top):
            yield
            for row in self.hitl.summaries():
                if row.open:
                    self.hitl.cancel(row.id)
            self.main.git("clean", "-qfd", "--", ".", ":!.ace-local")
        self.slack.check()

    def settled(self, card, *words):
        """Waits until the card has lost its buttons, and says who settled it and how."""
        said = [word.casefold() for word in (self.operator.name, *words)]
        return card.until(
            lambda now: not now.buttons and all(word in now.text.casefold() for word in said)
        )

    def prompt_in(self, root, words):
        """Waits for a prompt in the thread of `root`. It must be text that says how to answer."""
        prompt = self.slack.find(words, channel=root.channel)
        assert (prompt.thread_ts, prompt.buttons) == (root.ts, []), prompt
        assert f"@{self.slack.bot}" in prompt.text, prompt
        return prompt


@contextmanager
def _at_home(top):
    variables = {"HOME": top / "home", "PATH": top / "bin", "TMPDIR": top, "LANG": "C.UTF-8"}
    variables |= {"GIT_CONFIG_NOSYSTEM": 1, "ACE_HITL_TRACEBACK": 1}
    with pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
            patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, str(value))
        yield


@contextmanager
def staged():
    """It has its own scratch HOME, as a fixture of a module comes before the fixture `home`."""
    with tempfile.TemporaryDirectory(prefix="hitl-", dir="/tmp") as name:
        top = Path(name).resolve()
        for folder in ("home", "bin"):
            (top / folder).mkdir()
        for tool, path in _TOOLS.items():
            (top / "bin" / tool).symlink_to(path)
        (top / "home/.gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        with _at_home(top), workspace() as slack:
            yield Stage(top, slack)
