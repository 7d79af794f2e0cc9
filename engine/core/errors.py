"""Errors that a person can act on: a stable code, the cause, and the next step."""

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


def tampered(finding: str) -> Refusal:
    return Refusal(
        "log_tampered",
        f"The log cannot be trusted: {finding}.",
        "Restore the database from a backup, then run: sayso audit accept",
    )


def from_newer_release(finding: str) -> Failure:
    return Failure(
        "newer_store",
        f"This log was written by a newer release of Sayso: {finding}.",
        "It was left untouched. Upgrade Sayso to open it.",
    )
