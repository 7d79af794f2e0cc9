"""From `[PROVIDER:]NAME` to a model. A provider's library is imported only once it is chosen."""

from urllib.parse import urlsplit

from ...engine.agent.model import Model
from ...engine.core.errors import BadInput

PROVIDERS = ("ollama", "openai", "anthropic", "gemini", "scripted")


def provider_of(spec: str) -> str:
    # Ollama's own names have a colon too: `llama3.2:3b`.
    prefix = spec.strip().partition(":")[0]
    return prefix if prefix in PROVIDERS else "ollama"


def choose_model(spec: str, base_url: str | None, context_tokens: int | None) -> Model:
    provider = provider_of(spec)
    name = "" if spec.strip() == provider else spec.strip().removeprefix(f"{provider}:")
    if not name or not name.isprintable():
        raise BadInput(
            "bad_argument",
            f"{spec!r} names no model.",
            f"Write it as [PROVIDER:]NAME. Providers: {', '.join(PROVIDERS)}.",
        )
    if base_url is not None:
        check_url(base_url)
    if provider == "scripted":
        from .scripted import ScriptedModel

        return ScriptedModel.from_file(name)
    if provider == "ollama":
        from .ollama import OllamaModel

        return OllamaModel(name, base_url, context_tokens or 8_192)
    try:
        from .hosted import HostedModel

        return HostedModel(provider, name, base_url, context_tokens or 100_000)
    except ImportError as error:
        raise BadInput(
            "missing_extra",
            f"The {provider} provider needs libraries that are not installed.",
            f"In Sayso's folder, with Sayso's Python, run: python -m pip install '.[{provider}]'",
        ) from error


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url.rstrip("/")
    except ValueError:
        pass
    raise BadInput(
        "bad_argument", f"{url!r} is not a server's address.", "Write it like http://127.0.0.1:11434"
    ).redacted()
