import threading

import pytest

from sayso.adapters.web.chats import AgentOptions, Chats
from sayso.engine.agent.loop import Bounds
from sayso.engine.ports.model import Reply
from support.world import refused


class Silent:
    name, context_tokens = "silent", 32_000

    def __init__(self):
        self.released = threading.Event()

    def reply(self, prompt, on_text):
        self.released.wait(30)
        return Reply()


@pytest.fixture
def chats(world):
    model = Silent()
    yield (started := Chats(lambda: AgentOptions(model, ["list_folder"], Bounds()), lambda: None))
    started.stop_all(), model.released.set()


def test_a_conversation_has_one_turn_at_a_time_and_the_server_eight(world, chats):
    first = chats.start(world.operator.agent, "Look.", None)
    with refused("agent_busy"):
        chats.start(world.operator.agent, "Again.", first)
    for _ in range(7):
        chats.start(world.operator.agent, "Look.", None)
    with refused("agent_busy"):
        chats.start(world.operator.agent, "One more.", None)
    chats.stop_all()
    outcomes = [record.fields()["outcome"] for record in world.records() if record.type == "turn.finished"]
    assert outcomes == ["cancelled"] * 8
