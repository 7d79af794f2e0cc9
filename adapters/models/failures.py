"""What can go wrong with a model, worded the same for every provider."""

import re
from collections.abc import Mapping
from contextlib import suppress

from ...engine.ports.model import ModelError

_OVERFLOW = re.compile(r"(?i)context (?:length|window|size)|prompt (?:is )?too long|input token count|context_length")


def timed_out(model: str) -> ModelError:
    return ModelError("model_timeout", f"{model} did not answer in time.", "Try again, or raise --timeout.")


def broken_stream(model: str, detail: str = "it ended early") -> ModelError:
    return ModelError("model_broken_stream", f"The reply of {model} broke off ({_brief(detail)}).", "Try again.")


def from_status(model: str, status: int, detail: str, headers: Mapping[str, str] | None = None) -> ModelError:
    def error(code: str, what: str, hint: str) -> ModelError:
        return ModelError(code, f"{model} {what} (HTTP {status}: {_brief(detail)}).", hint)

    if status == 429:
        limited = error("model_rate_limited", "is limiting requests", "Wait a little, or check your quota.")
        with suppress(ValueError):
            limited.retry_after = float((headers or {}).get("retry-after", ""))
        return limited
    if _OVERFLOW.search(detail):
        hint = "Offer fewer --tools, shorten the request, or check the setting context_tokens."
        return error("context_overflow", "cannot hold this much", hint)
    if status in (401, 403):
        return error("model_auth", "refused the key", "Check the API key in your environment.")
    if status == 404:
        return error("model_not_found", "was not found", "Check the model's name and --base-url.")
    if status in (408, 500, 502, 503, 504, 529):
        return error("model_overloaded", "could not answer", "Try again later.")
    return error("model_error", "refused the request", "Check the model's name, and that it supports tools.")


def _brief(detail: str) -> str:
    detail = " ".join(detail.split())
    return detail if len(detail) <= 400 else f"{detail[:400]}…"
