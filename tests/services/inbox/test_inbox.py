"""The real command in a real terminal."""

import os
import shlex
import shutil
import signal
import sys
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

import pexpect
import pyte
import pytest

from ace_hitl import Clipboard, Effect

from support.commands import COMMAND, eventually, script
from support.terminal import spawn

SECRET = "hunter-012345"
NOBODY = 65534
SEND = "\x13"
ALTERNATE_SCREEN_OFF = b"\x1b[?1049l"
# The command, with the guard's delays taken out: tests/fast has those, on a made-up clock.
UNGUARDED = """\
from ace_hitl.people.inbox import guard
guard.KeyTiming.__new__.__defaults__ = (-1e9, -1e9, 0, 0, 0, 1e9, 2)
{}
from ace_hitl.cli import main
main()
"""


class Screen(pyte.Screen):
    def report_device_status(self, *_, **__):
        pass


class Terminal:
    def __init__(self, tree, argv, env):
        self.output, self._screen = b"", Screen(80, 24)
        self._stream = pyte.ByteStream(self._screen)
        env = os.environ | {"TERM": "xterm-256color"} | env
        self.child = spawn(
            shutil.which(argv[0]), argv[1:], cwd=tree.path, env=env, dimensions=(24, 80)
        )

    @property
    def text(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                data = self.child.read_nonblocking(65536, 0)
                self.output += data
                self._stream.feed(data)
        return "\n".join(self._screen.display)

    def sees(self, *texts):
        try:
            eventually(lambda: all(map(self.text.__contains__, texts)))
        except AssertionError:
            pytest.fail(f"{texts} never came:\n{self.text}")

    def send(self, keys):
        self.child.send(keys)

    def helpers(self):
        pid = self.child.pid
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    def ends(self):
        eventually(lambda: self.text and not self.child.isalive())
        assert self.text
        return self.child.exitstatus


@pytest.fixture
def terminal(main):
    opened = []

    def start(*options, tree=main, env=None, patch="", guarded=False):
        program = [COMMAND] if guarded else [sys.executable, "-c", UNGUARDED.format(patch)]
        opened.append(Terminal(tree, [*program, "inbox", *options], env or {}))
        return opened[-1]

    yield start
    for each in opened:
        each.child.close(force=True)


def has_ended(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


def test_an_agent_asks_and_wakes_on_two_keys(main, terminal):
    inbox = terminal(tree=main.worktree("here"))
    inbox.sees("Nobody needs you", "? help  q quit")
    effect = ("--effect-arg", "printf", "--effect-arg", "tagged %s", "--effect-arg", "v1")
    agent = main.worktree("there").start("ask", "Tag it?", "--provider", "local", "--wait", *effect)
    inbox.sees("● Tag it?", "there", "╭─ Effect", "╰─", "a approve")

    inbox.send(f"a{SEND}")

    inbox.sees("Approved by", "Collected", "Effect succeeded", "tagged v1")
    agent.finish()
    helpers = inbox.helpers()
    inbox.send(f"q{SEND}")
    assert inbox.ends() == 0 and ALTERNATE_SCREEN_OFF in inbox.output
    assert len(helpers) == 2 and all(map(has_ended, helpers))


def test_what_is_typed_or_pasted_into_the_wrong_tmux_window_settles_nothing(main, hitl, tmux):
    ran = main.path / "ran"
    event = hitl.ask("Deploy?", effect=Effect(("touch", str(ran))), provider="local")
    editor = script(main.path.parent / "ed", 'echo approve >> "$1"')
    program = shlex.join([sys.executable, "-c", UNGUARDED.format(""), "inbox"])
    tmux.start(f"env EDITOR={editor} {program}")

    def sees(text):
        eventually(lambda: text in tmux("capture-pane", "-p"))

    def recovers():
        """The help opens only when all before it has been dealt with."""
        for key, text in (("C-c", "a approve"), ("?", "Views"), ("?", "a approve")):
            tmux("send-keys", key)
            sees(text)
        assert hitl.show(event.id).open

    sees("a approve")
    for line in ("quick fix is fine", "ace-hitl list", "a", "echo", "yes"):
        tmux.type(line)
        recovers()
    tmux("set-buffer", "1234 is the ticket\n", ";", "paste-buffer")
    recovers()

    tmux("send-keys", "a", "C-s")
    sees("Effect succeeded")
    assert ran.exists()


def test_keys_that_come_in_one_burst_keep_their_order(main, hitl, terminal):
    event = hitl.ask("Name?", provider="local")
    inbox = terminal()
    inbox.sees("type to answer")

    inbox.send("\rabx\x7fc 日本\x1b[200~ pasted\rline\x1b[201~\r" + SEND)

    inbox.sees("Answered by")
    assert hitl.show(event.id).answer == "abc 日本 pasted\nline"


def test_typing_ahead_approves_nothing_and_a_draft_outlives_the_inbox(main, hitl, terminal):
    first = hitl.ask("First?", provider="local", priority="high")
    second = hitl.ask("Second?", confirm=True, provider="local")
    inbox = terminal(guarded=True)
    inbox.sees("type to answer")

    inbox.send("half a thought\x03\x1b[Bza1q")

    inbox.sees("draft", "Keys are ignored")
    inbox.child.kill(signal.SIGTERM)
    inbox.ends()
    after = inbox.output.rpartition(ALTERNATE_SCREEN_OFF)[2].decode()
    assert f"Your draft for {first.id}, not sent: half a thought" in after
    assert hitl.show(second.id).open


def test_the_editor_gets_the_terminal_and_its_ctrl_c(main, hitl, terminal, tmp_path):
    editor = script(tmp_path / "ed", 'echo "Your line:"; read -r line; echo "$line" >> "$1"')
    event = hitl.ask("Why?", provider="local")
    inbox = terminal(env={"EDITOR": str(editor)})
    inbox.sees("type to answer")

    inbox.send(f"e{SEND}")
    inbox.sees("Your line:")
    inbox.send("\x03")
    inbox.sees("nothing was sent")
    inbox.send(f"e{SEND}")
    eventually(lambda: inbox.text and inbox.output.count(b"Your line:") == 2)
    inbox.send("because\r")

    inbox.sees("Answered by", "because", "n next")
    assert hitl.show(event.id).answer == "because"


def test_the_editor_says_that_it_leaves_a_draft_behind(main, hitl, terminal, tmp_path):
    editor = script(tmp_path / "ed", 'echo "from the editor" >> "$1"')
    event = hitl.ask("Why?", provider="local")
    inbox = terminal(env={"EDITOR": str(editor)})
    inbox.sees("type to answer")

    inbox.send("\rhalf a thought\x03e")
    inbox.sees("The editor will not have your draft")
    assert hitl.show(event.id).open
    inbox.send(SEND)

    inbox.sees("from the editor", "Your draft was not part of that", "half a thought")


def test_it_paints_all_again_after_ctrl_z(main, hitl):
    for title in ("First?", "Second?"):
        hitl.ask(title, provider="local")
    shell = Terminal(main, ["bash", "--norc", "--noprofile"], {})
    with shell.child:
        shell.send(f"{COMMAND} inbox\r")
        shell.sees("○ Second?", "─" * 80)
        shell.send("\x1a")
        shell.sees("Stopped")
        shell.send("printf '\\033[2J'; fg\r")
        eventually(lambda: "Stopped" not in shell.text)
        shell.sees("○ Second?", "─" * 80, "type to answer")


def test_a_handed_secret_is_copied_through_the_terminal_and_never_shown(main, hitl, terminal):
    hitl.ask("Sign in", confirm=True, clipboard=Clipboard("Code", SECRET), provider="local")
    inbox = terminal()
    inbox.sees("c copies it")

    inbox.send("c")

    inbox.sees("Asked the terminal")
    assert b"\x1b]52;c;" + b64encode(SECRET.encode()) in inbox.output
    assert SECRET.encode() not in inbox.output


def test_a_crash_prints_no_secret(main, hitl, terminal):
    hitl.ask("Token?", secret=True, provider="local")
    inbox = terminal(patch="from ace_hitl.people.shared import forms; forms.call = None")
    inbox.sees("enter answer")

    inbox.send(f"\r{SECRET}{SEND}")

    assert inbox.ends() == 1
    assert b"TypeError" in inbox.output and SECRET[-6:].encode() not in inbox.output


def test_its_helpers_end_when_it_is_killed(main, terminal):
    inbox = terminal("--scope", "current")
    inbox.sees("Nobody needs you")
    helpers = inbox.helpers()

    inbox.child.kill(signal.SIGKILL)

    eventually(lambda: all(map(has_ended, helpers)))


def test_without_textual_it_names_the_other_way(main, terminal):
    inbox = terminal(patch="import sys; sys.modules['textual'] = None")

    assert inbox.ends() == 1
    assert b"'tui'" in inbox.output and b"ace-hitl answer" in inbox.output


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_answers_as_the_stores_owner(main, terminal):
    for path in (main.path, *main.path.rglob("*")):
        os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
    event = main.ask("Who?", "--effect-arg=id", "--effect-arg=-u")
    inbox = terminal()
    inbox.sees("╰─", "a approve")

    inbox.send(f"a{SEND}")

    inbox.sees("Effect succeeded", str(NOBODY))
    assert Path(event["path"]).stat().st_uid == NOBODY
