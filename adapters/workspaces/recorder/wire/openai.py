"""OpenAI's Responses and Chat Completions."""

from collections.abc import Iterator

from .terms import Format, Json, Kind, Reply, Result, Slot, strongest, texts_of

_RUN_BY_THE_SERVER = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)
_NO_CALL = ("message", "reasoning", "compaction", "compaction_summary", "mcp_list_tools", *_RUN_BY_THE_SERVER)
_ARGUMENTS = ("arguments", "input", "action", "operation")
_OF_ARGUMENTS = ("response.function_call_arguments.", "response.custom_tool_call_input.")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class Responses(Format):
    def messages(self, request: Json) -> list[Json]:
        return [self.user_message(given)] if isinstance(given := request["input"], str) else given

    def is_the_models(self, message: Json) -> bool:
        kind = message.get("type", "")
        return message.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")

    def items(self, message: Json) -> Iterator[str | Result]:
        if message.get("type", "").endswith("_output"):
            yield Result(str(message.get("call_id")), None, "\n".join(texts_of(message.get("output"))))
        elif message.get("role") == "user":
            yield from texts_of(message["content"])

    def user_message(self, text: str) -> Json:
        return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}

    def has_tools(self, request: Json) -> bool:
        declared = (each for each in self.messages(request)[:8] if each.get("type") == "additional_tools")
        return bool(request.get("tools")) or any(each.get("tools") for each in declared)

    def read(self, data: Json, reply: Reply) -> Kind:
        kind = data.get("type") or ("response.completed" if "output" in data else "")
        if kind in _ENDINGS:
            return self._end(data.get("response", data), reply, has_failed=kind == "response.failed")
        if kind in ("response.output_item.added", "response.output_item.done"):
            return self._item(data["item"], data.get("output_index"), reply, is_done=kind.endswith("done"))
        if kind.startswith(_OF_ARGUMENTS):
            call = reply.call(data.get("output_index", data.get("item_id")))
            if kind.endswith(".delta"):
                call.add_piece(data, "delta")
            call.wholes += (Slot(data, name) for name in _ARGUMENTS if name in data)
            return "call"
        if kind == "response.output_text.delta":
            return reply.say(data["delta"])
        reply.error = str(data.get("code") or "error") if kind == "error" else reply.error
        return "ping" if kind == "keepalive" else "other" if kind.startswith(("response.", "error")) else "unknown"

    def _item(self, item: Json, index: int | None, reply: Reply, *, is_done: bool) -> Kind:
        if item["type"] in _NO_CALL:
            # A stream that has given its words piece by piece repeats them here.
            is_news = item["type"] == "message" and is_done and not reply.text
            return reply.say("".join(part.get("text", "") for part in item["content"])) if is_news else "other"
        if not item["type"].endswith("_call"):
            return "unknown"
        named = item.get("call_id") or item["id"]
        known = (key for key, call in reply.calls.items() if call.id == named)
        key = next(known, item.get("id", named) if index is None else index)
        call = reply.call(key, named, item.get("name") or item["type"].removesuffix("_call"))
        call.wholes += (Slot(item, name) for name in _ARGUMENTS if item.get(name))
        call.is_closed |= is_done
        return "call"

    def _end(self, response: Json, reply: Reply, *, has_failed: bool) -> Kind:
        usage: Json = response.get("usage") or {}
        details: Json = usage.get("input_tokens_details") or {}
        counts = {"input": usage.get("input_tokens"), "output": usage.get("output_tokens")}
        reply.count(response.get("model"), cache_read=details.get("cached_tokens"), **counts)
        reply.is_whole, reply.error = True, "failed" if has_failed else reply.error
        return strongest([self._item(item, None, reply, is_done=True) for item in response.get("output") or ()])


class ChatCompletions(Format):
    def messages(self, request: Json) -> list[Json]:
        return request["messages"]

    def is_the_models(self, message: Json) -> bool:
        return message["role"] == "assistant"

    def items(self, message: Json) -> Iterator[str | Result]:
        if message["role"] in ("tool", "function"):
            yield Result(message.get("tool_call_id"), message.get("name"), "\n".join(texts_of(message.get("content"))))
        elif message["role"] == "user":
            yield from texts_of(message["content"])

    def has_tools(self, request: Json) -> bool:
        return bool(request.get("tools") or request.get("functions"))

    def lacks_usage(self, request: Json) -> bool:
        return bool(request.get("stream")) and not (request.get("stream_options") or dict[str, bool]()).get(
            "include_usage"
        )

    def read(self, data: Json, reply: Reply) -> Kind:
        usage: Json = data.get("usage") or {}
        details: Json = usage.get("prompt_tokens_details") or {}
        counts = {"input": usage.get("prompt_tokens"), "output": usage.get("completion_tokens")}
        reply.count(data.get("model"), cache_read=details.get("cached_tokens"), **counts)
        if "choices" not in data:
            reply.error = "error" if "error" in data else reply.error
            return "other" if usage or "error" in data else "unknown"
        return strongest([kind for choice in data["choices"] for kind in self._choice(choice, reply)])

    def _choice(self, choice: Json, reply: Reply) -> Iterator[Kind]:
        message: Json = choice.get("delta") or choice.get("message") or {}
        yield reply.say(message.get("content"))
        older: list[Json] = [{"function": message["function_call"]}] if message.get("function_call") else []
        for at, each in enumerate(message.get("tool_calls") or older):
            function: Json = each.get("function") or each.get("custom") or {}
            key = choice.get("index"), each.get("index", each.get("id") or at)
            # Some servers give every call the same index.
            if each.get("id") and key in reply.calls and reply.calls[key].id not in ("", each["id"]):
                reply.calls[key, reply.calls[key].id] = reply.calls.pop(key)
            call = reply.call(key, each.get("id"), function.get("name"))
            for name in (name for name in _ARGUMENTS if function.get(name)):
                call.add_piece(function, name) if isinstance(function[name], str) else call.wholes.append(
                    Slot(function, name)
                )
            yield "call"
        reply.is_whole |= bool(choice.get("finish_reason"))
