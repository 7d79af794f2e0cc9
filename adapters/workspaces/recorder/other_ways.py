"""Recognising that a model is reached off its route, where nothing is recorded or masked."""

import re
from collections.abc import Sequence

from ....engine.core.hosts import NetworkHost
from .wire.choice import format_of

# Sayso cannot see into a tunnel, so it goes by the host.
_SERVICES = re.compile(
    r"api\.(?:anthropic|openai|groq|deepseek|cohere|githubcopilot)\.com|api\.(?:x|z|mistral|together|fireworks|moonshot|cerebras)\.(?:ai|xyz)"
    r"|chatgpt\.com|openrouter\.ai|opencode\.ai|ollama\.com|router\.huggingface\.co|bedrock-runtime\..*\.amazonaws\.com"
    r"|(?:generativelanguage|cloudcode-pa|.*aiplatform)\.googleapis\.com|.*\.(?:openai|services\.ai)\.azure\.com"
)


def is_a_models_host(host: NetworkHost, of_the_routes: Sequence[NetworkHost]) -> bool:
    return host in of_the_routes or bool(_SERVICES.fullmatch(host.name))


def asks_a_model(start_of_a_request: bytes) -> bool:
    found = re.match(r"POST ([^ ?]+)", start_of_a_request.decode("latin-1"))
    return bool(found and (format_of(found[1]) or found[1] in ("/api/chat", "/api/generate")))
