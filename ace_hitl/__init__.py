"""How a coding agent asks a human, and how the human answers. Start with `Hitl`.

Only the names in `__all__` are public. Each is imported when it is first used.
"""

from importlib import import_module

from ace_hitl.model.version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ace_hitl.api.hitl import Hitl as Hitl
    from ace_hitl.api.policy import Policy as Policy
    from ace_hitl.api.sessions import Sessions as Sessions
    from ace_hitl.api.threads import Threads as Threads
    from ace_hitl.api.trust import Trust as Trust
    from ace_hitl.model.errors import AmbiguousError as AmbiguousError
    from ace_hitl.model.errors import BrokenFileError as BrokenFileError
    from ace_hitl.model.errors import ConflictError as ConflictError
    from ace_hitl.model.errors import DeclinedError as DeclinedError
    from ace_hitl.model.errors import EscalatedError as EscalatedError
    from ace_hitl.model.errors import EventCancelledError as EventCancelledError
    from ace_hitl.model.errors import HitlError as HitlError
    from ace_hitl.model.errors import InvalidAnswerError as InvalidAnswerError
    from ace_hitl.model.errors import InvalidInputError as InvalidInputError
    from ace_hitl.model.errors import InvalidRefError as InvalidRefError
    from ace_hitl.model.errors import NoAnswerError as NoAnswerError
    from ace_hitl.model.errors import NotFoundError as NotFoundError
    from ace_hitl.model.errors import NotPermittedError as NotPermittedError
    from ace_hitl.model.errors import ProviderUnavailableError as ProviderUnavailableError
    from ace_hitl.model.errors import ResumeError as ResumeError
    from ace_hitl.model.errors import StorageError as StorageError
    from ace_hitl.model.errors import UnknownProviderError as UnknownProviderError
    from ace_hitl.model.errors import UnsupportedOperationError as UnsupportedOperationError
    from ace_hitl.model.mail import Artifact as Artifact
    from ace_hitl.model.mail import Content as Content
    from ace_hitl.model.news import News as News
    from ace_hitl.model.proposals import Applied as Applied
    from ace_hitl.model.proposals import AppliedFile as AppliedFile
    from ace_hitl.model.rules import PolicyChange as PolicyChange
    from ace_hitl.model.rules import Rule as Rule
    from ace_hitl.model.rules import RuleSet as RuleSet
    from ace_hitl.model.rules import SessionRule as SessionRule
    from ace_hitl.model.rules import Skipped as Skipped
    from ace_hitl.model.rules import Suggestion as Suggestion
    from ace_hitl.model.sessions import Checkpoint as Checkpoint
    from ace_hitl.model.sessions import Delivery as Delivery
    from ace_hitl.model.sessions import FileChange as FileChange
    from ace_hitl.model.sessions import Managed as Managed
    from ace_hitl.model.sessions import NamedWorkspace as NamedWorkspace
    from ace_hitl.model.sessions import Recovery as Recovery
    from ace_hitl.model.sessions import Report as Report
    from ace_hitl.model.sessions import Session as Session
    from ace_hitl.model.sessions import Step as Step
    from ace_hitl.model.statistics import AskingDay as AskingDay
    from ace_hitl.model.statistics import Decided as Decided
    from ace_hitl.model.statistics import Decisions as Decisions
    from ace_hitl.model.statistics import WaitingDay as WaitingDay
    from ace_hitl.model.statistics import WaitingTimes as WaitingTimes
    from ace_hitl.model.threads import Lease as Lease
    from ace_hitl.model.threads import Thread as Thread
    from ace_hitl.model.threads import ThreadMessage as ThreadMessage
    from ace_hitl.model.threads import Wake as Wake
    from ace_hitl.model.trust import Grant as Grant
    from ace_hitl.model.trust import Review as Review
    from ace_hitl.model.upkeep import AgentSetup as AgentSetup
    from ace_hitl.model.upkeep import Archival as Archival
    from ace_hitl.model.upkeep import Finding as Finding
    from ace_hitl.model.upkeep import HookStatus as HookStatus
    from ace_hitl.model.upkeep import Pruned as Pruned
    from ace_hitl.model.upkeep import SetupStep as SetupStep
    from ace_hitl.model.values import Action as Action
    from ace_hitl.model.values import Attachment as Attachment
    from ace_hitl.model.values import Binding as Binding
    from ace_hitl.model.values import ChangedFile as ChangedFile
    from ace_hitl.model.values import Changes as Changes
    from ace_hitl.model.values import Choice as Choice
    from ace_hitl.model.values import Clipboard as Clipboard
    from ace_hitl.model.values import Concern as Concern
    from ace_hitl.model.values import Duty as Duty
    from ace_hitl.model.values import Effect as Effect
    from ace_hitl.model.values import Event as Event
    from ace_hitl.model.values import Explanation as Explanation
    from ace_hitl.model.values import Input as Input
    from ace_hitl.model.values import LogEntry as LogEntry
    from ace_hitl.model.values import Message as Message
    from ace_hitl.model.values import Pin as Pin
    from ace_hitl.model.values import Question as Question
    from ace_hitl.model.values import Ref as Ref
    from ace_hitl.model.values import RefusedEdit as RefusedEdit
    from ace_hitl.model.values import Request as Request
    from ace_hitl.model.values import Resumption as Resumption
    from ace_hitl.model.values import Summary as Summary
    from ace_hitl.model.values import Target as Target
    from ace_hitl.model.values import ThreadState as ThreadState
    from ace_hitl.model.verdicts import AlwaysAllowed as AlwaysAllowed
    from ace_hitl.model.verdicts import Ruling as Ruling
    from ace_hitl.model.verdicts import Verdict as Verdict
    from ace_hitl.providers.base import Provider as Provider

_NAMES_BY_MODULE = {
    "api.hitl": "Hitl",
    "api.policy": "Policy",
    "api.sessions": "Sessions",
    "api.threads": "Threads",
    "api.trust": "Trust",
    "model.errors": (
        "AmbiguousError BrokenFileError ConflictError DeclinedError EscalatedError "
        "EventCancelledError HitlError InvalidAnswerError InvalidInputError InvalidRefError "
        "NoAnswerError NotFoundError NotPermittedError ProviderUnavailableError ResumeError "
        "StorageError UnknownProviderError UnsupportedOperationError"
    ),
    "model.mail": "Artifact Content",
    "model.news": "News",
    "model.proposals": "Applied AppliedFile",
    "model.rules": "PolicyChange Rule RuleSet SessionRule Skipped Suggestion",
    "model.sessions": (
        "Checkpoint Delivery FileChange Managed NamedWorkspace Recovery Report Session Step"
    ),
    "model.statistics": "AskingDay Decided Decisions WaitingDay WaitingTimes",
    "model.threads": "Lease Thread ThreadMessage Wake",
    "model.trust": "Grant Review",
    "model.upkeep": "AgentSetup Archival Finding HookStatus Pruned SetupStep",
    "model.values": (
        "Action Attachment Binding ChangedFile Changes Choice Clipboard Concern Duty Effect Event "
        "Explanation Input LogEntry Message Pin Question Ref RefusedEdit Request Resumption "
        "Summary Target ThreadState"
    ),
    "model.verdicts": "AlwaysAllowed Ruling Verdict",
    "providers.base": "Provider",
}

if not TYPE_CHECKING:
    _MODULES = {name: home for home, names in _NAMES_BY_MODULE.items() for name in names.split()}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'ace_hitl' has no attribute '{name}'")
        return getattr(import_module(f"ace_hitl.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
