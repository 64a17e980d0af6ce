"""Why an action is put to a person. That is kept with its event, and worked out again for a reader.

An agent can write its event's files, and a server's client can say what it likes. So where the
worktree can be seen, what was kept counts for nothing, and a client's word only adds to a server's.
"""

from ace_hitl.model.masking import masked_part, masked_quotes
from ace_hitl.model.rules import RuleSet
from ace_hitl.model.text import one_line
from ace_hitl.model.values import Action, Concern, Event, Explanation
from ace_hitl.model.verdicts import Ruling, Verdict
from ace_hitl.policy import files
from ace_hitl.policy.judge.actions import sentence_of
from ace_hitl.policy.judge.places import Place, SeenPlace, named_place
from ace_hitl.workspace.store_handle import StoreHandle

_MOST_CONCERNS = 100
_SUBJECT_LENGTH, _CLAUSE_LENGTH, _REASON_LENGTH = 100, 200, 600
_NOT_ASKED = {
    "allow": "Policy allows it now, but it has been asked and needs an answer.",
    "deny": "Policy denies it now.",
}


def explanation_of(action: Action, verdict: Verdict, clients: Verdict | None = None) -> Explanation:
    """With no credential, and no offers. `clients` is the verdict of a server's client."""
    command = action.command or ""

    def worded(text: str | None, length: int = _CLAUSE_LENGTH) -> str | None:
        return _cut(masked_quotes(text, command), length) if text else None

    def concern_of(part: Ruling) -> Concern:
        span = part.span if part.span and _lies_in(part.span, command) else None
        subject = masked_part(command, *span) if span else masked_quotes(part.subject, command)
        said = (_cut(subject, _SUBJECT_LENGTH), worded(part.reason), worded(part.stake))
        return Concern(*said, span, is_routine=part.offer is not None)

    own = _asking(verdict)
    concerns = {(part.span or part.subject): concern_of(part) for part in reversed(own)}
    concerns = {key: concerns[key] for key in (part.span or part.subject for part in own)}
    for part in _asking(clients) if clients else ():
        theirs, key = concern_of(part), part.span or part.subject
        if key not in concerns:
            reported = theirs.stake or theirs.reason
            concerns[key] = theirs._replace(
                reason=None, stake=None, reported=reported, is_routine=False
            )
        elif theirs.stake != concerns[key].stake:
            concerns[key] = concerns[key]._replace(reported=theirs.stake)
    reason = _NOT_ASKED.get(verdict.decision) or _beyond(verdict.reason, verdict.parts)
    return Explanation(
        worded(reason, _REASON_LENGTH),
        tuple(concerns.values()),
        worded(verdict.no_offer, _REASON_LENGTH),
    )


def _asking(verdict: Verdict) -> list[Ruling]:
    """The gravest come first, so that routine commands cannot crowd one out."""
    parts = (part for part in verdict.parts if part.decision != "allow")
    return sorted(parts, key=lambda part: (not part.stake, bool(part.offer)))[:_MOST_CONCERNS]


def _lies_in(span: tuple[int, ...], command: str) -> bool:
    return len(span) == 2 and 0 <= span[0] < span[1] <= len(command)


def _beyond(reason: str, parts: tuple[Ruling, ...]) -> str:
    """A verdict's reason often begins by repeating that of one part."""
    for part in parts:
        if reason.startswith(repeated := sentence_of(part)):
            return reason.removeprefix(repeated).lstrip()
    return reason


def _cut(text: str, length: int) -> str:
    text = one_line(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"


def where_asked(handle: StoreHandle, event: Event) -> tuple[RuleSet, Place]:
    """The policy as it holds for the asker's session. Worktrees may share one store."""
    workspace = handle.workspace
    asker = workspace.derive(caller=workspace.caller._replace(session=event.session))
    if not workspace.is_here(event.worktree):
        home = event.explanation and event.explanation.home
        return files.load(asker), named_place(event.worktree or "", home)
    checkout = next((c for c in handle.checkout.all() if c.top == event.worktree), handle.checkout)
    place = SeenPlace(StoreHandle(workspace, checkout, handle.root_dir))
    return files.load_for(asker, checkout), place
