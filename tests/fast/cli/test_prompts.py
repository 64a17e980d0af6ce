"""`ace-hitl answer`, on a real pseudo-terminal and from a pipe."""

import io
import os
import termios

import pexpect
import pytest

from ace_hitl import Choice, Clipboard, Effect, Input

from support.commands import COMMAND, TIMEOUT_S, rewrite, script
from support.terminal import spawn

SEND, F2, HELD = "\x13", "\x1bOQ", "Any other text drops it. "


class Person:
    def __init__(self, tree, arguments):
        self.terminal = spawn(
            COMMAND,
            ["answer", *arguments],
            cwd=tree.path,
            env=os.environ,
            timeout=TIMEOUT_S,
            encoding="utf-8",
        )
        self.terminal.logfile_read = self._screen = io.StringIO()
        self.terminal.delaybeforesend = None

    def at(self, prompt, keys=""):
        self.terminal.expect_exact(prompt)
        self.terminal.send(keys)
        return self

    def finish(self, code=0):
        """All that was on the screen."""
        self.terminal.expect(pexpect.EOF)
        assert self.terminal.getecho(), "the terminal was left hiding what is typed"
        assert termios.tcgetattr(self.terminal.child_fd)[0] & termios.IXON, "or taking Ctrl-S"
        assert self.terminal.wait() == code, self._screen.getvalue()
        return self._screen.getvalue()


@pytest.fixture
def sit_down(main):
    people = []
    yield lambda *arguments: people.append(Person(main, arguments)) or people[-1]
    for person in people:
        person.terminal.close(force=True)


@pytest.fixture
def ask(hitl):
    return lambda question="Go?", **how: hitl.ask(question, provider="local", **how)


def test_each_open_event_gets_its_turn_oldest_first(main, hitl, ask, sit_down):
    first = main.worktree("agent").ask("Tag?", "--effect-arg=printf", "--effect-arg=done\x1b[2J")
    left, free = ask("Later?", confirm=True, priority="urgent"), hitl.create("Which name?")

    person = sit_down().at("Choice: ", "Yes, but\n").at("names no choice").at("Choice: ", "y\n")
    person.at("Effect result: succeeded").at("Later?")
    late = ask("Just in?", confirm=True)
    person.at("Choice: ", "\n").at("Answer: ", f"ace{SEND}").at("Choice: ", ":r not now\n")
    screen = person.finish()

    assert r"printf $'done\x1b[2J'" in screen and "\x1b" not in screen
    assert "agent · " in screen and "Settled 3 of 4." in screen
    answers = [hitl.show(ref).answer for ref in (first["id"], left.id, free.id, late.id)]
    assert answers == ["y", None, "ace", "reject"]
    assert hitl.show(free.id).answered_via == "prompt"


def test_a_form_asks_again_only_for_what_was_wrong(hitl, ask, sit_down):
    inputs = [
        Input("ticket", "Ticket", required=True, pattern=r"OPS-\d+"),
        Input("notes", kind="multiline"),
        Input("token", sensitive=True),
    ]
    event = ask(choices=["a", "b", Choice("stop", outcome="abort")], multiple=True, inputs=inputs)

    person = sit_down(event.id).at("Choice: ", "1, 2\n").at("Ticket", "\n").at("is required")
    person.at("Ticket", "12\n").at("notes (", "one\n\ntwo\n\n").at("token (", "hushx\x7f\n")
    screen = person.at("ticket must match").at("Ticket", "OPS-12\n").finish()

    taken = hitl.consume(event.id)
    assert taken.selected == ("a", "b")
    assert taken.values == {"ticket": "OPS-12", "notes": "one\n\ntwo", "token": "hush"}
    assert "hush" not in screen


def test_a_shell_command_that_opens_with_a_choice_does_not_pick_it(hitl, ask, sit_down):
    event = ask(choices=["npm", "yarn"])

    person = sit_down(event.id).at("Choice: ", "npm install\n").at(HELD, "ls\n")
    person.at("Choice: ", "yarn as it is there\n").at(HELD, SEND).finish()

    assert hitl.show(event.id).selected == ("yarn",)


def test_a_long_secret_is_typed_unseen_and_whole(hitl, ask, sit_down):
    event, token = ask(secret=True), "0123456789" * 600
    assert "0123456789" not in sit_down().at("Secret (hidden): ", f"{token}{SEND}").finish()
    assert hitl.consume(event.id).answer == token


def test_ctrl_c_at_a_hidden_prompt_sends_nothing(hitl, ask, sit_down):
    event = ask(secret=True)
    sit_down(event.id).at("Secret (hidden): ", "half\x03").finish(130)
    assert hitl.show(event.id).open


