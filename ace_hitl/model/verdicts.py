"""An action as policy and people judge it, and what policy says of it."""

from typing import Literal, NamedTuple

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.masking import masked
from ace_hitl.model.text import among, clean_text, one_line
from ace_hitl.model.values import RISKS, Action, ChangedFile, Event, Explanation

POLICY = "policy"
"""The `answered_by` and `answered_via` of an answer that no person gave."""
ADVISES = "The operator's advice:"
_TITLE_LENGTH = 100
_PRIORITIES = {"low": "normal", "high": "high", "critical": "urgent"}

Decision = Literal["allow", "ask", "deny"]


class Ruling(NamedTuple):
    """What policy says of one command of a line, of a tool or of a path. `file` holds `rule`.

    `reason` and `stake` each complete a sentence about the subject: why it is asked, and what it
    would do. `span` is a command's place in its line, in characters. It has an `offer` only if
    general rules could allow all of it.
    """

    subject: str
    decision: Decision
    reason: str
    rule: str | None = None
    file: str | None = None
    stake: str | None = None
    span: tuple[int, int] | None = None
    offer: str | None = None


class Verdict(NamedTuple):
    """`rule` names the rules that allowed or denied. `event` is the question put to a person.

    `notice` is for that person, where the policy is broken or is not trusted. `offers` are
    general rules, as `Policy.allow` takes them, that together would allow the action and its like.
    Where it asks and there are none, `no_offer` says why.
    """

    decision: Decision
    reason: str
    rule: str | None = None
    event: Event | None = None
    parts: tuple[Ruling, ...] = ()
    notice: str | None = None
    offers: tuple[str, ...] = ()
    no_offer: str | None = None

    @property
    def has_advice(self) -> bool:
        """Whether its `reason` tells the agent what to do instead."""
        return self.decision == "deny" and ADVISES in self.reason


class Ruled(NamedTuple):
    """A question's action as it was judged. Only one that goes to a person has an `explanation`."""

    verdict: Verdict
    explanation: Explanation | None


class AlwaysAllowed(NamedTuple):
    """An approval, and the `rules` that were saved with it in `file`. With a `failure`, which says
    why, none was saved, and the approval stands."""

    event: Event
    rules: tuple[str, ...]
    reach: str
    file: str | None = None
    failure: str | None = None


def checked_action(action: Action) -> Action:
    """Nothing is trimmed, since a command line is judged as the shell will get it."""
    targets = [target.path for target in action.targets]
    # A deletion is a write too, for deny rules and for a server that knows only writes.
    known = {*action.writes, *targets}
    writes = (*action.writes, *(path for path in action.deletes if path not in known))
    paths = (*action.reads, *writes, *targets)
    named = [text for text in (action.command, action.tool, *paths) if text is not None]
    if not (named and all(clean_text(text, "command, tool or path") for text in named)):
        raise InvalidInputError("Name a command, a tool or a path, and leave none blank.")
    [risk] = among((action.risk,), RISKS, "risk")
    reads, deletes = tuple(action.reads), tuple(action.deletes)
    return action._replace(risk=risk, reads=reads, writes=writes, deletes=deletes)


def priority_of(action: Action) -> str:
    return _PRIORITIES[action.risk]


def title_of(action: Action, files: tuple[ChangedFile, ...] = ()) -> str:
    """With no credential, since a title is copied to names, lists and notifications."""
    if action.command:
        action = action._replace(command=masked(action.command, is_command=True))
    words = _summary_of_files(files) or _summary(action)
    if action.unsandboxed:
        is_command = action.command is not None
        words = (
            f"Run outside the sandbox: {action.command}"
            if is_command
            else f"Leave the sandbox: {words}"
        )
    words = one_line(words)
    return words if len(words) <= _TITLE_LENGTH else f"{words[: _TITLE_LENGTH - 1]}…"


def _summary_of_files(files: tuple[ChangedFile, ...]) -> str:
    """What is lost comes first, since a title is cut."""
    paths: dict[str, list[str]] = {"delete": [], "rename": [], "empty": [], "change": []}
    verbs = {"deleted": "delete", "renamed": "rename", "emptied": "empty"}
    for path, change, new_path in files:
        paths[verbs.get(change, "change")].append(f"{path} to {new_path}" if new_path else path)
    words = "; ".join(f"{verb} {', '.join(names)}" for verb, names in paths.items() if names)
    return words[:1].upper() + words[1:]


def _summary(action: Action) -> str:
    if action.command is not None:
        return f"Run: {action.command}"
    if action.targets:
        return f"Change {', '.join(target.path for target in action.targets)}"
    if action.deletes:
        # Hosts give absolute paths, and a title that is cut would lose the file's name.
        short = {path: path.removeprefix(f"{action.cwd}/") for path in action.writes}
        others = ", ".join(short[path] for path in action.writes if path not in action.deletes)
        words = f"Delete, rename or empty {', '.join(short.get(p, p) for p in action.deletes)}"
        return f"{words}; write {others}" if others else words
    verb = action.tool or ("Write" if action.writes else "Read")
    paths = action.writes or action.reads
    return f"{verb} {', '.join(paths)}" if paths else f"Use {verb}"
