"""Passing a reply on. Its words go as they come, and a tool call only once it is on record."""

from collections.abc import Callable, Generator, Iterator
from typing import Any, Protocol, cast

from ....engine.core.errors import SaysoError
from ..steps.placeholders import PREFIX
from .wire import frames
from .wire.frames import Frame
from .wire.terms import MALFORMED, Call, Format, Json, Kind, Reply, strongest

_STILL_THERE = b": Sayso is recording a tool call.\n\n"
_FRAMES_BETWEEN_SIGNS = 50


class Record(Protocol):
    def __call__(
        self, reply: Reply, calls: list[Call], *, is_unparsed: bool, problem: str | None, is_last: bool
    ) -> None:
        """Store what the reply has said since the last call of this, and take a checkpoint if it could run a tool."""
        ...


class Passing:
    def __init__(
        self, wire: Format | None, record: Record, restore: Callable[[Any], Any], *, hides_usage: bool = False
    ) -> None:
        self._hides_usage = hides_usage
        self._wire, self._record, self._restore = wire, record, restore
        self._reply, self._recorded = Reply(), set[int]()
        self._held: list[Frame] = []
        self._held_bytes = 0
        self._is_unparsed = self._was_unparsed = self._has_ended = False

    def through(self, chunks: Iterator[bytes], content_type: bytes) -> Generator[bytes]:
        problem = "cancelled"
        try:
            yield from self._parsed(chunks, content_type) if self._wire else self._unparsed(chunks)
            yield self._release(is_last=True)
        except SaysoError as error:
            problem = error.code
            raise
        except Exception:
            problem = "cut_off"
            raise
        finally:
            # Calls that were still held never reached the agent, and so are no step.
            if not self._has_ended:
                self._record(self._reply, [], is_unparsed=False, problem=problem, is_last=True)

    def _unparsed(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        self._is_unparsed = True
        self._release(is_last=False)
        yield from chunks

    def _parsed(self, chunks: Iterator[bytes], content_type: bytes) -> Iterator[bytes]:
        for frame in frames.frames_of(chunks, content_type):
            kind = self._read(frame)
            if self._hides_usage and kind == "other" and frame.data and frame.data.get("choices") == []:
                continue
            self._is_unparsed |= kind == "unknown" and not self._was_unparsed
            # The frames that end a reply are held too, so that all of it is on record before the agent can leave.
            is_held = bool(self._held) or kind == "call" or self._is_unparsed or self._reply.is_whole
            if kind == "ping" or not is_held:
                yield frame.raw
                continue
            self._held.append(frame)
            self._held_bytes += len(frame.raw)
            if self._held_bytes > frames.MOST_BYTES:
                raise frames.too_long()
            is_between_calls = all(call.is_closed for call in self._reply.calls.values())
            if kind in ("text", "unknown") and is_between_calls and not self._reply.is_whole:
                yield self._release(is_last=False)
            elif len(self._held) % _FRAMES_BETWEEN_SIGNS == 0 and b"amazon" not in content_type:
                yield _STILL_THERE

    def _read(self, frame: Frame) -> Kind:
        if frame.is_filler:
            return "other"
        try:
            data: Any = frame.data
            parts = cast("list[Json]", data if isinstance(data, list) else [data])
            kinds: list[Kind] = [cast("Format", self._wire).read(each, self._reply) for each in parts]
        except MALFORMED:
            return "unknown"
        return kinds[0] if len(kinds) == 1 else strongest(kinds)

    def _release(self, *, is_last: bool) -> bytes:
        reply, held = self._reply, self._held
        new = [call for call in reply.calls.values() if id(call) not in self._recorded]
        problem = reply.error or ("cut_off" if is_last and self._wire and not reply.is_whole else None)
        self._has_ended = is_last
        self._record(reply, new, is_unparsed=self._is_unparsed, problem=problem, is_last=is_last)
        self._recorded.update(map(id, new))
        self._held, self._held_bytes = [], 0
        self._was_unparsed, self._is_unparsed = self._was_unparsed or self._is_unparsed, False
        is_changed = [self._put_secrets_back(call) for call in reply.calls.values()]
        return b"".join(frame.rewritten() if any(is_changed) else frame.raw for frame in held)

    def _put_secrets_back(self, call: Call) -> bool:
        """A placeholder can be cut in two between pieces, so the first piece is given all of the arguments."""
        is_changed = False
        if PREFIX in (joined := call.joined) and (restored := self._restore(joined)) != joined:
            for at, slot in enumerate(call.pieces):
                slot.holder[slot.name] = "" if at else restored
            is_changed = True
        for slot in call.wholes:
            if (restored := self._restore(slot.value)) != slot.value:
                slot.holder[slot.name], is_changed = restored, True
        return is_changed
