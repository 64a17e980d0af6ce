"""One repository, channel and bridge for a whole file of agent-intercom's scenarios.

A bridge and an MCP server each take a second to start. So the scenarios follow one another in one
channel, as the originals do, and each looks only at what was posted since it began.
"""

from contextlib import contextmanager

from ace_hitl import Hitl

from support.commands import Tree
from support.scratch import init_repository, isolated, scratch_folder
from support.slack.workspace import workspace

OLD, NEW = "one\ntwo\nthe rest\n", "one\n2\nthe rest\n"
EDIT = "--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n the rest\n"
TYPED = 'Use  "v2" & <b>, not  012345: $HOME \\n https://a.invalid/?x=1&y=2\n\n  - and this line'


def deletion(name, line):
    return f"--- a/{name}\n+++ /dev/null\n@@ -1 +0,0 @@\n-{line}\n"


class SharedSetup:
    """`main` is the workspace `shop`. In `strict`, any silence is a stall."""

    def __init__(self, top, slack):
        self.top, self.slack, self.operator = top, slack, slack.owner
        self._started, self.channels = [], {}
        self.main, self.strict = self.workspace("shop", slack.channel), self.workspace("strict")
        self.strict.configure("stall_after: 0.001\n")
        self.hitl = Hitl(self.main.path)

    def workspace(self, name, channel=None):
        tree = Tree(init_repository(self.top / name), self._started)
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
        with isolated(self.top):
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
def shared_setup():
    """It has its own scratch HOME, as a fixture of a module comes before the fixture `home`."""
    with scratch_folder() as top, isolated(top), workspace() as slack:
        yield SharedSetup(top, slack)
