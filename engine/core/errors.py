"""Errors that a person can act on: a stable code, the cause, and the next step."""

import errno
from collections.abc import Callable, Collection, Generator
from contextlib import contextmanager
from typing import ClassVar, Self, TypeVar

from .error_codes import Kind, row_for
from .next_step import NextStep, suggest
from .redaction import redact, redact_all

_FULL = (errno.ENOSPC, errno.EDQUOT)


class SaysoError(Exception):
    kind: ClassVar[Kind] = Kind.FAILURE

    def __init__(self, code: str, message: str, hint: str | NextStep) -> None:
        super().__init__(code, message, str(hint))
        self.code = code
        self.message = message
        self.hint = str(hint)
        self.next_step = hint if isinstance(hint, NextStep) else NextStep(hint)

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"

    @property
    def exit_status(self) -> int:
        return self.kind.exit_status

    @property
    def http_status(self) -> int:
        return row_for(self.code, self.kind).http_status or self.kind.http_status

    @property
    def retry(self) -> bool:
        """Whether the same request may succeed later."""
        return row_for(self.code, self.kind).retry

    def within(self, place: str) -> Self:
        """The same error, saying which part of a larger input caused it."""
        return type(self)(self.code, f"{place}: {self.message}", self.next_step)

    def redacted(self) -> Self:
        step = self.next_step
        safe = NextStep(redact(step.advice), step.operation, redact_all(step.arguments))
        return type(self)(self.code, redact(self.message), safe)


_Error = TypeVar("_Error", bound=SaysoError)


class Refusal(SaysoError):
    """Sayso understood the request and will not carry it out."""

    kind = Kind.REFUSAL


class BadInput(SaysoError):
    """The request itself is malformed."""

    kind = Kind.BAD_INPUT


class Failure(SaysoError):
    """Sayso, or the system under it, could not do its job."""


class OutcomeUnknown(Exception):
    """An action raises this when it cannot tell whether it has had its effect, as after a gateway's time-out."""


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def tampered(finding: str) -> Refusal:
    message = f"The log cannot be trusted: {finding}."
    return Refusal("log_tampered", message, suggest("Restore the database from a backup, then run", "audit accept"))


def file_changed(finding: str) -> Refusal:
    """A refusal with no hint. The executor knows the card's id, and adds a hint to refresh it."""
    return Refusal("file_changed", f"File changed. {finding}", "")


def changed_while_running(path: str) -> Refusal:
    return file_changed(f"{path} changed while the card was running.")


def workspace_busy(workspace: str) -> Refusal:
    step = suggest("End it first. To see what it has changed so far", "workspace diff", workspace)
    return Refusal("workspace_busy", f"A program is running in workspace {workspace}.", step)


def store_closed() -> Failure:
    return Failure("store_closed", "The store has been closed.", "Open it again, or finish this before closing it.")


def from_newer_release(finding: str) -> Failure:
    message = f"This log was written by a newer release of Sayso: {finding}."
    return Failure("newer_store", message, "It was left untouched. Upgrade Sayso to open it.")


def system_failure(error: OSError) -> Failure:
    """An OS error that nothing nearer to it explained, as every front end reports it."""
    message = f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    if error.errno in _FULL:
        return Failure("disk_full", message, "Free some space and try again.")
    return Failure("system_error", message, suggest("To check this system", "doctor"))


@contextmanager
def refusing_os_errors() -> Generator[None]:
    """Turn an OS error from inspecting a path into a refusal."""
    try:
        yield
    except OSError as error:
        if error.errno in _FULL:
            raise system_failure(error) from error
        code = "permission_denied" if isinstance(error, PermissionError) else "unreadable"
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            code = "file_not_found"
        place = f" {error.filename}" if isinstance(error.filename, str) else ""
        message = f"Cannot inspect{place} ({error.strerror or error})."
        raise Refusal(code, message, "Check the path and its permissions.") from error


def stale_projections(finding: str, kind: Callable[[str, str, NextStep], _Error] = Failure) -> _Error:
    step = suggest("To rebuild them from the events", "audit replay", "--repair")
    return kind("projections_differ", f"The projections disagree with the log: {finding}.", step)


def unknown_name(
    what: str, name: str, known: Collection[str], code: str = "bad_argument", otherwise: str = ""
) -> BadInput:
    """The error for a name that cannot exist, which offers the nearest one that can."""
    from difflib import get_close_matches

    nearest = get_close_matches(name[:100], known, 1)
    offer = f"Did you mean {nearest[0]}?" if nearest else f"Use one of: {', '.join(sorted(known))}." if known else ""
    return BadInput(
        code, f"There is no {what} named {name[:100]!r}.", f"{offer} {otherwise}".strip() or "Leave it out."
    )
