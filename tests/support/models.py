"""Fixtures that stand in for a model: in this process, or as a provider's server on loopback."""

import pytest

from sayso.adapters.models.scripted import ScriptedModel
from sayso.engine.agent.loop import Agent, Bounds
from sayso.engine.ports.model import RawCall, Reply
from sayso.engine.ports.watcher import Watcher
from support.stub import KEY, PROVIDERS, Stub


class Listening(ScriptedModel):
    def reply(self, prompt, on_text):
        self.prompts.append(prompt)
        return super().reply(prompt, on_text)


@pytest.fixture
def converse(world):
    """Takes one turn with the in-process model. What it was sent is left in `converse.prompts`."""

    def take_turn(*replies, request="Tidy up.", plan="", after=None, tools=(), steps=15, seconds=900, context=32_000):
        script = (Reply(each.text, [RawCall(*call) for call in each.calls], each.cut_off) for each in replies)
        model = Listening(script, plan)
        model.context_tokens, model.prompts = context, []
        take_turn.prompts = model.prompts
        agent = Agent(handle, model, tools, Bounds(steps, seconds), Watcher())
        return agent.take_turn(request, after and after.conversation)

    handle = world.agent()
    return take_turn


def last_sent(converse):
    return "\n".join(message.text for message in converse.prompts[-1].messages)


@pytest.fixture(params=PROVIDERS)
def stub(request, monkeypatch):
    monkeypatch.setenv(f"{request.param.removesuffix('-responses').upper()}_API_KEY", KEY)
    with Stub(request.param) as server:
        yield server


@pytest.fixture
def ollama():
    with Stub("ollama") as server:
        yield server
