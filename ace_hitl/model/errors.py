"""Every failure that a caller can act on, with the exit code that the command line gives it."""

from collections.abc import Mapping

TYPE_CHECKING = False  # A hook with nothing to do has no time to import `typing` or the values.
if TYPE_CHECKING:
    from ace_hitl.model.threads import Wake
    from ace_hitl.model.values import Event


class HitlError(Exception):
    """Base of all errors. `code` is stable and meant for programs; the message is for people."""

    code = "failed"
    exit_code = 1

    def __init__(self, message: str, *, code: str | None = None, event: "Event | None" = None):
        super().__init__(message)
        self.code = code or self.code
        self.event = event


class StorageError(HitlError):
    """The disk refused a read or a write."""

    code = "storage"


class BrokenFileError(HitlError):
    """A file exists and cannot be understood."""

    code = "broken_file"

    def __init__(self, cause: str, line: int | None = None, path: str | None = None):
        place = f"{path or 'text'}{f':{line}' if line else ''}"
        super().__init__(f"{place}: {cause}")
        self.cause, self.line, self.path = cause, line, path

    def at(self, path: str) -> "BrokenFileError":
        return BrokenFileError(self.cause, self.line, path)


class ResumeError(HitlError):
    """The agent or the resume command could not be run, or failed."""

    code = "resume_failed"


class ProviderUnavailableError(HitlError):
    """The request could not be made. `event`, if set, is the orphan, which is now cancelled."""

    code = "provider_unavailable"


class UnsupportedOperationError(HitlError):
    """The provider cannot do this here."""

    code = "unsupported_operation"


class InvalidInputError(HitlError):
    code = "invalid_input"
    exit_code = 2


class InvalidAnswerError(InvalidInputError):
    """The event is still pending. `faults` says, by id, what is wrong with each bad input."""

    code = "invalid_answer"
    faults: Mapping[str, str] = {}


class UnknownProviderError(InvalidInputError):
    code = "unknown_provider"


class InvalidRefError(InvalidInputError):
    """The asker's reverse address is absent or malformed."""

    code = "invalid_ref"


class NotFoundError(HitlError):
    code = "not_found"
    exit_code = 3


class AmbiguousError(HitlError):
    code = "ambiguous"
    exit_code = 3


class ConflictError(HitlError):
    """Somebody was first, or the event is no longer what was shown."""

    code = "conflict"
    exit_code = 4


class NoAnswerError(HitlError):
    """There is no answer yet. The event is unchanged."""

    code = "no_answer"
    exit_code = 5


class EventCancelledError(HitlError):
    code = "cancelled"
    exit_code = 6


class DeclinedError(HitlError):
    """From a thread's `wait_reply`, it has the reply as `wake`."""

    code = "declined"
    exit_code = 7
    wake: "Wake | None" = None


class EscalatedError(HitlError):
    """The answer stands, but its effect did not succeed."""

    code = "escalated"
    exit_code = 8


class NotPermittedError(HitlError):
    code = "not_permitted"
    exit_code = 9


class NoAccessError(NotPermittedError):
    """The operating system forbids a read or a write."""


def missing_extra(extra: str, packages: str, what: str, otherwise: str = "") -> HitlError:
    return HitlError(
        f"{what} needs the extra '{extra}'. In a clone: pip install '.[{extra}]'. "
        f"With pipx: pipx inject ace-hitl {packages}\n{otherwise}".strip(),
        code="missing_extra",
    )
