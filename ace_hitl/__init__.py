"""How a coding agent asks a human, and how the human answers. Start with `Hitl`.

Only the names in `__all__` are public. Each is imported when it is first used.
"""

from importlib import import_module

from ace_hitl.model.version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ace_hitl.api import Hitl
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
    from ace_hitl.model.upkeep import Archival, Finding
    from ace_hitl.model.values import (
        Attachment,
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
        SetupStep,
        Summary,
    )
    from ace_hitl.providers.base import Provider

__all__ = [
    "AmbiguousError",
    "Archival",
    "Attachment",
    "BrokenFileError",
    "Choice",
    "Clipboard",
    "ConflictError",
    "DeclinedError",
    "Duty",
    "Effect",
    "EscalatedError",
    "Event",
    "EventCancelledError",
    "Finding",
    "Hitl",
    "HitlError",
    "Input",
    "InvalidAnswerError",
    "InvalidInputError",
    "InvalidRefError",
    "LogEntry",
    "Message",
    "NoAnswerError",
    "NotFoundError",
    "NotPermittedError",
    "Pin",
    "Provider",
    "ProviderUnavailableError",
    "Question",
    "Ref",
    "RefusedEdit",
    "Request",
    "ResumeError",
    "Resumption",
    "SetupStep",
    "StorageError",
    "Summary",
    "UnknownProviderError",
    "UnsupportedOperationError",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'ace_hitl' has no attribute '{name}'")
        model = "model.errors" if name.endswith("Error") else "model.values"
        model = "model.upkeep" if name in ("Archival", "Finding") else model
        module = {"Hitl": "api", "Provider": "providers.base"}.get(name, model)
        return getattr(import_module(f"ace_hitl.{module}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
