"""Sayso: nothing runs without your say-so."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sayso.adapters.python.api import Sayso
    from sayso.adapters.python.cards import Card, Event, Outcome
    from sayso.adapters.python.deciding import Reviewer
    from sayso.adapters.python.decorators import action, read
    from sayso.adapters.python.proposer import Proposer
    from sayso.adapters.python.service import Service
    from sayso.adapters.tools.functions.defining import IdempotencyKey
    from sayso.engine.core.errors import BadInput, Failure, OutcomeUnknown, Refusal, SaysoError

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "Card",
    "Event",
    "Failure",
    "IdempotencyKey",
    "Outcome",
    "OutcomeUnknown",
    "Proposer",
    "Refusal",
    "Reviewer",
    "Sayso",
    "SaysoError",
    "Service",
    "action",
    "read",
]

# Each name is imported on first use, so that the CLI does not pay for loading the Python API.
_HOMES = {
    "adapters.python.api": ("Sayso",),
    "adapters.python.cards": ("Card", "Event", "Outcome"),
    "adapters.python.deciding": ("Reviewer",),
    "adapters.python.decorators": ("action", "read"),
    "adapters.python.proposer": ("Proposer",),
    "adapters.python.service": ("Service",),
    "adapters.tools.functions.defining": ("IdempotencyKey",),
    "engine.core.errors": ("BadInput", "Failure", "OutcomeUnknown", "Refusal", "SaysoError"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"sayso.{module}"), name)
        raise AttributeError(f"module 'sayso' has no attribute {name!r}")
