"""Telling a request's format by its path."""

import re

from .anthropic import Messages
from .gemini import Gemini
from .openai import ChatCompletions, Responses
from .terms import Format

_FORMATS = {
    r"/messages|/model/.+/invoke(?:-with-response-stream)?|:(?:streamR|r)awPredict": Messages(),
    r"/responses(?:/compact)?": Responses(),
    r"/chat/completions": ChatCompletions(),
    r":(?:streamG|g)enerateContent": Gemini(),
}
# No reply to these can ask for a tool.
_NO_REPLY = re.compile(
    r"(?i)(?:count.?tokens|input_tokens|embed\w*|loadCodeAssist|onboardUser|Quota|Metrics|Experiments)/?$"
)


def format_of(path: str) -> Format | None:
    return next((each for ending, each in _FORMATS.items() if re.search(f"(?:{ending})/?$", path)), None)


def has_a_reply(method: bytes, path: str) -> bool:
    return method == b"POST" and not _NO_REPLY.search(path)


def model_in(path: str) -> str:
    return found[1] if (found := re.search(r"/models?/([^/]+?)(?::\w+$|/invoke)", path)) else ""


def refusing_status(path: str) -> int:
    return (format_of(path) or Format).refusing_status
