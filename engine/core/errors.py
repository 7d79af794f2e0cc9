"""Errors that a person can act on: a stable code, the cause, and the next step."""

from collections.abc import Generator
from contextlib import contextmanager
from typing import Self

from .redaction import redact


class SaysoError(Exception):
    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"

    def within(self, place: str) -> Self:
        """The same error, saying which part of a larger input caused it."""
        return type(self)(self.code, f"{place}: {self.message}", self.hint)

    def redacted(self) -> Self:
        return type(self)(self.code, redact(self.message), redact(self.hint))


class Refusal(SaysoError):
    """Sayso understood the request and will not carry it out."""


class BadInput(SaysoError):
    """The request itself is malformed."""


class Failure(SaysoError):
    """Sayso, or the system under it, could not do its job."""


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def tampered(finding: str) -> Refusal:
    return Refusal(
        "log_tampered",
        f"The log cannot be trusted: {finding}.",
        "Restore the database from a backup, then run: sayso audit accept",
    )


def file_changed(finding: str) -> Refusal:
    """With no hint: the executor, which knows the card, adds one."""
    return Refusal("file_changed", f"File changed. {finding}", "")


def changed_while_running(path: str) -> Refusal:
    return file_changed(f"{path} changed while the card was running.")


def store_closed() -> Failure:
    return Failure("store_closed", "The store has been closed.", "Open it again, or finish this before closing it.")


def from_newer_release(finding: str) -> Failure:
    return Failure(
        "newer_store",
        f"This log was written by a newer release of Sayso: {finding}.",
        "It was left untouched. Upgrade Sayso to open it.",
    )


@contextmanager
def refusing_os_errors() -> Generator[None]:
    """What the system will not let Sayso look at is a refusal, not a crash."""
    try:
        yield
    except OSError as error:
        code = "permission_denied" if isinstance(error, PermissionError) else "unreadable"
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            code = "file_not_found"
        place = f" {error.filename}" if isinstance(error.filename, str) else ""
        raise Refusal(
            code, f"Cannot inspect{place} ({error.strerror or error}).", "Check the path and its permissions."
        ) from error
