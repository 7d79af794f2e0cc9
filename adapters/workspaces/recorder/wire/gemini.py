"""Gemini's. With a sign-in, each request and reply is wrapped in one more object."""

import json
from collections.abc import Iterator

from .terms import Format, Json, Kind, Reply, Result, Slot, strongest

_NO_CALL = ("text", "thoughtSignature", "inlineData", "executableCode", "codeExecutionResult")


class Gemini(Format):
    def inner(self, request: Json) -> Json:
        return request.get("request", request)

    def messages(self, request: Json) -> list[Json]:
        return self.inner(request)["contents"]

    def is_the_models(self, message: Json) -> bool:
        return message.get("role") == "model"

    def items(self, message: Json) -> Iterator[str | Result]:
        for part in message["parts"]:
            if answer := part.get("functionResponse"):
                given: Json = answer.get("response") or {}
                text = (
                    only
                    if len(given) == 1 and isinstance(only := next(iter(given.values())), str)
                    else json.dumps(given)
                )
                yield Result(answer.get("id"), answer["name"], text, "error" in given)
            elif "text" in part:
                yield str(part["text"])

    def user_message(self, text: str) -> Json:
        return {"role": "user", "parts": [{"text": text}]}

    def read(self, data: Json, reply: Reply) -> Kind:
        data = data.get("response", data)
        usage: Json = data.get("usageMetadata") or {}
        output = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
        counts = {"input": usage.get("promptTokenCount"), "cache_read": usage.get("cachedContentTokenCount")}
        reply.count(data.get("modelVersion"), output=output, **counts)
        if "candidates" not in data:
            reply.error = "error" if "error" in data else reply.error
            return "other" if usage or "error" in data or "promptFeedback" in data else "unknown"
        reply.is_whole |= any(each.get("finishReason") for each in data["candidates"])
        parts = (part for each in data["candidates"] for part in each.get("content", {}).get("parts", ()))
        return strongest([_part(part, reply) for part in parts])


def _part(part: Json, reply: Reply) -> Kind:
    if asked := part.get("functionCall"):
        call = reply.call(len(reply.calls), asked.get("id"), asked["name"])
        call.wholes, call.is_closed = [Slot(asked, "args")] if "args" in asked else [], True
        return "call"
    if part and not any(name in part for name in _NO_CALL):
        return "unknown"
    return "other" if part.get("thought") else reply.say(part.get("text"))
