"""A drill's script: its parts, and its reader, which refuses one that could not run with these
options. Times are in milliseconds."""

import os
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar, cast, get_args
from urllib.parse import urlsplit

from ace_hitl import form_files
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.shapes import Shape
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import Choice
from ace_hitl.system.process_tree.child import Program

GateOutcome = Literal["continue", "retry", "skip", "fail", "abort"]
Source = Literal["output", "file", "command", "selector"]
HOOK_TIMEOUT_MS, _GATE_TIMEOUT_MS, _CHECK_TIMEOUT_MS = 30_000, 300_000, 5_000
_SOURCES = ("selector", "file", "run")
_WATCH_KEYS = ("expectText", *_SOURCES, "args", "cwd")
_GATE_KEYS = (
    *("name", "instructions", *_WATCH_KEYS, "timeoutMs", "manualContinue"),
    *("choices", "inputs", "clipboard", "showOutput", "continueOnFailure"),
)
_NO_APP = "there is no app whose output could be watched. Put its command after --"
_NO_PAGE = "there is no page to watch. Give --url"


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


def load(text: str, name: str, options: Options) -> Script:
    top = form_files.parse(text, name)
    if not top.value and "{" not in text:
        raise top.fault("the script is empty")
    _refuse_unusable_text(top)
    script = _Reader(options, is_json=text.lstrip().startswith("{")).script(top)
    return script._replace(path=os.path.abspath(name))


def with_options(script: Script, options: Options) -> Script:
    """Adds the check that --selector and --expect-text ask for."""
    if options.url:
        _check_url(options.url)
    elif options.selector or options.headed:
        flag = "--selector" if options.selector else "--headed"
        raise InvalidInputError(f"{flag}: {_NO_PAGE}")
    if options.expect_text and not (options.selector or options.command):
        raise InvalidInputError(f"--expect-text: {_NO_APP}")
    if options.selector or options.expect_text:
        watch = Watch(options.expect_text, options.selector)
        check = Check(options.selector or "--expect-text", watch, _CHECK_TIMEOUT_MS)
        script = script._replace(checks=(*script.checks, check))
    if script._replace(path=None) == Script() and not (options.command or options.url):
        raise InvalidInputError(
            "The drill has nothing to do. Give --script FILE with steps, or a command after --"
        )
    return script


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InvalidInputError("--url takes an address such as http://127.0.0.1:3000/")
    if parts.username is not None:
        raise InvalidInputError("--url may hold no user name or password: it goes into the report.")


def _refuse_unusable_text(shape: Shape, depth: int = 0) -> None:
    """JSON can spell a NUL or half a character, which no argument or event can hold."""
    if isinstance(shape.value, str):
        try:
            clean_text(shape.value, "text")
        except InvalidInputError as error:
            raise shape.fault(str(error)) from None
    elif isinstance(shape.value, dict) and depth < 3:
        for key, value in shape.value.items():
            for part in shape.items(key) if isinstance(value, list) else [shape.child(key)]:
                if part:
                    _refuse_unusable_text(part, depth + 1)


