"""The options of every command that talks to a model."""

from typing import Annotated

import typer

from ...engine.ports.model import Model
from ..config.settings import Settings
from ..models.choice import PROVIDERS, choose_model, provider_of

ModelOption = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help=f"NAME for Ollama, or PROVIDER:NAME ({', '.join(PROVIDERS)})."),
]
BaseUrl = Annotated[str | None, typer.Option("--base-url", metavar="URL", help="The model's server.")]
Tools = Annotated[list[str] | None, typer.Option("--tools", metavar="A,B", help="Offer only these tools.")]
Seconds = Annotated[int, typer.Option("--timeout", min=1, max=86_400, help="Seconds for one turn.")]
Steps = Annotated[int, typer.Option("--max-steps", min=1, max=200, help="Replies for one turn.")]


def model_for(settings: Settings, spec: str | None, base_url: str | None) -> Model:
    # The `base_url` setting applies only to the configured model's provider, so that no other provider's key is sent
    # there.
    same_provider = spec is None or provider_of(spec) == provider_of(settings.model)
    url = base_url or (settings.base_url if same_provider else None)
    return choose_model(settings.model if spec is None else spec, url, settings.context_tokens)


def listed(values: list[str] | None) -> list[str]:
    return [name for value in values or () for name in value.replace(",", " ").split()]