def test_what_was_typed_for_a_withdrawn_event_does_not_answer_the_next(hitl, ask, sit_down):
    first, second = ask(confirm=True), ask("Next?", confirm=True)
    person = sit_down().at("Choice: ")

    hitl.answer(first.id, "reject")

    person.at("already answered by").at("Press Enter", "approve\n")
    person.at("Next?").at("Choice: ", "\n").finish(5)
    assert hitl.show(second.id).open


def test_the_rest_of_a_secret_is_not_shown_after_its_event_is_withdrawn(hitl, ask, sit_down):
    first, second = ask(secret=True), ask("Next?")
    person = sit_down().at("Secret (hidden): ", "head")

    hitl.cancel(first.id)

    screen = (
        person.at("is dropped", "tail\n").at("Press Enter", "\n").at("Answer: ", "\n").finish(5)
    )
    assert ("tail" in screen, hitl.show(second.id).open) == (False, True)


@pytest.mark.parametrize(
    ("terms", "prompt"),
    [
        ({}, "Answer: "),
        ({"secret": True}, "Secret (hidden): "),
        ({"inputs": [Input("name")]}, "name (optional): "),
    ],
)
def test_lines_meant_for_the_shell_settle_nothing(hitl, ask, sit_down, terms, prompt):
    event = ask(**terms)

    person = sit_down(event.id).at(prompt, "ls\n").at(HELD, "\n").at(HELD, "git status\n")
    person.at("Nothing was sent.").at(prompt, "stop\n").at(HELD, f"mine{SEND}")
    person.at("Nothing was sent.").at(prompt)
    assert hitl.show(event.id).open

    screen = person.at("", "v2\n").at(HELD, SEND).finish()
    taken = hitl.consume(event.id)
    assert (taken.values.get("name", taken.answer), "mine" in screen) == ("v2", False)


def test_pasted_commands_run_no_effect(main, hitl, ask, sit_down):
    event = ask(effect=Effect(("touch", "tag-{answer}")))

    person = sit_down(event.id).at("Answer: ", "ls\nrun\n\n").at("runs the effect")
    person.at(HELD, "run\n").at("Nothing was sent.").at("Answer: ", "v2\n").at(HELD, F2).finish()
    assert [path.name for path in main.path.glob("tag-*")] == ["tag-v2"]


def test_a_mistyped_command_is_no_answer(main, hitl, ask):
    event = ask(effect=Effect(("touch", "{answer}")))
    done = main.run("answer", event.id, stdin=":rejct no\n:skip it\n:Reject wrong repo\n")
    assert done.out.count("That is none of: :reject WHY") == 2
    assert hitl.show(event.id).note == "wrong repo"


def test_an_event_that_changes_while_shown_is_not_approved(main, hitl, ask, sit_down):
    event = ask(effect=Effect(("touch", "ran")))
    person = sit_down(event.id).at("Choice: ")
    rewrite(event.path, 'questions: ["Go?"]', 'questions: ["Other?"]')

    person.terminal.send("approve\n")

    person.at("cannot take this answer").at("Other?").at("Choice: ", "\x04").finish(5)
    assert hitl.show(event.id).open


def test_a_paste_of_several_lines_is_one_answer(hitl, ask, sit_down):
    first, second = ask(), ask("Next?", confirm=True)
    person = sit_down().at("Answer: ", "one\n\napprove\n").at("several lines", SEND)
    person.at("Choice: ", ":q\n").finish()
    assert (hitl.show(first.id).answer, hitl.show(second.id).open) == ("one\n\napprove", True)


def test_the_editor_and_the_clipboard(main, hitl, ask, bin_dir, tmp_path):
    script(bin_dir / "xclip", f"cat > {tmp_path}/copied")
    editor = script(tmp_path / "editor", 'echo "From the editor" >> "$1"')
    event = ask(clipboard=Clipboard("Device code", "WXYZ-9876"))

    done = main.run("answer", event.id, "--json", stdin=":copy\n:e\n", env={"EDITOR": str(editor)})

    assert ((tmp_path / "copied").read_text(), done.json["answer"]) == (
        "WXYZ-9876",
        "From the editor",
    )
    assert "WXYZ" not in done.out + done.err


def test_lines_may_be_piped_in_and_silence_sends_nothing(main, ask):
    assert main.run("answer").out == "Nothing is pending.\n"
    first, _ = ask(confirm=True), ask()
    main.run("answer", code=5)

    assert [e["answer"] for e in main.json("answer", stdin="\ufeff1\r\nlast")] == ["1", "last"]
    assert "already answered" in main.run("answer", first.id, code=4).err


def test_a_proposal_is_shown_as_its_diff(main, hitl):
    event = hitl.propose("print('hi')\n", path="new.py")
    assert "+print('hi')" in main.run("answer", event.id, stdin="reject\n").out
