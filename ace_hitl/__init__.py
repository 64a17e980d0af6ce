"""How a coding agent asks a human, and how the human answers. Start with `Hitl`.

Only the names in `__all__` are public. Each is imported when it is first used.
"""

from importlib import import_module

from ace_hitl.model.version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ace_hitl.api.hitl import Hitl
    from ace_hitl.api.policy import Policy
    from ace_hitl.api.sessions import Sessions
    from ace_hitl.api.threads import Threads
    from ace_hitl.api.trust import Trust
    from ace_hitl.model.errors import (
        AmbiguousError,
        BrokenFileError,
        ConflictError,
        DeclinedError,
        EscalatedError,
        EventCancelledError,
        HitlError,
        InvalidAnswerError,
        InvalidInputError,
        InvalidRefError,
        NoAnswerError,
        NotFoundError,
        NotPermittedError,
        ProviderUnavailableError,
        ResumeError,
        StorageError,
        UnknownProviderError,
        UnsupportedOperationError,
    )
    from ace_hitl.model.mail import Artifact, Content
    from ace_hitl.model.news import News
    from ace_hitl.model.proposals import Applied, AppliedFile
    from ace_hitl.model.rules import PolicyChange, Rule, RuleSet, Skipped
    from ace_hitl.model.sessions import (
        Checkpoint,
        Delivery,
        FileChange,
        Managed,
        NamedWorkspace,
        Recovery,
        Report,
        Session,
        Step,
    )
    from ace_hitl.model.statistics import WaitingDay, WaitingTimes
    from ace_hitl.model.threads import Lease, Thread, ThreadMessage, Wake
    from ace_hitl.model.trust import Grant, Review
    from ace_hitl.model.upkeep import AgentSetup, Archival, Finding, HookStatus, Pruned, SetupStep
    from ace_hitl.model.values import (
        Action,
        Attachment,
        Binding,
        ChangedFile,
        Changes,
        Choice,
        Clipboard,
        Duty,
        Effect,
        Event,
        Input,
        LogEntry,
        Message,
        Pin,
        Question,
        Ref,
        RefusedEdit,
        Request,
        Resumption,
        Summary,
        Target,
        ThreadState,
    )
    from ace_hitl.model.verdicts import Ruling, Verdict
    from ace_hitl.providers.base import Provider

__all__ = [
    "Action",
    "AgentSetup",
    "AmbiguousError",
    "Applied",
    "AppliedFile",
    "Archival",
    "Artifact",
    "Attachment",
    "Binding",
    "BrokenFileError",
    "ChangedFile",
    "Changes",
    "Checkpoint",
    "Choice",
    "Clipboard",
    "ConflictError",
    "Content",
    "DeclinedError",
    "Delivery",
    "Duty",
    "Effect",
    "EscalatedError",
    "Event",
    "EventCancelledError",
    "FileChange",
    "Finding",
    "Grant",
    "Hitl",
    "HitlError",
    "HookStatus",
    "Input",
    "InvalidAnswerError",
    "InvalidInputError",
    "InvalidRefError",
    "Lease",
    "LogEntry",
    "Managed",
    "Message",
    "NamedWorkspace",
    "News",
    "NoAnswerError",
    "NotFoundError",
    "NotPermittedError",
    "Pin",
    "Policy",
    "PolicyChange",
    "Provider",
    "ProviderUnavailableError",
    "Pruned",
    "Question",
    "Recovery",
    "Ref",
    "RefusedEdit",
    "Report",
    "Request",
    "ResumeError",
    "Resumption",
    "Review",
    "Rule",
    "RuleSet",
    "Ruling",
    "Session",
    "Sessions",
    "SetupStep",
    "Skipped",
    "Step",
    "StorageError",
    "Summary",
    "Target",
    "Thread",
    "ThreadMessage",
    "ThreadState",
    "Threads",
    "Trust",
    "UnknownProviderError",
    "UnsupportedOperationError",
    "Verdict",
    "WaitingDay",
    "WaitingTimes",
    "Wake",
]

_HOMES = {
    "api.hitl": "Hitl",
    "api.policy": "Policy",
    "api.sessions": "Sessions",
    "api.threads": "Threads",
    "api.trust": "Trust",
    "model.mail": "Artifact Content",
    "model.news": "News",
    "model.proposals": "Applied AppliedFile",
    "model.rules": "PolicyChange Rule RuleSet Skipped",
    "model.sessions": (
        "Checkpoint Delivery FileChange Managed NamedWorkspace Recovery Report Session Step"
    ),
    "model.statistics": "WaitingDay WaitingTimes",
    "model.threads": "Lease Thread ThreadMessage Wake",
    "model.trust": "Grant Review",
    "model.upkeep": "AgentSetup Archival Finding HookStatus Pruned SetupStep",
    "model.verdicts": "Ruling Verdict",
    "providers.base": "Provider",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'ace_hitl' has no attribute '{name}'")
        usual = "model.errors" if name.endswith("Error") else "model.values"
        module = next((home for home, names in _HOMES.items() if name in names.split()), usual)
        return getattr(import_module(f"ace_hitl.{module}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
