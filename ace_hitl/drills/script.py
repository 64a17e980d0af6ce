"""What a drill is made of. Times are in milliseconds, as in a script."""

from typing import Literal, NamedTuple

from ace_hitl.system.process_tree.child import Program

GateOutcome = Literal["continue", "retry", "skip", "fail", "abort"]
Source = Literal["output", "file", "command", "selector"]


class Hook(NamedTuple):
    name: str
    program: Program
    timeout_ms: int
    always: bool


class Watch(NamedTuple):
    """Where to look, and for what. With no other source it is the app's output."""

    text: str | None = None
    selector: str | None = None
    file: str | None = None
    program: Program | None = None

    @property
    def source(self) -> Source:
        if self.selector:
            return "selector"
        return "file" if self.file else "command" if self.program else "output"


class Check(NamedTuple):
    name: str
    watch: Watch
    timeout_ms: int


class GateChoice(NamedTuple):
    id: str
    label: str
    outcome: GateOutcome


class GateInput(NamedTuple):
    id: str
    label: str
    kind: str
    required: bool
    sensitive: bool


class GateClipboard(NamedTuple):
    label: str
    value: str
    sensitive: bool
    copy: str


class Gate(NamedTuple):
    name: str
    instructions: str
    watch: Watch | None
    timeout_ms: int
    manual_continue: bool
    choices: tuple[GateChoice, ...]
    inputs: tuple[GateInput, ...]
    clipboard: GateClipboard | None
    show_output: bool
    continue_on_failure: bool

    @property
    def has_plain_continue(self) -> bool:
        """Whether a person may go on although the script lists no choices."""
        return not self.choices and (self.manual_continue or bool(self.inputs))

    @property
    def passable_by_hand(self) -> bool:
        outcomes = {choice.outcome for choice in self.choices}
        return self.has_plain_continue or bool(outcomes & {"continue", "skip"})

    @property
    def takes_secret(self) -> bool:
        return any(field.sensitive for field in self.inputs)


class Script(NamedTuple):
    path: str | None = None
    setup: tuple[Hook, ...] = ()
    ready: Watch | None = None
    gates: tuple[Gate, ...] = ()
    checks: tuple[Check, ...] = ()
    teardown: tuple[Hook, ...] = ()

    @property
    def watches(self) -> list[Watch]:
        steps: tuple[Gate | Check, ...] = (*self.gates, *self.checks)
        return [watch for watch in (self.ready, *(step.watch for step in steps)) if watch]


class Options(NamedTuple):
    """What the command line adds to a script. `workspace` is the folder that the drill runs in."""

    workspace: str
    command: tuple[str, ...]
    app: str | None
    url: str | None
    headed: bool
    timeout_seconds: int
    interval_ms: int
    selector: str | None
    expect_text: str | None
