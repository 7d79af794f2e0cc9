"""Anthropic's Messages."""

from collections.abc import Iterator

from .terms import Format, Json, Kind, Reply, Result, Slot, strongest, texts_of

_RUN_BY_THE_SERVER = ("thinking", "server_tool_use", "mcp_tool_use", "_tool_result", "compaction")


class Messages(Format):
    refusing_status = 402

    def messages(self, request: Json) -> list[Json]:
        return request["messages"]

    def is_the_models(self, message: Json) -> bool:
        return message["role"] == "assistant"

    def items(self, message: Json) -> Iterator[str | Result]:
        content = message["content"] if message["role"] == "user" else ()
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_result":
                text = "\n".join(texts_of(block.get("content")))
                yield Result(str(block["tool_use_id"]), None, text, bool(block.get("is_error")))
            elif block["type"] == "text":
                yield str(block["text"])

    def read(self, data: Json, reply: Reply) -> Kind:
        match data["type"]:
            case "ping":
                return "ping"
            case "message_start" | "message":
                message = data.get("message", data)
                _count(message, reply)
                reply.is_whole = data["type"] == "message"
                blocks = enumerate(message.get("content") or ())
                return strongest([_start(block, ("whole", at), reply) for at, block in blocks])
            case "content_block_start":
                return _start(data["content_block"], data["index"], reply)
            case "content_block_delta" if data["index"] in reply.calls:
                reply.call(data["index"]).add_piece(data["delta"], "partial_json")
                return "call"
            case "content_block_stop" if data["index"] in reply.calls:
                reply.call(data["index"]).is_closed = True
                return "call"
            case "content_block_delta":
                return reply.say(data["delta"].get("text"))
            case "message_delta" | "message_stop" | "content_block_stop" | "error":
                _count(data, reply)
                reply.is_whole |= data["type"] == "message_stop"
                reply.error = str(data["error"]["type"]) if data["type"] == "error" else reply.error
                return "other"
            case _:
                return "unknown"


def _start(block: Json, key: object, reply: Reply) -> Kind:
    if block["type"] == "tool_use":
        reply.call(key, block["id"], block["name"]).wholes += [Slot(block, "input")] if block.get("input") else []
        return "call"
    if block["type"] == "text":
        return reply.say(block["text"])
    return "other" if block["type"].endswith(_RUN_BY_THE_SERVER) else "unknown"


def _count(message: Json, reply: Reply) -> None:
    usage: Json = message.get("usage") or {}
    read, written = (usage.get(f"cache_{each}_input_tokens") for each in ("read", "creation"))
    reply.count(message.get("model"), fresh=usage.get("input_tokens"), output=usage.get("output_tokens"))
    reply.count(None, cache_read=read, cache_write=written)
    reply.count(None, input=sum(reply.usage.get(each, 0) for each in ("fresh", "cache_read", "cache_write")))