class _Reader:
    def __init__(self, options: Options, is_json: bool):
        self._options, self._is_json = options, is_json

    def script(self, top: Shape) -> Script:
        top.only("setup", "ready", "gates", "checks", "teardown", "continueOnFailure")
        go_on, ready = top.flag("continueOnFailure", False), top.child("ready")
        script = Script(
            setup=tuple(map(self._hook, top.items("setup"))),
            ready=self._required_watch(ready.only(*_WATCH_KEYS)) if ready else None,
            gates=tuple(self._gate(shape, go_on) for shape in top.items("gates")),
            checks=tuple(map(self._check, top.items("checks"))),
            teardown=tuple(map(self._hook, top.items("teardown"))),
        )
        for index, shape in enumerate(top.items("gates")):
            rest = script.gates[index:]
            if rest[0].show_output and any(gate.takes_secret for gate in rest):
                raise shape.fault(
                    "the output could hold the value of a sensitive input, of this gate or a later "
                    "one. Remove this key, or give those inputs sensitive: false",
                    "showOutput",
                )
        return script

    def _hook(self, shape: Shape) -> Hook:
        shape.only("name", "run", "args", "timeoutMs", "cwd", "always")
        program, name = self._program(shape), shape.optional_text("name")
        if name is None:
            raise shape.fault("is required", "name")
        timeout_ms = shape.positive_integer("timeoutMs", HOOK_TIMEOUT_MS)
        return Hook(
            name.strip() or program.argv[0], program, timeout_ms, shape.flag("always", False)
        )

    def _program(self, shape: Shape) -> Program:
        argv = (shape.text("run"), *(item.as_text() for item in shape.items("args")))
        workspace = self._options.workspace
        cwd = os.path.realpath(os.path.join(workspace, shape.optional_text("cwd") or "."))
        if os.path.commonpath([workspace, cwd]) != workspace:
            raise shape.fault(f"{cwd} is outside the workspace, {workspace}", "cwd")
        if not os.path.isdir(cwd):
            raise shape.fault(f"{cwd} is not a folder", "cwd")
        return Program(argv, cwd)

    def _watch(self, shape: Shape) -> Watch | None:
        self._refuse_lost_values(shape)
        sources = [key for key in _SOURCES if shape.child(key)]
        if len(sources) > 1:
            raise shape.fault(f"only one thing can be watched, and {sources[0]} is", sources[1])
        for key in ("args", "cwd"):
            if shape.child(key) and sources != ["run"]:
                raise shape.fault("goes with run", key)
        text = shape.optional_text("expectText")
        if text is not None and not text.strip() and sources != ["selector"]:
            raise shape.fault("may not be blank", "expectText")
        if text and not sources and not self._options.command:
            raise shape.fault(f"{_NO_APP}, or add one of {', '.join(_SOURCES)}", "expectText")
        watch = Watch(
            text=text or None,
            selector=shape.text("selector") if "selector" in sources else None,
            file=shape.text("file") if "file" in sources else None,
            program=self._program(shape) if "run" in sources else None,
        )
        return watch if any(watch) else None

    def _refuse_lost_values(self, shape: Shape) -> None:
        """`selector: #status` is a comment, and the gate would watch something else."""
        given = cast("dict[str, object]", shape.value)
        for key in () if self._is_json else ("expectText", *_SOURCES):
            if key in given and given[key] is None:
                raise shape.fault("has no value. Put text that starts with # in quotes", key)

    def _required_watch(self, shape: Shape) -> Watch:
        watch = self._watch(shape)
        if not watch:
            raise shape.fault(f"needs expectText or one of {', '.join(_SOURCES)}")
        if watch.selector and not self._options.url:
            raise shape.fault(_NO_PAGE, "selector")
        return watch

    def _check(self, shape: Shape) -> Check:
        shape.only("name", *_WATCH_KEYS, "timeoutMs")
        name, watch = shape.text("name").strip(), self._required_watch(shape)
        usual = HOOK_TIMEOUT_MS if watch.program else _CHECK_TIMEOUT_MS
        return Check(name, watch, shape.positive_integer("timeoutMs", usual))

    def _gate(self, shape: Shape, go_on: bool) -> Gate:
        shape.only(*_GATE_KEYS)
        clipboard = shape.child("clipboard")
        gate = Gate(
            name=shape.text("name").strip(),
            instructions=shape.text("instructions").strip(),
            watch=self._watch(shape),
            timeout_ms=shape.positive_integer("timeoutMs", _GATE_TIMEOUT_MS),
            manual_continue=shape.flag("manualContinue", True),
            choices=_distinct(shape.items("choices"), _choice),
            inputs=_distinct(shape.items("inputs"), _input),
            clipboard=_clipboard(clipboard) if clipboard else None,
            show_output=shape.flag("showOutput", False),
            continue_on_failure=shape.flag("continueOnFailure", go_on),
        )
        if not (gate.watch or gate.choices or gate.has_plain_continue):
            raise shape.fault(
                "nothing could meet this gate. Allow manualContinue, or add choices, inputs or "
                "something to watch"
            )
        if gate.watch and gate.watch.selector and not (self._options.url or gate.passable_by_hand):
            raise shape.fault(f"{_NO_PAGE}, or let a person continue this gate", "selector")
        return gate


_Field = TypeVar("_Field", GateChoice, GateInput)


def _distinct(shapes: list[Shape], read: Callable[[Shape], _Field]) -> tuple[_Field, ...]:
    by_id: dict[str, _Field] = {}
    for shape in shapes:
        field = read(shape)
        if by_id.setdefault(field.id, field) is not field:
            raise shape.fault(f"'{field.id}' is there twice", "id")
    return tuple(by_id.values())


def _choice(shape: Shape) -> GateChoice:
    shape.only("id", "label", "outcome")
    name, label = shape.text("id"), shape.text("label")
    # An id means what it does in any question, so `stop` or `no` passes no gate by default.
    meant: str = Choice(name.strip(), label).effective_outcome
    meant = {"approved": "continue", "rejected": "fail"}.get(meant, meant)
    outcome = cast(GateOutcome, shape.one_of("outcome", get_args(GateOutcome), meant))
    return GateChoice(name, label, outcome)


def _input(shape: Shape) -> GateInput:
    shape.only("id", "label", "kind", "required", "sensitive")
    return GateInput(
        id=shape.text("id"),
        label=shape.text("label"),
        kind=shape.one_of("kind", ("text", "multilineText"), "text"),
        required=shape.flag("required", False),
        sensitive=shape.flag("sensitive", True),
    )


def _clipboard(shape: Shape) -> GateClipboard:
    shape.only("label", "value", "sensitive", "copy")
    return GateClipboard(
        label=shape.text("label"),
        value=shape.text("value"),
        sensitive=shape.flag("sensitive", True),
        copy=shape.one_of("copy", ("attempt", "manualOnly", "disabled"), "attempt"),
    )
